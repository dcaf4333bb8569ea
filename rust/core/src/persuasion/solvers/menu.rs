//! The best menu of schemes for a receiver who first reports its type.
//!
//! Each type gets a scheme that recommends actions. It must gain neither by disobeying, nor by
//! reporting another type and then acting as it likes. For the latter, an auxiliary variable bounds
//! the type's best payoff after each of the other type's signals.

use super::problem::validate_weights;
use crate::mechanism::{MechanismProgram, check_coefficient_count};
use crate::numeric::exact::{IBig, clear_denominators};
use crate::persuasion::Game;
use crate::{Rational, Result, TaskContext};

/// An optimal menu.
#[derive(Clone, Debug)]
pub struct Menu {
    /// The sender's expected payoff.
    pub value: Rational,
    /// The probability of each type.
    pub weights: Vec<Rational>,
    /// Integers proportional to the joint probabilities, by type, recommended action and state.
    pub joint: Vec<Vec<Vec<IBig>>>,
}

/// Maximizes the sender's expected payoff when the types have the probabilities `weights`. `limit`
/// bounds the number of coefficients of the linear program.
pub fn solve_menu(
    game: &Game,
    weights: &[Rational],
    limit: u64,
    task: &TaskContext,
) -> Result<Menu> {
    let weights = validate_weights(game, weights)?;
    let (type_count, action_count) = (game.type_count(), game.action_count());
    let row_count = ((type_count * action_count) as f64).powi(2);
    let coefficient_count = row_count * (game.state_count() + 1) as f64;
    check_coefficient_count(coefficient_count, limit, "use fewer types or actions")?;
    let prior = &clear_denominators(game.prior()).0;
    let weigh_table = |weight: &IBig| game.sender.table().iter().map(|x| x * weight).collect();
    let tables: Vec<Vec<_>> = clear_denominators(&weights).0.iter().map(weigh_table).collect();
    let mut program =
        MechanismProgram::new(prior, &Vec::from_iter(tables.iter().map(Vec::as_slice)));
    for (type_index, receiver) in game.receivers.iter().enumerate() {
        let first_signal = type_index * action_count;
        for action in 0..action_count {
            for deviation in (0..action_count).filter(|&deviation| deviation != action) {
                program.add_obedience(first_signal + action, receiver, action, deviation);
            }
        }
        for report in (0..type_count).filter(|&report| report != type_index) {
            task.check_cancelled()?;
            let bounds: Vec<_> = (0..action_count).map(|_| program.add_variable()).collect();
            for (signal, &bound) in (report * action_count..).zip(&bounds) {
                for action in 0..action_count {
                    program.add_row(IBig::ZERO);
                    program.add_expectation(signal, receiver.reduced(action).iter().cloned());
                    program.add_term(bound, IBig::NEG_ONE);
                }
            }
            program.add_row(IBig::ZERO);
            for (action, &bound) in bounds.iter().enumerate() {
                let losses = receiver.reduced(action).iter().map(|payoff| -payoff);
                program.add_expectation(first_signal + action, losses);
                program.add_term(bound, IBig::ONE);
            }
        }
    }
    let lotteries = program.solve(task)?.expect("the uninformative menu is feasible");
    let (mut value, mut joint) = (Rational::ZERO, Vec::new());
    for (first_signal, weight) in (0..).step_by(action_count).zip(&weights) {
        value += weight * lotteries.compute_payoff(prior, &game.sender, first_signal);
        let signals = first_signal..first_signal + action_count;
        joint.push(signals.map(|signal| lotteries.compute_mass(prior, signal)).collect());
    }
    Ok(Menu { value, weights, joint })
}
