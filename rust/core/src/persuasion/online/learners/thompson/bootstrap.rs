//! Samples the type weights by the weighted likelihood bootstrap (Newton and Raftery).
//!
//! A sample replaces each count and each prior mass by a gamma variate with that mean, and then
//! maximizes the [`Likelihood`] by expectation-maximization.

use crate::TaskContext;
use crate::numeric::random::Rng;
use crate::persuasion::online::ActionCountTable;
use crate::persuasion::online::learners::population::{
    FIRST_INFORMATIVE_SET, Likelihood, Population, TypeSets, perturb_count,
};
use crate::persuasion::online::reductions::reduce_sum;

/// The variance-to-mean ratio of a resampled count. 1 would approximate the Bayesian posterior,
/// which explores more than is optimal.
const COUNT_DISPERSION: f64 = 0.5;
/// The variance-to-mean ratio of a resampled prior mass. It is larger, so that a few atypical
/// observations do not exclude a scheme permanently.
const PRIOR_DISPERSION: f64 = 2.0;

/// The sampler, which indexes the distinct type sets of an [`ActionCountTable`] as it grows.
#[derive(Clone, Debug)]
pub struct Bootstrap {
    sets: TypeSets,
    /// The index in `sets` for each entry of [`ActionCountTable::flat_counts`].
    set_indices: Vec<usize>,
}

impl Bootstrap {
    pub fn new(type_count: usize) -> Self {
        Self { sets: TypeSets::new(type_count), set_indices: Vec::new() }
    }

    /// Replaces `population` by a new sample. `prior_masses` has a pseudo-count for each type.
    pub fn resample_population(
        &mut self,
        population: &mut Population,
        action_counts: &ActionCountTable,
        prior_masses: &[f64],
        rng: &mut Rng,
        task: &TaskContext,
    ) {
        let action_count = action_counts.rows.first().map_or(1, |row| row.counts.len());
        for row in &action_counts.rows[self.set_indices.len() / action_count..] {
            for action in 0..action_count as u32 {
                self.set_indices.push(self.sets.find_or_insert_set(&row.actions, action));
            }
        }
        let mut set_counts = vec![0.0; self.sets.set_count()];
        for (count, &set_index) in action_counts.flat_counts().zip(&self.set_indices) {
            set_counts[set_index] += count as f64;
        }
        for count in set_counts[FIRST_INFORMATIVE_SET..].iter_mut().filter(|count| **count > 0.0) {
            *count = perturb_count(*count, COUNT_DISPERSION, rng);
        }
        let sampled_masses: Vec<f64> =
            prior_masses.iter().map(|&mass| perturb_count(mass, PRIOR_DISPERSION, rng)).collect();
        let likelihood = Likelihood {
            sets: &self.sets,
            total_count: reduce_sum(&set_counts) + reduce_sum(prior_masses),
            set_counts,
            mixtures: Vec::new(),
            prior_masses: &sampled_masses,
            action_count,
        };
        likelihood.maximize_by_em(population, task);
    }
}
