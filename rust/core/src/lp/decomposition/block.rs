//! The diagonal blocks of the inequality matrix, and the pricing problem of each.

use std::ops::Range;

use crate::linalg::DixonSolver;
use crate::lp::PrimalSimplex;
use crate::lp::float::Float;
use crate::lp::scaling::ScaledProgram;
use crate::numeric::exact::IBig;

/// The limit on the `f64` values that the master and the pricing problems hold together.
const MAX_FLOAT_COUNT: usize = 1 << 26;

/// One block Gₖ, whose pricing problem maximizes over Gₖx ≤ 0, 1ᵀx ≤ 1 and x ≥ 0.
///
/// Local row 0 is 1ᵀx ≤ 1, and the block's rows follow. The local variables are the slack of each
/// local row, then the block's columns.
pub(super) struct Block {
    pub rows: Range<usize>,
    columns: Range<usize>,
}

/// A basis of a pricing problem in integers, without its basic slacks.
pub(super) struct BlockBasis<'a> {
    pub solver: DixonSolver<'a>,
    /// The basic columns, as indices into the whole program.
    pub columns: Vec<usize>,
    /// The binding local rows.
    pub rows: Vec<usize>,
}

/// Groups consecutive inequality rows whose column ranges overlap. Returns `None` if the program
/// lacks the form in the parent module's header, or would exceed [`MAX_FLOAT_COUNT`] with
/// `proposals_per_block` master columns for each block.
pub(super) fn find_blocks(
    program: &ScaledProgram,
    proposals_per_block: usize,
) -> Option<Vec<Block>> {
    let &ScaledProgram { ref rhs, equality_count, columns, ref row_spans, .. } = program;
    let mut blocks: Vec<Block> = Vec::new();
    let inequalities = row_spans.iter().enumerate().skip(equality_count);
    for (row, span) in inequalities.filter(|(_, span)| !span.is_empty()) {
        let mut block = Block { rows: row..row + 1, columns: span.clone() };
        while let Some(Block { rows, columns }) =
            blocks.pop_if(|previous| previous.columns.end > block.columns.start)
        {
            let Range { start, end } = block.columns;
            block = Block {
                rows: rows.start..row + 1,
                columns: columns.start.min(start)..columns.end.max(end),
            };
        }
        blocks.push(block);
    }
    let pricing_sizes =
        blocks.iter().map(|Block { rows, columns }| rows.len() * (2 * rows.len() + columns.len()));
    let master_size =
        2 * equality_count * (4 * equality_count + proposals_per_block * blocks.len());
    let (equality_rhs, inequality_rhs) = rhs.split_at(equality_count);
    let is_supported = pricing_sizes.sum::<usize>() + master_size <= MAX_FLOAT_COUNT
        && equality_rhs.iter().all(|rhs| *rhs >= IBig::ZERO)
        && equality_rhs.iter().any(|rhs| !rhs.is_zero())
        && inequality_rhs.iter().all(IBig::is_zero)
        && (0..columns.len()).all(|column| program.is_unit_column(column));
    is_supported.then_some(blocks)
}

impl Block {
    /// The program's column for a local `variable`, or `None` for a slack.
    pub fn to_global_column(&self, variable: usize) -> Option<usize> {
        Some(self.columns.start + variable.checked_sub(1 + self.rows.len())?)
    }

    /// The costs of the local variables, from the `costs` of all columns.
    pub fn to_local_costs(&self, costs: &[f64]) -> Vec<f64> {
        [&vec![0.0; 1 + self.rows.len()], &costs[self.columns.clone()]].concat()
    }

    /// The local row for a `row` of the program. Every equality maps to local row 0.
    fn to_local_row(&self, row: usize) -> usize {
        (row + 1).saturating_sub(self.rows.start)
    }

    pub fn build_pricing_problem(&self, program: &ScaledProgram) -> PrimalSimplex {
        let row_count = 1 + self.rows.len();
        let mut matrix = vec![0.0; row_count * (row_count + self.columns.len())];
        let (slacks, structural) = matrix.split_at_mut(row_count * row_count);
        slacks.iter_mut().step_by(row_count + 1).for_each(|entry| *entry = 1.0);
        let columns = &program.columns[self.columns.clone()];
        for (column, dense_column) in columns.iter().zip(structural.chunks_mut(row_count)) {
            for (row, entry) in &column.entries {
                dense_column[self.to_local_row(*row)] =
                    f64::from_scaled(entry, program.row_exponents[*row], 0);
            }
        }
        // The right-hand side (1, 0, …, 0) equals the first column.
        PrimalSimplex::new(&matrix[..row_count], &matrix)
    }

    /// Factorizes a `basis` of local variables exactly. Returns `None` if it is singular.
    pub fn factorize_basis<'a>(
        &self,
        program: &'a ScaledProgram,
        basis: &[usize],
    ) -> Option<BlockBasis<'a>> {
        let columns: Vec<_> =
            basis.iter().filter_map(|&variable| self.to_global_column(variable)).collect();
        let rows: Vec<_> = (0..=self.rows.len()).filter(|row| !basis.contains(row)).collect();
        let find_position = |row: usize| rows.binary_search(&self.to_local_row(row)).ok();
        let submatrix = columns.iter().map(|&column| {
            let entries = program.columns[column].entries.iter();
            entries.filter_map(|(row, entry)| Some((find_position(*row)?, entry))).collect()
        });
        Some(BlockBasis { solver: DixonSolver::new(submatrix.collect(), 0)?, columns, rows })
    }
}
