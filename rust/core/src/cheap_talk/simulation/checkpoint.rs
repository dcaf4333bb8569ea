//! The serializable state from which a run continues.

use serde::{Deserialize, Serialize};

use super::SnapshotAverages;
use super::tolerance::PolicyAnchor;
use crate::cheap_talk::agents::AgentState;
use crate::cheap_talk::backends::Batch;
use crate::cheap_talk::experiment::TimedPhase;
use crate::cheap_talk::{PartitionTimes, PlayerId};
use crate::{Result, ensure};

/// The counters of a run that a backend advances.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub struct RunStatistics {
    /// The number of periods simulated.
    pub period_count: u64,
    /// The period count when the partition last changed.
    pub last_change: u64,
    /// The number of times that the partition has changed.
    pub partition_changes: u64,
    /// The sender's and the receiver's total payoff, if that of every period was added.
    pub payoff_totals: Option<[f64; 2]>,
}

impl Default for RunStatistics {
    fn default() -> Self {
        Self {
            period_count: 0,
            last_change: 0,
            partition_changes: 0,
            payoff_totals: Some([0.0; 2]),
        }
    }
}

/// The further counters of a run of an extended game.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct ExtendedStatistics {
    /// The state in the last period, on which a Markov chain's next state depends.
    pub previous_state: Option<u32>,
    /// Each sender's total payoff, if the game lists its senders.
    pub sender_totals: Vec<f64>,
}

/// A run after some periods. Its random streams follow from the period count, so none is stored.
///
/// The field names are keys of saved results.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Checkpoint {
    /// The index of the phase that the run has entered.
    pub phase_index: usize,
    /// The last period count for which snapshots and payoff windows have been recorded.
    pub recorded_until: Option<u64>,
    /// The run's counters.
    pub statistics: RunStatistics,
    /// Its further counters, if its last phase had an extended game.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extended: Option<ExtendedStatistics>,
    /// What the sender has learned.
    pub sender: AgentState,
    /// What the receiver has learned.
    pub receiver: AgentState,
    /// The means over the snapshots so far.
    pub averages: SnapshotAverages,
    /// The policies that convergence is measured against, under a tolerance.
    pub(in crate::cheap_talk) policy_anchor: PolicyAnchor,
    /// The time in each partition, if the experiment records it. Such a run is never resumed.
    #[serde(skip)]
    pub partition_times: Option<PartitionTimes>,
}

fn clear_decay(state: &mut AgentState) {
    state.decay = None;
    state.parts.iter_mut().for_each(clear_decay);
}

impl Checkpoint {
    /// What `player` has learned.
    pub fn agent(&self, player: PlayerId) -> &AgentState {
        if player == PlayerId::Sender { &self.sender } else { &self.receiver }
    }

    /// Moves on to `phase`, where an agent may inherit the state of the one before it.
    pub(super) fn enter_phase(&mut self, phase: &TimedPhase) {
        if std::mem::replace(&mut self.phase_index, phase.index) == phase.index {
            return;
        }
        self.policy_anchor = PolicyAnchor::default();
        for (player, state) in [&mut self.sender, &mut self.receiver].into_iter().enumerate() {
            if !phase.inherits_state[player] {
                *state = AgentState::default();
            } else if phase.agent_starts[player] == phase.start {
                clear_decay(state);
            }
        }
        for (sender, state) in self.sender.parts.iter_mut().enumerate() {
            if phase.replaced_senders.unbounded_shr(sender as u32) & 1 == 1 {
                *state = AgentState::default();
            }
        }
        // A new sender's initial table counts as a change of partition.
        if !phase.inherits_state[PlayerId::Sender as usize] || phase.replaced_senders != 0 {
            self.statistics.last_change = self.statistics.period_count;
        }
    }

    /// Copies the state of run `run` of `batch`, with or without its agents.
    pub(super) fn save_run(
        &mut self,
        batch: &mut dyn Batch,
        run: usize,
        keeps_agents: bool,
    ) -> Result<()> {
        let statistics = batch.get_statistics(run);
        let payoff_totals = self.statistics.payoff_totals.and(statistics.payoff_totals);
        self.statistics = RunStatistics { payoff_totals, ..statistics };
        self.extended = batch.get_extended_statistics();
        self.partition_times = batch.get_partition_times(run).cloned();
        [self.sender, self.receiver] =
            if keeps_agents { batch.save_agents(run)? } else { Default::default() };
        Ok(())
    }

    /// Fails unless the run of index `run` can continue in an experiment with these `phases`.
    pub(super) fn validate(&self, run: usize, phases: &[TimedPhase]) -> Result<()> {
        let RunStatistics { period_count, last_change, partition_changes, .. } = self.statistics;
        let (index, phase_count) = (self.phase_index, phases.len());
        ensure!(
            index < phase_count,
            "checkpoint {run} has phase_index={index}; expected one below {phase_count}"
        );
        let TimedPhase { start, end, .. } = phases[index];
        let earliest = if index + 1 < phase_count { end } else { start };
        ensure!(
            (earliest..=end).contains(&period_count),
            "checkpoint {run} has period_count={period_count}; expected one in [{earliest}, {end}]"
        );
        ensure!(
            last_change.max(self.policy_anchor.period) <= period_count
                && partition_changes < 1 << 62,
            "checkpoint {run} has counters that period_count={period_count} cannot have reached"
        );
        ensure!(!self.sender.values.is_empty(), "checkpoint {run} has no values of the sender");
        ensure!(
            self.sender.values.iter().chain(&self.receiver.values).all(|value| value.is_finite()),
            "checkpoint {run} has a value that is not a finite number"
        );
        Ok(())
    }
}
