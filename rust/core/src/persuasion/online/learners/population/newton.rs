//! Maximizes the likelihood by a primal-dual Newton method.
//!
//! The variables are z = ((1 − ε)·w, ε). With counts c, prior masses a and their total N, the
//! function Σ c·ln p(z) + Σ a·ln z − N·Σ z is concave, and its maximum has Σ z = 1.

use nalgebra::{DMatrix, DVector};

use super::{Likelihood, MAX_MISTAKE_RATE, MISTAKE_PRIOR_MASS, Population};
use crate::numeric::math::{add_scaled, dot};

/// EM steps first correct the variables' orders of magnitude, which Newton's method does slowly.
const INITIAL_EM_STEP_COUNT: usize = 2;
const MAX_NEWTON_STEP_COUNT: usize = 25;
/// The method stops when the predicted rise of the log-likelihood is below this.
const DECREMENT_TOLERANCE: f64 = 0.003;
/// A step covers at most this share of the distance to the boundary of the positive orthant.
const BOUNDARY_FRACTION: f64 = 0.95;

impl Likelihood<'_> {
    /// The number of multiplications in one Newton step, up to a constant factor.
    pub fn estimate_newton_cost(&self) -> usize {
        let type_count = self.prior_masses.len();
        (self.list_terms().count() + type_count) * type_count * type_count
    }

    /// Replaces `population` by the maximum. Every prior mass must be positive.
    pub fn maximize_by_newton(&self, population: &mut Population) {
        let (type_count, total) = (self.prior_masses.len(), self.total_count + MISTAKE_PRIOR_MASS);
        let size = type_count + 1;
        // A term's probability p(z) is the dot product of its row of `design` and z.
        let (mut design, mut counts) = (Vec::new(), Vec::new());
        for term in self.list_terms() {
            design.extend((0..type_count).map(|type_index| {
                let [first, second] =
                    term.set_indices.map(|set| f64::from(self.sets.contains(set, type_index)));
                term.share * first + (1.0 - term.share) * second
            }));
            design.push(1.0 / self.action_count as f64);
            counts.push(term.count);
        }
        let masses = [self.prior_masses, &[MISTAKE_PRIOR_MASS]].concat();
        let weights = population.type_weights.iter();
        let initial = weights.map(|weight| weight * (1.0 - population.mistake_rate));
        let mut primal: Vec<f64> = (initial.chain([population.mistake_rate]).zip(&masses))
            .map(|(value, mass)| value.max(mass / total))
            .collect();
        for _ in 0..INITIAL_EM_STEP_COUNT {
            let mut gradient = vec![0.0; size];
            for (row, count) in design.chunks_exact(size).zip(&counts) {
                add_scaled(&mut gradient, count / dot(row, &primal), row);
            }
            for ((value, slope), mass) in primal.iter_mut().zip(gradient).zip(&masses) {
                *value = (*value * slope + mass) / total;
            }
        }
        let mut dual: Vec<f64> = masses.iter().zip(&primal).map(|(mass, z)| mass / z).collect();
        for _ in 0..MAX_NEWTON_STEP_COUNT {
            let mut gradient: Vec<f64> =
                masses.iter().zip(&primal).map(|(mass, z)| mass / z - total).collect();
            // The negated Hessian.
            let mut hessian = vec![0.0; size * size];
            for (row, count) in design.chunks_exact(size).zip(&counts) {
                let inverse = 1.0 / dot(row, &primal);
                add_scaled(&mut gradient, count * inverse, row);
                for (column, &entry) in hessian.chunks_exact_mut(size).zip(row) {
                    if entry != 0.0 {
                        add_scaled(column, count * inverse * inverse * entry, row);
                    }
                }
            }
            for (index, (dual, z)) in dual.iter().zip(&primal).enumerate() {
                hessian[index * (size + 1)] += dual / z;
            }
            let Some(factorization) = DMatrix::from_vec(size, size, hessian).cholesky() else {
                break;
            };
            let step = factorization.solve(&DVector::from_column_slice(&gradient));
            let dual_step: Vec<f64> = (0..size)
                .map(|index| {
                    (masses[index] - dual[index] * step[index]) / primal[index] - dual[index]
                })
                .collect();
            take_step(&mut primal, step.as_slice());
            take_step(&mut dual, &dual_step);
            if dot(&gradient, step.as_slice()) < DECREMENT_TOLERANCE {
                break;
            }
        }
        let type_total: f64 = primal[..type_count].iter().sum();
        population.mistake_rate = (primal[type_count] / (type_total + primal[type_count]))
            .clamp(0.01 * MISTAKE_PRIOR_MASS / total, MAX_MISTAKE_RATE);
        for (weight, value) in population.type_weights.iter_mut().zip(primal) {
            *weight = value / type_total;
        }
    }
}

/// Adds the largest multiple of `step`, up to 1, that [`BOUNDARY_FRACTION`] allows.
fn take_step(values: &mut [f64], step: &[f64]) {
    let shrinkage = values.iter().zip(step).map(|(value, step)| -step / value);
    add_scaled(values, BOUNDARY_FRACTION / shrinkage.fold(BOUNDARY_FRACTION, f64::max), step);
}
