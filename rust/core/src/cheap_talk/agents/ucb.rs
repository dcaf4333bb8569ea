//! UCB1 (Auer, Cesa-Bianchi and Fischer, 2002), with one bandit for each observation.

use serde::Deserialize;

use super::parameters::validate_parameter;
use super::{
    Agent, AgentContext, AgentPolicy, AgentState, ChoiceProbability, Clock, PolicyChange,
    Transition,
};
use crate::cheap_talk::random::RandomBits;
use crate::numeric::math::ln;
use crate::{Result, ensure};

/// The parameters of UCB1 on either side.
///
/// It takes the choice with the highest index, mean + `bonus` × scale × √(ln N / n). The choice has
/// been made n times among the N visits of the observation, and one with n = 0 comes first. The
/// scale is that of the game's payoffs. Ties are broken uniformly at random.
#[derive(Clone, Deserialize, PartialEq)]
pub struct Ucb {
    /// The weight of the confidence term. UCB1's regret bound is for √2.
    pub bonus: f64,
}

impl Ucb {
    pub(super) fn validate(&self) -> Result<()> {
        validate_parameter("bonus", [self.bonus])
    }
}

pub(crate) struct UcbAgent<'a> {
    context: AgentContext<'a>,
    scaled_bonus: f64,
    /// `values` has the mean rewards, `memory` the counts n, and `greedy` the next choices.
    state: AgentState,
    indices: Vec<f64>,
}

impl<'a> UcbAgent<'a> {
    /// Continues from `saved`, or starts afresh if that is empty.
    pub fn load(
        parameters: &Ucb,
        context: AgentContext<'a>,
        saved: &AgentState,
    ) -> Result<Box<dyn Agent + 'a>> {
        let AgentContext { game, player, observation_count, choice_count, .. } = context;
        let scaled_bonus = parameters.bonus * game.payoff_scale(player).1;
        let mut agent =
            Self { context, scaled_bonus, state: saved.clone(), indices: vec![0.0; choice_count] };
        let (state, cell_count) = (&mut agent.state, observation_count * choice_count);
        if state.values.is_empty() {
            (state.values, state.memory) = (vec![0.0; cell_count], vec![0.0; cell_count]);
            state.greedy = vec![0; observation_count];
            (0..observation_count).for_each(|row| agent.update_choice(row, context.period_count));
        }
        let AgentState { values, memory, greedy, .. } = &agent.state;
        ensure!(
            (values.len(), memory.len(), greedy.len())
                == (cell_count, cell_count, observation_count)
                && greedy.iter().all(|&choice| (choice as usize) < choice_count),
            "Ucb cannot continue from {} saved values; expected {observation_count} rows of \
             {choice_count} choices",
            values.len()
        );
        Ok(Box::new(agent))
    }

    /// Sets `indices` to the upper confidence bounds of the choices for `observation`.
    fn update_indices(&mut self, observation: usize) {
        let choice_count = self.context.choice_count;
        let cells = observation * choice_count..(observation + 1) * choice_count;
        let (means, counts) = (&self.state.values[cells.clone()], &self.state.memory[cells]);
        let log_visits = ln(counts.iter().sum::<f64>().max(1.0));
        for ((index, mean), &count) in self.indices.iter_mut().zip(means).zip(counts) {
            let bound = mean + self.scaled_bonus * (log_visits / count).sqrt();
            *index = if count > 0.0 { bound } else { f64::INFINITY };
        }
    }

    /// Recomputes the next choice for `observation` after `period_count` periods.
    #[inline(never)]
    fn update_choice(&mut self, observation: usize, period_count: u64) {
        let AgentContext { observation_count, rng_factory, .. } = self.context;
        self.update_indices(observation);
        let choice =
            rng_factory.break_tie(&self.indices, (observation, observation_count), period_count);
        self.state.greedy[observation] = choice as u32;
    }
}

impl Agent for UcbAgent<'_> {
    fn select_action(&mut self, observation: usize, _: Clock, _: RandomBits) -> usize {
        self.get_greedy_action(observation)
    }

    /// Each tie is broken anew, so the data's choice has its probability among the maxima.
    fn force_action(
        &mut self,
        observation: usize,
        choice: usize,
        _: usize,
        _: Clock,
    ) -> ChoiceProbability {
        self.update_indices(observation);
        let maximum = self.indices[self.get_greedy_action(observation)];
        let tie_count = self.indices.iter().filter(|&&index| index == maximum).count();
        ChoiceProbability::new(f64::from(self.indices[choice] == maximum) / tie_count as f64)
    }

    fn update(&mut self, transition: &Transition) -> Result<PolicyChange> {
        let cell = transition.observation * self.context.choice_count + transition.choice;
        let (mean, count) = (&mut self.state.values[cell], &mut self.state.memory[cell]);
        *count += 1.0;
        *mean += (transition.reward - *mean) / *count;
        self.update_choice(transition.observation, transition.period + 1);
        Ok(PolicyChange::Observation)
    }

    fn get_policy(&mut self, _: u64) -> AgentPolicy<'_> {
        AgentPolicy::GREEDY
    }

    fn get_greedy_action(&self, observation: usize) -> usize {
        self.state.greedy[observation] as usize
    }

    fn get_value(&self, observation: usize, choice: usize) -> f64 {
        self.state.values[observation * self.context.choice_count + choice]
    }

    fn save_state(&self) -> AgentState {
        self.state.clone()
    }
}
