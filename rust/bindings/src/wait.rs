//! Runs long calls on a rayon pool with the GIL released, polling for signals and progress.

use std::sync::Mutex;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use pyalgotalk_core::numeric::simd::VectorPath;
use pyalgotalk_core::{Result, TaskContext};
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::errors::{LimitError, to_python_error};

const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// The caller spins this long before it blocks. Wake-up latency would add a third to a shorter call.
const SPIN_DURATION: Duration = Duration::from_micros(250);

/// The most recently used pool, and the id of the process that created it. The mutex is locked only
/// while the GIL is held, so it is never locked during a fork.
static CACHED_POOL: Mutex<Option<(u32, ThreadPool)>> = Mutex::new(None);

/// Replaces the cached pool, and returns the previous one if this process created it.
fn swap_cached_pool(_: Python<'_>, pool: Option<ThreadPool>) -> Option<ThreadPool> {
    let process_id = std::process::id();
    let mut cache = CACHED_POOL.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    let (owner_id, previous) = std::mem::replace(&mut *cache, pool.map(|pool| (process_id, pool)))?;
    if owner_id == process_id {
        return Some(previous);
    }
    // A forked child has none of the pool's threads, so it must not run the pool's destructor.
    std::mem::forget(previous);
    None
}

/// Creates a context with the vector path that `PYALGOTALK_SIMD` names, by default the widest.
pub fn create_task_context() -> PyResult<TaskContext> {
    match std::env::var("PYALGOTALK_SIMD") {
        Ok(name) => {
            VectorPath::named(&name).map(TaskContext::with_vector_path).map_err(to_python_error)
        }
        Err(_) => Ok(TaskContext::default()),
    }
}

/// Runs `work` on `thread_count` threads with the GIL released.
///
/// Every [`POLL_INTERVAL`] it checks for signals and calls `progress(completed, total)`. An exception
/// from either cancels `work`, and is returned once `work` has stopped.
pub fn run_detached<T: Send>(
    py: Python<'_>,
    thread_count: usize,
    progress: Option<&Py<PyAny>>,
    work: impl FnOnce(&TaskContext) -> Result<T> + Send,
) -> PyResult<T> {
    let task = &create_task_context()?;
    let pool = match swap_cached_pool(py, None) {
        Some(pool) if pool.current_num_threads() == thread_count => pool,
        _ => ThreadPoolBuilder::new().num_threads(thread_count).build().map_err(|error| {
            LimitError::new_err(format!(
                "threads is {thread_count}; the thread pool failed to start: {error}"
            ))
        })?,
    };
    let poll = |py: Python<'_>| {
        py.check_signals()?;
        progress.map(|callback| callback.call1(py, task.progress())).transpose()
    };
    let result = py.detach(|| {
        let (sender, receiver) = mpsc::channel();
        pool.in_place_scope(|scope| {
            scope.spawn(move |_| drop(sender.send(work(task))));
            let start = Instant::now();
            while start.elapsed() < SPIN_DURATION {
                match receiver.try_recv() {
                    Ok(result) => return Ok(Ok(result)),
                    Err(_) => std::thread::yield_now(),
                }
            }
            loop {
                match receiver.recv_timeout(POLL_INTERVAL) {
                    Err(RecvTimeoutError::Timeout) => {
                        Python::attach(poll).inspect_err(|_| task.cancel())?;
                    }
                    received => return PyResult::Ok(received),
                }
            }
        })
    });
    swap_cached_pool(py, Some(pool));
    result?.expect("the scope propagates a worker's panic").map_err(to_python_error)
}

/// The names of the SIMD instruction sets available on this processor, widest first.
///
/// All give bit-identical results. The first is used, unless the environment variable `PYALGOTALK_SIMD`
/// names another.
///
/// Example:
///     >>> import pyalgotalk
///     >>> pyalgotalk.vector_paths()[-1]
///     'none'
#[pyfunction]
pub fn vector_paths() -> Vec<&'static str> {
    VectorPath::available().iter().map(|path| path.name).collect()
}

/// Returns the number of cores that this process may use.
#[pyfunction]
pub fn count_cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}
