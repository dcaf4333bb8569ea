//! Persuasion with partial credibility (Lipnowski, Ravid and Shishkin, 2022), for a sender whose
//! payoff depends on the action alone. Credibility 0 is cheap talk (Lipnowski and Ravid, 2020).
//!
//! With probability 1 − credibility the sender may replace the signal, and then sends one that pays
//! most. Call that payoff the *cap*. For each cap, a linear program finds the best obedient scheme
//! in which payoffs are cut to the cap, and each state reaches it with at least that probability.
//! The beliefs that pay the cap or more are then diluted until the receiver can mix to pay the cap.
//!
//! Several types act as one receiver who picks a profile and earns the sum of their payoffs.

use std::cmp::Reverse;
use std::iter::zip;

use super::problem::validate_weights;
use super::profiles::{Search, enumerate_obedient_profiles};
use crate::lp::{Column, LinearProgram};
use crate::mechanism::{Lotteries, MechanismProgram, check_coefficient_count};
use crate::numeric::exact::{IBig, clear_denominators, ratio, to_float};
use crate::payoffs::{Payoffs, compute_gcd};
use crate::persuasion::Game;
use crate::{Error, Rational, Result, TaskContext, ensure};

/// The sender's best perfect Bayesian equilibrium.
#[derive(Clone, Debug)]
pub struct CredibleEquilibrium {
    /// The sender's expected payoff.
    pub value: Rational,
    /// The probability of each type.
    pub weights: Vec<Rational>,
    /// Integers proportional to the overall joint probabilities, by signal and state.
    pub joint: Vec<Vec<IBig>>,
    /// The probability of each action, by signal and type.
    pub responses: Vec<Vec<Vec<Rational>>>,
    /// The signals from this index on pay most. Only they are sent when the sender is free.
    pub first_top_signal: usize,
}

/// The game with one receiver whose actions are the profiles.
struct ProfileGame {
    /// Integers proportional to the prior.
    prior: Vec<IBig>,
    /// The sender's payoff from each profile, in reduced units. They increase.
    values: Vec<IBig>,
    receiver: Payoffs,
}

/// A belief, as any multiple of it, with the probabilities of the profiles played there.
type Signal = (Vec<IBig>, Vec<(usize, Rational)>);

/// Finds the sender's best equilibrium when its scheme binds with probability `credibility`.
/// `limit` bounds the number of coefficients of each linear program.
pub fn solve_credibility(
    game: &Game,
    weights: &[Rational],
    credibility: &Rational,
    limit: u64,
    task: &TaskContext,
) -> Result<CredibleEquilibrium> {
    let is_in_range = Rational::ZERO <= *credibility && *credibility <= Rational::ONE;
    ensure!(is_in_range, "credibility is {}; it must lie in [0, 1]", to_float(credibility));
    let weights = validate_weights(game, weights)?;
    let (action_values, integer_weights) =
        (get_action_values(game)?, clear_denominators(&weights).0);
    let compute_value = |profile: &Vec<usize>| -> IBig {
        zip(profile, &integer_weights).map(|(&action, weight)| action_values[action] * weight).sum()
    };
    let mut profiles = list_profiles(game, limit, task)?;
    profiles.sort_by_cached_key(compute_value);
    let sum_payoffs = |profile: &Vec<usize>, state: usize| -> Rational {
        let payoffs = zip(profile, &game.receivers).map(|(&a, payoffs)| &payoffs.reduced(a)[state]);
        payoffs.sum::<IBig>().into()
    };
    let states = 0..game.state_count();
    let table =
        profiles.iter().flat_map(|p| states.clone().map(move |state| sum_payoffs(p, state)));
    let profile_game = ProfileGame {
        prior: clear_denominators(game.prior()).0,
        values: profiles.iter().map(compute_value).collect(),
        receiver: Payoffs::new(&Vec::from_iter(table), states.len()),
    };
    let (first_top, lotteries) = profile_game.find_best_cap(credibility, task)?;
    let (signals, first_top_signal) = profile_game.build_signals(first_top, &lotteries, task)?;
    let total: IBig = signals.iter().flat_map(|(mass, _)| mass).sum();
    let (mut value, mut joint, mut responses) = (Rational::ZERO, Vec::new(), Vec::new());
    for (mass, mixture) in signals {
        let mut response = vec![vec![Rational::ZERO; game.action_count()]; game.type_count()];
        for (profile, probability) in mixture {
            for (type_index, &action) in profiles[profile].iter().enumerate() {
                let offset: IBig = zip(&mass, &game.sender.offset).map(|(a, b)| a * b).sum();
                let reduced = game.sender.compute_expected_payoff(action, &mass);
                let payoff =
                    ratio(offset + reduced * &game.sender.unit, &total * &game.sender.scale);
                value += payoff * &weights[type_index] * &probability;
                response[type_index][action] += &probability;
            }
        }
        joint.push(mass);
        responses.push(response);
    }
    Ok(CredibleEquilibrium { value, weights, joint, responses, first_top_signal })
}

/// The sender's reduced payoff from each action, if it is the same in all possible states.
fn get_action_values(game: &Game) -> Result<Vec<&IBig>> {
    let mut support = (0..game.state_count()).filter(|&state| !game.prior()[state].is_zero());
    let first = support.next().expect("the prior sums to one");
    let get_payoff = |action, state: usize| &game.sender.reduced(action)[state];
    for state in support {
        let differs = |&action: &usize| {
            get_payoff(action, state) - get_payoff(0, state)
                != get_payoff(action, first) - get_payoff(0, first)
        };
        if let Some(action) = (1..game.action_count()).find(differs) {
            let [first_gain, gain] = [first, state]
                .map(|state| game.sender_payoffs(action)[state] - game.sender_payoffs(0)[state]);
            return Err(Error::Invalid(format!(
                "game.sender depends on the state: action {action} pays {first_gain} more than \
                 action 0 in state {first}, and {gain} more in state {state}; credibility needs a \
                 sender who cares only about the action"
            )));
        }
    }
    Ok((0..game.action_count()).map(|action| get_payoff(action, first)).collect())
}

/// Profiles that include all those which some belief induces.
fn list_profiles(game: &Game, limit: u64, task: &TaskContext) -> Result<Vec<Vec<usize>>> {
    let count_coefficients = |count: usize| (count as f64).powi(2) * game.state_count() as f64;
    let advice = "use fewer types or actions";
    if game.type_count() == 1 {
        check_coefficient_count(count_coefficients(game.action_count()), limit, advice)?;
        return Ok((0..game.action_count()).map(|action| vec![action]).collect());
    }
    let is_within_limit = |count| count_coefficients(count) <= limit as f64;
    enumerate_obedient_profiles(game, Search::Superset, is_within_limit, task)?.ok_or_else(|| {
        Error::Limit(format!(
            "the profiles of {} types make a linear program with over limit={limit} coefficients; \
             raise limit or {advice}",
            game.type_count()
        ))
    })
}

impl ProfileGame {
    /// Returns the first profile that reaches the best cap, and the best scheme for that cap.
    ///
    /// Feasibility is monotone in the cap, so bisection finds the highest feasible one. Lower caps
    /// are tried while they exceed the best value so far.
    fn find_best_cap(
        &self,
        credibility: &Rational,
        task: &TaskContext,
    ) -> Result<(usize, Lotteries)> {
        let is_first = |&index: &usize| index == 0 || self.values[index - 1] < self.values[index];
        let caps: Vec<_> = (0..self.values.len()).filter(is_first).collect();
        let silent_value = &self.values[self.find_best_response(&self.prior)];
        let mut low = caps.partition_point(|&cap| self.values[cap] < *silent_value);
        let (mut high, mut best) = (caps.len(), None);
        let mut middle = if credibility.is_one() { high - 1 } else { low.midpoint(high) };
        let first_useful = low;
        while low < high {
            match self.solve_cap(caps[middle], credibility, task)? {
                Some(solution) => (low, best) = (middle + 1, Some((middle, solution))),
                None => high = middle,
            }
            middle = low.midpoint(high);
        }
        let (mut best_index, mut best) = best.expect("the uninformative scheme is feasible");
        for index in (first_useful..best_index).rev().filter(|_| !credibility.is_one()) {
            if Rational::from(self.values[caps[index]].clone()) <= best.0 {
                break;
            }
            let solution = self.solve_cap(caps[index], credibility, task)?;
            if let Some(solution) = solution.filter(|solution| solution.0 > best.0) {
                (best_index, best) = (index, solution);
            }
        }
        Ok((caps[best_index], best.1))
    }

    /// The best capped value and its scheme, where the cap is the value of `first_top`.
    fn solve_cap(
        &self,
        first_top: usize,
        credibility: &Rational,
        task: &TaskContext,
    ) -> Result<Option<(Rational, Lotteries)>> {
        let (state_count, profile_count) = (self.prior.len(), self.values.len());
        let get_capped = |profile: usize| &self.values[profile.min(first_top)];
        let table = (0..profile_count * state_count).map(|index| get_capped(index / state_count));
        let mut program = MechanismProgram::new(&self.prior, &[&Vec::from_iter(table.cloned())]);
        for profile in 0..profile_count {
            for deviation in (0..profile_count).filter(|&deviation| deviation != profile) {
                program.add_obedience(profile, &self.receiver, profile, deviation);
            }
        }
        for state in (0..state_count).filter(|&state| !self.prior[state].is_zero()) {
            program.add_row(credibility.numerator().clone());
            for profile in 0..first_top {
                let variable = program.get_variable(profile, state);
                program.add_term(variable, credibility.denominator().clone().into());
            }
        }
        Ok(program.solve(task)?.map(|lotteries| {
            let compute_term = |profile| {
                lotteries.compute_mass(&self.prior, profile).iter().sum::<IBig>()
                    * get_capped(profile)
            };
            let total = self.prior.iter().sum::<IBig>() * &lotteries.denominator;
            (ratio((0..profile_count).map(compute_term).sum::<IBig>(), total), lotteries)
        }))
    }

    /// The receiver's best profile at `mass`, and among several the best for the sender.
    fn find_best_response(&self, mass: &[IBig]) -> usize {
        let compute_payoff =
            |&profile: &usize| self.receiver.compute_expected_payoff(profile, mass);
        (0..self.values.len()).max_by_key(compute_payoff).expect("there is a profile")
    }

    /// Converts the optimum for a cap to an equilibrium. Returns its signals, with masses on one
    /// scale, and the number of those that pay less than the cap.
    fn build_signals(
        &self,
        first_top: usize,
        lotteries: &Lotteries,
        task: &TaskContext,
    ) -> Result<(Vec<Signal>, usize)> {
        let sent = lotteries.list_sent_signals().into_iter();
        let sent = sent.map(|profile| (profile, lotteries.compute_mass(&self.prior, profile)));
        let sent = sent.filter(|(_, mass)| !mass.iter().all(IBig::is_zero));
        let (low, top): (Vec<_>, Vec<_>) = sent.partition(|(profile, _)| *profile < first_top);
        let mut signals: Vec<Signal> =
            low.into_iter().map(|(profile, mass)| (mass, vec![(profile, Rational::ONE)])).collect();
        let low_count = signals.len();
        if top.is_empty() {
            return Ok((signals, low_count));
        }
        let sum_masses = |state: usize| top.iter().map(|(_, mass)| &mass[state]).sum();
        let pooled: Vec<IBig> = (0..self.prior.len()).map(sum_masses).collect();
        let response = self.find_best_response(&pooled);
        if response >= first_top {
            // It pays exactly the cap, or else a higher cap would have been better.
            signals.push((pooled, vec![(response, Rational::ONE)]));
            return Ok((signals, low_count));
        }
        let diluted = top.iter().map(|(_, mass)| {
            task.check_cancelled().map(|()| self.dilute_belief(mass, &pooled, first_top))
        });
        let diluted: Vec<_> = diluted.collect::<Result<_>>()?;
        // A basic solution splits `pooled` into at most one belief for each state.
        let build_column = |(mass, mixture): &Signal| {
            let payoff = self.receiver.compute_expected_payoff(mixture[0].0, mass);
            Column::from_dense(payoff, mass.iter().cloned())
        };
        let columns = diluted.iter().map(build_column).collect();
        let program = LinearProgram { equality_rhs: pooled, inequality_rhs: Vec::new(), columns };
        let split = program.solve(task)?.into_optimum().expect("the beliefs surround their mean");
        for (mass, _) in &mut signals {
            mass.iter_mut().for_each(|value| *value *= &split.primal_denominator);
        }
        for (index, weight) in split.primal_values {
            let (mass, mixture) = &diluted[index];
            signals.push((mass.iter().map(|value| value * &weight).collect(), mixture.clone()));
        }
        Ok((signals, low_count))
    }

    /// Follows the receiver's best response along the ray `pooled` + t × `mass`, to the first belief
    /// at which it reaches the cap. The receiver is indifferent there, and mixes to pay the cap.
    fn dilute_belief(&self, mass: &[IBig], pooled: &[IBig], first_top: usize) -> Signal {
        let profiles = 0..self.values.len();
        let [slopes, intercepts] = [mass, pooled].map(|mass| {
            Vec::from_iter(profiles.clone().map(|p| self.receiver.compute_expected_payoff(p, mass)))
        });
        let mut low = self.find_best_response(pooled);
        loop {
            let steeper = profiles.clone().filter(|&profile| slopes[profile] > slopes[low]);
            let crossings = steeper.map(|profile| {
                let lead = &intercepts[low] - &intercepts[profile];
                (ratio(lead, &slopes[profile] - &slopes[low]), Reverse(profile))
            });
            // If nothing overtakes `low`, it ties with a top profile at the belief `mass` itself.
            let (belief, next) = match crossings.min() {
                Some((_, Reverse(next))) if next < first_top => {
                    low = next;
                    continue;
                }
                Some((t, Reverse(next))) => {
                    let terms = zip(pooled, mass);
                    (terms.map(|(a, b)| a * t.denominator() + b * t.numerator()).collect(), next)
                }
                None => (mass.to_vec(), self.find_best_response(mass)),
            };
            let gcd = IBig::from(compute_gcd(&belief));
            let [low_value, cap, high_value] = [low, first_top, next].map(|p| &self.values[p]);
            let probability = ratio(cap - low_value, high_value - low_value);
            let mixture = vec![(low, Rational::ONE - &probability), (next, probability)];
            return (belief.iter().map(|value| value / &gcd).collect(), mixture);
        }
    }
}
