//! Estimates the memory of a simulation, so that one past the limit is refused before it starts.

use super::Options;
use crate::cheap_talk::Experiment;
use crate::cheap_talk::backends::expected::MAX_JACOBIAN_SIZE;
use crate::cheap_talk::backends::select_backend;
use crate::cheap_talk::experiment::TimedPhase;
use crate::{Error, Result};

/// The size in bytes of one run's result. All of it exists twice while it is converted.
fn estimate_result_memory(phase: &TimedPhase, options: Options) -> f64 {
    let (experiment, [sender_bytes, receiver_bytes]) =
        (phase.experiment, phase.estimate_table_bytes());
    let snapshot_count = experiment.snapshots.list_periods(experiment.periods).len() as f64;
    let window_count =
        experiment.payoff_window.map_or(0, |window| experiment.periods / window) as f64;
    // A row has three lists of states.
    let shape = phase.game.shape();
    let row_bytes = (1200.0 + 24.0 * shape.observation_count as f64) * shape.sender_count as f64;
    let mut bytes = row_bytes + 16.0 * shape.receiver_observation_count() as f64;
    bytes += f64::from(options.keeps_details)
        * (snapshot_count * row_bytes + 80.0 * window_count * shape.sender_count as f64);
    bytes += f64::from(options.keeps_agents) * 2.0 * (sender_bytes + 2.0 * receiver_bytes);
    let value_count = (sender_bytes + receiver_bytes) / 8.0;
    if phase.has_expected_dynamics() && value_count <= 2.0 * MAX_JACOBIAN_SIZE as f64 {
        bytes += 16.0 * value_count * value_count;
    }
    bytes
}

/// Fails if `experiments` need more than the memory limit, or than the allocator grants.
pub(super) fn validate_memory(
    experiments: &[Experiment],
    options: Options,
    thread_count: usize,
) -> Result<()> {
    let (mut result_bytes, mut working_bytes) = (0.0, 0.0f64);
    for experiment in experiments {
        let mut bytes_per_run = 0.0f64;
        for phase in experiment.list_phases() {
            let backend = select_backend(&phase, |_| experiment.runs, options.backend)?;
            let capacity = backend.batch_size_range(&phase).end().saturating_mul(thread_count);
            let active_count = experiment.runs.min(capacity) as f64;
            working_bytes = working_bytes.max(active_count * backend.estimate_memory(&phase));
            bytes_per_run = bytes_per_run.max(estimate_result_memory(&phase, options));
        }
        result_bytes += experiment.runs as f64 * bytes_per_run;
    }
    let (required, limit) = (result_bytes + working_bytes, options.memory_limit as f64);
    let reason = if required > limit {
        format!("and memory_limit is {:.3} GB, which you can raise", limit / 1e9)
    } else if required > 1e9 && Vec::<u8>::new().try_reserve_exact(required as usize).is_err() {
        "which is more than this machine has".into()
    } else {
        return Ok(());
    };
    Err(Error::Limit(format!(
        "this simulation needs about {:.3} GB, {reason}; use fewer runs, states, snapshots, \
         windows or threads, set keep_q=False, or split the runs with first_run",
        required / 1e9
    )))
}
