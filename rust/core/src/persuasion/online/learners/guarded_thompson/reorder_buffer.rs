//! Releases delayed observations in the order in which their events were sent.
//!
//! If one action is reported later than another, the observations that have arrived are a biased
//! sample. Those of a prefix of the events are not. An event without an observation therefore
//! blocks all later ones, until it expires or is older than nearly every observed delay.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::persuasion::online::checkpoint::validate_counts;
use crate::persuasion::online::learners::EventTiming;
use crate::{Result, ensure};

/// An event is presumed lost when at most 1 / this of the observed delays are as long as its age.
const LATE_SHARE_DIVISOR: u64 = 200;
/// Until this many events have been sent, the observed delays may omit a slow action altogether.
/// The events that are skipped must then be too few to bias the sample by more than its noise.
const STARTUP_EVENT_COUNT: u64 = 4096;

/// One observed action.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Outcome {
    #[serde(rename = "row")]
    pub row_index: usize,
    pub action: u32,
    /// If the signal was the guard's probe, the sender's best action among the types' responses.
    pub best_probe_action: Option<u32>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReorderBuffer {
    /// The observations that wait for an earlier event, by event index.
    held: BTreeMap<u64, Outcome>,
    /// Every earlier event has been released or skipped.
    next_index: u64,
    /// The number of skipped events whose observation has still not arrived.
    missing_count: u64,
    /// Entry b counts the delays whose bit length is b.
    delay_counts: Vec<u64>,
}

impl ReorderBuffer {
    /// Returns `outcome` if it can be used at once, and otherwise holds it.
    #[inline]
    pub fn push(&mut self, outcome: Outcome, timing: EventTiming) -> Option<Outcome> {
        let delay = timing.sent_count.saturating_sub(timing.event_index + 1);
        let bit_length = (u64::BITS - delay.leading_zeros()) as usize;
        if self.delay_counts.len() <= bit_length {
            self.delay_counts.resize(bit_length + 1, 0);
        }
        self.delay_counts[bit_length] += 1;
        if timing.event_index > self.next_index {
            self.held.insert(timing.event_index, outcome);
            return None;
        } else if timing.event_index == self.next_index {
            self.next_index += 1;
        } else {
            self.missing_count = self.missing_count.saturating_sub(1);
        }
        Some(outcome)
    }

    /// The next observation that no earlier event blocks. No event is presumed lost before it is
    /// older than `max_delay`.
    #[inline]
    pub fn pop(&mut self, timing: EventTiming, max_delay: u64) -> Option<Outcome> {
        let EventTiming { sent_count, first_pending_index, .. } = timing;
        let (&event_index, _) = self.held.first_key_value()?;
        let gap = event_index.saturating_sub(self.next_index);
        if gap > 0 && event_index > first_pending_index {
            let is_negligible = (self.missing_count + gap) as f64 <= (event_index as f64).sqrt();
            let age = sent_count.saturating_sub(event_index);
            if !is_negligible && sent_count <= STARTUP_EVENT_COUNT
                || age <= self.estimate_max_delay().max(max_delay)
            {
                return None;
            }
        }
        (self.missing_count, self.next_index) = (self.missing_count + gap, event_index + 1);
        self.held.pop_first().map(|(_, outcome)| outcome)
    }

    /// An upper bound on all but 1 / [`LATE_SHARE_DIVISOR`] of the observed delays.
    fn estimate_max_delay(&self) -> u64 {
        let (total, mut late_count) = (self.delay_counts.iter().sum::<u64>(), 0);
        let bit_length = self.delay_counts.iter().rposition(|count| {
            late_count += count;
            late_count > total / LATE_SHARE_DIVISOR
        });
        ((1u128 << bit_length.unwrap_or(0)) - 1) as u64
    }

    pub fn held_outcomes(&self) -> impl Iterator<Item = Outcome> {
        self.held.values().copied()
    }

    /// Checks a buffer from a checkpoint.
    pub fn validate_state(&self, row_count: usize, action_count: usize) -> Result<()> {
        let length = self.delay_counts.len();
        ensure!(length <= 65, "delay_counts has {length} entries; expected at most 65");
        validate_counts("delay_counts", self.delay_counts.iter().copied())?;
        let last_index = self.held.keys().next_back().copied();
        validate_counts(
            "the event indices",
            [self.next_index, self.missing_count].into_iter().chain(last_index),
        )?;
        for Outcome { row_index, action, best_probe_action } in self.held_outcomes() {
            let action = action.max(best_probe_action.unwrap_or(0));
            ensure!(
                row_index < row_count && (action as usize) < action_count,
                "held has row={row_index} and action={action}; expected indices below {row_count} \
                 and {action_count}"
            );
        }
        Ok(())
    }
}
