//! The Bayesian persuasion game: its validation, random generation and restrictions.

use crate::numeric::exact::{compute_common_denominator, ratio, to_float, validate_distribution};
use crate::numeric::random::Rng;
use crate::payoffs::{Payoffs, flatten_table};
use crate::{Error, Rational, Result, ensure};

/// Upper bound on the magnitude of a sender payoff, so that floating-point sums stay finite.
const MAX_SENDER_PAYOFF: f64 = 1e250;

/// A prior over states, and payoffs by action and state for the sender and each receiver type.
#[derive(Clone, Debug)]
pub struct Game {
    prior: Vec<Rational>,
    float_prior: Vec<f64>,
    /// Row-major `[action][state]`.
    float_sender: Vec<f64>,
    pub(super) sender: Payoffs,
    pub(super) receivers: Vec<Payoffs>,
}

/// The integers that define a game of [`Game::random`].
#[derive(Clone, Debug)]
pub struct RandomGameData {
    /// The unnormalised prior, with a weight from 1 to 9 for each state.
    pub prior_weights: Vec<u64>,
    /// Row-major `[player][action][state]`, where player 0 is the sender and the others are types.
    pub payoffs: Vec<u64>,
}

impl RandomGameData {
    /// Draws payoffs uniformly from `0..bound`.
    pub fn new(
        type_count: usize,
        action_count: usize,
        state_count: usize,
        bound: u64,
        seed: u64,
    ) -> Self {
        let mut rng = Rng::new(seed, 0, 0);
        let prior_weights = (0..state_count).map(|_| 1 + rng.next_below(9)).collect();
        let payoff_count = (type_count + 1) * action_count * state_count;
        Self { prior_weights, payoffs: (0..payoff_count).map(|_| rng.next_below(bound)).collect() }
    }
}

impl Game {
    /// Builds a game from `prior[state]`, `sender[action][state]` and
    /// `receivers[type][action][state]`.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Invalid`] if the shapes disagree, `prior` is not a distribution or a sender
    /// payoff exceeds 1e250 in magnitude, and [`Error::Limit`] if a table's common denominator is
    /// too large.
    pub fn new(
        prior: Vec<Rational>,
        sender: Vec<Vec<Rational>>,
        receivers: Vec<Vec<Vec<Rational>>>,
    ) -> Result<Self> {
        let (state_count, action_count, type_count) = (prior.len(), sender.len(), receivers.len());
        ensure!(state_count > 0, "prior is empty; expected a probability for each state");
        ensure!(action_count > 0, "sender is empty; expected a row of payoffs for each action");
        ensure!(type_count > 0, "receivers is empty; expected a table for each type");
        let prior = validate_distribution("prior", prior)?;
        let sender = flatten_table("sender", sender, action_count, state_count)?;
        let float_sender: Vec<f64> = sender.iter().map(to_float).collect();
        if let Some(index) = float_sender.iter().position(|payoff| payoff.abs() > MAX_SENDER_PAYOFF)
        {
            let (action, state) = (index / state_count, index % state_count);
            return Err(Error::Invalid(format!(
                "sender[{action}][{state}] is {:e}; it must be within ±{MAX_SENDER_PAYOFF:e}",
                float_sender[index]
            )));
        }
        let receivers = receivers.into_iter().enumerate().map(|(type_index, table)| {
            let name = format!("receivers[{type_index}]");
            let table = flatten_table(&name, table, action_count, state_count)?;
            compute_common_denominator(&name, &table, table.len() * type_count)?;
            Ok(Payoffs::new(&table, state_count))
        });
        compute_common_denominator("sender", &sender, sender.len())?;
        Ok(Self {
            receivers: receivers.collect::<Result<_>>()?,
            sender: Payoffs::new(&sender, state_count),
            float_prior: prior.iter().map(to_float).collect(),
            float_sender,
            prior,
        })
    }

    /// Generates a game with integer payoffs uniform in `0..bound` and a full-support prior.
    pub fn random(
        type_count: usize,
        action_count: usize,
        state_count: usize,
        bound: u64,
        seed: u64,
    ) -> Result<Self> {
        let RandomGameData { prior_weights, payoffs } =
            RandomGameData::new(type_count, action_count, state_count, bound, seed);
        let total: u64 = prior_weights.iter().sum();
        let prior = prior_weights.into_iter().map(|weight| ratio(weight, total)).collect();
        let mut payoffs = payoffs.into_iter().map(Rational::from);
        let mut take_table =
            || (0..action_count).map(|_| payoffs.by_ref().take(state_count).collect()).collect();
        Self::new(prior, take_table(), (0..type_count).map(|_| take_table()).collect())
    }

    /// The number of states (d in the paper).
    pub fn state_count(&self) -> usize {
        self.prior.len()
    }

    /// The number of actions (m in the paper).
    pub fn action_count(&self) -> usize {
        self.float_sender.len() / self.state_count()
    }

    /// The number of receiver types (n in the paper).
    pub fn type_count(&self) -> usize {
        self.receivers.len()
    }

    /// The probability of each state.
    pub fn prior(&self) -> &[Rational] {
        &self.prior
    }

    /// The probability of each state, rounded to the nearest float.
    pub fn float_prior(&self) -> &[f64] {
        &self.float_prior
    }

    /// The sender's payoffs from `action` by state, rounded to the nearest floats.
    pub fn sender_payoffs(&self, action: usize) -> &[f64] {
        &self.float_sender[action * self.state_count()..][..self.state_count()]
    }

    /// The sender's exact payoffs from `action` by state.
    pub fn exact_sender_payoffs(&self, action: usize) -> Vec<Rational> {
        (0..self.state_count()).map(|state| self.sender.original_payoff(action, state)).collect()
    }

    /// Restricts the receivers' payoffs to `states`. The new game has a uniform prior and zero
    /// sender payoffs, since only its best-response regions are meaningful.
    pub(super) fn restrict_to_states(&self, states: &[usize]) -> Result<Self> {
        let restrict = |payoffs: &Payoffs| {
            let row = |action| {
                states.iter().map(|&state| payoffs.reduced(action)[state].clone().into()).collect()
            };
            (0..self.action_count()).map(row).collect()
        };
        let prior = vec![ratio(1, states.len()); states.len()];
        let sender = vec![vec![Rational::ZERO; states.len()]; self.action_count()];
        Self::new(prior, sender, self.receivers.iter().map(restrict).collect())
    }

    /// Builds the game whose only state is `state`.
    pub(super) fn condition_on_state(&self, state: usize) -> Result<Self> {
        let restrict = |payoffs: &Payoffs| {
            (0..self.action_count())
                .map(|action| vec![payoffs.original_payoff(action, state)])
                .collect()
        };
        let receivers = self.receivers.iter().map(restrict).collect();
        Self::new(vec![Rational::ONE], restrict(&self.sender), receivers)
    }

    /// Builds the game with negated sender payoffs, which breaks ties against the original sender.
    pub(super) fn negate_sender_payoffs(&self) -> Self {
        let payoffs = (0..self.action_count()).flat_map(|action| self.exact_sender_payoffs(action));
        let sender =
            Payoffs::new(&payoffs.map(|payoff| -payoff).collect::<Vec<_>>(), self.state_count());
        let float_sender = self.float_sender.iter().map(|payoff| -payoff).collect();
        Self { sender, float_sender, ..self.clone() }
    }

    /// Builds the game that has only the receiver types in `type_indices`.
    pub(super) fn restrict_to_types(&self, type_indices: &[usize]) -> Self {
        let receivers = type_indices.iter().map(|&index| self.receivers[index].clone()).collect();
        Self { receivers, ..self.clone() }
    }
}
