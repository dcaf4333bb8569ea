//! An extended game in floats.

use super::{FloatGame, find_nearest_index};
use crate::cheap_talk::Game;
use crate::cheap_talk::game::StochasticMatrix;
use crate::cheap_talk::information::InformationStructure;
use crate::numeric::exact::{self, Rational, ratio, to_float};

/// The largest common denominator by which probabilities are scaled to integers.
const MAX_SCALE: u64 = 1 << 20;

/// An extended game converted to floats, for simulation.
pub(crate) struct ExtendedGame {
    /// Its likelihoods are integers times a power of two where the game's fractions are simple.
    /// Equal posteriors then give equal floats, so rounding breaks no tie between messages.
    pub structure: InformationStructure<f64>,
    /// For each sender, a game with its payoffs and the receiver's.
    pub sender_games: Vec<FloatGame>,
    /// A game whose messages are the receiver's observations. The value of one is the mean value of
    /// the senders' messages.
    pub receiver_game: FloatGame,
    /// A game whose states are a sender's observations. Only its shape and support have meaning.
    pub observation_game: FloatGame,
    /// For each observation of a sender, the feasible message that comes nearest to revealing it.
    pub truthful_messages: Vec<u32>,
    pub is_multi_sender: bool,
    pub has_infeasible_messages: bool,
}

/// The common denominator of `fractions` over the next power of two, or 1 if it is too large.
fn find_scale(fractions: impl Iterator<Item = Rational>) -> Rational {
    let mut denominator = 1;
    for fraction in fractions {
        let remainder = u32::try_from((fraction * Rational::from(denominator)).denominator());
        denominator *= u64::from(remainder.unwrap_or(u32::MAX));
        if denominator > MAX_SCALE {
            return Rational::ONE;
        }
    }
    ratio(denominator, denominator.next_power_of_two())
}

fn convert_matrix(rows: &StochasticMatrix) -> Vec<Vec<f64>> {
    let scale = find_scale(rows.iter().flatten().cloned());
    rows.iter().map(|row| row.iter().map(|entry| to_float(&(entry * &scale))).collect()).collect()
}

/// The weights of a [`NoisyStrategy`](crate::cheap_talk::information::NoisyStrategy) that explores
/// with probability `noise`. They are exact if that is a simple fraction.
pub(crate) fn compute_noise_weights(noise: f64) -> [f64; 2] {
    let fraction = exact::from_float(noise).expect("a probability is finite");
    let scale = find_scale(std::iter::once(fraction.clone()));
    [&fraction * &scale, (Rational::ONE - fraction) * scale].each_ref().map(to_float)
}

impl ExtendedGame {
    pub fn new(game: &Game) -> Self {
        let sender_games: Vec<_> = game.sender_games().iter().map(FloatGame::new).collect();
        let choice_counts = match game.feasible_messages() {
            Some(rows) => rows.iter().map(Vec::len).collect(),
            None => vec![game.message_count()],
        };
        let choice_scale =
            to_float(&find_scale(choice_counts.into_iter().map(|count| ratio(1, count))));
        let prior = sender_games[0].prior.clone();
        let structure = InformationStructure::new(game, prior, choice_scale, convert_matrix);
        Self {
            truthful_messages: list_truthful_messages(&sender_games[0], &structure),
            receiver_game: create_receiver_game(game, &sender_games[0]),
            observation_game: FloatGame::new(&game.to_observation_game()),
            structure,
            sender_games,
            is_multi_sender: game.is_multi_sender(),
            has_infeasible_messages: game.feasible_messages().is_some(),
        }
    }

    /// The index of the profile that the senders intend after each observation, if all of them make
    /// it. `greedy` is by sender and observation.
    pub fn list_greedy_profiles(&self, greedy: &[u32]) -> Vec<u32> {
        let shape = self.structure.shape;
        let encode = |observation: usize| {
            let messages = greedy[observation..].iter().step_by(shape.observation_count);
            shape.encode_profile(messages.map(|&message| message as usize)) as u32
        };
        (0..shape.observation_count).map(encode).collect()
    }
}

/// A signal stands for the state of the same rank. If the message nearest to that state is not the
/// observation's own, the feasible message that the fewest observations can send reveals the most.
fn list_truthful_messages(game: &FloatGame, structure: &InformationStructure<f64>) -> Vec<u32> {
    let observation_count = structure.shape.observation_count;
    let mut sender_counts = vec![0; game.message_count];
    structure
        .feasible_messages
        .iter()
        .flatten()
        .for_each(|&message| sender_counts[message as usize] += 1);
    let find_message = |(observation, messages): (usize, &Vec<u32>)| {
        let state = find_nearest_index(observation, observation_count, game.state_count);
        let nearest = game.truthful_message(state) as u32;
        let get_rank = |message: &u32| {
            let is_own = *message == nearest && observation_count == game.message_count;
            (!is_own, sender_counts[*message as usize], message.abs_diff(nearest))
        };
        messages.iter().copied().min_by_key(get_rank).expect("some message is feasible")
    };
    structure.feasible_messages.iter().enumerate().map(find_message).collect()
}

fn create_receiver_game(game: &Game, sender_game: &FloatGame) -> FloatGame {
    let shape = game.shape();
    if shape.receiver_observation_count() == shape.message_count {
        return FloatGame::new(game);
    }
    let compute_values = |profile| {
        let messages = shape.decode_profile(profile).into_iter();
        let total: f64 = messages.map(|message| sender_game.message_value(message)).sum();
        std::iter::repeat_n(total / shape.sender_count as f64, shape.signal_count)
    };
    FloatGame {
        message_values: (0..shape.profile_count()).flat_map(compute_values).collect(),
        spacings: None,
        signal_count: shape.signal_count,
        ..FloatGame::new(&game.to_receiver_game())
    }
}
