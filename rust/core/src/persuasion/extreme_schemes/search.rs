//! The backtracking search for the extreme schemes.
//!
//! A distribution over posteriors whose mean is the prior is extreme if and only if its support is
//! linearly independent. The search extends independent sets in index order, and stops extending a
//! set as soon as the prior is in its span.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::Schemes;
use super::independent_set::IndependentSet;
use crate::numeric::exact::{IBig, clear_denominators, normalise_to_floats};
use crate::persuasion::{Game, Posteriors, enumerate_posteriors};
use crate::{Error, Rational, Result, TaskContext};

/// The default `limit` is this many schemes, or as many as fit in `DEFAULT_MAX_BYTES`.
const DEFAULT_MAX_SCHEMES: usize = 1_000_000;
const DEFAULT_MAX_BYTES: usize = 1 << 29;
/// A search over the subsets of more posteriors than this is infeasible for any `limit`.
const MAX_POSTERIORS: usize = 200_000;
/// The search may extend this multiple of `limit` independent sets.
const MAX_SETS_PER_SCHEME: usize = 100;
/// Upper bound on the number of matrix entries on one thread's stack of eliminations.
const MAX_MATRIX_ENTRIES: usize = 1 << 23;

impl Schemes {
    /// Enumerates the posteriors to pass to [`enumerate_schemes`] with the same `limit`.
    ///
    /// Under a full-support prior every posterior is in some scheme, and a scheme has at most one
    /// posterior for each state, so the enumeration fails early beyond `limit × states`.
    pub fn enumerate_candidates(
        game: &Game,
        limit: Option<usize>,
        task: &TaskContext,
    ) -> Result<Posteriors> {
        let limit = limit.unwrap_or_else(|| compute_default_limit(game));
        let has_full_support = !game.prior().iter().any(Rational::is_zero);
        let max_posteriors = limit.saturating_mul(game.state_count()).min(MAX_POSTERIORS);
        let result = enumerate_posteriors(game, has_full_support.then_some(max_posteriors), task);
        result.map_err(|error| match error {
            Error::Limit(_) => build_limit_error(&format!(
                "the game has too many posteriors for a limit of {limit} schemes"
            )),
            other => other,
        })
    }
}

/// Enumerates the extreme schemes over `posteriors`, the candidate posteriors of `game`.
///
/// # Errors
///
/// Returns [`Error::Limit`] if there are more than `limit` schemes, or too many subsets to search.
/// The default is a million schemes, or as many as fit in 512 MiB.
pub fn enumerate_schemes(
    game: &Game,
    posteriors: &Posteriors,
    limit: Option<usize>,
    task: &TaskContext,
) -> Result<Schemes> {
    let limit = limit.unwrap_or_else(|| compute_default_limit(game));
    let (prior_support, null_states): (Vec<_>, Vec<_>) =
        (0..game.state_count()).partition(|&state| !game.prior()[state].is_zero());
    // Floats filter first. A float can underflow to zero, so the exact masses filter again.
    let indices: Vec<_> = (0..posteriors.len())
        .filter(|&index| null_states.iter().all(|&state| posteriors.belief(index)[state] == 0.0))
        .collect();
    let max_sets = MAX_SETS_PER_SCHEME.saturating_mul(limit.max(1000));
    validate_search_size(indices.len(), prior_support.len(), max_sets)?;
    let (posterior_indices, masses): (Vec<_>, Vec<_>) = (indices.into_iter())
        .map(|index| (index, posteriors.compute_mass(game, index)))
        .filter(|(_, mass)| null_states.iter().all(|&state| mass[state].is_zero()))
        .unzip();
    let prior = clear_denominators(game.prior()).0;
    let columns = masses.iter().chain([&prior]);
    let entries = columns.flat_map(|mass| prior_support.iter().map(|&state| mass[state].clone()));
    let root = IndependentSet::new(entries.collect(), prior_support.len());
    let search = SchemeSearch {
        posteriors,
        posterior_indices,
        mass_totals: masses.iter().map(|mass| mass.iter().sum()).collect(),
        max_schemes: limit,
        scheme_count: AtomicUsize::new(0),
        max_sets,
        set_count: AtomicUsize::new(0),
        task,
    };
    let branch_count = root.count_eligible_columns();
    task.add_total_work(branch_count as u64);
    let branches = (0..branch_count).into_par_iter().map(|column| {
        let mut schemes = Schemes::default();
        search.search_branch(&root, column, &mut Vec::new(), &mut schemes)?;
        task.report_progress(1).map(|()| schemes)
    });
    let mut schemes = Schemes::default();
    branches.collect::<Result<Vec<_>>>()?.into_iter().for_each(|branch| schemes.extend(branch));
    Ok(schemes)
}

fn validate_search_size(belief_count: usize, state_count: usize, max_sets: usize) -> Result<()> {
    // The binomial coefficient C(belief_count, state_count).
    let subset_count: f64 =
        (0..state_count).map(|index| (belief_count - index) as f64 / (index + 1) as f64).product();
    if subset_count > max_sets as f64 {
        return Err(build_set_limit_error(max_sets));
    }
    if belief_count * state_count * state_count > MAX_MATRIX_ENTRIES {
        let message =
            format!("{state_count} states are too many to enumerate schemes; use `solve`");
        return Err(Error::Limit(message));
    }
    Ok(())
}

fn compute_default_limit(game: &Game) -> usize {
    let scheme_bytes = 8 + 12 * game.state_count() + 8 * game.type_count();
    DEFAULT_MAX_SCHEMES.min(DEFAULT_MAX_BYTES / scheme_bytes)
}

fn build_set_limit_error(max_sets: usize) -> Error {
    build_limit_error(&format!("the search would visit more than {max_sets} sets of posteriors"))
}

fn build_limit_error(cause: &str) -> Error {
    Error::Limit(format!(
        "{cause}; raise `limit`, or use `solve`, which does not enumerate schemes"
    ))
}

/// The state that the search's threads share. A *candidate* is a column of the root matrix.
struct SchemeSearch<'a> {
    posteriors: &'a Posteriors,
    /// The index in `posteriors` of each candidate.
    posterior_indices: Vec<usize>,
    /// The sum of each candidate's integer mass.
    mass_totals: Vec<IBig>,
    max_schemes: usize,
    scheme_count: AtomicUsize,
    max_sets: usize,
    /// The number of independent sets extended so far.
    set_count: AtomicUsize,
    task: &'a TaskContext,
}

impl SchemeSearch<'_> {
    /// Appends to `output` the schemes whose support starts with the candidates `selected`,
    /// followed by `column` of `set`.
    fn search_branch(
        &self,
        set: &IndependentSet,
        column: usize,
        selected: &mut Vec<usize>,
        output: &mut Schemes,
    ) -> Result<()> {
        let Some(pivot_row) = set.find_pivot_row(column) else { return Ok(()) };
        selected.push(selected.last().map_or(0, |last| last + 1) + column);
        if !set.spans_prior(column, pivot_row) {
            self.task.check_cancelled()?;
            if self.set_count.fetch_add(1, Relaxed) > self.max_sets {
                return Err(build_set_limit_error(self.max_sets));
            }
            let extended = set.select_column(column, pivot_row);
            for column in 0..extended.count_eligible_columns() {
                self.search_branch(&extended, column, selected, output)?;
            }
        } else if let Some(mut weights) = set.solve_positive_weights(column, pivot_row) {
            self.record_scheme(selected, &mut weights, output)?;
        }
        selected.pop();
        Ok(())
    }

    /// Appends the scheme that puts `weights` on the integer masses of the candidates `selected`.
    fn record_scheme(
        &self,
        selected: &[usize],
        weights: &mut [IBig],
        output: &mut Schemes,
    ) -> Result<()> {
        if self.scheme_count.fetch_add(1, Relaxed) >= self.max_schemes {
            let cause = format!("the game has more than {} extreme schemes", self.max_schemes);
            return Err(build_limit_error(&cause));
        }
        for (weight, &candidate) in weights.iter_mut().zip(selected) {
            *weight *= &self.mass_totals[candidate];
        }
        let probabilities = normalise_to_floats(weights);
        let support = selected.iter().map(|&candidate| self.posterior_indices[candidate]);
        output.payoffs.extend((0..self.posteriors.type_count()).map(|type_index| {
            (support.clone().zip(&probabilities))
                .map(|(index, probability)| {
                    probability * self.posteriors.payoffs(index)[type_index]
                })
                .sum::<f64>()
        }));
        output.supports.extend(support.map(|index| index as u32));
        output.weights.extend(probabilities);
        output.offsets.push(output.supports.len());
        Ok(())
    }
}
