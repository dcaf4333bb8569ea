//! Tabular learners: one value for each observation and choice.
//!
//! A `TabularRule` states only the update and the kind of action selection. `TabularAgent` makes it
//! an agent for one run, and the batched backends apply it to many runs at once.

mod adapter;
mod initialization;
pub(crate) mod sampling;
mod softmax;
mod table;

pub(crate) use adapter::TabularAgent;
pub use initialization::InitialValues;
pub(crate) use initialization::Initializer;
use serde::Deserialize;
pub(crate) use softmax::{Softmax, Temperature};
pub(crate) use table::{ValueTable, compute_threshold};

use super::ExplorationSchedule;
use crate::Result;
use crate::numeric::math::Real;

/// The learning rule of a tabular agent.
///
/// At the rate of [`Self::exploration_schedule`] the choice is uniformly random, and otherwise it
/// follows [`Self::action_selection`]. Expected dynamics require an update that is affine in the
/// reward.
pub(crate) trait TabularRule {
    /// The distribution of a run's initial table.
    fn create_initializer(&self) -> Result<Initializer>;

    fn action_selection(&self) -> ActionSelection;

    /// Updates the row of the period's observation.
    fn update(&self, row: &mut RowView, feedback: Feedback);

    fn exploration_schedule(&self) -> ExplorationSchedule {
        ExplorationSchedule::constant(0.0)
    }

    /// The weight of the next observation's highest value in [`Feedback::reward`].
    fn discount(&self) -> f64 {
        0.0
    }

    /// Called before each update with the number of periods since the agent's start.
    fn set_age(&mut self, _age: u64) {}
}

/// How a row of values becomes a choice.
#[derive(Clone, Copy)]
pub(crate) enum ActionSelection {
    /// A maximum of the row.
    Greedy(Ties),
    /// Sampled in proportion to the values, which must not be negative.
    Proportional,
    /// Sampled in proportion to exp(value / temperature).
    Softmax(Temperature),
}

/// Which of several maxima becomes greedy, initially and whenever the greedy value is exceeded.
#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum Ties {
    /// A uniformly random one.
    #[default]
    Random,
    /// The one of lowest index.
    First,
}

/// What a rule learns from.
#[derive(Clone, Copy)]
pub(crate) struct Feedback {
    /// The payoff, or its [`compute_td_target`] if the rule discounts.
    pub reward: f64,
    /// The probability of the choice. It is set for rules that both sample and explore.
    pub probability: f64,
}

/// The temporal-difference target: `payoff` plus the discounted highest value of the next state.
#[inline(always)]
pub(crate) fn compute_td_target<T: Real>(payoff: T, next_value: T, discount: f64) -> T {
    payoff + next_value * discount
}

/// Mutable access to one row, which records whether more than the chosen value was borrowed.
pub(crate) struct RowView<'a> {
    cells: &'a mut [f64],
    /// The index of the chosen value in `cells`.
    chosen_index: usize,
    choice_count: usize,
    /// The index of the choice that was made.
    pub choice: usize,
    pub is_row_modified: bool,
}

impl<'a> RowView<'a> {
    /// The row of `choice_count` values in which `cells[chosen_index]` is the value of `choice`.
    #[inline(always)]
    pub fn new(
        cells: &'a mut [f64],
        chosen_index: usize,
        choice: usize,
        choice_count: usize,
    ) -> Self {
        Self { cells, chosen_index, choice_count, choice, is_row_modified: false }
    }

    #[inline(always)]
    pub fn chosen_mut(&mut self) -> &mut f64 {
        &mut self.cells[self.chosen_index]
    }

    #[inline(always)]
    pub fn values_mut(&mut self) -> &mut [f64] {
        self.is_row_modified = true;
        &mut self.cells[self.chosen_index - self.choice..][..self.choice_count]
    }
}
