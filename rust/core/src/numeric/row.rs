//! SIMD reductions, gathers and transposes, which round identically on every instruction set.
//!
//! A row is padded with −∞ to a multiple of [`CHUNK_SIZE`] numbers.

use std::hint::black_box;
use std::sync::atomic::{Ordering, compiler_fence};

use fearless_simd::{Level, dispatch, f64x2, f64x8, mask64x8, prelude::*};

/// The number of floats in one vector.
pub const CHUNK_SIZE: usize = 8;

/// Keeps the compiler from merging a loop's passes into vector gathers, which take several times
/// as long as plain loads. It compiles to nothing.
#[inline(always)]
pub fn prevent_vectorization() {
    compiler_fence(Ordering::SeqCst);
}

/// The offset of each chunk among up to 64 items.
#[inline(always)]
pub fn iter_chunk_offsets(item_count: usize) -> impl Iterator<Item = usize> {
    (0..item_count.div_ceil(CHUNK_SIZE).min(64 / CHUNK_SIZE)).map(|chunk| chunk * CHUNK_SIZE)
}

/// Runs a block for each index below a count, in a loop that is unrolled and makes no gathers.
macro_rules! unrolled_for {
    ($index:ident < $count:expr => $body:block) => {{
        let count: usize = $count;
        for first in (0..count / 4).map(|quad| 4 * quad) {
            for lane in 0..4 {
                let $index = first + lane;
                $body
                $crate::numeric::row::prevent_vectorization();
            }
        }
        for $index in count / 4 * 4..count $body
    }};
}
pub(crate) use unrolled_for;

/// Evaluates `$body` with `$name` bound to `$length`, as a constant if it is from 2 to 8, so that
/// the loops over a short row are unrolled.
macro_rules! specialize_length {
    ($name:ident = $length:expr => $body:expr) => {
        $crate::numeric::row::specialize_length!([2 3 4 5 6 7 8] $name = $length => $body)
    };
    ([$($short:literal)*] $name:ident = $length:expr => $body:expr) => {
        match $length {
            $($short => {
                let $name: usize = $short;
                $body
            })*
            $name => $body,
        }
    };
}
pub(crate) use specialize_length;

/// Builds a vector from scalar loads, which is faster than a gather instruction.
#[inline(always)]
pub fn gather_floats<S: Simd>(simd: S, mut load_lane: impl FnMut(usize) -> f64) -> f64x8<S> {
    let mut values = [0.0; CHUNK_SIZE];
    for (lane, value) in values.iter_mut().enumerate() {
        *value = load_lane(lane);
        prevent_vectorization();
    }
    f64x8::load_array(simd, values)
}

/// Loads a pair of adjacent floats for each lane, and deinterleaves the pairs into two vectors.
#[inline(always)]
pub fn gather_pairs<S: Simd>(simd: S, pair: impl Fn(usize) -> [f64; 2]) -> (f64x8<S>, f64x8<S>) {
    let mut pairs = [f64x2::splat(simd, 0.0); CHUNK_SIZE];
    for (lane, slot) in pairs.iter_mut().enumerate() {
        *slot = f64x2::load_array(simd, pair(lane));
        prevent_vectorization();
    }
    let [a, b, c, d, e, f, g, h] = pairs;
    a.combine(b).combine(c.combine(d)).deinterleave(e.combine(f).combine(g.combine(h)))
}

/// `mask.to_bitmask()`, for where the result is on a critical path.
#[inline(always)]
pub fn compute_bitmask<S: Simd>(mask: mask64x8<S>) -> u64 {
    if S::f64s::LEN != CHUNK_SIZE / 2 {
        return mask.to_bitmask();
    }
    // With AVX2 the compiler would pack the halves first, which has twice the latency.
    let (low, high) = mask.token().split_mask64x8(mask);
    black_box(low.to_bitmask()) | high.to_bitmask() << (CHUNK_SIZE / 2)
}

/// The indices of the set bits of `mask`, in ascending order.
#[inline(always)]
pub fn iter_set_bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let index = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        index
    })
}

/// Gives `$body` the row's chunks, with their number known to the compiler if the row is short.
macro_rules! with_chunks {
    ($row:expr, [$($count:literal),*], $chunks:ident => $body:expr) => {{
        let $chunks = $row.as_chunks::<CHUNK_SIZE>().0;
        $(if $chunks.len() == $count {
            let $chunks = &$chunks[..$count];
            $body
        } else)* {
            $body
        }
    }};
}

/// The index of the first maximum of `row`, the maximum, and the largest other value.
#[inline(always)]
pub fn find_top_two<S: Simd>(simd: S, row: &[f64]) -> (usize, f64, f64) {
    with_chunks!(row, [1, 2, 4, 8], chunks => find_top_two_in_chunks(simd, chunks))
}

#[inline(always)]
fn find_top_two_in_chunks<S: Simd>(simd: S, chunks: &[[f64; CHUNK_SIZE]]) -> (usize, f64, f64) {
    let mut top = f64x8::load_array_ref(simd, &chunks[0]);
    let mut second = f64x8::splat(simd, f64::NEG_INFINITY);
    for (index, chunk) in chunks[1..].iter().enumerate() {
        let values = f64x8::load_array_ref(simd, chunk);
        let smaller = top.min(values);
        (top, second) = (top.max(values), if index == 0 { smaller } else { second.max(smaller) });
    }
    // Each step halves the lane count, and keeps the two largest of every four values.
    macro_rules! reduce_halves {
        ($top:expr, $second:expr) => {{
            let ((a, b), (c, d)) = ($top, $second);
            (a.max(b), a.min(b).max(c.max(d)))
        }};
    }
    let (top, second) = reduce_halves!(top.split(), second.split());
    let (top, second) = reduce_halves!(top.split(), second.split());
    let (top, second) = reduce_halves!(top.deinterleave(top), second.deinterleave(second));
    let (best, runner_up) = (top[0], second[0]);
    let mut first = 0;
    for block in chunks.chunks(64 / CHUNK_SIZE) {
        let mut matches = 0;
        for chunk in block.iter().rev() {
            matches = matches << CHUNK_SIZE
                | compute_bitmask(f64x8::load_array_ref(simd, chunk).simd_eq(best));
        }
        first += matches.trailing_zeros() as usize;
        if matches != 0 {
            break;
        }
    }
    (first, best, runner_up)
}

/// The sum of a row of weights.
#[inline(always)]
pub fn sum_padded<S: Simd>(simd: S, row: &[f64]) -> f64 {
    with_chunks!(row, [1, 2], chunks => {
        let mut total = f64x8::load_array_ref(simd, &chunks[0]);
        for chunk in &chunks[1..] {
            total += f64x8::load_array_ref(simd, chunk);
        }
        total.reduce_sum()
    })
}

/// [`sum_padded`] of `row` with padding of zeros.
pub fn sum_unpadded(level: Level, row: &[f64]) -> f64 {
    let (chunks, remainder) = row.as_chunks::<CHUNK_SIZE>();
    let last = std::array::from_fn(|lane| remainder.get(lane).copied().unwrap_or(0.0));
    dispatch!(level, simd => {
        let mut total = f64x8::splat(simd, 0.0);
        for chunk in chunks.iter().chain([&last]) {
            total += f64x8::load_array_ref(simd, chunk);
        }
        total.reduce_sum()
    })
}

/// The sums of `weights × scales × terms`, for two rows of terms that alternate chunk by chunk.
#[inline(always)]
pub fn compute_weighted_sums(
    level: Level,
    weights: &[f64],
    scales: &[f64],
    terms: &[[[f64; CHUNK_SIZE]; 2]],
) -> [f64; 2] {
    let (weights, scales) = (weights.as_chunks().0, scales.as_chunks().0);
    dispatch!(level, simd => {
        let [mut first, mut second] = [f64x8::splat(simd, 0.0); 2];
        for chunk in 0..terms.len().min(weights.len()).min(scales.len()) {
            let shares = f64x8::load_array_ref(simd, &weights[chunk]) * f64x8::load_array_ref(simd, &scales[chunk]);
            first += shares * f64x8::load_array_ref(simd, &terms[chunk][0]);
            second += shares * f64x8::load_array_ref(simd, &terms[chunk][1]);
        }
        let (low, high) = first.interleave(second);
        let (low, high) = (low + high).split();
        let (low, high) = (low + high).split();
        (low + high).to_array()
    })
}

/// Transposes a square block of vectors.
#[inline(always)]
pub fn transpose<S: Simd, V: SimdFloat<S>, const LANES: usize>(
    mut block: [V; LANES],
) -> [V; LANES] {
    for _ in 0..LANES.ilog2() {
        let rows = block;
        for row in 0..LANES / 2 {
            (block[2 * row], block[2 * row + 1]) = rows[row].interleave(rows[row + LANES / 2]);
        }
    }
    block
}

/// Floats that start on a cache line, so that no chunk straddles two.
#[derive(Default)]
pub struct AlignedBuffer {
    values: Vec<f64>,
    start: usize,
}

impl AlignedBuffer {
    pub fn filled(value: f64, length: usize) -> Self {
        let mut values = vec![value; length + CHUNK_SIZE];
        let start = values.as_ptr().align_offset(64) % CHUNK_SIZE;
        values.truncate(start + length);
        Self { values, start }
    }
}

impl std::ops::Deref for AlignedBuffer {
    type Target = [f64];

    #[inline(always)]
    fn deref(&self) -> &[f64] {
        &self.values[self.start..]
    }
}

impl std::ops::DerefMut for AlignedBuffer {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f64] {
        &mut self.values[self.start..]
    }
}
