//! Elementary functions that give the same bits on every processor.

use std::ops::{Add, Div, Mul, Neg, Sub};

use fearless_simd::{f64x4, f64x8, prelude::*};
/// The natural logarithm.
pub use libm::log as ln;

/// A float or a vector of floats, so that a formula is written once for both.
pub trait Real:
    Copy
    + Neg<Output = Self>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Add<f64, Output = Self>
    + Sub<f64, Output = Self>
    + Mul<f64, Output = Self>
    + Div<f64, Output = Self>
{
    /// The maximum of `self` and `floor`.
    fn max_scalar(self, floor: f64) -> Self;
    /// `number`, in the same type as `self`.
    fn broadcast(self, number: f64) -> Self;
    /// `then` where this is below `limit`, and `otherwise` elsewhere.
    fn select_if_less(self, limit: Self, then: Self, otherwise: Self) -> Self;
    /// The power of two whose exponent field is this float's lowest bits.
    fn low_bits_as_exponent(self) -> Self;
}

impl Real for f64 {
    #[inline(always)]
    fn max_scalar(self, floor: f64) -> Self {
        if self > floor { self } else { floor }
    }

    #[inline(always)]
    fn broadcast(self, number: f64) -> Self {
        number
    }

    #[inline(always)]
    fn select_if_less(self, limit: Self, then: Self, otherwise: Self) -> Self {
        std::hint::select_unpredictable(self < limit, then, otherwise)
    }

    #[inline(always)]
    fn low_bits_as_exponent(self) -> Self {
        Self::from_bits(self.to_bits() << 52)
    }
}

macro_rules! real_vectors {
    ($($vector:ident),*) => {$(
        impl<S: Simd> Real for $vector<S> {
            #[inline(always)]
            fn max_scalar(self, floor: f64) -> Self {
                self.max(floor)
            }

            #[inline(always)]
            fn broadcast(self, number: f64) -> Self {
                Self::splat(self.simd, number)
            }

            #[inline(always)]
            fn select_if_less(self, limit: Self, then: Self, otherwise: Self) -> Self {
                self.simd_lt(limit).select(then, otherwise)
            }

            #[inline(always)]
            fn low_bits_as_exponent(self) -> Self {
                Self::from_bits(self.to_bits() << 52)
            }
        }
    )*};
}
real_vectors!(f64x4, f64x8);

/// Below this argument [`exp`] is zero, which keeps subnormal numbers out of the loops.
const UNDERFLOW: f64 = -700.0;

/// e to the power `x`, on [−700, 709], and zero below. The relative error is under 1e-13,
/// which is what rounding a large `x` costs anyway.
///
/// It has no branch, table or fused multiply-add, so that a loop over it compiles to vector
/// code and every vector path rounds alike. Library versions offer only one of the two.
#[inline(always)]
pub fn exp<T: Real>(x: T) -> T {
    // Adding this rounds to an integer k and leaves the exponent field of 2^k in the low bits.
    const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64 + 1023.0;
    const C: [f64; 12] = {
        let (mut terms, mut n) = ([1.0; 12], 1);
        while n < terms.len() {
            terms[n] = terms[n - 1] / n as f64;
            n += 1;
        }
        terms
    };
    let shifted = x * std::f64::consts::LOG2_E + ROUNDER;
    let k = shifted - ROUNDER;
    let r = x - k * std::f64::consts::LN_2;
    // The Taylor series in Estrin's order, for short chains of dependent operations.
    let r2 = r * r;
    let r4 = r2 * r2;
    let low = (r + 1.0) + (r * C[3] + C[2]) * r2;
    let middle = (r * C[5] + C[4]) + (r * C[7] + C[6]) * r2;
    let high = (r * C[9] + C[8]) + (r * C[11] + C[10]) * r2;
    let series = (low + middle * r4) + high * (r4 * r4);
    x.select_if_less(
        x.broadcast(UNDERFLOW),
        x.broadcast(0.0),
        series * shifted.low_bits_as_exponent(),
    )
}

/// A small non-negative integer, converted from a float. Adding 2⁵² leaves it in the lowest bits,
/// which is faster than a saturating cast.
#[inline(always)]
pub(crate) fn round_to_index(number: f64) -> u32 {
    (number + (1u64 << 52) as f64).to_bits() as u32
}

/// The root of d³ + 3 × variance × d = skew, by a form of Cardano's formula without cancellation.
#[inline]
pub(crate) fn cubic_root(variance: f64, skew: f64) -> f64 {
    let a =
        libm::cbrt(skew.abs() / 2.0 + (skew * skew / 4.0 + variance * variance * variance).sqrt());
    if a < 1e-50 { 0.0 } else { skew / (a * a + variance + (variance / a) * (variance / a)) }
}

/// The dot product of two rows.
#[inline(always)]
pub(crate) fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(a, b)| a * b).sum()
}

/// Adds `factor` times `row` to `total`.
#[inline(always)]
pub(crate) fn add_scaled(total: &mut [f64], factor: f64, row: &[f64]) {
    total.iter_mut().zip(row).for_each(|(total, value)| *total += factor * value);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_is_within_its_error_bound() {
        for step in -700_000..=709_000 {
            let x = f64::from(step) / 1000.0;
            assert!((exp(x) / libm::exp(x) - 1.0).abs() < 1e-13, "x={x}");
        }
    }

    #[test]
    fn exp_is_exact_at_the_ends() {
        assert_eq!([0.0, -701.0, -1e300, f64::NEG_INFINITY].map(exp), [1.0, 0.0, 0.0, 0.0]);
    }
}
