//! Equilibration by powers of two, which brings a program's coefficients near one without error.

use std::ops::Range;

use dashu_base::BitTest;

use super::{Column, LinearProgram};
use crate::numeric::exact::IBig;

/// A [`LinearProgram`] and the exponents that scale it for floating point.
///
/// Variable `columns.len() + row` is the slack of `row`. An equality's slack is fixed at zero.
pub(super) struct ScaledProgram<'a> {
    /// b, for the equality rows and then the inequality rows.
    pub rhs: Vec<IBig>,
    pub equality_count: usize,
    pub columns: &'a [Column],
    /// For each row, the range of columns outside which it is zero.
    pub row_spans: Vec<Range<usize>>,
    /// An entry is divided by 2^(row exponent + column exponent). Equalities have exponent zero.
    pub row_exponents: Vec<isize>,
    /// These scale the sum of a column's equality entries, if it is nonzero, into [1, 2).
    pub column_exponents: Vec<isize>,
    /// A cost is divided by 2^(`cost_exponent` + column exponent). The equalities' slacks cost
    /// 2^`cost_exponent`, so that the slack basis is dual feasible for the columns with E ≥ 0.
    pub cost_exponent: isize,
}

impl<'a> ScaledProgram<'a> {
    pub fn new(program: &'a LinearProgram) -> Self {
        let LinearProgram { equality_rhs, inequality_rhs, columns } = program;
        let (rhs, equality_count) =
            ([&equality_rhs[..], inequality_rhs].concat(), equality_rhs.len());
        let mut row_spans = vec![columns.len()..0; rhs.len()];
        let mut row_exponents = vec![None; rhs.len()];
        let mut sum_exponents = Vec::with_capacity(columns.len());
        for (index, Column { entries, .. }) in columns.iter().enumerate() {
            let equality_entries = entries.iter().take_while(|(row, _)| *row < equality_count);
            let sum: IBig = equality_entries.map(|(_, entry)| entry).sum();
            let sum_exponent = (!sum.is_zero()).then(|| count_bits(&sum) - 1);
            for (row, entry) in entries {
                row_spans[*row] = row_spans[*row].start.min(index)..index + 1;
                let exponent = sum_exponent.map(|sum_exponent| count_bits(entry) - sum_exponent);
                row_exponents[*row] = row_exponents[*row].max(exponent);
            }
            sum_exponents.push(sum_exponent);
        }
        row_exponents[..equality_count].fill(None);
        let row_exponents: Vec<_> =
            row_exponents.into_iter().map(Option::unwrap_or_default).collect();
        let column_exponent = |(column, sum_exponent): (&Column, Option<isize>)| {
            let entries = column.entries.iter();
            let exponents = entries.map(|(row, entry)| count_bits(entry) - row_exponents[*row]);
            sum_exponent.or_else(|| exponents.max()).unwrap_or(0)
        };
        let column_exponents: Vec<_> =
            columns.iter().zip(sum_exponents).map(column_exponent).collect();
        let cost_exponent = columns
            .iter()
            .zip(&column_exponents)
            .filter(|(column, _)| !column.cost.is_zero())
            .map(|(column, exponent)| count_bits(&column.cost) - exponent)
            .fold(0, isize::max);
        Self {
            rhs,
            equality_count,
            columns,
            row_spans,
            row_exponents,
            column_exponents,
            cost_exponent,
        }
    }

    /// The entries of `column` in the equality rows.
    pub fn get_equality_entries(&self, column: usize) -> &[(usize, IBig)] {
        let entries = &self.columns[column].entries;
        &entries[..entries.iter().take_while(|(row, _)| *row < self.equality_count).count()]
    }

    /// Whether the equality entries of `column` are a unit vector.
    pub fn is_unit_column(&self, column: usize) -> bool {
        matches!(self.get_equality_entries(column), [(_, entry)] if entry.is_one())
    }
}

/// The bit length of |`value`|.
pub(super) fn count_bits(value: &IBig) -> isize {
    value.bit_len() as isize
}
