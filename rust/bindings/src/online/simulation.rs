//! Online simulations, and replays of a single run.

use std::sync::Arc;

use numpy::{PyArray1, PyReadonlyArray1};
use pyalgotalk_core::persuasion::Response;
use pyalgotalk_core::persuasion::online::learners::LearnerSpec;
use pyalgotalk_core::persuasion::online::simulation::{
    self, Delay, OnlineExperiment, RegretReport, RoundMetrics, TypeSequenceSpec,
};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use serde::Deserialize;

use super::arrays::collect_vector;
use super::custom::PythonLearner;
use crate::convert::from_json;
use crate::errors::to_python_error;
use crate::persuasion::PersuasionGame;
use crate::wait::run_detached;

/// The fields of the Python class `Experiment` that cross as JSON.
#[derive(Deserialize)]
struct ExperimentSettings {
    learner: LearnerSpec,
    types: TypeSequenceSpec,
    rounds: u64,
    runs: u64,
    first_run: u64,
    seed: u64,
    limit: Option<usize>,
    response: Option<Response>,
    mistakes: f64,
    delay: Delay,
}

/// The attributes of the Python class `OnlineJob`.
#[derive(FromPyObject)]
pub struct OnlineJob<'py> {
    game: Py<PersuasionGame>,
    settings: Bound<'py, PyBytes>,
    /// The pattern of a cyclic type sequence, which can be too long for JSON.
    type_pattern: Option<PyReadonlyArray1<'py, u32>>,
    custom_learner: Option<Py<PyAny>>,
}

impl OnlineJob<'_> {
    fn into_experiment(self) -> PyResult<OnlineExperiment> {
        let settings: ExperimentSettings = from_json(self.settings.as_bytes())?;
        Ok(OnlineExperiment {
            game: self.game.get().0.clone(),
            posterior_limit: settings.limit,
            learner: settings.learner,
            custom_learner: self
                .custom_learner
                .map(|adapter| Arc::new(PythonLearner(adapter)) as _),
            types: match self.type_pattern {
                Some(pattern) => TypeSequenceSpec::Cycle { pattern: pattern.as_slice()?.into() },
                None => settings.types,
            },
            response: settings.response.unwrap_or_default(),
            mistake_rate: settings.mistakes,
            delay: settings.delay,
            round_count: settings.rounds,
            run_indices: settings.first_run..settings.first_run.saturating_add(settings.runs),
            seed: settings.seed,
        })
    }
}

/// The resolved parameters of `BlockExploration`.
#[pyclass(frozen, get_all, module = "pyalgotalk._core")]
pub struct BlockPlan {
    threshold: f64,
    block_length: u64,
}

/// Columns with a row for each experiment, run and reported round.
#[pyclass(frozen, get_all, module = "pyalgotalk._core")]
pub struct RegretColumns {
    experiment: Py<PyArray1<i64>>,
    run: Py<PyArray1<i64>>,
    round: Py<PyArray1<i64>>,
    regret: Py<PyArray1<f64>>,
    /// The validity mask of `bound`, whose other entries are zero.
    has_bound: Py<PyArray1<bool>>,
    bound: Py<PyArray1<f64>>,
    expected_payoff: Py<PyArray1<f64>>,
    realized_payoff: Py<PyArray1<f64>>,
    best_payoff: Py<PyArray1<f64>>,
    unexplained_fraction: Py<PyArray1<f64>>,
    /// The count of each type, concatenated over the experiments and runs.
    type_counts: Py<PyArray1<i64>>,
    /// One entry for each experiment, which is `None` unless its learner is `BlockExploration`.
    block_plans: Vec<Option<Py<BlockPlan>>>,
}

impl RegretColumns {
    fn new(
        py: Python<'_>,
        experiments: &[OnlineExperiment],
        reports: &[RegretReport],
    ) -> PyResult<Self> {
        let (mut experiment_column, mut run_column) = (Vec::new(), Vec::new());
        let (mut round_column, mut bounds) = (Vec::new(), Vec::new());
        for (experiment_index, (experiment, report)) in (0..).zip(experiments.iter().zip(reports)) {
            for run_index in experiment.run_indices.clone() {
                for (index, &round) in report.report_rounds.iter().enumerate() {
                    experiment_column.push(experiment_index);
                    run_column.push(run_index as i64);
                    round_column.push(round as i64);
                    bounds.push(report.regret_bounds.as_ref().map(|bounds| bounds[index]));
                }
            }
        }
        let runs = || reports.iter().flat_map(|report| &report.runs);
        let collect_metric = |get_metric: fn(&RoundMetrics) -> f64| {
            collect_vector(py, runs().flat_map(|run| &run.curve).map(get_metric))
        };
        let block_plans = reports.iter().map(|report| {
            let plan = report.block_plan?;
            Some(Py::new(
                py,
                BlockPlan { threshold: plan.threshold, block_length: plan.block_length },
            ))
        });
        Ok(Self {
            experiment: collect_vector(py, experiment_column),
            run: collect_vector(py, run_column),
            round: collect_vector(py, round_column),
            regret: collect_metric(|metrics| metrics.regret),
            has_bound: collect_vector(py, bounds.iter().map(Option::is_some)),
            bound: collect_vector(py, bounds.into_iter().map(Option::unwrap_or_default)),
            expected_payoff: collect_metric(|metrics| metrics.expected_payoff),
            realized_payoff: collect_metric(|metrics| metrics.realized_payoff),
            best_payoff: collect_metric(|metrics| metrics.best_payoff),
            unexplained_fraction: collect_metric(|metrics| metrics.unexplained_fraction),
            type_counts: collect_vector(
                py,
                runs().flat_map(|run| &run.type_counts).map(|&count| count as i64),
            ),
            block_plans: block_plans.map(Option::transpose).collect::<PyResult<_>>()?,
        })
    }
}

/// The probe frequencies of one run of `BlockExploration`, indexed by block and then by probe.
#[pyclass(frozen, get_all, module = "pyalgotalk._core")]
pub struct BlockLog {
    estimated_frequencies: Py<PyArray1<f64>>,
    true_frequencies: Py<PyArray1<f64>>,
}

/// Checks the learner and the type sequence of `job` against its game.
#[pyfunction]
pub fn validate_online_job(job: OnlineJob<'_>) -> PyResult<()> {
    job.into_experiment()?.validate_parameters().map_err(to_python_error)
}

/// Simulates `jobs`. Without `record_curves`, each run has one row, for its last round.
#[pyfunction]
pub fn simulate_online<'py>(
    py: Python<'py>,
    jobs: Vec<OnlineJob<'py>>,
    record_curves: bool,
    threads: usize,
    progress: Option<Py<PyAny>>,
) -> PyResult<RegretColumns> {
    let experiments: Vec<_> =
        jobs.into_iter().map(OnlineJob::into_experiment).collect::<PyResult<_>>()?;
    let reports = run_detached(py, threads, progress.as_ref(), |task| {
        simulation::simulate(&experiments, record_curves, task)
    })?;
    RegretColumns::new(py, &experiments, &reports)
}

/// Replays the first `round_count` rounds of a run of `BlockExploration`.
#[pyfunction]
pub fn replay_online_blocks<'py>(
    py: Python<'py>,
    job: OnlineJob<'py>,
    run_index: u64,
    round_count: u64,
    threads: usize,
) -> PyResult<BlockLog> {
    let experiment = job.into_experiment()?;
    let log = run_detached(py, threads, None, |task| {
        simulation::replay_blocks(&experiment, run_index, round_count, task)
    })?;
    Ok(BlockLog {
        estimated_frequencies: collect_vector(py, log.estimated_frequencies),
        true_frequencies: collect_vector(py, log.true_frequencies),
    })
}

/// The type indices of the first `round_count` rounds of a run.
#[pyfunction]
pub fn replay_online_types<'py>(
    py: Python<'py>,
    job: OnlineJob<'py>,
    run_index: u64,
    round_count: u64,
    threads: usize,
) -> PyResult<Py<PyArray1<u32>>> {
    let experiment = job.into_experiment()?;
    let type_indices = run_detached(py, threads, None, |task| {
        simulation::replay_types(&experiment, run_index, round_count, task)
    })?;
    Ok(collect_vector(py, type_indices))
}
