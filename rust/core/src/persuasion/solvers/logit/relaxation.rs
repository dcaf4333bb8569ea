//! A linear relaxation that bounds the value for any number of states.
//!
//! At every belief, the expected regret of a logit receiver with m actions is at most
//! L / precision, where L × exp(L + 1) = m − 1. The relaxation lets the sender recommend actions to
//! each type separately, subject only to that bound on the regret.

use super::envelope::Envelope;
use super::payoff::LogitPayoff;
use crate::lp::{Column, LinearProgram};
use crate::numeric::exact::{IBig, divide_to_float};
use crate::{Rational, Result};

/// Floats are rounded up to this many fractional bits.
const FRACTION_BITS: usize = 40;
/// The limit on the coefficients of all types' programs together.
const MAX_ENTRIES: usize = 5_000_000;

/// A majorant of `payoff` by state of the support. Returns `None` if the precision is zero, or if
/// the programs would exceed [`MAX_ENTRIES`].
pub(super) fn compute_majorant(
    envelope: &Envelope,
    payoff: &LogitPayoff,
) -> Result<Option<Vec<f64>>> {
    let &Envelope { model, precision, ref support, task, .. } = envelope;
    let &LogitPayoff { state_count, action_count, .. } = payoff;
    if precision.is_zero() || payoff.logits.len() * action_count > MAX_ENTRIES {
        return Ok(None);
    }
    let round_up =
        |value: f64| IBig::from(libm::scalbn(value, FRACTION_BITS as i32).ceil() as i64 + 1);
    let regret_bound = Rational::from(round_up(compute_regret_constant(action_count)))
        / (IBig::ONE << FRACTION_BITS)
        / precision;
    // After the states, there is a row for each action and deviation, then one for the total regret.
    let deviation_rows = |action: usize| (state_count + action * action_count..).take(action_count);
    let regret_row = state_count + action_count * action_count;
    let mut majorant = vec![0.0; state_count];
    let reward_tables = payoff.rewards.chunks(action_count * state_count);
    for (receiver, rewards) in model.game.receivers.iter().zip(reward_tables) {
        let (bound_numerator, bound_denominator) =
            (&regret_bound / receiver.reduced_unit()).into_parts();
        let mass_columns = rewards.iter().enumerate().map(|(index, &reward)| {
            let (action, state) = (index / state_count, index % state_count);
            let get_payoff = |action| &receiver.reduced(action)[support[state]];
            let gains = (0..action_count).map(|other| get_payoff(other) - get_payoff(action));
            let entries = ([(state, IBig::ONE)].into_iter())
                .chain(deviation_rows(action).zip(gains))
                .chain([(regret_row, -&bound_numerator)])
                .filter(|(_, entry)| !entry.is_zero());
            Column { cost: round_up(reward), entries: entries.collect() }
        });
        let regret_columns = (0..action_count).map(|action| {
            let entries = deviation_rows(action).map(|row| (row, IBig::NEG_ONE));
            let entries = entries.chain([(regret_row, bound_denominator.clone().into())]);
            Column { cost: IBig::ZERO, entries: entries.collect() }
        });
        let columns = mass_columns.chain(regret_columns);
        let program = LinearProgram {
            equality_rhs: support.iter().map(|&state| model.prior[state].clone()).collect(),
            inequality_rhs: vec![IBig::ZERO; action_count * action_count + 1],
            columns: columns
                .map(|column| task.check_cancelled().map(|()| column))
                .collect::<Result<_>>()?,
        };
        let optimum = program.solve(task)?.into_optimum().expect("best responses have no regret");
        for (entry, dual) in majorant.iter_mut().zip(&optimum.duals) {
            let dual = divide_to_float(dual, &(&optimum.dual_denominator << FRACTION_BITS));
            *entry += dual + 1e-12 * dual.abs();
        }
    }
    Ok(Some(majorant))
}

/// L, by Newton's method. The function is increasing and convex, so the iterates stay above its root.
fn compute_regret_constant(action_count: usize) -> f64 {
    let step = |x: f64| (x * x + (action_count - 1) as f64 * libm::exp(-x - 1.0)) / (x + 1.0);
    (0..100).fold(libm::log(action_count as f64), |x, _| step(x))
}
