//! Softmax sampling in single precision, with an error bound that preserves the exact result.
//!
//! A choice is accepted only if every uniform number within the error of the approximate weights
//! gives it. The exact weights then give it too. Other runs fall back to double precision.

use std::f32::consts::LN_2;

use fearless_simd::{f32x8, f64x8, i32x8, prelude::*, u32x8};

use super::choices::Choices;
use crate::cheap_talk::backends::lanes::{BitStreams, ValueTables, load_integers};
use crate::numeric::row::{CHUNK_SIZE, iter_chunk_offsets, transpose};

/// The relative error of [`approximate_exp2`]. A sum of probabilities has at most half this error.
const MAX_RELATIVE_ERROR: f32 = 7e-5;

/// 2^`exponent` for an exponent of at most zero, with a floor of 2⁻⁶⁰.
#[inline(always)]
fn approximate_exp2<S: Simd>(exponent: f32x8<S>) -> f32x8<S> {
    // Adding this rounds to an integer k and leaves the exponent field of 2^k in the low bits.
    const ROUNDER: f32 = 1.5 * (1 << 23) as f32 + 127.0;
    let exponent = exponent.max(-60.0);
    let shifted = exponent + ROUNDER;
    let r = (exponent - (shifted - ROUNDER)) * LN_2;
    let series = (r + 1.0) + r * r * ((r * (1.0 / 6.0) + 0.5) + r * r * (1.0 / 24.0));
    series * f32x8::from_bits(shifted.to_bits() << 23)
}

/// Samples each run's choice at the inverse temperature `precision`. Returns the mask of the runs
/// whose choice is undecided. `buffer` has an entry for each cell of a padded row.
#[inline(always)]
pub(super) fn sample_rows<S: Simd>(
    simd: S,
    (tables, precision): (&ValueTables, f64),
    bits: &BitStreams,
    choices: &mut Choices,
    buffer: &mut [[f32; CHUNK_SIZE]],
) -> u64 {
    let (cells, stride, choice_count) = (tables.parts().0, tables.row_stride, tables.choice_count);
    let (scale, mut undecided) = (precision * std::f64::consts::LOG2_E, 0);
    let margin = MAX_RELATIVE_ERROR / 2.0 + 2.0 * f32::EPSILON * (choice_count + 2) as f32;
    for offset in iter_chunk_offsets(choices.run_count()) {
        let (mut rows, mut maxima) = ([cells; CHUNK_SIZE], [0.0; CHUNK_SIZE]);
        for lane in 0..CHUNK_SIZE {
            rows[lane] = &cells[choices.rows[offset + lane] as usize * stride..][..stride];
            maxima[lane] = rows[lane][choices.greedy[offset + lane] as usize];
        }
        for (index, columns) in buffer.as_chunks_mut::<CHUNK_SIZE>().0.iter_mut().enumerate() {
            let mut block = [f32x8::splat(simd, 0.0); CHUNK_SIZE];
            for lane in 0..CHUNK_SIZE {
                let values =
                    f64x8::from_slice(simd, &rows[lane][index * CHUNK_SIZE..][..CHUNK_SIZE]);
                let exponents = (values - maxima[lane]) * scale;
                block[lane] = f32x8::from_fn(simd, |choice| exponents[choice] as f32);
            }
            for (exponents, column) in transpose(block).iter().zip(columns) {
                exponents.store_array(column);
            }
        }
        let mut total = f32x8::splat(simd, 0.0);
        for column in &mut buffer[..choice_count] {
            total += approximate_exp2(f32x8::load_array_ref(simd, column));
            total.store_array(column);
        }
        let lows = load_integers(simd, &bits.low, offset) >> 8;
        let uniforms =
            f32x8::from_fn(simd, |lane| lows[lane] as i32 as f32) * (1.0 / (1 << 24) as f32);
        let targets = [(uniforms - margin) * total, (uniforms + margin) * total];
        let mut bounds = [i32x8::splat(simd, 0); 2];
        for column in &buffer[..choice_count - 1] {
            for (bound, target) in bounds.iter_mut().zip(targets) {
                let is_below = f32x8::load_array_ref(simd, column).simd_lt(target);
                *bound -= is_below.select(i32x8::splat(simd, -1), i32x8::splat(simd, 0));
            }
        }
        bounds[0].bitcast::<u32x8<S>>().store_slice(&mut choices.selected[offset..][..CHUNK_SIZE]);
        undecided |= bounds[0].simd_lt(bounds[1]).to_bitmask() << offset;
    }
    undecided
}

#[cfg(test)]
#[test]
fn approximate_exp2_is_within_its_error_bound() {
    fearless_simd::dispatch!(fearless_simd::Level::new(), simd => for step in 0..=600_000 {
        let exponent = f64::from(step) / -1e4;
        let actual = f64::from(approximate_exp2(f32x8::splat(simd, exponent as f32))[0]);
        let error = (actual / exponent.exp2() - 1.0).abs();
        assert!(error < f64::from(MAX_RELATIVE_ERROR), "exponent={exponent}");
    });
}
