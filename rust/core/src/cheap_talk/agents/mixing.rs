//! The adapter for learners that update whole rows of a table and sample from a mixed policy.

use fearless_simd::Level;

use super::probability::{ChoiceProbability, fill_logit_weights};
use super::strategy::PolicyWeights;
use super::tabular::sampling;
use super::{
    Agent, AgentContext, AgentPolicy, AgentState, Clock, ExplorationRate, ExplorationSchedule,
    PolicyChange, Transition,
};
use crate::cheap_talk::random::{RandomBits, to_uniform};
use crate::{Result, ensure};

/// How a row of scores becomes the probabilities of the choices.
#[derive(Clone, Copy)]
pub(super) enum Mixing {
    /// In proportion to exp(`precision` × score).
    Logit { precision: f64 },
    /// In proportion to the scores' positive parts, and uniform if none is positive. With
    /// probability `epsilon` the choice is uniform regardless.
    PositivePart { epsilon: f64 },
}

impl Mixing {
    /// The logit at `temperature`. The default is a hundredth of the payoff scale.
    pub fn from_temperature(temperature: Option<f64>, context: AgentContext) -> Self {
        let default = 0.01 * context.game.payoff_scale(context.player).1;
        Self::Logit { precision: 1.0 / temperature.unwrap_or(default).max(1e-300) }
    }
}

/// The learning rule of a [`MixingAgent`].
///
/// Its state is `AgentState::values`, by observation and choice, and `AgentState::memory`.
pub(super) trait MixingRule {
    /// Whether [`Self::update`] reads the probabilities of the transition's observation.
    const NEEDS_PROBABILITIES: bool = false;

    /// The state at the start of a run.
    fn create_state(&self) -> Result<AgentState>;

    fn mixing(&self) -> Mixing;

    /// See [`Agent::needs_counterfactuals`].
    fn needs_counterfactuals(&self) -> bool;

    /// A choice whose score for `observation` exceeds its value, and the excess. All other scores
    /// equal their values.
    fn get_bonus(&self, _observation: usize) -> (usize, f64) {
        (0, 0.0)
    }

    /// Learns from `transition`, and reports which rows of values changed.
    fn update(
        &mut self,
        state: &mut AgentState,
        transition: &Transition,
        probabilities: &[f64],
    ) -> PolicyChange;
}

/// Runs a [`MixingRule`] as an [`Agent`]. Its greedy choice is the first of highest score.
pub(super) struct MixingAgent<R> {
    rule: R,
    state: AgentState,
    choice_count: usize,
    exploration: ExplorationRate,
    /// The probabilities before exploration, by observation and choice, and in transposed form.
    probabilities: Vec<f64>,
    weights: PolicyWeights,
    /// By observation: whether those probabilities are out of date.
    is_stale: Vec<bool>,
    level: Level,
}

impl<'a, R: MixingRule + 'a> MixingAgent<R> {
    /// Continues from `saved`, or starts afresh if that is empty.
    pub fn load(rule: R, context: AgentContext, saved: &AgentState) -> Result<Box<dyn Agent + 'a>> {
        let AgentContext { observation_count, choice_count, .. } = context;
        let mut state = rule.create_state()?;
        if !saved.values.is_empty() {
            let [expected, actual] =
                [&state, saved].map(|state| (state.values.len(), state.memory.len()));
            ensure!(
                actual == expected && saved.memory.iter().all(|value| value.is_finite()),
                "an agent cannot continue from {actual:?} saved values and memory entries; \
                 expected {expected:?} finite numbers"
            );
            state = saved.clone();
        }
        let epsilon = match rule.mixing() {
            Mixing::Logit { .. } => 0.0,
            Mixing::PositivePart { epsilon } => epsilon,
        };
        Ok(Box::new(Self {
            rule,
            state,
            choice_count,
            exploration: ExplorationRate::new(ExplorationSchedule::constant(epsilon), 0),
            probabilities: vec![0.0; observation_count * choice_count],
            weights: PolicyWeights::new(observation_count, choice_count),
            is_stale: vec![true; observation_count],
            level: Level::new(),
        }))
    }
}

impl<R: MixingRule> MixingAgent<R> {
    /// The indices of the row of `observation` in a row-major table.
    fn get_cells(&self, observation: usize) -> std::ops::Range<usize> {
        observation * self.choice_count..(observation + 1) * self.choice_count
    }

    /// The probabilities of the choices for `observation`, before exploration.
    fn refresh_row(&mut self, observation: usize) -> &[f64] {
        let cells = self.get_cells(observation);
        let row = &mut self.probabilities[cells.clone()];
        if !std::mem::take(&mut self.is_stale[observation]) {
            return row;
        }
        row.copy_from_slice(&self.state.values[cells]);
        let (favoured_choice, bonus) = self.rule.get_bonus(observation);
        row[favoured_choice] += bonus;
        match self.rule.mixing() {
            Mixing::Logit { precision } => fill_logit_weights(self.level, row, precision),
            Mixing::PositivePart { .. } if row.iter().all(|&score| score <= 0.0) => row.fill(1.0),
            Mixing::PositivePart { .. } => row.iter_mut().for_each(|score| *score = score.max(0.0)),
        }
        let total: f64 = row.iter().sum();
        row.iter_mut().for_each(|weight| *weight /= total);
        self.weights.set_row_with_total(observation, row, 1.0);
        row
    }
}

impl<R: MixingRule> Agent for MixingAgent<R> {
    fn select_action(&mut self, observation: usize, _: Clock, bits: RandomBits) -> usize {
        let (uniform, noise) = (to_uniform(bits.low), self.exploration.rate);
        let row = self.refresh_row(observation);
        if noise == 0.0 {
            return sampling::sample_index(row, uniform);
        }
        sampling::sample_index_with_noise(row, uniform, noise).0
    }

    fn force_action(
        &mut self,
        observation: usize,
        choice: usize,
        _: usize,
        _: Clock,
    ) -> ChoiceProbability {
        match self.rule.mixing() {
            Mixing::Logit { precision } => {
                let values = &self.state.values[self.get_cells(observation)];
                let bonus = self.rule.get_bonus(observation);
                ChoiceProbability::from_logit(self.level, values, bonus, precision, choice)
            }
            Mixing::PositivePart { epsilon } => {
                let intended = self.refresh_row(observation)[choice];
                ChoiceProbability::with_noise(intended, epsilon, self.choice_count)
            }
        }
    }

    fn needs_counterfactuals(&self) -> bool {
        self.rule.needs_counterfactuals()
    }

    fn update(&mut self, transition: &Transition) -> Result<PolicyChange> {
        let observation = transition.observation;
        if R::NEEDS_PROBABILITIES {
            self.refresh_row(observation);
        }
        let probabilities = &self.probabilities[self.get_cells(observation)];
        let change = self.rule.update(&mut self.state, transition, probabilities);
        match change {
            PolicyChange::None => {}
            PolicyChange::Observation => self.is_stale[observation] = true,
            PolicyChange::All => self.is_stale.fill(true),
        }
        Ok(change)
    }

    fn get_policy(&mut self, _: u64) -> AgentPolicy<'_> {
        for observation in 0..self.is_stale.len() {
            if self.is_stale[observation] {
                self.refresh_row(observation);
            }
        }
        AgentPolicy {
            exploration: &self.exploration,
            probabilities: Some(self.weights.as_policy()),
        }
    }

    fn get_greedy_action(&self, observation: usize) -> usize {
        let (favoured_choice, bonus) = self.rule.get_bonus(observation);
        let (mut argmax, mut maximum) = (0, f64::NEG_INFINITY);
        for (choice, &value) in self.state.values[self.get_cells(observation)].iter().enumerate() {
            let score = if choice == favoured_choice { value + bonus } else { value };
            if score > maximum {
                (argmax, maximum) = (choice, score);
            }
        }
        argmax
    }

    fn get_value(&self, observation: usize, choice: usize) -> f64 {
        self.state.values[observation * self.choice_count + choice]
    }

    fn save_state(&self) -> AgentState {
        let greedy = (0..self.is_stale.len()).map(|row| self.get_greedy_action(row) as u32);
        AgentState { greedy: greedy.collect(), ..self.state.clone() }
    }

    fn try_reset(&mut self, initial: &AgentState) -> bool {
        self.state.values.copy_from_slice(&initial.values);
        self.state.memory.copy_from_slice(&initial.memory);
        self.is_stale.fill(true);
        true
    }
}
