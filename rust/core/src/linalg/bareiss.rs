//! Exact solution of small dense integer systems by fraction-free (Bareiss) elimination.

use crate::numeric::exact::{IBig, subtract_products};

/// The fraction-free LU factorization of a nonsingular n × n integer matrix A.
pub(crate) struct BareissFactorization {
    /// L below the diagonal and U on and above it, with the rows in pivot order.
    factors: Vec<Vec<IBig>>,
    /// For each row of `factors`, its index in A.
    permutation: Vec<usize>,
    /// |det A|, a common denominator of every solution.
    pub denominator: IBig,
}

impl BareissFactorization {
    /// Factorizes the matrix with these `rows`. Returns `None` if it is singular.
    pub fn new(mut rows: Vec<Vec<IBig>>) -> Option<Self> {
        let (mut permutation, mut previous_pivot) = (Vec::from_iter(0..rows.len()), IBig::ONE);
        for step in 0..rows.len() {
            let pivot_index = (step..rows.len()).find(|&row| !rows[row][step].is_zero())?;
            rows.swap(step, pivot_index);
            permutation.swap(step, pivot_index);
            let (pivot_row, lower_rows) = rows[step..].split_first_mut()?;
            for row in lower_rows {
                let (multiplier, entries) = row[step..].split_first_mut()?;
                for (entry, upper) in entries.iter_mut().zip(&pivot_row[step + 1..]) {
                    *entry = subtract_products(entry, &pivot_row[step], multiplier, upper)
                        / &previous_pivot;
                }
            }
            previous_pivot = pivot_row[step].clone();
        }
        let denominator = previous_pivot.signum() * previous_pivot;
        Some(Self { factors: rows, permutation, denominator })
    }

    /// Solves Ax = b with bᵢ = `rhs(i)`. Returns the numerators of x over `denominator`.
    pub fn solve(&self, rhs: impl Fn(usize) -> IBig) -> Vec<IBig> {
        let permuted_rhs = self.permutation.iter().map(|&row| rhs(row)).collect();
        self.substitute(permuted_rhs, |row, column| &self.factors[row][column])
    }

    /// Solves Aᵀy = b with bⱼ = `rhs(j)`. Returns the numerators of y over `denominator`.
    pub fn solve_transposed(&self, rhs: impl Fn(usize) -> IBig) -> Vec<IBig> {
        let rhs = (0..self.factors.len()).map(rhs).collect();
        let permuted = self.substitute(rhs, |row, column| &self.factors[column][row]);
        let mut solution = vec![IBig::ZERO; permuted.len()];
        self.permutation.iter().zip(permuted).for_each(|(&row, value)| solution[row] = value);
        solution
    }

    /// Forward and back substitution in place, with the factors read through `entry(row, column)`.
    fn substitute<'a>(
        &self,
        mut values: Vec<IBig>,
        entry: impl Fn(usize, usize) -> &'a IBig,
    ) -> Vec<IBig> {
        let (size, one) = (values.len(), IBig::ONE);
        for step in 0..size {
            let previous_pivot = if step == 0 { &one } else { entry(step - 1, step - 1) };
            for row in step + 1..size {
                let minor = subtract_products(
                    &values[row],
                    entry(step, step),
                    entry(row, step),
                    &values[step],
                );
                values[row] = minor / previous_pivot;
            }
        }
        for row in (0..size).rev() {
            let sum: IBig =
                (row + 1..size).map(|column| entry(row, column) * &values[column]).sum();
            values[row] = (&values[row] * &self.denominator - sum) / entry(row, row);
        }
        values
    }
}
