//! Strategy profiles, and their information and payoffs.

use std::cmp::Ordering;
use std::ops::Range;

use crate::cheap_talk::Game;
use crate::cheap_talk::equilibrium::{MessageNoise, Pooling};
use crate::cheap_talk::game::float::FloatGame;
use crate::cheap_talk::metrics::{Measures, Policy, ReceiverPolicy};
use crate::numeric::exact::to_float;

/// Measures whose relative difference is at most this are equal.
pub const RELATIVE_TOLERANCE: f64 = 1e-13;

/// A sender policy and a pure best response to it.
pub struct Profile {
    pub pooling: Pooling,
    /// The receiver's action index for each message, or `None` under the default tie rule.
    pub action_indices: Option<Vec<u32>>,
}

/// Compares two measures to within [`RELATIVE_TOLERANCE`].
pub fn compare_measures(a: f64, b: f64) -> Ordering {
    let is_close = (a - b).abs() <= RELATIVE_TOLERANCE * a.abs().max(b.abs());
    if is_close { Ordering::Equal } else { a.total_cmp(&b) }
}

/// Computes measures in one game at one noise level.
pub struct ProfileEvaluator<'a> {
    game: &'a Game,
    float_game: FloatGame,
    noise: &'a MessageNoise,
}

impl<'a> ProfileEvaluator<'a> {
    pub fn new(game: &'a Game, noise: &'a MessageNoise) -> Self {
        Self { game, float_game: FloatGame::new(game), noise }
    }

    /// Measures a policy under the default tie rule. Each state mixes evenly over its range.
    pub fn measure_policy(&self, ranges: impl Iterator<Item = (usize, Range<u32>)>) -> Measures {
        // Without noise, mixing changes no measure, so each pool's first message is enough.
        let max_count = if self.noise.level().is_zero() { 1 } else { u32::MAX };
        let ranges = ranges.map(|(state, Range { start, end })| {
            (state, start..end.min(start.saturating_add(max_count)))
        });
        let policy = Policy::from_ranges(ranges, to_float(self.noise.level()));
        Measures::compute(
            &self.float_game,
            &policy,
            &ReceiverPolicy::best_response(&self.float_game, &policy),
        )
    }

    /// Measures `profile`. `merged` is its pooling after pools with equal actions are merged.
    pub fn measure_profile(&self, profile: &Profile, merged: &Pooling) -> Measures {
        let mut measures = self.measure_policy(merged.message_ranges());
        // The choice among best responses affects only the sender's payoff.
        if let Some(action_indices) = &profile.action_indices {
            measures.sender_payoff = self.compute_sender_payoff(&profile.pooling, action_indices);
        }
        measures
    }

    fn compute_sender_payoff(&self, pooling: &Pooling, action_indices: &[u32]) -> f64 {
        let (game, noise) = (self.game, to_float(self.noise.level()));
        let table = &game.tables().expect("actions are finite").sender;
        let (states, messages) =
            (game.state_values().to_floats(), game.message_values().to_floats());
        let lying_cost = to_float(game.lying_cost());
        let compute_mean = |state: usize, range: Range<u32>| {
            let compute_payoff = |message: usize| {
                let payoff = table.get(message, action_indices[message] as usize, state);
                to_float(payoff) - lying_cost * (messages[message] - states[state]).powi(2)
            };
            range.clone().map(|message| compute_payoff(message as usize)).sum::<f64>()
                / range.len() as f64
        };
        let terms = pooling.message_ranges().map(|(state, range)| {
            let payoff = (1.0 - noise) * compute_mean(state, range)
                + noise * compute_mean(state, 0..messages.len() as u32);
            to_float(&game.prior()[state]) * payoff
        });
        terms.sum()
    }
}
