//! The SIMD storage unit of a tableau: one value for each of eight consecutive columns.

use fearless_simd::{f64x8, prelude::*};

pub(super) const LANE_COUNT: usize = 8;

/// One boolean for each lane of a chunk.
pub(super) type Mask<S> = fearless_simd::mask64x8<S>;

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub(super) struct Chunk(pub [f64; LANE_COUNT]);

impl Chunk {
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> f64x8<S> {
        f64x8::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, values: f64x8<S>) {
        values.store_array(&mut self.0);
    }
}

/// Returns `value` in the lanes where `keys` equals `key`, and zero in the others.
#[inline(always)]
pub(super) fn select_equal<S: Simd>(keys: f64x8<S>, key: usize, value: f64) -> f64x8<S> {
    let splat = |value| f64x8::splat(keys.simd, value);
    keys.simd_eq(f64::from(key as u32)).select(splat(value), splat(0.0))
}

/// Returns the column index of each lane of chunk `chunk`.
#[inline(always)]
pub(super) fn compute_column_indices<S: Simd>(simd: S, chunk: usize) -> f64x8<S> {
    let lanes = Chunk([0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]).load(simd);
    lanes + f64::from((chunk * LANE_COUNT) as u32)
}
