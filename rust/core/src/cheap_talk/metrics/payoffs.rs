//! Expected payoffs against a receiver that may mix.

use super::{Policy, ReceiverPolicy};
use crate::cheap_talk::game::float::{FloatGame, PlayerId};
use crate::numeric::math::add_scaled;

/// One player's expected payoff from each message in each state, given the receiver's policy.
pub(super) struct MessagePayoffs<'a> {
    game: &'a FloatGame,
    player: PlayerId,
    outcomes: Outcomes,
}

enum Outcomes {
    /// Each message's mean action and what its variance costs. Unless the loss is quadratic, the
    /// action is certain.
    Moments(Vec<(f64, f64)>),
    /// The payoffs before lying costs, by message and state.
    Table(Vec<Vec<f64>>),
}

impl<'a> MessagePayoffs<'a> {
    pub fn new(game: &'a FloatGame, player: PlayerId, response: &ReceiverPolicy) -> Self {
        let moments = |message| {
            let mean = response.compute_mean(message, |action| action);
            let variance =
                response.compute_mean(message, |action| (action - mean) * (action - mean));
            (mean, game.loss_scale() * variance)
        };
        let outcomes = if response.support_size == 1 || game.is_quadratic() {
            Outcomes::Moments((0..game.message_count).map(moments).collect())
        } else {
            let distributions = response.entries.chunks(response.support_size);
            let columns = distributions.enumerate().map(|(message, distribution)| {
                let payoff = |x| {
                    response.compute_mean(message, |y| game.gross_payoff(player, x, message, y))
                };
                match game.tables_depend_on_message() {
                    true => Some((0..game.state_count).map(payoff).collect()),
                    false => game.compute_mixture_payoffs(player, distribution),
                }
            });
            let columns = columns.collect::<Option<_>>();
            Outcomes::Table(columns.unwrap_or_else(|| Self::compute_table(game, player, response)))
        };
        Self { game, player, outcomes }
    }

    /// Uniform exploration gives every action a minimum probability. That part is summed once for
    /// all messages, and what is left is sparse.
    fn compute_table(
        game: &FloatGame,
        player: PlayerId,
        response: &ReceiverPolicy,
    ) -> Vec<Vec<f64>> {
        let min_probability = response
            .entries
            .iter()
            .fold(1.0, |min_probability, entry| entry.1.min(min_probability));
        let mut table = vec![vec![0.0; game.state_count]; game.message_count];
        let mut uniform = vec![0.0; game.state_count];
        for (choice, &(action, _)) in response.entries[..response.support_size].iter().enumerate() {
            let payoffs: Vec<_> =
                (0..game.state_count).map(|x| game.gross_payoff(player, x, 0, action)).collect();
            // In a game such as Lewis's, nearly all of an action's payoffs are zero.
            let first = payoffs.iter().position(|&payoff| payoff != 0.0).unwrap_or(0);
            let nonzero =
                &payoffs[first..=payoffs.iter().rposition(|&payoff| payoff != 0.0).unwrap_or(0)];
            add_scaled(&mut uniform[first..], min_probability, nonzero);
            for (row, distribution) in
                table.iter_mut().zip(response.entries.chunks(response.support_size))
            {
                if distribution[choice].1 > min_probability {
                    add_scaled(
                        &mut row[first..],
                        distribution[choice].1 - min_probability,
                        nonzero,
                    );
                }
            }
        }
        table.iter_mut().for_each(|row| add_scaled(row, 1.0, &uniform));
        table
    }

    pub fn get_payoff(&self, state: usize, message: usize) -> f64 {
        let Self { game, player, .. } = *self;
        let payoff = match &self.outcomes {
            Outcomes::Moments(moments) => {
                game.gross_payoff(player, state, message, moments[message].0) - moments[message].1
            }
            Outcomes::Table(table) => table[message][state],
        };
        if player == PlayerId::Sender { payoff - game.message_cost(state, message) } else { payoff }
    }

    fn compute_prior_mean(&self, message: usize) -> f64 {
        let Self { game, player, .. } = *self;
        let Outcomes::Moments(moments) = &self.outcomes else {
            return (0..game.state_count)
                .map(|x| game.prior[x] * self.get_payoff(x, message))
                .sum();
        };
        let cost = if player == PlayerId::Sender { game.mean_message_cost(message) } else { 0.0 };
        game.mean_payoff(player, message, moments[message].0) - moments[message].1 - cost
    }

    /// The expected payoff under a policy of the sender.
    pub fn compute_expectation(&self, policy: &Policy) -> f64 {
        let game = self.game;
        let intended = policy.entries.iter().map(|&(message, state, probability)| {
            game.prior[state] * probability * self.get_payoff(state, message)
        });
        let mut total = (1.0 - policy.noise) * intended.sum::<f64>();
        if policy.noise > 0.0 {
            let random = (0..game.message_count).map(|message| self.compute_prior_mean(message));
            total += policy.noise / game.message_count as f64 * random.sum::<f64>();
        }
        // An action within rounding error of its ideal has no loss.
        if total.abs() < game.rounding_loss() { 0.0 } else { total + 0.0 }
    }
}
