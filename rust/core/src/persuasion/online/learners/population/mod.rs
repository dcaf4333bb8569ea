//! The statistical model of partial feedback, and its maximum likelihood.
//!
//! An action shows that the receiver's type is in the set S for which it is the best response, or
//! that the receiver acted at random. With type weights w, mistake rate ε and m actions, its
//! probability is (1 − ε)·w(S) + ε/m.

mod em;
mod gamma;
mod newton;
mod type_sets;

use std::sync::Arc;

pub use self::gamma::perturb_count;
pub use self::type_sets::{FIRST_INFORMATIVE_SET, TypeSets};
use crate::numeric::math::ln;
use crate::persuasion::online::checkpoint::{validate_number, validate_row};
use crate::{Result, ensure};

/// The total pseudo-count of the default uniform prior. No type receives more than 1.
const DEFAULT_PRIOR_MASS: f64 = 10.0;
/// The maximum pseudo-count that a caller may give a type.
const MAX_PRIOR_MASS: f64 = 1e9;
/// The prior pseudo-count of the receivers who act at random.
const MISTAKE_PRIOR_MASS: f64 = 0.01;
const INITIAL_MISTAKE_RATE: f64 = 0.01;
const MAX_MISTAKE_RATE: f64 = 0.9;
/// The lower bound on a type weight, which keeps subnormal numbers out of the loops.
pub const MIN_WEIGHT: f64 = 1e-100;

/// The parameters of the model of the receivers.
#[derive(Clone, Debug)]
pub struct Population {
    /// The probability of each type (w).
    pub type_weights: Vec<f64>,
    /// The probability that a receiver acts uniformly at random (ε).
    pub mistake_rate: f64,
}

impl Population {
    /// The mean of the prior with a pseudo-count of `prior_masses` for each type.
    pub fn from_prior(prior_masses: &[f64]) -> Self {
        let total_mass: f64 = prior_masses.iter().sum();
        let type_weights = prior_masses.iter().map(|mass| mass / total_mass).collect();
        Self { type_weights, mistake_rate: INITIAL_MISTAKE_RATE }
    }

    /// Checks values from a checkpoint, whose fields are `weights` and `errors`.
    pub fn validate_parameters(&self, type_count: usize) -> Result<()> {
        validate_weights(&self.type_weights, type_count)?;
        validate_number("errors", self.mistake_rate, 1e-30..=0.99)
    }

    /// (ε/m) / (1 − ε): the probability of a given random action, relative to the type weights.
    pub fn compute_mistake_odds(&self, action_count: usize) -> f64 {
        self.mistake_rate / action_count as f64 / (1.0 - self.mistake_rate)
    }
}

/// Checks type weights from a checkpoint.
pub fn validate_weights(weights: &[f64], type_count: usize) -> Result<()> {
    validate_row("weights", weights, type_count, 1e-200..=1.001)?;
    let sum: f64 = weights.iter().sum();
    ensure!(sum > 1e-6, "the sum of weights is {sum:e}; expected 1");
    Ok(())
}

/// Checks the pseudo-counts that a caller has given.
pub fn validate_prior(prior: Option<&[f64]>, type_count: usize) -> Result<()> {
    let Some(prior) = prior else { return Ok(()) };
    ensure!(
        prior.len() == type_count,
        "prior has {} entries; the game has {type_count} types",
        prior.len()
    );
    validate_row("prior", prior, type_count, 0.0..=MAX_PRIOR_MASS)
}

/// The pseudo-count of each type: that of a weak uniform prior, plus the caller's `prior`.
pub fn compute_prior_masses(prior: Option<&[f64]>, type_count: usize) -> Arc<[f64]> {
    let default_mass = (DEFAULT_PRIOR_MASS / type_count as f64).min(1.0);
    (0..type_count).map(|index| prior.map_or(0.0, |prior| prior[index]) + default_mass).collect()
}

/// `count` observations for which w(S) is a convex combination of the weights of two sets.
#[derive(Clone, Copy)]
pub struct SetMixture {
    pub set_indices: [usize; 2],
    /// The coefficient of the first set.
    pub share: f64,
    pub count: f64,
}

impl SetMixture {
    #[inline(always)]
    pub fn combine_weights(&self, set_weights: &[f64]) -> f64 {
        let [first, second] = self.set_indices.map(|index| set_weights[index]);
        (self.share * first + (1.0 - self.share) * second).max(0.0)
    }
}

/// Weighted observations, and the pseudo-counts of a Dirichlet prior.
pub struct Likelihood<'a> {
    pub sets: &'a TypeSets,
    /// The number of observations of each set.
    pub set_counts: Vec<f64>,
    pub mixtures: Vec<SetMixture>,
    pub prior_masses: &'a [f64],
    /// The sum of the counts and the prior masses.
    pub total_count: f64,
    pub action_count: usize,
}

impl Likelihood<'_> {
    /// The observations with a positive count, all in the form of mixtures.
    fn list_terms(&self) -> impl Iterator<Item = SetMixture> {
        let sets = self.set_counts.iter().enumerate().filter(|(_, count)| **count > 0.0);
        sets.map(|(index, &count)| SetMixture { set_indices: [index; 2], share: 1.0, count })
            .chain(self.mixtures.iter().copied())
    }

    /// The log-likelihood of `population`, without the prior's terms.
    pub fn evaluate(&self, population: &Population) -> f64 {
        let Population { type_weights, mistake_rate } = population;
        let mut set_weights = vec![0.0; self.sets.set_count()];
        self.sets.sum_over_members(type_weights, &mut set_weights);
        let odds = population.compute_mistake_odds(self.action_count);
        let terms = self.list_terms().map(|term| {
            term.count * ln((1.0 - mistake_rate) * (term.combine_weights(&set_weights) + odds))
        });
        terms.sum()
    }
}
