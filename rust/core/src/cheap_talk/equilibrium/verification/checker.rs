//! The exact equilibrium check of a policy, and the sender's profitable deviations.

use super::incentives::{IncentiveConstraints, MessageSpace, PureDeviation};
use super::tie_breaking::{Goal, TieBreakingProblem};
use super::{ExactPolicy, PooledPolicy, SentPool};
use crate::cheap_talk::Game;
use crate::cheap_talk::channel::Channel;
use crate::cheap_talk::equilibrium::best_response::{
    LineGame, LineReceiver, LyingCosts, PrefixSums, TableGame, TableReceiver,
};
use crate::cheap_talk::equilibrium::limits::WorkBudget;
use crate::cheap_talk::equilibrium::{MessageNoise, Pooling};
use crate::numeric::exact::{Rational, to_float};
use crate::{Result, TaskContext, ensure};

/// The best message of a state that gains by deviating from a policy.
#[derive(Clone, Debug, PartialEq)]
pub struct SenderDeviation {
    /// The state's index.
    pub state: usize,
    /// The best message. Ties go to the lowest index.
    pub message: u32,
    /// The increase in the state's expected payoff. An action that is irrational, or needs more
    /// than 256 bits, is first rounded to 256 bits.
    pub gain: Rational,
}

/// Decides exactly whether policies are equilibria of one game at one noise level.
///
/// Under the *default tie rule* the receiver takes the sender's preferred best response among
/// finitely many actions, and the midpoint of its medians under absolute loss with real actions.
/// A state of probability zero has no incentive constraint, and a message that only such states
/// send is unused.
///
/// The game must pass [`Game::validate_no_extension`].
#[derive(Debug)]
pub struct Checker {
    action_space: ActionSpace,
    state_count: usize,
    messages: MessageSpace,
    noise: MessageNoise,
    channel: Channel,
    /// The sender's payoff, in the game's units, of one unit of comparison.
    payoff_unit: Rational,
}

#[derive(Debug)]
enum ActionSpace {
    Real(Box<LineGame>),
    /// The payoff tables, and the value of each action.
    Finite(Box<TableGame>, Vec<Rational>),
}

impl Checker {
    /// A checker with the default [`OffPath`](crate::cheap_talk::equilibrium::OffPath) rule.
    /// `noise` is clamped to [0, 1].
    pub fn new(game: &Game, noise: &Rational) -> Self {
        let level = noise.clamp(&Rational::ZERO, &Rational::ONE).clone();
        Self::with_noise(game, MessageNoise::with_default_off_path(level))
    }

    /// A checker with the noise level and the off-path rule of `noise`.
    pub fn with_noise(game: &Game, noise: MessageNoise) -> Self {
        let (action_space, payoff_unit) = match (game.action_values(), game.distance()) {
            (None, Some(distance)) => {
                let line = LineGame::new(game, distance);
                let payoff_unit = line.payoff_unit(distance);
                (ActionSpace::Real(line.into()), payoff_unit)
            }
            (values, _) => {
                let values = values.iter().flat_map(|values| values.iter()).collect();
                (ActionSpace::Finite(TableGame::new(game).into(), values), Rational::ONE)
            }
        };
        let messages = MessageSpace {
            count: game.message_count(),
            costs: LyingCosts::new(game, &payoff_unit),
            affect_tables: game.tables().is_some_and(|tables| tables.depend_on_message()),
            off_path: noise.off_path(),
        };
        let channel = Channel::new(noise.level(), game.message_count());
        Self {
            action_space,
            state_count: game.state_count(),
            messages,
            noise,
            channel,
            payoff_unit,
        }
    }

    /// Whether the pure `policy` is an equilibrium under the default tie rule, which a simulation's
    /// Bayesian receiver follows. False if `policy` has the wrong shape.
    pub fn is_equilibrium(&self, policy: &[u32]) -> bool {
        self.is_valid_policy(policy) && self.satisfies_incentives(&self.group_pools(policy, &[]))
    }

    /// Returns nothing if some pure best response of the receiver makes `policy` an equilibrium,
    /// and otherwise each state's best deviation under the default tie rule, in order of state.
    ///
    /// `limit` bounds the work of the search over the ties among finitely many actions.
    pub fn find_deviations(
        &self,
        policy: &ExactPolicy,
        limit: u64,
        task: &TaskContext,
    ) -> Result<Vec<SenderDeviation>> {
        let (state_count, message_count) = (self.state_count, self.messages.count);
        ensure!(
            policy.has_shape(state_count, message_count),
            "policy does not match the game's {state_count} states and {message_count} messages"
        );
        let (sums, messages, denominator) = policy.split_prior(self.support());
        let pooled = &PooledPolicy::new(sums, &messages, &[]);
        let mut channel = self.channel.clone();
        channel.exact.prior_weight *= denominator;
        let mut deviations = match &self.action_space {
            _ if self.is_uninformative() => Vec::new(),
            ActionSpace::Real(line) => {
                let receiver = LineReceiver::new(line, &pooled.sums, &channel);
                IncentiveConstraints::new(receiver, &self.messages, pooled).find_deviations(task)?
            }
            ActionSpace::Finite(game, _) => {
                let receiver = TableReceiver { game, sums: &pooled.sums, channel: &channel };
                let constraints = IncentiveConstraints::new(receiver, &self.messages, pooled);
                let mut deviations = constraints.find_deviations(task)?;
                if !deviations.is_empty() {
                    let problem = TieBreakingProblem::new(receiver, &self.messages, pooled);
                    problem.solve(Goal::Any, &mut WorkBudget::new(limit), task, |_| {
                        deviations.clear();
                        Ok(())
                    })?;
                }
                deviations
            }
        };
        deviations.sort_by_key(|deviation| deviation.state);
        let unit = (Rational::ONE - self.noise.level()) * &self.payoff_unit;
        let combine = |of_state: &[PureDeviation]| {
            let PureDeviation { state, best_message: message, .. } = of_state[0];
            let add_gain = |sum, deviation: &PureDeviation| {
                sum + &deviation.gain * policy.probability(state, deviation.sent_message)
            };
            let gain = of_state.iter().fold(Rational::ZERO, add_gain) * &unit;
            task.check_cancelled().map(|()| SenderDeviation { state, message, gain })
        };
        deviations.chunk_by(|a, b| a.state == b.state).map(combine).collect()
    }

    /// Returns the action of each pool under the default tie rule, in the game's units and in the
    /// order of the pools' lowest states.
    pub fn compute_actions(&self, pooling: &Pooling) -> Result<Vec<f64>> {
        ensure!(
            self.is_valid_policy(&pooling.policy),
            "policy does not match the game's {} states and {} messages",
            self.state_count,
            self.messages.count
        );
        Ok(self.compute_actions_with(pooling, None))
    }

    /// [`Self::compute_actions`], or the values of `action_indices`, which has one for each message.
    pub(crate) fn compute_actions_with(
        &self,
        pooling: &Pooling,
        action_indices: Option<&[u32]>,
    ) -> Vec<f64> {
        let PooledPolicy { sums, mut pools } =
            self.group_pools(&pooling.policy, &pooling.message_counts);
        pools.sort_by_key(|pool| sums.states[pool.range.start]);
        let compute_action = |SentPool { message, message_count, range }| match &self.action_space {
            ActionSpace::Real(line) => {
                let receiver = LineReceiver::new(line, &sums, &self.channel);
                to_float(&receiver.compute_action_value(&receiver.respond(range, message_count)))
            }
            ActionSpace::Finite(game, values) => {
                let receiver = TableReceiver { game, sums: &sums, channel: &self.channel };
                to_float(
                    &values[match action_indices {
                        Some(indices) => indices[message as usize] as usize,
                        None => receiver.respond(message, range, message_count),
                    }],
                )
            }
        };
        pools.into_iter().map(compute_action).collect()
    }

    /// Calls `visit` on pure best responses that make `pooling` an equilibrium. They include the
    /// sender's best for each outcome. `None` denotes the default tie rule.
    pub(in crate::cheap_talk::equilibrium) fn visit_supporting_responses(
        &self,
        pooling: &Pooling,
        budget: &mut WorkBudget,
        task: &TaskContext,
        mut visit: impl FnMut(Option<Vec<u32>>) -> Result<()>,
    ) -> Result<()> {
        let pooled = &self.group_pools(&pooling.policy, &pooling.message_counts);
        match &self.action_space {
            ActionSpace::Finite(game, _) if !self.is_uninformative() => {
                let receiver = TableReceiver { game, sums: &pooled.sums, channel: &self.channel };
                let problem = TieBreakingProblem::new(receiver, &self.messages, pooled);
                problem.solve(Goal::SenderBest, budget, task, visit)
            }
            _ if self.satisfies_incentives(pooled) => visit(None),
            _ => Ok(()),
        }
    }

    /// Whether noise replaces every message, so that every policy is an equilibrium.
    fn is_uninformative(&self) -> bool {
        self.channel.exact.pool_weight.is_zero()
    }

    fn is_valid_policy(&self, policy: &[u32]) -> bool {
        let is_valid_message = |&message: &u32| (message as usize) < self.messages.count;
        policy.len() == self.state_count && policy.iter().all(is_valid_message)
    }

    /// Groups the support by the lowest message of each state, which `policy` holds.
    fn group_pools(&self, policy: &[u32], message_counts: &[u32]) -> PooledPolicy {
        let PrefixSums { grid, states, probabilities, weights, .. } = self.support();
        let mut order: Vec<_> = (0..states.len()).collect();
        order.sort_by_key(|&index| policy[states[index]]);
        let entries = order
            .iter()
            .map(|&index| (states[index], probabilities[index], weights[index].clone()));
        let messages: Vec<_> = order.iter().map(|&index| policy[states[index]]).collect();
        PooledPolicy::new(PrefixSums::new(grid.clone(), entries), &messages, message_counts)
    }

    fn support(&self) -> &PrefixSums {
        match &self.action_space {
            ActionSpace::Real(line) => &line.support,
            ActionSpace::Finite(game, _) => &game.support,
        }
    }

    /// Whether no state gains by deviating under the default tie rule.
    fn satisfies_incentives(&self, policy: &PooledPolicy) -> bool {
        let (sums, channel) = (&policy.sums, &self.channel);
        match &self.action_space {
            _ if self.is_uninformative() => true,
            ActionSpace::Real(line) => {
                let receiver = LineReceiver::new(line, sums, channel);
                IncentiveConstraints::new(receiver, &self.messages, policy).are_satisfied()
            }
            ActionSpace::Finite(game, _) => {
                let receiver = TableReceiver { game, sums, channel };
                IncentiveConstraints::new(receiver, &self.messages, policy).are_satisfied()
            }
        }
    }
}
