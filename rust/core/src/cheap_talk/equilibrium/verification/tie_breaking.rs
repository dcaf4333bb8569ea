//! The search for pure best responses of the receiver that make a policy an equilibrium.
//!
//! It is a binary constraint satisfaction problem. Each message is a variable whose domain is the
//! receiver's set of best responses. Two assignments are compatible if no sender of either message
//! prefers the other. The solver is depth-first branch and bound that maintains arc consistency.

use std::collections::BTreeSet;

use smallvec::SmallVec;

use super::incentives::MessageSpace;
use super::{PooledPolicy, SentPool};
use crate::cheap_talk::equilibrium::OffPath;
use crate::cheap_talk::equilibrium::best_response::{TableReceiver, TiedAction};
use crate::cheap_talk::equilibrium::limits::WorkBudget;
use crate::{Rational, Result, TaskContext};

/// The work units of a search node, for each variable.
const VARIABLE_COST: u64 = 5;

/// The solutions that a search returns.
#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    /// Any one.
    Any,
    /// The sender's best one for each way in which actions merge interchangeable messages.
    SenderBest,
}

/// Messages that get one action: those of a pool, or unused ones.
struct Variable<'a> {
    messages: SmallVec<u32, 4>,
    /// The states that send the messages.
    states: &'a [usize],
    /// The best responses, in descending order of the sender's payoff.
    responses: Vec<TiedAction>,
    /// Whether the message is unused under [`OffPath::Free`], so that no action is its default.
    is_free: bool,
}

/// The remaining responses of each variable.
type Domains<'a> = Vec<SmallVec<&'a TiedAction, 2>>;

/// The constraint satisfaction problem of one policy.
pub struct TieBreakingProblem<'a> {
    receiver: TableReceiver<'a>,
    messages: &'a MessageSpace,
    /// The pools, followed by the unused messages.
    variables: Vec<Variable<'a>>,
    pool_count: usize,
}

impl<'a> TieBreakingProblem<'a> {
    pub fn new(
        receiver: TableReceiver<'a>,
        messages: &'a MessageSpace,
        policy: &'a PooledPolicy,
    ) -> Self {
        let to_variable = |pool: &SentPool| Variable {
            messages: (pool.message..pool.message + pool.message_count).collect(),
            states: &policy.sums.states[pool.range.clone()],
            responses: receiver.list_responses(
                pool.message,
                pool.range.clone(),
                pool.message_count,
            ),
            is_free: false,
        };
        let mut variables: Vec<_> = policy.pools.iter().map(to_variable).collect();
        let is_free = messages.off_path == OffPath::Free;
        // A free message of cheap talk needs no variable: any pool's action deters deviations.
        if !(is_free && messages.are_interchangeable()) {
            let unused: Vec<_> = policy.list_unused_messages(messages.count).collect();
            let group_size = if messages.are_interchangeable() { messages.count } else { 1 };
            variables.extend(unused.chunks(group_size).map(|group| {
                let responses = if is_free {
                    let actions = 0..receiver.game.action_count;
                    actions
                        .map(|action| TiedAction { action, sender_loss: Rational::ZERO })
                        .collect()
                } else {
                    receiver.list_responses(group[0], 0..0, group.len() as u32)
                };
                Variable {
                    messages: group.iter().copied().collect(),
                    states: &[],
                    responses,
                    is_free,
                }
            }));
        }
        Self { receiver, messages, variables, pool_count: policy.pools.len() }
    }

    /// Calls `visit` on solutions that include those of `goal`. Its argument is the action index of
    /// each message, or `None` if the default tie rule gives the solution.
    pub fn solve(
        &self,
        goal: Goal,
        budget: &mut WorkBudget,
        task: &TaskContext,
        mut visit: impl FnMut(Option<Vec<u32>>) -> Result<()>,
    ) -> Result<()> {
        let can_prune = !(self.messages.are_interchangeable() && self.can_merge_pools());
        let root: Domains = self.variables.iter().map(|v| v.responses.iter().collect()).collect();
        let mut stack = vec![(root, Vec::from_iter(0..self.variables.len()))];
        let mut min_loss = None;
        while let Some((mut domains, changed)) = stack.pop() {
            if !self.propagate(&mut domains, changed, task)? {
                continue;
            }
            // The first response of a domain has the smallest loss, so this is a lower bound.
            let loss =
                domains.iter().fold(Rational::ZERO, |sum, domain| sum + &domain[0].sender_loss);
            if can_prune && min_loss.as_ref().is_some_and(|min_loss| loss >= *min_loss) {
                continue;
            }
            // Unused messages constrain only the pools, so they need no branching.
            if let Some(index) = (0..self.pool_count).find(|&index| domains[index].len() > 1) {
                budget.spend(2 * VARIABLE_COST * domains.len() as u64)?;
                let mut alternatives = domains.clone();
                alternatives[index].remove(0);
                domains[index].truncate(1);
                stack.extend([(alternatives, vec![index]), (domains, vec![index])]);
                continue;
            }
            visit(self.extract_actions(&domains))?;
            if goal == Goal::Any || can_prune && loss.is_zero() {
                break;
            }
            min_loss = Some(loss);
        }
        Ok(())
    }

    /// Whether two pools have a best response in common.
    fn can_merge_pools(&self) -> bool {
        let mut actions = BTreeSet::new();
        let mut responses =
            self.variables[..self.pool_count].iter().flat_map(|pool| &pool.responses);
        !responses.all(|response| actions.insert(response.action))
    }

    /// Enforces arc consistency (AC-3) from the `changed` variables. Returns false if a domain
    /// becomes empty.
    fn propagate(
        &self,
        domains: &mut Domains,
        mut changed: Vec<usize>,
        task: &TaskContext,
    ) -> Result<bool> {
        while let Some(source) = changed.pop() {
            task.check_cancelled()?;
            let source_domain = domains[source].clone();
            let target_count =
                if source < self.pool_count { domains.len() } else { self.pool_count };
            for target in (0..target_count).filter(|&target| target != source) {
                let previous_length = domains[target].len();
                domains[target].retain(|response| {
                    source_domain.iter().any(|other| {
                        let pair = [(target, response.action), (source, other.action)];
                        !self.has_deviation(pair) && !self.has_deviation([pair[1], pair[0]])
                    })
                });
                if domains[target].is_empty() {
                    return Ok(false);
                }
                if domains[target].len() < previous_length && !changed.contains(&target) {
                    changed.push(target);
                }
            }
        }
        Ok(true)
    }

    /// Whether some state of the first (variable, action) strictly prefers the second.
    fn has_deviation(&self, assignments: [(usize, usize); 2]) -> bool {
        let options =
            assignments.map(|(index, action)| (self.variables[index].messages[0], action));
        let prefers =
            |&state| self.receiver.game.prefers(state, options, self.messages.costs.as_ref());
        self.variables[assignments[0].0].states.iter().any(prefers)
    }

    fn extract_actions(&self, domains: &Domains) -> Option<Vec<u32>> {
        let assignments =
            || self.variables.iter().zip(domains.iter().map(|domain| domain[0].action));
        if assignments()
            .all(|(variable, action)| variable.is_free || action == variable.responses[0].action)
        {
            return None;
        }
        let mut actions = vec![domains[0][0].action as u32; self.messages.count];
        for (variable, action) in assignments() {
            variable.messages.iter().for_each(|&message| actions[message as usize] = action as u32);
        }
        Some(actions)
    }
}
