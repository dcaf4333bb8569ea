//! The additive decomposition of a search's objective into one term for each pool.

use std::cell::Cell;
use std::ops::Range;

use serde::Deserialize;

use super::candidates::PoolSpace;
use crate::cheap_talk::channel::PosteriorWeights;
use crate::cheap_talk::equilibrium::best_response::{
    ActionRule, LineReceiver, Moments, PoolResponse, accumulate,
};
use crate::cheap_talk::metrics::compute_entropy_term;

/// The measure that a search for the best equilibrium maximises.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum Objective {
    /// The mutual information of the state and the message.
    Information,
    /// The sender's expected payoff.
    SenderPayoff,
    /// The receiver's expected payoff.
    ReceiverPayoff,
}

/// Scores whose sum over a partition's pools is an increasing affine function of the objective.
pub struct PoolScorer<'a> {
    receiver: LineReceiver<'a>,
    objective: Objective,
    /// Prefix sums of probability × point.
    cumulative_moment: Vec<f64>,
    /// The term of an unused message, which each of a pool's messages replaces.
    unused_score: f64,
    /// By pool size, the most recent probability p and its entropy term −p·ln p.
    entropy_cache: Vec<Cell<(f64, f64)>>,
    /// By message count, the conditional entropy that mixing adds: a constant, and the coefficient
    /// of the pool's probability.
    mixing_entropy: Vec<[f64; 2]>,
}

impl<'a> PoolScorer<'a> {
    pub fn new(space: &PoolSpace<'a>, objective: Objective, max_message_count: usize) -> Self {
        let (receiver, sums) = (space.receiver, space.receiver.sums);
        let unused_response = &space.unused_response.unwrap_or_else(|| receiver.respond(0..0, 1));
        let cumulative_moment =
            accumulate(sums.indices().map(|index| sums.probabilities[index] * sums.points[index]));
        let PosteriorWeights { prior_weight, pool_weight } = receiver.channel.float;
        let entropy = |message_count: usize| {
            let unsent = compute_entropy_term(message_count as f64 * prior_weight);
            [
                unsent,
                compute_entropy_term(message_count as f64 * prior_weight + pool_weight) - unsent,
            ]
        };
        let [unsent, sent] = entropy(1);
        let mut scorer = Self {
            mixing_entropy: (0..=max_message_count)
                .map(entropy)
                .map(|[a, b]| [a - unsent, b - sent])
                .collect(),
            receiver,
            objective,
            cumulative_moment,
            unused_score: 0.0,
            entropy_cache: vec![Cell::default(); sums.states.len() + 1],
        };
        scorer.unused_score =
            scorer.score_pool(unused_response, &sums.compute_moments(0..0, unused_response.action));
        scorer
    }

    /// Returns the term of `pool`.
    ///
    /// Its messages induce one posterior, so for information they count as one. The conditional
    /// entropy of the message is equal for all pure policies, so only its change is included.
    pub fn score_pool(&self, pool: &PoolResponse, moments: &Moments) -> f64 {
        let shares = self.receiver.channel.float.for_message_count(pool.message_count);
        if self.objective != Objective::Information {
            return -self.compute_loss(pool, moments, &shares)
                - f64::from(pool.message_count) * self.unused_score;
        }
        let probability = shares.prior_weight + shares.pool_weight * moments.sums[0];
        let cached = &self.entropy_cache[pool.range().len()];
        if cached.get().0 != probability {
            cached.set((probability, compute_entropy_term(probability)));
        }
        let [constant, factor] = self.mixing_entropy[pool.message_count as usize];
        cached.get().1 - self.unused_score - (constant + factor * moments.sums[0])
    }

    /// Returns the loss of the objective's player, summed over the outcomes in which a message of
    /// `pool` is received.
    fn compute_loss(
        &self,
        pool: &PoolResponse,
        moments: &Moments,
        shares: &PosteriorWeights<f64>,
    ) -> f64 {
        let LineReceiver { line, sums, .. } = self.receiver;
        let is_sender = self.objective == Objective::SenderPayoff;
        let has_constant_bias = !is_sender || line.distance.biases.len() == 1;
        // With a constant bias, action − ideal equals `point` − state.
        let point = pool.action - if is_sender { line.ideals[0] } else { 0.0 };
        if has_constant_bias && matches!(line.action_rule, ActionRule::Mean | ActionRule::Cubic) {
            return line.compute_posterior(shares, moments).shift_origin(point).sums
                [line.exponent as usize];
        }
        let sum_losses = |range: Range<usize>| {
            if !(has_constant_bias && matches!(line.action_rule, ActionRule::Median)) {
                let ideals = if is_sender { &line.ideals } else { &sums.grid.points };
                let offset = |index: usize| pool.action - ideals[sums.states[index]];
                return range
                    .map(|index| sums.probabilities[index] * line.loss.evaluate(offset(index)))
                    .sum();
            }
            let middle = range.start + sums.points[range.clone()].partition_point(|&x| x < point);
            let sum_offsets = |from: usize, to: usize| {
                self.cumulative_moment[to]
                    - self.cumulative_moment[from]
                    - point * sums.mass(from..to)
            };
            sum_offsets(middle, range.end) - sum_offsets(range.start, middle)
        };
        shares.prior_weight * sum_losses(sums.indices())
            + shares.pool_weight * sum_losses(pool.range())
    }
}
