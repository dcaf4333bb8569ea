//! Exponential weights over the posteriors, exponentially tilted so that their mean is the prior.
//!
//! The weight of a posterior is base × exp(payoffs·scores + λ·belief), where the duals λ enforce
//! the prior. This is the relative-entropy projection of the untilted weights onto the schemes.

use std::sync::Arc;

use fearless_simd::dispatch;
use nalgebra::DVector;

use super::newton::{MIN_LOGIT, Projection, RELATIVE_TOLERANCE};
use crate::numeric::math::add_scaled;
use crate::persuasion::online::reductions::{combine_rows, reduce_dot, select_columns};
use crate::persuasion::online::{PosteriorTable, Signal};
use crate::{Result, TaskContext};

/// The evaluation limit of Newton's method from predicted duals.
const MAX_WARM_EVALUATIONS: usize = 60;
/// The evaluation limit of Newton's method from zero or from stored duals.
const MAX_COLD_EVALUATIONS: usize = 2000;
/// The maximum number of continuation steps, accepted or rejected, in one change of the scores.
const MAX_CONTINUATION_STEPS: usize = 200;
/// The active set initially holds the posteriors whose logit is within this of [`MIN_LOGIT`].
const INITIAL_LOGIT_MARGIN: f64 = 3.0;

/// The inducible posteriors, restricted to the states with positive prior.
#[derive(Debug)]
struct Support {
    /// Indices into the [`PosteriorTable`]. The point masses come first, in order of state.
    posteriors: Vec<u32>,
    prior: Vec<f64>,
    base_weights: Vec<f64>,
    /// Indexed by state and then by posterior.
    beliefs: Vec<f64>,
    /// Indexed by type and then by posterior.
    payoffs: Vec<f64>,
}

/// The projected weights. They are a deterministic function of `scores` and `initial_duals`.
#[derive(Clone, Debug)]
pub struct TiltedWeights {
    support: Arc<Support>,
    /// One score for each type.
    scores: Vec<f64>,
    /// The λ from which Newton's method started.
    pub initial_duals: DVector<f64>,
    /// payoffs·scores for each posterior of the support.
    exponents: Vec<f64>,
    /// The indices in the support of the posteriors that `projection` covers.
    active_set: Vec<u32>,
    projection: Projection,
}

impl TiltedWeights {
    /// The weights for scores of zero.
    pub fn new(
        table: &PosteriorTable,
        compute_base_weight: impl Fn(u32) -> f64,
        task: &TaskContext,
    ) -> Result<Self> {
        let posteriors: Vec<u32> = table.inducible_posteriors().collect();
        let get_state_row =
            |state| posteriors.iter().map(move |&posterior| table.belief(posterior)[state]);
        let support = Arc::new(Support {
            prior: table.prior_support().map(|state| table.prior()[state]).collect(),
            base_weights: posteriors.iter().copied().map(compute_base_weight).collect(),
            beliefs: table.prior_support().flat_map(get_state_row).collect(),
            payoffs: select_columns(
                &table.transpose_payoffs(),
                table.posterior_count(),
                &posteriors,
            ),
            posteriors,
        });
        let (scores, duals) = (vec![0.0; table.type_count()], DVector::zeros(support.prior.len()));
        Self::from_scores(&support, scores, duals, MAX_COLD_EVALUATIONS, task)
    }

    /// Runs Newton's method on an active set, which is enlarged until no other weight is positive.
    fn from_scores(
        support: &Arc<Support>,
        scores: Vec<f64>,
        initial_duals: DVector<f64>,
        max_evaluations: usize,
        task: &TaskContext,
    ) -> Result<Self> {
        let (posterior_count, state_count) = (support.posteriors.len(), initial_duals.len());
        let (mut exponents, mut logits) = (vec![0.0; posterior_count], vec![0.0; posterior_count]);
        dispatch!(task.vector_path.level, _ => {
            combine_rows(&mut exponents, &scores, &support.payoffs);
            combine_rows(&mut logits, initial_duals.as_slice(), &support.beliefs);
            add_scaled(&mut logits, 1.0, &exponents);
        });
        let mut margin = INITIAL_LOGIT_MARGIN;
        loop {
            // A branch-free filter. The point masses are always active.
            let (mut active_set, mut active_count) = (vec![0; posterior_count], 0);
            for (index, &logit) in logits.iter().enumerate() {
                active_set[active_count] = index as u32;
                active_count += usize::from((index < state_count) | (logit >= MIN_LOGIT - margin));
            }
            active_set.truncate(active_count);
            let [base_weights, beliefs, logits] =
                [&support.base_weights, &support.beliefs, &logits]
                    .map(|matrix| select_columns(matrix, posterior_count, &active_set));
            let mut projection =
                Projection::new(base_weights, beliefs, logits, initial_duals.clone());
            projection.solve_duals(&support.prior, max_evaluations, task)?;
            let dual_pairs = projection.duals.iter().zip(initial_duals.iter());
            let max_increase = dual_pairs.map(|(dual, initial)| dual - initial).fold(0.0, f64::max);
            if max_increase <= margin
                || active_count == posterior_count
                || !max_increase.is_finite()
            {
                let support = support.clone();
                return Ok(Self {
                    support,
                    scores,
                    initial_duals,
                    exponents,
                    active_set,
                    projection,
                });
            }
            margin = 2.0 * max_increase;
        }
    }

    /// Recomputes the weights that had these `scores` and `initial_duals`. If Newton's method does
    /// not converge from `initial_duals`, it reaches `scores` by [`Self::update_scores`].
    pub fn restore_scores(
        &mut self,
        scores: &[f64],
        initial_duals: Vec<f64>,
        task: &TaskContext,
    ) -> Result<()> {
        if initial_duals.len() == self.initial_duals.len() {
            let (scores, duals) = (scores.to_vec(), initial_duals.into());
            let restored =
                Self::from_scores(&self.support, scores, duals, MAX_COLD_EVALUATIONS, task)?;
            if restored.projection.error <= RELATIVE_TOLERANCE {
                *self = restored;
                return Ok(());
            }
        }
        self.update_scores(scores, task).map(drop)
    }

    /// Moves to `scores` by predictor-corrector continuation, in one step if that converges.
    /// Returns the Kullback–Leibler divergence D(old weights ‖ new weights).
    pub fn update_scores(&mut self, scores: &[f64], task: &TaskContext) -> Result<f64> {
        let (mut original, mut step_fraction) = (None, 1.0f64);
        for _ in 0..MAX_CONTINUATION_STEPS {
            let interpolate = |(from, to): (&f64, &f64)| to - (1.0 - step_fraction) * (to - from);
            let next_scores: Vec<f64> = self.scores.iter().zip(scores).map(interpolate).collect();
            let duals = self.predict_duals(&next_scores, task);
            let trial =
                Self::from_scores(&self.support, next_scores, duals, MAX_WARM_EVALUATIONS, task)?;
            if trial.projection.error <= self.projection.error.max(RELATIVE_TOLERANCE) {
                original.get_or_insert(std::mem::replace(self, trial));
                if step_fraction == 1.0 {
                    break;
                }
                step_fraction = (2.0 * step_fraction / (1.0 - step_fraction)).min(1.0);
            } else {
                step_fraction /= 4.0;
            }
        }
        Ok(original.map_or(0.0, |original| original.compute_divergence(self)))
    }

    /// The generalized Kullback–Leibler divergence D(`self` ‖ `other`).
    fn compute_divergence(&self, other: &Self) -> f64 {
        let exponent_changes: Vec<f64> = (self.active_set.iter())
            .map(|&index| other.exponents[index as usize] - self.exponents[index as usize])
            .collect();
        let (old, new) = (&self.projection, &other.projection);
        let dual_term = (&new.duals - &old.duals).dot(&old.mean);
        new.mean.sum() - old.mean.sum() - reduce_dot(&old.weights, &exponent_changes) - dual_term
    }

    /// The first-order prediction of λ at `scores`.
    fn predict_duals(&self, scores: &[f64], task: &TaskContext) -> DVector<f64> {
        let score_changes: Vec<f64> =
            scores.iter().zip(&self.scores).map(|(to, from)| to - from).collect();
        let mut logit_changes = vec![0.0; self.exponents.len()];
        dispatch!(task.vector_path.level, _ => {
            combine_rows(&mut logit_changes, &score_changes, &self.support.payoffs);
        });
        let active_changes = select_columns(&logit_changes, logit_changes.len(), &self.active_set);
        self.projection.predict_dual_change(&active_changes) + &self.projection.duals
    }

    /// The active posteriors as signals, sorted by posterior. The residual of Newton's method is
    /// assigned to the point masses, so the mean is the prior whatever the tolerance.
    pub fn signals(&self) -> impl Iterator<Item = Signal> {
        let (prior, Projection { mean, weights, .. }) = (&self.support.prior, &self.projection);
        let scale = prior
            .iter()
            .zip(mean.iter())
            .fold(1.0, |scale: f64, (prior, mean)| scale.min(prior / mean));
        self.active_set.iter().zip(weights).map(move |(&index, weight)| {
            let index = index as usize;
            let residual =
                prior.get(index).map_or(0.0, |prior| (prior - scale * mean[index]).max(0.0));
            Signal::new(self.support.posteriors[index], scale * weight + residual)
        })
    }
}
