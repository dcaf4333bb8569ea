//! The extensions of the stage game: several senders, feasible messages, private signals and a
//! Markov state.

use super::{Distance, Game, Points};
use crate::numeric::exact::{Rational, ratio};
use crate::{Error, Result};

/// A row of probabilities for each state.
pub type StochasticMatrix = Vec<Vec<Rational>>;

/// What an *extended* game adds to one sender who sees an independent state and can send anything.
///
/// A sender *observes* its signal if there is one, and otherwise the state. The receiver observes
/// the *profile* of all messages, and its own signal. Signals are independent given the state.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Extension {
    /// The game between each sender and the receiver, if the game lists its senders.
    pub sender_games: Option<Vec<Game>>,
    /// For each observation of a sender, the messages that it can send, in ascending order.
    pub feasible_messages: Option<Vec<Vec<u32>>>,
    /// The probabilities of each sender's signals.
    pub sender_signal: Option<StochasticMatrix>,
    /// The probabilities of the receiver's signals.
    pub receiver_signal: Option<StochasticMatrix>,
    /// The probabilities of the next state. The game's prior is a stationary distribution.
    pub transition: Option<StochasticMatrix>,
}

/// The sizes that determine the shapes of the players' tables.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    /// The number of senders.
    pub sender_count: usize,
    /// The number of observations of each sender.
    pub observation_count: usize,
    /// The number of messages of each sender.
    pub message_count: usize,
    /// The number of the receiver's signals. It is 1 if there are none.
    pub signal_count: usize,
}

impl Shape {
    /// The number of profiles of messages. The first sender's message is the most significant.
    pub fn profile_count(self) -> usize {
        self.message_count.saturating_pow(self.sender_count as u32)
    }

    /// The number of the receiver's observations, whose index is profile × `signal_count` + signal.
    pub fn receiver_observation_count(self) -> usize {
        self.profile_count().saturating_mul(self.signal_count)
    }

    /// The index of the profile of `messages`.
    #[inline(always)]
    pub(crate) fn encode_profile(self, messages: impl IntoIterator<Item = usize>) -> usize {
        messages.into_iter().fold(0, |profile, message| profile * self.message_count + message)
    }

    /// The message of each sender in `profile`.
    pub(crate) fn decode_profile(self, mut profile: usize) -> Vec<usize> {
        let mut messages = vec![0; self.sender_count];
        for message in messages.iter_mut().rev() {
            (*message, profile) = (profile % self.message_count, profile / self.message_count);
        }
        messages
    }
}

impl Game {
    /// The extensions, if the game has any. Of the equilibrium analysis, only
    /// [`check_extended_policies`](crate::cheap_talk::equilibrium::check_extended_policies)
    /// supports them.
    pub fn extension(&self) -> Option<&Extension> {
        self.extension.as_deref()
    }

    /// The name of the first extension that the game has, for error messages.
    pub fn extension_name(&self) -> Option<&'static str> {
        let extension = self.extension()?;
        let features = [
            (extension.sender_games.is_some(), "several senders"),
            (extension.feasible_messages.is_some(), "feasible_messages"),
            (extension.sender_signal.is_some(), "sender_signal"),
            (extension.receiver_signal.is_some(), "receiver_signal"),
            (extension.transition.is_some(), "transition"),
        ];
        features.into_iter().find_map(|(is_used, name)| is_used.then_some(name))
    }

    /// Fails if the game has an extension. An analysis that would ignore one must call this.
    pub fn validate_no_extension(&self) -> Result<()> {
        let Some(name) = self.extension_name() else { return Ok(()) };
        Err(Error::Invalid(format!(
            "game has {name}, and this is computed only for a game without; simulate, measure and \
             check_equilibrium support {name}"
        )))
    }

    /// Whether the game lists its senders, even if there is only one.
    pub fn is_multi_sender(&self) -> bool {
        self.extension().is_some_and(|extension| extension.sender_games.is_some())
    }

    /// For each sender, a game with its payoffs and the receiver's.
    pub fn sender_games(&self) -> &[Self] {
        let games = self.extension().and_then(|extension| extension.sender_games.as_deref());
        games.unwrap_or(std::slice::from_ref(self))
    }

    /// [`Extension::feasible_messages`].
    pub fn feasible_messages(&self) -> Option<&[Vec<u32>]> {
        self.extension()?.feasible_messages.as_deref()
    }

    /// [`Extension::sender_signal`].
    pub fn sender_signal(&self) -> Option<&StochasticMatrix> {
        self.extension()?.sender_signal.as_ref()
    }

    /// [`Extension::receiver_signal`].
    pub fn receiver_signal(&self) -> Option<&StochasticMatrix> {
        self.extension()?.receiver_signal.as_ref()
    }

    /// [`Extension::transition`].
    pub fn transition(&self) -> Option<&StochasticMatrix> {
        self.extension()?.transition.as_ref()
    }

    /// The sizes of the players' tables.
    pub fn shape(&self) -> Shape {
        Shape {
            sender_count: self.sender_games().len(),
            observation_count: self
                .sender_signal()
                .map_or(self.state_count(), |rows| rows[0].len()),
            message_count: self.message_count(),
            signal_count: self.receiver_signal().map_or(1, |rows| rows[0].len()),
        }
    }

    /// Whether a sender makes `observation` with positive probability.
    pub fn is_observation_possible(&self, observation: usize) -> bool {
        let Some(rows) = self.sender_signal() else { return !self.prior[observation].is_zero() };
        self.prior
            .iter()
            .zip(rows)
            .any(|(prior, row)| !prior.is_zero() && !row[observation].is_zero())
    }

    /// A game whose states are a sender's observations. Only its shape and its support have meaning.
    pub(crate) fn to_observation_game(&self) -> Self {
        let observation_count = self.shape().observation_count;
        let support: Vec<_> =
            (0..observation_count).map(|index| self.is_observation_possible(index)).collect();
        let support_size = support.iter().filter(|&&is_possible| is_possible).count();
        Self {
            prior: support
                .iter()
                .map(|&is_possible| ratio(u8::from(is_possible), support_size))
                .collect(),
            states: Points::UnitInterval(observation_count),
            messages: Points::UnitInterval(self.message_count()),
            actions: None,
            distance: Some(Distance::quadratic(Rational::ZERO)),
            tables: None,
            lying_cost: Rational::ZERO,
            extension: None,
        }
    }

    /// The receiver's game, whose messages are its observations. Their values have no meaning.
    pub(super) fn to_receiver_game(&self) -> Self {
        let (shape, mut game) = (self.shape(), self.clone());
        game.messages = Points::UnitInterval(shape.receiver_observation_count());
        for table in
            game.tables.iter_mut().flat_map(|tables| [&mut tables.sender, &mut tables.receiver])
        {
            if table.layers.len() > 1 {
                let repeat_layer = |layer| std::iter::repeat_n(layer, shape.signal_count);
                table.layers = table.layers.drain(..).flat_map(repeat_layer).collect();
            }
        }
        game
    }
}
