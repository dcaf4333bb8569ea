//! Type aliases for Python objects, and deserialisation of specifications from JSON.

use pyo3::prelude::*;
use serde::de::DeserializeOwned;

use crate::errors::InputError;

/// Any Python object.
pub type Any<'py> = Bound<'py, PyAny>;

/// A one-dimensional NumPy array.
pub type Array<'py, T> = Bound<'py, numpy::PyArray1<T>>;

/// Deserialises a specification that Python's `to_json` serialised. The user never sees the JSON,
/// so an error omits the line and column.
pub fn from_json<T: DeserializeOwned>(json: &[u8]) -> PyResult<T> {
    serde_json::from_slice(json).map_err(|error| {
        let location = format!(" at line {} column {}", error.line(), error.column());
        InputError::new_err(error.to_string().replace(&location, ""))
    })
}

/// Parses the name of an enum's variant.
pub fn parse_variant<T: DeserializeOwned>(name: &str) -> PyResult<T> {
    from_json(format!("{name:?}").as_bytes())
}
