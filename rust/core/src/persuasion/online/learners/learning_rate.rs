//! The AdaHedge learning rate for exponential weights, which needs no horizon.

use crate::Result;
use crate::persuasion::online::checkpoint::{MAX_MAGNITUDE, validate_number};

/// When the cumulative gap exceeds the budget, the budget becomes this multiple of the gap.
const BUDGET_GROWTH_FACTOR: f64 = 1.25;

/// A learning rate that decreases only when the cumulative mixability gap exceeds a budget.
#[derive(Clone, Debug)]
pub struct AdaptiveRate {
    /// The natural logarithm of the number of experts.
    pub entropy: f64,
    pub cumulative_gap: f64,
    pub budget: f64,
}

impl AdaptiveRate {
    pub fn new(entropy: f64, budget: f64) -> Self {
        Self { entropy, cumulative_gap: 0.0, budget }
    }

    pub fn value(&self) -> f64 {
        self.entropy / self.budget
    }

    /// Adds the mixability gap of one update. Returns whether the rate decreased.
    pub fn add_gap(&mut self, gap: f64) -> bool {
        self.cumulative_gap += gap;
        let exceeds_budget = self.cumulative_gap > self.budget;
        if exceeds_budget {
            self.budget = BUDGET_GROWTH_FACTOR * self.cumulative_gap;
        }
        exceeds_budget
    }

    /// The bound on the total regret that a bound on `cumulative_gap` implies.
    pub fn compute_regret_bound(cumulative_gap: f64) -> f64 {
        1.0 + (1.0 + BUDGET_GROWTH_FACTOR) * cumulative_gap
    }

    pub fn load_state(&mut self, cumulative_gap: f64, budget: f64) -> Result<()> {
        validate_number("budget", budget, 1.0 / MAX_MAGNITUDE..=MAX_MAGNITUDE)?;
        validate_number("gap", cumulative_gap, -MAX_MAGNITUDE..=MAX_MAGNITUDE)?;
        (self.cumulative_gap, self.budget) = (cumulative_gap, budget);
        Ok(())
    }
}
