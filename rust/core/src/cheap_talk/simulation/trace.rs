//! Replays one run, and records each period of a window.

use std::ops::Range;

use super::runner::BatchRunner;
use super::{Checkpoint, Options, validate};
use crate::cheap_talk::backends::{PhaseContext, RunInput, scalar, select_backend};
use crate::cheap_talk::{Dynamics, Experiment};
use crate::{Result, TaskContext, ensure};

/// One sender's part of a period of an extended game. The fields are as in [`TracedPeriod`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TracedSender {
    /// The index of its signal, or of the state if it observes that.
    pub observation: usize,
    /// The index of its message.
    pub message: usize,
    /// Its payoff, net of lying costs.
    pub payoff: f64,
    /// The probability that it explored.
    pub noise: f64,
    /// Its value of this observation and message, after the update.
    pub value: f64,
    /// Its greedy message for this observation, after the update.
    pub greedy: usize,
}

/// One period of a run. With several senders, "the sender" is the first.
#[derive(Clone, Debug, PartialEq)]
pub struct TracedPeriod {
    /// The index of the state.
    pub state: usize,
    /// The index of the message.
    pub message: usize,
    /// The receiver's action.
    pub action: f64,
    /// The sender's payoff, net of lying costs.
    pub sender_payoff: f64,
    /// The receiver's payoff.
    pub receiver_payoff: f64,
    /// The probability that the message was uniformly random.
    pub noise: f64,
    /// The sender's value of this state and message, after the update.
    pub value: f64,
    /// The greedy message of this state, after the update.
    pub greedy: usize,
    /// The index of the receiver's signal, or 0 if it has none.
    pub receiver_signal: usize,
    /// Each sender's part, if the game has an extension.
    pub senders: Box<[TracedSender]>,
}

/// The periods in `window` of run `run_number`. The replay never stops early.
pub fn trace(
    experiment: &Experiment,
    run_number: u64,
    window: Range<u64>,
    task: &TaskContext,
) -> Result<Vec<TracedPeriod>> {
    let (Range { start, end }, periods) = (window, experiment.periods);
    ensure!(
        start <= end && end <= periods,
        "start is {start} and stop is {end}; they need 0 <= start <= stop <= {periods}"
    );
    ensure!(
        experiment.dynamics == Dynamics::Sampled,
        "expected dynamics draw no states or messages, so they have no trace; use snapshots"
    );
    let options = Options {
        memory_limit: u64::MAX,
        keeps_details: false,
        keeps_agents: false,
        backend: None,
    };
    validate(&Experiment { runs: 1, ..experiment.clone() }, options, task)?;
    task.add_total_work(end);
    let (mut checkpoint, mut rows) = (Checkpoint::default(), Vec::new());
    for phase in experiment.list_phases().into_iter().take_while(|phase| phase.start < end) {
        checkpoint.enter_phase(&phase);
        let context = &PhaseContext::new(phase, task);
        let traced = start.clamp(phase.start, phase.end)..end.min(phase.end);
        // The fastest backend skips to the window. A custom player cannot change backends.
        let skip_end = if phase.has_custom_player() { phase.start } else { traced.start };
        if phase.start < skip_end {
            let input = RunInput { context, run_number, checkpoint: &checkpoint };
            let batch = select_backend(&phase, |_| 1, None)?.load_batch(&[input])?;
            let mut runner = BatchRunner::new(batch, phase.start);
            runner.advance_to(skip_end, 1, task)?;
            checkpoint.save_run(&mut *runner.batch, 0, true)?;
        }
        let mut run = scalar::load_run(RunInput { context, run_number, checkpoint: &checkpoint })?;
        for period in skip_end..traced.end {
            let row = run.trace_period()?;
            rows.extend(traced.contains(&period).then_some(row));
            task.report_progress(1)?;
        }
        checkpoint.save_run(&mut *run, 0, true)?;
    }
    Ok(rows)
}
