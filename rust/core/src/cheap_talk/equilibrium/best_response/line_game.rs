//! Games with distance payoffs, rescaled so that the K states span the interval [0, K − 1].
//!
//! Evenly spaced states then lie at the integers, which keeps exact numbers short.

use super::{Moments, PrefixSums, TableGame};
use crate::cheap_talk::Game;
use crate::cheap_talk::channel::PosteriorWeights;
use crate::cheap_talk::game::{Distance, Loss};
use crate::numeric::exact::{Rational, ratio, to_float};
use crate::{Error, Result, ensure};

/// The method that computes the receiver's best response.
#[derive(Debug)]
pub enum ActionRule {
    /// The posterior mean, under quadratic loss.
    Mean,
    /// The midpoint of the posterior's medians, under absolute loss.
    Median,
    /// The root of a cubic, under fourth-power loss.
    Cubic,
    /// Floating-point root finding, under any other exponent.
    Numerical,
    /// Maximisation over finitely many actions, with each one's rescaled value as a float and
    /// exactly.
    Finite(Box<TableGame>, Vec<(f64, Rational)>),
}

/// The rescaled game: all the data that depend on neither the policy nor the noise.
#[derive(Debug)]
pub struct LineGame {
    pub support: PrefixSums,
    pub action_rule: ActionRule,
    /// The rescaled loss, with `loss_scale` 1 and `best_payoff` 0.
    pub distance: Distance,
    pub loss: Loss,
    pub exponent: f64,
    /// The sender's ideal action in each state.
    pub ideals: Vec<f64>,
    /// The prior's moments about its mean.
    pub prior_moments: Moments,
    /// An upper bound on the relative rounding error of any sum over the states.
    pub relative_error: f64,
    /// An upper bound on the absolute rounding error of a mean, or of a comparison of two means.
    pub absolute_error: f64,
    /// The affine map back to the game's units: value = `origin` + `step` × coordinate.
    origin: Rational,
    step: Rational,
}

impl LineGame {
    pub fn new(game: &Game, distance: &Distance) -> Self {
        let (support, values) = (PrefixSums::support(game), game.state_values());
        let prior_moments = support.compute_moments(
            support.indices(),
            support.compute_moments(support.indices(), 0.0).sums[1],
        );
        let (origin, step) = (values.get(0), values.span() * ratio(1, game.state_count() - 1));
        let biases: Vec<_> = distance.biases.iter().map(|bias| bias / &step).collect();
        let float_biases: Vec<_> = biases.iter().map(to_float).collect();
        let ideals =
            support.grid.points.iter().zip(float_biases.iter().cycle()).map(|(x, b)| x + b);
        let max_magnitude = |max: f64, number: &f64| number.abs().max(max);
        let mut magnitude = float_biases.iter().fold(0.0, max_magnitude);
        let action_rule = match (game.action_values(), distance.loss()) {
            (Some(actions), _) => {
                let coordinates = actions.iter().map(|action| (action - &origin) / &step);
                let coordinates: Vec<_> =
                    coordinates.map(|coordinate| (to_float(&coordinate), coordinate)).collect();
                magnitude +=
                    coordinates.iter().map(|coordinate| &coordinate.0).fold(0.0, max_magnitude);
                ActionRule::Finite(TableGame::new(game).into(), coordinates)
            }
            (None, Loss::Absolute) => ActionRule::Median,
            (None, Loss::Quadratic) => ActionRule::Mean,
            (None, Loss::Quartic) => ActionRule::Cubic,
            (None, Loss::Power(_)) => ActionRule::Numerical,
        };
        let state_count = game.state_count() as f64;
        let relative_error = 16.0 * (state_count + 16.0) * f64::EPSILON;
        let exponent = distance.exponent.clone();
        Self {
            ideals: ideals.collect(),
            loss: distance.loss(),
            exponent: to_float(&exponent),
            distance: Distance { exponent, biases, ..Distance::quadratic(Rational::ZERO) },
            absolute_error: relative_error * state_count + 16.0 * f64::EPSILON * magnitude,
            support,
            action_rule,
            prior_moments,
            relative_error,
            origin,
            step,
        }
    }

    /// Rescales a game that satisfies single crossing, as the connected-pool search requires. The
    /// error names the violated condition.
    pub fn for_connected_pools(game: &Game) -> Result<Self> {
        let Some(distance) = game.distance() else {
            return Err(Error::Invalid("the game has payoff tables (sender, receiver)".into()));
        };
        ensure!(game.lying_cost().is_zero(), "lying_cost is {}", to_float(game.lying_cost()));
        let line = Self::new(game, distance);
        if distance.biases.len() > 1 {
            let ideals = line.support.states.iter().map(|&state| line.ideal(state));
            ensure!(ideals.is_sorted_by(|a, b| a < b), "state + bias is not strictly increasing");
        }
        Ok(line)
    }

    /// The work units of one best response, where a posterior mean costs one.
    pub fn response_cost(&self) -> u64 {
        match &self.action_rule {
            ActionRule::Numerical => 4 * self.support.states.len() as u64,
            ActionRule::Finite(_, actions) => 1 + actions.len() as u64 / 4,
            _ => 1,
        }
    }

    /// Returns the unnormalised moments of the posterior after a message of `pool`.
    pub fn compute_posterior(&self, shares: &PosteriorWeights<f64>, pool: &Moments) -> Moments {
        let prior = self.prior_moments.shift_origin(pool.origin).sums;
        let sums = std::array::from_fn(|k| {
            shares.prior_weight * prior[k] + shares.pool_weight * pool.sums[k]
        });
        Moments { sums, ..*pool }
    }

    /// The sender's ideal action in a state.
    pub fn ideal(&self, state: usize) -> Rational {
        self.support.grid.exact_point(state) + self.distance.bias(state)
    }

    /// Converts a rescaled coordinate to the game's units.
    pub fn to_game_units(&self, coordinate: Rational) -> Rational {
        coordinate * &self.step + &self.origin
    }

    /// The payoff, in the game's units, of one unit of rescaled loss.
    pub fn payoff_unit(&self, distance: &Distance) -> Rational {
        distance.power(self.step.clone()) * &distance.loss_scale
    }
}
