//! Several receivers who act simultaneously: Bayes correlated equilibria, and public signals.

use rayon::prelude::*;

use super::direct::{ObedienceConstraint, Recommendation};
use super::model::Model;
use super::problem::{Formulation, Goal, Problem};
use super::signal_set::SignalSet;
use super::solution::Solution;
use crate::persuasion::response::find_best_responses;
use crate::persuasion::{Candidates, Game, Response};
use crate::{Error, Rational, Result, TaskContext, ensure};

/// The limit on the coefficients of the program for private signals.
const MAX_ENTRIES: usize = 20_000_000;

/// A game whose payoffs depend on the state and on a *profile*: an action for each receiver.
///
/// Profiles are indexed in row-major order, so the last receiver's action varies fastest.
#[derive(Clone, Debug)]
pub struct MultiReceiverGame {
    /// The game with a type for each receiver, and an action for each profile.
    profile_game: Game,
    /// By receiver, its number of actions.
    action_counts: Vec<usize>,
    /// By receiver, the stride of its action in a profile's index.
    strides: Vec<usize>,
}

impl MultiReceiverGame {
    /// Reads the types of `profile_game` as receivers with `action_counts` actions, and its actions
    /// as their profiles.
    pub fn new(profile_game: Game, action_counts: Vec<usize>) -> Result<Self> {
        let (receiver_count, profile_count) =
            (profile_game.type_count(), profile_game.action_count());
        let product =
            action_counts.iter().try_fold(1usize, |total, &count| total.checked_mul(count));
        ensure!(
            action_counts.len() == receiver_count && product == Some(profile_count),
            "action_counts is {action_counts:?}; expected {receiver_count} counts whose product is \
             {profile_count}"
        );
        let strides =
            (0..receiver_count).map(|index| action_counts[index + 1..].iter().product()).collect();
        Ok(Self { profile_game, action_counts, strides })
    }

    /// The optimal obedient recommendations. If `is_public`, all receivers observe the whole
    /// profile. Otherwise each observes only its own action, as in a Bayes correlated equilibrium.
    ///
    /// The goal's weights apply to the receivers' payoffs. The solution has a signal for each
    /// profile that is sent, and every entry of that signal's `actions` is the profile's index.
    pub fn solve(
        &self,
        problem: &Problem,
        is_public: bool,
        task: &TaskContext,
    ) -> Result<Solution> {
        ensure!(
            problem.response == Response::Exact && problem.max_signals.is_none(),
            "response and max_signals are for a Game, with one receiver at a time; leave them out \
             for a MultiReceiverGame"
        );
        ensure!(
            matches!(problem.goal, Goal::Weighted(_)),
            "the goal is robust; a MultiReceiverGame requires weights"
        );
        let problem = problem.validate_and_normalize(&self.profile_game)?;
        let signal_set = match is_public {
            true => self.build_public_signals(&problem, task)?,
            false => self.build_private_signals(&problem)?,
        };
        let solution = signal_set.solve_model(&Model::new(&self.profile_game, &problem), task)?;
        let mut solution = solution.ok_or_else(|| problem.build_infeasibility_error())?;
        solution.merge_signals();
        Ok(solution)
    }

    fn get_action(&self, profile: usize, receiver: usize) -> usize {
        profile / self.strides[receiver] % self.action_counts[receiver]
    }

    /// The profile with these `actions`, or `None` if one is padding from [`Self::to_type_game`].
    fn find_profile(&self, actions: &[usize]) -> Option<usize> {
        actions.iter().zip(&self.action_counts).try_fold(0, |prefix, (&action, &count)| {
            (action < count).then_some(prefix * count + action)
        })
    }

    /// The number of unilateral deviations from a profile.
    fn count_deviations(&self) -> usize {
        self.action_counts.iter().map(|count| count - 1).sum()
    }

    /// One signal for each of `profiles`. A receiver's deviations take consecutive obedience rows,
    /// starting at `get_first_row(index in profiles, receiver)`.
    fn build_recommendations(
        &self,
        profiles: &[usize],
        get_first_row: impl Fn(usize, usize) -> usize,
    ) -> SignalSet {
        let build_signal = |(index, &profile): (usize, &usize)| {
            let mut constraints = Vec::new();
            for (receiver, &stride) in self.strides.iter().enumerate() {
                let recommended = self.get_action(profile, receiver);
                let others =
                    (0..self.action_counts[receiver]).filter(|&other| other != recommended);
                for (action, row) in others.zip(get_first_row(index, receiver)..) {
                    let deviation = profile - recommended * stride + action * stride;
                    constraints.push(ObedienceConstraint { type_index: receiver, deviation, row });
                }
            }
            Recommendation { actions: vec![profile; self.action_counts.len()], constraints }
        };
        SignalSet::Recommendations(profiles.iter().enumerate().map(build_signal).collect())
    }

    /// All profiles that recommend the same action to a receiver share its obedience rows.
    fn build_private_signals(&self, problem: &Problem) -> Result<SignalSet> {
        ensure!(
            problem.method != Formulation::Posteriors,
            "method is \"posteriors\"; private signals need method=\"direct\""
        );
        let (game, counts) = (&self.profile_game, &self.action_counts);
        let entry_count = game.action_count() * game.state_count() * self.count_deviations();
        if entry_count > MAX_ENTRIES {
            return Err(Error::Limit(format!(
                "private signals would need {entry_count} coefficients, and the limit is \
                 {MAX_ENTRIES}; use fewer receivers, actions or states"
            )));
        }
        Ok(self.build_recommendations(
            &Vec::from_iter(0..game.action_count()),
            |profile, receiver| {
                let offset: usize =
                    counts[..receiver].iter().map(|count| count * (count - 1)).sum();
                offset + self.get_action(profile, receiver) * (counts[receiver] - 1)
            },
        ))
    }

    /// All receivers share one belief, so the candidate posteriors are those of the game in which
    /// they are types. In the direct formulation, each profile has its own obedience rows.
    fn build_public_signals(&self, problem: &Problem, task: &TaskContext) -> Result<SignalSet> {
        let type_game = self.to_type_game()?;
        let unconstrained =
            Problem { method: problem.method, limit: problem.limit, ..Problem::new(Goal::Robust) };
        let lists = match SignalSet::new(&type_game, &unconstrained, task)? {
            SignalSet::Posteriors(lists) => lists,
            SignalSet::Recommendations(signals) => {
                let profiles =
                    signals.iter().filter_map(|signal| self.find_profile(&signal.actions));
                let mut profiles: Vec<_> = profiles.collect();
                profiles.sort_unstable();
                return Ok(self.build_recommendations(&profiles, |index, receiver| {
                    let offset: usize =
                        self.action_counts[..receiver].iter().map(|count| count - 1).sum();
                    index * self.count_deviations() + offset
                }));
            }
            SignalSet::Regions => unreachable!("only approximate responses have regions"),
        };
        let signs = [1].into_iter().chain(problem.opposes_sender().then_some(-1));
        let lists = signs.map(|sign| self.break_ties(&type_game, &lists[0], sign, task));
        lists.collect::<Result<_>>().map(SignalSet::Posteriors)
    }

    /// Assigns to each of `candidates` the profile of best responses that maximizes `sign` times
    /// the sender's payoff.
    fn break_ties(
        &self,
        type_game: &Game,
        candidates: &Candidates,
        sign: i8,
        task: &TaskContext,
    ) -> Result<Candidates> {
        let select_profile = |index| {
            let (mass, mut profiles) = (candidates.compute_mass(index), vec![0]);
            for (receiver, &count) in type_game.receivers.iter().zip(&self.action_counts) {
                let mut responses = find_best_responses(receiver, &mass);
                responses.retain(|&action| action < count);
                let extend =
                    |prefix: usize| responses.iter().map(move |action| prefix * count + action);
                profiles = profiles.into_iter().flat_map(extend).collect();
            }
            let profile = (profiles.into_iter())
                .max_by_key(|&profile| {
                    self.profile_game.sender.compute_expected_payoff(profile, &mass) * sign
                })
                .expect("each receiver has a best response");
            task.check_cancelled().map(|()| vec![profile as u32; self.action_counts.len()])
        };
        let profiles: Vec<_> =
            (0..candidates.len()).into_par_iter().map(select_profile).collect::<Result<_>>()?;
        Ok(candidates.with_actions(profiles.concat()))
    }

    /// The game with a type for each receiver, padded to equal action counts by repeating the last
    /// action. Fails if a receiver's payoffs depend on another receiver's action.
    fn to_type_game(&self) -> Result<Game> {
        let game = &self.profile_game;
        let max_action_count = self.action_counts.iter().copied().max().unwrap_or(1);
        let build_table = |receiver: usize| {
            let payoffs = &game.receivers[receiver];
            let get_row = |action: usize| {
                payoffs
                    .reduced(action.min(self.action_counts[receiver] - 1) * self.strides[receiver])
            };
            ensure!(
                (0..game.action_count()).all(|profile| payoffs.reduced(profile)
                    == get_row(self.get_action(profile, receiver))),
                "public=True needs receivers whose payoffs depend only on their own action, and \
                 those of receivers[{receiver}] depend on another's; use public=False"
            );
            Ok((0..max_action_count)
                .map(|action| get_row(action).iter().cloned().map(Into::into).collect())
                .collect())
        };
        let tables = (0..self.action_counts.len()).map(build_table).collect::<Result<_>>()?;
        let sender = vec![vec![Rational::ZERO; game.state_count()]; max_action_count];
        Game::new(game.prior().to_vec(), sender, tables)
    }
}
