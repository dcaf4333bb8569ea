//! Running means over a run's snapshots.

use serde::{Deserialize, Serialize};

use super::Snapshot;

/// A running mean, which is undefined until it has a sample.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct RunningMean {
    sum: f64,
    count: u64,
}

impl RunningMean {
    fn add_sample(&mut self, sample: Option<impl Into<f64>>) {
        if let Some(sample) = sample {
            self.sum += sample.into();
            self.count = self.count.saturating_add(1);
        }
    }

    /// The mean of the samples so far.
    pub fn value(&self) -> Option<f64> {
        (self.count > 0).then(|| self.sum / self.count as f64)
    }
}

/// Means over a run's snapshots, which describe a run that cycles.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct SnapshotAverages {
    /// In the order of [`Snapshot::MEASURE_NAMES`].
    pub measures: [RunningMean; 6],
    /// The size of the top pool.
    pub top_pool: RunningMean,
    /// Whether all the states outside the top pool separate.
    pub separating: RunningMean,
    /// Where they do not, whether a pool lies in their upper half.
    pub upper_pool: RunningMean,
    /// Where they do not, the mean rank of those that pool.
    pub lower_pool_position: RunningMean,
    /// Each sender's information and payoff, if the game lists its senders.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub senders: Vec<[RunningMean; 2]>,
}

impl SnapshotAverages {
    pub(super) fn add_snapshot(&mut self, snapshot: &Snapshot) {
        for (mean, value) in self.measures.iter_mut().zip(snapshot.measure_values()) {
            mean.add_sample(value);
        }
        self.senders.resize(snapshot.senders.len(), Default::default());
        for ([information, payoff], sender) in self.senders.iter_mut().zip(&snapshot.senders) {
            information.add_sample(sender.information);
            payoff.add_sample(Some(sender.payoff));
        }
        let lower_pools = snapshot.partition.lower_pools();
        self.top_pool.add_sample(Some(snapshot.partition.top_pool()));
        self.separating.add_sample(Some(lower_pools.is_none()));
        self.upper_pool.add_sample(lower_pools.map(|pools| pools.in_upper_half));
        self.lower_pool_position.add_sample(lower_pools.map(|pools| pools.position));
    }
}
