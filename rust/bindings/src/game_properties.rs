//! The values that the core derives from a cheap-talk game's specification.

use numpy::PyArray1;
use pyalgotalk_core::Rational;
use pyalgotalk_core::cheap_talk::Game;
use pyalgotalk_core::cheap_talk::game::{PayoffTable, PayoffTables, Points};
use pyalgotalk_core::numeric::exact::to_float;
use pyo3::prelude::*;

use crate::cheap_talk::TalkGame;
use crate::convert::Array;
use crate::errors::to_python_error;
use crate::exact::Exact;

/// A read-only view of a validated game.
#[pyclass(frozen, module = "pyalgotalk._core")]
pub struct GameProperties {
    game: Py<TalkGame>,
}

fn to_array<'py>(py: Python<'py>, points: &Points) -> Array<'py, f64> {
    PyArray1::from_iter(py, points.iter().map(|value| to_float(&value)))
}

impl GameProperties {
    fn game(&self) -> &Game {
        &self.game.get().game
    }

    /// Returns one player's payoffs after the first message, by action and state. They are the input
    /// of solvers, which would ignore an extension.
    fn extract_table(
        &self,
        select_table: fn(&PayoffTables) -> &PayoffTable,
    ) -> PyResult<Option<Exact<Vec<Vec<Rational>>>>> {
        let game = self.game();
        game.validate_no_extension().map_err(to_python_error)?;
        let layer = game.tables().map(|tables| &select_table(tables).layers()[0]);
        Ok(layer.map(|layer| Exact(layer.chunks(game.state_count()).map(<[_]>::to_vec).collect())))
    }
}

#[pymethods]
impl GameProperties {
    #[new]
    fn new(game: Py<TalkGame>) -> Self {
        Self { game }
    }

    #[getter]
    fn message_count(&self) -> usize {
        self.game().message_count()
    }

    #[getter]
    fn action_count(&self) -> Option<usize> {
        self.game().action_count()
    }

    /// The exponent of the loss. A game of tables has the default.
    #[getter]
    fn exponent(&self) -> Exact<Rational> {
        Exact(self.game().distance().map_or(2.into(), |distance| distance.exponent.clone()))
    }

    #[getter]
    fn extension_name(&self) -> Option<&'static str> {
        self.game().extension_name()
    }

    #[getter]
    fn state_probabilities<'py>(&self, py: Python<'py>) -> Array<'py, f64> {
        PyArray1::from_iter(py, self.game().prior().iter().map(to_float))
    }

    #[getter]
    fn is_cheap_talk(&self) -> bool {
        self.game().is_cheap_talk()
    }

    #[getter]
    fn tables_depend_on_message(&self) -> bool {
        self.game().tables().is_some_and(PayoffTables::depend_on_message)
    }

    #[getter]
    fn state_values<'py>(&self, py: Python<'py>) -> Array<'py, f64> {
        to_array(py, self.game().state_values())
    }

    #[getter]
    fn message_values<'py>(&self, py: Python<'py>) -> Array<'py, f64> {
        to_array(py, self.game().message_values())
    }

    #[getter]
    fn action_values<'py>(&self, py: Python<'py>) -> Option<Array<'py, f64>> {
        self.game().action_values().map(|points| to_array(py, points))
    }

    #[getter]
    fn sender_table(&self) -> PyResult<Option<Exact<Vec<Vec<Rational>>>>> {
        self.extract_table(|tables| &tables.sender)
    }

    #[getter]
    fn receiver_table(&self) -> PyResult<Option<Exact<Vec<Vec<Rational>>>>> {
        self.extract_table(|tables| &tables.receiver)
    }
}
