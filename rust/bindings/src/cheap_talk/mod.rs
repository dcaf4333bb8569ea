//! Bindings of the cheap-talk simulation.

mod columns;
pub mod compiled;
pub mod likelihood;
mod output;
mod player;

use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyalgotalk_core::cheap_talk::agents::parameters::ParameterRange;
use pyalgotalk_core::cheap_talk::metrics::{self, ExtendedMeasures, Policy};
use pyalgotalk_core::cheap_talk::{self, Experiment, Game, Options};
use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use self::output::{SavedRuns, SimulationOutput};
use self::player::ExperimentInput;
use crate::convert::from_json;
use crate::errors::to_python_error;
use crate::wait::run_detached;

/// A validated game in the core's representation.
#[pyclass(frozen, module = "pyalgotalk._core")]
pub struct TalkGame {
    pub game: Game,
}

#[pymethods]
impl TalkGame {
    #[new]
    fn new(json: &[u8]) -> PyResult<Self> {
        let game =
            Game::try_from(from_json::<cheap_talk::GameSpec>(json)?).map_err(to_python_error)?;
        Ok(Self { game })
    }

    fn validate_no_extension(&self) -> PyResult<()> {
        self.game.validate_no_extension().map_err(to_python_error)
    }
}

/// `pyalgotalk.cheap_talk._execution.ExecutionOptions`.
#[derive(FromPyObject)]
pub struct ExecutionOptions {
    thread_count: usize,
    memory_limit: u64,
    keeps_details: bool,
    keeps_agents: bool,
    device: String,
}

impl ExecutionOptions {
    fn to_core(&self) -> Options {
        let &Self { memory_limit, keeps_details, keeps_agents, .. } = self;
        Options {
            keeps_details,
            keeps_agents,
            memory_limit,
            backend: (self.device == "cuda").then_some("cuda"),
        }
    }
}

/// Simulates a JSON array of experiments between built-in agents.
#[pyfunction]
pub fn simulate_experiments<'py>(
    py: Python<'py>,
    experiments: &[u8],
    options: ExecutionOptions,
    progress: Option<Py<PyAny>>,
) -> PyResult<SimulationOutput<'py>> {
    let runs = run_detached(py, options.thread_count, progress.as_ref(), {
        let (experiments, options) =
            (from_json::<Vec<Experiment>>(experiments)?, options.to_core());
        move |task| cheap_talk::simulate(&experiments, options, task)
    })?;
    SimulationOutput::new(py, runs, options.to_core())
}

/// Fails as simulating any one of `experiments` would before its first period.
#[pyfunction]
pub fn validate_experiments(
    py: Python<'_>,
    experiments: &[u8],
    options: ExecutionOptions,
) -> PyResult<()> {
    let experiments: Vec<Experiment> = from_json(experiments)?;
    run_detached(py, options.thread_count, None, |task| {
        experiments.iter().try_for_each(|experiment| {
            task.check_cancelled().and(cheap_talk::validate(experiment, options.to_core(), task))
        })
    })
}

/// The sets of `experiments` that share their random draws, as ascending indices.
#[pyfunction]
pub fn find_sweeps(experiments: &[u8]) -> PyResult<Vec<Vec<usize>>> {
    Ok(cheap_talk::find_sweeps(&from_json::<Vec<Experiment>>(experiments)?))
}

/// Simulates one experiment. With `saved`, its runs continue from their checkpoints.
#[pyfunction]
pub fn simulate_experiment<'py>(
    py: Python<'py>,
    experiment: ExperimentInput<'py>,
    saved: Option<SavedRuns<'py>>,
    options: ExecutionOptions,
    progress: Option<Py<PyAny>>,
) -> PyResult<SimulationOutput<'py>> {
    let (experiment, core_options) = (&experiment.parse()?, options.to_core());
    let checkpoints = saved.map(|saved| saved.parse()).transpose()?;
    let runs = run_detached(py, options.thread_count, progress.as_ref(), |task| {
        player::run_with_players(experiment, || match checkpoints {
            Some(checkpoints) => cheap_talk::resume(experiment, checkpoints, core_options, task),
            None => cheap_talk::simulate(std::slice::from_ref(experiment), core_options, task),
        })
    })?;
    SimulationOutput::new(py, runs, core_options)
}

/// The columns of the periods from `start` up to `stop` of one run.
#[pyfunction]
pub fn trace_run<'py>(
    py: Python<'py>,
    experiment: ExperimentInput<'py>,
    run: u64,
    start: u64,
    stop: u64,
    progress: Option<Py<PyAny>>,
) -> PyResult<Bound<'py, PyDict>> {
    let experiment = &experiment.parse()?;
    let periods = run_detached(py, 1, progress.as_ref(), |task| {
        player::run_with_players(experiment, || {
            cheap_talk::trace(experiment, run, start..stop, task)
        })
    })?;
    columns::convert_trace(py, &periods, experiment)
}

#[derive(FromPyObject)]
pub enum PolicyInput<'py> {
    Pure(PyReadonlyArray1<'py, u32>),
    Mixed(PyReadonlyArray2<'py, f64>),
}

impl PolicyInput<'_> {
    fn to_policy(&self, noise: f64) -> PyResult<Policy> {
        Ok(match self {
            Self::Pure(messages) => Policy::pure(messages.as_slice()?, noise),
            Self::Mixed(table) => {
                let table = table.as_array();
                Policy::from_fn(table.dim(), noise, |state, message| table[(state, message)])
            }
        })
    }
}

#[derive(IntoPyObject)]
pub struct PolicyMeasures {
    information: Option<f64>,
    sender_payoffs: Vec<f64>,
    receiver_payoff: f64,
    sender_gains: Vec<f64>,
    receiver_gain: f64,
}

/// Measures `policies`, one for each sender, against a receiver that best-responds to them.
#[pyfunction]
pub fn measure_policies(
    py: Python<'_>,
    game: &TalkGame,
    policies: Vec<PolicyInput<'_>>,
    noise: f64,
) -> PyResult<PolicyMeasures> {
    let policies =
        policies.iter().map(|policy| policy.to_policy(noise)).collect::<PyResult<Vec<_>>>()?;
    run_detached(py, 1, None, |task| {
        if let ([policy], None) = (&policies[..], game.game.extension()) {
            let (measures, gains) = metrics::measure_policy(&game.game, policy, task)?;
            return Ok(PolicyMeasures {
                information: measures.information,
                sender_payoffs: vec![measures.sender_payoff],
                receiver_payoff: measures.receiver_payoff,
                sender_gains: vec![gains.sender],
                receiver_gain: gains.receiver,
            });
        }
        let ExtendedMeasures { information, sender_payoffs, receiver_payoff, sender_gains } =
            metrics::measure_extended_policies(&game.game, &policies, task)?;
        Ok(PolicyMeasures {
            information,
            sender_payoffs,
            receiver_payoff,
            sender_gains,
            receiver_gain: 0.0,
        })
    })
}

/// The keyword arguments of `require_range`.
#[derive(IntoPyObject)]
pub struct RangeArguments {
    low: f64,
    high: f64,
    exclude_low: bool,
    exclude_high: bool,
}

/// The valid range of the agent parameter `name`.
#[pyfunction]
pub fn get_parameter_range(name: String) -> PyResult<RangeArguments> {
    let range = ParameterRange::from_name(&name).ok_or_else(|| PyKeyError::new_err(name))?;
    let ParameterRange { low, high, excludes_low, excludes_high } = range;
    Ok(RangeArguments { low, high, exclude_low: excludes_low, exclude_high: excludes_high })
}
