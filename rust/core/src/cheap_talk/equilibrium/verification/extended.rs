//! The exact equilibrium check of an extended game, and each sender's profitable deviations.

use rustc_hash::FxHashMap;

use super::{ExactPolicy, SenderDeviation};
use crate::cheap_talk::Game;
use crate::cheap_talk::equilibrium::{MessageNoise, OffPath};
use crate::cheap_talk::game::float::{FloatGame, PlayerId};
use crate::cheap_talk::information::{
    InformationStructure, NoisyStrategy, StrategyProfile, Weight,
};
use crate::numeric::exact::{self, Rational};
use crate::{Error, Result, TaskContext, ensure};

/// Where an action is computed in floats, gains below this share of the payoff scale do not count.
const RELATIVE_TOLERANCE: f64 = 1e-12;

/// An action of the receiver.
#[derive(Clone)]
enum Action {
    Real(Rational),
    Index(usize),
}

/// Returns for each sender the best message of each observation that gains by one, against the other
/// senders and the Bayesian receiver, who follows the default tie rule. `state` is the observation.
///
/// `policies` has for each sender and observation the messages with their probabilities. Noise is
/// uniform over the feasible messages. `limit` bounds the number of terms that are evaluated.
///
/// Under [`OffPath::Free`] the belief after messages of probability zero may also be that of one
/// observation that allows them, or that after other messages whose senders could have sent them.
pub fn check_extended_policies(
    game: &Game,
    policies: Vec<Vec<Vec<(u32, Rational)>>>,
    noise: &MessageNoise,
    limit: u64,
    task: &TaskContext,
) -> Result<Vec<Vec<SenderDeviation>>> {
    let (shape, policy_count) = (game.shape(), policies.len());
    ensure!(
        policy_count == shape.sender_count,
        "policy has {policy_count} entries; expected {}, one for each sender",
        shape.sender_count
    );
    let signal_terms =
        game.sender_signal().map_or(1, |_| shape.observation_count) * shape.message_count;
    let terms_by_state = shape.receiver_observation_count() + signal_terms;
    let mut budget = TermBudget { limit, spent: 0 };
    budget.spend(terms_by_state * game.state_count() * shape.sender_count)?;
    let structure =
        InformationStructure::new(game, game.prior().to_vec(), Rational::ONE, Vec::clone);
    let observation_game = game.to_observation_game();
    let convert_policy = |rows| {
        let intended =
            ExactPolicy::new(&observation_game, rows, limit)?.to_dense(shape.message_count);
        for (observation, row) in intended.iter().enumerate() {
            let mut messages = (0..row.len()).filter(|&message| row[message].is_positive());
            messages.try_for_each(|message| structure.validate_message(observation, message))?;
        }
        Ok(NoisyStrategy {
            weights: [noise.level().clone(), Rational::ONE - noise.level()],
            intended,
        })
    };
    let strategies = policies.into_iter().map(convert_policy).collect::<Result<_>>()?;
    let mut checker =
        ExtendedChecker::new(game, StrategyProfile::new(&structure, strategies), task)?;
    let has_deviation = checker.list_deviations()?.iter().any(|deviations| !deviations.is_empty());
    if has_deviation && noise.off_path() == OffPath::Free {
        checker.deter_deviations(&mut budget)?;
    }
    checker.list_deviations()
}

struct TermBudget {
    limit: u64,
    spent: u64,
}

impl TermBudget {
    fn spend(&mut self, term_count: usize) -> Result<()> {
        self.spent += term_count as u64;
        if self.spent > self.limit {
            return Err(Error::Limit(format!(
                "the check evaluates {} or more terms, which exceeds limit={}; raise limit, or use \
                 measure for gains in floats",
                self.spent, self.limit
            )));
        }
        Ok(())
    }
}

/// An incentive constraint: a sender, its observation, and the message to which it may deviate.
type Constraint = (usize, usize, usize);

struct ExtendedChecker<'a> {
    game: &'a Game,
    float_game: FloatGame,
    profile: StrategyProfile<'a, Rational>,
    task: &'a TaskContext,
    tolerance: Rational,
    /// The receiver's action after each of its observations.
    responses: Vec<Action>,
    /// Expected payoffs by sender, message and state.
    values: Vec<Vec<Vec<Rational>>>,
}

impl<'a> ExtendedChecker<'a> {
    fn new(
        game: &'a Game,
        profile: StrategyProfile<'a, Rational>,
        task: &'a TaskContext,
    ) -> Result<Self> {
        let float_game = FloatGame::new(game);
        let is_exact = game.is_quadratic() || game.tables().is_some();
        let tolerance = RELATIVE_TOLERANCE * float_game.payoff_scale(PlayerId::Sender).1;
        let tolerance = if is_exact { Rational::ZERO } else { exact::from_float(tolerance)? };
        let (responses, values) = (Vec::new(), Vec::new());
        let mut checker = Self { game, float_game, profile, task, tolerance, responses, values };
        checker.responses = checker
            .profile
            .list_responses(task, |message, joint| checker.find_best_action(message, joint))?;
        for sender in 0..game.shape().sender_count {
            let values = checker.profile.compute_message_values(
                sender,
                task,
                &checker.create_payoff(sender),
            )?;
            checker.values.push(values);
        }
        Ok(checker)
    }

    /// The best action given an event of this `likelihood`, unless it has probability zero.
    fn find_best_action(&self, message: usize, likelihood: &[Rational]) -> Option<Action> {
        let masses: Vec<_> = likelihood.iter().zip(self.game.prior()).map(|(a, b)| a * b).collect();
        let (masses, _) = exact::clear_denominators(&masses);
        let total = Some(masses.iter().sum::<exact::IBig>()).filter(|total| !total.is_zero())?;
        if self.game.is_quadratic() {
            let terms = masses.into_iter().zip(self.game.state_values().iter());
            let moment =
                terms.fold(Rational::ZERO, |sum, (mass, value)| sum + value * Rational::from(mass));
            return Some(Action::Real(moment / Rational::from(total)));
        }
        let weights = exact::normalise_to_floats(&masses);
        let action =
            self.float_game.responder.maximize_expected_payoff(message, &weights, || masses);
        Some(match self.game.tables() {
            Some(_) => Action::Index(action as usize),
            None => Action::Real(exact::from_float(action).expect("an action is finite")),
        })
    }

    /// The payoff of `sender` by state, its message and the receiver's observation.
    fn create_payoff(&self, sender: usize) -> impl Fn(usize, usize, usize) -> Rational {
        let game = &self.game.sender_games()[sender];
        move |state, message, observation| {
            let value = game.state_values().get(state);
            let lying_cost =
                (game.message_values().get(message) - &value).pow(2) * game.lying_cost();
            let payoff = match (&self.responses[observation], game.tables(), game.distance()) {
                (Action::Index(action), Some(tables), _) => {
                    tables.sender.get(message, *action, state).clone()
                }
                (Action::Real(action), _, Some(distance)) => {
                    distance.payoff(action - value - distance.bias(state))
                }
                _ => unreachable!("an action is an index exactly if the game has tables"),
            };
            payoff - lying_cost
        }
    }

    /// The observations of positive probability.
    fn list_observations(&self) -> impl Iterator<Item = usize> + use<'a> {
        let probabilities = &self.profile.structure.observation_probabilities;
        (0..probabilities.len()).filter(|&observation| probabilities[observation].is_positive())
    }

    fn list_deviations(&self) -> Result<Vec<Vec<SenderDeviation>>> {
        let list_for_sender = |(sender, values): (usize, &Vec<Vec<Rational>>)| {
            let mut deviations = Vec::new();
            for state in self.list_observations() {
                self.task.check_cancelled()?;
                let best = self.profile.find_best_deviation(sender, state, values);
                if best.gain > self.tolerance {
                    deviations.push(SenderDeviation {
                        state,
                        message: best.message as u32,
                        gain: best.gain,
                    });
                }
            }
            Ok(deviations)
        };
        self.values.iter().enumerate().map(list_for_sender).collect()
    }

    /// By how much the deviation of `constraint` beats the sender's policy, or zero.
    fn compute_violation(&self, (sender, observation, message): Constraint) -> Rational {
        let get_value = |message: usize| {
            self.profile
                .structure
                .compute_conditional_mean(observation, &self.values[sender][message])
        };
        let intended = self.profile.strategies[sender].intended[observation].iter().enumerate();
        let intended = intended.filter(|entry| entry.1.is_positive());
        let gain = intended.fold(get_value(message), |gain, (sent, probability)| {
            gain - get_value(sent) * probability
        });
        if gain > self.tolerance { gain } else { Rational::ZERO }
    }

    /// The likelihood of `messages`, and of `signal` if one is given.
    fn compute_likelihood(&self, messages: &[usize], signal: Option<usize>) -> Vec<Rational> {
        let structure = self.profile.structure;
        let mut joint = vec![Rational::ONE; structure.prior.len()];
        if let Some(signal) = signal {
            structure.fill_joint_likelihood(signal, std::iter::empty(), &mut joint);
        }
        for (sender, &message) in self.profile.likelihoods.iter().zip(messages) {
            joint.iter_mut().zip(&sender[message]).for_each(|(entry, factor)| *entry *= factor);
        }
        joint
    }

    fn is_possible(&self, likelihood: &[Rational]) -> bool {
        likelihood.iter().zip(self.game.prior()).any(|(a, b)| a.is_positive() && b.is_positive())
    }

    /// The likelihoods of the beliefs that the receiver may hold after the unexpected `messages`.
    /// `sent_profiles` has the messages and the likelihood of each profile of positive probability.
    fn list_beliefs(
        &self,
        messages: &[usize],
        sent_profiles: &[(Vec<usize>, Vec<Rational>)],
    ) -> Vec<Vec<Rational>> {
        let structure = self.profile.structure;
        let mut beliefs = Vec::new();
        for observation in self.list_observations() {
            if messages.iter().all(|&message| structure.is_feasible(observation, message)) {
                let mut likelihood = vec![Rational::ZERO; structure.prior.len()];
                structure.add_observation(observation, Rational::ONE, &mut likelihood);
                beliefs.push(likelihood);
            }
        }
        let can_replace = |sent: &[usize]| {
            self.profile.strategies.iter().zip(sent).zip(messages).all(
                |((strategy, &sent), &message)| {
                    self.list_observations().all(|row| {
                        strategy.intended[row][sent].is_zero()
                            || structure.is_feasible(row, message)
                    })
                },
            )
        };
        beliefs.extend(
            sent_profiles.iter().filter(|(sent, _)| can_replace(sent)).map(|entry| entry.1.clone()),
        );
        beliefs
    }

    /// Replaces the responses to the signals of `profile`, and updates the expected payoffs.
    fn set_responses(&mut self, profile: usize, responses: &[Action]) {
        let shape = self.game.shape();
        let compute_values = |checker: &Self| -> Vec<_> {
            let compute = |sender| {
                checker.profile.compute_profile_values(
                    sender,
                    profile,
                    &checker.create_payoff(sender),
                )
            };
            (0..shape.sender_count).map(compute).collect()
        };
        let previous = compute_values(self);
        self.responses[profile * shape.signal_count..][..shape.signal_count]
            .clone_from_slice(responses);
        let changes =
            compute_values(self).into_iter().zip(previous).zip(shape.decode_profile(profile));
        for (values, ((current, previous), message)) in self.values.iter_mut().zip(changes) {
            for (value, (current, previous)) in
                values[message].iter_mut().zip(current.into_iter().zip(previous))
            {
                *value += current - previous;
            }
        }
    }

    /// Chooses for each profile the belief, at its signals of probability zero, that violates the
    /// senders' constraints least. That is optimal if no constraint involves two such profiles.
    fn deter_deviations(&mut self, budget: &mut TermBudget) -> Result<()> {
        let (structure, shape) = (self.profile.structure, self.game.shape());
        let profiles = (0..shape.profile_count()).map(|profile| shape.decode_profile(profile));
        let likelihoods =
            profiles.clone().map(|messages| (self.compute_likelihood(&messages, None), messages));
        let sent_profiles: Vec<_> = likelihoods
            .filter(|entry| self.is_possible(&entry.0))
            .map(|(likelihood, messages)| (messages, likelihood))
            .collect();
        let mut profile_counts = FxHashMap::<Constraint, usize>::default();
        for (profile, messages) in profiles.enumerate() {
            self.task.check_cancelled()?;
            let is_off_path: Vec<_> = (0..shape.signal_count)
                .map(|signal| !self.is_possible(&self.compute_likelihood(&messages, Some(signal))))
                .collect();
            let mut constraints = Vec::new();
            for (sender, &message) in messages.iter().enumerate() {
                let indicator = |_, _, index: usize| {
                    Rational::from(u8::from(is_off_path[index % shape.signal_count]))
                };
                let probabilities =
                    self.profile.compute_profile_values(sender, profile, &indicator);
                let can_reach = |&row: &usize| {
                    structure.is_feasible(row, message)
                        && structure.compute_conditional_mean(row, &probabilities).is_positive()
                };
                let rows = self.list_observations().filter(can_reach);
                constraints.extend(rows.map(|row| (sender, row, message)));
            }
            constraints
                .iter()
                .for_each(|&constraint| *profile_counts.entry(constraint).or_default() += 1);
            let sum_violations = |checker: &Self| {
                constraints.iter().fold(Rational::ZERO, |sum, &constraint| {
                    sum + checker.compute_violation(constraint)
                })
            };
            let defaults =
                self.responses[profile * shape.signal_count..][..shape.signal_count].to_vec();
            let mut best = (sum_violations(self), defaults.clone());
            if best.0.is_zero() {
                continue;
            }
            for belief in self.list_beliefs(&messages, &sent_profiles) {
                self.task.check_cancelled()?;
                budget.spend(structure.prior.len() * shape.signal_count * shape.sender_count)?;
                let (mut responses, mut joint) = (defaults.clone(), belief.clone());
                for signal in (0..shape.signal_count).filter(|&signal| is_off_path[signal]) {
                    structure.fill_joint_likelihood(signal, std::iter::once(&belief), &mut joint);
                    if let Some(action) = self.find_best_action(messages[0], &joint) {
                        responses[signal] = action;
                    }
                }
                self.set_responses(profile, &responses);
                let violation = sum_violations(self);
                if violation < best.0 {
                    best = (violation, responses);
                }
                if best.0.is_zero() {
                    break;
                }
            }
            self.set_responses(profile, &best.1);
        }
        self.validate_decision(&profile_counts)
    }

    /// Fails if the remaining deviations might be deterred by beliefs that are chosen jointly.
    /// `profile_counts` has the number of unexpected profiles that each constraint involves.
    fn validate_decision(&self, profile_counts: &FxHashMap<Constraint, usize>) -> Result<()> {
        let structure = self.profile.structure;
        let constraints = (0..self.values.len()).flat_map(|sender| {
            self.list_observations().flat_map(move |row| {
                structure.feasible_messages[row]
                    .iter()
                    .map(move |&message| (sender, row, message as usize))
            })
        });
        let violated: Vec<_> = constraints
            .filter(|&constraint| self.compute_violation(constraint).is_positive())
            .collect();
        ensure!(
            violated.is_empty()
                || violated.iter().any(|constraint| !profile_counts.contains_key(constraint))
                || profile_counts.values().all(|&count| count == 1),
            "off_path is 'free', and one deviation from this policy can lead to several profiles of \
             probability zero, whose beliefs are not searched jointly; use off_path='prior', or a \
             positive noise"
        );
        Ok(())
    }
}
