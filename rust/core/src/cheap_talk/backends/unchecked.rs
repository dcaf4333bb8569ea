//! Slice accesses for the innermost loops, which only the tests check.
#![allow(unsafe_code)]

/// `items[index]`, with a bounds check only under debug assertions.
///
/// # Safety
/// `index` must be in range.
#[inline(always)]
pub(super) unsafe fn load_unchecked<T: Copy>(items: &[T], index: usize) -> T {
    debug_assert!(index < items.len());
    // SAFETY: the caller guarantees the range.
    unsafe { *items.get_unchecked(index) }
}

/// `items[index] = item`, with a bounds check only under debug assertions.
///
/// # Safety
/// `index` must be in range.
#[inline(always)]
pub(super) unsafe fn store_unchecked<T>(items: &mut [T], index: usize, item: T) {
    debug_assert!(index < items.len());
    // SAFETY: the caller guarantees the range.
    unsafe { *items.get_unchecked_mut(index) = item }
}

/// `&mut items[start..start + length]`, with a bounds check only under debug assertions.
///
/// # Safety
/// The range must lie within `items`.
#[inline(always)]
pub(super) unsafe fn slice_unchecked<T>(items: &mut [T], start: usize, length: usize) -> &mut [T] {
    debug_assert!(start + length <= items.len());
    // SAFETY: the caller guarantees the range.
    unsafe { items.get_unchecked_mut(start..start + length) }
}
