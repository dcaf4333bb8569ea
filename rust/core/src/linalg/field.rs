//! The scalar arithmetic that Gaussian elimination needs, for `f64` and arbitrary-precision floats.

use dashu_base::BitTest;
use dashu_float::FBig;

use crate::numeric::exact::to_scaled_float;

/// A difference below this many ulps of its operands is flushed to zero, which limits fill-in.
pub(crate) const CANCELLATION_ULPS: f64 = 64.0;

/// An element of a field, exact or floating-point. `Default` gives zero.
pub(crate) trait Field: Clone + Default {
    fn is_zero(&self) -> bool;
    /// The approximate absolute value, for pivot selection and other heuristics.
    fn magnitude(&self) -> f64;
    fn multiply(&self, other: &Self) -> Self;
    fn reciprocal(&self) -> Self;
    /// `self -= a × b`. Floats flush the result to zero within [`CANCELLATION_ULPS`].
    fn subtract_product(&mut self, a: &Self, b: &Self);

    /// `dense -= factor × sparse`.
    #[inline]
    fn subtract_scaled(dense: &mut [Self], factor: &Self, sparse: &[(usize, Self)]) {
        if !factor.is_zero() {
            sparse.iter().for_each(|(index, entry)| dense[*index].subtract_product(entry, factor));
        }
    }

    /// Returns `self − sparse · dense`.
    #[inline]
    fn subtract_dot(mut self, sparse: &[(usize, Self)], dense: &[Self]) -> Self {
        let terms = sparse.iter().filter(|(index, _)| !dense[*index].is_zero());
        terms.for_each(|(index, entry)| self.subtract_product(entry, &dense[*index]));
        self
    }
}

impl Field for f64 {
    fn is_zero(&self) -> bool {
        *self == 0.0
    }

    fn magnitude(&self) -> f64 {
        self.abs()
    }

    fn multiply(&self, other: &Self) -> Self {
        self * other
    }

    fn reciprocal(&self) -> Self {
        1.0 / self
    }

    fn subtract_product(&mut self, a: &Self, b: &Self) {
        let (difference, tolerance) = (*self - a * b, CANCELLATION_ULPS * f64::EPSILON);
        *self = if difference.abs() > tolerance * self.abs() { difference } else { 0.0 };
    }

    /// Omits the flush to zero, which would put a branch in the innermost loop.
    #[inline]
    fn subtract_scaled(dense: &mut [Self], factor: &Self, sparse: &[(usize, Self)]) {
        if *factor != 0.0 {
            sparse.iter().for_each(|(index, entry)| dense[*index] -= entry * factor);
        }
    }

    /// Flushes to zero once, within 4 ulps of the sum of the terms' magnitudes.
    #[inline]
    fn subtract_dot(self, sparse: &[(usize, Self)], dense: &[Self]) -> Self {
        let (mut sum, mut absolute_sum) = (self, self.abs());
        for product in sparse.iter().map(|(index, entry)| entry * dense[*index]) {
            (sum, absolute_sum) = (sum - product, absolute_sum + product.abs());
        }
        if sum.abs() > 4.0 * f64::EPSILON * absolute_sum { sum } else { 0.0 }
    }
}

impl Field for FBig {
    fn is_zero(&self) -> bool {
        self.repr().significand().is_zero()
    }

    fn magnitude(&self) -> f64 {
        to_scaled_float(self.repr().significand(), -self.repr().exponent() as usize).abs()
    }

    fn multiply(&self, other: &Self) -> Self {
        self * other
    }

    fn reciprocal(&self) -> Self {
        Self::ONE / self
    }

    fn subtract_product(&mut self, a: &Self, b: &Self) {
        if !a.is_zero() && !b.is_zero() {
            let log2 = |x: &Self| x.repr().exponent() + x.repr().significand().bit_len() as isize;
            let product = a * b;
            *self -= &product;
            let threshold = log2(&product) + CANCELLATION_ULPS.log2() as isize;
            if log2(self) + (self.precision() as isize) < threshold {
                *self = Self::ZERO;
            }
        }
    }
}
