//! The normalized objective against logit receivers as a function of the belief, and its gradient.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::Rational;
use crate::lp::Optimum;
use crate::numeric::exact::{IBig, divide_to_float, to_float, to_scaled_float};
use crate::numeric::math::{add_scaled, dot, exp};
use crate::persuasion::solvers::model::Model;

/// Logits are scaled down to this, so that their squares do not overflow. Rounding error dominates
/// their differences long before.
const MAX_LOGIT: f64 = 1e100;

/// Tables with a *row* for each type and action, over the states in the prior's support.
pub(super) struct LogitPayoff {
    pub state_count: usize,
    pub action_count: usize,
    /// The precision times the receiver's payoff, minus the maximum over actions in each state.
    pub logits: Vec<f64>,
    /// The type's term of the normalized Lagrangian.
    pub rewards: Vec<f64>,
    /// The greatest absolute value in `logits`.
    pub max_abs_logit: f64,
    /// By row, the type's first action with exactly the same logits.
    representatives: Vec<usize>,
    /// Whether any logits were scaled down to [`MAX_LOGIT`].
    is_clamped: bool,
}

/// A belief, with its expected `logits` and `rewards` by row, and its `payoffs` by type.
pub(super) struct Evaluation {
    pub belief: Vec<f64>,
    pub logits: Vec<f64>,
    pub rewards: Vec<f64>,
    pub payoffs: Vec<f64>,
}

impl LogitPayoff {
    /// The Lagrangian at the duals of the master's `optimum`, over the states in `support`.
    pub fn new(model: &Model, precision: &Rational, optimum: &Optimum, support: &[usize]) -> Self {
        let (game, action_count) = (model.game, model.game.action_count());
        let (mut logits, mut representatives, mut is_clamped) = (Vec::new(), Vec::new(), false);
        for receiver in &game.receivers {
            let scale =
                to_float(&(precision * receiver.reduced_unit() * (IBig::ONE << receiver.bits)));
            is_clamped |= scale > MAX_LOGIT;
            let maxima = support.iter().filter_map(|&state| {
                (0..action_count).map(|action| &receiver.reduced(action)[state]).max()
            });
            let maxima: Vec<_> = maxima.collect();
            let mut first_actions = FxHashMap::default();
            for action in 0..action_count {
                let differences: Vec<_> = (support.iter().zip(&maxima))
                    .map(|(&state, maximum)| &receiver.reduced(action)[state] - *maximum)
                    .collect();
                let scaled = differences.iter().map(|value| to_scaled_float(value, receiver.bits));
                logits.extend(scaled.map(|value| scale.min(MAX_LOGIT) * value));
                representatives.push(*first_actions.entry(differences).or_insert(action));
            }
        }
        let mut rewards = vec![0.0; logits.len()];
        let normalizer = &optimum.dual_denominator * &model.objective.magnitude_bound;
        for (payoff, multiplier) in model.build_lagrangian(optimum) {
            let weight = divide_to_float(&(multiplier * &payoff.magnitude_bound), &normalizer);
            for term in &payoff.terms {
                let rows = rewards.chunks_mut(support.len()).skip(term.type_index * action_count);
                for (action, row) in (0..action_count).zip(rows) {
                    for (reward, &state) in row.iter_mut().zip(support) {
                        *reward += weight * term.float_weight * term.payoffs.scaled(action)[state];
                    }
                }
            }
        }
        Self {
            state_count: support.len(),
            action_count,
            max_abs_logit: -logits.iter().copied().fold(-0.0, f64::min),
            logits,
            rewards,
            representatives,
            is_clamped,
        }
    }

    /// Bounds the rounding error in the difference of one type's rows `first` and `second` at
    /// `points`. All terms of a logit have the same sign, so its error is relative to its value.
    pub fn bound_logit_error(&self, first: usize, second: usize, points: &[Rc<Evaluation>]) -> f64 {
        if self.representatives[first] == self.representatives[second] {
            return 0.0;
        }
        let magnitudes = points.iter().map(|point| -point.logits[first] - point.logits[second]);
        let magnitude =
            if self.is_clamped { 2.0 * MAX_LOGIT } else { magnitudes.fold(0.0, f64::max) };
        magnitude * (self.state_count + 4) as f64 * f64::EPSILON
    }

    /// Evaluates `belief`, with the precision multiplied by `precision_factor`.
    pub fn evaluate_belief(&self, belief: Vec<f64>, precision_factor: f64) -> Evaluation {
        let logits = self.logits.chunks(self.state_count);
        let logits: Vec<_> = logits.map(|row| precision_factor * dot(row, &belief)).collect();
        let rewards: Vec<_> =
            self.rewards.chunks(self.state_count).map(|row| dot(row, &belief)).collect();
        let types = logits.chunks(self.action_count).zip(rewards.chunks(self.action_count));
        let payoffs = types.map(|(logits, rewards)| {
            let terms = compute_softmax_weights(logits).zip(rewards);
            let (sum, total) = terms.fold((0.0, 0.0), |(sum, total), (weight, reward)| {
                (sum + weight * reward, total + weight)
            });
            sum / total
        });
        Evaluation { payoffs: payoffs.collect(), belief, logits, rewards }
    }

    /// The gradient of a signal's payoff with respect to its mass, at the posterior `point`.
    pub fn compute_gradient(&self, point: &Evaluation, precision_factor: f64) -> Vec<f64> {
        let mut gradient = vec![0.0; self.state_count];
        for (type_index, logits) in point.logits.chunks(self.action_count).enumerate() {
            let total: f64 = compute_softmax_weights(logits).sum();
            let weights = (type_index * self.action_count..).zip(compute_softmax_weights(logits));
            for (row, weight) in weights.filter(|(_, weight)| *weight > 1e-20) {
                let range = row * self.state_count..(row + 1) * self.state_count;
                let probability = weight / total;
                let advantage = probability * (point.rewards[row] - point.payoffs[type_index]);
                add_scaled(&mut gradient, probability, &self.rewards[range.clone()]);
                add_scaled(&mut gradient, advantage * precision_factor, &self.logits[range]);
                gradient.iter_mut().for_each(|entry| *entry -= advantage * point.logits[row]);
            }
        }
        gradient
    }
}

/// The unnormalized softmax exp(logit − maximum).
pub(super) fn compute_softmax_weights(logits: &[f64]) -> impl Iterator<Item = f64> {
    let maximum = logits.iter().copied().fold(f64::MIN, f64::max);
    logits.iter().map(move |logit| exp(logit - maximum))
}
