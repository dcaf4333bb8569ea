//! Enumerates the action profiles that are obedient at some belief.
//!
//! Profiles are extended one type at a time. An extension is kept if it has a *witness*, a known
//! belief at which it is obedient. Otherwise a feasibility program yields either a new witness or a
//! *conflict*: a set of (type, action) pairs that no belief induces together, which also rules out
//! every other extension that contains it.

use rayon::prelude::*;

use super::direct::Recommendation;
use crate::linalg::SparseVector;
use crate::lp::{Certificate, Column, LinearProgram};
use crate::numeric::exact::IBig;
use crate::numeric::random::Rng;
use crate::payoffs::Payoffs;
use crate::persuasion::Game;
use crate::{Result, TaskContext};

/// [`Search::Superset`] stops testing a type's extensions once the feasible programs outnumber the
/// rejected extensions by this many.
const MAX_EXCESS_FEASIBLE_PROGRAMS: usize = 8;

/// Which profiles to list.
pub(super) enum Search {
    /// Those that are obedient at one of these masses.
    AtBeliefs(Vec<SparseVector>),
    /// Those that are obedient at some belief.
    Exhaustive,
    /// Those, and any others that are not worth testing because most profiles are obedient.
    Superset,
}

/// The actions of a prefix of the types.
struct Prefix {
    actions: Vec<usize>,
    /// Indices of the known beliefs at which `actions` are obedient.
    witnesses: Vec<usize>,
}

/// Lists the profiles in lexicographic order, or returns `None` once their number fails
/// `is_within_limit`.
pub(super) fn enumerate_obedient_profiles(
    game: &Game,
    search: Search,
    is_within_limit: impl Fn(usize) -> bool,
    task: &TaskContext,
) -> Result<Option<Vec<Vec<usize>>>> {
    let (solves_programs, may_skip_tests) =
        (!matches!(search, Search::AtBeliefs(_)), matches!(search, Search::Superset));
    let mut beliefs = match search {
        Search::AtBeliefs(beliefs) => beliefs,
        _ => (0..game.state_count()).map(|state| vec![(state, IBig::ONE)]).collect(),
    };
    let mut prefixes =
        vec![Prefix { actions: Vec::new(), witnesses: Vec::from_iter(0..beliefs.len()) }];
    let mut rng = Rng::new(0, 0, 0);
    for receiver in &game.receivers {
        let (mut extensions, mut untested) = extend_prefixes(&prefixes, receiver, &beliefs, task)?;
        let mut conflicts = Vec::<Vec<(usize, usize)>>::new();
        let (mut feasible_count, mut rejected_count) = (0, 0);
        while solves_programs && !untested.is_empty() && is_within_limit(extensions.len()) {
            task.check_cancelled()?;
            // A random order makes the first tests a sample, and finds general conflicts early.
            let (prefix, action) =
                untested.swap_remove(rng.next_below(untested.len() as u64) as usize);
            let actions = [&prefixes[prefix].actions[..], &[action]].concat();
            let is_selected =
                |&(type_index, action): &(usize, usize)| actions[type_index] == action;
            if conflicts.iter().any(|conflict| conflict.iter().all(is_selected)) {
                rejected_count += 1;
            } else if may_skip_tests
                && feasible_count >= rejected_count + MAX_EXCESS_FEASIBLE_PROGRAMS
            {
                extensions.push(Prefix { actions, witnesses: Vec::new() });
            } else {
                match find_witness(game, &actions, task)? {
                    Ok(belief) => {
                        extensions.push(Prefix { actions, witnesses: vec![beliefs.len()] });
                        beliefs.push(belief);
                        feasible_count += 1;
                    }
                    Err(conflict) => {
                        conflicts.push(conflict);
                        rejected_count += 1;
                    }
                }
            }
        }
        // Every obedient prefix has an obedient extension, so their number never decreases.
        if !is_within_limit(extensions.len()) {
            return Ok(None);
        }
        prefixes = extensions;
    }
    let mut profiles: Vec<_> = prefixes.into_iter().map(|prefix| prefix.actions).collect();
    profiles.sort_unstable();
    Ok(Some(profiles))
}

/// Extends `prefixes` by each action of `receiver`. Returns the extensions that have a witness
/// among `beliefs`, and the others as (index of the prefix, action).
#[expect(clippy::type_complexity, reason = "the pair is destructured by its only caller")]
fn extend_prefixes(
    prefixes: &[Prefix],
    receiver: &Payoffs,
    beliefs: &[SparseVector],
    task: &TaskContext,
) -> Result<(Vec<Prefix>, Vec<(usize, usize)>)> {
    let list_best_responses = |mass: &SparseVector| {
        let payoffs = (0..receiver.action_count()).map(|action| {
            mass.iter().map(|(state, mass)| mass * &receiver.reduced(action)[*state]).sum()
        });
        let payoffs: Vec<IBig> = payoffs.collect();
        let max_payoff = payoffs.iter().max();
        task.check_cancelled()?;
        Ok((0..payoffs.len()).filter(|&action| payoffs.get(action) == max_payoff).collect())
    };
    let best_responses: Vec<Vec<usize>> =
        beliefs.par_iter().map(list_best_responses).collect::<Result<_>>()?;
    let (mut extensions, mut untested) = (Vec::new(), Vec::new());
    for (index, Prefix { actions, witnesses }) in prefixes.iter().enumerate() {
        task.check_cancelled()?;
        for action in 0..receiver.action_count() {
            let witnesses: Vec<_> = witnesses
                .iter()
                .copied()
                .filter(|&belief| best_responses[belief].contains(&action))
                .collect();
            if witnesses.is_empty() {
                untested.push((index, action));
            } else {
                extensions.push(Prefix { actions: [&actions[..], &[action]].concat(), witnesses });
            }
        }
    }
    Ok((extensions, untested))
}

/// A mass at which `actions`, for a prefix of the types, are obedient. If there is none, the error
/// is a conflict: the (type, action) pairs whose constraints the Farkas certificate combines.
fn find_witness(
    game: &Game,
    actions: &[usize],
    task: &TaskContext,
) -> Result<std::result::Result<SparseVector, Vec<(usize, usize)>>> {
    let signal = Recommendation::new(game, actions.to_vec(), 0);
    let columns = (0..game.state_count())
        .map(|state| Column { cost: IBig::ZERO, entries: signal.build_entries(game, state, 0, 1) });
    let program = LinearProgram {
        equality_rhs: vec![IBig::ONE],
        inequality_rhs: vec![IBig::ZERO; signal.constraints.len()],
        columns: columns.collect(),
    };
    Ok(match program.solve(task)? {
        Certificate::Optimal(optimum) => Ok(optimum.primal_values),
        Certificate::Infeasible { multipliers } => Err((signal.constraints.iter())
            .filter(|constraint| !multipliers[1 + constraint.row].is_zero())
            .map(|constraint| (constraint.type_index, actions[constraint.type_index]))
            .collect()),
        Certificate::Unbounded { .. } => unreachable!("the objective is zero"),
    })
}
