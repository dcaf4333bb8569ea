//! Exact primal and dual solutions from the final bases of the master and the pricing problems.

use std::collections::BTreeMap;

use dashu_base::Gcd;

use super::block::BlockBasis;
use super::{Decomposition, Proposal};
use crate::linalg::{DixonSolver, SparseVector};
use crate::lp::Certificate;
use crate::lp::certificate::verify_optimality;
use crate::numeric::exact::IBig;
use crate::{Result, TaskContext};

impl Decomposition<'_> {
    /// Returns `None` if a basis is singular, or the solution is not optimal in exact arithmetic.
    pub(super) fn build_certificate(&self, task: &TaskContext) -> Result<Option<Certificate>> {
        let (program, mut rays) = (self.program, Vec::<SparseVector>::new());
        for Proposal { values, origin } in self.basis.iter().map(|&index| &self.proposals[index]) {
            let Some((block, basis)) = origin else {
                rays.push(vec![(values[0].0, IBig::ONE)]);
                continue;
            };
            let Some(BlockBasis { solver, columns, rows }) =
                self.blocks[*block].factorize_basis(program, basis)
            else {
                return Ok(None);
            };
            let rhs: Vec<_> = rows.iter().map(|&row| IBig::from(row == 0)).collect();
            rays.push(columns.into_iter().zip(solver.solve(&rhs, task)?.0).collect());
        }
        let master_columns = rays.iter().map(|ray| {
            sum_by_index(
                ray.iter().map(|(column, value)| (self.linking_rows[*column], value.clone())),
            )
        });
        let master_columns: Vec<_> = master_columns.collect();
        let matrix = (master_columns.iter())
            .map(|column| column.iter().map(|(row, entry)| (*row, entry)).collect());
        let Some(master) = DixonSolver::new(matrix.collect(), 0) else { return Ok(None) };
        let (weights, denominator) = master.solve(&program.rhs[..program.equality_count], task)?;
        let terms = rays.iter().zip(&weights).flat_map(|(ray, weight)| {
            ray.iter().map(move |(column, value)| (*column, value * weight))
        });
        let compute_duals = || {
            let ray_costs = (rays.iter())
                .map(|ray| ray.iter().map(|(column, value)| &self.costs[*column] * value).sum());
            let (duals, denominator) = master.solve_transposed(&Vec::from_iter(ray_costs), task)?;
            self.extend_duals(duals, denominator, task)
        };
        verify_optimality(program, sum_by_index(terms), denominator, None, compute_duals, task)
    }

    /// The duals of all rows for the original costs, from the `master_duals` for the refined costs.
    /// A block whose basis is singular gets zeros, which verification then rejects.
    fn extend_duals(
        &self,
        master_duals: Vec<IBig>,
        denominator: IBig,
        task: &TaskContext,
    ) -> Result<(Vec<IBig>, IBig)> {
        // Each part lists (row, numerator), over its own multiple of `denominator`.
        let mut parts = vec![(Vec::from_iter(master_duals.iter().cloned().enumerate()), IBig::ONE)];
        for (block, simplex) in self.blocks.iter().zip(&self.pricing_problems) {
            let Some(basis) = block.factorize_basis(self.program, simplex.basis()) else {
                continue;
            };
            let reduced_costs = basis.columns.iter().map(|&column| {
                &self.costs[column] * &denominator - &master_duals[self.linking_rows[column]]
            });
            let (duals, scale) =
                basis.solver.solve_transposed(&Vec::from_iter(reduced_costs), task)?;
            let block_duals = (basis.rows.into_iter().zip(duals))
                .filter(|(local_row, _)| *local_row > 0)
                .map(|(local_row, dual)| (block.rows.start + local_row - 1, dual));
            parts.push((block_duals.collect(), scale));
        }
        let lcm = parts.iter().fold(IBig::ONE, |lcm, (_, scale)| scale / (&lcm).gcd(scale) * lcm);
        let denominator = denominator * &lcm;
        let mut duals: Vec<_> = self.dual_offsets.iter().map(|dual| dual * &denominator).collect();
        for (part, scale) in parts {
            let factor = &lcm / scale;
            part.into_iter().for_each(|(row, dual)| duals[row] += dual * &factor);
        }
        Ok((duals, denominator << self.cost_shift))
    }
}

/// Adds up the `terms` that have the same index.
fn sum_by_index(terms: impl Iterator<Item = (usize, IBig)>) -> SparseVector {
    let mut sums = BTreeMap::<_, IBig>::new();
    terms.for_each(|(index, term)| *sums.entry(index).or_default() += term);
    sums.into_iter().collect()
}
