//! Conversion of arbitrary-precision numbers, and nested lists of them, to and from Python.

use pyalgotalk_core::Rational;
use pyalgotalk_core::numeric::exact::{self, IBig};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyFloat, PyInt, PyList, PyString, PyType};

use crate::convert::Any;
use crate::errors::{InputError, to_python_error};

/// A newtype that implements the PyO3 conversion traits for any [`ExactConversion`] type.
pub struct Exact<T>(pub T);

/// A matrix of integers, as a list of rows.
pub type IntTable = Exact<Vec<Vec<IBig>>>;

/// Lossless conversion to and from a Python object.
pub trait ExactConversion: Sized {
    fn from_python(value: &Any<'_>) -> PyResult<Self>;
    fn to_python<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>>;
}

impl<'py, T: ExactConversion> FromPyObject<'_, 'py> for Exact<T> {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        T::from_python(&value).map(Self)
    }
}

impl<'py, T: ExactConversion> IntoPyObject<'py> for Exact<T> {
    type Target = PyAny;
    type Output = Any<'py>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Any<'py>> {
        self.0.to_python(py)
    }
}

/// Large values are converted in hexadecimal, because Python limits the length of decimal strings.
impl ExactConversion for IBig {
    fn from_python(value: &Any<'_>) -> PyResult<Self> {
        if let Ok(small) = value.extract::<i64>() {
            return Ok(small.into());
        }
        let digits: String = value
            .call_method1("__format__", ("x",))
            .and_then(|digits| digits.extract())
            .map_err(|_| InputError::new_err(format!("{value} is not an integer")))?;
        Self::from_str_radix(&digits, 16).map_err(|error| InputError::new_err(error.to_string()))
    }

    fn to_python<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        match i64::try_from(self) {
            Ok(small) => Ok(PyInt::new(py, small).into_any()),
            Err(_) => py.get_type::<PyInt>().call1((format!("{self:x}"), 16)),
        }
    }
}

/// Accepts an int, a float, a NumPy scalar, a `Fraction`, a `Decimal` or a string such as `"1/3"`.
/// Converts to a `Fraction`.
impl ExactConversion for Rational {
    fn from_python(value: &Any<'_>) -> PyResult<Self> {
        let py = value.py();
        if let Ok(float) = value.cast::<PyFloat>() {
            exact::from_float(float.value()).map_err(to_python_error)
        } else if value.is_instance_of::<PyInt>() {
            Ok(IBig::from_python(value)?.into())
        } else if let Ok(text) = value.cast::<PyString>() {
            exact::parse(&text.to_cow()?).map_err(to_python_error)
        } else if let Ok(denominator) = value.getattr(intern!(py, "denominator")) {
            let numerator = value.getattr(intern!(py, "numerator"))?;
            Ok(exact::ratio(IBig::from_python(&numerator)?, IBig::from_python(&denominator)?))
        } else {
            // `str` of a float32 or a `Decimal` is the shortest decimal at that type's precision.
            exact::parse(&value.str()?.to_cow()?).map_err(to_python_error)
        }
    }

    fn to_python<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        static FRACTION: PyOnceLock<Py<PyType>> = PyOnceLock::new();
        let parts = (self.numerator().to_python(py)?, self.denominator().as_ibig().to_python(py)?);
        FRACTION.import(py, "fractions", "Fraction")?.call1(parts)
    }
}

impl<T: ExactConversion> ExactConversion for Vec<T> {
    fn from_python(values: &Any<'_>) -> PyResult<Self> {
        let mut items = Self::with_capacity(values.len()?);
        values
            .try_iter()?
            .try_for_each(|value| T::from_python(&value?).map(|item| items.push(item)))?;
        Ok(items)
    }

    fn to_python<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        let items = self.iter().map(|item| item.to_python(py)).collect::<PyResult<Vec<_>>>()?;
        Ok(PyList::new(py, items)?.into_any())
    }
}

/// Converts any accepted number to a `Fraction`.
#[pyfunction]
pub fn to_fraction(value: &Any<'_>) -> PyResult<Exact<Rational>> {
    value.extract()
}

/// Returns the canonical representation of a number: the nearest float if that converts back to the
/// same rational, and otherwise a `Fraction`. Equal numbers get equal representations.
#[pyfunction]
pub fn to_canonical_number<'py>(value: &Any<'py>) -> PyResult<Any<'py>> {
    let to_python_float = |float| Ok(PyFloat::new(value.py(), float).into_any());
    if let Some(small) = value.cast::<PyInt>().ok().and_then(|int| int.extract::<i32>().ok()) {
        return to_python_float(small.into());
    }
    // A float is already canonical if it is a small integer or is near no simple fraction.
    if let Ok(float) = value.cast::<PyFloat>().map(PyFloatMethods::value)
        && float.is_finite()
        && (f64::from(float as i32) == float || exact::find_simple_fraction(float).is_none())
    {
        // A subclass is converted to `float`, and adding 0.0 turns -0.0 into 0.0.
        let is_reusable = value.is_exact_instance_of::<PyFloat>() && float != 0.0;
        return if is_reusable { Ok(value.clone()) } else { to_python_float(float + 0.0) };
    }
    let number = Rational::from_python(value)?;
    let float = exact::to_float(&number);
    let is_unchanged = value.cast::<PyFloat>().is_ok_and(|input| input.value() == float);
    if is_unchanged || exact::from_float(float).is_ok_and(|round_trip| round_trip == number) {
        to_python_float(float)
    } else {
        number.to_python(value.py())
    }
}
