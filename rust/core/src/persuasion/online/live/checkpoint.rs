//! Saves and restores the complete state of a [`LiveSender`]. docs/formats.md defines the fields.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::log_file::LogPosition;
use super::{EventCounts, EventId, LiveSender, PendingEvent};
use crate::numeric::random::Rng;
use crate::persuasion::online::checkpoint::{StoredScheme, deserialize_state, validate_counts};
use crate::persuasion::online::learners::LearnerContext;
use crate::persuasion::online::{
    ActionCountTable, ActionCounts, Commitment, StateReader, StateWriter,
};
use crate::{Error, Result, TaskContext, ensure};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct LiveSenderState {
    #[serde(rename = "learned")]
    learner_state: Value,
    #[serde(rename = "counts")]
    event_counts: EventCounts,
    #[serde(rename = "tallies")]
    action_counts: Vec<ActionCounts>,
    /// The distinct schemes among the current one and those of the pending events.
    schemes: Vec<StoredScheme>,
    #[serde(rename = "scheme")]
    current_scheme_index: Option<usize>,
    #[serde(rename = "committed")]
    is_committed: bool,
    /// Each event's sequence number, scheme index and signal index, oldest first.
    #[serde(rename = "waiting")]
    pending_events: Vec<(u64, usize, usize)>,
    /// The id of each of `pending_events`. In format 2 it is absent, and is the sequence number.
    #[serde(rename = "ids")]
    pending_ids: Option<Vec<EventId>>,
    #[serde(default)]
    recent_ids: Vec<EventId>,
    state_counts: Option<Vec<u64>>,
    #[serde(default)]
    log_position: LogPosition,
    #[serde(rename = "learner_stream")]
    learner_rng: Rng,
    #[serde(rename = "signal_stream")]
    signal_rng: Rng,
    #[serde(rename = "posteriors")]
    belief_by_key: BTreeMap<u32, Vec<f64>>,
}

impl LiveSender {
    /// Serializes everything that [`Self::load_state`] needs to continue bit for bit.
    pub fn save_state(&self) -> Value {
        let (sender, mut writer) = (&self.sender, StateWriter::new(self.table()));
        let (mut schemes, mut index_by_content) = (Vec::new(), FxHashMap::default());
        let mut intern_scheme = |scheme: &Commitment| {
            let signals = scheme.signals.iter();
            let bits: Vec<_> =
                signals.map(|signal| (signal.posterior, signal.probability.to_bits())).collect();
            let levels: Vec<_> =
                (0..bits.len()).map(|index| scheme.get_margin_level(index)).collect();
            let content = (bits, scheme.probe_index, scheme.masses().map(<[_]>::to_vec), levels);
            *index_by_content.entry(content).or_insert_with(|| {
                schemes.push(writer.encode_scheme(scheme));
                schemes.len() - 1
            })
        };
        let current_scheme_index =
            (!sender.scheme.signals.is_empty()).then(|| intern_scheme(&sender.scheme));
        let pending_events = (self.pending_events.iter())
            .map(|(number, _, event)| (number, intern_scheme(&event.scheme), event.signal_index))
            .collect();
        let state = LiveSenderState {
            learner_state: sender.learner.as_learner().save_state(&mut writer),
            event_counts: self.event_counts,
            action_counts: self.action_counts.encode_rows(&mut writer),
            schemes,
            current_scheme_index,
            is_committed: sender.is_committed,
            pending_events,
            pending_ids: Some(self.pending_events.iter().map(|(_, id, _)| id.clone()).collect()),
            recent_ids: self.pending_events.recent_ids().iter().cloned().collect(),
            state_counts: Some(self.state_counts.clone()),
            log_position: self.log_position().clone(),
            learner_rng: sender.learner_rng.clone(),
            signal_rng: sender.signal_rng.clone(),
            belief_by_key: writer.into_beliefs(),
        };
        json!(state)
    }

    /// Restores the output of [`Self::save_state`] into a new sender with the same settings.
    pub fn load_state(mut self, state: Value, task: &TaskContext) -> Result<Self> {
        let (state, table): (LiveSenderState, _) =
            (deserialize_state(state)?, self.table().clone());
        let reader = StateReader::new(&table, state.belief_by_key)?;
        let schemes = state.schemes.iter().map(|scheme| reader.decode_scheme(scheme).map(Arc::new));
        let schemes: Vec<_> = schemes.collect::<Result<_>>()?;
        let get_scheme = |index: usize| {
            schemes.get(index).cloned().ok_or_else(|| {
                Error::Invalid(format!(
                    "scheme is {index}; expected an index below {}",
                    schemes.len()
                ))
            })
        };
        let EventCounts {
            sent_count,
            expired_count,
            round_count,
            unexplained_count,
            unanswered_count,
            timed_out_count,
            dropped_count,
        } = state.event_counts;
        let counts = [sent_count, expired_count, round_count, unexplained_count, unanswered_count];
        validate_counts("counts", counts.into_iter().chain([timed_out_count, dropped_count]))?;
        validate_counts("record", [state.log_position.record_number])?;
        if let Some(counts) = state.state_counts {
            let (length, expected) = (counts.len(), table.state_count());
            ensure!(length == expected, "state_counts has {length} entries; expected {expected}");
            validate_counts("state_counts", counts.iter().copied())?;
            self.state_counts = counts;
        }
        let events = state.pending_events;
        let ids = (state.pending_ids)
            .unwrap_or_else(|| events.iter().map(|event| EventId::Integer(event.0)).collect());
        ensure!(
            ids.len() == events.len(),
            "ids has {} entries; expected {}",
            ids.len(),
            events.len()
        );
        let mut valid_numbers = 0..sent_count;
        for (id, (number, scheme_index, signal_index)) in ids.into_iter().zip(events) {
            let scheme = get_scheme(scheme_index)?;
            let signal_count = scheme.signals.len();
            ensure!(
                valid_numbers.contains(&number) && signal_index < signal_count,
                "waiting has number={number} with signal={signal_index}; expected a number in \
                 {valid_numbers:?} and a signal below {signal_count}"
            );
            valid_numbers.start = number + 1;
            self.pending_events.validate_unused(&id)?;
            self.pending_events.insert(number, id, PendingEvent { scheme, signal_index });
        }
        state.recent_ids.iter().for_each(|id| self.pending_events.remember_id(id));
        let sender = &mut self.sender;
        if let Some(index) = state.current_scheme_index {
            sender.scheme = get_scheme(index)?;
        } else {
            ensure!(
                !state.is_committed && unanswered_count == 0,
                "scheme is null; expected an index, since committed={} and unanswered={unanswered_count}",
                state.is_committed
            );
        }
        let context = &mut LearnerContext { table: &table, rng: &mut sender.learner_rng, task };
        sender.learner.as_learner_mut().load_state(state.learner_state, &reader, context)?;
        sender.is_committed = state.is_committed;
        (sender.learner_rng, sender.signal_rng) = (state.learner_rng, state.signal_rng);
        self.action_counts = ActionCountTable::decode_rows(state.action_counts, &reader, &table)?;
        self.event_counts = state.event_counts;
        self.stored_log_position = state.log_position;
        Ok(self)
    }
}
