//! Bindings for the persuasion game and the enumeration of its posteriors and extreme schemes.

pub mod solve;

use std::sync::Arc;

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyalgotalk_core::numeric::exact::{self, IBig};
use pyalgotalk_core::persuasion::{self, Game, Posteriors, RandomGameData, Schemes};
use pyalgotalk_core::{Rational, TaskContext};
use pyo3::prelude::*;

use crate::convert::Array;
use crate::errors::{InputError, to_python_error};
use crate::exact::{Exact, IntTable};
use crate::wait::run_detached;

/// The fields of [`Posteriors`] as a dict of flat arrays.
#[derive(IntoPyObject)]
struct PosteriorArrays<'py> {
    beliefs: Array<'py, f64>,
    actions: Array<'py, u32>,
    payoffs: Array<'py, f64>,
    equations: Array<'py, u32>,
}

impl<'py> PosteriorArrays<'py> {
    fn new(py: Python<'py>, posteriors: Posteriors) -> Self {
        Self {
            beliefs: posteriors.beliefs.into_pyarray(py),
            actions: posteriors.actions.into_pyarray(py),
            payoffs: posteriors.payoffs.into_pyarray(py),
            equations: posteriors.equations.into_flattened().into_pyarray(py),
        }
    }
}

/// The fields of [`Schemes`] as a dict of flat arrays, with the posteriors that they index.
#[derive(IntoPyObject)]
struct SchemeArrays<'py> {
    posteriors: PosteriorArrays<'py>,
    offsets: Array<'py, usize>,
    supports: Array<'py, u32>,
    weights: Array<'py, f64>,
    payoffs: Array<'py, f64>,
}

/// The fields of [`RandomGameData`] as a dict.
#[derive(IntoPyObject)]
pub struct RandomGameArrays<'py> {
    prior_weights: Vec<u64>,
    payoffs: Array<'py, u64>,
}

/// A handle to a validated persuasion game in the core.
#[pyclass(frozen, module = "pyalgotalk._core")]
pub struct PersuasionGame(pub Arc<Game>);

#[pymethods]
impl PersuasionGame {
    #[new]
    fn new(
        prior: Exact<Vec<Rational>>,
        sender: Exact<Vec<Vec<Rational>>>,
        receivers: Exact<Vec<Vec<Vec<Rational>>>>,
    ) -> PyResult<Self> {
        Ok(Self(Arc::new(Game::new(prior.0, sender.0, receivers.0).map_err(to_python_error)?)))
    }

    fn enumerate_posteriors<'py>(
        &self,
        py: Python<'py>,
        limit: Option<usize>,
        threads: usize,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<PosteriorArrays<'py>> {
        let work = |task: &TaskContext| persuasion::enumerate_posteriors(&self.0, limit, task);
        Ok(PosteriorArrays::new(py, run_detached(py, threads, progress.as_ref(), work)?))
    }

    fn enumerate_schemes<'py>(
        &self,
        py: Python<'py>,
        limit: Option<usize>,
        threads: usize,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<SchemeArrays<'py>> {
        let (posteriors, schemes) = run_detached(py, threads, progress.as_ref(), |task| {
            let posteriors = Schemes::enumerate_candidates(&self.0, limit, task)?;
            let schemes = persuasion::enumerate_schemes(&self.0, &posteriors, limit, task)?;
            Ok((posteriors, schemes))
        })?;
        Ok(SchemeArrays {
            posteriors: PosteriorArrays::new(py, posteriors),
            offsets: schemes.offsets.into_pyarray(py),
            supports: schemes.supports.into_pyarray(py),
            weights: schemes.weights.into_pyarray(py),
            payoffs: schemes.payoffs.into_pyarray(py),
        })
    }

    /// Solves the flattened `equations` of some posteriors for integers proportional to each belief.
    fn solve_masses(&self, equations: PyReadonlyArray1<'_, u32>) -> PyResult<IntTable> {
        let (py, equations) = (equations.py(), equations.as_slice()?.as_chunks().0);
        let masses = equations.chunks(self.0.state_count()).map(|equations| {
            py.check_signals()?;
            Posteriors::solve_equations(&self.0, equations).ok_or_else(|| {
                InputError::new_err("the posteriors were enumerated for a different game")
            })
        });
        masses.collect::<PyResult<_>>().map(Exact)
    }

    /// Solves for the joint masses of the extreme scheme supported on `masses`, if there is one.
    fn solve_joint(&self, masses: IntTable) -> Option<IntTable> {
        Schemes::solve_joint(&self.0, &masses.0).map(Exact)
    }
}

/// Validates the distribution `values` and returns coprime integers proportional to it. `name` is
/// the parameter that an error names.
#[pyfunction]
pub fn to_integer_weights(name: &str, values: Exact<Vec<Rational>>) -> PyResult<Exact<Vec<IBig>>> {
    let probabilities = exact::validate_distribution(name, values.0).map_err(to_python_error)?;
    Ok(Exact(exact::clear_denominators(&probabilities).0))
}

/// Draws the prior and the payoffs of a random game.
#[pyfunction]
pub fn draw_persuasion_game(
    py: Python<'_>,
    type_count: usize,
    action_count: usize,
    state_count: usize,
    bound: u64,
    seed: u64,
) -> RandomGameArrays<'_> {
    let RandomGameData { prior_weights, payoffs } =
        RandomGameData::new(type_count, action_count, state_count, bound, seed);
    RandomGameArrays { prior_weights, payoffs: payoffs.into_pyarray(py) }
}
