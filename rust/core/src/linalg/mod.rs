//! Solvers of square linear systems: Bareiss elimination, Dixon lifting and sparse LU.

mod bareiss;
mod dixon;
mod field;
mod sparse_lu;

pub(crate) use bareiss::BareissFactorization;
pub(crate) use dixon::DixonSolver;
pub(crate) use field::{CANCELLATION_ULPS, Field};
pub(crate) use sparse_lu::{SingularMatrix, SparseLu};

use crate::numeric::exact::IBig;

/// The nonzero entries of an integer vector as (index, value), sorted by index.
pub(crate) type SparseVector = Vec<(usize, IBig)>;

/// Converts a dense vector to a [`SparseVector`].
pub(crate) fn collect_nonzeros(values: impl IntoIterator<Item = IBig>) -> SparseVector {
    values.into_iter().enumerate().filter(|(_, value)| !value.is_zero()).collect()
}
