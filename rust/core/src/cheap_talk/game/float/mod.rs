//! The stage game in floats: its states, messages and actions. `payoffs.rs` has the payoffs.

mod extended;
mod payoffs;

pub(crate) use self::extended::{ExtendedGame, compute_noise_weights};
use self::payoffs::PayoffForm;
pub(crate) use self::payoffs::{QuadraticPayoff, compute_lying_cost, compute_quadratic_payoff};
use super::Points;
use crate::cheap_talk::Game;
use crate::cheap_talk::response::Responder;
use crate::numeric::exact::to_float;

/// One of the two players.
#[derive(Clone, Copy, serde::Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum PlayerId {
    /// The player that observes the state.
    Sender,
    /// The player that acts.
    Receiver,
}

/// A game converted to floats, for simulation.
///
/// An action is a float: the real number itself, or its index if there are finitely many.
pub(crate) struct FloatGame {
    pub state_count: usize,
    pub message_count: usize,
    pub prior: Vec<f64>,
    pub responder: Responder,
    state_values: Vec<f64>,
    message_values: Vec<f64>,
    action_values: Option<Vec<f64>>,
    /// The sender's bias in each state, unless the game was given by tables.
    biases: Option<Vec<f64>>,
    /// The distances between neighbouring states and messages, if both are spread over [0, 1].
    spacings: Option<[f64; 2]>,
    /// The number of consecutive messages that differ only in the receiver's signal. It is 1
    /// except in [`ExtendedGame::receiver_game`].
    signal_count: usize,
    pub lying_cost: f64,
    form: PayoffForm,
    /// By player: the mean and the variance of its ideal action's distance from the mean state.
    ideal_moments: [(f64, f64); 2],
    scales: [(f64, f64); 2],
}

fn compute_spacing(count: usize) -> f64 {
    1.0 / (count - 1) as f64
}

/// The index among `to` evenly spaced points that lies nearest to `index` among `from`.
fn find_nearest_index(index: usize, from: usize, to: usize) -> usize {
    (2 * index * (to - 1) + from - 1) / (2 * (from - 1))
}

/// The index of the ascending value that lies nearest to `point`. Of two, it is the higher.
fn find_nearest_value(values: &[f64], point: f64) -> usize {
    let above = values.partition_point(|&value| value < point).min(values.len() - 1);
    above - usize::from(above > 0 && point - values[above - 1] < values[above] - point)
}

impl FloatGame {
    pub fn new(game: &Game) -> Self {
        let (states, messages) = (game.state_count(), game.message_count());
        let values = [game.state_values(), game.message_values()];
        let is_unit_grid = values.iter().all(|values| matches!(values, Points::UnitInterval(_)));
        let biases = game.distance().map(|loss| (0..states).map(|x| to_float(loss.bias(x))));
        let mut float_game = Self {
            state_count: states,
            message_count: messages,
            prior: game.prior().iter().map(to_float).collect(),
            responder: Responder::new(game),
            state_values: values[0].to_floats(),
            message_values: values[1].to_floats(),
            action_values: game
                .action_values()
                .map(|all| all.iter().map(|y| to_float(&y)).collect()),
            biases: biases.map(Iterator::collect),
            spacings: is_unit_grid.then(|| [states, messages].map(compute_spacing)),
            signal_count: 1,
            lying_cost: to_float(game.lying_cost()),
            form: PayoffForm::new(game),
            ideal_moments: Default::default(),
            scales: Default::default(),
        };
        let players = [PlayerId::Sender, PlayerId::Receiver];
        float_game.ideal_moments = players.map(|player| float_game.compute_ideal_moments(player));
        float_game.scales = players.map(|player| float_game.compute_payoff_scale(game, player));
        float_game
    }

    /// Whether the sender's ideal action differs from the receiver's.
    pub fn is_biased(&self) -> bool {
        self.biases.iter().flatten().any(|&bias| bias != 0.0)
    }

    /// A state in the game's units.
    #[inline(always)]
    pub fn state_value(&self, state: usize) -> f64 {
        self.state_values[state]
    }

    /// A message in the game's units.
    pub fn message_value(&self, message: usize) -> f64 {
        self.message_values[message]
    }

    /// An action in the game's units.
    pub fn action_value(&self, action: f64) -> f64 {
        self.action_values.as_ref().map_or(action, |values| values[action as usize])
    }

    /// The action whose value is `value`, if the game has one and its payoffs do not overflow.
    pub fn find_action(&self, value: f64) -> Option<f64> {
        let Some(values) = &self.action_values else {
            let is_near = (value - self.state_values[0]).abs() <= 1e6 * self.span();
            return (is_near && self.gross_payoff(PlayerId::Receiver, 0, 0, value) > -1e100)
                .then_some(value);
        };
        let index = find_nearest_value(values, value);
        let size = values[0].abs().max(values[values.len() - 1].abs());
        ((values[index] - value).abs() <= 1e-12 * size).then_some(index as f64)
    }

    /// The number of actions, unless any real number is one.
    pub fn action_count(&self) -> Option<usize> {
        self.action_values.as_ref().map(Vec::len)
    }

    /// The action that the receiver's choice number `index` out of `count` stands for. Real actions
    /// are evenly spaced from the lowest state to the highest.
    pub fn grid_action(&self, index: usize, count: usize) -> f64 {
        match self.action_values {
            Some(_) => index as f64,
            None => self.state_values[0] + index as f64 * (self.span() * compute_spacing(count)),
        }
    }

    /// [`Self::grid_action`] for each of `count` choices.
    pub fn create_action_grid(&self, count: usize) -> Vec<f64> {
        (0..count).map(|index| self.grid_action(index, count)).collect()
    }

    /// The smallest distance between two actions, or between two states if actions are real.
    pub fn action_resolution(&self) -> f64 {
        let values = self.action_values.as_ref().unwrap_or(&self.state_values);
        values.array_windows().map(|[low, high]| high - low).fold(f64::MAX, f64::min)
    }

    /// The highest state minus the lowest.
    fn span(&self) -> f64 {
        self.responder.span
    }

    /// The largest absolute value of a state.
    fn magnitude(&self) -> f64 {
        self.state_values[0].abs().max((self.state_values[0] + self.span()).abs())
    }

    /// Whether a message's value says which state it stands for. Otherwise its rank does.
    fn is_read_by_value(&self) -> bool {
        self.spacings.is_none() && (self.biases.is_some() || self.lying_cost > 0.0)
    }

    /// The message that comes nearest to the truth in a state.
    pub fn truthful_message(&self, state: usize) -> usize {
        match self.is_read_by_value() {
            true => find_nearest_value(&self.message_values, self.state_values[state]),
            false => find_nearest_index(state, self.state_count, self.message_count),
        }
    }

    /// The index among `count` evenly spaced points that has the rank of `message`.
    fn rescale_message(&self, message: usize, count: usize) -> usize {
        find_nearest_index(
            message / self.signal_count,
            self.message_count / self.signal_count,
            count,
        )
    }

    /// The state that a message comes nearest to naming.
    pub fn literal_state(&self, message: usize) -> usize {
        match self.is_read_by_value() {
            true => find_nearest_value(&self.state_values, self.message_values[message]),
            false => self.rescale_message(message, self.state_count),
        }
    }

    /// The receiver's choice out of `count` that comes nearest to a message.
    pub fn literal_choice(&self, message: usize, count: usize) -> usize {
        let value = self.message_values[message];
        match &self.action_values {
            Some(values) if self.biases.is_some() => find_nearest_value(values, value),
            None if self.is_read_by_value() => {
                let steps = (value - self.state_values[0]) / (self.span() * compute_spacing(count));
                (steps.round() as usize).min(count - 1)
            }
            _ => self.rescale_message(message, count),
        }
    }

    /// The best action for a receiver who believes a message.
    pub fn literal_action(&self, message: usize) -> f64 {
        let Some(count) = self.action_count() else { return self.message_values[message] };
        let state = self.literal_state(message);
        if self.biases.is_some() && self.state_values[state] != self.message_values[message] {
            return self.literal_choice(message, count) as f64;
        }
        self.responder.compute_action_for_belief(message, &self.create_point_belief(state))
    }

    /// The belief that puts all its mass on `state`.
    pub fn create_point_belief(&self, state: usize) -> Vec<f64> {
        (0..self.state_count).map(|other| f64::from(other == state)).collect()
    }

    /// The Bayesian receiver's action after each message, when no state intends to send it.
    pub fn compute_off_path_actions(&self, noise: f64) -> Vec<f64> {
        let compute_action =
            |message| self.responder.compute_best_action(message, noise, std::iter::empty());
        match self.tables_depend_on_message() {
            true => (0..self.message_count).map(compute_action).collect(),
            false => vec![compute_action(0); self.message_count],
        }
    }

    /// Whether actions have values, and are not only the indices of rows of the tables.
    pub fn has_action_values(&self) -> bool {
        let are_indices =
            |values: &Vec<f64>| (0..).zip(values).all(|(index, &value)| f64::from(index) == value);
        self.biases.is_some() || !self.action_values.as_ref().is_some_and(are_indices)
    }

    /// A bound on the rounding error of a posterior mean.
    pub fn action_rounding_error(&self) -> f64 {
        1e-14 * self.magnitude()
    }
}
