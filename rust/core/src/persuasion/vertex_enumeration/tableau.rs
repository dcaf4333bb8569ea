//! The floating-point simplex tableau of one basis, and its pivot operation.
//!
//! A basis is a set of *tight* variables, which are zero. Every other variable has a row, and the
//! objective has the last row. Column 0 contains their values, and each further column their
//! derivatives with respect to one tight variable. A class with a single tight action has no
//! column, because raising its value does not change the belief.

use std::ops::Range;

use fearless_simd::{f64x8, prelude::*};

use super::chunk::{Chunk, LANE_COUNT, Mask, compute_column_indices, select_equal};
use super::polyhedron::{Basis, Polyhedron};

/// If the integer entries stay below this, a pivot's error is under 0.5 and rounding removes it.
pub(super) const MAX_EXACT_ENTRY: f64 = (1u64 << 49) as f64;
/// Adding and subtracting this rounds a float of magnitude below 2⁵¹ to the nearest integer.
const ROUNDING_BIAS: f64 = (3u64 << 51) as f64;
/// A column index that matches no column.
const NO_COLUMN: usize = u32::MAX as usize;

/// The metadata of the columns of one chunk, with a lane for each column.
#[derive(Clone, Copy, Default)]
pub(super) struct ChunkHeader {
    /// The column's tight variable, or [`Polyhedron::null_variable`].
    pub variables: Chunk,
    /// An upper bound on the magnitude of the column's entries and on [`Tableau::denominator`].
    pub norms: Chunk,
    /// An upper bound on the column's residual in any equation of the polyhedron.
    pub residuals: Chunk,
    /// An upper bound on the absolute error of the column's entries.
    pub error_bounds: Chunk,
}

/// The tight actions of one class.
#[derive(Clone, Copy)]
pub(super) struct TightActions {
    /// The variable of one of them, against which the others are expressed as ties.
    pub reference: u32,
    pub count: u32,
}

/// The columns that a pivot removes and adds, besides the pivot column. Either may be [`NO_COLUMN`].
struct ColumnChanges {
    /// The remaining column of a class that lost its last tie.
    removed: usize,
    /// The column of the reference of a class that gained its first tie.
    added: usize,
}

#[derive(Clone, Default)]
pub(super) struct Tableau {
    /// The variable of each row except the objective's.
    pub row_variables: Vec<u32>,
    /// One entry for each class, and a last one with `count` 0 for the state variables.
    pub tight_actions: Vec<TightActions>,
    pub headers: Vec<ChunkHeader>,
    /// The numerators of the entries, indexed by `[chunk][row]`.
    pub entries: Vec<Chunk>,
    /// The common denominator of `entries`. While `is_exact`, it equals `determinant`.
    pub denominator: f64,
    /// Whether `entries` has no rounding error.
    pub is_exact: bool,
    /// The approximate determinant of the basis's integer equations.
    pub determinant: f64,
    /// The maximum of the columns' `norms`.
    pub max_norm: f64,
}

impl Tableau {
    #[inline(always)]
    pub fn objective_row(&self) -> usize {
        self.row_variables.len()
    }

    /// The entries of the columns of `chunk`, by row.
    #[inline(always)]
    pub fn chunk(&self, chunk: usize) -> &[Chunk] {
        let row_count = self.row_variables.len() + 1;
        &self.entries[chunk * row_count..][..row_count]
    }

    #[inline(always)]
    pub fn entry(&self, row: usize, column: usize) -> f64 {
        let row_count = self.row_variables.len() + 1;
        self.entries[column / LANE_COUNT * row_count + row].0[column % LANE_COUNT]
    }

    #[inline(always)]
    pub fn error_bound(&self, column: usize) -> f64 {
        self.headers[column / LANE_COUNT].error_bounds.0[column % LANE_COUNT]
    }

    #[inline(always)]
    pub fn column_variable(&self, column: usize) -> usize {
        self.headers[column / LANE_COUNT].variables.0[column % LANE_COUNT] as u32 as usize
    }

    #[inline(always)]
    pub fn column_variables(&self) -> impl Iterator<Item = usize> {
        (0..self.headers.len() * LANE_COUNT).map(|column| self.column_variable(column))
    }

    pub fn to_basis(&self, polyhedron: &Polyhedron) -> Basis {
        let classes = &self.tight_actions[..polyhedron.classes.len()];
        let references = classes.iter().map(|tight| tight.reference);
        let columns = (self.column_variables())
            .filter(|&variable| variable != polyhedron.null_variable())
            .map(|variable| variable as u32);
        let mut basis: Basis = references.chain(columns).collect();
        basis.sort_unstable();
        basis.dedup();
        basis
    }

    /// Overwrites `self` with the tableau of `basis`, by pivoting from a pure belief with partial
    /// pivoting. `scratch` is overwritten too.
    #[inline(always)]
    pub fn rebuild<S: Simd>(
        &mut self,
        simd: S,
        polyhedron: &Polyhedron,
        basis: &[u32],
        scratch: &mut Self,
    ) {
        let is_tight = |variable: usize| basis.binary_search(&(variable as u32)).is_ok();
        let mut support: Vec<_> = (polyhedron.first_state_variable..polyhedron.null_variable())
            .filter(|&variable| !is_tight(variable))
            .collect();
        let initial_state = support.remove(0) - polyhedron.first_state_variable;
        self.reset_to_pure_belief(polyhedron, basis, initial_state);
        let mut tie_rows: Vec<_> = (0..self.row_variables.len())
            .filter(|&row| is_tight(self.row_variables[row] as usize))
            .collect();
        for column in 0..polyhedron.game.state_count() {
            if support.contains(&self.column_variable(column)) {
                let magnitude =
                    |&index: &usize| self.entry(tie_rows[index], column).abs().to_bits();
                let index = (0..tie_rows.len()).max_by_key(magnitude).unwrap_or(0);
                scratch.pivot_from(simd, polyhedron, self, tie_rows.swap_remove(index), column);
                std::mem::swap(self, scratch);
            }
        }
    }

    /// Overwrites `self` with the tableau of the pure belief in `state`, in which each class has one
    /// tight action taken from `basis`.
    fn reset_to_pure_belief(&mut self, polyhedron: &Polyhedron, basis: &[u32], state: usize) {
        let (state_count, class_count) = (polyhedron.game.state_count(), polyhedron.classes.len());
        let (first_state, null) = (polyhedron.first_state_variable, polyhedron.null_variable());
        let class = |variable: usize| polyhedron.variables[variable].class;
        self.tight_actions = vec![TightActions { reference: 0, count: 1 }; class_count + 1];
        for &variable in basis {
            self.tight_actions[class(variable as usize)].reference = variable;
        }
        self.tight_actions[class_count] = TightActions { reference: null as u32, count: 0 };
        let reference = |variable: usize| self.tight_actions[class(variable)].reference as usize;
        self.row_variables = (0..first_state)
            .filter(|&variable| reference(variable) != variable)
            .chain([first_state + state])
            .map(|variable| variable as u32)
            .collect();
        let coefficient = |row: usize, column_state: usize| {
            let payoff = |variable: usize| polyhedron.coefficients(variable)[column_state];
            match self.row_variables.get(row).map(|&variable| variable as usize) {
                Some(variable) if variable < first_state => {
                    payoff(reference(variable)) - payoff(variable)
                }
                Some(_) => f64::from(column_state == state),
                None => polyhedron.coefficients(first_state)[column_state],
            }
        };
        let chunk_count = (state_count + class_count.min(state_count - 1)).div_ceil(LANE_COUNT);
        let [variables, norms, residuals, error_bounds] =
            [null as f64, 2.0, 8.0 * f64::EPSILON, 0.0].map(|value| Chunk([value; LANE_COUNT]));
        self.headers = vec![ChunkHeader { variables, norms, residuals, error_bounds }; chunk_count];
        let row_count = self.row_variables.len() + 1;
        self.entries = vec![Chunk::default(); chunk_count * row_count];
        for (row, entries) in self.entries[..row_count].iter_mut().enumerate() {
            entries.0[0] = coefficient(row, state);
        }
        for (column, other_state) in (1..).zip((0..state_count).filter(|&other| other != state)) {
            let (chunk, lane) = (column / LANE_COUNT, column % LANE_COUNT);
            self.headers[chunk].variables.0[lane] = (first_state + other_state) as f64;
            let rows = self.entries[chunk * row_count..][..row_count].iter_mut();
            for (row, entries) in rows.enumerate() {
                entries.0[lane] = coefficient(row, other_state) - coefficient(row, state);
            }
        }
        (self.denominator, self.determinant, self.max_norm) = (1.0, 1.0, 2.0);
        self.is_exact = polyhedron.scale < MAX_EXACT_ENTRY;
    }

    /// Overwrites `self` with `source` pivoted on `row` and `column`: the row's variable enters the
    /// set of tight variables, and the column's leaves it.
    ///
    /// The pivot is fraction-free while the entries are small enough to stay exact. It propagates
    /// `norms` and `residuals`; call [`Self::update_error_bounds`] before reading `error_bounds`.
    #[inline(always)]
    pub fn pivot_from<S: Simd>(
        &mut self,
        simd: S,
        polyhedron: &Polyhedron,
        source: &Self,
        row: usize,
        column: usize,
    ) {
        let entering = &polyhedron.variables[source.row_variables[row] as usize];
        let leaving = &polyhedron.variables[source.column_variable(column)];
        let (pivot, row_count) = (source.entry(row, column), source.row_variables.len() + 1);
        let exact_denominator = pivot.abs() * entering.scale / leaving.scale;
        let growth = exact_denominator / source.denominator;
        let max_entry = source.max_norm * growth * (1.0 + source.max_norm / pivot.abs());
        self.is_exact = source.is_exact & (max_entry * polyhedron.scale < MAX_EXACT_ENTRY);
        self.determinant = source.determinant * growth;
        self.denominator = if self.is_exact { exact_denominator } else { source.denominator };
        let (growth, bias) =
            if self.is_exact { (growth, ROUNDING_BIAS / polyhedron.scale) } else { (1.0, 0.0) };
        let ColumnChanges { removed, added } =
            self.exchange_variables(simd, polyhedron, source, row, column);

        self.entries.resize(source.entries.len(), Chunk::default());
        let (pivot_entries, lane) = (source.chunk(column / LANE_COUNT), column % LANE_COUNT);
        let ChunkHeader { norms, residuals, .. } = &source.headers[column / LANE_COUNT];
        let rounding_error =
            4.0 * f64::EPSILON * (row_count.min(polyhedron.game.state_count()) + 3) as f64;
        let pivot_residual = residuals.0[lane] + rounding_error * norms.0[lane];
        let mut max_norms = f64x8::splat(simd, 0.0);
        let chunks = self.headers.iter_mut().zip(self.entries.chunks_exact_mut(row_count));
        for (chunk, (header, entries)) in chunks.enumerate() {
            // new column = old column × scales + pivot column × factors
            let (old_entries, indices) = (source.chunk(chunk), compute_column_indices(simd, chunk));
            let retained =
                -(select_equal(indices, column, 1.0) + select_equal(indices, removed, 1.0)) + 1.0;
            let targets = select_equal(indices, column, source.denominator)
                - select_equal(indices, added, source.denominator);
            let factors = (targets - old_entries[row].load(simd) * retained) * (growth / pivot);
            let scales = retained * growth;
            // Alternating between two accumulators halves the dependency chain.
            let [mut norms, mut alternate] = [f64x8::splat(simd, self.denominator); 2];
            for ((entry, old), pivot_entry) in
                entries.iter_mut().zip(old_entries).zip(pivot_entries)
            {
                let value = (old.load(simd) * scales + factors * pivot_entry.0[lane] + bias) - bias;
                (norms, alternate) = (alternate, norms.max(value.abs()));
                entry.store(value);
            }
            let pivot_row = (factors * source.denominator + bias) - bias;
            entries[row].store(pivot_row);
            let residuals = source.headers[chunk].residuals.load(simd) * scales
                + source.headers[chunk].norms.load(simd) * rounding_error
                + factors.abs() * pivot_residual;
            header.residuals.store(residuals * f64::from(!self.is_exact));
            norms = norms.max(alternate).max(pivot_row.abs())
                + select_equal(indices, added, self.denominator);
            header.norms.store(norms);
            max_norms = max_norms.max(norms);
        }
        self.max_norm = max_norms.reduce_max();
        if let Some(entries) = self.entries.get_mut(added / LANE_COUNT * row_count..) {
            // `added` is a reference's column. Raising that slack raises every slack of its class.
            let class_variables = &polyhedron.classes[entering.class].variables;
            for (entry, &variable) in entries.iter_mut().zip(&self.row_variables) {
                let is_in_class = class_variables.contains(&(variable as usize));
                entry.0[added % LANE_COUNT] += if is_in_class { self.denominator } else { 0.0 };
            }
        }
    }

    /// Copies the variables of `source`, with those of `row` and `column` exchanged, and updates
    /// `tight_actions`.
    #[inline(always)]
    fn exchange_variables<S: Simd>(
        &mut self,
        simd: S,
        polyhedron: &Polyhedron,
        source: &Self,
        row: usize,
        column: usize,
    ) -> ColumnChanges {
        let (entering, leaving) =
            (source.row_variables[row] as usize, source.column_variable(column));
        self.row_variables.clone_from(&source.row_variables);
        self.tight_actions.clone_from(&source.tight_actions);
        self.headers.resize(source.headers.len(), ChunkHeader::default());
        for (header, source_header) in self.headers.iter_mut().zip(&source.headers) {
            header.variables = source_header.variables;
        }
        self.row_variables[row] = leaving as u32;
        self.set_column_variable(column, entering);
        let entering_class = polyhedron.variables[entering].class;
        let leaving_class = polyhedron.variables[leaving].class;
        let null = polyhedron.null_variable();
        let mut changes = ColumnChanges { removed: NO_COLUMN, added: NO_COLUMN };
        if let Some(class) = polyhedron.classes.get(leaving_class) {
            let reference_column = self.find_column(simd, &class.variables, 0);
            let reference = self.column_variable(reference_column) as u32;
            let tight = &mut self.tight_actions[leaving_class];
            tight.count -= u32::from(entering_class != leaving_class);
            tight.reference = reference;
            if tight.count == 1 {
                self.set_column_variable(reference_column, null);
                changes.removed = reference_column;
            }
        }
        if entering_class != leaving_class && entering_class < polyhedron.classes.len() {
            self.tight_actions[entering_class].count += 1;
            if let TightActions { reference, count: 2 } = self.tight_actions[entering_class] {
                // Column 0 has no variable either, but it is not free.
                changes.added = self.find_column(simd, &(null..null + 1), 1);
                self.set_column_variable(changes.added, reference as usize);
            }
        }
        changes
    }

    #[inline(always)]
    fn set_column_variable(&mut self, column: usize, variable: usize) {
        let header = &mut self.headers[column / LANE_COUNT];
        header.variables.0[column % LANE_COUNT] = f64::from(variable as u32);
    }

    /// Finds the first column whose variable is in `variables`. `skipped_lanes` is a bit set of
    /// columns of the first chunk to ignore.
    #[inline(always)]
    fn find_column<S: Simd>(
        &self,
        simd: S,
        variables: &Range<usize>,
        mut skipped_lanes: u64,
    ) -> usize {
        for (chunk, header) in self.headers.iter().enumerate() {
            let matches = header.mask_in_range(simd, variables).to_bitmask()
                & !std::mem::take(&mut skipped_lanes);
            if matches != 0 {
                return chunk * LANE_COUNT + matches.trailing_zeros() as usize;
            }
        }
        unreachable!("a class with a tie has a column, and a free column is always reserved")
    }
}

impl ChunkHeader {
    /// Selects the columns whose variable is less than `variable`.
    #[inline(always)]
    pub fn mask_below<S: Simd>(&self, simd: S, variable: usize) -> Mask<S> {
        self.variables.load(simd).simd_lt(f64::from(variable as u32))
    }

    /// Selects the columns whose variable is in `variables`.
    #[inline(always)]
    pub fn mask_in_range<S: Simd>(&self, simd: S, variables: &Range<usize>) -> Mask<S> {
        self.mask_below(simd, variables.end) & !self.mask_below(simd, variables.start)
    }
}
