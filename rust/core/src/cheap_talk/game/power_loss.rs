//! Minimisation of an expected power loss with no closed form, by Chandrupatla's root finder.

use fearless_simd::{Level, dispatch, f64x8, prelude::*};
use smallvec::SmallVec;

use crate::numeric::math::{Real, exp};
use crate::numeric::row::CHUNK_SIZE;

/// Returns the action y that minimises Σ weight × |y − point|^`exponent`, for `exponent` > 1.
///
/// `points` must be increasing, and some weight positive. The result is accurate to about 1e-14 of
/// the range of `points`.
pub(crate) fn minimize_power_loss(points: &[f64], weights: &[f64], exponent: f64) -> f64 {
    let weighted = || points.iter().zip(weights).filter(|(_, weight)| **weight > 0.0);
    let extremes = [weighted().next(), weighted().next_back()];
    let [low, high] = extremes.map(|end| *end.expect("some weight is positive").0);
    if low == high {
        return low;
    }
    // Rescaling to [0, 1] keeps high powers from overflowing.
    let (mut coordinates, mut masses): (SmallVec<f64, 32>, SmallVec<f64, 32>) =
        weighted().map(|(point, &weight)| ((point - low) / (high - low), weight)).unzip();
    coordinates.resize(coordinates.len().next_multiple_of(CHUNK_SIZE), 0.0);
    masses.resize(coordinates.len(), 0.0);
    let level = Level::new();
    let slope =
        |y| (y, dispatch!(level, simd => compute_slope(simd, &coordinates, &masses, exponent, y)));
    let (mut newest, mut opposite, mut step) = (slope(0.0), slope(1.0), 0.5);
    loop {
        let next = slope(newest.0 + step * (opposite.0 - newest.0));
        let has_same_sign = (next.1 > 0.0) == (newest.1 > 0.0);
        let dropped = if has_same_sign { newest } else { std::mem::replace(&mut opposite, newest) };
        newest = next;
        let [(a, fa), (b, fb), (c, fc)] = [newest, opposite, dropped];
        let min_step = 4e-15 / (b - a).abs();
        if fa == 0.0 || min_step > 0.5 {
            return low + (high - low) * if fa.abs() <= fb.abs() { a } else { b };
        }
        let (position, value_ratio) = ((a - b) / (c - b), (fa - fb) / (fc - fb));
        let can_interpolate = value_ratio * value_ratio < position
            && (1.0 - value_ratio) * (1.0 - value_ratio) < 1.0 - position;
        let interpolated = fa / (fb - fa) * (fc / (fb - fc))
            + (c - a) / (b - a) * (fa / (fc - fa)) * (fb / (fc - fb));
        step = if can_interpolate && interpolated.is_finite() { interpolated } else { 0.5 };
        step = step.clamp(min_step, 1.0 - min_step);
    }
}

/// Returns the derivative of the loss at `y`, divided by `exponent`. The order of summation is the
/// same for every SIMD width.
#[inline(always)]
fn compute_slope<S: Simd>(
    simd: S,
    coordinates: &[f64],
    masses: &[f64],
    exponent: f64,
    y: f64,
) -> f64 {
    let mut sums = f64x8::splat(simd, 0.0);
    for (coordinates, masses) in
        coordinates.as_chunks::<CHUNK_SIZE>().0.iter().zip(masses.as_chunks::<CHUNK_SIZE>().0)
    {
        let offset = -f64x8::from_slice(simd, coordinates) + y;
        let power = exp(ln(offset.abs()) * (exponent - 1.0));
        let power =
            offset.abs().select_if_less(offset.broadcast(1e-300), offset.broadcast(0.0), power);
        sums += f64x8::from_slice(simd, masses) * power.copysign(offset);
    }
    sums.as_slice().iter().sum()
}

/// Returns the natural logarithms of normal floats, to a few ulps.
#[inline(always)]
fn ln<S: Simd>(x: f64x8<S>) -> f64x8<S> {
    const MIN_MANTISSA_BITS: u64 = std::f64::consts::FRAC_1_SQRT_2.to_bits();
    const TWO_TO_52: f64 = (1u64 << 52) as f64;
    // x is 2^k × m with m between √½ and √2, and ln m = 2 artanh s.
    let bits = x.to_bits() + (1f64.to_bits() - MIN_MANTISSA_BITS);
    let k = f64x8::from_bits(bits >> 52 | TWO_TO_52.to_bits()) - (TWO_TO_52 + 1023.0);
    let m = f64x8::from_bits((bits << 12 >> 12) + MIN_MANTISSA_BITS);
    let s = (m - 1.0) / (m + 1.0);
    let (square, mut series) = (s * s, f64x8::splat(x.simd, 0.0));
    for odd in [17.0, 13.0, 9.0, 5.0, 1.0] {
        series = series * (square * square) + (square * (2.0 / (odd + 2.0)) + 2.0 / odd);
    }
    k * std::f64::consts::LN_2 + s * series
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_points_have_a_closed_form() {
        for exponent in [1.05, 1.4, 1.999, 3.0, 100.0] {
            let expected = 2.0 + 3.0 / (1.0 + 0.25f64.powf(1.0 / (exponent - 1.0)));
            let actual = minimize_power_loss(&[0.0, 2.0, 5.0], &[0.0, 0.1, 0.4], exponent);
            assert!((actual - expected).abs() < 1e-13, "exponent={exponent}");
        }
    }
}
