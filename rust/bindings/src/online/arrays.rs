//! The schemes, action counts and action logs that cross the boundary.

use numpy::ndarray::Array2;
use numpy::{Element, IntoPyArray, PyArray1, PyArray2};
use pyalgotalk_core::numeric::exact::IBig;
use pyalgotalk_core::persuasion::online::{ActionCountTable, Commitment, LogEntry, PosteriorTable};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use crate::exact::Exact;

/// The items of `ActionLog.counts`: integers proportional to a belief, and each action's count.
pub type ActionLog = Vec<(Exact<Vec<IBig>>, Vec<u64>)>;

pub fn convert_log(log: ActionLog) -> Vec<LogEntry> {
    log.into_iter().map(|(Exact(mass), counts)| LogEntry { mass, counts }).collect()
}

pub fn collect_vector<T: Element>(
    py: Python<'_>,
    items: impl IntoIterator<Item = T>,
) -> Py<PyArray1<T>> {
    PyArray1::from_iter(py, items).unbind()
}

/// Stacks `rows`, each of which has `column_count` entries.
pub fn stack_rows<'a, T: Element + Copy + 'a>(
    py: Python<'_>,
    rows: impl ExactSizeIterator<Item = &'a [T]>,
    column_count: usize,
) -> Py<PyArray2<T>> {
    let matrix =
        Array2::from_shape_vec((rows.len(), column_count), rows.flatten().copied().collect());
    matrix.expect("every row has column_count entries").into_pyarray(py).unbind()
}

/// The index of a posterior that is not in the list of candidates.
const UNLISTED_POSTERIOR: u32 = u32::MAX;

/// A scheme.
#[pyclass(frozen, get_all, module = "pyalgotalk._core")]
pub struct CommitmentArrays {
    /// The index of each signal's posterior, or [`UNLISTED_POSTERIOR`].
    posteriors: Py<PyArray1<u32>>,
    /// The probability of each signal.
    probabilities: Py<PyArray1<f64>>,
    /// Indexed by signal and state.
    beliefs: Py<PyArray2<f64>>,
    /// The best responses, indexed by signal and type.
    actions: Py<PyArray2<u32>>,
    /// The expected payoff against each type, in game units.
    payoffs: Py<PyArray1<f64>>,
    /// Integers proportional to each belief, if the scheme carries them.
    masses: Py<PyAny>,
}

impl CommitmentArrays {
    pub fn new(py: Python<'_>, game_table: &PosteriorTable, scheme: &Commitment) -> PyResult<Self> {
        let (table, signals) = (scheme.resolve_table(game_table), &scheme.signals);
        let posteriors = || signals.iter().map(|signal| signal.posterior);
        // Hedge's own commitment averages `payoffs` over its random choice of scheme.
        let payoffs = Commitment::new(table, signals.iter().copied()).payoffs;
        let find_index = |index| match scheme.masses() {
            Some(_) => game_table.find_posterior(table.belief(index)).unwrap_or(UNLISTED_POSTERIOR),
            None => index,
        };
        Ok(Self {
            posteriors: collect_vector(py, posteriors().map(find_index)),
            masses: scheme.masses().map(|masses| Exact(masses.to_vec())).into_py_any(py)?,
            probabilities: collect_vector(py, signals.iter().map(|signal| signal.probability)),
            beliefs: stack_rows(
                py,
                posteriors().map(|index| table.belief(index)),
                table.state_count(),
            ),
            actions: stack_rows(
                py,
                posteriors().map(|index| table.actions(index)),
                table.type_count(),
            ),
            payoffs: collect_vector(
                py,
                payoffs.into_iter().map(|payoff| table.unscale_payoff(payoff)),
            ),
        })
    }
}

/// The actions observed at each distinct belief.
#[pyclass(frozen, get_all, module = "pyalgotalk._core")]
pub struct ActionCountArrays {
    /// The best responses, indexed by belief and type.
    actions: Py<PyArray2<u32>>,
    /// The numbers of observations, indexed by belief and action.
    counts: Py<PyArray2<u64>>,
}

impl ActionCountArrays {
    pub fn new(py: Python<'_>, table: &PosteriorTable, action_counts: &ActionCountTable) -> Self {
        let rows = action_counts.rows();
        Self {
            actions: stack_rows(py, rows.iter().map(|row| &row.actions[..]), table.type_count()),
            counts: stack_rows(py, rows.iter().map(|row| &row.counts[..]), table.action_count()),
        }
    }
}
