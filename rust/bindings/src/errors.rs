//! Conversion between the core's errors and Python exceptions.

use pyalgotalk_core::Error;
use pyo3::exceptions::{PyKeyboardInterrupt, PyOSError, PyRuntimeError};
use pyo3::prelude::*;

pyo3::import_exception!(pyalgotalk.errors, InputError);
pyo3::import_exception!(pyalgotalk.errors, LimitError);

/// Converts a core error to the corresponding Python exception.
pub fn to_python_error(error: Error) -> PyErr {
    match error {
        Error::Invalid(message) => InputError::new_err(message),
        Error::Limit(message) => LimitError::new_err(message),
        Error::Interrupted => PyKeyboardInterrupt::new_err(()),
        Error::Io { path, source } => {
            PyOSError::new_err((source.raw_os_error(), source.to_string(), path.into_os_string()))
        }
        Error::Callback(source) => match source.downcast::<PyErr>() {
            Ok(exception) => *exception,
            Err(other) => PyRuntimeError::new_err(other.to_string()),
        },
    }
}

/// Wraps an exception from a Python callback, so that [`to_python_error`] raises it unchanged.
pub fn to_callback_error(exception: PyErr) -> Error {
    Error::Callback(Box::new(exception))
}
