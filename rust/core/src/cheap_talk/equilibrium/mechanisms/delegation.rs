//! The receiver's best set of allowed actions: by dynamic programming if the sender's preferences
//! are single-peaked, and otherwise by branch and bound.
//!
//! The sender takes its best allowed action, and among equals the one that the receiver prefers.

use std::iter::zip;

use super::Tables;
use crate::mechanism::Lotteries;
use crate::numeric::exact::{IBig, divide_to_float, normalise_to_floats};
use crate::payoffs::find_best_action;
use crate::{Error, Result, TaskContext};

/// The dynamic program's vectorized comparisons cost this many times less than one unit of work.
const COMPARISONS_PER_UNIT: f64 = 500.0;
/// The same for the branch and bound.
const BOUND_STEPS_PER_UNIT: f64 = 50.0;

/// Both players' preferences in the states of positive probability.
struct Preferences {
    /// By action and state, the position in the sender's order. Higher is better.
    ranks: Vec<Vec<u32>>,
    /// By action and state, the prior times the receiver's reduced payoff.
    values: Vec<Vec<IBig>>,
}

/// Finds the best set, and returns the action that each state takes from it.
pub(super) fn solve_delegation(
    tables: &Tables,
    limit: u64,
    task: &TaskContext,
) -> Result<Lotteries> {
    let preferences = Preferences::new(tables);
    let allowed = match preferences.is_single_peaked() {
        true => preferences.solve_single_peaked(tables, limit, task)?,
        false => preferences.search_sets(limit, task)?,
    };
    let mut numerators = vec![vec![IBig::ZERO; tables.prior.len()]; preferences.ranks.len()];
    for (index, &state) in tables.support.iter().enumerate() {
        let action = allowed.iter().rev().max_by_key(|&&action| preferences.ranks[action][index]);
        numerators[*action.expect("some action is allowed")][state] = IBig::ONE;
    }
    task.report_progress(1)?;
    Ok(Lotteries { numerators, denominator: IBig::ONE })
}

impl Preferences {
    fn new(Tables { prior, support, sender, receiver }: &Tables) -> Self {
        let actions = 0..sender.action_count();
        let mut ranks = vec![vec![0; support.len()]; actions.len()];
        for (index, &state) in support.iter().enumerate() {
            let get_key =
                |&action: &usize| [sender, receiver].map(|payoffs| &payoffs.reduced(action)[state]);
            let mut order = Vec::from_iter(actions.clone());
            order.sort_by_key(get_key);
            for (rank, tied) in zip(0.., order.chunk_by(|a, b| get_key(a) == get_key(b))) {
                tied.iter().for_each(|&action| ranks[action][index] = rank);
            }
        }
        let compute_values = |action| {
            support.iter().map(|&state| &prior[state] * &receiver.reduced(action)[state]).collect()
        };
        Self { ranks, values: actions.map(compute_values).collect() }
    }

    fn state_count(&self) -> usize {
        self.ranks[0].len()
    }

    /// Whether in no state the rank rises with the action after it has fallen.
    fn is_single_peaked(&self) -> bool {
        (0..self.state_count()).all(|state| {
            let steps = self.ranks.windows(2).map(|pair| (pair[0][state], pair[1][state]));
            steps.skip_while(|(rank, next)| rank <= next).all(|(rank, next)| rank >= next)
        })
    }

    /// A state that prefers a new highest action to the previous highest one was taking the latter,
    /// so the best set with each highest action extends the best set with a lower one.
    fn solve_single_peaked(
        &self,
        tables: &Tables,
        limit: u64,
        task: &TaskContext,
    ) -> Result<Vec<usize>> {
        let (action_count, state_count) = (self.ranks.len(), self.state_count());
        let work = (action_count * action_count / 2) as f64 * state_count as f64;
        if work > COMPARISONS_PER_UNIT * limit as f64 {
            return Err(Error::Limit(format!(
                "the dynamic program over {action_count} actions and {state_count} states exceeds \
                 limit={limit}; raise limit or use fewer actions"
            )));
        }
        let prior = normalise_to_floats(&tables.prior);
        let estimate_values = |action| -> Vec<f64> {
            let payoffs = tables.receiver.scaled(action);
            tables.support.iter().map(|&state| prior[state] * payoffs[state]).collect()
        };
        let estimates: Vec<_> = (0..action_count).map(estimate_values).collect();
        let unit = tables.prior.iter().sum::<IBig>() << tables.receiver.bits;
        let tolerance = 16.0 * (state_count + 4) as f64 * f64::EPSILON;
        // By highest action: the best set's value, exact and in floats, and its next lower action.
        let mut best: Vec<(IBig, f64, usize)> = Vec::with_capacity(action_count);
        for high in 0..action_count {
            task.check_cancelled()?;
            // `low == high` denotes the set that has only `high`.
            let compute_value = |low: usize| -> IBig {
                if low == high {
                    return self.values[high].iter().sum();
                }
                let moved = (0..state_count).filter(|&s| self.ranks[high][s] > self.ranks[low][s]);
                let gain: IBig = moved.map(|s| &self.values[high][s] - &self.values[low][s]).sum();
                gain + &best[low].0
            };
            let estimate_value = |low: usize| -> f64 {
                if low == high {
                    return estimates[high].iter().sum();
                }
                let ranks = zip(&self.ranks[high], &self.ranks[low]);
                let gains = zip(ranks, zip(&estimates[high], &estimates[low]));
                let gains = gains.map(|((a, b), (new, old))| if a > b { new - old } else { 0.0 });
                gains.sum::<f64>() + best[low].1
            };
            let low = find_best_action(high + 1, tolerance, estimate_value, |low| {
                [compute_value(low), IBig::ZERO]
            });
            let value = compute_value(low);
            let estimate = divide_to_float(&value, &unit);
            best.push((value, estimate, low));
        }
        let highest = (0..action_count).rev().max_by_key(|&action| &best[action].0);
        let get_next_lower = |&action: &usize| Some(best[action].2).filter(|&low| low != action);
        Ok(std::iter::successors(highest, get_next_lower).collect())
    }

    /// Depth-first branch and bound. A node includes some actions and excludes others. Its bound
    /// gives each state the receiver's best action among those that are not excluded, and that the
    /// sender likes no less than every included one.
    fn search_sets(&self, limit: u64, task: &TaskContext) -> Result<Vec<usize>> {
        let (action_count, state_count) = (self.ranks.len(), self.state_count());
        let sort_actions = |state: usize| {
            let mut order = Vec::from_iter(0..action_count);
            order.sort_by_key(|&action| std::cmp::Reverse(&self.values[action][state]));
            order
        };
        let orders: Vec<_> = (0..state_count).map(sort_actions).collect();
        let node_work = (action_count + state_count) as f64 * state_count as f64;
        let max_node_count = (BOUND_STEPS_PER_UNIT * limit as f64 / node_work) as u64;
        // A node has whether each action is excluded, and each state's highest included rank.
        let mut stack = vec![(vec![false; action_count], vec![0; state_count])];
        let (mut best_value, mut best_set) = (IBig::NEG_ONE, Vec::new());
        for _ in 0..max_node_count {
            let Some((mut is_excluded, min_ranks)) = stack.pop() else { return Ok(best_set) };
            task.check_cancelled()?;
            let choose_action = |state: usize| {
                orders[state].iter().copied().find(|&action| {
                    !is_excluded[action] && self.ranks[action][state] >= min_ranks[state]
                })
            };
            let choices: Option<Vec<_>> = (0..state_count).map(choose_action).collect();
            let Some(choices) = choices else { continue };
            let bound: IBig = zip(0.., &choices).map(|(s, &action)| &self.values[action][s]).sum();
            if bound <= best_value {
                continue;
            }
            let chosen_ranks: Vec<_> =
                zip(0.., &choices).map(|(state, &action)| self.ranks[action][state]).collect();
            let count_conflicts = |action: usize| {
                zip(&self.ranks[action], &chosen_ranks).filter(|(rank, other)| rank > other).count()
            };
            let conflicts = choices.iter().map(|&action| (count_conflicts(action), action));
            let Some((1.., action)) = conflicts.max() else {
                (best_value, best_set) = (bound, choices);
                continue;
            };
            let raised_ranks = zip(&min_ranks, &self.ranks[action]).map(|(a, b)| *a.max(b));
            stack.push((is_excluded.clone(), raised_ranks.collect()));
            is_excluded[action] = true;
            stack.push((is_excluded, min_ranks));
        }
        Err(Error::Limit(format!(
            "the sender's preferences are not single-peaked, and the search over sets of \
             {action_count} actions exceeds limit={limit}; raise limit or use stochastic=True"
        )))
    }
}
