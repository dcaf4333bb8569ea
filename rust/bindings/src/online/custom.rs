//! Implements the core's `CustomLearner` by calling a Python `CustomLearnerAdapter`.

use std::sync::Arc;

use numpy::PyArray1;
use pyalgotalk_core::Result;
use pyalgotalk_core::persuasion::online::learners::{CustomLearner, CustomScheme};
use pyo3::intern;
use pyo3::prelude::*;

use crate::errors::to_callback_error;
use crate::exact::IntTable;

/// The attributes of the Python class `CustomScheme`.
#[derive(FromPyObject)]
struct PythonScheme {
    probabilities: Vec<f64>,
    beliefs: Vec<f64>,
    actions: Vec<u32>,
    masses: IntTable,
}

#[derive(Debug)]
pub struct PythonLearner(pub Py<PyAny>);

impl PythonLearner {
    /// Runs `callback` under the GIL, and wraps an exception so that the caller can re-raise it.
    fn call_adapter<T>(
        &self,
        callback: impl FnOnce(Python<'_>, &Py<PyAny>) -> PyResult<T>,
    ) -> Result<T> {
        Python::attach(|py| callback(py, &self.0)).map_err(to_callback_error)
    }
}

impl CustomLearner for PythonLearner {
    fn clone_for_run(&self, seed: u64) -> Result<Arc<dyn CustomLearner>> {
        let adapter =
            self.call_adapter(|py, adapter| adapter.call_method1(py, "start", (seed,)))?;
        Ok(Arc::new(Self(adapter)))
    }

    fn commit_scheme(&self) -> Result<Option<CustomScheme>> {
        let scheme: Option<PythonScheme> = self.call_adapter(|py, adapter| {
            adapter.call_method0(py, intern!(py, "commit"))?.extract(py)
        })?;
        Ok(scheme.map(|PythonScheme { probabilities, beliefs, actions, masses }| CustomScheme {
            probabilities,
            beliefs,
            actions,
            masses: masses.0,
        }))
    }

    fn select_signal(&self, state: usize) -> Result<Option<usize>> {
        self.call_adapter(|py, adapter| {
            adapter.call_method1(py, intern!(py, "signal"), (state,))?.extract(py)
        })
    }

    fn observe_type(&self, type_index: usize) -> Result<()> {
        self.call_adapter(|py, adapter| {
            adapter.call_method1(py, intern!(py, "observe_type"), (type_index,)).map(drop)
        })
    }

    fn observe_frequencies(&self, frequencies: &[f64]) -> Result<()> {
        self.call_adapter(|py, adapter| {
            let frequencies = PyArray1::from_slice(py, frequencies);
            adapter.call_method1(py, intern!(py, "observe_frequencies"), (frequencies,)).map(drop)
        })
    }

    fn observe_action(&self, signal_index: usize, action: u32) -> Result<()> {
        self.call_adapter(|py, adapter| {
            adapter
                .call_method1(py, intern!(py, "observe_action"), (signal_index, action))
                .map(drop)
        })
    }
}
