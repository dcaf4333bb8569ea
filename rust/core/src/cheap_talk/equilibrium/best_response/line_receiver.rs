//! The receiver's best responses under distance payoffs, and the sender's comparisons of them.
//!
//! Each comparison is a filtered predicate: floats with an error bound first, then exact
//! arithmetic.

use std::cmp::Ordering;
use std::ops::Range;

use super::algebraic_action::AlgebraicAction;
use super::{
    ActionRule, LineGame, Moments, PrefixSums, binary_search, exponential_search, find_certain_sign,
};
use crate::cheap_talk::channel::{Channel, PosteriorWeights};
use crate::cheap_talk::game::minimize_power_loss;
use crate::numeric::exact::{self, IBig, Rational, ratio, to_float};
use crate::numeric::math::cubic_root;

/// The smallest probability of a message at which floats are safe from underflow.
const MIN_MESSAGE_PROBABILITY: f64 = 1e-200;

/// Under [`ActionRule::Numerical`], actions within this fraction of the states' range are equal.
const NUMERICAL_TOLERANCE: f64 = 1e-12;

/// The pool of entries `start..end` of a [`PrefixSums`], and the action that it induces, to within
/// `error`.
///
/// An empty pool represents an unused message.
#[derive(Clone, Copy, Debug)]
pub struct PoolResponse {
    pub start: u32,
    pub end: u32,
    /// The number of messages over which the pool mixes evenly.
    pub message_count: u32,
    /// Under [`ActionRule::Median`], the lowest and the highest median state. Under
    /// [`ActionRule::Finite`], the action's index twice.
    action_indices: [u16; 2],
    pub action: f64,
    pub error: f64,
}

impl PoolResponse {
    pub fn range(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// The action's index under [`ActionRule::Finite`].
    pub fn action_index(&self) -> usize {
        self.action_indices[0].into()
    }
}

/// Computes best responses to pools, given as index ranges of `sums`, that send through `channel`.
#[derive(Clone, Copy)]
pub struct LineReceiver<'a> {
    pub line: &'a LineGame,
    pub sums: &'a PrefixSums,
    pub channel: &'a Channel,
    /// A separation bound: two actions, or their sum and twice an ideal, are equal if their
    /// distance is below it.
    separation_bound: f64,
}

impl<'a> LineReceiver<'a> {
    pub fn new(line: &'a LineGame, sums: &'a PrefixSums, channel: &'a Channel) -> Self {
        let separation_bound =
            if matches!(line.action_rule, ActionRule::Numerical) { f64::INFINITY } else { 0.0 };
        Self { line, sums, channel, separation_bound }
    }

    /// Computes the separation bound, with which floats prove ties if all denominators are small.
    pub fn with_separation_bound(self) -> Self {
        let denominator = |values: &mut dyn Iterator<Item = &Rational>| {
            exact::compute_common_denominator("", values, 0)
                .map_or(f64::INFINITY, |d| d.to_f64().value())
        };
        let grid = self.sums.grid.denominator.to_f64().value();
        let max_denominator = match &self.line.action_rule {
            ActionRule::Median => 2.0 * grid,
            ActionRule::Mean => {
                self.sum_posterior_powers(&self.respond(self.sums.indices(), 1), 0).to_f64().value()
            }
            ActionRule::Finite(_, coordinates) => {
                denominator(&mut coordinates.iter().map(|index| &index.1))
            }
            ActionRule::Cubic | ActionRule::Numerical => return self,
        };
        let ideals = grid * denominator(&mut self.line.distance.biases.iter());
        Self { separation_bound: 0.5 / (max_denominator * max_denominator * ideals), ..self }
    }

    /// Returns the best response to a `pool` that mixes evenly over `message_count` messages.
    pub fn respond(&self, pool: Range<usize>, message_count: u32) -> PoolResponse {
        let origin = self.sums.points[pool.start];
        let needs_moments = matches!(
            self.line.action_rule,
            ActionRule::Mean | ActionRule::Cubic | ActionRule::Numerical
        );
        let moments =
            self.sums.compute_moments(if needs_moments { pool.clone() } else { 0..0 }, origin);
        self.respond_with_moments(pool, message_count, &moments)
    }

    /// [`Self::respond`], given the pool's `moments` about its lowest state.
    #[inline(always)]
    pub fn respond_with_moments(
        &self,
        states: Range<usize>,
        message_count: u32,
        moments: &Moments,
    ) -> PoolResponse {
        let (start, end, error) =
            (states.start as u32, states.end as u32, self.line.absolute_error);
        let mut pool =
            PoolResponse { start, end, message_count, action_indices: [0; 2], action: 0.0, error };
        let shares @ PosteriorWeights { prior_weight, pool_weight } = self.get_weights(&pool);
        let mass = prior_weight + pool_weight * moments.sums[0];
        match &self.line.action_rule {
            ActionRule::Median => {
                let medians = self.find_medians(&pool);
                let [low, high] = medians.map(|state| self.sums.grid.points[state]);
                (pool.action_indices, pool.action) =
                    (medians.map(|x| x as u16), low.midpoint(high));
            }
            ActionRule::Finite(tables, coordinates) => {
                let action = tables.respond_connected(states, message_count, self.channel);
                (pool.action_indices, pool.action) = ([action as u16; 2], coordinates[action].0);
            }
            ActionRule::Numerical => {
                pool.action = self.minimize_numerically(&pool, mass);
                pool.error += NUMERICAL_TOLERANCE * self.line.ideals.len() as f64;
            }
            _ if mass < MIN_MESSAGE_PROBABILITY => {
                pool.action = to_float(&self.compute_exact_action(&pool).approximate(64))
            }
            ActionRule::Mean => {
                let prior_term = prior_weight * (self.line.prior_moments.origin - moments.origin);
                pool.action = moments.origin + (prior_term + pool_weight * moments.sums[1]) / mass;
            }
            ActionRule::Cubic => {
                (pool.action, pool.error) =
                    self.solve_cubic(&self.line.compute_posterior(&shares, moments));
            }
        }
        pool
    }

    /// Returns `pool` once for each of its best responses among finitely many actions.
    pub fn list_tied_responses(&self, pool: &PoolResponse) -> Vec<PoolResponse> {
        let ActionRule::Finite(tables, _) = &self.line.action_rule else { return vec![*pool] };
        let actions =
            tables.list_connected_responses(pool.range(), pool.message_count, self.channel);
        actions.into_iter().map(|index| self.with_action(pool, index)).collect()
    }

    /// Returns `pool` with the action at `index` if actions are finite, and otherwise unchanged.
    pub fn with_action(&self, pool: &PoolResponse, index: usize) -> PoolResponse {
        let ActionRule::Finite(_, coordinates) = &self.line.action_rule else { return *pool };
        PoolResponse { action_indices: [index as u16; 2], action: coordinates[index].0, ..*pool }
    }

    /// The weights of the prior and of the pool in the posterior.
    fn get_weights(&self, pool: &PoolResponse) -> PosteriorWeights<f64> {
        self.get_channel(pool).float.for_message_count(pool.message_count)
    }

    /// The channel of `pool`. An unused message carries no information at any noise level.
    fn get_channel(&self, pool: &PoolResponse) -> &Channel {
        if pool.start == pool.end { Channel::UNINFORMATIVE } else { self.channel }
    }

    /// Minimises the posterior expected loss in floats. `mass` is the probability of the pool's
    /// messages.
    fn minimize_numerically(&self, pool: &PoolResponse, mass: f64) -> f64 {
        let (support, sums) = (&self.line.support, self.sums);
        let support_index =
            |index: usize| support.states.partition_point(|&state| state < sums.states[index]);
        let weights = if mass < MIN_MESSAGE_PROBABILITY {
            let PosteriorWeights { prior_weight, pool_weight } = &self.get_channel(pool).exact;
            let noise_weight = |weight| weight * prior_weight * pool.message_count;
            let mut weights: Vec<IBig> = support.weights.iter().map(noise_weight).collect();
            pool.range().for_each(|index| {
                weights[support_index(index)] += pool_weight * &sums.weights[index]
            });
            exact::normalise_to_floats(&weights)
        } else {
            let PosteriorWeights { prior_weight, pool_weight } = self.get_weights(pool);
            let mut weights: Vec<_> =
                support.probabilities.iter().map(|p| p * prior_weight).collect();
            pool.range().for_each(|index| {
                weights[support_index(index)] += pool_weight * sums.probabilities[index]
            });
            weights
        };
        minimize_power_loss(&support.points, &weights, self.line.exponent)
    }

    /// Solves z³ + 3·variance·z = skew for the action's distance z from the mean. Returns the
    /// action and a bound on its error.
    fn solve_cubic(&self, posterior: &Moments) -> (f64, f64) {
        let [_, mean, second, third, fourth] = posterior.sums.map(|sum| sum / posterior.sums[0]);
        let variance = (second - mean * mean).max(0.0);
        let skew = third - mean * (3.0 * second - 2.0 * mean * mean);
        let z = cubic_root(variance, skew);
        // Over a distance h the cubic rises by at least 3·variance·h, and by at least h³/4.
        let radius = fourth.abs().sqrt().sqrt();
        let moment_error = 256.0 * self.line.relative_error * radius * radius;
        let residual = (z * (z * z + 3.0 * variance) - skew).abs() + moment_error * radius + 1e-60;
        let error = if variance > 2.0 * moment_error + 1e-40 {
            residual / variance
        } else {
            libm::cbrt(4.0 * residual)
        };
        (posterior.origin + mean + z, error + self.line.absolute_error)
    }

    /// Returns the states that are the lowest and the highest median of the posterior.
    pub fn find_medians(&self, pool: &PoolResponse) -> [usize; 2] {
        let (support, PosteriorWeights { prior_weight, pool_weight }) =
            (&self.line.support, self.get_weights(pool));
        let total = prior_weight + pool_weight * self.sums.mass(pool.range());
        // Compares the posterior's cumulative probability at an index of the support with 1/2.
        let compare_with_half = |index: usize| {
            let below = self.sums.truncate_pool(pool.range(), support.states[index]);
            let float = prior_weight * support.mass(0..index + 1)
                + pool_weight * self.sums.mass(below.clone());
            find_certain_sign(2.0 * float - total, self.line.relative_error).unwrap_or_else(|| {
                let shares = &self.get_channel(pool).exact;
                let half =
                    support.sum_powers(0..index + 1, 0) * &shares.prior_weight * pool.message_count
                        + self.sums.sum_powers(below, 0) * &shares.pool_weight;
                (half * 2u8).cmp(&self.sum_posterior_powers(pool, 0))
            })
        };
        let lowest = binary_search(support.indices(), |index| compare_with_half(index).is_ge());
        let above = lowest + 1..support.states.len();
        let highest = match compare_with_half(lowest) {
            Ordering::Equal => exponential_search(above, |index| compare_with_half(index).is_gt()),
            _ => lowest,
        };
        [support.states[lowest], support.states[highest]]
    }

    /// Returns the sum of integer posterior weight × point^`power`.
    fn sum_posterior_powers(&self, pool: &PoolResponse, power: usize) -> IBig {
        let (support, shares) = (&self.line.support, &self.get_channel(pool).exact);
        support.sum_powers(support.indices(), power) * &shares.prior_weight * pool.message_count
            + self.sums.sum_powers(pool.range(), power) * &shares.pool_weight
    }

    /// Returns the exact action that `pool` induces.
    pub fn compute_exact_action(&self, pool: &PoolResponse) -> AlgebraicAction {
        let (sum, [low, high]) =
            (|power| self.sum_posterior_powers(pool, power), pool.action_indices.map(usize::from));
        match &self.line.action_rule {
            ActionRule::Mean => AlgebraicAction::from_fraction(sum(1), sum(0)),
            ActionRule::Cubic => AlgebraicAction::from_quartic_moments([0, 1, 2, 3].map(sum)),
            ActionRule::Median => {
                let grid = &self.sums.grid;
                AlgebraicAction::from_rational(
                    (grid.exact_point(low) + grid.exact_point(high)) * ratio(1, 2),
                )
            }
            ActionRule::Finite(_, coordinates) => {
                AlgebraicAction::from_rational(coordinates[low].1.clone())
            }
            ActionRule::Numerical => AlgebraicAction::from_rational(
                exact::from_float(pool.action).expect("the action is finite"),
            ),
        }
    }

    /// Returns the action of `pool` in the game's units, rounded to a float if it is irrational.
    pub fn compute_action_value(&self, pool: &PoolResponse) -> Rational {
        let action = self.compute_exact_action(pool);
        let value = self.line.to_game_units(action.approximate(128));
        if action.is_rational() {
            return value;
        }
        exact::from_float(to_float(&value)).expect("the action is finite")
    }

    /// Compares the actions of two pools exactly.
    #[inline(always)]
    pub fn compare_actions(&self, a: &PoolResponse, b: &PoolResponse) -> Ordering {
        let error = a.error + b.error;
        find_certain_sign(a.action - b.action, error).unwrap_or_else(|| {
            let is_tie = self.proves_tie(a, b, error) || self.channel.exact.pool_weight.is_zero();
            if is_tie { Ordering::Equal } else { self.compare_actions_exactly(a, b) }
        })
    }

    /// Whether the separation bound proves a tie between the actions of `a` and `b`, or their
    /// midpoint and an ideal, given floats that differ by at most `error`.
    fn proves_tie(&self, a: &PoolResponse, b: &PoolResponse, error: f64) -> bool {
        if !matches!(self.line.action_rule, ActionRule::Mean) {
            return 2.0 * error <= self.separation_bound;
        }
        // A mean's denominator is the largest one times the pool's fraction of the total weight.
        let share = |pool: &PoolResponse| {
            let (weights, total) = (self.get_weights(pool), &self.get_channel(pool).float);
            let mass = self.sums.mass(pool.range()) + self.line.relative_error;
            (weights.prior_weight + weights.pool_weight * mass)
                / (total.prior_weight + total.pool_weight)
        };
        self.separation_bound > 0.0 && 2.0 * error * share(a) * share(b) <= self.separation_bound
    }

    #[cold]
    fn compare_actions_exactly(&self, a: &PoolResponse, b: &PoolResponse) -> Ordering {
        self.compute_exact_action(a).compare(&self.compute_exact_action(b))
    }

    /// Compares the midpoint of the actions of `a` and `b` with the sender's ideal in `state`.
    #[inline(always)]
    pub fn compare_midpoint(&self, a: &PoolResponse, b: &PoolResponse, state: usize) -> Ordering {
        let (reflection, error) = self.reflect_action(a, state);
        find_certain_sign(b.action - reflection, error + b.error).unwrap_or_else(|| {
            let is_tie = self.proves_tie(a, b, error + b.error);
            if is_tie { Ordering::Equal } else { self.compare_midpoint_exactly(a, b, state) }
        })
    }

    #[cold]
    fn compare_midpoint_exactly(
        &self,
        a: &PoolResponse,
        b: &PoolResponse,
        state: usize,
    ) -> Ordering {
        self.compute_exact_action(a)
            .compare_midpoint(&self.compute_exact_action(b), &self.line.ideal(state))
    }

    /// Returns the reflection of the action of `pool` about the ideal of `state`, and its error
    /// bound. The sender is indifferent between the action and its reflection.
    #[inline]
    pub fn reflect_action(&self, pool: &PoolResponse, state: usize) -> (f64, f64) {
        (2.0 * self.line.ideals[state] - pool.action, pool.error + self.line.absolute_error)
    }

    /// Whether the sender in a state strictly prefers the action of `alternative` to that of `current`.
    #[inline(always)]
    pub fn prefers(
        &self,
        state: usize,
        current: &PoolResponse,
        alternative: &PoolResponse,
    ) -> bool {
        let ideal = self.line.ideals[state];
        let gain = (current.action - ideal).abs() - (alternative.action - ideal).abs();
        let sign =
            find_certain_sign(gain, current.error + alternative.error + self.line.absolute_error);
        sign.map_or_else(|| self.prefers_exactly(state, current, alternative), Ordering::is_gt)
    }

    #[cold]
    fn prefers_exactly(
        &self,
        state: usize,
        current: &PoolResponse,
        alternative: &PoolResponse,
    ) -> bool {
        let order = self.compare_actions(current, alternative);
        order.is_ne() && self.compare_midpoint(current, alternative, state) == order
    }

    /// [`Self::prefers`], where the message of `current` costs `extra_cost` ± `extra_cost_error`
    /// more than that of `alternative`.
    pub fn prefers_with_cost(
        &self,
        state: usize,
        [current, alternative]: [&PoolResponse; 2],
        (extra_cost, extra_cost_error): (f64, f64),
        exact_extra_cost: impl FnOnce() -> Rational,
    ) -> bool {
        let line = self.line;
        let bounds = |pool: &PoolResponse| {
            let distance = (pool.action - line.ideals[state]).abs();
            let loss = line.loss.evaluate(distance);
            (loss, line.loss.evaluate(distance + 2.0 * (pool.error + line.absolute_error)) - loss)
        };
        let ((current_loss, current_error), (alternative_loss, alternative_error)) =
            (bounds(current), bounds(alternative));
        let error = current_error
            + alternative_error
            + extra_cost_error
            + line.relative_error * (current_loss + alternative_loss)
            + MIN_MESSAGE_PROBABILITY;
        let sign = find_certain_sign(current_loss - alternative_loss + extra_cost, error)
            .unwrap_or_else(|| match line.action_rule {
                ActionRule::Numerical if self.compare_actions(current, alternative).is_ne() => {
                    Ordering::Equal
                }
                ActionRule::Numerical => exact_extra_cost().cmp(&Rational::ZERO),
                _ => {
                    let (ideal, power) = (line.ideal(state), line.exponent as usize);
                    self.compute_exact_action(current).compare_losses(
                        &self.compute_exact_action(alternative),
                        &ideal,
                        power,
                        &exact_extra_cost(),
                    )
                }
            });
        sign.is_gt()
    }
}
