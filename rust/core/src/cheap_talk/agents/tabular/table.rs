//! One agent's table of values, with a lazily maintained argmax for each row.

use super::{Initializer, RowView, TabularRule, Ties};
use crate::cheap_talk::agents::{AgentContext, AgentState};
use crate::cheap_talk::random::RngFactory;
use crate::numeric::math::Real;
use crate::{Result, ensure};

/// A value between a row's maximum and its runner-up. The greedy choice cannot change until some
/// value crosses it. Just above the runner-up, it is crossed in vain least often.
#[inline(always)]
pub(crate) fn compute_threshold(maximum: f64, runner_up: f64) -> f64 {
    runner_up + (maximum - runner_up) * (1.0 / 64.0)
}

#[derive(Clone, Copy, Default)]
struct GreedyEntry {
    choice: usize,
    threshold: f64,
}

/// Values by observation and choice. A row's greedy choice changes only when another choice is
/// strictly better.
pub(crate) struct ValueTable {
    values: Vec<f64>,
    greedy: Vec<GreedyEntry>,
    choice_count: usize,
    ties: Ties,
    rng_factory: RngFactory,
}

impl ValueTable {
    fn without_greedy(context: AgentContext, ties: Ties, values: Vec<f64>) -> Self {
        let AgentContext { observation_count, choice_count, rng_factory, .. } = context;
        let greedy = vec![GreedyEntry::default(); observation_count];
        Self { values, greedy, choice_count, ties, rng_factory }
    }

    /// A table of initial `values`, in row-major order.
    pub fn new(context: AgentContext, ties: Ties, values: Vec<f64>) -> Self {
        let mut table = Self::without_greedy(context, ties, values);
        for observation in 0..context.observation_count {
            if ties == Ties::Random {
                table.greedy[observation].choice =
                    table.break_tie(observation, context.period_count);
            }
            table.update_greedy(observation, context.period_count);
        }
        table
    }

    /// Continues from `saved`, or draws an initial table if that is empty. `initializer` caches
    /// the distribution of initial tables between runs.
    pub fn load(
        rule: &impl TabularRule,
        initializer: &mut Option<Initializer>,
        context: AgentContext,
        saved: &AgentState,
    ) -> Result<Self> {
        let ties = rule.action_selection().ties();
        if !saved.values.is_empty() {
            return Self::restore(context, ties, saved);
        }
        let initializer = match initializer {
            Some(initializer) => initializer,
            None => initializer.insert(rule.create_initializer()?),
        };
        Ok(Self::new(context, ties, initializer.draw_table(context)))
    }

    /// The inverse of [`Self::save_state`].
    fn restore(context: AgentContext, ties: Ties, saved: &AgentState) -> Result<Self> {
        let AgentContext { observation_count, choice_count, .. } = context;
        ensure!(
            saved.values.len() == observation_count * choice_count
                && [0, observation_count].contains(&saved.greedy.len())
                && saved.greedy.iter().all(|&choice| (choice as usize) < choice_count),
            "an agent cannot continue from {} saved values; expected {observation_count} rows of \
             {choice_count} choices",
            saved.values.len()
        );
        let mut table = Self::without_greedy(context, ties, saved.values.clone());
        for (entry, &choice) in table.greedy.iter_mut().zip(&saved.greedy) {
            entry.choice = choice as usize;
        }
        (0..observation_count).for_each(|row| table.update_greedy(row, context.period_count));
        Ok(table)
    }

    /// Overwrites the values with those of `saved`, which has the same shape, and also the greedy
    /// choices if it has them.
    pub fn copy_state(&mut self, saved: &AgentState, period_count: u64) {
        self.values.copy_from_slice(&saved.values);
        for (observation, &choice) in saved.greedy.iter().enumerate() {
            self.greedy[observation].choice = choice as usize;
            self.update_greedy(observation, period_count);
        }
    }

    /// The values and the greedy choices.
    pub fn save_state(&self) -> AgentState {
        let greedy = self.greedy.iter().map(|entry| entry.choice as u32).collect();
        AgentState { values: self.values.clone(), greedy, ..AgentState::default() }
    }

    #[inline(always)]
    pub fn row(&self, observation: usize) -> &[f64] {
        let offset = observation * self.choice_count;
        &self.values[offset..offset + self.choice_count]
    }

    /// After a change, the row needs [`Self::update_greedy`].
    #[inline(always)]
    pub fn row_mut(&mut self, observation: usize) -> &mut [f64] {
        &mut self.values[observation * self.choice_count..][..self.choice_count]
    }

    /// Like [`Self::row_mut`], for a rule that may modify only the value of `choice`.
    #[inline(always)]
    pub fn view_row(&mut self, observation: usize, choice: usize) -> RowView<'_> {
        let chosen_index = observation * self.choice_count + choice;
        RowView::new(&mut self.values, chosen_index, choice, self.choice_count)
    }

    #[inline(always)]
    pub fn greedy_action(&self, observation: usize) -> usize {
        self.greedy[observation].choice
    }

    #[inline(always)]
    pub fn max_value(&self, observation: usize) -> f64 {
        self.values[observation * self.choice_count + self.greedy_action(observation)]
    }

    /// Whether the greedy choice may have changed, given that only `choice` has the new `value`.
    #[inline(always)]
    pub fn crosses_threshold(&self, observation: usize, choice: usize, value: f64) -> bool {
        let GreedyEntry { choice: greedy, threshold } = self.greedy[observation];
        let sign = [-1.0, 1.0][usize::from(choice == greedy)];
        (value - threshold) * sign < 0.0
    }

    /// Recomputes the greedy choice of `observation` after `period_count` periods.
    #[inline(never)]
    pub fn update_greedy(&mut self, observation: usize, period_count: u64) {
        let (row, mut choice) = (self.row(observation), self.greedy_action(observation));
        let (mut argmax, mut maximum, mut runner_up) = (0, f64::NEG_INFINITY, f64::NEG_INFINITY);
        for (index, &value) in row.iter().enumerate() {
            let smaller = if value < maximum { value } else { maximum };
            argmax = std::hint::select_unpredictable(value > maximum, index, argmax);
            (maximum, runner_up) = (value.max_scalar(maximum), smaller.max_scalar(runner_up));
        }
        let is_exceeded = maximum > row[choice];
        choice = std::hint::select_unpredictable(is_exceeded, argmax, choice);
        if runner_up == maximum && is_exceeded && self.ties == Ties::Random {
            choice = self.break_tie(observation, period_count);
        }
        let threshold = compute_threshold(maximum, runner_up);
        self.greedy[observation] = GreedyEntry { choice, threshold };
    }

    fn break_tie(&self, observation: usize, period_count: u64) -> usize {
        let position = (observation, self.greedy.len());
        self.rng_factory.break_tie(self.row(observation), position, period_count)
    }
}
