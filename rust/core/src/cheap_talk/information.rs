//! Bayes' rule and expected payoffs in an extended game, for floats and for exact numbers.
//!
//! A *likelihood* is a vector over the states, proportional to the probability of some event in
//! each. The factor is arbitrary, so that floats can be scaled to add and multiply without rounding.

use std::ops::{AddAssign, Div, Mul, Sub};

use super::Game;
use super::game::{Shape, StochasticMatrix};
use crate::{Rational, Result, TaskContext, ensure};

/// A float or a rational. The default value is zero.
pub(crate) trait Weight:
    Clone
    + Default
    + PartialOrd
    + From<u32>
    + AddAssign
    + for<'a> Sub<&'a Self, Output = Self>
    + for<'a> Mul<&'a Self, Output = Self>
    + for<'a> Div<&'a Self, Output = Self>
{
    fn is_positive(&self) -> bool {
        *self > Self::default()
    }
}

impl Weight for f64 {}
impl Weight for Rational {}

fn compute_sum<T: Weight>(terms: impl Iterator<Item = T>) -> T {
    let mut total = T::default();
    terms.for_each(|term| total += term);
    total
}

fn compute_dot<T: Weight>(left: &[T], right: &[T]) -> T {
    compute_sum(left.iter().zip(right).map(|(a, b)| a.clone() * b))
}

/// Who observes what in an extended game, and which messages each observation allows.
pub(crate) struct InformationStructure<T> {
    pub shape: Shape,
    pub prior: Vec<T>,
    /// For each observation of a sender, its feasible messages in ascending order.
    pub feasible_messages: Vec<Vec<u32>>,
    /// The probability of each observation of a sender.
    pub observation_probabilities: Vec<T>,
    /// The likelihood of each signal of a sender, unless it observes the state.
    sender_signals: Option<Vec<Vec<T>>>,
    receiver_signals: Vec<Vec<T>>,
    /// The likelihood of each message when a sender chooses uniformly among the feasible ones.
    exploration: Vec<Vec<T>>,
    /// The weight of a certain choice, on the scale of `exploration`.
    choice_scale: T,
}

impl<T: Weight> InformationStructure<T> {
    /// `convert_matrix` may multiply all entries by one positive number.
    pub fn new(
        game: &Game,
        prior: Vec<T>,
        choice_scale: T,
        convert_matrix: impl Fn(&StochasticMatrix) -> Vec<Vec<T>>,
    ) -> Self {
        let (shape, state_count) = (game.shape(), game.state_count());
        let transpose = |rows: Vec<Vec<T>>| -> Vec<Vec<T>> {
            let get_column = |signal: usize| rows.iter().map(|row| row[signal].clone()).collect();
            (0..rows[0].len()).map(get_column).collect()
        };
        let [sender_signals, receiver_signals] = [game.sender_signal(), game.receiver_signal()]
            .map(|matrix| matrix.map(&convert_matrix).map(transpose));
        let masses: Vec<T> = match &sender_signals {
            Some(signals) => signals.iter().map(|signal| compute_dot(signal, &prior)).collect(),
            None => prior.clone(),
        };
        let total_mass = compute_sum(masses.iter().cloned());
        let list_all = || vec![(0..shape.message_count as u32).collect(); shape.observation_count];
        let mut structure = Self {
            shape,
            prior,
            feasible_messages: game.feasible_messages().map_or_else(list_all, <[_]>::to_vec),
            observation_probabilities: masses.into_iter().map(|mass| mass / &total_mass).collect(),
            sender_signals,
            receiver_signals: receiver_signals
                .unwrap_or_else(|| vec![vec![T::from(1); state_count]]),
            exploration: Vec::new(),
            choice_scale,
        };
        let mut exploration = vec![vec![T::default(); state_count]; shape.message_count];
        for (observation, messages) in structure.feasible_messages.iter().enumerate() {
            let weight = structure.choice_scale.clone() / &T::from(messages.len() as u32);
            for &message in messages {
                structure.add_observation(
                    observation,
                    weight.clone(),
                    &mut exploration[message as usize],
                );
            }
        }
        structure.exploration = exploration;
        structure
    }

    pub fn is_feasible(&self, observation: usize, message: usize) -> bool {
        self.feasible_messages[observation].binary_search(&(message as u32)).is_ok()
    }

    /// Fails if a policy that sends `message` after `observation` is infeasible.
    pub fn validate_message(&self, observation: usize, message: usize) -> Result<()> {
        ensure!(
            self.is_feasible(observation, message),
            "policy[{observation}] sends message {message}, and feasible_messages[{observation}] \
             excludes it"
        );
        Ok(())
    }

    /// Adds `weight` times the likelihood of a sender's `observation` to `likelihood`.
    #[inline(always)]
    pub fn add_observation(&self, observation: usize, weight: T, likelihood: &mut [T]) {
        let Some(signals) = &self.sender_signals else { return likelihood[observation] += weight };
        for (total, probability) in likelihood.iter_mut().zip(&signals[observation]) {
            *total += weight.clone() * probability;
        }
    }

    /// Computes the likelihood of `message` from a sender that intends it with the probabilities
    /// `intended`, by observation. `weights` is as in [`NoisyStrategy`].
    #[inline(always)]
    pub fn fill_message_likelihood(
        &self,
        message: usize,
        weights: &[T; 2],
        intended: impl Iterator<Item = T>,
        likelihood: &mut [T],
    ) {
        for (entry, exploration) in likelihood.iter_mut().zip(&self.exploration[message]) {
            *entry = exploration.clone() * &weights[0];
        }
        let scale = self.choice_scale.clone() * &weights[1];
        for (observation, probability) in intended.enumerate().filter(|entry| entry.1.is_positive())
        {
            self.add_observation(observation, probability * &scale, likelihood);
        }
    }

    /// Computes the likelihood of the receiver's `signal` together with the events `factors`.
    #[inline(always)]
    pub fn fill_joint_likelihood<'a>(
        &self,
        signal: usize,
        factors: impl Iterator<Item = &'a Vec<T>>,
        joint: &mut [T],
    ) where
        T: 'a,
    {
        joint.clone_from_slice(&self.receiver_signals[signal]);
        for factor in factors {
            for (entry, factor) in joint.iter_mut().zip(factor) {
                *entry = std::mem::take(entry) * factor;
            }
        }
    }

    /// The Bayesian response to `messages` and `signal`. `likelihoods` is by sender and message.
    /// `respond` returns the best action given a likelihood, unless its event has probability zero.
    ///
    /// After such an event the receiver believes that every sender explored, which leaves what
    /// feasibility and its signal tell. If those contradict each other too, it keeps the prior.
    #[inline(always)]
    pub fn find_response<A>(
        &self,
        likelihoods: &[Vec<Vec<T>>],
        (messages, signal): (&[usize], usize),
        joint: &mut [T],
        respond: impl Fn(&[T]) -> Option<A>,
    ) -> A {
        let factors = likelihoods.iter().zip(messages).map(|(sender, &message)| &sender[message]);
        self.fill_joint_likelihood(signal, factors, joint);
        respond(joint)
            .unwrap_or_else(|| self.find_off_path_response(messages, signal, joint, &respond))
    }

    #[cold]
    fn find_off_path_response<A>(
        &self,
        messages: &[usize],
        signal: usize,
        joint: &mut [T],
        respond: &dyn Fn(&[T]) -> Option<A>,
    ) -> A {
        let factors = messages.iter().map(|&message| &self.exploration[message]);
        self.fill_joint_likelihood(signal, factors, joint);
        respond(joint).unwrap_or_else(|| {
            joint.fill(T::from(1));
            respond(joint).expect("the prior sums to one")
        })
    }

    /// The expectation of `values`, which are by state, given a sender's `observation`.
    pub fn compute_conditional_mean(&self, observation: usize, values: &[T]) -> T {
        let Some(signals) = &self.sender_signals else { return values[observation].clone() };
        let weights = signals[observation].iter().zip(&self.prior);
        let weights: Vec<T> =
            weights.map(|(likelihood, prior)| likelihood.clone() * prior).collect();
        let total = compute_sum(weights.iter().cloned());
        if total.is_positive() { compute_dot(&weights, values) / &total } else { total }
    }

    /// The probability of each signal of the receiver.
    pub fn compute_signal_probabilities(&self) -> Vec<T> {
        let scale = compute_scale(&self.receiver_signals);
        self.receiver_signals
            .iter()
            .map(|signal| compute_dot(signal, &self.prior) / &scale)
            .collect()
    }
}

/// The factor by which the `likelihoods` of a partition of the outcomes exceed probabilities.
fn compute_scale<T: Weight>(likelihoods: &[Vec<T>]) -> T {
    compute_sum(likelihoods.iter().map(|likelihood| likelihood[0].clone()))
}

/// A sender's strategy. When it explores, it chooses uniformly among the feasible messages.
pub(crate) struct NoisyStrategy<T> {
    /// The probabilities that it explores and that it does not, times a positive number.
    pub weights: [T; 2],
    /// The probabilities of the intended message, by observation and message.
    pub intended: Vec<Vec<T>>,
}

/// The best message after one observation, and what a sender gains by always intending it.
pub(crate) struct BestDeviation<T> {
    pub message: usize,
    pub gain: T,
}

/// A strategy for each sender, and the distribution of play that they imply.
pub(crate) struct StrategyProfile<'a, T> {
    pub structure: &'a InformationStructure<T>,
    pub strategies: Vec<NoisyStrategy<T>>,
    /// By sender and message.
    pub likelihoods: Vec<Vec<Vec<T>>>,
    /// For each sender, [`compute_scale`] of its likelihoods.
    pub scales: Vec<T>,
    signal_scale: T,
}

impl<'a, T: Weight> StrategyProfile<'a, T> {
    pub fn new(structure: &'a InformationStructure<T>, strategies: Vec<NoisyStrategy<T>>) -> Self {
        let compute_likelihoods = |strategy: &NoisyStrategy<T>| {
            let mut likelihoods = structure.exploration.clone();
            for (message, likelihood) in likelihoods.iter_mut().enumerate() {
                let intended = strategy.intended.iter().map(|row| row[message].clone());
                structure.fill_message_likelihood(message, &strategy.weights, intended, likelihood);
            }
            likelihoods
        };
        let likelihoods: Vec<_> = strategies.iter().map(compute_likelihoods).collect();
        let scales = likelihoods.iter().map(|sender| compute_scale(sender)).collect();
        let signal_scale = compute_scale(&structure.receiver_signals);
        Self { structure, strategies, likelihoods, scales, signal_scale }
    }

    /// The Bayesian response to each observation of the receiver. `respond` takes the first
    /// sender's message, on which payoff tables may depend, and a likelihood.
    pub fn list_responses<A>(
        &self,
        task: &TaskContext,
        respond: impl Fn(usize, &[T]) -> Option<A>,
    ) -> Result<Vec<A>> {
        let (structure, shape) = (self.structure, self.structure.shape);
        let (mut responses, mut joint) = (Vec::new(), structure.prior.clone());
        for messages in (0..shape.profile_count()).map(|profile| shape.decode_profile(profile)) {
            task.check_cancelled()?;
            responses.extend((0..shape.signal_count).map(|signal| {
                structure.find_response(
                    &self.likelihoods,
                    (&messages, signal),
                    &mut joint,
                    |joint| respond(messages[0], joint),
                )
            }));
        }
        Ok(responses)
    }

    /// For each state, the part of an expected payoff that comes from `profile`, given that `sender`
    /// sends its message of that profile. `get_payoff` takes the state, that message, and the
    /// receiver's observation.
    pub fn compute_profile_values(
        &self,
        sender: usize,
        profile: usize,
        get_payoff: &dyn Fn(usize, usize, usize) -> T,
    ) -> Vec<T> {
        let (structure, shape) = (self.structure, self.structure.shape);
        let messages = shape.decode_profile(profile);
        let others = (0..shape.sender_count).filter(|&other| other != sender);
        let scale = others
            .clone()
            .fold(self.signal_scale.clone(), |scale, other| scale * &self.scales[other]);
        let mut values = vec![T::default(); structure.prior.len()];
        let mut joint = values.clone();
        for signal in 0..shape.signal_count {
            let factors = others.clone().map(|other| &self.likelihoods[other][messages[other]]);
            structure.fill_joint_likelihood(signal, factors, &mut joint);
            let observation = profile * shape.signal_count + signal;
            for (state, weight) in joint.iter().enumerate().filter(|entry| entry.1.is_positive()) {
                values[state] += get_payoff(state, messages[sender], observation) * weight / &scale;
            }
        }
        values
    }

    /// The expected payoff by the message of `sender` and by state: the sum of
    /// [`Self::compute_profile_values`] over the other senders' messages.
    pub fn compute_message_values(
        &self,
        sender: usize,
        task: &TaskContext,
        get_payoff: &dyn Fn(usize, usize, usize) -> T,
    ) -> Result<Vec<Vec<T>>> {
        let shape = self.structure.shape;
        let mut totals = vec![vec![T::default(); self.structure.prior.len()]; shape.message_count];
        for profile in 0..shape.profile_count() {
            task.check_cancelled()?;
            let values = self.compute_profile_values(sender, profile, get_payoff);
            let row = &mut totals[shape.decode_profile(profile)[sender]];
            row.iter_mut().zip(values).for_each(|(total, value)| *total += value);
        }
        Ok(totals)
    }

    /// The expectation of `values`, which are by the message of `sender` and by state.
    pub fn compute_expectation(&self, sender: usize, values: &[Vec<T>]) -> T {
        let terms = self.likelihoods[sender].iter().zip(values).flat_map(|(likelihood, values)| {
            let states = likelihood.iter().zip(values).zip(&self.structure.prior);
            states.map(|((likelihood, value), prior)| value.clone() * likelihood * prior)
        });
        compute_sum(terms) / &self.scales[sender]
    }

    /// The best deviation of `sender` after `observation`, given its [`Self::compute_message_values`].
    /// Ties go to the lowest message. The gain is conditional on the observation.
    pub fn find_best_deviation(
        &self,
        sender: usize,
        observation: usize,
        values: &[Vec<T>],
    ) -> BestDeviation<T> {
        let NoisyStrategy { weights, intended } = &self.strategies[sender];
        let evaluate = |&message: &u32| {
            let message = message as usize;
            (message, self.structure.compute_conditional_mean(observation, &values[message]))
        };
        let options: Vec<_> =
            self.structure.feasible_messages[observation].iter().map(evaluate).collect();
        let (message, maximum) = options
            .iter()
            .fold(&options[0], |best, option| if option.1 > best.1 { option } else { best });
        let regrets = options
            .iter()
            .map(|(message, value)| (maximum.clone() - value) * &intended[observation][*message]);
        let gain = compute_sum(regrets) * &weights[1] / &compute_sum(weights.iter().cloned());
        BestDeviation { message: *message, gain }
    }
}
