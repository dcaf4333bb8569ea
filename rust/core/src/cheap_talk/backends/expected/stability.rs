//! Linearization of the expected dynamics by finite differences, for local stability analysis.

use std::iter::once;

use super::agents::{ExpectedLearner, ExpectedReceiver, Outcome};
use super::{ExpectedRun, RunInput};
use crate::cheap_talk::Receiver;
use crate::cheap_talk::agents::Clock;
use crate::numeric::random::Rng;
use crate::{Result, TaskContext};

/// The largest number of values for which a Jacobian is computed.
pub(in crate::cheap_talk) const MAX_JACOBIAN_SIZE: usize = 1500;

/// The largest residual of a fixed point, relative to the fastest rate |λ − 1| of its Jacobian.
pub const MAX_RELATIVE_RESIDUAL: f64 = 1e-3;

/// The steps of the power iteration that bounds the fastest rate, and the factor by which the bound
/// exceeds the estimate. The bound fails only if the start has a component under 4⁻²⁴ in the
/// dominant eigenvector.
const POWER_STEP_COUNT: i32 = 24;
const POWER_SAFETY_FACTOR: f64 = 4.0;

/// The finite-difference step, relative to the scale of a value.
const RELATIVE_STEP: f64 = 1e-4;

/// The map from one period's values to the next period's, near the end point of a run.
///
/// Each value is measured on the scale at which the policy responds to it. An urn's scale grows
/// with its weights, so a perturbation that grows more slowly than they do counts as decaying.
#[derive(Clone, Debug, PartialEq)]
pub struct Linearization {
    /// The distance from a fixed point: the largest change in one period of a probability or a
    /// belief, or the largest scaled gain of a value on its row's maximum.
    pub residual: f64,
    /// The transposed Jacobian in row-major order. It is empty for more than 1,500 values, and
    /// where the residual is certainly too large for a fixed point.
    pub jacobian: Vec<f64>,
}

/// A player's values, with the maximum of each one's row and its scale.
type ScaledValues = Vec<(f64, (f64, f64))>;

impl ExpectedRun<'_> {
    /// The values of both players, unless one's policy is not smooth.
    fn get_scaled_values(&self) -> Option<ScaledValues> {
        let scale_learner = |learner: &dyn ExpectedLearner| -> Option<ScaledValues> {
            Some(learner.save_state().values.into_iter().zip(learner.get_value_scales()?).collect())
        };
        let receiver = match (&self.receiver, self.context.phase.receiver) {
            (ExpectedReceiver::Learning(learner), _) => scale_learner(&**learner)?,
            (_, Receiver::Naive) => Vec::new(),
            (_, Receiver::Bayesian { every: 2.. }) => return None,
            (receiver, _) if self.context.game.has_smooth_response() => {
                let beliefs = receiver.save_state().values.into_iter();
                beliefs.map(|value| (value, (value, 1.0 + value.abs()))).collect()
            }
            _ => return None,
        };
        let values = [scale_learner(&*self.sender)?, receiver].concat();
        // If a step is lost in rounding, the softmax is so cold that it is effectively greedy.
        let is_resolved = |&(value, (_, scale)): &(f64, (f64, f64))| {
            RELATIVE_STEP * scale > 1e-9 * value.abs().max(1e-200)
        };
        values.iter().all(is_resolved).then_some(values)
    }

    /// The sender's probabilities, and then the receiver's probabilities or scaled beliefs.
    fn get_behaviour(&mut self, clock: Clock) -> Vec<f64> {
        let get_probability = |outcome: &Outcome| outcome.probability;
        self.sender.fill_probabilities(clock, &mut self.sender_outcomes);
        let mut behaviour: Vec<_> = self.sender_outcomes.iter().map(get_probability).collect();
        match &mut self.receiver {
            ExpectedReceiver::Learning(learner) => {
                learner.fill_probabilities(clock, &mut self.receiver_outcomes);
                behaviour.extend(self.receiver_outcomes.iter().map(get_probability));
            }
            ExpectedReceiver::Responding(responder) => {
                let game = &self.context.game;
                let scale = if game.is_quadratic() { game.responder.span } else { 1.0 };
                behaviour.extend(responder.save_state().values.iter().map(|value| value / scale));
            }
        }
        behaviour
    }
}

/// Linearizes the dynamics at the checkpoint of `input`, if both players are smooth.
pub(in crate::cheap_talk) fn linearize_dynamics(
    input: RunInput,
    task: &TaskContext,
) -> Result<Option<Linearization>> {
    let mut run = ExpectedRun::load(input, None)?;
    let clock = input.context.create_clock(run.period_count, run.pools.histories[0]);
    let behaviour = run.get_behaviour(clock);
    let Some(values) = run.get_scaled_values() else { return Ok(None) };
    run.run_period();
    let Some(next_values) = run.get_scaled_values() else { return Ok(None) };

    let compute_gap = |&(value, (maximum, scale)): &(f64, (f64, f64))| (value - maximum) / scale;
    let gains = values.iter().zip(&next_values).map(|(a, b)| compute_gap(b) - compute_gap(a));
    let changes = behaviour.iter().zip(run.get_behaviour(clock)).map(|(a, b)| (b - a).abs());
    let residual = gains.chain(changes).fold(0.0, f64::max);

    let sender_value_count = input.checkpoint.sender.values.len();
    // The scaled change of the next values when the scaled values move by `RELATIVE_STEP` times
    // `shifts`, divided by that step. No shift is negative, since no weight may become negative.
    let compute_response = |shifts: &mut dyn Iterator<Item = (usize, f64)>| -> Result<Vec<f64>> {
        task.check_cancelled()?;
        let mut checkpoint = input.checkpoint.clone();
        for (index, shift) in shifts {
            let (_, (_, scale)) = values[index];
            *match index.checked_sub(sender_value_count) {
                None => &mut checkpoint.sender.values[index],
                Some(index) => &mut checkpoint.receiver.values[index],
            } += shift * (RELATIVE_STEP * scale);
        }
        let input = RunInput { checkpoint: &checkpoint, ..input };
        let mut perturbed = ExpectedRun::load(input, Some(run.payoffs.clone()))?;
        if let ExpectedReceiver::Responding(responder) = &mut perturbed.receiver {
            responder.update_actions();
        }
        perturbed.run_period();
        let states = [perturbed.sender.save_state(), perturbed.receiver.save_state()];
        let results = states.iter().flat_map(|state| &state.values).zip(&next_values);
        Ok(results
            .map(|(value, (base, (_, scale)))| (value - base) / (RELATIVE_STEP * scale))
            .collect())
    };
    let multiply_jacobian = |vector: &[f64]| -> Result<Vec<f64>> {
        let respond_to = |sign: f64| {
            compute_response(&mut vector.iter().map(|entry| (sign * entry).max(0.0)).enumerate())
        };
        Ok(respond_to(1.0)?.iter().zip(respond_to(-1.0)?).map(|(up, down)| up - down).collect())
    };
    let mut jacobian = Vec::new();
    let size = values.len();
    if size <= MAX_JACOBIAN_SIZE
        && residual <= MAX_RELATIVE_RESIDUAL * bound_fastest_rate(size, multiply_jacobian)? + 1e-15
    {
        for index in 0..size {
            // A one-sided difference of second order.
            let [near, far] = [1.0, 2.0].map(|shift| compute_response(&mut once((index, shift))));
            jacobian.extend(near?.iter().zip(far?).map(|(near, far)| 2.0 * near - 0.5 * far));
        }
    }
    Ok(Some(Linearization { residual, jacobian }))
}

/// Bounds the spectral radius of J − I by power iteration. `multiply_jacobian` multiplies a vector
/// of `size` entries by J.
fn bound_fastest_rate(
    size: usize,
    multiply_jacobian: impl Fn(&[f64]) -> Result<Vec<f64>>,
) -> Result<f64> {
    let mut rng = Rng::new(0, 0, 0);
    let mut vector: Vec<_> = (0..size).map(|_| 2.0 * rng.next_f64() - 1.0).collect();
    let mut bound = POWER_SAFETY_FACTOR;
    for _ in 0..POWER_STEP_COUNT {
        let products = multiply_jacobian(&vector)?;
        vector.iter_mut().zip(products).for_each(|(entry, product)| *entry = product - *entry);
        let growth = vector.iter().fold(f64::MIN_POSITIVE, |norm, entry| entry.abs().max(norm));
        vector.iter_mut().for_each(|entry| *entry /= growth);
        bound *= growth.powf(1.0 / f64::from(POWER_STEP_COUNT));
    }
    Ok(bound)
}
