//! Simulates online learners against sequences of types, in parallel, and measures their regret.

mod adversary;
mod block_log;
mod categorical;
mod delay;
mod experiment;
mod metrics;
mod receivers;
mod run;
mod type_sequence;

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

pub use self::block_log::{BlockLog, replay_blocks};
pub use self::delay::Delay;
pub use self::experiment::OnlineExperiment;
use self::experiment::{Environment, TableCache};
pub use self::metrics::{RoundMetrics, RunMetrics};
use self::metrics::{list_report_rounds, measure_run};
use self::run::OnlineRun;
use self::type_sequence::TypeSequence;
pub use self::type_sequence::{TypeDistribution, TypeSequenceSpec};
use super::learners::BlockPlan;
use super::sender::RngPurpose;
use crate::persuasion::Response;
use crate::{Error, Result, TaskContext};

/// The maximum number of values that one call returns.
const MAX_RESULT_SIZE: u64 = 50_000_000;
/// The number of values that a caller stores for each run and reported round.
const VALUES_PER_ROW: usize = 7;
/// The fixed memory cost of a run's result, in values.
const RUN_OVERHEAD: usize = 32;
/// An [`Environment`] can be as large as the game's table, so only this many exist per thread.
const ENVIRONMENTS_PER_THREAD: usize = 8;

/// The results of one experiment.
#[derive(Clone, Debug)]
pub struct RegretReport {
    /// The round counts at which metrics were recorded, ascending. The last is the horizon.
    pub report_rounds: Vec<u64>,
    /// For each of `report_rounds`, the learner's bound on the expected regret per round, capped
    /// at the range of the payoffs. `None` if the learner has no bound, or if the experiment
    /// violates its assumptions: exact receivers, no mistakes and no delay.
    pub regret_bounds: Option<Vec<f64>>,
    /// The resolved parameters of Algorithm 1, if that is the learner.
    pub block_plan: Option<BlockPlan>,
    /// The runs, in order of index.
    pub runs: Vec<RunMetrics>,
}

/// Simulates every run of `experiments`. Metrics are recorded at the horizon and, with
/// `record_curves`, at ten logarithmically spaced rounds per decade.
pub fn simulate(
    experiments: &[OnlineExperiment],
    record_curves: bool,
    task: &TaskContext,
) -> Result<Vec<RegretReport>> {
    let (mut indices_by_game, mut result_size) = (FxHashMap::<_, Vec<usize>>::default(), 0u64);
    for (index, experiment) in experiments.iter().enumerate() {
        experiment.validate_parameters()?;
        let run_count = experiment.run_indices.end.saturating_sub(experiment.run_indices.start);
        let row_count =
            if record_curves { list_report_rounds(experiment.round_count).len() } else { 1 };
        let run_size = VALUES_PER_ROW * row_count + experiment.game.type_count() + RUN_OVERHEAD;
        result_size = result_size.saturating_add(run_count.saturating_mul(run_size as u64));
        task.add_total_work(run_count.saturating_mul(experiment.round_count));
        let key = (Arc::as_ptr(&experiment.game), experiment.posterior_limit);
        indices_by_game.entry(key).or_default().push(index);
    }
    if result_size > MAX_RESULT_SIZE {
        return Err(Error::Limit(format!(
            "the result would have {result_size} values, and the limit is {MAX_RESULT_SIZE}; split \
             the runs across several calls with first_run"
        )));
    }
    let groups: Vec<Vec<usize>> = indices_by_game.into_values().collect();
    let group_reports: Vec<_> = (groups.par_iter())
        .map(|indices| simulate_group(experiments, indices, record_curves, task))
        .collect::<Result<_>>()?;
    let mut reports: Vec<_> =
        groups.iter().flatten().zip(group_reports.into_iter().flatten()).collect();
    reports.sort_by_key(|&(index, _)| index);
    Ok(reports.into_iter().map(|(_, report)| report).collect())
}

/// The type indices of the first `round_count` rounds of run `run_index`.
pub fn replay_types(
    experiment: &OnlineExperiment,
    run_index: u64,
    round_count: u64,
    task: &TaskContext,
) -> Result<Vec<u32>> {
    experiment.validate_parameters()?;
    if round_count > MAX_RESULT_SIZE {
        return Err(Error::Limit(format!(
            "rounds is {round_count}; expected at most {MAX_RESULT_SIZE}"
        )));
    }
    let table = TableCache::default().get_or_build_hindsight_table(experiment, task)?;
    let mut sequence = TypeSequence::new(&experiment.types, &table, task)?;
    let mut type_indices = vec![0; round_count as usize];
    sequence.fill_types(
        &mut type_indices,
        &mut RngPurpose::Types.create_rng(experiment.seed, run_index),
    );
    Ok(type_indices)
}

/// Simulates the experiments at `indices`, which share a game and hence its tables.
fn simulate_group(
    experiments: &[OnlineExperiment],
    indices: &[usize],
    record_curves: bool,
    task: &TaskContext,
) -> Result<Vec<RegretReport>> {
    let (mut tables, mut reports) = (TableCache::default(), Vec::new());
    for batch in indices.chunks(ENVIRONMENTS_PER_THREAD * rayon::current_num_threads()) {
        let environments: Vec<_> = (batch.iter())
            .map(|&index| Environment::new(&experiments[index], &mut tables, task))
            .collect::<Result<_>>()?;
        let batch_reports = (environments.into_par_iter())
            .map(|environment| simulate_experiment(&environment, record_curves, task));
        reports.extend(batch_reports.collect::<Result<Vec<_>>>()?);
    }
    Ok(reports)
}

fn simulate_experiment(
    environment: &Environment,
    record_curves: bool,
    task: &TaskContext,
) -> Result<RegretReport> {
    let Environment { experiment, initial_learner, table, .. } = environment;
    // Payoffs are summed in segments that end at these rounds. Every run stops at all of them, so
    // that its final metrics do not depend on `record_curves`.
    let stop_rounds = list_report_rounds(experiment.round_count);
    let report_rounds =
        stop_rounds[if record_curves { 0 } else { stop_rounds.len() - 1 }..].to_vec();
    let simulate_run = |run_index| {
        measure_run(OnlineRun::new(environment, run_index)?, &stop_rounds, report_rounds[0], task)
    };
    let runs =
        experiment.run_indices.clone().into_par_iter().map(simulate_run).collect::<Result<_>>()?;
    let bound_applies = experiment.response == Response::Exact
        && experiment.mistake_rate == 0.0
        && experiment.delay.max() == 0;
    let compute_bound = |&round_count: &u64| {
        let total = initial_learner.compute_regret_bound(round_count).filter(|_| bound_applies)?;
        Some(table.unscale_difference((total / round_count as f64).min(1.0)))
    };
    Ok(RegretReport {
        regret_bounds: report_rounds.iter().map(compute_bound).collect(),
        block_plan: initial_learner.diagnostics().block.map(|block| block.plan),
        report_rounds,
        runs,
    })
}
