//! Runs the reverse search as a FIFO queue of bounded jobs, and enforces the limits.
//!
//! Job outputs are merged in queue order, so the result does not depend on the thread count.

use std::collections::VecDeque;

use rayon::prelude::*;

use super::polyhedron::{Basis, Polyhedron};
use super::reverse_search::ReverseSearch;
use super::size_estimate::is_over_limit;
use super::{Posteriors, UNIT_SUM};
use crate::persuasion::Game;
use crate::{Error, Result, TaskContext};

/// The default `limit` is this many posteriors, or as many as fit in `DEFAULT_MAX_BYTES`.
const DEFAULT_MAX_POSTERIORS: usize = 5_000_000;
const DEFAULT_MAX_BYTES: usize = 1 << 30;
/// A degenerate vertex has many bases. The search may visit this multiple of `limit`.
const MAX_BASES_PER_POSTERIOR: usize = 20;
/// A job stops after this many bases, or earlier if their posteriors would fill `MAX_JOB_BYTES`.
const MAX_JOB_BASES: usize = 1024;
const MAX_JOB_BYTES: usize = 1 << 20;
const JOBS_PER_THREAD: usize = 4;
/// The size of the game is first estimated after `limit / SIZE_ESTIMATE_DIVISOR` bases.
const SIZE_ESTIMATE_DIVISOR: usize = 25;

/// Enumerates the candidate posteriors of `game`.
///
/// # Errors
///
/// Returns [`Error::Limit`] if there are more than `limit` posteriors. The default is five
/// million, or as many as fit in 1 GiB. A game far above the limit is rejected early by sampling.
pub fn enumerate_posteriors(
    game: &Game,
    limit: Option<usize>,
    task: &TaskContext,
) -> Result<Posteriors> {
    let posterior_bytes = 16 * game.state_count() + 12 * game.type_count();
    let limit = limit.unwrap_or(DEFAULT_MAX_POSTERIORS.min(DEFAULT_MAX_BYTES / posterior_bytes));
    let max_job_bases = (MAX_JOB_BYTES / posterior_bytes).clamp(1, MAX_JOB_BASES);
    if game.state_count() > limit {
        return Err(build_limit_error("has more than", limit));
    }
    let polyhedron = Polyhedron::new(game);
    let mut posteriors = list_pure_beliefs(game);
    let mut queue = VecDeque::from([vec![polyhedron.find_root_basis()]]);
    let mut basis_count = 0;
    let mut next_size_estimate = (limit / SIZE_ESTIMATE_DIVISOR).max(8 * MAX_JOB_BASES);
    while !queue.is_empty() {
        let job_count = queue.len().min(JOBS_PER_THREAD * rayon::current_num_threads());
        let jobs: Vec<_> = queue.drain(..job_count).collect();
        let outputs = jobs.into_par_iter().map_init(ReverseSearch::default, |search, roots| {
            let output = search.run_job(roots, max_job_bases, &polyhedron, task)?;
            task.report_items(output.posteriors.len() as u64).map(|()| output)
        });
        for output in outputs.collect::<Result<Vec<_>>>()? {
            basis_count += output.basis_count;
            if posteriors.len() + output.posteriors.len() > limit {
                return Err(build_limit_error("has more than", limit));
            }
            if basis_count / MAX_BASES_PER_POSTERIOR > limit.max(MAX_JOB_BASES) {
                return Err(build_limit_error("has ties that cost more than", limit));
            }
            if basis_count > next_size_estimate {
                if is_over_limit(game, limit, basis_count / 8, task)? {
                    return Err(build_limit_error("has far more than", limit));
                }
                // In a degenerate game small samples find few posteriors, so retry with larger ones.
                let is_degenerate = basis_count > 3 * posteriors.len();
                next_size_estimate = if is_degenerate { 2 * basis_count } else { usize::MAX };
            }
            posteriors.extend(&output.posteriors);
            queue.extend(split_into_jobs(&output.pending_roots));
        }
    }
    Ok(posteriors)
}

fn build_limit_error(comparison: &str, limit: usize) -> Error {
    Error::Limit(format!(
        "the game {comparison} {limit} posteriors, which is the limit; raise `limit`, or use \
         fewer states. With one or two types, `solve` does not enumerate posteriors"
    ))
}

fn list_pure_beliefs(game: &Game) -> Posteriors {
    let mut posteriors = Posteriors::with_capacity(game, game.state_count());
    for state in 0..game.state_count() {
        let slot = posteriors.append_slot();
        (slot.belief[state], slot.equations[state]) = (1.0, UNIT_SUM);
        for type_index in 0..game.type_count() {
            let action = game.find_full_information_response(type_index, state);
            slot.actions[type_index] = action as u32;
            slot.payoffs[type_index] = game.sender_payoffs(action)[state];
        }
    }
    posteriors
}

/// Distributes `roots` round-robin over at most two nonempty jobs.
fn split_into_jobs(roots: &[Basis]) -> impl Iterator<Item = Vec<Basis>> {
    (0..roots.len().min(2)).map(|offset| roots[offset..].iter().step_by(2).cloned().collect())
}
