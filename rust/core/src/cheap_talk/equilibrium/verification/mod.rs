//! Exact verification that a policy is an equilibrium, at one noise level or over all levels.

mod checker;
mod exact_policy;
mod extended;
mod incentives;
mod noise_ranges;
mod polynomial;
mod response_model;
mod tie_breaking;

use std::ops::Range;

pub use checker::{Checker, SenderDeviation};
pub use exact_policy::ExactPolicy;
pub use extended::check_extended_policies;
pub use noise_ranges::{NoiseRange, find_noise_ranges};
pub use polynomial::Root;

use super::best_response::PrefixSums;

/// A pool that mixes evenly over the messages `message..message + message_count`.
#[derive(Clone)]
struct SentPool {
    message: u32,
    message_count: u32,
    /// The pool's entries in [`PooledPolicy::sums`].
    range: Range<usize>,
}

/// A sender policy as a list of pools, in ascending order of their messages.
struct PooledPolicy {
    sums: PrefixSums,
    pools: Vec<SentPool>,
}

impl PooledPolicy {
    /// `messages` holds the lowest message of each entry of `sums`, sorted. Pool i mixes over
    /// `message_counts[i]` messages, or over one if there is no such entry.
    fn new(sums: PrefixSums, messages: &[u32], message_counts: &[u32]) -> Self {
        let mut end = 0;
        let to_pool = |(index, entries): (usize, &[u32])| {
            end += entries.len();
            let message_count = message_counts.get(index).copied().unwrap_or(1);
            SentPool { message: entries[0], message_count, range: end - entries.len()..end }
        };
        Self { sums, pools: messages.chunk_by(PartialEq::eq).enumerate().map(to_pool).collect() }
    }

    /// Yields the messages below `message_count` that no pool sends.
    fn list_unused_messages(&self, message_count: usize) -> impl Iterator<Item = u32> {
        let starts =
            [0].into_iter().chain(self.pools.iter().map(|pool| pool.message + pool.message_count));
        let ends = self.pools.iter().map(|pool| pool.message).chain([message_count as u32]);
        starts.zip(ends).flat_map(|(start, end)| start..end)
    }
}
