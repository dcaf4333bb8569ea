//! Progress reporting and cooperative cancellation of long calls.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use crate::numeric::simd::VectorPath;
use crate::{Error, Result};

/// The state that a long call shares with the thread that waits for it.
///
/// Parallel work runs on the rayon pool in which the call is made.
#[derive(Debug, Default)]
pub struct TaskContext {
    /// The SIMD instruction set. It affects speed, never results.
    pub vector_path: VectorPath,
    is_cancelled: AtomicBool,
    completed_work: AtomicU64,
    total_work: AtomicU64,
}

impl TaskContext {
    /// A context for a call that uses the instruction set `vector_path`.
    pub fn with_vector_path(vector_path: VectorPath) -> Self {
        Self { vector_path, ..Self::default() }
    }

    /// Adds `unit_count` to the total against which progress is reported. Items that a search has
    /// reported before do not count toward it.
    pub fn add_total_work(&self, unit_count: u64) {
        if self.total_work.fetch_add(unit_count, Relaxed) == 0 {
            self.completed_work.store(0, Relaxed);
        }
    }

    /// [`Self::report_progress`] for a search of unknown size. Its items count only while there is no
    /// total, since that is in other units.
    pub fn report_items(&self, item_count: u64) -> Result<()> {
        self.report_progress(if self.total_work.load(Relaxed) == 0 { item_count } else { 0 })
    }

    /// Records `unit_count` completed units of work, then calls [`Self::check_cancelled`].
    pub fn report_progress(&self, unit_count: u64) -> Result<()> {
        self.completed_work.fetch_add(unit_count, Relaxed);
        self.check_cancelled()
    }

    /// Returns [`Error::Interrupted`] after [`Self::cancel`]. Workers call it many times a second.
    pub fn check_cancelled(&self) -> Result<()> {
        if self.is_cancelled.load(Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }

    /// Requests that the call return [`Error::Interrupted`].
    pub fn cancel(&self) {
        self.is_cancelled.store(true, Relaxed);
    }

    /// The completed and the total units of work. The total is zero when unknown.
    pub fn progress(&self) -> (u64, u64) {
        (self.completed_work.load(Relaxed), self.total_work.load(Relaxed))
    }
}

#[cfg(test)]
mod tests {
    use super::TaskContext;

    #[test]
    fn items_of_a_search_never_count_toward_a_total() {
        let task = TaskContext::default();
        task.report_items(700).unwrap();
        assert_eq!(task.progress(), (700, 0));
        task.add_total_work(10);
        task.report_items(700).unwrap();
        task.report_progress(3).unwrap();
        assert_eq!(task.progress(), (3, 10));
    }
}
