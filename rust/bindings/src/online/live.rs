//! The core's `LiveSender` as a Python class.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use pyalgotalk_core::TaskContext;
use pyalgotalk_core::persuasion::online::live::{
    EventId, ExpiryPolicy, GENERATED_IDS, LiveSender, LogLabels, LogOptions, OPERATIONS, Timeout,
};
use pyalgotalk_core::persuasion::online::{ActionCountTable, Commitment};
use pyo3::prelude::*;

use super::arrays::{ActionCountArrays, ActionLog, CommitmentArrays, convert_log};
use super::table::OnlineTable;
use crate::convert::from_json;
use crate::errors::to_python_error;
use crate::wait::{create_task_context, run_detached};

/// The next default id. All senders of a process share it, so that their ids differ.
static NEXT_EVENT_ID: AtomicU64 = AtomicU64::new(GENERATED_IDS.start);

/// Moves the default ids to a range that the random bits `entropy` select.
#[pyfunction]
pub fn seed_event_ids(entropy: u64) {
    // The last tenth of the range is left for the counter to run into.
    let start_count = (GENERATED_IDS.end - GENERATED_IDS.start) / 10 * 9;
    NEXT_EVENT_ID.store(GENERATED_IDS.start + entropy % start_count, Ordering::Relaxed);
}

/// The values of the column `operation` in a live sender's log.
#[pyfunction]
pub fn list_log_operations() -> Vec<&'static str> {
    OPERATIONS.to_vec()
}

#[derive(FromPyObject)]
enum IdArgument {
    Integer(u64),
    Text(String),
}

impl From<IdArgument> for EventId {
    fn from(id: IdArgument) -> Self {
        match id {
            IdArgument::Integer(integer) => Self::Integer(integer),
            IdArgument::Text(text) => text.as_str().into(),
        }
    }
}

/// The attributes of the Python class `Settings` that the core reads.
#[derive(FromPyObject)]
struct SenderSettings {
    seed: u64,
    max_waiting: usize,
    expire_after: u64,
    timeout: Option<u64>,
    default_action: Option<u32>,
}

/// The attributes of the Python class `LogFile` that the core reads.
#[derive(FromPyObject)]
struct LogSettings {
    path: PathBuf,
    columns: Vec<String>,
    states: Vec<String>,
    actions: Vec<String>,
    sync: bool,
}

/// A snapshot of a live sender's counters and its learner's diagnostics.
#[pyclass(frozen, get_all, module = "pyalgotalk._core")]
pub struct EventCounts {
    round_count: u64,
    pending_count: usize,
    expired_count: u64,
    unexplained_count: u64,
    unanswered_count: u64,
    timed_out_count: u64,
    dropped_count: u64,
    state_counts: Vec<u64>,
    reset_count: u64,
    active_learner: Option<&'static str>,
    margin: f64,
}

/// A live sender. Its methods are short, so they run without releasing the GIL.
#[pyclass(name = "OnlineSender", module = "pyalgotalk._core")]
pub struct PyLiveSender {
    sender: LiveSender,
    task: TaskContext,
    /// The scheme that `convert_scheme` last returned, which Python has cached.
    cached_scheme: Arc<Commitment>,
}

#[pymethods]
impl PyLiveSender {
    /// A sender that starts from `history`, or continues from the `state` that `save_state` wrote.
    #[new]
    fn new(
        table: &Bound<'_, OnlineTable>,
        settings: SenderSettings,
        history: ActionLog,
        state: Option<&[u8]>,
        threads: usize,
    ) -> PyResult<Self> {
        let (py, OnlineTable { table, learner }) = (table.py(), table.get());
        let policy = ExpiryPolicy {
            max_pending_count: settings.max_waiting,
            max_age: settings.expire_after,
            timeout: (settings.timeout.zip(settings.default_action))
                .map(|(age, default_action)| Timeout { age, default_action }),
        };
        let (history, state) = (convert_log(history), state.map(from_json).transpose()?);
        let sender = run_detached(py, threads, None, |task| {
            let history = ActionCountTable::from_log(table, &history, task)?;
            let sender =
                LiveSender::new(table.clone(), learner, history, settings.seed, policy, task)?;
            if let Some(state) = state { sender.load_state(state, task) } else { Ok(sender) }
        })?;
        Ok(Self { sender, task: create_task_context()?, cached_scheme: Arc::default() })
    }

    fn open_log(&mut self, py: Python<'_>, log: LogSettings, threads: usize) -> PyResult<()> {
        let LogSettings { path, columns, states, actions, sync } = log;
        let options = LogOptions { path, labels: LogLabels { columns, states, actions }, sync };
        run_detached(py, threads, None, |task| self.sender.open_log(options, task))
    }

    fn save_state(&self) -> String {
        self.sender.save_state().to_string()
    }

    fn get_event_counts(&self) -> EventCounts {
        let (counts, diagnostics) = (self.sender.event_counts(), self.sender.diagnostics());
        EventCounts {
            round_count: counts.round_count,
            pending_count: self.sender.pending_count(),
            expired_count: counts.expired_count,
            unexplained_count: counts.unexplained_count,
            unanswered_count: counts.unanswered_count,
            timed_out_count: counts.timed_out_count,
            dropped_count: counts.dropped_count,
            state_counts: self.sender.state_counts().to_vec(),
            reset_count: diagnostics.reset_count,
            active_learner: diagnostics.active_learner,
            margin: diagnostics.margin,
        }
    }

    fn get_action_counts(&self, py: Python<'_>) -> ActionCountArrays {
        ActionCountArrays::new(py, self.sender.table(), self.sender.action_counts())
    }

    /// The current scheme, or `None` if it equals the one last returned.
    fn commit_scheme(&mut self, py: Python<'_>) -> PyResult<Option<CommitmentArrays>> {
        let scheme = self.sender.commit_scheme(&self.task).map_err(to_python_error)?.clone();
        self.convert_scheme(py, &scheme)
    }

    /// Sends the event `id`. Returns the generated id, which applies if `id` is `None`, the signal's
    /// index, and the scheme as in `commit_scheme`. It returns a tuple because it runs very often.
    fn send_event(
        &mut self,
        py: Python<'_>,
        state: usize,
        id: Option<IdArgument>,
    ) -> PyResult<(u64, usize, Option<CommitmentArrays>)> {
        let generated_id = NEXT_EVENT_ID.fetch_add(1, Ordering::Relaxed);
        let id = id.map_or(EventId::Integer(generated_id), EventId::from);
        let event =
            self.sender.send_signal(Some(id), state, &self.task).map_err(to_python_error)?;
        Ok((generated_id, event.signal_index, self.convert_scheme(py, &event.scheme)?))
    }

    fn send_signal(&mut self, state: usize) -> PyResult<usize> {
        let event = self.sender.send_signal(None, state, &self.task).map_err(to_python_error)?;
        Ok(event.signal_index)
    }

    /// The signal's index and the scheme of the pending event `id`.
    fn get_event(&mut self, py: Python<'_>, id: IdArgument) -> PyResult<(usize, CommitmentArrays)> {
        let event =
            self.sender.get_pending_event(&id.into(), &self.task).map_err(to_python_error)?;
        let scheme = CommitmentArrays::new(py, self.sender.table(), &event.scheme)?;
        Ok((event.signal_index, scheme))
    }

    fn observe_event(&mut self, id: IdArgument, action: u32) -> PyResult<()> {
        self.sender.observe_event(&id.into(), action, &self.task).map_err(to_python_error)
    }

    fn observe_action(&mut self, signal_index: usize, action: u32) -> PyResult<()> {
        self.sender.observe_action(signal_index, action, &self.task).map_err(to_python_error)
    }

    fn observe_type(&mut self, id: Option<IdArgument>, type_index: usize) -> PyResult<()> {
        let id = id.map(EventId::from);
        self.sender.observe_type(id.as_ref(), type_index, &self.task).map_err(to_python_error)
    }

    fn observe_frequencies(&mut self, frequencies: Vec<f64>) -> PyResult<()> {
        self.sender.observe_frequencies(&frequencies, &self.task).map_err(to_python_error)
    }

    fn drop_unanswered(&mut self) -> PyResult<()> {
        self.sender.drop_unanswered(&self.task).map_err(to_python_error)
    }
}

impl PyLiveSender {
    /// The arrays of a scheme, or `None` if it equals the one last returned.
    fn convert_scheme(
        &mut self,
        py: Python<'_>,
        scheme: &Arc<Commitment>,
    ) -> PyResult<Option<CommitmentArrays>> {
        if Arc::ptr_eq(scheme, &self.cached_scheme) {
            return Ok(None);
        }
        let is_unchanged = scheme.signals == self.cached_scheme.signals
            && scheme.masses() == self.cached_scheme.masses();
        let arrays =
            (!is_unchanged).then(|| CommitmentArrays::new(py, self.sender.table(), scheme));
        let arrays = arrays.transpose()?;
        self.cached_scheme = scheme.clone();
        Ok(arrays)
    }
}
