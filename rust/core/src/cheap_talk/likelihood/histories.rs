//! One side's observed plays, grouped by subject, with their realised and counterfactual payoffs.

use std::sync::OnceLock;

use crate::cheap_talk::game::float::FloatGame;
use crate::cheap_talk::{Game, PlayerId};
use crate::{Result, ensure};

/// Columns with an entry for each play, sorted by subject and round.
#[derive(Clone, Copy)]
pub struct Plays<'a> {
    /// Subject i has the plays from `offsets[i]` up to `offsets[i + 1]`.
    pub offsets: &'a [usize],
    /// The index of the state.
    pub states: &'a [u32],
    /// The index of the message.
    pub messages: &'a [u32],
    /// The action, or its index if the game has finitely many. A sender's play may have NaN, for a
    /// message that got no response: the choice then counts, and nothing is learned from it.
    pub actions: &'a [f64],
    /// The index of the treatment.
    pub treatments: &'a [u32],
}

#[derive(Clone, Copy)]
pub(super) struct Play {
    pub state: u16,
    pub message: u16,
    pub treatment: u32,
    pub action: f64,
    /// The payoff of the side that is modelled, net of lying costs.
    pub reward: f64,
}

/// The plays of all subjects on one side, prepared for any number of likelihoods.
pub struct Histories {
    pub(super) exact_game: Game,
    pub(super) game: FloatGame,
    pub(super) player: PlayerId,
    pub(super) offsets: Vec<usize>,
    pub(super) plays: Vec<Play>,
    pub(super) treatment_count: usize,
    /// See [`Self::get_expected_rewards`].
    expected_rewards: OnceLock<Vec<f64>>,
}

impl Histories {
    /// Validates `plays`, and computes the payoffs of `player`.
    pub fn new(exact_game: &Game, player: PlayerId, plays: Plays) -> Result<Self> {
        let Plays { offsets, states, messages, actions, treatments } = plays;
        let (game, play_count) = (FloatGame::new(exact_game), states.len());
        ensure!(
            [messages.len(), actions.len(), treatments.len()] == [play_count; 3]
                && offsets.is_sorted()
                && offsets.last() == Some(&play_count),
            "plays has {play_count} states; its other columns must be as long, and its offsets \
             must ascend to that count"
        );
        let create_play = |index: usize| {
            let (state, message) = (states[index] as usize, messages[index] as usize);
            let action = actions[index];
            let is_valid_action = match game.action_count() {
                _ if action.is_nan() => player == PlayerId::Sender,
                Some(count) => action.fract() == 0.0 && (0.0..count as f64).contains(&action),
                None => game.find_action(action).is_some(),
            };
            let (Ok(short_state), Ok(short_message), true) = (
                u16::try_from(state),
                u16::try_from(message),
                is_valid_action && state < game.state_count && message < game.message_count,
            ) else {
                return Err(crate::Error::Invalid(format!(
                    "play {index} has state={state}, message={message} and action={action}; each \
                     must be one of the game's"
                )));
            };
            let reward = if action.is_nan() {
                action
            } else {
                game.net_payoff(player, state, message, action)
            };
            let treatment = treatments[index];
            Ok(Play { state: short_state, message: short_message, treatment, action, reward })
        };
        Ok(Self {
            plays: (0..play_count).map(create_play).collect::<Result<_>>()?,
            exact_game: exact_game.clone(),
            player,
            offsets: offsets.to_vec(),
            treatment_count: treatments.iter().max().map_or(0, |&last| last as usize + 1),
            expected_rewards: OnceLock::new(),
            game,
        })
    }

    /// The number of subjects.
    pub fn subject_count(&self) -> usize {
        self.offsets.len() - 1
    }

    /// The number of plays of all subjects.
    pub fn play_count(&self) -> usize {
        self.plays.len()
    }

    /// The size of the payoff differences that matter to the modelled side.
    pub fn payoff_scale(&self) -> f64 {
        self.game.payoff_scale(self.player).1
    }

    /// A lower bound on the payoffs of the modelled side.
    pub fn min_payoff(&self) -> f64 {
        self.game.payoff_bounds(self.player).0
    }

    /// The sender's payoff from each message in the state of `play`, averaged over the actions that
    /// followed the message in the treatment of `play`. A message that got none is taken literally.
    ///
    /// These stand for the counterfactual payoffs, since the data show one response in each play.
    pub(super) fn get_expected_rewards(&self, play: &Play) -> &[f64] {
        let FloatGame { state_count, message_count, .. } = self.game;
        let row = play.treatment as usize * state_count + usize::from(play.state);
        let table = self.expected_rewards.get_or_init(|| self.compute_expected_rewards());
        &table[row * message_count..][..message_count]
    }

    /// By treatment, state and message.
    fn compute_expected_rewards(&self) -> Vec<f64> {
        let game @ &FloatGame { state_count, message_count, .. } = &self.game;
        let literal_actions: Vec<_> =
            (0..message_count).map(|message| game.literal_action(message)).collect();
        let mut rewards = Vec::with_capacity(self.treatment_count * state_count * message_count);
        for state in (0..self.treatment_count).flat_map(|_| 0..state_count) {
            rewards.extend(literal_actions.iter().enumerate().map(|(message, &action)| {
                game.net_payoff(PlayerId::Sender, state, message, action)
            }));
        }
        let mut response_counts = vec![0.0; self.treatment_count * message_count];
        for play in self.plays.iter().filter(|play| !play.action.is_nan()) {
            let (treatment, message) = (play.treatment as usize, usize::from(play.message));
            let response_count = &mut response_counts[treatment * message_count + message];
            *response_count += 1.0;
            for state in 0..state_count {
                let mean =
                    &mut rewards[(treatment * state_count + state) * message_count + message];
                let reward = game.net_payoff(PlayerId::Sender, state, message, play.action);
                *mean += (reward - *mean) / *response_count;
            }
        }
        rewards
    }
}
