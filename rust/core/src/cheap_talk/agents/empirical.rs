//! The empirical receiver, whose beliefs are exponential moving averages of the observed states.

use super::AgentState;
use super::receiver::ResponseRule;
use crate::cheap_talk::game::float::FloatGame;

/// Keeps quantities that tend to zero out of the subnormal range.
const MIN_MAGNITUDE: f64 = 1e-100;

/// Best-responds to a belief for each message, which moves by `rate` toward each observed state.
/// Under quadratic loss only the belief's mean matters, and only the mean is stored.
pub(crate) struct Empirical<'a> {
    pub game: &'a FloatGame,
    pub rate: f64,
    pub credulous: bool,
}

impl ResponseRule for Empirical<'_> {
    fn create_state(&self) -> AgentState {
        let (game, messages) = (self.game, 0..self.game.message_count);
        let actions = match self.credulous {
            true => messages.clone().map(|message| game.literal_action(message)).collect(),
            false => game.compute_off_path_actions(0.0),
        };
        let create_belief = |message| match self.credulous {
            true => game.create_point_belief(game.literal_state(message)),
            false => game.prior.clone(),
        };
        let values = match game.is_quadratic() {
            true => actions.clone(),
            false => messages.flat_map(create_belief).collect(),
        };
        AgentState { values, actions, ..AgentState::default() }
    }

    #[inline(always)]
    fn observes_sender(&self, _: u64) -> bool {
        false
    }

    #[inline(always)]
    fn update_belief(&self, state: &mut AgentState, message: usize, true_state: usize) {
        let game = self.game;
        if game.is_quadratic() {
            let mean = &mut state.values[message];
            *mean += ((game.state_value(true_state) + MIN_MAGNITUDE) - *mean) * self.rate;
        } else {
            let belief = &mut state.values[message * game.state_count..][..game.state_count];
            for weight in belief.iter_mut() {
                *weight = if *weight > MIN_MAGNITUDE { *weight * (1.0 - self.rate) } else { 0.0 };
            }
            belief[true_state] += self.rate;
        }
        self.update_action(state, message);
    }

    #[inline(always)]
    fn update_action(&self, state: &mut AgentState, message: usize) {
        let &FloatGame { state_count, ref responder, .. } = self.game;
        state.actions[message] = if self.game.is_quadratic() {
            state.values[message]
        } else {
            let belief = &state.values[message * state_count..][..state_count];
            responder.compute_action_for_belief(message, belief)
        };
    }
}
