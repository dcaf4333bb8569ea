//! Hedge: exponential weights over the extreme schemes (the paper's Theorem 3).

use std::sync::Arc;

use fearless_simd::dispatch;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::learning_rate::AdaptiveRate;
use super::{FullFeedbackLearner, Learner, LearnerContext, UpdateBounds};
use crate::numeric::math::{add_scaled, dot, exp, ln};
use crate::numeric::random::Rng;
use crate::persuasion::online::checkpoint::{TOTAL_RANGE, deserialize_state, validate_row};
use crate::persuasion::online::reductions::{
    combine_rows, reduce_dot, reduce_max, reduce_sum, select_columns,
};
use crate::persuasion::online::{Commitment, PosteriorTable, Signal, StateReader, StateWriter};
use crate::persuasion::{Schemes, enumerate_posteriors, enumerate_schemes};
use crate::{Error, Result, TaskContext};

/// A scheme whose log-weight is further below the maximum does not affect an `f64` sum.
const MAX_LOG_WEIGHT_GAP: f64 = 50.0;
/// Sampling skips this many weights at a time, by their vectorized sum.
const SAMPLING_CHUNK_SIZE: usize = 64;

/// The extreme schemes, which all runs share.
#[derive(Debug)]
struct Experts {
    schemes: Schemes,
    /// Indexed by type and then by scheme.
    payoffs: Vec<f64>,
    /// The sum over the types of the range of the schemes' payoffs.
    total_payoff_range: f64,
}

/// Samples each extreme scheme with probability proportional to exp(rate × cumulative payoff).
///
/// Weights are computed only for the *active set*: the schemes that can have a non-negligible
/// weight while `type_totals` stays in the current cell of a grid.
#[derive(Clone, Debug)]
pub struct Hedge {
    experts: Arc<Experts>,
    rate: AdaptiveRate,
    /// The sum of the observed frequencies of each type.
    type_totals: Vec<f64>,
    /// The lower corner of the grid cell that contains `type_totals`.
    cell_corner: Vec<f64>,
    cell_size: f64,
    /// Indices into `experts.schemes`.
    active_set: Vec<u32>,
    /// Indexed by type and then by active scheme.
    active_payoffs: Vec<f64>,
    /// The unnormalized weight of each active scheme.
    weights: Vec<f64>,
    total_weight: f64,
    /// The expected payoff of a sampled scheme against each type.
    expected_payoffs: Vec<f64>,
    /// ln(Σ exp(rate × cumulative payoff)) / rate.
    potential: f64,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct HedgeState {
    type_totals: Vec<f64>,
    #[serde(rename = "gap")]
    cumulative_gap: f64,
    budget: f64,
}

impl Hedge {
    pub fn new(limit: Option<usize>, table: &PosteriorTable, task: &TaskContext) -> Result<Self> {
        let candidates = enumerate_posteriors(&table.game, Some(table.posterior_count()), task)?;
        let extreme_schemes = enumerate_schemes(&table.game, &candidates, limit, task).map_err(|error| {
            let message = "the number of extreme schemes exceeds Hedge's limit; raise limit, or \
                           use PerturbedLeader, which does not enumerate them";
            if matches!(error, Error::Limit(_)) { Error::Limit(message.into()) } else { error }
        })?;
        let (scheme_count, type_count) = (extreme_schemes.len(), table.type_count());
        let compute_payoff = |index: usize| -> f64 {
            let (type_index, scheme_index) = (index / scheme_count, index % scheme_count);
            iterate_signals(&extreme_schemes, scheme_index)
                .map(|signal| signal.probability * table.payoffs(signal.posterior)[type_index])
                .sum()
        };
        let payoffs: Vec<f64> = (0..scheme_count * type_count).map(compute_payoff).collect();
        let compute_range =
            |row: &[f64]| reduce_max(row) - row.iter().copied().fold(f64::MAX, f64::min);
        let total_payoff_range = payoffs.chunks_exact(scheme_count).map(compute_range).sum();
        let mut hedge = Self {
            experts: Arc::new(Experts { schemes: extreme_schemes, payoffs, total_payoff_range }),
            rate: AdaptiveRate::new(ln(scheme_count.max(2) as f64), 1.0),
            type_totals: vec![0.0; type_count],
            cell_corner: vec![0.0; type_count],
            cell_size: 0.0,
            active_set: Vec::new(),
            active_payoffs: Vec::new(),
            weights: Vec::new(),
            total_weight: 0.0,
            expected_payoffs: vec![0.0; type_count],
            potential: 0.0,
        };
        hedge.compute_weights(true, task);
        Ok(hedge)
    }

    /// Updates the weights and the rate after a change of `type_totals`. `expected_payoff` is what
    /// the previous weights earn from that change.
    fn update_weights(&mut self, expected_payoff: f64, task: &TaskContext) {
        let previous_potential = self.potential;
        self.compute_weights(false, task);
        if self.rate.add_gap(self.potential - previous_potential - expected_payoff) {
            self.compute_weights(true, task);
        }
    }

    fn compute_weights(&mut self, has_new_rate: bool, task: &TaskContext) {
        dispatch!(task.vector_path.level, _ => {
            if self.update_cell() || has_new_rate {
                self.select_active_set();
            }
            combine_rows(&mut self.weights, &self.type_totals, &self.active_payoffs);
            let (max_payoff, rate) = (reduce_max(&self.weights), self.rate.value());
            for weight in &mut self.weights {
                *weight = exp(rate * (*weight - max_payoff));
            }
            self.total_weight = reduce_sum(&self.weights);
            self.potential = max_payoff + ln(self.total_weight) / rate;
            let rows = self.active_payoffs.chunks_exact(self.weights.len());
            for (expected_payoff, row) in self.expected_payoffs.iter_mut().zip(rows) {
                *expected_payoff = reduce_dot(&self.weights, row) / self.total_weight;
            }
        });
    }

    /// Finds the grid cell of `type_totals`, whose size grows as their square root. Returns
    /// whether the cell changed.
    #[inline(always)]
    fn update_cell(&mut self) -> bool {
        let norm = self.type_totals.iter().map(|total| total.abs()).sum::<f64>();
        let mean = norm / self.type_totals.len() as f64;
        let cell_size = (mean.sqrt() as u64 >> 1).next_power_of_two() as f64;
        let mut has_changed = std::mem::replace(&mut self.cell_size, cell_size) != cell_size;
        for (corner, total) in self.cell_corner.iter_mut().zip(&self.type_totals) {
            let new_corner = (total / cell_size).floor() * cell_size;
            has_changed |= std::mem::replace(corner, new_corner) != new_corner;
        }
        has_changed
    }

    #[inline(always)]
    fn select_active_set(&mut self) {
        let Experts { schemes, payoffs, total_payoff_range } = &*self.experts;
        let mut scores = vec![0.0; schemes.len()];
        combine_rows(&mut scores, &self.cell_corner, payoffs);
        let slack = MAX_LOG_WEIGHT_GAP / self.rate.value() + self.cell_size * total_payoff_range;
        let min_score = reduce_max(&scores) - slack;
        let indexed_scores = (0..).zip(&scores);
        self.active_set = indexed_scores
            .filter_map(|(index, &score)| (score >= min_score).then_some(index))
            .collect();
        self.active_payoffs = select_columns(payoffs, scores.len(), &self.active_set);
        self.weights.resize(self.active_set.len(), 0.0);
    }

    /// Samples the index of an extreme scheme by inverting the cumulative weights.
    fn sample_scheme(&self, rng: &mut Rng) -> usize {
        let (mut remainder, mut start) = (rng.next_f64() * self.total_weight, 0);
        let (chunks, _) = self.weights.as_chunks::<SAMPLING_CHUNK_SIZE>();
        for chunk_weight in chunks.iter().map(|chunk| reduce_sum(chunk)) {
            if remainder < chunk_weight {
                break;
            }
            (remainder, start) = (remainder - chunk_weight, start + SAMPLING_CHUNK_SIZE);
        }
        let offset = self.weights[start..].iter().position(|weight| {
            remainder -= weight;
            remainder < 0.0
        });
        let find_last_positive = || self.weights.iter().rposition(|&weight| weight > 0.0);
        let index = offset.map(|offset| start + offset).or_else(find_last_positive).unwrap_or(0);
        self.active_set[index] as usize
    }
}

impl Learner for Hedge {
    fn commit_scheme(
        &mut self,
        scheme: &mut Arc<Commitment>,
        context: &mut LearnerContext,
    ) -> Result<()> {
        let (schemes, index) = (&self.experts.schemes, self.sample_scheme(context.rng));
        let scheme = Arc::make_mut(scheme);
        if !scheme.signals.iter().copied().eq(iterate_signals(schemes, index)) {
            scheme.set_signals(context.table, iterate_signals(schemes, index));
        }
        scheme.payoffs.clone_from(&self.expected_payoffs);
        Ok(())
    }

    fn save_state(&self, _: &mut StateWriter) -> Value {
        let AdaptiveRate { cumulative_gap, budget, .. } = self.rate;
        json!(HedgeState { type_totals: self.type_totals.clone(), cumulative_gap, budget })
    }

    fn load_state(
        &mut self,
        state: Value,
        _: &StateReader,
        context: &mut LearnerContext,
    ) -> Result<()> {
        let HedgeState { type_totals, cumulative_gap, budget } = deserialize_state(state)?;
        validate_row("type_totals", &type_totals, context.table.type_count(), TOTAL_RANGE)?;
        self.rate.load_state(cumulative_gap, budget)?;
        self.type_totals = type_totals;
        self.compute_weights(true, context.task);
        Ok(())
    }
}

impl FullFeedbackLearner for Hedge {
    fn clone_for_run(&self, _: &mut Rng) -> Result<Box<dyn FullFeedbackLearner>> {
        Ok(Box::new(self.clone()))
    }

    fn observe_type(&mut self, type_index: usize, context: &mut LearnerContext) -> Result<()> {
        self.type_totals[type_index] += 1.0;
        self.update_weights(self.expected_payoffs[type_index], context.task);
        Ok(())
    }

    fn observe_frequencies(
        &mut self,
        frequencies: &[f64],
        context: &mut LearnerContext,
    ) -> Result<()> {
        add_scaled(&mut self.type_totals, 1.0, frequencies);
        self.update_weights(dot(&self.expected_payoffs, frequencies), context.task);
        Ok(())
    }

    fn compute_regret_bound(&self, update_count: u64, bounds: &UpdateBounds) -> Option<f64> {
        let root = (update_count as f64 * self.rate.entropy).sqrt();
        Some(AdaptiveRate::compute_regret_bound(bounds.rms_spread * root / 2.0 + bounds.max_spread))
    }

    fn log_scheme_count(&self) -> Option<f64> {
        Some(self.rate.entropy)
    }
}

fn iterate_signals(schemes: &Schemes, index: usize) -> impl Iterator<Item = Signal> {
    let pairs = schemes.support(index).iter().zip(schemes.weights(index));
    pairs.map(|(&posterior, &probability)| Signal { posterior, probability })
}
