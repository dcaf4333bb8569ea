//! Mutual information, expected payoffs and deviation gains in an extended game.

use std::borrow::Cow;
use std::ops::Range;

use super::induced::group_by_induced_action;
use super::{Policy, ReceiverPolicy, compute_entropy_term, normalize_information};
use crate::cheap_talk::game::float::{ExtendedGame, PlayerId, compute_noise_weights};
use crate::cheap_talk::information::{NoisyStrategy, StrategyProfile};
use crate::cheap_talk::{Game, Partition};
use crate::numeric::math::dot;
use crate::{Result, TaskContext, ensure};

/// The distribution of play under a policy for each sender. A policy's rows are observations, and
/// its noise is uniform over the feasible messages.
pub(crate) struct Evaluation<'a> {
    game: &'a ExtendedGame,
    profile: StrategyProfile<'a, f64>,
    task: &'a TaskContext,
}

impl<'a> Evaluation<'a> {
    pub fn new<'b>(
        game: &'a ExtendedGame,
        policies: impl IntoIterator<Item = &'b Policy>,
        task: &'a TaskContext,
    ) -> Self {
        let shape = game.structure.shape;
        let convert_policy = |policy: &Policy| {
            let mut intended = vec![vec![0.0; shape.message_count]; shape.observation_count];
            for &(message, observation, probability) in &policy.entries {
                intended[observation][message] = probability;
            }
            NoisyStrategy { weights: compute_noise_weights(policy.noise), intended }
        };
        let strategies = policies.into_iter().map(convert_policy).collect();
        Self { game, profile: StrategyProfile::new(&game.structure, strategies), task }
    }

    /// `fixed` if it is present, and otherwise the Bayesian receiver's best response.
    pub fn resolve_response<'b>(
        &self,
        fixed: Option<&'b ReceiverPolicy>,
    ) -> Result<Cow<'b, ReceiverPolicy>> {
        if let Some(fixed) = fixed {
            return Ok(Cow::Borrowed(fixed));
        }
        let responder = &self.game.sender_games[0].responder;
        let respond =
            |message, likelihood: &[f64]| responder.compute_posterior_action(message, likelihood);
        let actions = self.profile.list_responses(self.task, respond)?;
        Ok(Cow::Owned(ReceiverPolicy::pure(actions.into_iter())))
    }

    /// The payoff of `player` in the game of `sender`, by that sender's message and by state.
    pub fn compute_message_values(
        &self,
        player: PlayerId,
        sender: usize,
        response: &ReceiverPolicy,
    ) -> Result<Vec<Vec<f64>>> {
        let game = &self.game.sender_games[sender];
        self.profile.compute_message_values(sender, self.task, &|state, message, observation| {
            response
                .compute_mean(observation, |action| game.net_payoff(player, state, message, action))
        })
    }

    fn compute_payoff(
        &self,
        player: PlayerId,
        sender: usize,
        response: &ReceiverPolicy,
    ) -> Result<f64> {
        let values = self.compute_message_values(player, sender, response)?;
        let payoff = self.profile.compute_expectation(sender, &values);
        // An action within rounding error of its ideal has no loss.
        Ok(if payoff.abs() < self.game.sender_games[sender].rounding_loss() {
            0.0
        } else {
            payoff + 0.0
        })
    }

    pub fn compute_sender_payoffs(&self, response: &ReceiverPolicy) -> Result<Vec<f64>> {
        self.list_senders()
            .map(|sender| self.compute_payoff(PlayerId::Sender, sender, response))
            .collect()
    }

    pub fn compute_receiver_payoff(&self, response: &ReceiverPolicy) -> Result<f64> {
        self.compute_payoff(PlayerId::Receiver, 0, response)
    }

    /// What each sender gains by its best deviation, with the other players and the noise fixed.
    pub fn compute_sender_gains(&self, response: &ReceiverPolicy) -> Result<Vec<f64>> {
        let compute_gain = |sender| {
            let values = self.compute_message_values(PlayerId::Sender, sender, response)?;
            let probabilities = self.game.structure.observation_probabilities.iter().enumerate();
            let gains = probabilities.map(|(observation, probability)| {
                probability * self.profile.find_best_deviation(sender, observation, &values).gain
            });
            Ok(gains.sum())
        };
        self.list_senders().map(compute_gain).collect()
    }

    pub fn compute_receiver_gain(&self, response: &ReceiverPolicy) -> Result<f64> {
        let best_payoff = self.compute_receiver_payoff(&*self.resolve_response(None)?)?;
        Ok((best_payoff - self.compute_receiver_payoff(response)?).max(0.0))
    }

    pub fn list_senders(&self) -> Range<usize> {
        0..self.game.structure.shape.sender_count
    }

    /// The mutual information of the state and the messages of `senders`, over the state's entropy.
    /// The messages are independent given the state, so their conditional entropies add.
    pub fn compute_information(&self, senders: Range<usize>) -> Option<f64> {
        let prior = &self.game.structure.prior;
        let normalize = |sender: usize| -> Vec<Vec<f64>> {
            let scale = self.profile.scales[sender];
            let rows = self.profile.likelihoods[sender].iter();
            rows.map(|row| row.iter().map(|weight| weight / scale).collect()).collect()
        };
        let channels: Vec<_> = senders.map(normalize).collect();
        let states = channels.iter().flatten().flat_map(|row| row.iter().zip(prior));
        let conditional_entropy: f64 =
            states.map(|(&p, mass)| mass * compute_entropy_term(p)).sum();
        let state_entropy = prior.iter().copied().map(compute_entropy_term).sum();
        normalize_information(
            compute_message_entropy(&channels, prior) - conditional_entropy,
            state_entropy,
        )
    }

    /// The mean of the value of the message of `sender` minus that of the state.
    pub fn compute_inflation(&self, sender: usize) -> f64 {
        let game = &self.game.sender_games[sender];
        let compute_row = |message| {
            (0..game.state_count)
                .map(|state| game.message_value(message) - game.state_value(state))
                .collect()
        };
        self.profile
            .compute_expectation(sender, &Vec::from_iter((0..game.message_count).map(compute_row)))
    }

    /// The senders' probabilities by sender, observation and message, including the noise.
    pub fn to_dense(&self) -> Vec<f64> {
        let mut table = Vec::new();
        for NoisyStrategy { weights, intended } in &self.profile.strategies {
            let noise = weights[0] / (weights[0] + weights[1]);
            for (row, feasible) in intended.iter().zip(&self.game.structure.feasible_messages) {
                let offset = table.len();
                table.extend(row.iter().map(|probability| (1.0 - noise) * probability));
                for &message in feasible {
                    table[offset + message as usize] += noise / feasible.len() as f64;
                }
            }
        }
        table
    }

    /// Groups the observations by the action that the intended messages induce when every sender
    /// makes that observation. The receiver's signal is averaged out by its marginal distribution.
    pub fn compute_induced_partition(&self, response: &ReceiverPolicy) -> Partition {
        let ExtendedGame { structure, receiver_game, observation_game, .. } = self.game;
        let (shape, strategies) = (structure.shape, &self.profile.strategies);
        let signal_probabilities = structure.compute_signal_probabilities();
        let actions = response.compute_typical_actions(receiver_game);
        let entries =
            actions.chunks(shape.signal_count).enumerate().flat_map(|(profile, actions)| {
                let (messages, action) =
                    (shape.decode_profile(profile), dot(actions, &signal_probabilities));
                (0..shape.observation_count).map(move |observation| {
                    let factors = strategies.iter().zip(&messages);
                    let factors =
                        factors.map(|(strategy, &message)| strategy.intended[observation][message]);
                    (observation, action, factors.product::<f64>())
                })
            });
        let noises = strategies
            .iter()
            .map(|NoisyStrategy { weights, .. }| weights[0] / (weights[0] + weights[1]));
        let (entries, noise) = (entries.filter(|entry| entry.2 > 0.0), noises.fold(0.0, f64::max));
        group_by_induced_action(receiver_game, &observation_game.prior, entries, noise)
    }
}

/// The entropy of the messages of `channels`, which have probabilities by message and state. `masses`
/// is the joint probability of each state and the earlier senders' messages.
fn compute_message_entropy(channels: &[Vec<Vec<f64>>], masses: &[f64]) -> f64 {
    let Some((channel, remaining)) = channels.split_first() else {
        return compute_entropy_term(masses.iter().sum());
    };
    let compute_term = |row: &Vec<f64>| {
        compute_message_entropy(
            remaining,
            &Vec::from_iter(row.iter().zip(masses).map(|(p, mass)| p * mass)),
        )
    };
    channel.iter().map(compute_term).sum()
}

/// Expectations under a policy for each sender, against a receiver that best-responds.
#[derive(Clone, Debug, PartialEq)]
pub struct ExtendedMeasures {
    /// The mutual information of the state and all messages over the state's entropy, unless that
    /// is zero.
    pub information: Option<f64>,
    /// Each sender's payoff, net of lying costs.
    pub sender_payoffs: Vec<f64>,
    /// The receiver's payoff.
    pub receiver_payoff: f64,
    /// What each sender would gain from its best deviation.
    pub sender_gains: Vec<f64>,
}

/// Measures `policies`, which has one for each sender of `game`.
pub fn measure_extended_policies(
    game: &Game,
    policies: &[Policy],
    task: &TaskContext,
) -> Result<ExtendedMeasures> {
    let (shape, float_game) = (game.shape(), &ExtendedGame::new(game));
    ensure!(
        policies.len() == shape.sender_count,
        "policy has {} entries; expected {}, one for each sender",
        policies.len(),
        shape.sender_count
    );
    for policy in policies {
        policy.validate(shape.observation_count, shape.message_count)?;
        for &(message, observation, _) in &policy.entries {
            float_game.structure.validate_message(observation, message)?;
        }
    }
    let evaluation = Evaluation::new(float_game, policies, task);
    let response = evaluation.resolve_response(None)?;
    Ok(ExtendedMeasures {
        information: evaluation.compute_information(evaluation.list_senders()),
        sender_payoffs: evaluation.compute_sender_payoffs(&response)?,
        receiver_payoff: evaluation.compute_receiver_payoff(&response)?,
        sender_gains: evaluation.compute_sender_gains(&response)?,
    })
}
