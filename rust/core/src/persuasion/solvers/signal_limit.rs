//! The optimal scheme with at most `max_signals` signals, by enumerating subsets of profiles.
//!
//! Lagrange multipliers on a profile's obedience constraints give a *majorant*: a linear function
//! that is at least the objective at every belief where the profile is obedient. A subset is
//! therefore worth at most the prior expectation of its pointwise maximum majorant. Each solved
//! subset yields majorants, which prune most other subsets without a linear program.

use std::collections::VecDeque;

use rayon::prelude::*;

use super::direct::{self, Recommendation};
use super::model::Model;
use super::profiles::{Search, enumerate_obedient_profiles};
use super::signal_set::SignalSet;
use super::solution::Solution;
use crate::linalg::collect_nonzeros;
use crate::lp::{Column, LinearProgram, Optimum};
use crate::numeric::exact::{IBig, divide_to_float, to_float};
use crate::{Error, Rational, Result, TaskContext};

/// The default limit on the number of subsets of `max_signals` profiles.
const MAX_SUBSETS: usize = 1_000_000;
/// With more candidate posteriors, a feasibility program for each profile is faster than a scan.
const MAX_SCANNED_BELIEFS: usize = 200_000;
/// The number of majorants cached for each profile.
const CACHE_SIZE: usize = 64;
/// The subsets solved in parallel. It is fixed, so results do not depend on the thread count.
const BATCH_SIZE: usize = 8;
/// In the relaxation, the normalized cost of mass that is assigned to no signal.
const UNASSIGNED_PENALTY: u32 = 8;
/// The relative allowance for rounding in a majorant.
const ROUNDING_TOLERANCE: f64 = 1e-10;
/// The number of partial sums in [`sum_pointwise_maximum`].
const LANE_COUNT: usize = 8;

/// By state, the normalized majorant times the prior, zero-padded to a multiple of [`LANE_COUNT`].
type Majorant = Vec<f64>;

/// Solves with `max_signals`, given the `unlimited` optimum. Returns `None` if it is infeasible.
pub(super) fn solve_model(
    model: &Model,
    signal_set: &SignalSet,
    mut unlimited: Solution,
    max_signals: usize,
    task: &TaskContext,
) -> Result<Option<Solution>> {
    unlimited.merge_signals();
    if unlimited.joint.len() <= max_signals {
        return Ok(Some(unlimited));
    }
    let mut profiles = list_profiles(model, signal_set, max_signals, task)?;
    // Putting the likeliest profiles of `unlimited` first yields a good incumbent early.
    profiles.sort_by_cached_key(|profile| {
        let signal = unlimited.actions.iter().position(|actions| actions == profile);
        signal.map_or(IBig::ZERO, |signal| -unlimited.joint[signal].iter().sum::<IBig>())
    });
    task.add_total_work(count_subsets(profiles.len(), max_signals) as u64);
    let mut cache = vec![VecDeque::new(); profiles.len()];
    let mut subsets = std::iter::successors(Some(Vec::from_iter(0..max_signals)), |subset| {
        find_next_subset(subset, profiles.len())
    });
    let mut incumbent: Option<Solution> = None;
    while incumbent.as_ref().is_none_or(|incumbent| incumbent.value < unlimited.value) {
        let lower_bound = incumbent.as_ref().map(|Solution { value, .. }| {
            model.objective.to_reduced(value, &model.prior) / &model.objective.magnitude_bound
        });
        let cutoff = lower_bound.as_ref().map_or(f64::MIN, to_float) - ROUNDING_TOLERANCE;
        let batch: Vec<_> = (subsets.by_ref())
            .take_while(|_| task.report_progress(1).is_ok())
            .filter(|subset| !can_prune(&mut cache, subset, cutoff))
            .take(BATCH_SIZE)
            .collect();
        task.check_cancelled()?;
        if batch.is_empty() {
            break;
        }
        let solve_subset = |subset: &Vec<usize>| {
            let signals = subset.iter().enumerate().map(|(signal, &profile)| {
                Recommendation::new(model.game, profiles[profile].clone(), signal)
            });
            let signals: Vec<_> = signals.collect();
            let (upper_bound, majorants) = solve_relaxation(model, &signals, task)?;
            let can_improve = lower_bound.as_ref().is_none_or(|value| upper_bound > *value);
            let solution =
                if can_improve { direct::solve_model(model, &signals, task)? } else { None };
            Ok((majorants, solution))
        };
        let results = batch.par_iter().map(solve_subset).collect::<Result<Vec<_>>>()?;
        for (subset, (majorants, solution)) in batch.iter().zip(results) {
            for (&profile, majorant) in subset.iter().zip(majorants) {
                cache[profile].push_front(majorant);
                cache[profile].truncate(CACHE_SIZE);
            }
            incumbent = solution.into_iter().chain(incumbent).max_by(|a, b| a.value.cmp(&b.value));
        }
    }
    Ok(incumbent)
}

/// The profiles that are obedient at some belief. Fails if they have too many subsets.
///
/// Such a profile is obedient at a candidate posterior, so those are scanned if available. With
/// `max_signals` = 1 the only belief is the prior.
fn list_profiles(
    model: &Model,
    signal_set: &SignalSet,
    max_signals: usize,
    task: &TaskContext,
) -> Result<Vec<Vec<usize>>> {
    let search = match signal_set {
        _ if max_signals == 1 => Search::AtBeliefs(vec![collect_nonzeros(model.prior.clone())]),
        SignalSet::Posteriors(lists) if lists[0].len() <= MAX_SCANNED_BELIEFS => {
            let compute_mass = |index| {
                task.check_cancelled().map(|()| collect_nonzeros(lists[0].compute_mass(index)))
            };
            Search::AtBeliefs(
                (0..lists[0].len()).into_par_iter().map(compute_mass).collect::<Result<_>>()?,
            )
        }
        _ => Search::Exhaustive,
    };
    let limit = model.problem.limit.unwrap_or(MAX_SUBSETS);
    let is_within_limit = |profile_count| count_subsets(profile_count, max_signals) <= limit as f64;
    enumerate_obedient_profiles(model.game, search, is_within_limit, task)?.ok_or_else(|| {
        Error::Limit(format!(
            "max_signals={max_signals} requires comparing more than {limit} sets of \
             recommendations, which is the limit; raise `limit`, or use fewer signals, \
             actions or types"
        ))
    })
}

/// The binomial coefficient C(`item_count`, `size`).
fn count_subsets(item_count: usize, size: usize) -> f64 {
    (0..size).fold(1.0, |count, k| count * item_count.saturating_sub(k) as f64 / (k + 1) as f64)
}

/// Whether cached majorants bound the value of `subset` below `cutoff`.
///
/// It minimizes the bound by coordinate descent: each profile in turn selects its best majorant
/// given the others' selections, and moves it to the front of its `cache`.
fn can_prune(cache: &mut [VecDeque<Majorant>], subset: &[usize], cutoff: f64) -> bool {
    if subset.iter().any(|&profile| cache[profile].is_empty()) {
        return false;
    }
    let (mut others_maximum, mut best_bound) = (cache[subset[0]][0].clone(), f64::MAX);
    let mut stalled_count = 0;
    for &profile in subset.iter().cycle() {
        if best_bound < cutoff || stalled_count >= subset.len() {
            break;
        }
        others_maximum.fill(f64::MIN);
        for &other in subset.iter().filter(|&&other| other != profile) {
            let pairs = others_maximum.iter_mut().zip(&cache[other][0]);
            pairs.for_each(|(maximum, value)| *maximum = maximum.max(*value));
        }
        let mut selected = 0;
        for (index, majorant) in cache[profile].iter().enumerate() {
            let bound = sum_pointwise_maximum(majorant, &others_maximum);
            if bound < best_bound {
                (best_bound, selected, stalled_count) = (bound, index, 0);
            }
            if best_bound < cutoff {
                break;
            }
        }
        let majorant = cache[profile].remove(selected).expect("the cache is not empty");
        cache[profile].push_front(majorant);
        stalled_count += 1;
    }
    best_bound < cutoff
}

/// Σ max(a, b), with independent partial sums so that it vectorizes.
fn sum_pointwise_maximum(first: &[f64], second: &[f64]) -> f64 {
    let mut sums = [0.0; LANE_COUNT];
    for (a, b) in first.as_chunks::<LANE_COUNT>().0.iter().zip(second.as_chunks::<LANE_COUNT>().0) {
        (0..LANE_COUNT)
            .for_each(|lane| sums[lane] += if a[lane] > b[lane] { a[lane] } else { b[lane] });
    }
    sums.iter().sum()
}

/// Returns an upper bound on the normalized value of `signals`, and a majorant for each.
///
/// The relaxation drops the floors, and lets mass go unassigned at a penalty. It is always
/// feasible, so subsets that cannot average to the prior yield majorants too.
fn solve_relaxation(
    model: &Model,
    signals: &[Recommendation],
    task: &TaskContext,
) -> Result<(Rational, Vec<Majorant>)> {
    let (game, objective, state_count) = (model.game, &model.objective, model.game.state_count());
    let build_column = |index: usize| match (signals.get(index / state_count), index % state_count)
    {
        (Some(signal), state) => Column {
            cost: objective.sum_terms(|term| {
                term.payoffs.reduced(signal.actions[term.type_index])[state].clone()
            }),
            entries: signal.build_entries(game, state, state, state_count),
        },
        (None, state) => Column {
            cost: -&objective.magnitude_bound * UNASSIGNED_PENALTY,
            entries: vec![(state, IBig::ONE)],
        },
    };
    let columns = (0..(signals.len() + 1) * state_count)
        .map(|index| task.check_cancelled().map(|()| build_column(index)));
    let program = LinearProgram {
        equality_rhs: model.prior.clone(),
        inequality_rhs: vec![IBig::ZERO; signals.len() * signals[0].constraints.len()],
        columns: columns.collect::<Result<_>>()?,
    };
    let Optimum { value, duals, dual_denominator, .. } =
        program.solve(task)?.into_optimum().expect("leaving all mass unassigned is feasible");
    let scale = &dual_denominator * &objective.magnitude_bound;
    let compute_entry = |(Column { cost, entries }, prior): (&Column, &f64)| {
        let penalty: IBig = entries[1..].iter().map(|(row, gain)| gain * &duals[*row]).sum();
        let entry = divide_to_float(&(cost * &dual_denominator - penalty), &scale).max(-1e100);
        (entry + ROUNDING_TOLERANCE * entry.abs()) * prior
    };
    let majorants = program.columns.chunks(state_count).take(signals.len()).map(|columns| {
        let mut majorant: Vec<_> =
            columns.iter().zip(game.float_prior()).map(compute_entry).collect();
        majorant.resize(state_count.next_multiple_of(LANE_COUNT), 0.0);
        majorant
    });
    let normalizer = model.prior.iter().sum::<IBig>() * &objective.magnitude_bound;
    Ok((value / normalizer, majorants.collect()))
}

/// The successor of the sorted `subset` of `0..item_count`, in colexicographic order.
fn find_next_subset(subset: &[usize], item_count: usize) -> Option<Vec<usize>> {
    let index = (0..subset.len())
        .find(|&index| subset[index] + 1 < subset.get(index + 1).copied().unwrap_or(item_count))?;
    Some((0..index).chain([subset[index] + 1]).chain(subset[index + 1..].iter().copied()).collect())
}
