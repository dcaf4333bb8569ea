//! Builds the exploration scheme for a target posterior, avoiding ruinous posteriors.
//!
//! The reference payoffs are those at the posteriors of each type's optimal scheme. A posterior
//! is *ruinous* if its payoff against some type is below all of them by more than
//! [`MAX_LOSS_RATIO`] times their range. A scheme without a ruinous posterior is *safe*.

use crate::persuasion::online::oracle::SchemeOracle;
use crate::persuasion::online::{PosteriorTable, Signal};
use crate::{Result, TaskContext};

const MAX_LOSS_RATIO: f64 = 20.0;
/// A safe scheme is used if it induces the target with at least this fraction of its reach.
const MIN_REACH_FRACTION: f64 = 0.1;
/// The objective coefficient of a ruinous posterior in the search for a safe scheme.
const RUINOUS_PENALTY: f64 = -1e4;
/// Rescaled payoffs that differ by at most this are treated as equal.
const PAYOFF_TOLERANCE: f64 = 1e-12;

/// A scheme whose first signal induces a target posterior.
pub struct ExplorationScheme {
    pub signals: Vec<Signal>,
    /// Whether any of the signals induces a ruinous posterior.
    pub is_ruinous: bool,
}

pub struct ExplorationPlanner<'a> {
    table: &'a PosteriorTable,
    oracle: SchemeOracle,
    /// Indexed by posterior.
    pub is_ruinous: Vec<bool>,
    /// The range of the payoffs at the posteriors that are not ruinous, or 1 if none is ruinous.
    pub safe_payoff_range: f64,
}

impl<'a> ExplorationPlanner<'a> {
    pub fn new(table: &'a PosteriorTable, task: &TaskContext) -> Result<Self> {
        let mut oracle = SchemeOracle::new(table);
        let (mut min_reference, mut max_reference) = (f64::MAX, f64::MIN);
        for type_index in 0..table.type_count() {
            let mut type_weights = vec![0.0; table.type_count()];
            type_weights[type_index] = 1.0;
            oracle.solve_for_weights(&type_weights, task)?;
            for signal in oracle.signals() {
                let payoff = table.payoffs(signal.posterior)[type_index];
                (min_reference, max_reference) =
                    (min_reference.min(payoff), max_reference.max(payoff));
            }
        }
        let reference_range = if max_reference - min_reference > PAYOFF_TOLERANCE {
            max_reference - min_reference
        } else {
            // The reference payoffs are all equal: use the distance to the next lower payoff.
            let payoffs =
                table.inducible_posteriors().flat_map(|posterior| table.payoffs(posterior));
            let gaps = payoffs.map(|payoff| min_reference - payoff);
            gaps.filter(|&gap| gap > PAYOFF_TOLERANCE).fold(1.0, f64::min)
        };
        let cutoff = min_reference - MAX_LOSS_RATIO * reference_range;
        let is_below_cutoff = |posterior| {
            table.reach(posterior) > 0.0
                && table.payoffs(posterior).iter().any(|&payoff| payoff < cutoff)
        };
        let is_ruinous: Vec<bool> = table.posteriors().map(is_below_cutoff).collect();
        let min_safe_payoff = (table.inducible_posteriors())
            .filter(|&posterior| !is_ruinous[posterior as usize])
            .flat_map(|posterior| table.payoffs(posterior))
            .fold(min_reference, |min, &payoff| min.min(payoff));
        let safe_payoff_range = match is_ruinous.contains(&true) && max_reference > min_safe_payoff
        {
            true => (max_reference - min_safe_payoff).clamp(PAYOFF_TOLERANCE, 1.0),
            false => 1.0,
        };
        Ok(Self { table, oracle, is_ruinous, safe_payoff_range })
    }

    /// A scheme that induces `target` with maximum probability and otherwise reveals the state.
    /// If that scheme is ruinous, a safe one is returned where one induces `target` often enough.
    pub fn plan_scheme(&mut self, target: u32, task: &TaskContext) -> Result<ExplorationScheme> {
        let (table, reach) = (self.table, self.table.reach(target));
        let mut signals = vec![Signal::new(target, reach)];
        for state in table.prior_support() {
            let remainder = table.prior()[state] - reach * table.belief(target)[state];
            if remainder > table.prior()[state] * 4.0 * f64::EPSILON {
                signals.push(Signal::new(state as u32, remainder));
            }
        }
        let is_ruinous = self.has_ruinous_posterior(&signals);
        if is_ruinous
            && !self.is_ruinous[target as usize]
            && let Some(signals) = self.find_safe_scheme(target, task)?
        {
            return Ok(ExplorationScheme { signals, is_ruinous: false });
        }
        Ok(ExplorationScheme { signals, is_ruinous })
    }

    fn find_safe_scheme(&mut self, target: u32, task: &TaskContext) -> Result<Option<Vec<Signal>>> {
        for (coefficient, &is_ruinous) in self.oracle.objective.iter_mut().zip(&self.is_ruinous) {
            *coefficient = if is_ruinous { RUINOUS_PENALTY } else { 0.0 };
        }
        self.oracle.objective[target as usize] = 1.0;
        self.oracle.set_basis((0..self.table.state_count() as u32).collect());
        self.oracle.maximize_objective(task)?;
        let mut signals: Vec<_> = self.oracle.signals().collect();
        signals.sort_by_key(|signal| signal.posterior != target);
        let is_acceptable = signals[0].posterior == target
            && signals[0].probability >= MIN_REACH_FRACTION * self.table.reach(target)
            && !self.has_ruinous_posterior(&signals);
        Ok(is_acceptable.then_some(signals))
    }

    fn has_ruinous_posterior(&self, signals: &[Signal]) -> bool {
        signals.iter().any(|signal| self.is_ruinous[signal.posterior as usize])
    }
}
