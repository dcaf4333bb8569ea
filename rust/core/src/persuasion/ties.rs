//! Restores the receivers' indifference in a scheme whose probabilities were rounded to floats.
//!
//! An optimal scheme makes receivers indifferent, and rounding moves each posterior to one side of
//! that tie. A feasibility LP finds a scheme within the rounding error that satisfies every tie.

use dashu_base::Abs;

use super::response::{find_best_responses, validate_joint};
use super::{Game, Response};
use crate::lp::{Column, LinearProgram};
use crate::numeric::exact::{IBig, clear_denominators};
use crate::{Result, TaskContext};

/// The relative rounding error of each probability is at most `2^-ROUNDING_BITS`. This covers
/// floats, and decimals with 15 significant digits.
const ROUNDING_BITS: usize = 45;

/// The constraint `normal · joint[signal] ≤ 0`.
struct HalfSpace {
    signal: usize,
    normal: Vec<IBig>,
}

impl HalfSpace {
    fn evaluate(&self, joint: &[Vec<IBig>]) -> IBig {
        compute_dot_product(&self.normal, &joint[self.signal])
    }

    fn to_opposite(&self) -> Self {
        Self { signal: self.signal, normal: self.normal.iter().map(|entry| -entry).collect() }
    }
}

/// Finds a scheme that satisfies the ties that `joint` misses by at most the rounding error.
///
/// Both are integers proportional to the probability of each signal and state. Returns `None` if
/// `joint` already satisfies those ties, or if none of them can be restored.
pub fn restore_ties(
    game: &Game,
    response: &Response,
    joint: &[Vec<IBig>],
    task: &TaskContext,
) -> Result<Option<Vec<Vec<IBig>>>> {
    validate_joint(game, joint)?;
    let mut constraints = Vec::new();
    for (signal, mass) in joint.iter().enumerate() {
        task.check_cancelled()?;
        let normals = find_near_ties(game, response, mass);
        constraints.extend(normals.into_iter().map(|normal| HalfSpace { signal, normal }));
    }
    if constraints.iter().all(|constraint| constraint.evaluate(joint).is_zero()) {
        return Ok(None);
    }
    constraints.extend(constraints.iter().map(HalfSpace::to_opposite).collect::<Vec<_>>());
    // Nearly coincident ties can be jointly infeasible. Bisection then finds a maximal feasible
    // subset, with priority for the sender-preferred half-spaces, which come first.
    let (mut accepted, mut restored, mut stack) = (Vec::new(), None, vec![&constraints[..]]);
    while let Some(batch) = stack.pop() {
        let candidate: Vec<_> = accepted.iter().copied().chain(batch).collect();
        match solve_feasibility_problem(game, joint, &candidate, task)? {
            None if batch.len() > 1 => {
                let (first, second) = batch.split_at(batch.len() / 2);
                stack.extend([second, first]);
            }
            None => {}
            solution => (accepted, restored) = (candidate, solution),
        }
    }
    Ok(restored)
}

/// Finds a scheme within the rounding error of `joint` that satisfies `constraints` and whose state
/// marginal is the prior, if there is one.
fn solve_feasibility_problem(
    game: &Game,
    joint: &[Vec<IBig>],
    constraints: &[&HalfSpace],
    task: &TaskContext,
) -> Result<Option<Vec<Vec<IBig>>>> {
    // Each entry starts at its lower bound. The LP's variables are the increments.
    let state_count = game.state_count();
    let (prior, prior_denominator) = clear_denominators(game.prior());
    let joint_total: IBig = joint.iter().flatten().sum();
    let lower_bound_factor = ((IBig::ONE << ROUNDING_BITS) - IBig::ONE) * &prior_denominator;
    let scale =
        |mass: &[IBig], factor: &IBig| mass.iter().map(|entry| entry * factor).collect::<Vec<_>>();
    let mut restored: Vec<_> = joint.iter().map(|mass| scale(mass, &lower_bound_factor)).collect();
    let compute_deficit = |state: usize| {
        let marginal: IBig = restored.iter().map(|mass| &mass[state]).sum();
        ((&prior[state] * &joint_total) << ROUNDING_BITS) - marginal
    };
    let equality_rhs: Vec<_> = (0..state_count).map(compute_deficit).collect();
    if equality_rhs.iter().any(|deficit| *deficit < IBig::ZERO) {
        return Ok(None);
    }
    let support: Vec<_> = (0..joint.len())
        .flat_map(|signal| (0..state_count).map(move |state| (signal, state)))
        .filter(|&(signal, state)| !joint[signal][state].is_zero())
        .collect();
    let slacks = constraints.iter().map(|constraint| -constraint.evaluate(&restored));
    let upper_bounds =
        support.iter().map(|&(signal, state)| &joint[signal][state] * &prior_denominator * 2u8);
    let inequality_rhs = slacks.chain(upper_bounds).collect();
    let build_column = |index: usize| {
        let (signal, state) = support[index];
        let tie_entries = ((state_count..).zip(constraints))
            .filter(|(_, constraint)| constraint.signal == signal)
            .map(|(row, constraint)| (row, constraint.normal[state].clone()))
            .filter(|(_, entry)| !entry.is_zero());
        let bound_entry = (state_count + constraints.len() + index, IBig::ONE);
        let entries = [(state, IBig::ONE)].into_iter().chain(tie_entries).chain([bound_entry]);
        Column { cost: IBig::ZERO, entries: entries.collect() }
    };
    let columns =
        (0..support.len()).map(|index| task.check_cancelled().map(|()| build_column(index)));
    let program =
        LinearProgram { equality_rhs, inequality_rhs, columns: columns.collect::<Result<_>>()? };
    Ok(program.solve(task)?.into_optimum().map(|solution| {
        restored.iter_mut().for_each(|mass| *mass = scale(mass, &solution.primal_denominator));
        for (index, increment) in solution.primal_values {
            let (signal, state) = support[index];
            restored[signal][state] += increment;
        }
        restored
    }))
}

/// Finds the normals of the decision boundaries of `response` that are within the rounding error of
/// the belief `mass`. Each is oriented so that the sender prefers `normal · belief < 0`.
fn find_near_ties(game: &Game, response: &Response, mass: &[IBig]) -> Vec<Vec<IBig>> {
    let mut normals = Vec::new();
    for receiver in &game.receivers {
        let (margin, margin_denominator) = match response {
            Response::Exact => (IBig::ZERO, 1u8.into()),
            Response::Approximate { margin } => (margin / receiver.reduced_unit()).into_parts(),
            Response::Logit { .. } => break,
        };
        let best_action = find_best_responses(receiver, mass)[0];
        for action in 0..game.action_count() {
            let pairs = receiver.reduced(best_action).iter().zip(receiver.reduced(action));
            let normal: Vec<IBig> =
                pairs.map(|(best, other)| (best - other) * &margin_denominator - &margin).collect();
            let norm: IBig = normal.iter().zip(mass).map(|(entry, mass)| entry.abs() * mass).sum();
            if compute_dot_product(&normal, mass).abs() << ROUNDING_BITS < norm {
                let payoff = |action| game.sender.compute_expected_payoff(action, mass);
                let is_preferred = margin.is_zero() && payoff(action) > payoff(best_action);
                let orient = |entry: IBig| if is_preferred { entry } else { -entry };
                normals.push(normal.into_iter().map(orient).collect());
            }
        }
    }
    normals
}

fn compute_dot_product(normal: &[IBig], mass: &[IBig]) -> IBig {
    normal.iter().zip(mass).map(|(entry, mass)| entry * mass).sum()
}
