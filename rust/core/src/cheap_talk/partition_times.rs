//! The occupation time of each partition that a run visits.

use rustc_hash::FxHashMap;

use crate::cheap_talk::Partition;

/// The number of periods spent in each partition, from a start period on.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PartitionTimes {
    /// The first period that has not been counted yet.
    start_period: u64,
    current: Partition,
    /// Keyed by the partition's labels.
    period_counts: FxHashMap<Vec<u32>, (Partition, u64)>,
}

impl PartitionTimes {
    /// A counter that ignores the periods before `start_period`.
    pub(crate) fn new(start_period: u64) -> Self {
        Self { start_period, ..Self::default() }
    }

    /// Credits the periods up to `period_count` to the current partition, and makes the partition
    /// of `policy` current.
    #[cold]
    pub(crate) fn record_change(&mut self, policy: &[u32], prior: &[f64], period_count: u64) {
        let previous = std::mem::replace(&mut self.current, Partition::from_policy(policy, prior));
        if period_count > self.start_period {
            let entry = self.period_counts.entry(previous.labels.clone()).or_insert((previous, 0));
            entry.1 += period_count - self.start_period;
            self.start_period = period_count;
        }
    }

    /// The approximate size in bytes, including the copy that is returned to the caller.
    pub(crate) fn estimate_memory(&self) -> usize {
        self.period_counts.len() * (256 + 24 * self.current.labels.len())
    }

    /// Each partition with its period count, in descending order of the count.
    pub fn to_sorted_entries(&self) -> Vec<&(Partition, u64)> {
        let mut entries: Vec<_> = self.period_counts.values().collect();
        entries.sort_by_key(|(partition, count)| (u64::MAX - count, &partition.labels));
        entries
    }
}
