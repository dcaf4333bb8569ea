//! Senders and receivers that the caller supplies as callbacks.

use std::sync::Arc;

use serde::Deserialize;

use super::receiver::ReceiverAgent;
use super::strategy::{PolicyWeights, Strategy};
use super::tabular::{Ties, ValueTable, sampling};
use super::{Agent, AgentContext, AgentPolicy, AgentState, Clock, PolicyChange, Transition};
use crate::cheap_talk::game::float::FloatGame;
use crate::cheap_talk::metrics::{ReceiverPolicies, ReceiverPolicy};
use crate::cheap_talk::random::{RandomBits, to_uniform};
use crate::{Error, Result, ensure};

/// A sender or receiver that the caller implements.
pub trait Player {
    /// The current policy in row-major order, and its column count.
    ///
    /// A sender returns each state's probabilities of the messages. A receiver returns for each
    /// message either one action, or the probabilities of all actions.
    fn get_policy(&mut self) -> Result<(Vec<f64>, usize)>;

    /// Learns from one period and the player's payoff in it.
    fn update(&mut self, state: usize, message: usize, action: f64, payoff: f64) -> Result<()>;
}

/// Returns a [`Player`], given the run's number and the sender's index, which is 0 for a receiver.
/// It is called again for each phase of the run.
pub type PlayerFactory = Arc<dyn Fn(u64, usize) -> Result<Box<dyn Player>> + Send + Sync>;

/// The specification of a caller's player. The factory is not part of the serialized form.
#[derive(Clone, Deserialize)]
pub struct Custom {
    /// Creates the player of each run.
    #[serde(skip)]
    pub factory: Option<PlayerFactory>,
}

/// A custom player keeps its state itself, so each phase treats it as a new agent.
impl PartialEq for Custom {
    fn eq(&self, _: &Self) -> bool {
        false
    }
}

/// A [`Player`] whose policies are validated.
struct ValidatedPlayer<'a> {
    game: &'a FloatGame,
    context: AgentContext<'a>,
    player: Box<dyn Player>,
}

impl<'a> ValidatedPlayer<'a> {
    fn new(custom: &Custom, context: AgentContext<'a>) -> Result<Self> {
        let Some(factory) = &custom.factory else {
            return Err(Error::Invalid("a custom sender or receiver has no factory".into()));
        };
        let player = factory(context.rng_factory.run_number, context.rng_factory.sender_index())?;
        Ok(Self { game: context.game, context, player })
    }

    fn update(
        &mut self,
        &Transition { state, message, action, reward, .. }: &Transition,
    ) -> Result<()> {
        self.player.update(state, message, self.game.action_value(action), reward)
    }

    fn read_policy(&mut self, role: &str, row_count: usize) -> Result<(Vec<f64>, usize)> {
        let (policy, width) = self.player.get_policy()?;
        ensure!(
            policy.len() == row_count * width && width > 0,
            "the {role}'s policy has {} rows; it needs {row_count}",
            policy.len() / width.max(1)
        );
        for (index, row) in policy.chunks(width).enumerate().filter(|_| width > 1) {
            ensure!(
                row.iter().all(|&p| p >= 0.0) && (row.iter().sum::<f64>() - 1.0).abs() <= 1e-6,
                "row {index} of the {role}'s policy is {row:?}; it must be probabilities that sum to 1"
            );
        }
        Ok((policy, width))
    }

    /// The policy conditional on sending a feasible message.
    fn read_sender_policy(&mut self) -> Result<Vec<f64>> {
        let (mut policy, width) = self.read_policy("sender", self.context.observation_count)?;
        let expected = self.game.message_count;
        ensure!(
            width == expected,
            "the sender's policy has rows of length {width}; it needs {expected}"
        );
        if let Some(view) =
            self.context.sender_view.filter(|view| view.game.has_infeasible_messages)
        {
            view.fill_infeasible(&mut policy, 0.0);
            for (index, row) in policy.chunks_mut(width).enumerate() {
                let total: f64 = row.iter().sum();
                ensure!(
                    total > 0.0,
                    "row {index} of the sender's policy gives no probability to any message that \
                     feasible_messages[{index}] allows"
                );
                row.iter_mut().for_each(|probability| *probability /= total);
            }
        }
        Ok(policy)
    }

    /// A pure policy is returned in `actions`, and a mixed one in `values`.
    fn read_receiver_policy(&mut self) -> Result<AgentState> {
        let game = self.game;
        let (policy, width) = self.read_policy("receiver", game.message_count)?;
        if width > 1 {
            let expected = game.action_count().unwrap_or(width);
            ensure!(
                width == expected,
                "the receiver's policy has rows of length {width}; it needs {expected}"
            );
            return Ok(AgentState { values: policy, ..AgentState::default() });
        }
        let convert_action = |(message, value)| {
            game.find_action(value).ok_or_else(|| {
                let expected = match game.action_count() {
                    Some(_) => "one of the game's actions, or a row of the tables",
                    None => "a number within a million times the states' range of them",
                };
                Error::Invalid(format!(
                    "the receiver's action for message {message} is {value}; it must be {expected}"
                ))
            })
        };
        let actions = policy.into_iter().enumerate().map(convert_action).collect::<Result<_>>()?;
        Ok(AgentState { actions, ..AgentState::default() })
    }
}

/// A [`Player`] as the sender. Its values are its probabilities.
pub(crate) struct CustomSender<'a> {
    player: ValidatedPlayer<'a>,
    table: ValueTable,
    weights: PolicyWeights,
}

impl<'a> CustomSender<'a> {
    pub fn new(custom: &Custom, context: AgentContext<'a>) -> Result<Self> {
        let mut player = ValidatedPlayer::new(custom, context)?;
        let table = ValueTable::new(context, Ties::First, player.read_sender_policy()?);
        let weights = PolicyWeights::new(context.observation_count, context.choice_count);
        Ok(Self { player, table, weights })
    }
}

impl Agent for CustomSender<'_> {
    fn select_action(&mut self, observation: usize, _: Clock, bits: RandomBits) -> usize {
        sampling::sample_index(self.table.row(observation), to_uniform(bits.low))
    }

    #[inline(never)]
    fn update(&mut self, transition: &Transition) -> Result<PolicyChange> {
        self.player.update(transition)?;
        let (policy, width) = (self.player.read_sender_policy()?, self.player.game.message_count);
        for (state, row) in policy.chunks(width).enumerate() {
            self.table.row_mut(state).copy_from_slice(row);
            self.table.update_greedy(state, transition.period + 1);
        }
        Ok(PolicyChange::All)
    }

    #[inline(never)]
    fn get_policy(&mut self, _: u64) -> AgentPolicy<'_> {
        for state in 0..self.player.context.observation_count {
            self.weights.set_row(state, self.table.row(state));
        }
        AgentPolicy { probabilities: Some(self.weights.as_policy()), ..AgentPolicy::GREEDY }
    }

    fn get_greedy_action(&self, observation: usize) -> usize {
        self.table.greedy_action(observation)
    }

    fn get_value(&self, observation: usize, choice: usize) -> f64 {
        self.table.row(observation)[choice]
    }

    fn save_state(&self) -> AgentState {
        self.table.save_state()
    }
}

/// A [`Player`] as the receiver.
pub(crate) struct CustomReceiver<'a> {
    player: ValidatedPlayer<'a>,
    /// The result of [`ValidatedPlayer::read_receiver_policy`].
    policy: AgentState,
}

impl<'a> CustomReceiver<'a> {
    pub fn new(custom: &Custom, context: AgentContext<'a>) -> Result<Self> {
        let mut player = ValidatedPlayer::new(custom, context)?;
        Ok(Self { policy: player.read_receiver_policy()?, player })
    }

    /// The number of actions over which the policy mixes, or zero if it is pure.
    fn mixture_size(&self) -> usize {
        self.policy.values.len() / self.player.game.message_count
    }
}

impl ReceiverAgent for CustomReceiver<'_> {
    fn observes_sender(&self, _: u64) -> bool {
        false
    }

    #[inline(never)]
    fn select_action(
        &mut self,
        message: usize,
        _: Clock,
        bits: RandomBits,
        _: Option<Strategy>,
    ) -> f64 {
        match self.mixture_size() {
            0 => self.policy.actions[message],
            width => {
                let row = &self.policy.values[message * width..][..width];
                self.player
                    .game
                    .grid_action(sampling::sample_index(row, to_uniform(bits.low)), width)
            }
        }
    }

    #[inline(never)]
    fn update(&mut self, transition: &Transition) -> Result<()> {
        self.player.update(transition)?;
        self.policy = self.player.read_receiver_policy()?;
        Ok(())
    }

    fn get_policy(&mut self, _: Clock) -> ReceiverPolicies {
        let actual = match self.mixture_size() {
            0 => ReceiverPolicy::pure(self.policy.actions.iter().copied()),
            width => ReceiverPolicy::mixed(self.player.game, &self.policy.values, width),
        };
        ReceiverPolicies { greedy: Some(actual.to_most_likely()), actual: Some(actual) }
    }

    fn save_state(&self) -> AgentState {
        self.policy.clone()
    }
}
