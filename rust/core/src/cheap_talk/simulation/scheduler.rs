//! The entry points of a simulation. They split the runs into shards, and run those in parallel.

use std::slice::from_ref;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::memory::validate_memory;
use super::recorder::Recorder;
use super::runner::{Job, run_jobs};
use super::sweep::{find_sweeps, run_sweep_jobs, split_sweep};
use super::{Checkpoint, Options, Run};
use crate::cheap_talk::Experiment;
use crate::cheap_talk::backends::{PhaseContext, RunInput, scalar, select_backend};
use crate::numeric::row::CHUNK_SIZE;
use crate::{Error, Result, TaskContext, ensure};

/// Fails as [`simulate`] would before its first period, on the current rayon pool.
pub fn validate(experiment: &Experiment, options: Options, task: &TaskContext) -> Result<()> {
    experiment.validate()?;
    validate_memory(from_ref(experiment), options, rayon::current_num_threads())?;
    validate_agents(experiment, task)
}

/// Constructs one run's agents for each phase in turn, without running any period.
fn validate_agents(experiment: &Experiment, task: &TaskContext) -> Result<()> {
    let mut checkpoint = Checkpoint::default();
    for phase in experiment.list_phases().into_iter().filter(|_| !experiment.has_custom_player()) {
        checkpoint.enter_phase(&phase);
        let context = &PhaseContext::new(phase, task);
        let mut run =
            scalar::load_run(RunInput { context, run_number: 0, checkpoint: &checkpoint })?;
        checkpoint.save_run(&mut *run, 0, !phase.is_last())?;
    }
    Ok(())
}

/// Simulates all runs of `experiments` on the current rayon pool, and returns them in order.
pub fn simulate(
    experiments: &[Experiment],
    options: Options,
    task: &TaskContext,
) -> Result<Vec<Run>> {
    run_experiments(experiments, std::iter::repeat_with(Checkpoint::default), options, task)
}

/// Continues the runs of `experiment` from the `checkpoints` of a shorter experiment.
///
/// The result is that of [`simulate`], without the snapshots and windows already recorded. A run
/// that stopped early cannot enter a new phase, since it has not reached its start.
pub fn resume(
    experiment: &Experiment,
    checkpoints: Vec<Checkpoint>,
    options: Options,
    task: &TaskContext,
) -> Result<Vec<Run>> {
    let (count, runs, phases) = (checkpoints.len(), experiment.runs, experiment.list_phases());
    ensure!(count == runs, "checkpoint count is {count}; expected runs={runs}");
    ensure!(
        experiment.partition_shares_from.is_none(),
        "partition_shares_from is set; checkpoints do not contain partition shares"
    );
    for (run, checkpoint) in checkpoints.iter().enumerate() {
        checkpoint.validate(run, &phases)?;
    }
    run_experiments(from_ref(experiment), checkpoints.into_iter(), options, task)
}

/// The runs that one thread takes through all their phases.
pub(super) type Shard<'a> = Vec<(&'a Experiment, &'a mut [Run])>;

fn run_experiments(
    experiments: &[Experiment],
    checkpoints: impl Iterator<Item = Checkpoint>,
    options: Options,
    task: &TaskContext,
) -> Result<Vec<Run>> {
    experiments.iter().try_for_each(Experiment::validate)?;
    validate_memory(experiments, options, rayon::current_num_threads())?;
    // An error in a later phase must not wait until the earlier phases have run.
    for experiment in experiments.iter().filter(|experiment| !experiment.before.is_empty()) {
        validate_agents(experiment, task)?;
    }
    let numbers = experiments.iter().flat_map(Experiment::run_numbers);
    let create_run = |(number, checkpoint)| Run { number, checkpoint, ..Run::default() };
    let mut runs: Vec<_> = numbers.zip(checkpoints).map(create_run).collect();
    let shards = create_shards(experiments, &mut runs, options)?;
    for (experiment, runs) in shards.iter().flatten() {
        let completed = runs.iter().map(|run| run.checkpoint.statistics.period_count);
        completed.for_each(|period_count| task.add_total_work(experiment.periods - period_count));
    }
    let errors: Vec<_> = shards
        .into_par_iter()
        .with_max_len(1)
        .filter_map(|shard| run_shard(shard, options, task).err())
        .inspect(|_| task.cancel())
        .collect();
    // One shard's error cancels the others, and it is the one to report.
    match errors.into_iter().min_by_key(|error| matches!(error, Error::Interrupted)) {
        Some(error) => Err(error),
        None => Ok(runs),
    }
}

fn create_shards<'a>(
    experiments: &'a [Experiment],
    mut runs: &'a mut [Run],
    options: Options,
) -> Result<Vec<Shard<'a>>> {
    // A few experiments are each divided among the threads. Many keep the threads busy undivided.
    let thread_count = rayon::current_num_threads();
    let get_multiple = |count: usize| if count < 4 * thread_count { thread_count } else { 1 };
    let take_runs = |experiment: &'a Experiment| {
        Some((experiment, runs.split_off_mut(..experiment.runs).expect("all runs exist")))
    };
    let mut unassigned: Vec<_> = experiments.iter().map(take_runs).collect();
    let (mut shards, mut groups) = (Vec::new(), FxHashMap::<_, Shard>::default());
    let sweeps = if options.backend.is_none() { find_sweeps(experiments) } else { Vec::new() };
    for indices in &sweeps {
        let cells = indices.iter().filter_map(|&index| unassigned[index].take()).collect();
        shards.extend(split_sweep(cells, get_multiple(sweeps.len())));
    }
    let multiple = get_multiple(unassigned.iter().flatten().count());
    for (experiment, mut experiment_runs) in unassigned.into_iter().flatten() {
        let (mut max_size, mut key) = (usize::MAX, None);
        for phase in experiment.list_phases() {
            let backend = select_backend(&phase, |_| experiment.runs, options.backend)?;
            max_size = max_size.min(*backend.batch_size_range(&phase).end());
            key = backend.get_sharing_key(&phase).map(|key| (backend.name(), key, max_size));
        }
        if let Some(key) = key {
            groups.entry(key).or_default().push((experiment, experiment_runs));
            continue;
        }
        for size in compute_shard_sizes(experiment.runs, max_size, multiple) {
            let runs = experiment_runs.split_off_mut(..size).expect("the sizes sum to runs");
            shards.push(vec![(experiment, runs)]);
        }
    }
    let count_runs = |group: &Shard| group.iter().map(|(_, runs)| runs.len()).sum::<usize>();
    let runs_per_thread = groups.values().map(count_runs).sum::<usize>().div_ceil(thread_count);
    for ((.., max_size), group) in groups {
        let run_count = count_runs(&group);
        let shard_count = run_count.div_ceil(runs_per_thread.next_multiple_of(32).min(max_size));
        shards.extend(split_group(
            group,
            run_count.div_ceil(shard_count).next_multiple_of(32).min(max_size),
        ));
    }
    Ok(shards)
}

/// Splits experiments that can share batches into consecutive shards of `size` runs.
fn split_group(group: Shard, size: usize) -> Vec<Shard> {
    let (mut shards, mut capacity) = (Vec::<Shard>::new(), 0);
    for (experiment, mut runs) in group {
        while !runs.is_empty() {
            if capacity == 0 {
                shards.push(Vec::new());
                capacity = size;
            }
            let head = runs.split_off_mut(..capacity.min(runs.len())).expect("it is in range");
            capacity -= head.len();
            shards.last_mut().expect("one was added").push((experiment, head));
        }
    }
    shards
}

/// Nearly equal sizes of at most `max_size`, in whole vectors. Their count is a multiple of
/// `multiple` where there are enough runs.
fn compute_shard_sizes(
    run_count: usize,
    max_size: usize,
    multiple: usize,
) -> impl Iterator<Item = usize> {
    // A vector that is at most half full is slower than its runs one by one.
    let is_vectorized = max_size >= CHUNK_SIZE && 2 * run_count > CHUNK_SIZE * multiple;
    let (unit, max_size) = if is_vectorized { (CHUNK_SIZE, max_size) } else { (1, 1) };
    let unit_count = run_count.div_ceil(unit);
    let shard_count =
        unit_count.div_ceil(max_size / unit).next_multiple_of(multiple).min(unit_count);
    let get_boundary = move |shard: usize| {
        ((unit_count as u128 * shard as u128 / shard_count as u128) as usize * unit).min(run_count)
    };
    (0..shard_count).map(move |shard| get_boundary(shard + 1) - get_boundary(shard))
}

fn run_shard(mut shard: Shard, options: Options, task: &TaskContext) -> Result<()> {
    let is_sweep = options.backend.is_none() && shard.len() > 1;
    let phases: Vec<_> = shard.iter().map(|(experiment, _)| experiment.list_phases()).collect();
    for index in 0..phases.iter().map(Vec::len).max().unwrap_or(0) {
        task.check_cancelled()?;
        let create_recorder =
            |phases: &Vec<_>| Some(Recorder::new(*phases.get(index)?, options, task));
        let recorders: Vec<_> = phases.iter().map(create_recorder).collect();
        let mut jobs = Vec::new();
        for (recorder, (_, runs)) in recorders.iter().zip(&mut shard) {
            let Some(recorder) = recorder else { continue };
            for run in runs.iter_mut().filter(|run| run.checkpoint.phase_index <= index) {
                run.checkpoint.enter_phase(&recorder.context.phase);
                jobs.push(Job { recorder, run });
            }
        }
        if is_sweep {
            run_sweep_jobs(jobs, options, task)?;
        } else {
            run_jobs(jobs, u64::MAX, options, task)?;
        }
    }
    Ok(())
}
