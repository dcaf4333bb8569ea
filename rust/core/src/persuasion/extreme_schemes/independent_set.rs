//! Incremental fraction-free Gauss–Jordan elimination over a linearly independent set of beliefs.

use dashu_base::Sign;
use smallvec::SmallVec;

use crate::numeric::exact::{IBig, subtract_products};

/// A matrix whose columns are the remaining beliefs followed by the prior, after elimination of the
/// selected beliefs.
///
/// The first `rank` rows are coordinates with respect to the selected beliefs, multiplied by the
/// positive `denominator`.
pub(super) struct IndependentSet {
    /// Column-major.
    entries: Vec<IBig>,
    row_count: usize,
    rank: usize,
    denominator: IBig,
}

impl IndependentSet {
    /// Creates the empty set from the column-major matrix of the beliefs and the prior.
    pub fn new(entries: Vec<IBig>, row_count: usize) -> Self {
        Self { entries, row_count, rank: 0, denominator: IBig::ONE }
    }

    /// Counts the leading columns that can be selected next. Beliefs are selected in index order,
    /// and those after this prefix are all zero in some row where the prior is not.
    pub fn count_eligible_columns(&self) -> usize {
        let find_last_nonzero = |row: usize| {
            (0..self.belief_count()).rposition(|column| !self.column(column)[row].is_zero())
        };
        let rows = (self.rank..self.row_count).filter(|&row| !self.prior()[row].is_zero());
        rows.map(|row| find_last_nonzero(row).map_or(0, |column| column + 1)).min().unwrap_or(0)
    }

    fn belief_count(&self) -> usize {
        self.entries.len() / self.row_count - 1
    }

    fn column(&self, column: usize) -> &[IBig] {
        &self.entries[column * self.row_count..][..self.row_count]
    }

    fn prior(&self) -> &[IBig] {
        self.column(self.belief_count())
    }

    /// Finds a pivot row for `column`, or `None` if it is in the span of the selected beliefs.
    pub fn find_pivot_row(&self, column: usize) -> Option<usize> {
        (self.rank..self.row_count).find(|&row| !self.column(column)[row].is_zero())
    }

    /// Whether the prior is in the span of `column` and the selected beliefs.
    pub fn spans_prior(&self, column: usize, pivot_row: usize) -> bool {
        let (belief, prior) = (self.column(column), self.prior());
        (self.rank..self.row_count).all(|row| {
            row == pivot_row
                || subtract_products(
                    &prior[row],
                    &belief[pivot_row],
                    &belief[row],
                    &prior[pivot_row],
                )
                .is_zero()
        })
    }

    /// Solves for the weights, up to a common factor, with which the selected beliefs and `column`
    /// sum to the prior. Requires [`Self::spans_prior`]. Returns `None` unless all are positive.
    pub fn solve_positive_weights(
        &self,
        column: usize,
        pivot_row: usize,
    ) -> Option<SmallVec<IBig, 6>> {
        let (belief, prior) = (self.column(column), self.prior());
        let sign = belief[pivot_row].sign();
        if prior[pivot_row].sign() != sign || prior[pivot_row].is_zero() {
            return None;
        }
        let compute_weight = |row: usize| {
            Some(
                subtract_products(&prior[row], &belief[pivot_row], &belief[row], &prior[pivot_row])
                    * sign,
            )
            .filter(|weight| weight.sign() == Sign::Positive && !weight.is_zero())
        };
        let last = std::iter::once_with(|| Some(&prior[pivot_row] * &self.denominator * sign));
        (0..self.rank).map(compute_weight).chain(last).collect()
    }

    /// Returns the set with `column` selected. The new matrix has only the later columns.
    pub fn select_column(&self, column: usize, pivot_row: usize) -> Self {
        let (belief, row_count) = (self.column(column), self.row_count);
        let (sign, pivot) = (belief[pivot_row].sign(), &belief[pivot_row]);
        let divisor = self.denominator.clone() * sign;
        let mut entries = Vec::with_capacity(self.entries.len() - (column + 1) * row_count);
        for other in self.entries.chunks(row_count).skip(column + 1) {
            let start = entries.len();
            entries.extend((0..row_count).map(|row| match row == pivot_row {
                true => other[pivot_row].clone() * sign,
                false => {
                    subtract_products(&other[row], pivot, &belief[row], &other[pivot_row])
                        / &divisor
                }
            }));
            entries.swap(start + self.rank, start + pivot_row);
        }
        Self { entries, row_count, rank: self.rank + 1, denominator: pivot.clone() * sign }
    }
}
