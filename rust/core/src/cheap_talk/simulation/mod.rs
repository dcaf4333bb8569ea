//! Whole runs: how they are batched, when they stop, and what is recorded of them.

mod averages;
mod checkpoint;
mod extended;
mod memory;
mod outcome;
pub(super) mod proof;
mod recorder;
mod runner;
mod scheduler;
mod sweep;
mod tolerance;
mod trace;

pub use averages::{RunningMean, SnapshotAverages};
pub use checkpoint::{Checkpoint, ExtendedStatistics, RunStatistics};
pub use outcome::{Run, SenderSnapshot, Snapshot};
pub use scheduler::{resume, simulate, validate};
pub use sweep::find_sweeps;
pub use trace::{TracedPeriod, TracedSender, trace};

/// How to execute a simulation, and what to keep. No option changes the course of a run.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Whether to keep every snapshot and payoff window, and the receiver's final actions.
    pub keeps_details: bool,
    /// Whether to keep the agents' states, from which a run can be resumed.
    pub keeps_agents: bool,
    /// The maximum size in bytes of the results and the working tables.
    pub memory_limit: u64,
    /// The backend: `"cuda"`, `"scalar"`, `"batched"`, `"epsilon_greedy"` or `"shared_draws"`. The
    /// default is the fastest on the CPU.
    pub backend: Option<&'static str>,
}

impl Default for Options {
    fn default() -> Self {
        Self { keeps_details: true, keeps_agents: true, memory_limit: 4 << 30, backend: None }
    }
}
