//! A linear program with integer coefficients, stored by column.

use super::{Certificate, solver};
use crate::linalg::collect_nonzeros;
use crate::numeric::exact::IBig;
use crate::{Result, TaskContext, ensure};

/// The program
///
/// ```text
/// maximize cᵀx   subject to   Ex = e,   Gx ≤ g,   x ≥ 0.
/// ```
///
/// The constraint matrix A has the rows of E and then those of G, and b is e followed by g. For
/// rational data, multiply each row and the costs by their common denominators.
///
/// The scaling is designed for equalities that normalize x, with E ≥ 0 and e ≥ 0. An equality that
/// only sums variables, each in no other equality, is pivoted on implicitly and so costs little.
#[derive(Clone, Debug, Default)]
pub struct LinearProgram {
    /// e, with one entry for each equality row.
    pub equality_rhs: Vec<IBig>,
    /// g, with one entry for each inequality row.
    pub inequality_rhs: Vec<IBig>,
    /// One column for each variable.
    pub columns: Vec<Column>,
}

/// The coefficients of one variable.
#[derive(Clone, Debug)]
pub struct Column<T = IBig> {
    /// Its coefficient in the objective.
    pub cost: T,
    /// Its nonzero constraint coefficients as (row, value), sorted by row.
    pub entries: Vec<(usize, T)>,
}

/// A simplex basis. Its two sorted lists have equal lengths.
#[derive(Clone, Debug, Default)]
pub(crate) struct Basis {
    pub basic_columns: Vec<usize>,
    /// The rows whose slacks are nonbasic, equalities included.
    pub binding_rows: Vec<usize>,
}

impl LinearProgram {
    /// Solves the program exactly, with no tolerance.
    ///
    /// Returns [`Error::Invalid`](crate::Error::Invalid) if a column's rows are unsorted, repeated
    /// or out of range.
    pub fn solve(&self, task: &TaskContext) -> Result<Certificate> {
        self.solve_from(None, task)
    }

    /// [`Self::solve`], starting from `basis` if there is one. That saves time if it is feasible.
    pub(crate) fn solve_from(
        &self,
        basis: Option<&Basis>,
        task: &TaskContext,
    ) -> Result<Certificate> {
        let row_count = self.row_count();
        for (index, Column { entries, .. }) in self.columns.iter().enumerate() {
            let rows = || entries.iter().map(|(row, _)| *row);
            ensure!(
                rows().chain([row_count]).is_sorted_by(|first, second| first < second),
                "columns[{index}] has entries in rows {:?}; expected strictly increasing rows \
                 below row_count={row_count}",
                Vec::from_iter(rows())
            );
        }
        solver::solve_program(self, basis, task)
    }

    /// The number of equality and inequality rows.
    pub fn row_count(&self) -> usize {
        self.equality_rhs.len() + self.inequality_rhs.len()
    }
}

impl Column {
    /// The column with this `cost` and one coefficient for each row, zeros included.
    pub fn from_dense(
        cost: impl Into<IBig>,
        coefficients: impl IntoIterator<Item: Into<IBig>>,
    ) -> Self {
        let entries = collect_nonzeros(coefficients.into_iter().map(Into::into));
        Self { cost: cost.into(), entries }
    }

    /// The dot product aᵀy of this column's entries and `duals`.
    pub(super) fn dot(&self, duals: &[IBig]) -> IBig {
        let terms = self.entries.iter().filter(|(row, _)| !duals[*row].is_zero());
        terms.map(|(row, entry)| entry * &duals[*row]).sum()
    }

    /// Whether the reduced cost c − aᵀy is positive at y = `duals` / `denominator`. With a zero
    /// `denominator` it tests aᵀy < 0, the violation of a Farkas certificate.
    pub(super) fn has_positive_reduced_cost(&self, duals: &[IBig], denominator: &IBig) -> bool {
        &self.cost * denominator > self.dot(duals)
    }
}
