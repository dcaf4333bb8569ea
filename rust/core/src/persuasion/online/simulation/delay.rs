//! Delayed feedback: a first-in, first-out queue for each distinct delay.

use std::collections::VecDeque;

use serde::Deserialize;

use crate::{Result, ensure};

/// The number of later rounds that are played before a round's feedback is delivered.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged)]
pub enum Delay {
    /// The same number in every round.
    Uniform(u64),
    /// A number for each action of the receiver.
    ByAction(Vec<u64>),
}

impl Delay {
    fn values(&self) -> &[u64] {
        match self {
            Self::Uniform(delay) => std::slice::from_ref(delay),
            Self::ByAction(delays) => delays,
        }
    }

    pub(super) fn max(&self) -> u64 {
        self.values().iter().copied().fold(0, u64::max)
    }

    /// Whether feedback arrives in the order of the rounds.
    pub(super) fn preserves_order(&self) -> bool {
        self.values().windows(2).all(|pair| pair[0] == pair[1])
    }

    pub(super) fn validate_parameters(&self, action_count: usize) -> Result<()> {
        let length = self.values().len();
        ensure!(
            matches!(self, Self::Uniform(_)) || length == action_count,
            "delay has {length} entries; the game has {action_count} actions"
        );
        Ok(())
    }
}

/// Items with the index of the round in which they were pushed.
pub struct DelayQueues<T> {
    /// The distinct delays in descending order, each with its items.
    queues: Vec<(u64, VecDeque<(u64, T)>)>,
    /// For each entry of the [`Delay`], its index in `queues`.
    queue_indices: Vec<usize>,
}

impl<T> DelayQueues<T> {
    pub fn new(delay: &Delay) -> Self {
        let mut distinct = delay.values().to_vec();
        distinct.sort_unstable_by(|a, b| b.cmp(a));
        distinct.dedup();
        let find_index = |delay: &u64| distinct.partition_point(|other| other > delay);
        Self {
            queue_indices: delay.values().iter().map(find_index).collect(),
            queues: distinct.into_iter().map(|delay| (delay, VecDeque::new())).collect(),
        }
    }

    pub fn push(&mut self, round_index: u64, action: u32, item: T) {
        let queue_index = self.queue_indices.get(action as usize).copied().unwrap_or(0);
        self.queues[queue_index].1.push_back((round_index, item));
    }

    /// The oldest item that is due in round `round_index`, with the round in which it was pushed.
    pub fn pop(&mut self, round_index: u64) -> Option<(u64, T)> {
        let mut queues = self.queues.iter_mut();
        queues.find_map(|(delay, queue)| {
            queue.pop_front_if(|(pushed, _)| round_index - *pushed >= *delay)
        })
    }
}
