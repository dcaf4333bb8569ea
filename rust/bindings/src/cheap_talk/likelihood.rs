//! Bindings of the likelihood of observed choices.

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyalgotalk_core::cheap_talk::PlayerId;
use pyalgotalk_core::cheap_talk::likelihood::{Histories, Model, Plays};
use pyo3::prelude::*;

use super::TalkGame;
use crate::convert::{Array, from_json};
use crate::errors::to_python_error;
use crate::wait::run_detached;

/// The columns of [`Plays`].
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct PlayColumns<'py> {
    offsets: PyReadonlyArray1<'py, usize>,
    states: PyReadonlyArray1<'py, u32>,
    messages: PyReadonlyArray1<'py, u32>,
    actions: PyReadonlyArray1<'py, f64>,
    treatments: PyReadonlyArray1<'py, u32>,
}

/// By model: the log-likelihood, and the index of the first play of probability zero.
#[derive(IntoPyObject)]
pub struct LogLikelihoods<'py> {
    values: Array<'py, f64>,
    impossible_plays: Vec<Option<usize>>,
}

/// One side's plays in the core's representation.
#[pyclass(frozen, module = "pyalgotalk._core")]
pub struct PlayHistories(Histories);

#[pymethods]
impl PlayHistories {
    #[new]
    fn new(
        py: Python<'_>,
        game: &TalkGame,
        is_sender: bool,
        columns: PlayColumns<'_>,
    ) -> PyResult<Self> {
        let plays = Plays {
            offsets: columns.offsets.as_slice()?,
            states: columns.states.as_slice()?,
            messages: columns.messages.as_slice()?,
            actions: columns.actions.as_slice()?,
            treatments: columns.treatments.as_slice()?,
        };
        let player = if is_sender { PlayerId::Sender } else { PlayerId::Receiver };
        py.detach(|| Histories::new(&game.game, player, plays)).map(Self).map_err(to_python_error)
    }

    #[getter]
    fn payoff_scale(&self) -> f64 {
        self.0.payoff_scale()
    }

    #[getter]
    fn min_payoff(&self) -> f64 {
        self.0.min_payoff()
    }

    /// Whether the likelihood of the JSON `model` depends on the agent's own random draws.
    fn is_stochastic(&self, py: Python<'_>, model: &[u8], thread_count: usize) -> PyResult<bool> {
        let model: Model = from_json(model)?;
        run_detached(py, thread_count, None, |task| self.0.is_stochastic(&model, task))
    }

    /// The log-likelihood of `subjects` under each of a JSON array of `models`.
    fn compute_log_likelihoods<'py>(
        &self,
        py: Python<'py>,
        models: &[u8],
        subjects: PyReadonlyArray1<'py, u32>,
        draw_count: u64,
        thread_count: usize,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<LogLikelihoods<'py>> {
        let (models, subjects) = (from_json::<Vec<Model>>(models)?, subjects.as_slice()?);
        let totals = run_detached(py, thread_count, progress.as_ref(), |task| {
            self.0.compute_log_likelihoods(&models, subjects, draw_count, task)
        })?;
        let (values, impossible_plays): (Vec<_>, _) =
            totals.into_iter().map(|total| (total.value, total.impossible_play)).unzip();
        Ok(LogLikelihoods { values: values.into_pyarray(py), impossible_plays })
    }
}
