//! Optimal signaling schemes, with the dual prices that certify them.
//!
//! | Receivers | Method | Module |
//! |---|---|---|
//! | Exact or approximate, few states | Linear program over posteriors | `concavification` |
//! | Exact, few types | Linear program over recommendations | `direct` |
//! | Exact, with `max_signals` | Enumeration with Lagrangian bounds | `signal_limit` |
//! | Approximate, few types | Column generation with branch and bound | `approximate` |
//! | Logit | Column generation with global optimization | `logit` |
//! | Several at once | Either linear program, over action profiles | `multi_receiver` |
//! | Exact, who first report their type | Linear program over a scheme for each type | `menu` |
//! | Exact, who doubt the commitment | A linear program for each payoff | `credibility` |
//!
//! A *mass* is a vector of integers, by state, proportional to a belief or a joint probability.

mod approximate;
mod concavification;
mod cost_model;
mod credibility;
mod direct;
mod logit;
mod menu;
mod model;
mod multi_receiver;
mod payoff_set;
mod problem;
mod profiles;
mod sifting;
mod signal_limit;
mod signal_set;
mod solution;
mod weighted_payoff;

pub use credibility::{CredibleEquilibrium, solve_credibility};
pub use menu::{Menu, solve_menu};
pub use multi_receiver::MultiReceiverGame;
pub use payoff_set::{PayoffSet, Vertex, compute_payoff_set};
pub use problem::{Formulation, Goal, Problem};
pub use solution::Solution;

use super::{Game, Response};
use crate::{Result, TaskContext};
use model::Model;
use signal_set::SignalSet;

/// Finds the optimal scheme: exactly, or for logit receivers within a proved gap.
pub fn solve(game: &Game, problem: &Problem, task: &TaskContext) -> Result<Solution> {
    let problem = problem.validate_and_normalize(game)?;
    let Some((support, restricted)) = problem.restrict_to_support() else {
        return solve_validated(game, &problem, task);
    };
    let mut solution = solve_validated(&game.restrict_to_types(&support), &restricted, task)?;
    solution.extend_to_all_types(game, &problem, &support);
    Ok(solution)
}

/// Action profiles that include all those obedient at some belief, or `None` if they exceed the
/// direct formulation's limits. With `must_be_faster`, also `None` if enumerating the posteriors is
/// expected to take less time than solving that formulation.
pub(super) fn enumerate_profiles(
    game: &Game,
    must_be_faster: bool,
    task: &TaskContext,
) -> Result<Option<Vec<Vec<usize>>>> {
    let max_rows = if must_be_faster {
        cost_model::estimate_break_even_rows(game)
    } else {
        Some(f64::INFINITY)
    };
    let Some(max_rows) = max_rows else { return Ok(None) };
    let signals = direct::enumerate_recommendations(game, max_rows, task)?;
    Ok(signals.map(|signals| signals.into_iter().map(|signal| signal.actions).collect()))
}

fn solve_validated(game: &Game, problem: &Problem, task: &TaskContext) -> Result<Solution> {
    let model = Model::new(game, problem);
    if let Response::Logit { precision } = &problem.response {
        return logit::solve_model(&model, precision, task);
    }
    let signal_set = SignalSet::new(game, problem, task)?;
    let mut solution = signal_set.solve_model(&model, task)?;
    if let Some(max_signals) = problem.max_signals
        && let Some(unlimited) = solution
    {
        solution =
            signal_limit::solve_model(&model, &signal_set, unlimited, max_signals.get(), task)?;
    }
    solution.ok_or_else(|| problem.build_infeasibility_error())
}
