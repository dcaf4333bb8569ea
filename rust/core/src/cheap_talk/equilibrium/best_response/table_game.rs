//! Best responses and the sender's preferences in games with finitely many actions.

use std::ops::Range;
use std::sync::OnceLock;

use smallvec::SmallVec;

use super::{LyingCosts, PrefixSums, accumulate, find_certain_sign};
use crate::cheap_talk::Game;
use crate::cheap_talk::channel::Channel;
use crate::cheap_talk::game::PayoffTable;
use crate::numeric::exact::{IBig, Rational, to_float};
use crate::payoffs::{Payoffs, find_best_action};

/// The indices of the two players in [`Layer::payoffs`] and in exact totals.
const RECEIVER: usize = 0;
const SENDER: usize = 1;

/// The data of a game that depend on neither the policy nor the noise.
#[derive(Debug)]
pub struct TableGame {
    pub support: PrefixSums,
    pub sender: PayoffTable,
    pub action_count: usize,
    /// One layer for all messages, or one for each.
    layers: Vec<Layer>,
}

/// The payoffs after one message.
#[derive(Debug)]
struct Layer {
    payoffs: [Payoffs; 2],
    /// By action, [`Self::estimate_total`] and [`Self::compute_totals`] over the whole support.
    prior_estimates: Vec<f64>,
    prior_totals: Vec<[IBig; 2]>,
    /// By action, the prefix sums of [`Self::estimate_total`] over the support.
    prefix_sums: OnceLock<Vec<Vec<f64>>>,
}

impl Layer {
    fn new(payoffs: [Payoffs; 2], action_count: usize, support: &PrefixSums) -> Self {
        let (prior_estimates, prior_totals, prefix_sums) = Default::default();
        let mut layer = Self { payoffs, prior_estimates, prior_totals, prefix_sums };
        for action in 0..action_count {
            layer.prior_estimates.push(layer.estimate_total(action, support, support.indices()));
            layer.prior_totals.push(layer.compute_totals(action, support, support.indices()));
        }
        layer
    }

    /// Returns the sum over `pool` of probability × the receiver's scaled payoff from `action`.
    fn estimate_total(&self, action: usize, sums: &PrefixSums, pool: Range<usize>) -> f64 {
        let payoffs = self.payoffs[RECEIVER].scaled(action);
        pool.map(|index| sums.probabilities[index] * payoffs[sums.states[index]]).sum()
    }

    /// Returns the sum over `pool` of integer weight × reduced payoff, for each player.
    fn compute_totals(&self, action: usize, sums: &PrefixSums, pool: Range<usize>) -> [IBig; 2] {
        self.payoffs.each_ref().map(|payoffs| {
            let row = payoffs.reduced(action);
            pool.clone().map(|index| &sums.weights[index] * &row[sums.states[index]]).sum()
        })
    }
}

/// The receiver's decision problem after a message of one pool.
struct Decision<'a> {
    layer: &'a Layer,
    sums: &'a PrefixSums,
    pool: Range<usize>,
    message_count: u32,
    channel: &'a Channel,
    /// The layer's prefix sums, if `sums` is the support.
    prefix_sums: Option<&'a [Vec<f64>]>,
}

impl Decision<'_> {
    /// The channel that forms the posterior. An unused message leaves the prior.
    fn posterior_channel(&self) -> &Channel {
        if self.pool.is_empty() { Channel::UNINFORMATIVE } else { self.channel }
    }

    /// A bound on the rounding error of the difference of two estimates.
    fn error_bound(&self) -> f64 {
        8.0 * (self.layer.payoffs[RECEIVER].offset.len() + 16) as f64 * f64::EPSILON
    }

    fn estimate_payoff(&self, action: usize) -> f64 {
        let pool_total = match self.prefix_sums {
            Some(sums) => sums[action][self.pool.end] - sums[action][self.pool.start],
            None => self.layer.estimate_total(action, self.sums, self.pool.clone()),
        };
        let weights = self.posterior_channel().float.for_message_count(self.message_count);
        weights.prior_weight * self.layer.prior_estimates[action] + weights.pool_weight * pool_total
    }

    /// Returns each player's unnormalised payoff from `action`, weighted by `channel`.
    fn compute_payoffs(&self, action: usize, channel: &Channel) -> [IBig; 2] {
        let totals = self.layer.compute_totals(action, self.sums, self.pool.clone());
        [RECEIVER, SENDER].map(|player| {
            &channel.exact.prior_weight
                * self.message_count
                * &self.layer.prior_totals[action][player]
                + &channel.exact.pool_weight * &totals[player]
        })
    }

    /// Returns the best response under the default tie rule.
    fn find_best_action(&self) -> usize {
        find_best_action(
            self.layer.prior_estimates.len(),
            self.error_bound(),
            |action| self.estimate_payoff(action),
            |action| self.compute_payoffs(action, self.posterior_channel()),
        )
    }

    /// Returns all best responses, in descending order of the sender's payoff and then by index.
    fn list_best_actions(&self) -> SmallVec<usize, 4> {
        let actions = 0..self.layer.prior_estimates.len();
        let estimates: SmallVec<f64, 32> =
            actions.clone().map(|action| self.estimate_payoff(action)).collect();
        let threshold = estimates.iter().copied().fold(f64::MIN, f64::max) - self.error_bound();
        let candidates: SmallVec<usize, 4> =
            actions.filter(|&action| estimates[action] >= threshold).collect();
        if candidates.len() == 1 {
            return candidates;
        }
        let evaluate = |action| (self.compute_payoffs(action, self.posterior_channel()), action);
        let mut ranked: Vec<_> = candidates.into_iter().map(evaluate).collect();
        ranked.sort_by(|a, b| b.0.cmp(&a.0));
        let tied =
            ranked.iter().take_while(|(payoffs, _)| payoffs[RECEIVER] == ranked[0].0[RECEIVER]);
        tied.map(|&(_, action)| action).collect()
    }
}

impl TableGame {
    pub fn new(game: &Game) -> Self {
        let (tables, action_count) =
            game.tables().zip(game.action_count()).expect("actions are finite");
        let support = PrefixSums::support(game);
        let to_layer = |payoffs| Layer::new(payoffs, action_count, &support);
        let layers = tables.reduce_layers().into_iter().map(to_layer).collect();
        Self { support, sender: tables.sender.clone(), action_count, layers }
    }

    /// Returns the default best response to a connected `pool` in cheap talk, in O(actions) time.
    pub fn respond_connected(
        &self,
        pool: Range<usize>,
        message_count: u32,
        channel: &Channel,
    ) -> usize {
        self.build_connected_decision(pool, message_count, channel).find_best_action()
    }

    /// Returns all best responses to a connected `pool` in cheap talk, the default one first.
    pub fn list_connected_responses(
        &self,
        pool: Range<usize>,
        message_count: u32,
        channel: &Channel,
    ) -> SmallVec<usize, 4> {
        self.build_connected_decision(pool, message_count, channel).list_best_actions()
    }

    fn build_connected_decision<'a>(
        &'a self,
        pool: Range<usize>,
        message_count: u32,
        channel: &'a Channel,
    ) -> Decision<'a> {
        let (layer, sums) = (&self.layers[0], &self.support);
        let sum_prefixes = |action| {
            accumulate(
                sums.indices().map(|index| layer.estimate_total(action, sums, index..index + 1)),
            )
        };
        let prefix_sums =
            layer.prefix_sums.get_or_init(|| (0..self.action_count).map(sum_prefixes).collect());
        Decision { layer, sums, pool, message_count, channel, prefix_sums: Some(prefix_sums) }
    }

    /// Whether the sender in `state` strictly prefers the second (message, action) to the first.
    pub fn prefers(
        &self,
        state: usize,
        options: [(u32, usize); 2],
        costs: Option<&LyingCosts>,
    ) -> bool {
        let [current, alternative] =
            options.map(|(message, action)| self.sender.get(message as usize, action, state));
        let Some(costs) = costs else { return alternative > current };
        let messages = options.map(|(message, _)| message);
        let (saving, saving_error) = costs.estimate_difference(state, messages);
        let [current_float, alternative_float] = [current, alternative].map(to_float);
        let magnitude = current_float.abs() + alternative_float.abs();
        let error = 4.0 * f64::EPSILON * magnitude + saving_error + f64::MIN_POSITIVE;
        find_certain_sign(alternative_float - current_float + saving, error)
            .unwrap_or_else(|| {
                (alternative + costs.compute_difference(state, messages)).cmp(current)
            })
            .is_gt()
    }
}

/// One of the receiver's best responses to a pool.
pub struct TiedAction {
    pub action: usize,
    /// The sender's expected loss relative to the default response, times a positive factor that is
    /// common to all pools of a policy.
    pub sender_loss: Rational,
}

/// Computes best responses to pools, given as index ranges of `sums`, that send through `channel`.
#[derive(Clone, Copy)]
pub struct TableReceiver<'a> {
    pub game: &'a TableGame,
    pub sums: &'a PrefixSums,
    pub channel: &'a Channel,
}

impl TableReceiver<'_> {
    /// Returns the default best response to `message`, one of `message_count` over which `pool`
    /// mixes evenly. An unused message has an empty pool.
    pub fn respond(&self, message: u32, pool: Range<usize>, message_count: u32) -> usize {
        self.build_decision(message, pool, message_count).find_best_action()
    }

    /// Returns all best responses, in ascending order of `sender_loss`. The default one is first.
    pub fn list_responses(
        &self,
        message: u32,
        pool: Range<usize>,
        message_count: u32,
    ) -> Vec<TiedAction> {
        let decision = self.build_decision(message, pool, message_count);
        let actions = decision.list_best_actions();
        let compute_payoff = |action| {
            let [_, sender_payoff] = decision.compute_payoffs(action, self.channel);
            sender_payoff
        };
        let mut responses = vec![TiedAction { action: actions[0], sender_loss: Rational::ZERO }];
        if actions.len() > 1 {
            let (best, unit) =
                (compute_payoff(actions[0]), decision.layer.payoffs[SENDER].reduced_unit());
            responses.extend(actions[1..].iter().map(|&action| TiedAction {
                action,
                sender_loss: &unit * (&best - compute_payoff(action)),
            }));
        }
        responses
    }

    fn build_decision(&self, message: u32, pool: Range<usize>, message_count: u32) -> Decision<'_> {
        let Self { game, sums, channel } = *self;
        let layer = &game.layers[message as usize % game.layers.len()];
        Decision { layer, sums, pool, message_count, channel, prefix_sums: None }
    }
}
