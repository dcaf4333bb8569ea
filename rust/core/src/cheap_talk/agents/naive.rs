//! The naive receiver, which takes messages at face value.

use super::AgentState;
use super::receiver::ResponseRule;
use crate::cheap_talk::game::float::FloatGame;

/// Acts as if the state were equal to the message, and never learns.
pub(crate) struct Naive<'a>(pub &'a FloatGame);

impl ResponseRule for Naive<'_> {
    fn create_state(&self) -> AgentState {
        let actions = (0..self.0.message_count).map(|message| self.0.literal_action(message));
        AgentState { actions: actions.collect(), ..AgentState::default() }
    }

    #[inline(always)]
    fn observes_sender(&self, _: u64) -> bool {
        false
    }

    #[inline(always)]
    fn update_belief(&self, _: &mut AgentState, _: usize, _: usize) {}

    fn update_action(&self, _: &mut AgentState, _: usize) {}
}
