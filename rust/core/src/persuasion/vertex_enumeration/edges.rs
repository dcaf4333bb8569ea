//! Finds the children of a basis in the reverse search tree: the ratio test and the parent test.
//!
//! The parent of a basis is its neighbour under Bland's rule, along the edge of the lowest-index
//! variable that decreases the objective. The bases therefore form a tree, which can be traversed
//! without a visited set.

use fearless_simd::{f64x8, prelude::*, u64x8};

use super::chunk::{LANE_COUNT, Mask};
use super::signs::SignOracle;
use super::tableau::Tableau;
use crate::numeric::row::iter_set_bits;

const WORD_BITS: usize = u64::BITS as usize;

/// The buffers of the interval-arithmetic ratio test at one basis.
#[derive(Default)]
pub(super) struct RatioTest {
    /// A nonnegative lower bound on the value of each row at the vertex.
    pub lower_bounds: Vec<f64>,
    /// The reciprocal of an upper bound on the value of each row.
    inverse_upper_bounds: Vec<f64>,
    /// For each column of the current chunk, a bit set of the rows that may have the minimum
    /// ratio, indexed by `[word][lane]`.
    candidate_rows: Vec<[u64; LANE_COUNT]>,
}

impl RatioTest {
    /// Bounds the value of each row of `tableau`. Must precede [`Self::visit_ascending_edges`].
    #[inline(always)]
    pub fn update_bounds(&mut self, tableau: &Tableau) {
        let (error, row_count) = (tableau.error_bound(0), tableau.row_variables.len());
        self.lower_bounds.resize(row_count, 0.0);
        self.inverse_upper_bounds.resize(row_count, 0.0);
        self.candidate_rows.resize(row_count.div_ceil(WORD_BITS), [0; LANE_COUNT]);
        let values = self.lower_bounds.iter_mut().zip(tableau.chunk(0));
        values.for_each(|(value, entries)| *value = entries.0[0]);
        for (value, inverse) in self.lower_bounds.iter_mut().zip(&mut self.inverse_upper_bounds) {
            *inverse = 1.0 / (*value + error + 1e-100);
            *value = if *value > error { *value - error } else { 0.0 };
        }
    }

    /// Calls `visit(row, column, is_child)` for each pivot that increases the objective.
    #[inline(always)]
    pub fn visit_ascending_edges<S: Simd>(
        &mut self,
        simd: S,
        signs: &SignOracle,
        mut visit: impl FnMut(usize, usize, bool),
    ) {
        let (tableau, objective) = (signs.tableau, signs.tableau.objective_row());
        for (chunk, header) in tableau.headers.iter().enumerate() {
            let reduced_costs = tableau.chunk(chunk)[objective].load(simd);
            let errors = header.error_bounds.load(simd);
            let edges = header.mask_below(simd, signs.polyhedron.null_variable());
            let mut ascending = (edges & reduced_costs.simd_gt(errors)).to_bitmask();
            let maybe_ascending = (edges & !(reduced_costs + errors).simd_le(0.0)).to_bitmask();
            for lane in iter_set_bits(maybe_ascending & !ascending) {
                let sign = signs.compute_entry_sign(objective, chunk * LANE_COUNT + lane);
                ascending |= u64::from(sign.is_gt()) << lane;
            }
            self.screen_rows(simd, tableau, chunk);
            for column in iter_set_bits(ascending).map(|lane| chunk * LANE_COUNT + lane) {
                let row = self.find_blocking_row(simd, signs, column);
                visit(row, column, leads_to_child(simd, signs, row, column));
            }
        }
    }

    /// Fills `candidate_rows` for all the columns of `chunk` at once.
    #[inline(always)]
    fn screen_rows<S: Simd>(&mut self, simd: S, tableau: &Tableau, chunk: usize) {
        let (entries, error) =
            (tableau.chunk(chunk), tableau.headers[chunk].error_bounds.load(simd));
        // `rate` is an upper bound on the minimum of entry / value over the rows. Each loop
        // alternates between two accumulators to halve its dependency chain.
        let [mut rate, mut alternate] = [f64x8::splat(simd, 0.0); 2];
        for (entry, &inverse) in entries.iter().zip(&self.inverse_upper_bounds) {
            (rate, alternate) = (alternate, rate.min((entry.load(simd) + error) * inverse));
        }
        let rate = rate.min(alternate) * (1.0 - 8.0 * f64::EPSILON);
        let words = entries.chunks(WORD_BITS).zip(self.lower_bounds.chunks(WORD_BITS));
        for (candidates, (entries, lower_bounds)) in self.candidate_rows.iter_mut().zip(words) {
            let [mut bits, mut alternate] = [u64x8::splat(simd, 0); 2];
            for (bit, (entry, &lower_bound)) in entries.iter().zip(lower_bounds).enumerate() {
                // If `error` is infinite the comparison is false, so every row stays a candidate.
                let is_excluded = (entry.load(simd) - error).simd_ge(rate * lower_bound);
                (bits, alternate) = (alternate, is_excluded.select(bits, bits | 1 << bit));
            }
            (bits | alternate).store_array(candidates);
        }
    }

    /// Finds the row with the minimum ratio in `column`. One exists, since beliefs are bounded.
    #[inline(always)]
    fn find_blocking_row<S: Simd>(&self, simd: S, signs: &SignOracle, column: usize) -> usize {
        let words = || self.candidate_rows.iter().map(|bits| bits[column % LANE_COUNT]).enumerate();
        let (mut candidate_count, mut candidate) = (0, 0);
        for (word, bits) in words() {
            candidate_count += bits.count_ones();
            if bits != 0 {
                candidate = word * WORD_BITS + bits.trailing_zeros() as usize;
            }
        }
        if candidate_count == 1 {
            return candidate;
        }
        let mut blocking_row = None;
        for (word, bits) in words() {
            for row in iter_set_bits(bits).map(|bit| word * WORD_BITS + bit) {
                blocking_row = match blocking_row {
                    _ if !signs.compute_entry_sign(row, column).is_lt() => blocking_row,
                    Some(best) => Some(signs.select_min_ratio_row(simd, [best, row], column)),
                    None => Some(row),
                };
            }
        }
        blocking_row.expect("an edge that changes the belief is bounded")
    }
}

/// Whether the current basis is the parent of the one reached by pivoting on `row` and `column`.
///
/// It is if, after the pivot, no variable below the entering one decreases the objective.
#[inline(always)]
fn leads_to_child<S: Simd>(simd: S, signs: &SignOracle, row: usize, column: usize) -> bool {
    let SignOracle { polyhedron, tableau, .. } = signs;
    let (entering, leaving) =
        (tableau.row_variables[row] as usize, tableau.column_variable(column));
    let entering_class = polyhedron.variables[entering].class;
    let leaving_class = polyhedron.variables[leaving].class;
    // A class that loses its only tie has no columns after the pivot, so both are excluded.
    let loses_last_tie =
        (tableau.tight_actions[leaving_class].count == 2) & (entering_class != leaving_class);
    let class = &polyhedron.classes[leaving_class.min(polyhedron.classes.len() - 1)];
    let mut descending = Mask::splat(simd, false);
    for (chunk, header) in tableau.headers.iter().enumerate() {
        let removed = (header.mask_in_range(simd, &class.variables)
            & Mask::splat(simd, loses_last_tie))
            | header.variables.load(simd).simd_eq(f64::from(leaving as u32));
        let lanes = header.mask_below(simd, entering) & !removed;
        let rows = [tableau.objective_row(), row];
        descending |= signs.compute_minor_signs(simd, rows, chunk, lanes, column).positive;
    }
    !descending.any_true()
}
