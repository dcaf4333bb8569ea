//! The Bayesian receiver, which observes the sender's strategy and best-responds to it.

use super::AgentState;
use super::receiver::ResponseRule;
use super::strategy::{IntendedMessages, Strategy};
use crate::cheap_talk::game::float::FloatGame;

/// Observes the strategy once in `every` periods, and in between repeats its last response.
pub(crate) struct Bayesian<'a> {
    pub game: &'a FloatGame,
    pub every: u64,
}

/// The best action after `message`, under the posterior that Bayes' rule gives for `sender`.
#[inline(always)]
pub(crate) fn compute_best_response(game: &FloatGame, sender: Strategy, message: usize) -> f64 {
    if !game.is_quadratic() {
        return compute_general_response(game, sender, message);
    }
    let sums = match sender.intended {
        IntendedMessages::Pure { pools, .. } => pools[message].sums,
        IntendedMessages::Mixed(policy) => policy.sum_terms(&game.responder, message),
    };
    game.responder.posterior_mean(sender.noise).evaluate(sums)
}

#[inline(never)]
fn compute_general_response(game: &FloatGame, sender: Strategy, message: usize) -> f64 {
    match sender.intended {
        IntendedMessages::Pure { messages, .. } => {
            let likelihoods = messages.iter().map(|&sent| f64::from(sent as usize == message));
            game.responder.compute_best_action(message, sender.noise, likelihoods.enumerate())
        }
        IntendedMessages::Mixed(policy) => {
            let likelihoods =
                (0..game.state_count).map(|state| (state, policy.get_probability(state, message)));
            game.responder.compute_best_action(message, sender.noise, likelihoods)
        }
    }
}

impl Bayesian<'_> {
    /// Sets the action after each message to the best response to `sender`.
    #[inline(never)]
    pub fn update_actions(&self, actions: &mut [f64], sender: Strategy) {
        if let (IntendedMessages::Pure { pools, .. }, true) =
            (sender.intended, self.game.is_quadratic())
        {
            let mean = self.game.responder.posterior_mean(sender.noise);
            let pairs = actions.iter_mut().zip(pools);
            return pairs.for_each(|(action, pool)| *action = mean.evaluate(pool.sums));
        }
        for (message, action) in actions.iter_mut().enumerate() {
            *action = compute_best_response(self.game, sender, message);
        }
    }
}

impl ResponseRule for Bayesian<'_> {
    fn create_state(&self) -> AgentState {
        let stored_count = if self.every == 1 { 0 } else { self.game.message_count };
        AgentState { actions: vec![0.0; stored_count], ..AgentState::default() }
    }

    #[inline(always)]
    fn observes_sender(&self, age: u64) -> bool {
        self.every == 1 || age.is_multiple_of(self.every)
    }

    #[inline(always)]
    fn select_action(
        &self,
        state: &mut AgentState,
        message: usize,
        sender: Option<Strategy>,
    ) -> f64 {
        match sender {
            Some(sender) if self.every == 1 => {
                return compute_best_response(self.game, sender, message);
            }
            Some(sender) => self.update_actions(&mut state.actions, sender),
            None => {}
        }
        state.actions[message]
    }

    /// Its beliefs come from the observed strategy, not from experience.
    fn update_belief(&self, _: &mut AgentState, _: usize, _: usize) {}

    fn update_action(&self, _: &mut AgentState, _: usize) {}
}
