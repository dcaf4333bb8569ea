//! Double-double arithmetic: about 104 bits of precision from pairs of `f64`.

use dashu_base::BitTest;

use super::float::Float;
use crate::linalg::{CANCELLATION_ULPS, Field};
use crate::numeric::exact::IBig;

/// 2^27 + 1, which splits an `f64` into halves whose products are exact (Veltkamp).
const SPLIT_FACTOR: f64 = 134_217_729.0;

/// The unevaluated sum `high + low`, where |`low`| is at most half an ulp of `high`.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub(super) struct DoubleDouble {
    high: f64,
    low: f64,
}

impl DoubleDouble {
    /// The exact sum (Knuth's TwoSum).
    fn from_sum(a: f64, b: f64) -> Self {
        let high = a + b;
        Self { high, low: (a - (high - (high - a))) + (b - (high - a)) }
    }

    /// The exact product (Dekker's TwoProduct).
    fn from_product(a: f64, b: f64) -> Self {
        let split = |x: f64| {
            let high = x * SPLIT_FACTOR - (x * SPLIT_FACTOR - x);
            (high, x - high)
        };
        let ((a_high, a_low), (b_high, b_low), high) = (split(a), split(b), a * b);
        let low = ((a_high * b_high - high) + a_high * b_low + a_low * b_high) + a_low * b_low;
        Self { high, low }
    }
}

impl Field for DoubleDouble {
    fn is_zero(&self) -> bool {
        self.high == 0.0
    }

    fn magnitude(&self) -> f64 {
        self.high.abs()
    }

    fn multiply(&self, other: &Self) -> Self {
        let Self { high, low } = Self::from_product(self.high, other.high);
        Self::from_sum(high, low + (self.high * other.low + self.low * other.high))
    }

    /// One Newton step from the `f64` reciprocal.
    fn reciprocal(&self) -> Self {
        let estimate = Self { high: 1.0 / self.high, low: 0.0 };
        let residual = Self { high: 1.0, low: 0.0 }.subtract(&self.multiply(&estimate));
        Self::from_sum(estimate.high, estimate.high * residual.high)
    }

    fn subtract_product(&mut self, a: &Self, b: &Self) {
        let difference = self.subtract(&a.multiply(b));
        let tolerance = CANCELLATION_ULPS * f64::EPSILON * f64::EPSILON * self.magnitude();
        *self = if difference.magnitude() > tolerance { difference } else { Self::default() };
    }
}

impl Float for DoubleDouble {
    fn from_scaled(value: &IBig, exponent: isize, _: isize) -> Self {
        let low_bits = value.bit_len().saturating_sub(52);
        let high = value >> low_bits;
        let low = value - (&high << low_bits);
        Self::from_sum(
            f64::from_scaled(&high, exponent - low_bits as isize, 0),
            f64::from_scaled(&low, exponent, 0),
        )
    }

    fn add(&self, other: &Self) -> Self {
        let Self { high, low } = Self::from_sum(self.high, other.high);
        Self::from_sum(high, low + (self.low + other.low))
    }

    fn negate(&self) -> Self {
        Self { high: -self.high, low: -self.low }
    }
}
