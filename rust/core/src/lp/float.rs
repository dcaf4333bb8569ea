//! The floating-point interface of the dual simplex method, for `f64` and arbitrary precision.

use dashu_float::FBig;

use crate::linalg::Field;
use crate::numeric::exact::{IBig, to_scaled_float};

/// An ordered floating-point [`Field`].
pub(super) trait Float: Field + PartialOrd {
    /// `value / 2^exponent`, rounded to `precision` bits. Fixed-width types ignore `precision`.
    fn from_scaled(value: &IBig, exponent: isize, precision: isize) -> Self;
    fn add(&self, other: &Self) -> Self;
    fn negate(&self) -> Self;

    fn subtract(&self, other: &Self) -> Self {
        self.add(&other.negate())
    }

    fn is_negative(&self) -> bool {
        *self < Self::default()
    }

    fn abs(&self) -> Self {
        if self.is_negative() { self.negate() } else { self.clone() }
    }

    /// An approximation, for heuristics.
    fn to_f64(&self) -> f64 {
        if self.is_negative() { -self.magnitude() } else { self.magnitude() }
    }
}

impl Float for f64 {
    fn from_scaled(value: &IBig, exponent: isize, _: isize) -> Self {
        to_scaled_float(value, exponent as usize)
    }

    fn add(&self, other: &Self) -> Self {
        self + other
    }

    fn negate(&self) -> Self {
        -self
    }
}

impl Float for FBig {
    fn from_scaled(value: &IBig, exponent: isize, precision: isize) -> Self {
        Self::from_parts(value.clone(), -exponent).with_precision(precision as usize).value()
    }

    fn add(&self, other: &Self) -> Self {
        self + other
    }

    fn negate(&self) -> Self {
        -self
    }
}
