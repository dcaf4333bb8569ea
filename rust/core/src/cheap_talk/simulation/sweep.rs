//! Schedules the cells of a sweep, which are experiments whose runs have the same random streams.
//!
//! A shard has the same run numbers of several cells. Its runs advance in epochs, and before each
//! epoch those that have not stopped are regrouped by stream for [`SharedDrawsBackend`]. Runs that
//! would leave a vector almost empty go to the backend of their own experiment instead.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::runner::{Job, run_jobs};
use super::scheduler::Shard;
use super::{Options, proof};
use crate::cheap_talk::Experiment;
use crate::cheap_talk::agents::q_learning::Exploration;
use crate::cheap_talk::backends::{Backend, SharedDrawsBackend};
use crate::numeric::row::CHUNK_SIZE;
use crate::{Result, TaskContext};

/// With fewer runs in a vector, sharing their draws is slower than not sharing them.
const MIN_LANE_COUNT: usize = 4;
/// Shorter runs do not repay the cost of loading each cell's parameters for each run.
const MIN_PERIOD_COUNT: u64 = 8192;
const MAX_SHARD_CELL_COUNT: usize = 4 * CHUNK_SIZE;
const MAX_SHARD_RUN_COUNT: usize = 64;
/// The maximum size of the tables that a shard saves between epochs.
const MAX_SHARD_BYTES: f64 = (16 << 20) as f64;

/// The sets of `experiments` that run faster together than apart. The indices of a set are
/// ordered so that adjacent experiments suit one vector.
pub fn find_sweeps(experiments: &[Experiment]) -> Vec<Vec<usize>> {
    let mut sweeps = FxHashMap::<_, Vec<usize>>::default();
    for (index, experiment) in experiments.iter().enumerate() {
        let phases = experiment.list_phases();
        if experiment.periods >= MIN_PERIOD_COUNT
            && phases.iter().all(|phase| SharedDrawsBackend.can_run(phase))
        {
            let keys: Vec<_> =
                phases.iter().map(|phase| SharedDrawsBackend.get_sharing_key(phase)).collect();
            let starts: Vec<_> = phases.iter().map(|phase| phase.start).collect();
            let streams = (experiment.seed, experiment.run_numbers());
            sweeps.entry((keys, starts, streams)).or_default().push(index);
        }
    }
    let mut sweeps: Vec<_> =
        sweeps.into_values().filter(|cells| cells.len() >= MIN_LANE_COUNT).collect();
    sweeps.sort_unstable();
    for cells in &mut sweeps {
        cells.sort_by_key(|&index| get_lane_order(&experiments[index]));
    }
    sweeps
}

/// A vector pays for the decay, the lying cost and the exploration of any of its lanes. Unbiased
/// senders stop early, and would leave gaps among the others.
fn get_lane_order(experiment: &Experiment) -> impl Ord + use<> {
    let (learner, epsilon) = experiment.sender.as_epsilon_greedy().expect("it is supported");
    let is_constant = matches!(learner.exploration, Exploration::EpsilonGreedy { decay: 0.0, .. });
    let is_biased = experiment.game.distance().is_some_and(|distance| !distance.bias(0).is_zero());
    (is_constant, is_biased, experiment.game.is_cheap_talk(), epsilon.to_bits())
}

/// The ranges that divide `count` items into `part_count` nearly equal parts.
fn split_evenly(count: usize, part_count: usize) -> impl Iterator<Item = Range<usize>> {
    let get_boundary = move |part| (count as u128 * part as u128 / part_count as u128) as usize;
    (0..part_count).map(move |part| get_boundary(part)..get_boundary(part + 1))
}

/// Divides the `cells` of one sweep into shards. Their count is a multiple of `multiple`, or at
/// least `multiple`, where there are enough runs.
pub(super) fn split_sweep(mut cells: Shard, multiple: usize) -> Vec<Shard> {
    let (experiment, cell_count) = (cells[0].0, cells.len());
    let table_bytes = experiment.list_phases()[0].estimate_table_bytes()[0];
    let run_bytes = table_bytes * cell_count.min(MAX_SHARD_CELL_COUNT) as f64;
    let max_run_count = ((MAX_SHARD_BYTES / run_bytes) as usize).clamp(1, MAX_SHARD_RUN_COUNT);
    let min_cell_part_count = cell_count.div_ceil(MAX_SHARD_CELL_COUNT);
    let multiple = if min_cell_part_count < 4 * multiple { multiple } else { 1 };
    let run_part_count =
        experiment.runs.div_ceil(max_run_count).next_multiple_of(multiple).min(experiment.runs);
    let cell_part_count =
        min_cell_part_count.max(multiple.div_ceil(run_part_count.max(1))).min(cell_count);
    let unit = if cell_count >= CHUNK_SIZE * cell_part_count { CHUNK_SIZE } else { 1 };
    let mut shards = Vec::new();
    for units in split_evenly(cell_count.div_ceil(unit), cell_part_count) {
        let part = &mut cells[units.start * unit..(units.end * unit).min(cell_count)];
        for run_range in split_evenly(experiment.runs, run_part_count) {
            let shard = part.iter_mut().map(|(experiment, runs)| {
                (*experiment, runs.split_off_mut(..run_range.len()).expect("the parts sum to runs"))
            });
            shards.push(shard.collect());
        }
    }
    shards
}

/// Runs every job of a shard of [`split_sweep`] to the end of its phase, or until it stops early.
pub(super) fn run_sweep_jobs(
    mut jobs: Vec<Job>,
    options: Options,
    task: &TaskContext,
) -> Result<()> {
    let shared_options = Options { backend: Some(SharedDrawsBackend.name()), ..options };
    while let Some(period_count) = jobs.iter().map(Job::period_count).min() {
        let epoch_end = compute_epoch_end(&jobs[0], period_count);
        let (batches, unshared) = pack_jobs(jobs);
        // Runs only leave a shard, so none will share draws later either.
        let epoch_end = if batches.is_empty() { u64::MAX } else { epoch_end };
        jobs = run_jobs(unshared, epoch_end, options, task)?;
        for batch in batches {
            jobs.extend(run_jobs(batch, epoch_end, shared_options, task)?);
        }
    }
    Ok(())
}

/// An epoch is long beside the reloading of its runs, and short beside the periods before it.
fn compute_epoch_end(job: &Job, period_count: u64) -> u64 {
    let check_interval = proof::compute_check_interval(&job.recorder.context.game);
    let length = (period_count / 4).next_power_of_two().max(8 * check_interval);
    (period_count / length + 1).saturating_mul(length)
}

/// Returns batches of jobs that share their draws, and the remaining jobs.
fn pack_jobs<'a, 'b>(mut jobs: Vec<Job<'a, 'b>>) -> (Vec<Vec<Job<'a, 'b>>>, Vec<Job<'a, 'b>>) {
    // The recorders of a shard are in one slice, so their addresses are in the order of its cells.
    jobs.sort_by_key(|job| (job.run.number, std::ptr::from_ref(job.recorder)));
    let streams = jobs.chunk_by(|a, b| a.run.number == b.run.number);
    let lane_counts: Vec<_> =
        streams.flat_map(|jobs| jobs.chunks(CHUNK_SIZE)).map(<[_]>::len).collect();
    let (mut jobs, mut batches, mut unshared) = (jobs.into_iter(), Vec::new(), Vec::new());
    for lane_count in lane_counts {
        let vector = jobs.by_ref().take(lane_count);
        if lane_count < MIN_LANE_COUNT {
            unshared.extend(vector);
        } else {
            batches.push(vector.collect());
        }
    }
    (batches, unshared)
}
