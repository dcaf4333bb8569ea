//! Binary and exponential search over an index range.

use std::ops::Range;

/// Exponential search: [`binary_search`] for a result that is probably near the start of `indices`.
#[inline(always)]
pub fn exponential_search(mut indices: Range<usize>, predicate: impl Fn(usize) -> bool) -> usize {
    let mut stride = 1;
    while stride <= indices.len() && !predicate(indices.start + stride - 1) {
        indices.start += stride;
        stride *= 2;
    }
    binary_search(indices.start..indices.end.min(indices.start + stride - 1), predicate)
}

/// Returns the first index at which the monotone `predicate` is true, or `indices.end`.
#[inline(always)]
pub fn binary_search(mut indices: Range<usize>, predicate: impl Fn(usize) -> bool) -> usize {
    while !indices.is_empty() {
        let middle = indices.start.midpoint(indices.end);
        if predicate(middle) { indices.end = middle } else { indices.start = middle + 1 }
    }
    indices.start
}
