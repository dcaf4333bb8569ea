//! Reductions and linear combinations of long `f64` rows.
//!
//! A reduction keeps [`LANE_COUNT`] accumulators whatever the instruction set, so it vectorizes
//! and still rounds identically on every processor.

use crate::numeric::math::add_scaled;

const LANE_COUNT: usize = 8;

#[inline(always)]
fn reduce_pairs(
    left: &[f64],
    right: &[f64],
    identity: f64,
    map: impl Fn(f64, f64) -> f64,
    reduce: impl Fn(f64, f64) -> f64,
) -> f64 {
    let (left_chunks, left_tail) = left.as_chunks::<LANE_COUNT>();
    let (right_chunks, right_tail) = right.as_chunks::<LANE_COUNT>();
    let mut accumulators = [identity; LANE_COUNT];
    for (left, right) in left_chunks.iter().zip(right_chunks) {
        for lane in 0..LANE_COUNT {
            accumulators[lane] = reduce(accumulators[lane], map(left[lane], right[lane]));
        }
    }
    let tail_pairs = left_tail.iter().zip(right_tail);
    let tail = tail_pairs.fold(identity, |total, (&a, &b)| reduce(total, map(a, b)));
    if left_chunks.is_empty() { tail } else { accumulators.into_iter().fold(tail, reduce) }
}

/// The dot product of two rows of equal length.
#[inline(always)]
pub fn reduce_dot(left: &[f64], right: &[f64]) -> f64 {
    reduce_pairs(left, right, 0.0, |a, b| a * b, |a, b| a + b)
}

#[inline(always)]
pub fn reduce_sum(row: &[f64]) -> f64 {
    reduce_pairs(row, row, 0.0, |a, _| a, |a, b| a + b)
}

#[inline(always)]
pub fn reduce_max(row: &[f64]) -> f64 {
    reduce_pairs(row, row, f64::NEG_INFINITY, |a, _| a, |a, b| if a > b { a } else { b })
}

/// Sets `output` to the linear combination, with `factors`, of the rows of a row-major `matrix`.
#[inline(always)]
pub fn combine_rows(output: &mut [f64], factors: &[f64], matrix: &[f64]) {
    output.fill(0.0);
    let rows = matrix.chunks_exact(output.len()).zip(factors);
    for (row, &factor) in rows.filter(|&(_, &factor)| factor != 0.0) {
        add_scaled(output, factor, row);
    }
}

/// The submatrix with the given `columns` of a row-major `matrix` that has `column_count` columns.
pub fn select_columns(matrix: &[f64], column_count: usize, columns: &[u32]) -> Vec<f64> {
    let mut submatrix = Vec::with_capacity(matrix.len() / column_count * columns.len());
    for row in matrix.chunks_exact(column_count) {
        submatrix.extend(columns.iter().map(|&column| row[column as usize]));
    }
    submatrix
}
