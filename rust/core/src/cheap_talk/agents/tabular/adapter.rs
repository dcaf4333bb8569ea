//! The adapter that runs any [`TabularRule`] as an [`Agent`].

use std::hint::select_unpredictable;

use fearless_simd::Level;

use super::softmax::{AnchorMemo, Stale};
use super::{
    ActionSelection, Feedback, Softmax, TabularRule, Ties, ValueTable, compute_td_target, sampling,
};
use crate::Result;
use crate::cheap_talk::PlayerId;
use crate::cheap_talk::agents::strategy::PolicyWeights;
use crate::cheap_talk::agents::{
    Agent, AgentContext, AgentPolicy, AgentState, ChoiceProbability, Clock, ExplorationRate,
    PolicyChange, Transition,
};
use crate::cheap_talk::random::{RandomBits, to_uniform};

impl ActionSelection {
    pub fn ties(self) -> Ties {
        if let Self::Greedy(ties) = self { ties } else { Ties::First }
    }

    pub fn create_softmax(self) -> Option<Softmax> {
        if let Self::Softmax(temperature) = self { Some(Softmax::new(temperature)) } else { None }
    }

    /// Whether anything reads the greedy choices of `player`: the selection, or the partition.
    pub fn tracks_greedy(self, player: PlayerId) -> bool {
        player == PlayerId::Sender || !matches!(self, Self::Proportional)
    }
}

/// A tabular learner in one run.
pub(crate) struct TabularAgent<'a, R> {
    pub rule: R,
    pub table: ValueTable,
    pub exploration: ExplorationRate,
    pub softmax: Option<Softmax>,
    pub context: AgentContext<'a>,
    pub is_greedy: bool,
    tracks_greedy: bool,
    discount: f64,
    /// The probability of the last choice, if the agent both samples and explores.
    probability: f64,
    /// The cache behind [`Agent::get_policy`], allocated on first use.
    weights: Option<PolicyWeights>,
    stale_rows: Stale,
    memos: Vec<AnchorMemo>,
    row_buffer: Vec<f64>,
    level: Level,
}

impl<'a, R: TabularRule> TabularAgent<'a, R> {
    /// Continues from `saved`, or draws an initial table if that is empty.
    pub fn new(rule: R, context: AgentContext<'a>, saved: &AgentState) -> Result<Self> {
        let selection = rule.action_selection();
        let softmax = selection.create_softmax();
        let exploration = ExplorationRate::new(rule.exploration_schedule(), context.start_period);
        Ok(Self {
            table: ValueTable::load(&rule, &mut None, context, saved)?,
            exploration: exploration.with_decay(saved.decay),
            softmax,
            context,
            is_greedy: matches!(selection, ActionSelection::Greedy(_)),
            tracks_greedy: selection.tracks_greedy(context.player),
            discount: rule.discount(),
            probability: 1.0,
            weights: None,
            stale_rows: Stale::All,
            memos: vec![AnchorMemo::default(); softmax.map_or(0, |_| context.observation_count)],
            row_buffer: vec![0.0; context.choice_count],
            level: Level::new(),
            rule,
        })
    }

    /// Drops the bookkeeping that [`Agent::force_action`] and [`Agent::update`] do not read. No
    /// other method of [`Agent`] may then be called, apart from those that save and reset its state.
    pub fn prepare_replay(&mut self) {
        self.tracks_greedy = self.is_greedy || self.discount != 0.0;
        self.memos.clear();
    }

    /// Must be called after values were changed through [`Self::table`].
    pub fn invalidate_policy(&mut self) {
        self.memos.iter_mut().for_each(|memo| memo.stale_choices = Stale::All);
        self.stale_rows = Stale::All;
    }

    #[inline(always)]
    fn set_temperature(&mut self, period: u64) {
        if let Some(softmax) = self.softmax.as_mut().filter(|softmax| softmax.is_cooling()) {
            softmax.set_age(period - self.context.start_period);
            self.stale_rows = Stale::All;
        }
    }

    /// Samples a choice where that needs more than the raw values of the row.
    #[inline(never)]
    fn sample_with_transform(&mut self, observation: usize, period: u64, uniform: f64) -> usize {
        self.set_temperature(period);
        let (mut weights, noise) = (self.table.row(observation), self.exploration.rate);
        if let Some(softmax) = &self.softmax {
            let max_value = self.table.max_value(observation);
            if softmax.is_cooling() {
                softmax.fill_weights(weights, max_value, &mut self.row_buffer);
                weights = &self.row_buffer;
            } else {
                weights = self.memos[observation].get_weights(
                    softmax,
                    weights,
                    softmax.compute_reference(max_value),
                );
            }
        }
        if noise == 0.0 {
            return sampling::sample_index(weights, uniform);
        }
        let choice;
        (choice, self.probability) = sampling::sample_index_with_noise(weights, uniform, noise);
        choice
    }

    #[inline(never)]
    fn refresh_weights(&mut self, period: u64) {
        self.set_temperature(period);
        let AgentContext { observation_count, choice_count, .. } = self.context;
        let weights =
            self.weights.get_or_insert_with(|| PolicyWeights::new(observation_count, choice_count));
        for observation in self.stale_rows.take_range(observation_count) {
            let values = self.table.row(observation);
            let Some(softmax) = &self.softmax else {
                weights.set_row(observation, values);
                continue;
            };
            let reference = softmax.compute_reference(self.table.max_value(observation));
            let anchors = self.memos[observation].get_weights(softmax, values, reference);
            if softmax.is_interpolated() {
                let total = softmax.fill_corrected_weights(
                    values,
                    reference,
                    anchors,
                    &mut self.row_buffer,
                );
                weights.set_row_with_total(observation, &self.row_buffer, total);
            } else {
                weights.set_row(observation, anchors);
            }
        }
    }
}

impl<R: TabularRule> Agent for TabularAgent<'_, R> {
    #[inline(always)]
    fn select_action(&mut self, observation: usize, clock: Clock, bits: RandomBits) -> usize {
        self.exploration.start_decay_if_due(clock);
        let (uniform, noise) = (to_uniform(bits.low), self.exploration.rate);
        if self.is_greedy {
            let exploratory = bits.exploratory_action(self.context.choice_count as u32) as usize;
            select_unpredictable(
                uniform <= noise,
                exploratory,
                self.table.greedy_action(observation),
            )
        } else if self.softmax.is_none() && noise == 0.0 {
            sampling::sample_index(self.table.row(observation), uniform)
        } else {
            self.sample_with_transform(observation, clock.period, uniform)
        }
    }

    #[inline(always)]
    fn force_action(
        &mut self,
        observation: usize,
        choice: usize,
        choice_count: usize,
        clock: Clock,
    ) -> ChoiceProbability {
        self.set_temperature(clock.period);
        // The running rate would miss the periods in which the data have nothing to learn from.
        let noise = if self.exploration.has_decay {
            self.exploration.compute_rate(clock)
        } else {
            self.exploration.rate
        };
        let values = self.table.row(observation);
        let intended = match &self.softmax {
            Some(softmax) => {
                let logit = ChoiceProbability::from_logit(
                    self.level,
                    values,
                    (0, 0.0),
                    softmax.precision,
                    choice,
                );
                if noise == 0.0 {
                    return logit;
                }
                logit.to_float()
            }
            None if self.is_greedy => f64::from(choice == self.table.greedy_action(observation)),
            None => values[choice] / values.iter().sum::<f64>(),
        };
        self.probability = sampling::mix_with_uniform(intended, noise, choice_count);
        ChoiceProbability::new(self.probability)
    }

    fn try_reset(&mut self, initial: &AgentState) -> bool {
        self.table.copy_state(initial, 0);
        self.exploration = ExplorationRate::new(self.rule.exploration_schedule(), 0);
        self.softmax = self.rule.action_selection().create_softmax();
        self.invalidate_policy();
        true
    }

    #[inline(always)]
    fn update(&mut self, transition: &Transition) -> Result<PolicyChange> {
        let &Transition { period, observation, choice, mut reward, .. } = transition;
        if let Some(next) = transition.next_observation.filter(|_| self.discount != 0.0) {
            reward = compute_td_target(reward, self.table.max_value(next), self.discount);
        }
        self.rule.set_age(period - self.context.start_period);
        let mut row = self.table.view_row(observation, choice);
        self.rule.update(&mut row, Feedback { reward, probability: self.probability });
        let (value, is_row_modified) = (*row.chosen_mut(), row.is_row_modified);
        self.exploration.advance_period();
        if self.weights.is_some() {
            self.stale_rows.add(observation);
        }
        match self.memos.get_mut(observation) {
            Some(memo) if is_row_modified => memo.stale_choices = Stale::All,
            Some(memo) => memo.stale_choices.add(choice),
            None => {}
        }
        if self.tracks_greedy
            && (is_row_modified || self.table.crosses_threshold(observation, choice, value))
        {
            self.table.update_greedy(observation, period + 1);
            return Ok(PolicyChange::Observation);
        }
        Ok(PolicyChange::None)
    }

    #[inline(always)]
    fn get_policy(&mut self, period: u64) -> AgentPolicy<'_> {
        if self.is_greedy {
            return AgentPolicy { exploration: &self.exploration, probabilities: None };
        }
        self.refresh_weights(period);
        let probabilities = self.weights.as_ref().map(PolicyWeights::as_policy);
        AgentPolicy { exploration: &self.exploration, probabilities }
    }

    #[inline(always)]
    fn get_greedy_action(&self, observation: usize) -> usize {
        self.table.greedy_action(observation)
    }

    fn exploration_mut(&mut self) -> Option<&mut ExplorationRate> {
        Some(&mut self.exploration)
    }

    fn get_value(&self, observation: usize, choice: usize) -> f64 {
        self.table.row(observation)[choice]
    }

    fn save_state(&self) -> AgentState {
        let mut state =
            AgentState { decay: self.exploration.save_decay(), ..self.table.save_state() };
        if !self.tracks_greedy {
            state.greedy.clear();
        }
        state
    }
}
