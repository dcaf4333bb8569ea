//! The policies of both players, in floats.

use std::borrow::Cow;
use std::convert::Infallible;
use std::ops::Range;

use crate::cheap_talk::game::float::FloatGame;
use crate::numeric::exact::{from_float, to_float};
use crate::{Result, TaskContext, ensure};

/// A sender's intended messages, and the probability that a uniformly random one is sent instead.
#[derive(Clone, Debug)]
pub struct Policy {
    pub(super) noise: f64,
    /// Message, state and non-zero probability, sorted by message and then state.
    pub(super) entries: Vec<(usize, usize, f64)>,
}

impl Policy {
    /// The policy that intends `messages[state]` in each state.
    pub fn pure(messages: &[u32], noise: f64) -> Self {
        let create_entry = |(state, &message): (usize, &u32)| (message as usize, state, 1.0);
        let mut entries: Vec<_> = messages.iter().enumerate().map(create_entry).collect();
        entries.sort_by_key(|entry| entry.0);
        Self { noise, entries }
    }

    /// The policy that intends a message with probability `get_probability(state, message)`.
    pub fn from_fn(
        (state_count, message_count): (usize, usize),
        noise: f64,
        get_probability: impl Fn(usize, usize) -> f64,
    ) -> Self {
        let mut entries = Vec::with_capacity(state_count * message_count);
        for message in 0..message_count {
            let column =
                (0..state_count).map(|state| (message, state, get_probability(state, message)));
            entries.extend(column.filter(|entry| entry.2 > 0.0));
        }
        Self { noise, entries }
    }

    /// Each state mixes uniformly over a range of messages. A state of probability 0 may be missing.
    pub(crate) fn from_ranges(
        ranges: impl Iterator<Item = (usize, Range<u32>)>,
        noise: f64,
    ) -> Self {
        let create_row = |(state, messages): (usize, Range<u32>)| {
            let probability = 1.0 / messages.len() as f64;
            messages.map(move |message| (message as usize, state, probability))
        };
        let mut entries: Vec<_> = ranges.flat_map(create_row).collect();
        entries.sort_by_key(|entry| entry.0);
        Self { noise, entries }
    }

    /// The same behaviour, with the probability that every message has in every state counted as
    /// noise. `self` must have no noise.
    pub(crate) fn separate_noise(mut self, game: &FloatGame) -> Self {
        /// A probability within this relative distance of the floor differs from it by rounding.
        const RELATIVE_TOLERANCE: f64 = 1e-9;
        if self.entries.len() < game.state_count * game.message_count {
            return self;
        }
        let floor = self.entries.iter().fold(1.0, |floor, entry| entry.2.min(floor));
        let mut totals = vec![0.0; game.state_count];
        for (_, state, probability) in &mut self.entries {
            let excess = *probability - floor;
            *probability = if excess > RELATIVE_TOLERANCE * floor { excess } else { 0.0 };
            totals[*state] += *probability;
        }
        if totals.contains(&0.0) {
            return Self::pure(&vec![0; game.state_count], 1.0);
        }
        self.entries.retain(|entry| entry.2 > 0.0);
        self.entries.iter_mut().for_each(|(_, state, probability)| *probability /= totals[*state]);
        // Reading the product as an exact number restores a simple fraction such as 3/20.
        let noise = floor * game.message_count as f64;
        Self { noise: from_float(noise).map_or(noise, |exact| to_float(&exact)), ..self }
    }

    /// Fails unless it has a distribution over `message_count` messages in each of `row_count` rows.
    pub(super) fn validate(&self, row_count: usize, message_count: usize) -> Result<()> {
        let (noise, last_message) = (self.noise, message_count - 1);
        ensure!((0.0..=1.0).contains(&noise), "noise is {noise}; it must lie in [0, 1]");
        let mut totals = vec![0.0; row_count];
        for &(message, state, probability) in &self.entries {
            ensure!(
                state < row_count,
                "policy has more than {row_count} rows; it needs one for each state"
            );
            ensure!(
                message <= last_message,
                "policy[{state}] sends {message}; the last message is {last_message}"
            );
            totals[state] += probability;
        }
        for (state, total) in totals.iter().enumerate() {
            ensure!(
                (total - 1.0).abs() <= 1e-9,
                "policy[{state}] sums to {total}; it must sum to 1"
            );
        }
        Ok(())
    }

    pub(crate) fn noise(&self) -> f64 {
        self.noise
    }

    pub(crate) fn is_pure(&self) -> bool {
        self.entries.iter().all(|entry| entry.2 == 1.0)
    }

    /// For each message, the states that intend it, with their probabilities.
    pub(super) fn iter_columns(
        &self,
        message_count: usize,
    ) -> impl Iterator<Item = impl ExactSizeIterator<Item = (usize, f64)> + Clone> {
        let mut remaining = &self.entries[..];
        (0..message_count).map(move |message| {
            let column;
            (column, remaining) =
                remaining.split_at(remaining.partition_point(|entry| entry.0 == message));
            column.iter().map(|&(_, state, probability)| (state, probability))
        })
    }

    /// The probabilities by state and message, including the noise.
    pub(crate) fn to_dense(&self, state_count: usize, message_count: usize) -> Vec<f64> {
        let mut table = vec![self.noise / message_count as f64; state_count * message_count];
        for &(message, state, probability) in &self.entries {
            table[state * message_count + message] += (1.0 - self.noise) * probability;
        }
        table
    }
}

/// A receiver's policy: a distribution over actions after each message.
#[derive(Clone)]
pub(crate) struct ReceiverPolicy {
    /// The number of entries for each message.
    pub support_size: usize,
    /// Actions and their probabilities, by message.
    pub entries: Vec<(f64, f64)>,
}

impl ReceiverPolicy {
    pub fn pure(actions: impl Iterator<Item = f64>) -> Self {
        Self { support_size: 1, entries: actions.map(|action| (action, 1.0)).collect() }
    }

    /// From `probabilities` by message and by choice among `choice_count`.
    pub fn mixed(game: &FloatGame, probabilities: &[f64], choice_count: usize) -> Self {
        let actions = game.create_action_grid(choice_count).into_iter().cycle();
        Self {
            support_size: choice_count,
            entries: actions.zip(probabilities.iter().copied()).collect(),
        }
    }

    /// The Bayesian best response to `policy`.
    pub fn best_response(game: &FloatGame, policy: &Policy) -> Self {
        let Ok(response) = Self::try_best_response(game, policy, || Ok::<_, Infallible>(()));
        response
    }

    /// `fixed` if it is present, and otherwise the best response to `policy`.
    pub fn resolve<'a>(
        game: &FloatGame,
        policy: &Policy,
        fixed: &'a Option<Self>,
        task: &TaskContext,
    ) -> Result<Cow<'a, Self>> {
        match fixed {
            Some(fixed) => Ok(Cow::Borrowed(fixed)),
            None => {
                Self::try_best_response(game, policy, || task.check_cancelled()).map(Cow::Owned)
            }
        }
    }

    fn try_best_response<E>(
        game: &FloatGame,
        policy: &Policy,
        check_cancelled: impl Fn() -> std::result::Result<(), E>,
    ) -> std::result::Result<Self, E> {
        let off_path = game.compute_off_path_actions(policy.noise);
        let mut entries = Vec::with_capacity(game.message_count);
        for (message, column) in policy.iter_columns(game.message_count).enumerate() {
            check_cancelled()?;
            entries.push(match column.len() {
                0 => (off_path[message], 1.0),
                _ => (game.responder.compute_best_action(message, policy.noise, column), 1.0),
            });
        }
        Ok(Self { support_size: 1, entries })
    }

    /// The pure policy of each message's most likely action, or the first of several.
    pub fn to_most_likely(&self) -> Self {
        let select_likelier = |a: (f64, f64), b: (f64, f64)| if b.1 > a.1 { b } else { a };
        let rows = self.entries.chunks(self.support_size);
        Self::pure(rows.map(|row| row.iter().copied().fold(row[0], select_likelier).0))
    }

    /// One action for each message in the game's units: the mean, or the most likely one where
    /// actions are only row indices.
    pub fn compute_typical_actions(&self, game: &FloatGame) -> Vec<f64> {
        let policy = if game.has_action_values() { self } else { &self.to_most_likely() };
        let compute_mean =
            |message| policy.compute_mean(message, |action| game.action_value(action));
        (0..game.message_count).map(compute_mean).collect()
    }

    /// The expectation of `function` of the action that follows `message`.
    pub fn compute_mean(&self, message: usize, function: impl Fn(f64) -> f64) -> f64 {
        let row = &self.entries[message * self.support_size..][..self.support_size];
        row.iter().map(|&(action, probability)| probability * function(action)).sum()
    }
}

/// A receiver's policy with and without exploration. `None` stands for the best response.
pub(crate) struct ReceiverPolicies {
    pub actual: Option<ReceiverPolicy>,
    pub greedy: Option<ReceiverPolicy>,
}

impl ReceiverPolicies {
    pub const BEST_RESPONSE: Self = Self { actual: None, greedy: None };
}

/// Both players' policies in one run at one period.
pub(crate) struct Policies {
    /// The greedy message in each state, or in an extended game by sender and observation.
    pub greedy: Vec<u32>,
    pub sender: Policy,
    /// The policies of the senders after the first.
    pub other_senders: Vec<Policy>,
    pub receiver: ReceiverPolicies,
}

impl Policies {
    /// An ε-greedy sender at exploration rate `noise` against the Bayesian receiver.
    pub fn against_best_response(greedy: &[u32], noise: f64) -> Self {
        let (sender, receiver) = (Policy::pure(greedy, noise), ReceiverPolicies::BEST_RESPONSE);
        Self::new(greedy, sender, receiver)
    }

    /// The policies in a game with one sender.
    pub fn new(greedy: &[u32], sender: Policy, receiver: ReceiverPolicies) -> Self {
        Self { greedy: greedy.to_vec(), sender, other_senders: Vec::new(), receiver }
    }

    pub fn iter_senders(&self) -> impl Iterator<Item = &Policy> {
        std::iter::once(&self.sender).chain(&self.other_senders)
    }
}
