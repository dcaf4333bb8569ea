//! A game's table of candidate posteriors, and the barycentric spanner of Algorithm 1.

use std::sync::Arc;

use numpy::PyArray2;
use pyalgotalk_core::numeric::exact::IBig;
use pyalgotalk_core::persuasion::online::exploration::Estimator;
use pyalgotalk_core::persuasion::online::learners::LearnerSpec;
use pyalgotalk_core::persuasion::online::{ActionCountTable, PosteriorTable};
use pyo3::prelude::*;

use super::arrays::{ActionCountArrays, ActionLog, CommitmentArrays, convert_log, stack_rows};
use crate::convert::from_json;
use crate::errors::InputError;
use crate::exact::Exact;
use crate::persuasion::PersuasionGame;
use crate::wait::run_detached;

/// The probes of a barycentric spanner, and the error bounds of their estimator.
#[pyclass(frozen, get_all, module = "pyalgotalk._core")]
pub struct SpannerArrays {
    /// The exploration scheme of each probe.
    schemes: Vec<Py<CommitmentArrays>>,
    /// The action of each probe.
    actions: Vec<u32>,
    /// The dual basis, indexed by probe and type.
    duals: Py<PyArray2<f64>>,
    hidden_posteriors: Vec<u32>,
    ruinous_posteriors: Vec<u32>,
    bias: f64,
    range: f64,
}

/// A learner specification with the candidate posteriors for the response that it assumes.
#[pyclass(frozen, module = "pyalgotalk._core")]
pub struct OnlineTable {
    pub(super) table: Arc<PosteriorTable>,
    pub(super) learner: LearnerSpec,
}

#[pymethods]
impl OnlineTable {
    #[new]
    fn new(
        py: Python<'_>,
        game: &PersuasionGame,
        learner: &[u8],
        limit: Option<usize>,
        threads: usize,
    ) -> PyResult<Self> {
        let (game, learner) = (game.0.clone(), from_json::<LearnerSpec>(learner)?);
        let table = run_detached(py, threads, None, |task| {
            learner.validate_parameters(game.type_count())?;
            learner.build_table(game, limit, task)
        })?;
        Ok(Self { table: Arc::new(table), learner })
    }

    /// A difference of 1 in rescaled payoffs, in game units.
    #[getter]
    fn payoff_scale(&self) -> f64 {
        self.table.unscale_difference(1.0)
    }

    /// Integers proportional to the candidate posterior that equals `belief` up to rounding.
    fn find_exact_mass(&self, belief: Vec<f64>) -> PyResult<Exact<Vec<IBig>>> {
        let posterior = self.table.find_posterior(&belief).ok_or_else(|| {
            InputError::new_err(format!("belief is {belief:?}; expected a candidate posterior"))
        })?;
        Ok(Exact(self.table.compute_mass(posterior)))
    }

    fn count_actions(&self, py: Python<'_>, log: ActionLog) -> PyResult<ActionCountArrays> {
        let log = convert_log(log);
        let action_counts =
            run_detached(py, 1, None, |task| ActionCountTable::from_log(&self.table, &log, task))?;
        Ok(ActionCountArrays::new(py, &self.table, &action_counts))
    }

    fn compute_spanner(&self, py: Python<'_>, threshold: f64) -> PyResult<SpannerArrays> {
        let Estimator { spanner, bias, range, .. } =
            run_detached(py, 1, None, |task| Estimator::new(&self.table, threshold, task))?;
        let schemes = (spanner.schemes.iter())
            .map(|scheme| Py::new(py, CommitmentArrays::new(py, &self.table, scheme)?));
        let flags = (0..).zip(&spanner.is_ruinous);
        Ok(SpannerArrays {
            schemes: schemes.collect::<PyResult<_>>()?,
            actions: spanner.probes.iter().map(|probe| probe.action).collect(),
            duals: stack_rows(py, spanner.duals.iter().map(Vec::as_slice), self.table.type_count()),
            ruinous_posteriors: flags.filter_map(|(index, flag)| flag.then_some(index)).collect(),
            hidden_posteriors: spanner.hidden_posteriors,
            bias,
            range,
        })
    }
}
