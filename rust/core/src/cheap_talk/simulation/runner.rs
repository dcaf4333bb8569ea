//! Advances batches through a phase, pausing wherever a recorder has work to do.

use std::time::{Duration, Instant};

use super::recorder::Recorder;
use super::{Options, Run};
use crate::cheap_talk::backends::{Backend, Batch, RunInput, can_share_batch, select_backend};
use crate::{Result, TaskContext};

/// A run and the recorder of its current phase.
pub(super) struct Job<'a, 'b> {
    pub recorder: &'a Recorder<'a>,
    pub run: &'b mut Run,
}

impl Job<'_, '_> {
    /// The number of periods that the run had completed when it was last saved.
    pub fn period_count(&self) -> u64 {
        self.run.checkpoint.statistics.period_count
    }
}

/// Runs every job until it leaves its phase, or has completed `pause` periods. Returns the paused.
pub(super) fn run_jobs<'a, 'b>(
    mut pending: Vec<Job<'a, 'b>>,
    pause: u64,
    options: Options,
    task: &TaskContext,
) -> Result<Vec<Job<'a, 'b>>> {
    let mut paused = Vec::new();
    while let Some(first) = pending.first() {
        let recorder = first.recorder;
        let (phase, period_count) = (&recorder.context.phase, first.period_count());
        let is_compatible = |backend: &dyn Backend, job: &Job| {
            let other = &job.recorder.context.phase;
            job.period_count() == period_count
                && (std::ptr::eq(job.recorder, recorder) || can_share_batch(backend, phase, other))
        };
        let count_runs = |backend: &dyn Backend| {
            pending.iter().filter(|job| is_compatible(backend, job)).count()
        };
        let backend = select_backend(phase, count_runs, options.backend)?;
        let max_size = *backend.batch_size_range(phase).end();
        let jobs =
            pending.extract_if(.., |job| is_compatible(backend, job)).take(max_size).collect();
        let mut unfinished = run_batch(backend, jobs, pause, task)?;
        paused.extend(unfinished.extract_if(.., |job| job.period_count() >= pause));
        pending.splice(..0, unfinished);
    }
    Ok(paused)
}

/// Runs `jobs` as one batch until a quarter of them have finished, or until `pause` periods are
/// complete. Returns the unfinished jobs.
fn run_batch<'a, 'b>(
    backend: &dyn Backend,
    mut jobs: Vec<Job<'a, 'b>>,
    pause: u64,
    task: &TaskContext,
) -> Result<Vec<Job<'a, 'b>>> {
    let inputs = jobs.iter().map(|job| RunInput {
        context: &job.recorder.context,
        run_number: job.run.number,
        checkpoint: &job.run.checkpoint,
    });
    let batch = backend.load_batch(&inputs.collect::<Vec<_>>())?;
    let mut runner = BatchRunner::new(batch, jobs[0].period_count());
    let mut active: Vec<usize> = (0..jobs.len()).collect();
    loop {
        let (batch, period_count) = (&mut *runner.batch, runner.period_count);
        let (mut remaining, mut next_stop) = (Vec::with_capacity(active.len()), pause);
        let mut last_recorder = None;
        for index in active {
            let Job { recorder, run } = &mut jobs[index];
            if !recorder.record_run(batch, index, run, period_count)? {
                remaining.push(index);
                if last_recorder.replace(std::ptr::from_ref(*recorder)) != Some(*recorder) {
                    next_stop = next_stop.min(recorder.find_next_stop(period_count));
                }
            }
        }
        active = remaining;
        if 4 * active.len() <= 3 * jobs.len() || period_count >= pause {
            break;
        }
        runner.advance_to(next_stop, active.len() as u64, task)?;
    }
    let is_active = |(index, _): &(usize, _)| active.binary_search(index).is_ok();
    let save_job = |(index, job): (usize, Job<'a, 'b>)| {
        job.run.checkpoint.save_run(&mut *runner.batch, index, true).map(|()| job)
    };
    jobs.into_iter().enumerate().filter(is_active).map(save_job).collect()
}

/// Advances a batch in steps that are short enough for progress reports and cancellation.
pub(super) struct BatchRunner<'a> {
    pub batch: Box<dyn Batch + 'a>,
    period_count: u64,
    /// The number of periods in a step. It adapts to [`Self::STEP_DURATION`].
    step_length: u64,
}

impl<'a> BatchRunner<'a> {
    const STEP_DURATION: Duration = Duration::from_millis(50);
    const MAX_STEP_LENGTH: u64 = 1 << 16;

    /// For a `batch` whose runs have completed `period_count` periods.
    pub fn new(batch: Box<dyn Batch + 'a>, period_count: u64) -> Self {
        Self { batch, period_count, step_length: 1 }
    }

    /// Runs until `end` periods are complete. Each period counts as `work_units` of progress.
    pub fn advance_to(&mut self, end: u64, work_units: u64, task: &TaskContext) -> Result<()> {
        while self.period_count < end {
            let (length, start_time) =
                (self.step_length.min(end - self.period_count), Instant::now());
            self.period_count += length;
            self.batch.run_periods(self.period_count)?;
            self.step_length = match start_time.elapsed() < Self::STEP_DURATION {
                true => (4 * length).clamp(self.step_length, Self::MAX_STEP_LENGTH),
                false => self.step_length.div_ceil(2),
            };
            task.report_progress(length * work_units)?;
        }
        Ok(())
    }
}
