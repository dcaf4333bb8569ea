//! The events of a live sender whose feedback is pending: their ids, timeouts and expiry.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::persuasion::online::Commitment;
use crate::{Error, Result, ensure};

/// The ids that are reserved for generators of unique ids. They are exact in an `f64`.
///
/// A sender does not remember such an id once its event is complete.
pub const GENERATED_IDS: Range<u64> = 10u64.pow(14)..10u64.pow(15);

/// The identifier of an event.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum EventId {
    /// An integer.
    Integer(u64),
    /// Text that is not empty, has no line break, and is not the decimal form of an integer.
    Text(Arc<str>),
}

impl From<&str> for EventId {
    /// The decimal form of an integer denotes that integer, since a CSV cell has no type.
    fn from(text: &str) -> Self {
        match text.parse::<u64>() {
            Ok(integer) if integer.to_string() == text => Self::Integer(integer),
            _ => Self::Text(text.into()),
        }
    }
}

impl fmt::Display for EventId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Integer(integer) => integer.fmt(formatter),
            Self::Text(text) => text.fmt(formatter),
        }
    }
}

/// The action that is recorded for an event whose feedback does not arrive in time.
#[derive(Clone, Copy, Debug)]
pub struct Timeout {
    /// An event times out once this many later events have been sent. It is at least 1.
    pub age: u64,
    /// The index of the action.
    pub default_action: u32,
}

/// When a sender stops waiting for an event's feedback. Both limits are at least 1.
#[derive(Clone, Copy, Debug)]
pub struct ExpiryPolicy {
    /// The maximum number of pending events. Above it the oldest expires.
    pub max_pending_count: usize,
    /// An event expires once this many later events have been sent.
    pub max_age: u64,
    /// A timeout within both limits. With one, no event expires.
    pub timeout: Option<Timeout>,
}

/// A signal that was sent and has had no feedback.
#[derive(Clone, Debug)]
pub struct PendingEvent {
    /// The scheme from which the signal was sampled.
    pub scheme: Arc<Commitment>,
    /// The index of the signal in `scheme`.
    pub signal_index: usize,
}

impl PendingEvent {
    /// The posterior that the signal induced, as an index into the scheme's table.
    pub fn posterior(&self) -> u32 {
        self.scheme.signals[self.signal_index].posterior
    }
}

/// The pending events. An event's *sequence number* is the number of events sent before it.
#[derive(Debug)]
pub struct PendingEvents {
    by_sequence_number: BTreeMap<u64, (EventId, PendingEvent)>,
    sequence_number_by_id: FxHashMap<EventId, u64>,
    /// The latest `max_pending_count` ids outside [`GENERATED_IDS`], oldest first.
    recent_ids: VecDeque<EventId>,
    recent_id_set: FxHashSet<EventId>,
    policy: ExpiryPolicy,
}

impl PendingEvents {
    pub fn new(policy: ExpiryPolicy) -> Result<Self> {
        let ExpiryPolicy { max_pending_count, max_age, timeout } = policy;
        ensure!(max_pending_count > 0, "max_pending_count is 0; expected at least 1");
        ensure!(max_age > 0, "max_age is 0; expected at least 1");
        if let Some(Timeout { age, .. }) = timeout {
            ensure!(
                (1..=max_age.min(max_pending_count as u64)).contains(&age),
                "timeout is {age}; expected at least 1, and at most max_waiting={max_pending_count} \
                 and expire_after={max_age}"
            );
        }
        Ok(Self {
            by_sequence_number: BTreeMap::new(),
            sequence_number_by_id: FxHashMap::default(),
            recent_ids: VecDeque::new(),
            recent_id_set: FxHashSet::default(),
            policy,
        })
    }

    pub fn len(&self) -> usize {
        self.by_sequence_number.len()
    }

    /// Each event with its sequence number and id, oldest first.
    pub fn iter(&self) -> impl Iterator<Item = (u64, &EventId, &PendingEvent)> {
        self.by_sequence_number.iter().map(|(&number, (id, event))| (number, id, event))
    }

    pub fn recent_ids(&self) -> &VecDeque<EventId> {
        &self.recent_ids
    }

    pub fn get(&self, id: &EventId) -> Result<&PendingEvent> {
        let number = self.sequence_number_by_id.get(id).ok_or_else(|| {
            Error::Invalid(format!(
                "id is {id}; expected a pending event. That event has been answered already, has \
                 expired or timed out, or was never sent"
            ))
        })?;
        Ok(&self.by_sequence_number[number].1)
    }

    pub fn get_sequence_number(&self, id: &EventId) -> Option<u64> {
        self.sequence_number_by_id.get(id).copied()
    }

    /// Checks that `id` is neither pending nor recent.
    pub fn validate_unused(&self, id: &EventId) -> Result<()> {
        ensure!(
            !self.sequence_number_by_id.contains_key(id) && !self.recent_id_set.contains(id),
            "id is {id}, which an earlier event has; expected a new id"
        );
        Ok(())
    }

    /// Adds an event whose `sequence_number` and `id` no pending event has.
    pub fn insert(&mut self, sequence_number: u64, id: EventId, event: PendingEvent) {
        self.sequence_number_by_id.insert(id.clone(), sequence_number);
        self.by_sequence_number.insert(sequence_number, (id, event));
    }

    /// Adds `id` to the recent ids, unless it is a generated one.
    pub fn remember_id(&mut self, id: &EventId) {
        if matches!(id, EventId::Integer(integer) if GENERATED_IDS.contains(integer)) {
            return;
        }
        self.recent_id_set.insert(id.clone());
        self.recent_ids.push_back(id.clone());
        if self.recent_ids.len() > self.policy.max_pending_count
            && let Some(oldest_id) = self.recent_ids.pop_front()
        {
            self.recent_id_set.remove(&oldest_id);
        }
    }

    pub fn remove(&mut self, id: &EventId) {
        if let Some(number) = self.sequence_number_by_id.remove(id) {
            self.by_sequence_number.remove(&number);
        }
    }

    /// The oldest event's id and the default action, if it has timed out after `sent_count` events.
    pub fn find_timed_out(&self, sent_count: u64) -> Option<(EventId, u32)> {
        let Timeout { age, default_action } = self.policy.timeout?;
        let (number, (id, _)) = self.by_sequence_number.first_key_value()?;
        (sent_count - number > age).then(|| (id.clone(), default_action))
    }

    /// Removes the events that have expired after `sent_count` events, and returns their number.
    pub fn remove_expired(&mut self, sent_count: u64) -> u64 {
        let mut expired_count = 0;
        while self.policy.timeout.is_none()
            && let Some((number, (id, _))) = self.by_sequence_number.first_key_value()
            && (self.len() > self.policy.max_pending_count
                || sent_count - number > self.policy.max_age)
        {
            self.sequence_number_by_id.remove(id);
            self.by_sequence_number.pop_first();
            expired_count += 1;
        }
        expired_count
    }
}
