//! The importance-weighted payoff estimator of Algorithm 1, with its bias and range.

use super::Spanner;
use crate::persuasion::online::PosteriorTable;
use crate::persuasion::online::checkpoint::validate_number;
use crate::persuasion::online::learners::UpdateBounds;
use crate::persuasion::online::oracle::SchemeOracle;
use crate::{Result, TaskContext};

/// The probes of Algorithm 1 and error bounds on its estimates, for payoffs that span [0, 1].
#[derive(Debug)]
pub struct Estimator {
    /// The probes and their exploration schemes.
    pub spanner: Spanner,
    /// The maximum by which the mean estimate underestimates an extreme scheme's payoff (ι).
    pub bias: f64,
    /// The maximum absolute estimate of any scheme's payoff (η).
    pub range: f64,
    /// Bounds on the estimated type frequencies of one block.
    pub(crate) update_bounds: UpdateBounds,
    /// The table with the minimum payoff at the hidden posteriors. `None` if none is hidden.
    pub(crate) masked_table: Option<PosteriorTable>,
}

/// A term that is `mean / reach` with probability `reach` and otherwise zero.
struct ImportanceWeightedTerm {
    mean: f64,
    reach: f64,
}

impl Estimator {
    /// The estimator that probes only posteriors whose reach is at least `threshold` (σ).
    pub fn new(table: &PosteriorTable, threshold: f64, task: &TaskContext) -> Result<Self> {
        validate_number("threshold", threshold, 0.0..=1.0)?;
        let spanner = Spanner::new(table, threshold, task)?;
        let hidden = &spanner.hidden_posteriors;
        let masked_table = (!hidden.is_empty()).then(|| table.with_min_payoff_at(hidden));
        let mut oracle = SchemeOracle::new(masked_table.as_ref().unwrap_or(table));
        let (mut max_spread, mut max_estimate, mut min_estimate) = (0.0, 0.0f64, 0.0f64);
        let (mut spread_terms, mut norm_terms) = (Vec::new(), Vec::new());
        for (probe, dual) in spanner.probes.iter().zip(&spanner.duals) {
            let (baseline, reach) = (table.min_payoff() * dual.iter().sum::<f64>(), probe.reach);
            let mut optimize_estimate = |sign: f64| {
                let weights: Vec<f64> = dual.iter().map(|value| sign * value).collect();
                Result::Ok((sign * oracle.solve_for_weights(&weights, task)? - baseline) / reach)
            };
            let (max_term, min_term) = (optimize_estimate(1.0)?, optimize_estimate(-1.0)?);
            max_estimate += max_term.max(0.0);
            min_estimate += min_term.min(0.0);
            max_spread += max_term - min_term;
            let norm = dual.iter().map(|value| value.abs()).sum();
            spread_terms
                .push(ImportanceWeightedTerm { mean: (max_term - min_term) * reach, reach });
            norm_terms.push(ImportanceWeightedTerm { mean: norm, reach });
        }
        let update_bounds = UpdateBounds {
            max_spread,
            rms_spread: compute_rms_of_sum(&spread_terms),
            rms_norm: compute_rms_of_sum(&norm_terms),
        };
        // An extreme scheme has at most one posterior for each state.
        let mut reaches: Vec<f64> =
            hidden.iter().map(|&posterior| table.reach(posterior)).collect();
        reaches.sort_by(|left, right| right.total_cmp(left));
        let bias = reaches.iter().take(table.state_count()).fold(0.0, |sum, reach| sum + reach);
        let range = max_estimate.max(-min_estimate);
        Ok(Self { spanner, bias, range, update_bounds, masked_table })
    }
}

/// The root mean square of the sum of independent `terms`.
fn compute_rms_of_sum(terms: &[ImportanceWeightedTerm]) -> f64 {
    let mean: f64 = terms.iter().map(|term| term.mean).sum();
    let variances = terms.iter().map(|term| term.mean * term.mean * (1.0 / term.reach - 1.0));
    (mean * mean + variances.sum::<f64>()).sqrt()
}
