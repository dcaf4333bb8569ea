//! Exhaustive enumeration of the equilibria of any small game.

use std::collections::BTreeMap;

use super::profile::{Profile, ProfileEvaluator, compare_measures};
use crate::cheap_talk::Game;
use crate::cheap_talk::equilibrium::limits::WorkBudget;
use crate::cheap_talk::equilibrium::{Checker, MessageNoise, OffPath, Pooling};
use crate::cheap_talk::metrics::Measures;
use crate::{Error, Result, TaskContext};

/// The work units of checking one policy.
const POLICY_COST: u64 = 500;

/// An equilibrium with its measures.
pub struct MeasuredProfile {
    pub profile: Profile,
    pub measures: Measures,
}

/// The policies to check.
///
/// In cheap talk it has one labelling of each partition of the support, and optionally each way for
/// the pools to mix evenly over messages. Otherwise it has every pure policy.
pub struct Enumeration<'a> {
    game: &'a Game,
    noise: &'a MessageNoise,
    /// Whether payoffs depend on the message, so that relabelling a policy changes it.
    is_labelled: bool,
    allows_mixing: bool,
    limit: u64,
}

impl<'a> Enumeration<'a> {
    pub fn new(game: &'a Game, noise: &'a MessageNoise, mixed: bool, limit: u64) -> Self {
        let is_labelled = !game.is_cheap_talk();
        // Under `OffPath::Free` there is no noise, and mixing adds no outcome.
        let allows_mixing = mixed && !is_labelled && noise.off_path() == OffPath::Prior;
        Self { game, noise, is_labelled, allows_mixing, limit }
    }

    /// Checks that the number of policies fits in the limit.
    pub fn check_size(&self) -> Result<()> {
        let max_count = (self.limit / POLICY_COST) as f64;
        if self.count_policies(max_count) > max_count {
            return Err(Error::Limit(format!(
                "each policy must be checked, and there are more than {max_count}, which exceeds \
                 limit={} at {POLICY_COST} units each; raise limit or use fewer states{}",
                self.limit,
                if self.allows_mixing { ", or mixed=False" } else { "" }
            )));
        }
        Ok(())
    }

    /// Returns one equilibrium for each outcome: the sender's best, and then the first with the
    /// fewest pools. Every pure best response of the receiver is searched.
    pub fn find_equilibria(&self, task: &TaskContext) -> Result<Vec<MeasuredProfile>> {
        let Self { game, noise, is_labelled, .. } = *self;
        let (support, message_count) = (game.support(), game.message_count() as u32);
        let (checker, evaluator) =
            (Checker::with_noise(game, noise.clone()), ProfileEvaluator::new(game, noise));
        let mut budget = WorkBudget::new(self.limit);
        let mut by_outcome = BTreeMap::<_, MeasuredProfile>::new();
        let mut labels = vec![0; support.len()];
        loop {
            let mut counts = vec![1; labels.iter().max().map_or(0, |&last| last as usize + 1)];
            loop {
                task.check_cancelled()?;
                let pooling = Pooling::on_support(
                    game.state_count(),
                    &support,
                    &labels,
                    &counts,
                    is_labelled,
                );
                checker.visit_supporting_responses(
                    &pooling,
                    &mut budget,
                    task,
                    |action_indices| {
                        let merged = if is_labelled {
                            pooling.clone()
                        } else {
                            pooling.merge_pools(
                                &checker.compute_actions_with(&pooling, action_indices.as_deref()),
                            )
                        };
                        let profile = Profile { pooling: pooling.clone(), action_indices };
                        let measures = evaluator.measure_profile(&profile, &merged);
                        let (outcome, candidate) =
                            (self.to_outcome(merged), MeasuredProfile { profile, measures });
                        if by_outcome
                            .get(&outcome)
                            .is_none_or(|incumbent| candidate.is_preferred_to(incumbent))
                        {
                            by_outcome.insert(outcome, candidate);
                        }
                        Ok(())
                    },
                )?;
                if !(self.allows_mixing && advance_message_counts(&mut counts, message_count)) {
                    break;
                }
            }
            if !self.advance_labels(&mut labels) {
                return Ok(by_outcome.into_values().collect());
            }
        }
    }

    /// Returns the key of an outcome: the policy up to relabelling if messages are free, and the
    /// pools' message counts if noise makes those matter.
    fn to_outcome(&self, merged: Pooling) -> (Vec<u32>, Vec<u32>) {
        if self.is_labelled {
            return (merged.policy, Vec::new());
        }
        let counts_matter = !self.noise.level().is_zero() && merged.message_counts.len() > 1;
        (merged.partition().labels, if counts_matter { merged.message_counts } else { Vec::new() })
    }

    /// Advances to the next policy, or restricted growth string, in lexicographic order. Returns
    /// false after the last.
    fn advance_labels(&self, labels: &mut [u32]) -> bool {
        let can_increment = |&index: &usize| {
            labels[index] as usize + 1 < self.game.message_count()
                && (self.is_labelled || labels[..index].contains(&labels[index]))
        };
        let Some(index) = (0..labels.len()).rfind(can_increment) else { return false };
        labels[index] += 1;
        labels[index + 1..].fill(0);
        true
    }

    /// Returns the number of policies, or any lower bound that exceeds `max_count`.
    fn count_policies(&self, max_count: f64) -> f64 {
        let (support_size, message_count) = (self.game.support().len(), self.game.message_count());
        if self.is_labelled {
            return (message_count as f64).powf(support_size as f64);
        }
        // Stirling numbers of the second kind, by pool count.
        let mut stirling = vec![1.0];
        for _ in 0..support_size {
            let get = |pool_count: usize| stirling.get(pool_count).copied().unwrap_or(0.0);
            let recur = |count: usize| count as f64 * get(count) + get(count.wrapping_sub(1));
            stirling = (0..=stirling.len().min(message_count)).map(recur).collect();
            if stirling.iter().sum::<f64>() > max_count {
                break;
            }
        }
        // n pools can mix in (message_count choose n) ways.
        let count_mixings = |n: usize| match self.allows_mixing {
            true => (0..n).map(|i| (message_count - i) as f64 / (i + 1) as f64).product(),
            false => 1.0,
        };
        stirling.iter().enumerate().map(|(n, count)| count * count_mixings(n)).sum()
    }
}

impl MeasuredProfile {
    fn is_preferred_to(&self, other: &Self) -> bool {
        let count_pools = |measured: &Self| measured.profile.pooling.message_counts.len();
        let by_payoff = compare_measures(self.measures.sender_payoff, other.measures.sender_payoff);
        by_payoff.then(count_pools(other).cmp(&count_pools(self))).is_gt()
    }
}

/// Advances to the next positive `counts` whose sum is at most `total`. Returns false after the last.
fn advance_message_counts(counts: &mut [u32], total: u32) -> bool {
    for pool in (0..counts.len()).rev() {
        if counts.iter().sum::<u32>() < total {
            counts[pool] += 1;
            return true;
        }
        counts[pool] = 1;
    }
    false
}
