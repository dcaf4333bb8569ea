//! Lying costs, in the units in which the sender's payoffs are compared.

use crate::cheap_talk::Game;
use crate::cheap_talk::game::Points;
use crate::numeric::exact::{Rational, to_float};

#[derive(Debug)]
pub struct LyingCosts {
    coefficient: f64,
    exact_coefficient: Rational,
    exact_states: Points,
    exact_messages: Points,
    states: Vec<f64>,
    messages: Vec<f64>,
}

impl LyingCosts {
    /// Returns `None` if `lying_cost` is zero. `unit` is the payoff of one unit of comparison.
    pub fn new(game: &Game, unit: &Rational) -> Option<Self> {
        let exact_coefficient =
            Some(game.lying_cost() / unit).filter(|coefficient| !coefficient.is_zero())?;
        Some(Self {
            coefficient: to_float(&exact_coefficient),
            exact_coefficient,
            exact_states: game.state_values().clone(),
            exact_messages: game.message_values().clone(),
            states: game.state_values().to_floats(),
            messages: game.message_values().to_floats(),
        })
    }

    /// Returns the cost of `messages[0]` minus that of `messages[1]`, and a bound on its error.
    pub fn estimate_difference(&self, state: usize, messages: [u32; 2]) -> (f64, f64) {
        let state = self.states[state];
        let [first, second] = messages.map(|message| self.messages[message as usize]);
        let magnitude = state.abs() + first.abs() + second.abs();
        let difference = self.coefficient * (first - second) * (first + second - 2.0 * state);
        (difference, 32.0 * f64::EPSILON * self.coefficient * magnitude * magnitude)
    }

    /// Returns the cost of `messages[0]` minus that of `messages[1]`, exactly.
    pub fn compute_difference(&self, state: usize, messages: [u32; 2]) -> Rational {
        let state_value = self.exact_states.get(state);
        let [first, second] =
            messages.map(|m| (self.exact_messages.get(m as usize) - &state_value).pow(2));
        &self.exact_coefficient * (first - second)
    }
}
