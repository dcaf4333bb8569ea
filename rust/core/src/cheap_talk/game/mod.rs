//! The stage game, in exact numbers.

mod distance;
mod extension;
mod extension_spec;
pub(crate) mod float;
mod points;
mod power_loss;
mod spec;
mod tables;

use std::sync::Arc;

use serde::Deserialize;

pub use distance::Distance;
pub(crate) use distance::Loss;
pub use extension::{Extension, Shape, StochasticMatrix};
pub use points::Points;
pub(crate) use power_loss::minimize_power_loss;
pub use spec::GameSpec;
pub use tables::{PayoffTable, PayoffTables};

use crate::Result;
use crate::numeric::exact::{Rational, ratio};

/// A game in which a sender sees the state and sends a message, and a receiver then acts.
///
/// Its payoffs come from a [`Distance`], from [`PayoffTables`], or from a distance that finitely
/// many actions turn into tables. It may have an [`Extension`]. It is read from JSON as a
/// [`GameSpec`].
#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(try_from = "GameSpec")]
pub struct Game {
    prior: Vec<Rational>,
    states: Points,
    messages: Points,
    actions: Option<Points>,
    distance: Option<Distance>,
    tables: Option<PayoffTables>,
    lying_cost: Rational,
    extension: Option<Arc<Extension>>,
}

impl Game {
    /// The paper's game: a uniform prior on [0, 1], quadratic loss, and a message for each state.
    pub fn uniform_quadratic(state_count: usize, bias: Rational) -> Result<Self> {
        let values = Points::UnitInterval(state_count).validate("states", 2)?;
        let distance = Some(Distance::quadratic(bias));
        Ok(Self {
            prior: vec![ratio(1, state_count); state_count],
            states: values.clone(),
            messages: values,
            actions: None,
            distance,
            tables: None,
            lying_cost: Rational::ZERO,
            extension: None,
        })
    }

    /// The number of states.
    pub fn state_count(&self) -> usize {
        self.states.count()
    }

    /// The number of messages.
    pub fn message_count(&self) -> usize {
        self.messages.count()
    }

    /// The number of actions, or `None` for real actions.
    pub fn action_count(&self) -> Option<usize> {
        self.actions.as_ref().map(Points::count)
    }

    /// The value of each state.
    pub fn state_values(&self) -> &Points {
        &self.states
    }

    /// The value of each message.
    pub fn message_values(&self) -> &Points {
        &self.messages
    }

    /// The value of each action, or `None` for real actions. With tables they default to indices.
    pub fn action_values(&self) -> Option<&Points> {
        self.actions.as_ref()
    }

    /// The probability of each state.
    pub fn prior(&self) -> &[Rational] {
        &self.prior
    }

    /// The states of positive probability.
    pub fn support(&self) -> Vec<usize> {
        (0..self.state_count()).filter(|&state| !self.prior[state].is_zero()).collect()
    }

    /// The distance payoffs, or `None` if the game is defined by tables.
    pub fn distance(&self) -> Option<&Distance> {
        self.distance.as_ref()
    }

    /// The payoffs before lying costs, if there are finitely many actions.
    pub fn tables(&self) -> Option<&PayoffTables> {
        self.tables.as_ref()
    }

    /// Whether actions are real numbers and the loss is quadratic.
    pub fn is_quadratic(&self) -> bool {
        let exponent = self.distance().and_then(Distance::integer_exponent);
        self.actions.is_none() && exponent == Some(2)
    }

    /// The coefficient of (message − state)² in the sender's cost.
    pub fn lying_cost(&self) -> &Rational {
        &self.lying_cost
    }

    /// Whether every message is feasible, and no payoff depends on it.
    pub fn is_cheap_talk(&self) -> bool {
        self.lying_cost.is_zero()
            && self.feasible_messages().is_none()
            && !self.tables().is_some_and(PayoffTables::depend_on_message)
    }
}
