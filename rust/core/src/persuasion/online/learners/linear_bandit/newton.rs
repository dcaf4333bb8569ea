//! Damped Newton's method for the duals λ of a relative-entropy projection.
//!
//! Posterior p has weight baseₚ·exp(logitₚ + λ·beliefₚ). λ minimizes the convex function
//! Σ weightₚ − λ·prior, whose gradient vanishes when Σ weightₚ·beliefₚ = prior.

use fearless_simd::dispatch;
use nalgebra::{DMatrix, DVector};

use crate::numeric::math::{add_scaled, exp, ln};
use crate::persuasion::online::reductions::{reduce_dot, reduce_sum};
use crate::{Result, TaskContext};

/// A posterior with a smaller logit has weight zero. The sum of such weights is within tolerance.
pub const MIN_LOGIT: f64 = -23.0;
/// Larger logits occur only far from a solution, and are clamped to prevent overflow.
const MAX_LOGIT: f64 = 100.0;
/// The method stops when the relative distance from the prior is at most this.
pub const RELATIVE_TOLERANCE: f64 = 1e-9;
/// The minimum relative damping of the Hessian, which is singular when few weights are positive.
const MIN_DAMPING: f64 = 1e-12;
/// The relative damping per unit of error. It bounds the step in a direction of low curvature.
const DAMPING_FACTOR: f64 = 0.1;
/// The line search accepts a step that multiplies the error by less than this.
const SUFFICIENT_DECREASE: f64 = 0.7;
/// It also accepts one that multiplies the absolute slope by less than this (strong Wolfe).
const CURVATURE_FACTOR: f64 = 0.3;

/// An iterate: the weights of a set of posteriors, and their derivatives with respect to λ.
#[derive(Clone, Debug)]
pub struct Projection {
    base_weights: Vec<f64>,
    /// Indexed by state and then by posterior.
    beliefs: Vec<f64>,
    /// These include the term λ·belief.
    logits: Vec<f64>,
    pub weights: Vec<f64>,
    /// λ, with one entry for each state.
    pub duals: DVector<f64>,
    /// The weighted sum of the beliefs.
    pub mean: DVector<f64>,
    /// The Euclidean norm of `log_residual`, or NaN after a step that is not finite.
    pub error: f64,
    /// ln(mean) − ln(prior).
    log_residual: DVector<f64>,
    /// The lower triangle of Σ weight·belief·beliefᵀ.
    hessian: DMatrix<f64>,
    /// Scratch space for one row of `beliefs` times `weights`.
    weighted_row: Vec<f64>,
}

impl Projection {
    /// The initial iterate. `logits` already include the term `duals`·belief.
    pub fn new(
        base_weights: Vec<f64>,
        beliefs: Vec<f64>,
        logits: Vec<f64>,
        duals: DVector<f64>,
    ) -> Self {
        let (posterior_count, state_count) = (base_weights.len(), duals.len());
        Self {
            weights: vec![0.0; posterior_count],
            weighted_row: vec![0.0; posterior_count],
            mean: DVector::zeros(state_count),
            log_residual: DVector::zeros(state_count),
            hessian: DMatrix::zeros(state_count, state_count),
            error: f64::INFINITY,
            base_weights,
            beliefs,
            logits,
            duals,
        }
    }

    /// Iterates until `error` is within tolerance, for at most `max_evaluations` of the weights.
    pub fn solve_duals(
        &mut self,
        prior: &[f64],
        max_evaluations: usize,
        task: &TaskContext,
    ) -> Result<()> {
        let mut direction = DVector::zeros(prior.len());
        let (mut line_search, mut step_length) = (LineSearch::new(f64::INFINITY, 0.0), 1.0);
        for _ in 0..max_evaluations {
            task.check_cancelled()?;
            dispatch!(task.vector_path.level, _ => self.apply_step(step_length, &direction, prior));
            if self.error <= RELATIVE_TOLERANCE || self.error.is_nan() {
                break;
            }
            let correction =
                line_search.correct_step(self.error, self.compute_slope(&direction, prior));
            step_length = correction.unwrap_or_else(|| {
                direction = self.solve_newton_system(self.log_residual.component_mul(&self.mean));
                line_search = LineSearch::new(self.error, self.compute_slope(&direction, prior));
                1.0
            });
        }
        Ok(())
    }

    /// The change of λ that preserves `mean`, to first order, when `logit_changes` are added.
    pub fn predict_dual_change(&self, logit_changes: &[f64]) -> DVector<f64> {
        let weight_changes: Vec<f64> =
            self.weights.iter().zip(logit_changes).map(|(a, b)| a * b).collect();
        let rows = self.beliefs.chunks_exact(weight_changes.len());
        let mean_change = rows.map(|row| reduce_dot(row, &weight_changes));
        self.solve_newton_system(DVector::from_iterator(self.duals.len(), mean_change))
    }

    /// Returns −H⁻¹·`residual`, where H is the damped Hessian.
    fn solve_newton_system(&self, mut residual: DVector<f64>) -> DVector<f64> {
        let mut hessian = self.hessian.clone();
        let damping = 1.0 + (DAMPING_FACTOR * self.error.min(1.0)).max(MIN_DAMPING);
        (0..residual.len()).for_each(|state| hessian[(state, state)] *= damping);
        nalgebra::Cholesky::new_unchecked(hessian).solve_mut(&mut residual);
        -residual
    }

    /// The directional derivative of the dual objective along `direction`.
    fn compute_slope(&self, direction: &DVector<f64>, prior: &[f64]) -> f64 {
        let gradient = self.mean.iter().zip(prior).map(|(mean, prior)| mean - prior);
        gradient.zip(direction.iter()).map(|(derivative, change)| derivative * change).sum()
    }

    /// Adds `step_length` × `direction` to λ and recomputes every field that depends on λ.
    #[inline(always)]
    fn apply_step(&mut self, step_length: f64, direction: &DVector<f64>, prior: &[f64]) {
        let rows = self.beliefs.chunks_exact(self.base_weights.len());
        for ((row, dual), change) in rows.clone().zip(self.duals.iter_mut()).zip(direction.iter()) {
            *dual += step_length * change;
            add_scaled(&mut self.logits, step_length * change, row);
        }
        for ((weight, base), &logit) in
            self.weights.iter_mut().zip(&self.base_weights).zip(&self.logits)
        {
            let factor = exp(if logit < MAX_LOGIT { logit } else { MAX_LOGIT });
            *weight = if logit < MIN_LOGIT { 0.0 } else { base * factor };
        }
        for (state, row) in rows.clone().enumerate() {
            for ((product, weight), belief) in
                self.weighted_row.iter_mut().zip(&self.weights).zip(row)
            {
                *product = weight * belief;
            }
            for (other_state, other_row) in rows.clone().enumerate().take(state + 1) {
                self.hessian[(state, other_state)] = reduce_dot(&self.weighted_row, other_row);
            }
            self.mean[state] = reduce_sum(&self.weighted_row);
            let ratio = self.mean[state] / prior[state];
            self.log_residual[state] =
                if (ratio - 1.0).abs() < 1e-5 { ratio - 1.0 } else { ln(ratio) };
        }
        let is_finite = direction.iter().all(|change| change.is_finite());
        self.error = if is_finite { self.log_residual.norm() } else { f64::NAN };
    }
}

/// A bracketing line search along one Newton direction. The full step is nearly always accepted.
/// Otherwise the sign of the slope shows whether the step was too short or too long.
struct LineSearch {
    initial_error: f64,
    initial_slope: f64,
    step_length: f64,
    lower_bound: f64,
    upper_bound: f64,
}

impl LineSearch {
    fn new(initial_error: f64, initial_slope: f64) -> Self {
        Self {
            initial_error,
            initial_slope,
            step_length: 1.0,
            lower_bound: 0.0,
            upper_bound: f64::INFINITY,
        }
    }

    /// The amount to add to the step length, given the `error` and `slope` at the current length.
    /// `None` if the current length is accepted.
    fn correct_step(&mut self, error: f64, slope: f64) -> Option<f64> {
        let (length, is_descent) = (self.step_length, self.initial_slope < 0.0);
        let is_accepted = error
            < self.initial_error * if is_descent { SUFFICIENT_DECREASE } else { 1.0 }
            || (is_descent && slope.abs() < -CURVATURE_FACTOR * self.initial_slope)
            || self.initial_error.is_infinite()
            || self.upper_bound - self.lower_bound < 1e-6 * length.max(1e-3);
        if is_accepted {
            return None;
        }
        if is_descent && slope < 0.0 {
            self.lower_bound = length;
            self.step_length = (4.0 * length).min(length.midpoint(self.upper_bound));
        } else {
            self.upper_bound = length;
            self.step_length = self.lower_bound.midpoint(length);
        }
        Some(self.step_length - length)
    }
}
