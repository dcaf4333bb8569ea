//! Sender policies in which each pool of states mixes evenly over consecutive messages.

use std::iter::repeat_n;
use std::ops::Range;

use crate::cheap_talk::Partition;

/// A policy in which each pool of states mixes evenly over one or more consecutive messages.
#[derive(Clone, Debug, PartialEq)]
pub struct Pooling {
    /// Each state's lowest message. A state of probability zero copies the preceding state, or the
    /// first of positive probability.
    pub policy: Vec<u32>,
    /// The number of messages of each pool, in the order of the pools' lowest states. If some pool
    /// has several, the pools' messages ascend in that order.
    pub message_counts: Vec<u32>,
}

impl Pooling {
    /// Takes each connected pool's size and message count.
    pub(super) fn connected(pools: impl IntoIterator<Item = (u32, u32)>) -> Self {
        let (mut policy, mut message_counts, mut next_message) = (Vec::new(), Vec::new(), 0);
        for (size, count) in pools {
            policy.extend(repeat_n(next_message, size as usize));
            message_counts.push(count);
            next_message += count;
        }
        Self { policy, message_counts }
    }

    /// `labels` has an entry for each state of `support`: its message if `is_labelled`, and
    /// otherwise its pool. `label_counts` has the number of messages of each label.
    pub(super) fn on_support(
        state_count: usize,
        support: &[usize],
        labels: &[u32],
        label_counts: &[u32],
        is_labelled: bool,
    ) -> Self {
        let message = |state| {
            let label =
                labels[support.partition_point(|&member| member <= state).saturating_sub(1)];
            if is_labelled { label } else { label_counts[..label as usize].iter().sum() }
        };
        let pools = (0..labels.len()).filter(|&index| !labels[..index].contains(&labels[index]));
        let message_counts = pools.map(|index| label_counts[labels[index] as usize]).collect();
        Self { policy: (0..state_count).map(message).collect(), message_counts }
    }

    /// The partition of all states, including those of probability zero.
    pub(super) fn partition(&self) -> Partition {
        Partition::from_policy(&self.policy, &vec![1.0; self.policy.len()])
    }

    /// Merges the pools whose `actions` are equal into pools that mix over all of their messages.
    /// In cheap talk that changes no payoff.
    pub(super) fn merge_pools(&self, actions: &[f64]) -> Self {
        let (mut distinct_actions, mut message_counts) = (Vec::new(), Vec::new());
        let merge = |(&action, count): (&f64, &u32)| {
            let pool =
                distinct_actions.iter().position(|&other| other == action).unwrap_or_else(|| {
                    distinct_actions.push(action);
                    message_counts.push(0);
                    message_counts.len() - 1
                });
            message_counts[pool] += count;
            pool
        };
        let pools: Vec<_> = actions.iter().zip(&self.message_counts).map(merge).collect();
        let first_message = |label: u32| message_counts[..pools[label as usize]].iter().sum();
        Self {
            policy: self.partition().labels.into_iter().map(first_message).collect(),
            message_counts,
        }
    }

    /// Yields each state with its range of messages.
    pub(super) fn message_ranges(&self) -> impl Iterator<Item = (usize, Range<u32>)> {
        let pools = self.policy.iter().zip(self.partition().labels);
        pools
            .map(|(&first_message, pool)| {
                first_message..first_message + self.message_counts[pool as usize]
            })
            .enumerate()
    }
}
