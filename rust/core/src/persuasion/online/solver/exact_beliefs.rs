//! Exact beliefs for an action profile, by linear programs in integers.

use crate::lp::{Column, LinearProgram};
use crate::numeric::exact::{IBig, normalise_to_floats};
use crate::payoffs::{Payoffs, compute_gcd};
use crate::persuasion::{Game, Response};
use crate::{Result, TaskContext};

/// An obedience constraint binds at a floating-point vertex if its scaled slack is below this.
const BINDING_TOLERANCE: f64 = 1e-9;
/// The maximum distance, in any state, between a floating-point vertex and its exact form.
const MAX_VERTEX_ERROR: f64 = 1e-8;

/// The exact vertex of the beliefs at which `profile` is obedient that `belief` approximates, or
/// else `belief` itself. `gains` has the scaled gain at `belief` of each type and deviation.
pub fn restore_vertex(
    game: &Game,
    profile: &[u32],
    belief: &[f64],
    gains: &[f64],
    task: &TaskContext,
) -> Result<Vec<IBig>> {
    let support: Vec<_> = (0..belief.len()).filter(|&state| belief[state] > 0.0).collect();
    let normals: Vec<_> = list_deviations(game, profile)
        .map(|(receiver, pair)| compute_gains(receiver, pair))
        .collect();
    // The sum of the binding gains is 0 at the vertex, and negative at every other obedient belief.
    let build_column = |&state: &usize| {
        let binding = normals.iter().zip(gains).filter(|(_, gain)| **gain > -BINDING_TOLERANCE);
        let cost: IBig = binding.map(|(normal, _)| &normal[state]).sum();
        Column::from_dense(cost, [IBig::ONE].into_iter().chain(select_entries(&normals, state)))
    };
    let program = LinearProgram {
        equality_rhs: vec![IBig::ONE],
        inequality_rhs: vec![IBig::ZERO; normals.len()],
        columns: support.iter().map(build_column).collect(),
    };
    let is_near = |mass: &Vec<IBig>| {
        let mut pairs = normalise_to_floats(mass).into_iter().zip(belief);
        pairs.all(|(exact, rounded)| (exact - rounded).abs() < MAX_VERTEX_ERROR)
    };
    let vertex = solve_for_mass(&program, &support, belief.len(), task)?.filter(is_near);
    let round_entry = |entry: &f64| IBig::from(libm::scalbn(*entry, 62) as u64);
    Ok(vertex.unwrap_or_else(|| reduce_mass(belief.iter().map(round_entry).collect())))
}

/// A belief on the states in `support` at which exact receivers take `profile`, if there is one.
///
/// It finds a point in the relative interior of the obedient beliefs. A tie that remains there
/// holds at all of them, so the sender's preference becomes a further constraint.
pub fn find_inducing_mass(
    game: &Game,
    profile: &[u32],
    support: &[usize],
    task: &TaskContext,
) -> Result<Option<Vec<IBig>>> {
    let mut untied: Vec<_> = list_deviations(game, profile).collect();
    let mut normals = vec![vec![IBig::NEG_ONE; game.state_count()]];
    normals.extend(untied.iter().map(|&(receiver, pair)| compute_gains(receiver, pair)));
    loop {
        // The masses range over a cone. Each row has a slack of at most 1, whose sum is maximized.
        let row_count = normals.len();
        let mass_columns =
            support.iter().map(|&state| Column::from_dense(0, select_entries(&normals, state)));
        let slack_columns = (0..row_count).map(|row| Column {
            cost: IBig::ONE,
            entries: vec![(row, IBig::ONE), (row_count + row, IBig::ONE)],
        });
        let program = LinearProgram {
            equality_rhs: Vec::new(),
            inequality_rhs: [vec![IBig::ZERO; row_count], vec![IBig::ONE; row_count]].concat(),
            columns: mass_columns.chain(slack_columns).collect(),
        };
        let Some(mass) = solve_for_mass(&program, support, game.state_count(), task)? else {
            return Ok(None);
        };
        let actions = Response::Exact.select_actions(game, &mass);
        if actions.iter().zip(profile).all(|(&actual, &expected)| actual == expected as usize) {
            return Ok(Some(mass));
        }
        let ties = untied.extract_if(.., |(receiver, pair)| {
            let [obeying, deviating] =
                pair.map(|action| receiver.compute_expected_payoff(action, &mass));
            obeying == deviating
        });
        normals.extend(ties.map(|(_, pair)| compute_gains(&game.sender, pair)));
        if normals.len() == row_count {
            return Ok(None);
        }
    }
}

/// Each type's payoffs with its action in `profile` and another action.
fn list_deviations<'a>(
    game: &'a Game,
    profile: &'a [u32],
) -> impl Iterator<Item = (&'a Payoffs, [usize; 2])> {
    game.receivers.iter().zip(profile).flat_map(|(receiver, &action)| {
        let deviations = (0..game.action_count()).filter(move |&other| other != action as usize);
        deviations.map(move |deviation| (receiver, [action as usize, deviation]))
    })
}

/// The payoff from `deviation` minus that from `action`, in each state.
fn compute_gains(payoffs: &Payoffs, [action, deviation]: [usize; 2]) -> Vec<IBig> {
    payoffs.reduced(deviation).iter().zip(payoffs.reduced(action)).map(|(a, b)| a - b).collect()
}

fn select_entries(normals: &[Vec<IBig>], state: usize) -> impl Iterator<Item = IBig> {
    normals.iter().map(move |normal| normal[state].clone())
}

/// Solves a `program` whose first variables are the masses of `support`. `None` if all are zero.
fn solve_for_mass(
    program: &LinearProgram,
    support: &[usize],
    state_count: usize,
    task: &TaskContext,
) -> Result<Option<Vec<IBig>>> {
    let mut mass = vec![IBig::ZERO; state_count];
    let optimum = program.solve(task)?.into_optimum();
    for (variable, value) in optimum.into_iter().flat_map(|optimum| optimum.primal_values) {
        if let Some(&state) = support.get(variable) {
            mass[state] = value;
        }
    }
    Ok(mass.iter().any(|entry| !entry.is_zero()).then(|| reduce_mass(mass)))
}

fn reduce_mass(mass: Vec<IBig>) -> Vec<IBig> {
    let gcd = compute_gcd(&mass);
    mass.into_iter().map(|entry| entry / &gcd).collect()
}
