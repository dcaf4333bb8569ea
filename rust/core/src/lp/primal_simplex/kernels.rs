//! Dense vector kernels. Each fixes its order of operations, so all SIMD widths give equal bytes.

use crate::numeric::math::add_scaled;

/// `output += Σ weight × vector`, in order. Zero weights are skipped, and each pass adds four terms.
#[inline(always)]
pub(super) fn add_linear_combination<'a>(
    output: &mut [f64],
    vectors: impl IntoIterator<Item = &'a [f64]>,
    weights: impl IntoIterator<Item = f64>,
) {
    let (mut batch, mut count) = ([(&[][..], 0.0); 4], 0);
    for (vector, weight) in vectors.into_iter().zip(weights) {
        batch[count] = (&vector[..output.len()], weight);
        count += usize::from(weight != 0.0);
        if count == batch.len() {
            let [(a, p), (b, q), (c, r), (d, s)] = batch;
            for ((((sum, a), b), c), d) in output.iter_mut().zip(a).zip(b).zip(c).zip(d) {
                *sum = *sum + p * a + q * b + r * c + s * d;
            }
            count = 0;
        }
    }
    for (vector, weight) in &batch[..count] {
        add_scaled(output, *weight, vector);
    }
}

/// The dot product, accumulated in eight lanes.
#[inline(always)]
pub(super) fn dot(first: &[f64], second: &[f64]) -> f64 {
    let ((a, a_tail), (b, b_tail)) = (first.as_chunks::<8>(), second.as_chunks::<8>());
    let tail: f64 = a_tail.iter().zip(b_tail).map(|(a, b)| a * b).sum();
    let mut sums = [0.0; 8];
    for (a, b) in a.iter().zip(b) {
        (0..8).for_each(|lane| sums[lane] += a[lane] * b[lane]);
    }
    if a.is_empty() { tail } else { tail + sums.iter().sum::<f64>() }
}

/// Sets `buffer` to `length` copies of `value`, reusing its allocation.
#[inline(always)]
pub(super) fn reset_buffer<T: Clone>(buffer: &mut Vec<T>, length: usize, value: T) {
    buffer.clear();
    buffer.resize(length, value);
}

/// The first index that maximizes `score(first[i], second[i])`, if that maximum is positive.
#[inline(always)]
pub(super) fn find_positive_argmax(
    first: &[f64],
    second: &[f64],
    score: impl Fn(f64, f64) -> f64,
) -> Option<usize> {
    const BLOCK_SIZE: usize = 64;
    // Positive floats are ordered as their bit patterns, and an integer maximum vectorizes.
    let to_bits = |(a, b): (&f64, &f64)| score(*a, *b).to_bits() as i64;
    let (mut start, mut maximum) = (0, 0);
    for (block, (a, b)) in first.chunks(BLOCK_SIZE).zip(second.chunks(BLOCK_SIZE)).enumerate() {
        let block_maximum = a.iter().zip(b).map(to_bits).fold(0, i64::max);
        if block_maximum > maximum {
            (start, maximum) = (block * BLOCK_SIZE, block_maximum);
        }
    }
    if maximum <= 0 {
        return None;
    }
    let mut pairs = first[start..].iter().zip(&second[start..]);
    Some(start + pairs.position(|pair| to_bits(pair) == maximum)?)
}
