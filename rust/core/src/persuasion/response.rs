//! The receivers' response models (exact, approximate and logit), and the payoffs of a scheme.
//!
//! A belief is passed as a *mass*: nonnegative integers proportional to its probabilities. A scheme
//! is passed as `joint[signal][state]`, proportional to the joint probabilities.

use serde::{Deserialize, Deserializer};
use smallvec::SmallVec;

use super::Game;
use crate::numeric::exact::{IBig, Number, divide_to_float, normalise_to_floats, ratio};
use crate::numeric::math::dot;
use crate::payoffs::{Payoffs, find_best_action};
use crate::{Rational, Result, TaskContext, ensure};

/// Logit probabilities are rounded down to multiples of `2^-PROBABILITY_BITS` in exact sums.
const PROBABILITY_BITS: i32 = 100;

/// How each receiver type selects an action given its belief.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Response {
    /// A best response. Ties are broken in the sender's favour, and then by lowest index.
    #[default]
    Exact,
    /// The sender's worst action among those within `margin` of the receiver's best payoff,
    /// exclusive. Ties are broken in the receiver's favour, and then by lowest index.
    Approximate {
        /// Positive, in the units of the receivers' payoffs.
        #[serde(deserialize_with = "deserialize_rational")]
        margin: Rational,
    },
    /// Each action with probability proportional to `exp(precision × expected payoff)`.
    Logit {
        /// Nonnegative, in the inverse units of the receivers' payoffs.
        #[serde(deserialize_with = "deserialize_rational")]
        precision: Rational,
    },
}

/// The actions and expected payoffs that a signalling scheme induces.
#[derive(Clone, Debug)]
pub struct SchemeEvaluation {
    /// The action by signal and type. For a logit receiver it is the most likely one.
    pub actions: Vec<Vec<usize>>,
    /// The sender's expected payoff against each type.
    pub sender: Vec<Rational>,
    /// The expected payoff of each type.
    pub receivers: Vec<Rational>,
}

impl Response {
    /// Selects each type's action at the belief `mass`: for a logit receiver, the most likely one.
    pub fn select_actions(&self, game: &Game, mass: &[IBig]) -> Vec<usize> {
        match self {
            Self::Exact | Self::Logit { .. } => game.select_best_responses(mass),
            Self::Approximate { margin } => game.select_worst_case_actions(margin, mass),
        }
    }

    /// Computes the row-major `[type][action]` probabilities at the belief `mass`.
    pub fn compute_probabilities(&self, game: &Game, mass: &[IBig]) -> Vec<f64> {
        if let Self::Logit { precision } = self {
            let compute = |receiver| compute_logit_probabilities(receiver, precision, mass);
            return game.receivers.iter().flat_map(compute).collect();
        }
        let one_hot =
            |selected| (0..game.action_count()).map(move |action| f64::from(action == selected));
        self.select_actions(game, mass).into_iter().flat_map(one_hot).collect()
    }

    /// Evaluates the scheme `joint` against receivers with this response.
    pub fn evaluate_scheme(
        &self,
        game: &Game,
        joint: &[Vec<IBig>],
        task: &TaskContext,
    ) -> Result<SchemeEvaluation> {
        validate_joint(game, joint)?;
        let actions = joint
            .iter()
            .map(|mass| task.check_cancelled().map(|()| self.select_actions(game, mass)));
        let actions: Vec<_> = actions.collect::<Result<_>>()?;
        let Self::Logit { precision } = self else {
            return Ok(SchemeEvaluation::from_valid_actions(game, joint, actions));
        };
        let evaluate_type = |receiver: &Payoffs| {
            // Each signal's mass is split among the actions in proportion to their probabilities.
            let mut action_masses = vec![vec![IBig::ZERO; game.state_count()]; game.action_count()];
            for mass in joint {
                task.check_cancelled()?;
                let probabilities = compute_logit_probabilities(receiver, precision, mass);
                for (action_mass, probability) in action_masses.iter_mut().zip(probabilities) {
                    let weight = IBig::from(libm::scalbn(probability, PROBABILITY_BITS) as u128);
                    action_mass.iter_mut().zip(mass).for_each(|(sum, mass)| *sum += mass * &weight);
                }
            }
            let mean =
                |payoffs| compute_mean_payoff(payoffs, action_masses.iter().enumerate(), joint);
            Ok((mean(&game.sender), mean(receiver)))
        };
        let (sender, receivers) =
            game.receivers.iter().map(evaluate_type).collect::<Result<_>>()?;
        Ok(SchemeEvaluation { actions, sender, receivers })
    }
}

impl SchemeEvaluation {
    /// Computes `[sender payoff, receiver payoff]` when the types have probabilities `weights`.
    pub fn compute_mean_payoffs(&self, weights: &[Rational]) -> [Rational; 2] {
        [&self.sender, &self.receivers].map(|payoffs| {
            let terms = payoffs.iter().zip(weights);
            terms.fold(Rational::ZERO, |sum, (payoff, weight)| sum + payoff * weight)
        })
    }

    /// Evaluates full revelation, with one signal for each state of positive prior probability.
    pub fn from_full_revelation(
        game: &Game,
        response: &Response,
        task: &TaskContext,
    ) -> Result<Self> {
        let zeros = vec![Rational::ZERO; game.type_count()];
        let mut total = Self { actions: Vec::new(), sender: zeros.clone(), receivers: zeros };
        for (state, prior) in game.prior().iter().enumerate().filter(|(_, prior)| !prior.is_zero())
        {
            let conditional = response.evaluate_scheme(
                &game.condition_on_state(state)?,
                &[vec![IBig::ONE]],
                task,
            )?;
            total.actions.extend(conditional.actions);
            let payoffs = conditional.sender.into_iter().chain(conditional.receivers);
            let sums = total.sender.iter_mut().chain(&mut total.receivers);
            sums.zip(payoffs).for_each(|(sum, payoff)| *sum += payoff * prior);
        }
        Ok(total)
    }

    /// Evaluates the scheme `joint` when the receivers take `actions[signal][type]`.
    pub fn from_actions(
        game: &Game,
        joint: &[Vec<IBig>],
        actions: Vec<Vec<usize>>,
    ) -> Result<Self> {
        validate_joint(game, joint)?;
        let (signal_count, type_count, action_count) =
            (joint.len(), game.type_count(), game.action_count());
        let row_count = actions.len();
        ensure!(
            row_count == signal_count,
            "actions has {row_count} rows; expected {signal_count}, one for each signal"
        );
        for (signal, row) in actions.iter().enumerate() {
            ensure!(
                row.len() == type_count && row.iter().all(|&action| action < action_count),
                "actions[{signal}] is {row:?}; expected {type_count} indices below {action_count}"
            );
        }
        Ok(Self::from_valid_actions(game, joint, actions))
    }

    fn from_valid_actions(game: &Game, joint: &[Vec<IBig>], actions: Vec<Vec<usize>>) -> Self {
        let evaluate_type = |(type_index, receiver): (usize, &Payoffs)| {
            let action_masses = || actions.iter().map(|row| row[type_index]).zip(joint);
            let mean = |payoffs| compute_mean_payoff(payoffs, action_masses(), joint);
            (mean(&game.sender), mean(receiver))
        };
        let (sender, receivers) = game.receivers.iter().enumerate().map(evaluate_type).collect();
        Self { actions, sender, receivers }
    }
}

impl Game {
    /// Selects each type's sender-preferred best response to the belief `mass`.
    fn select_best_responses(&self, mass: &[IBig]) -> Vec<usize> {
        let belief = normalise_to_floats(mass);
        let tolerance = compute_tolerance(mass.len());
        let select = |receiver: &Payoffs| {
            let estimate = |action| dot(receiver.scaled(action), &belief);
            let exact = |action| {
                [receiver, &self.sender]
                    .map(|payoffs| payoffs.compute_expected_payoff(action, mass))
            };
            find_best_action(self.action_count(), tolerance, estimate, exact)
        };
        self.receivers.iter().map(select).collect()
    }

    /// Selects each type's action under [`Response::Approximate`]. A type is evaluated in integers
    /// only if floats leave its action in doubt.
    fn select_worst_case_actions(&self, margin: &Rational, mass: &[IBig]) -> Vec<usize> {
        let (belief, tolerance) = (normalise_to_floats(mass), compute_tolerance(mass.len()));
        let estimate_payoffs = |payoffs: &Payoffs| -> SmallVec<f64, 32> {
            (0..self.action_count()).map(|action| dot(payoffs.scaled(action), &belief)).collect()
        };
        let sender_payoffs = estimate_payoffs(&self.sender);
        let select = |receiver: &Payoffs| {
            let payoffs = estimate_payoffs(receiver);
            let threshold =
                payoffs.iter().copied().fold(0.0, f64::max) - scale_margin(receiver, margin);
            // These include every action within the margin, and possibly some just outside it.
            let near =
                (0..payoffs.len()).filter(|&action| payoffs[action] >= threshold - tolerance);
            let min_payoff = near.clone().map(|action| sender_payoffs[action]).fold(1.0, f64::min);
            let mut worst = near.filter(|&action| sender_payoffs[action] <= min_payoff + tolerance);
            match (worst.next(), worst.next()) {
                (Some(action), None) if payoffs[action] > threshold + tolerance => action,
                _ => select_worst_case_action(receiver, &self.sender, margin, mass),
            }
        };
        self.receivers.iter().map(select).collect()
    }

    /// Finds the sender-preferred best response of type `type_index` when it knows `state`.
    pub(super) fn find_full_information_response(&self, type_index: usize, state: usize) -> usize {
        let receiver = &self.receivers[type_index];
        let estimate = |action| receiver.scaled(action)[state];
        let exact =
            |action| [receiver, &self.sender].map(|payoffs| payoffs.reduced(action)[state].clone());
        find_best_action(self.action_count(), 2.0 * f64::EPSILON, estimate, exact)
    }
}

/// A bound on the rounding error in a difference of two expected scaled payoffs.
fn compute_tolerance(state_count: usize) -> f64 {
    8.0 * (state_count + 8) as f64 * f64::EPSILON
}

/// Converts `margin` to the units of the scaled payoffs of `receiver`. Losses are at most one in
/// those units, so the result is capped at two.
pub(super) fn scale_margin(receiver: &Payoffs, margin: &Rational) -> f64 {
    let denominator = (&receiver.unit * margin.denominator()) << receiver.bits;
    divide_to_float(&(margin.numerator() * &receiver.scale), &denominator).min(2.0)
}

/// Finds all best responses of `receiver` to the belief `mass`.
pub(super) fn find_best_responses(receiver: &Payoffs, mass: &[IBig]) -> Vec<usize> {
    let losses = compute_losses(receiver, mass);
    (0..losses.len()).filter(|&action| losses[action].is_zero()).collect()
}

/// Finds the actions whose expected loss to `receiver` at the belief `mass` is below `margin`.
pub(super) fn find_approximate_responses(
    receiver: &Payoffs,
    margin: &Rational,
    mass: &[IBig],
) -> Vec<usize> {
    let losses = compute_losses(receiver, mass);
    let factor = &receiver.unit * margin.denominator();
    let threshold = margin.numerator() * &receiver.scale * mass.iter().sum::<IBig>();
    (0..losses.len()).filter(|&action| &losses[action] * &factor < threshold).collect()
}

/// Computes each action's loss relative to a best response, in reduced payoffs weighted by `mass`.
fn compute_losses(receiver: &Payoffs, mass: &[IBig]) -> Vec<IBig> {
    let payoffs: Vec<_> = (0..receiver.action_count())
        .map(|action| receiver.compute_expected_payoff(action, mass))
        .collect();
    let max_payoff = payoffs.iter().max().expect("a game has at least one action");
    payoffs.iter().map(|payoff| max_payoff - payoff).collect()
}

/// Selects the action of [`Response::Approximate`] in integers.
fn select_worst_case_action(
    receiver: &Payoffs,
    sender: &Payoffs,
    margin: &Rational,
    mass: &[IBig],
) -> usize {
    find_approximate_responses(receiver, margin, mass)
        .into_iter()
        .min_by_key(|&action| {
            (
                sender.compute_expected_payoff(action, mass),
                -receiver.compute_expected_payoff(action, mass),
            )
        })
        .expect("a best response has zero loss, and margin is positive")
}

/// Computes the softmax from exact losses, so it is accurate for any `precision`.
fn compute_logit_probabilities(
    receiver: &Payoffs,
    precision: &Rational,
    mass: &[IBig],
) -> Vec<f64> {
    let (numerator, denominator) = (precision * receiver.reduced_unit()).into_parts();
    let denominator = denominator * mass.iter().sum::<IBig>();
    let weight = |loss: &IBig| libm::exp(-divide_to_float(&(loss * &numerator), &denominator));
    let weights: Vec<_> = compute_losses(receiver, mass).iter().map(weight).collect();
    let total: f64 = weights.iter().sum();
    weights.into_iter().map(|weight| weight / total).collect()
}

/// Computes a player's expected payoff in the game's units, given `(action, mass)` pairs whose
/// masses have the same distribution over states as `joint`.
fn compute_mean_payoff<'a>(
    payoffs: &Payoffs,
    action_masses: impl Iterator<Item = (usize, &'a Vec<IBig>)>,
    joint: &[Vec<IBig>],
) -> Rational {
    let (mut reduced_sum, mut action_total) = (IBig::ZERO, IBig::ZERO);
    for (action, mass) in action_masses {
        reduced_sum += payoffs.compute_expected_payoff(action, mass);
        action_total += mass.iter().sum::<IBig>();
    }
    let joint_total: IBig = joint.iter().flatten().sum();
    let offset_terms = joint.iter().flat_map(|mass| mass.iter().zip(&payoffs.offset));
    let offset_sum: IBig = offset_terms.map(|(mass, offset)| mass * offset).sum();
    ratio(
        offset_sum * &action_total + reduced_sum * &payoffs.unit * &joint_total,
        joint_total * action_total * &payoffs.scale,
    )
}

/// Checks that `joint` has at least one signal, and a nonzero mass of the right length for each.
pub(super) fn validate_joint(game: &Game, joint: &[Vec<IBig>]) -> Result<()> {
    ensure!(!joint.is_empty(), "joint is empty; expected a row for each signal");
    let state_count = game.state_count();
    for (signal, mass) in joint.iter().enumerate() {
        let length = mass.len();
        ensure!(
            length == state_count,
            "joint[{signal}] has {length} entries; expected {state_count}, one for each state"
        );
        let is_sent = mass.iter().any(|entry| !entry.is_zero());
        ensure!(is_sent, "joint[{signal}] is all zeros; expected a positive total");
    }
    Ok(())
}

fn deserialize_rational<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> std::result::Result<Rational, D::Error> {
    Number::deserialize(deserializer).map(|number| number.0)
}
