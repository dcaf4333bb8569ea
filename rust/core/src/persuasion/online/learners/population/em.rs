//! Maximizes the likelihood by expectation-maximization (EM) with Nesterov momentum.

use fearless_simd::dispatch;

use super::type_sets::FULL_SET;
use super::{Likelihood, MAX_MISTAKE_RATE, MIN_WEIGHT, MISTAKE_PRIOR_MASS, Population};
use crate::TaskContext;
use crate::persuasion::online::reductions::reduce_sum;

const EM_ITERATION_COUNT: u32 = 30;

impl Likelihood<'_> {
    /// Takes a fixed number of steps from `population`, each in time linear in the types and sets.
    /// The steps are short in a direction on which only a small share of the observations depend.
    pub fn maximize_by_em(&self, population: &mut Population, task: &TaskContext) {
        let total_mass = self.total_count + MISTAKE_PRIOR_MASS;
        let mut roots: Vec<f64> =
            population.type_weights.iter().map(|weight| weight.sqrt()).collect();
        let (mut set_buffer, mut updates) =
            (vec![0.0; self.set_counts.len()], vec![0.0; roots.len()]);
        let mut mixture_buffer = vec![0.0; self.mixtures.len()];
        dispatch!(task.vector_path.level, _ => for iteration in 0..EM_ITERATION_COUNT {
            let mistake_count = self.run_expectation_step(
                population, &mut set_buffer, &mut mixture_buffer, &mut updates,
            );
            let Population { type_weights: weights, mistake_rate } = population;
            *mistake_rate = ((mistake_count + MISTAKE_PRIOR_MASS) / total_mass).min(MAX_MISTAKE_RATE);
            for ((update, weight), mass) in updates.iter_mut().zip(&*weights).zip(self.prior_masses) {
                *update = (weight * *update).max(0.0) + mass + MIN_WEIGHT;
            }
            // Nesterov momentum on the square roots of the weights, which have similar variances.
            let has_momentum = f64::from(iteration + 1 < EM_ITERATION_COUNT);
            let momentum = has_momentum * f64::from(iteration) / f64::from(iteration + 3);
            let normalizer = 1.0 / reduce_sum(&updates);
            for ((weight, root), update) in weights.iter_mut().zip(&mut roots).zip(&updates) {
                let new_root = (update * normalizer).sqrt();
                let extrapolated = (new_root + momentum * (new_root - *root)).max(0.5 * new_root);
                (*weight, *root) = (extrapolated * extrapolated, new_root);
            }
        });
    }

    /// The E-step. Sets `responsibilities` to each type's expected count per unit of its weight,
    /// and returns the expected count of random actions.
    #[inline(always)]
    fn run_expectation_step(
        &self,
        population: &Population,
        set_buffer: &mut [f64],
        mixture_buffer: &mut [f64],
        responsibilities: &mut [f64],
    ) -> f64 {
        self.sets.sum_over_members(&population.type_weights, set_buffer);
        let mistake_weight =
            population.compute_mistake_odds(self.action_count) * set_buffer[FULL_SET];
        for (ratio, mixture) in mixture_buffer.iter_mut().zip(&self.mixtures) {
            *ratio = mixture.count / (mixture.combine_weights(set_buffer) + mistake_weight);
        }
        for (entry, count) in set_buffer.iter_mut().zip(&self.set_counts) {
            *entry = count / (entry.max(0.0) + mistake_weight);
        }
        for (ratio, mixture) in mixture_buffer.iter().zip(&self.mixtures) {
            set_buffer[mixture.set_indices[0]] += mixture.share * ratio;
            set_buffer[mixture.set_indices[1]] += (1.0 - mixture.share) * ratio;
        }
        let mistake_count = mistake_weight * reduce_sum(set_buffer);
        // An action that every type takes carries no information on the weights and only slows EM.
        set_buffer[FULL_SET] = 0.0;
        self.sets.sum_over_sets(set_buffer, responsibilities);
        mistake_count
    }
}
