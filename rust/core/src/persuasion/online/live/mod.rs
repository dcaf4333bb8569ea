//! A sender for real receivers, whose feedback may be delayed, reordered or lost.

mod checkpoint;
mod events;
mod log_file;
mod record;
mod replay;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use self::events::PendingEvents;
pub use self::events::{EventId, ExpiryPolicy, GENERATED_IDS, PendingEvent, Timeout};
pub use self::log_file::LogOptions;
use self::log_file::{LogFile, LogPosition};
use self::record::Record;
pub use self::record::{LogLabels, OPERATIONS};
use super::checkpoint::validate_row;
use super::learners::{BuildOptions, Diagnostics, EventTiming, LearnerSpec};
use super::sender::OnlineSender;
use super::{ActionCountTable, Commitment, PosteriorTable};
use crate::{Error, Result, TaskContext, ensure};

/// The maximum absolute frequency. Larger values would absorb later updates in an `f64` total.
const MAX_FREQUENCY: f64 = 1e12;

/// The counters of a [`LiveSender`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EventCounts {
    /// The number of events sent.
    #[serde(rename = "sent")]
    pub sent_count: u64,
    /// The number of events that expired without feedback.
    #[serde(rename = "expired")]
    pub expired_count: u64,
    /// The number of rounds whose feedback was observed.
    #[serde(rename = "rounds")]
    pub round_count: u64,
    /// The number of observed actions that are no type's best response to their signal.
    #[serde(rename = "unexplained")]
    pub unexplained_count: u64,
    /// The number of anonymous signals without feedback. The scheme is frozen while it is positive.
    #[serde(rename = "unanswered")]
    pub unanswered_count: u64,
    /// The number of rounds whose feedback was the default action of a [`Timeout`].
    #[serde(rename = "timed_out", default)]
    pub timed_out_count: u64,
    /// The number of anonymous signals that [`LiveSender::drop_unanswered`] discarded.
    #[serde(rename = "dropped", default)]
    pub dropped_count: u64,
}

/// A learner with the events whose feedback is pending.
///
/// A signal is sent either as an *event*, whose id identifies its feedback later, or as an
/// *anonymous signal*, which freezes the scheme until its feedback arrives. A call that returns
/// [`Error::Invalid`] leaves the sender unchanged.
///
/// After [`Self::open_log`], each call is logged before it takes effect. A call that returns
/// [`Error::Io`] has sent no signal and recorded no feedback.
#[derive(Debug)]
pub struct LiveSender {
    sender: OnlineSender,
    pending_events: PendingEvents,
    /// The observations, if the learner does not keep its own counts.
    action_counts: ActionCountTable,
    event_counts: EventCounts,
    /// The number of signals sent in each state.
    state_counts: Vec<u64>,
    seed: u64,
    /// Whether the learner can only observe actions at the posteriors of its table.
    needs_listed_posteriors: bool,
    log: Option<LogFile>,
    /// The position that a checkpoint holds. An open log has the current one.
    stored_log_position: LogPosition,
    /// Whether the learner has chosen a scheme since the latest record.
    has_unlogged_commit: bool,
}

impl LiveSender {
    /// A sender with the random streams of run 0. `table` is from [`LearnerSpec::build_table`].
    pub fn new(
        table: Arc<PosteriorTable>,
        spec: &LearnerSpec,
        history: ActionCountTable,
        seed: u64,
        expiry_policy: ExpiryPolicy,
        task: &TaskContext,
    ) -> Result<Self> {
        let max_delay = expiry_policy.timeout.map(|timeout| timeout.age);
        let options = BuildOptions { history, max_delay, ..BuildOptions::default() };
        let learner = spec.build_learner(&table, &options, task)?;
        ensure!(
            options.history.rows.is_empty() || learner.diagnostics().action_counts.is_some(),
            "history has {} observations; only Thompson and GuardedThompson accept a history",
            options.history.observation_count()
        );
        let sender = Self {
            state_counts: vec![0; table.state_count()],
            sender: OnlineSender::new(table, &learner, seed, 0)?,
            pending_events: PendingEvents::new(expiry_policy)?,
            action_counts: ActionCountTable::default(),
            event_counts: EventCounts::default(),
            seed,
            needs_listed_posteriors: spec.needs_complete_table(),
            log: None,
            stored_log_position: LogPosition::default(),
            has_unlogged_commit: false,
        };
        if let Some(timeout) = expiry_policy.timeout {
            sender.validate_action(timeout.default_action)?;
        }
        Ok(sender)
    }

    /// The table that the schemes index.
    pub fn table(&self) -> &Arc<PosteriorTable> {
        &self.sender.table
    }

    /// The counters.
    pub fn event_counts(&self) -> EventCounts {
        self.event_counts
    }

    /// The number of events whose feedback is pending.
    pub fn pending_count(&self) -> usize {
        self.pending_events.len()
    }

    /// The observations from which to estimate the type weights.
    pub fn action_counts(&self) -> &ActionCountTable {
        self.sender.learner.diagnostics().action_counts.unwrap_or(&self.action_counts)
    }

    /// The number of signals sent in each state.
    pub fn state_counts(&self) -> &[u64] {
        &self.state_counts
    }

    /// The learner's diagnostics.
    pub fn diagnostics(&self) -> Diagnostics<'_> {
        self.sender.learner.diagnostics()
    }

    /// Returns the scheme from which the next signal is sampled, choosing it if necessary.
    pub fn commit_scheme(&mut self, task: &TaskContext) -> Result<&Arc<Commitment>> {
        self.with_locked_log(task, |sender| {
            sender.select_scheme(task)?;
            match sender.has_unlogged_commit {
                true => sender.write_record(|_| Record::Commit),
                false => Ok(()),
            }
        })?;
        Ok(&self.sender.scheme)
    }

    /// Samples a signal for `state`: as the event `id`, or else as an anonymous signal.
    ///
    /// An `id` must differ from those of the pending events, and from the latest
    /// [`ExpiryPolicy::max_pending_count`] ids outside [`GENERATED_IDS`].
    pub fn send_signal(
        &mut self,
        id: Option<EventId>,
        state: usize,
        task: &TaskContext,
    ) -> Result<PendingEvent> {
        self.with_locked_log(task, |sender| {
            sender.prepare_send(id.as_ref(), state, task)?;
            let previous_rng = sender.sender.signal_rng.clone();
            let signal_index = sender.sender.sample_signal(state)?;
            let event = PendingEvent { scheme: sender.sender.scheme.clone(), signal_index };
            sender
                .write_record(|sender| Record::Send {
                    id: id.clone(),
                    signal: sender.describe_signal(&event),
                    state,
                })
                .inspect_err(|_| sender.sender.signal_rng = previous_rng)?;
            sender.register_signal(id, event.clone(), state);
            match sender.apply_timeouts(task) {
                // The signal is logged, so it must be returned. The next call retries the timeouts.
                Ok(()) | Err(Error::Io { .. }) => Ok(event),
                Err(error) => Err(error),
            }
        })
    }

    /// Stops waiting for the feedback of anonymous signals, which unfreezes the scheme.
    pub fn drop_unanswered(&mut self, task: &TaskContext) -> Result<()> {
        self.with_locked_log(task, |sender| {
            sender.write_record(|_| Record::Drop)?;
            let counts = &mut sender.event_counts;
            counts.dropped_count += std::mem::take(&mut counts.unanswered_count);
            Ok(())
        })
    }

    /// The pending event `id`.
    pub fn get_pending_event(&mut self, id: &EventId, task: &TaskContext) -> Result<PendingEvent> {
        self.with_locked_log(task, |sender| sender.pending_events.get(id).cloned())
    }

    /// Partial feedback: the receiver's `action` in the event `id`.
    pub fn observe_event(&mut self, id: &EventId, action: u32, task: &TaskContext) -> Result<()> {
        self.with_locked_log(task, |sender| {
            let event = sender.pending_events.get(id)?.clone();
            sender.accept_action(Some(id), &event, action, false, task)
        })
    }

    /// Partial feedback: the receiver's `action` after signal `signal_index` of the current scheme.
    pub fn observe_action(
        &mut self,
        signal_index: usize,
        action: u32,
        task: &TaskContext,
    ) -> Result<()> {
        self.validate_action(action)?;
        self.with_locked_log(task, |sender| {
            ensure!(
                sender.sender.is_committed || sender.event_counts.unanswered_count > 0,
                "this round has no scheme yet; call commit or signal first"
            );
            let scheme = sender.sender.scheme.clone();
            ensure!(
                signal_index < scheme.signals.len(),
                "signal is {signal_index}; this round's scheme has {} signals",
                scheme.signals.len()
            );
            sender.accept_action(None, &PendingEvent { scheme, signal_index }, action, false, task)
        })
    }

    /// Full feedback: the receiver's type in the event `id`, or else after an anonymous signal.
    pub fn observe_type(
        &mut self,
        id: Option<&EventId>,
        type_index: usize,
        task: &TaskContext,
    ) -> Result<()> {
        self.with_locked_log(task, |sender| {
            id.map(|id| sender.pending_events.get(id)).transpose()?;
            sender.accept_type(id, type_index, task)
        })
    }

    /// Full feedback: a weight, of any sign, for each type. It answers all anonymous signals.
    pub fn observe_frequencies(&mut self, frequencies: &[f64], task: &TaskContext) -> Result<()> {
        let range = -MAX_FREQUENCY..=MAX_FREQUENCY;
        validate_row("frequencies", frequencies, self.table().type_count(), range)?;
        self.validate_feedback(true)?;
        self.with_locked_log(task, |sender| {
            sender.write_record(|_| Record::Frequencies(frequencies.to_vec()))?;
            sender.sender.deliver_full_feedback(task, |learner, context| {
                learner.observe_frequencies(frequencies, context)
            })?;
            sender.event_counts.round_count += 1;
            sender.event_counts.unanswered_count = 0;
            Ok(())
        })
    }

    fn log_position(&self) -> &LogPosition {
        self.log.as_ref().map_or(&self.stored_log_position, |log| &log.position)
    }

    fn select_scheme(&mut self, task: &TaskContext) -> Result<()> {
        if self.event_counts.unanswered_count == 0 && !self.sender.is_committed {
            self.sender.commit_scheme(task)?;
            self.has_unlogged_commit = true;
        }
        Ok(())
    }

    /// Validates the arguments of [`Self::send_signal`], and selects the scheme.
    fn prepare_send(
        &mut self,
        id: Option<&EventId>,
        state: usize,
        task: &TaskContext,
    ) -> Result<()> {
        let is_possible = self.table().prior().get(state).is_some_and(|&prior| prior > 0.0);
        ensure!(is_possible, "state is {state}; expected a state with positive prior probability");
        id.map(|id| self.pending_events.validate_unused(id)).transpose()?;
        self.select_scheme(task)
    }

    /// Starts waiting for the feedback of a signal that was sent in `state`.
    fn register_signal(&mut self, id: Option<EventId>, event: PendingEvent, state: usize) {
        let counts = &mut self.event_counts;
        self.state_counts[state] += 1;
        let Some(id) = id else {
            counts.unanswered_count += 1;
            return;
        };
        self.pending_events.remember_id(&id);
        self.pending_events.insert(counts.sent_count, id, event);
        counts.sent_count += 1;
        counts.expired_count += self.pending_events.remove_expired(counts.sent_count);
    }

    fn apply_timeouts(&mut self, task: &TaskContext) -> Result<()> {
        let sent_count = self.event_counts.sent_count;
        while let Some((id, action)) = self.pending_events.find_timed_out(sent_count) {
            let event = self.pending_events.get(&id)?.clone();
            self.accept_action(Some(&id), &event, action, true, task)?;
        }
        Ok(())
    }

    fn validate_feedback(&self, is_full: bool) -> Result<()> {
        match self.sender.has_full_feedback() == is_full {
            true => Ok(()),
            false => Err(self.sender.create_feedback_error()),
        }
    }

    fn validate_action(&self, action: u32) -> Result<()> {
        let action_count = self.table().action_count();
        ensure!(
            (action as usize) < action_count,
            "action is {action}; expected an index below {action_count}"
        );
        self.validate_feedback(false)
    }

    /// Validates, logs and learns the `action` that followed `event`.
    fn accept_action(
        &mut self,
        id: Option<&EventId>,
        event: &PendingEvent,
        action: u32,
        is_timeout: bool,
        task: &TaskContext,
    ) -> Result<()> {
        self.validate_action(action)?;
        self.write_record(|sender| Record::Action {
            id: id.cloned(),
            signal: sender.describe_signal(event),
            action,
            is_timeout,
        })?;
        let sent_count = self.event_counts.sent_count;
        let event_index = id.and_then(|id| self.pending_events.get_sequence_number(id));
        let first_pending_index = self.pending_events.iter().next().map_or(0, |event| event.0);
        let timing = event_index.map(|event_index| EventTiming {
            event_index,
            sent_count,
            first_pending_index,
        });
        let PendingEvent { scheme, signal_index } = event;
        self.sender.deliver_action(Some(scheme), *signal_index, action, timing, task)?;
        let (table, posterior) = (&self.sender.table, event.posterior());
        self.event_counts.unexplained_count +=
            u64::from(!scheme.resolve_table(table).actions(posterior).contains(&action));
        self.event_counts.timed_out_count += u64::from(is_timeout);
        if self.sender.learner.diagnostics().action_counts.is_none() {
            self.action_counts.record_action(posterior, action, table);
        }
        self.complete_round(id);
        Ok(())
    }

    /// Validates, logs and learns a receiver's type.
    fn accept_type(
        &mut self,
        id: Option<&EventId>,
        type_index: usize,
        task: &TaskContext,
    ) -> Result<()> {
        let type_count = self.table().type_count();
        ensure!(
            type_index < type_count,
            "type is {type_index}; expected an index below {type_count}"
        );
        self.validate_feedback(true)?;
        self.write_record(|_| Record::Type { id: id.cloned(), type_index })?;
        self.sender.deliver_full_feedback(task, |learner, context| {
            learner.observe_type(type_index, context)
        })?;
        self.complete_round(id);
        Ok(())
    }

    /// Counts a round, and retires the event `id` or else one anonymous signal.
    fn complete_round(&mut self, id: Option<&EventId>) {
        let counts = &mut self.event_counts;
        counts.round_count += 1;
        match id {
            Some(id) => self.pending_events.remove(id),
            None => counts.unanswered_count = counts.unanswered_count.saturating_sub(1),
        }
    }
}
