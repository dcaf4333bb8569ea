//! Sparse LU factorization with Markowitz-style threshold pivoting and product-form updates.
//!
//! Rows and columns are treated symmetrically: a *line* is either, an `axis` is [`ROW`] or
//! [`COLUMN`], and `1 - axis` is the other one.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use super::Field;

/// A pivot's magnitude is at least this fraction of the largest in the line that is searched.
const PIVOT_THRESHOLD: f64 = 0.1;
const ROW: usize = 0;
const COLUMN: usize = 1;

/// The LU factors of a square matrix A, and the updates to A since it was factorized.
#[derive(Default)]
pub(crate) struct SparseLu<T> {
    pivots: Vec<Pivot<T>>,
    /// One eta vector for each call of [`Self::replace_column`].
    column_updates: Vec<Pivot<T>>,
    /// The source row and the multipliers in `storage`, for each call of [`Self::add_row`].
    row_updates: Vec<(usize, Range<usize>)>,
    /// The (index, value) pairs of all sparse vectors.
    storage: Vec<(usize, T)>,
}

/// The rows and the columns of a singular matrix that have no pivot.
pub(crate) struct SingularMatrix {
    pub rows: Vec<usize>,
    pub columns: Vec<usize>,
}

/// One elimination step. Both arrays are indexed by axis.
struct Pivot<T> {
    position: [usize; 2],
    reciprocal: T,
    /// Ranges of `storage`: the other entries of its column by row, then of its row by column.
    off_pivot: [Range<usize>; 2],
}

impl<T: Field> SparseLu<T> {
    /// Factorizes the square matrix whose `columns` list (row, entry). Each pivot is taken from
    /// the line with the fewest entries.
    pub fn new(columns: &[&[(usize, T)]]) -> Result<Self, SingularMatrix> {
        let size = columns.len();
        let (mut lu, mut is_active) = (Self::default(), [vec![true; size], vec![true; size]]);
        // A singleton column is a pivot without a search, and its row goes into U unchanged.
        let mut singletons = Vec::new();
        for (column, terms) in columns.iter().enumerate() {
            if let [(row, entry)] = terms
                && is_active[ROW][*row]
                && !entry.is_zero()
            {
                (is_active[ROW][*row], is_active[COLUMN][column]) = (false, false);
                singletons.push(([*row, column], entry.reciprocal()));
            }
        }
        let active_columns =
            || columns.iter().enumerate().filter(|(column, _)| is_active[COLUMN][*column]);
        let mut row_offsets = vec![0; size + 1];
        for (row, _) in active_columns().flat_map(|(_, terms)| *terms) {
            row_offsets[row + 1] += usize::from(!is_active[ROW][*row]);
        }
        (0..size).for_each(|row| row_offsets[row + 1] += row_offsets[row]);
        for (position, reciprocal) in singletons {
            let row_range = row_offsets[position[ROW]]..row_offsets[position[ROW] + 1];
            lu.pivots.push(Pivot { position, reciprocal, off_pivot: [0..0, row_range] });
        }
        lu.storage.resize(row_offsets[size], Default::default());
        // The active submatrix. Each line lists (crossing line, index into `entries`).
        let mut lines = [(); 2].map(|()| vec![Vec::new(); size]);
        let mut entries = Vec::new();
        for (column, terms) in active_columns() {
            for (row, entry) in *terms {
                if !is_active[ROW][*row] {
                    lu.storage[row_offsets[*row]] = (column, entry.clone());
                    row_offsets[*row] += 1;
                    continue;
                }
                lines[ROW][*row].push((column, entries.len()));
                lines[COLUMN][column].push((*row, entries.len()));
                entries.push(entry.clone());
            }
        }
        lu.eliminate_submatrix(lines, entries, &mut is_active);
        if lu.pivots.len() == size {
            return Ok(lu);
        }
        let [rows, columns] = is_active.map(|mask| (0..size).filter(|&line| mask[line]).collect());
        Err(SingularMatrix { rows, columns })
    }

    /// Pivots on the active submatrix until it is empty or zero.
    fn eliminate_submatrix(
        &mut self,
        mut lines: [Vec<Vec<(usize, usize)>>; 2],
        mut entries: Vec<T>,
        is_active: &mut [Vec<bool>; 2],
    ) {
        let size = lines[ROW].len();
        let mut counts = [ROW, COLUMN].map(|axis| Vec::from_iter(lines[axis].iter().map(Vec::len)));
        let mut queue: BinaryHeap<_> = [ROW, COLUMN]
            .into_iter()
            .flat_map(|axis| (0..size).map(move |line| (axis, line)))
            .filter(|&(axis, line)| is_active[axis][line])
            .map(|(axis, line)| Reverse((counts[axis][line] as u32, axis as u8, line as u32)))
            .collect();
        // By column: the row that was scattered last, and the index of its entry in that column.
        let mut scattered = vec![None; size];
        while let Some(Reverse((count, axis, line))) = queue.pop() {
            let (axis, line) = (usize::from(axis), line as usize);
            if !is_active[axis][line] || count as usize != counts[axis][line] {
                continue;
            }
            let candidates = lines[axis][line].iter().filter(|&&(crossing, index)| {
                is_active[1 - axis][crossing] && !entries[index].is_zero()
            });
            let magnitudes = candidates.clone().map(|&(_, index)| entries[index].magnitude());
            let threshold = PIVOT_THRESHOLD * magnitudes.fold(0.0, f64::max);
            let Some(&(crossing, pivot_index)) = candidates
                .filter(|&&(_, index)| entries[index].magnitude() >= threshold)
                .min_by_key(|&&(crossing, _)| counts[1 - axis][crossing])
            else {
                continue;
            };
            let position = if axis == ROW { [line, crossing] } else { [crossing, line] };
            (is_active[ROW][position[ROW]], is_active[COLUMN][position[COLUMN]]) = (false, false);
            let mut crossed =
                [ROW, COLUMN].map(|axis| std::mem::take(&mut lines[1 - axis][position[1 - axis]]));
            let off_pivot = [ROW, COLUMN].map(|axis| {
                crossed[axis].retain(|&(line, _)| is_active[axis][line]);
                self.store_vector(
                    crossed[axis].iter().map(|&(line, index)| (line, &entries[index])),
                )
            });
            let reciprocal = entries[pivot_index].reciprocal();
            // The rank-one update of the Schur complement.
            let [pivot_column, pivot_row] = off_pivot.clone().map(|range| &self.storage[range]);
            for (row, entry) in pivot_column.iter().filter(|_| !pivot_row.is_empty()) {
                let multiplier = entry.multiply(&reciprocal);
                lines[ROW][*row].retain(|&(column, _)| is_active[COLUMN][column]);
                for &(column, index) in &lines[ROW][*row] {
                    scattered[column] = Some((*row, index));
                }
                for (column, value) in pivot_row {
                    let index = match scattered[*column] {
                        Some((scattered_row, index)) if scattered_row == *row => index,
                        _ => {
                            let fill_in = [(ROW, *row, *column), (COLUMN, *column, *row)];
                            for (axis, line, crossing) in fill_in {
                                lines[axis][line].push((crossing, entries.len()));
                                counts[axis][line] += 1;
                            }
                            entries.push(T::default());
                            entries.len() - 1
                        }
                    };
                    entries[index].subtract_product(&multiplier, value);
                }
            }
            for axis in [ROW, COLUMN] {
                for &(line, _) in &crossed[axis] {
                    counts[axis][line] -= 1;
                    queue.push(Reverse((counts[axis][line] as u32, axis as u8, line as u32)));
                }
            }
            self.pivots.push(Pivot { position, reciprocal, off_pivot });
            if self.pivots.len() == size {
                break;
            }
        }
    }

    /// Replaces `column` of A by a vector a, given `direction` = A⁻¹a from [`Self::solve`].
    pub fn replace_column(&mut self, column: usize, direction: &[T]) {
        let eta = self.store_vector(direction.iter().enumerate().filter(|(row, _)| *row != column));
        let (position, reciprocal) = ([column; 2], direction[column].reciprocal());
        self.column_updates.push(Pivot { position, reciprocal, off_pivot: [eta, 0..0] });
    }

    /// Adds multiples of `row` to other rows of A. `multipliers` lists (target row, multiplier).
    pub fn add_row(&mut self, row: usize, multipliers: &[(usize, T)]) {
        let range = self.store_vector(multipliers.iter().map(|(target, value)| (*target, value)));
        self.row_updates.push((row, range));
    }

    /// Solves Ax = `rhs` (FTRAN).
    pub fn solve(&self, mut rhs: Vec<T>) -> Vec<T> {
        for (row, range) in self.row_updates.iter().rev() {
            let factor = rhs[*row].clone();
            T::subtract_scaled(&mut rhs, &factor, &self.storage[range.clone()]);
        }
        let mut solution = self.solve_triangular(rhs, ROW);
        for update in &self.column_updates {
            let row = update.position[ROW];
            self.substitute_forward(update, ROW, &mut solution);
            solution[row] = solution[row].multiply(&update.reciprocal);
        }
        solution
    }

    /// Solves Aᵀy = `rhs` (BTRAN).
    pub fn solve_transposed(&self, mut rhs: Vec<T>) -> Vec<T> {
        for update in self.column_updates.iter().rev() {
            let row = update.position[ROW];
            rhs[row] = self.substitute_backward(update, ROW, rhs[row].clone(), &rhs);
        }
        let mut solution = self.solve_triangular(rhs, COLUMN);
        for (row, range) in &self.row_updates {
            solution[*row] =
                solution[*row].clone().subtract_dot(&self.storage[range.clone()], &solution);
        }
        solution
    }

    /// Solves with L and U for a `rhs` indexed by [`ROW`], or with their transposes by [`COLUMN`].
    fn solve_triangular(&self, mut rhs: Vec<T>, axis: usize) -> Vec<T> {
        self.pivots.iter().for_each(|pivot| self.substitute_forward(pivot, axis, &mut rhs));
        let mut solution = vec![T::default(); rhs.len()];
        for pivot in self.pivots.iter().rev() {
            let value = std::mem::take(&mut rhs[pivot.position[axis]]);
            solution[pivot.position[1 - axis]] =
                self.substitute_backward(pivot, 1 - axis, value, &solution);
        }
        solution
    }

    #[inline(always)]
    fn substitute_forward(&self, pivot: &Pivot<T>, axis: usize, values: &mut [T]) {
        if !values[pivot.position[axis]].is_zero() {
            let factor = values[pivot.position[axis]].multiply(&pivot.reciprocal);
            T::subtract_scaled(values, &factor, &self.storage[pivot.off_pivot[axis].clone()]);
        }
    }

    #[inline(always)]
    fn substitute_backward(&self, pivot: &Pivot<T>, axis: usize, rhs: T, solution: &[T]) -> T {
        let residual = rhs.subtract_dot(&self.storage[pivot.off_pivot[axis].clone()], solution);
        if residual.is_zero() { residual } else { residual.multiply(&pivot.reciprocal) }
    }

    /// Appends the nonzero `terms` to `storage` and returns their range.
    fn store_vector<'a>(&mut self, terms: impl Iterator<Item = (usize, &'a T)>) -> Range<usize>
    where
        T: 'a,
    {
        let start = self.storage.len();
        let nonzeros = terms.filter(|(_, value)| !value.is_zero());
        self.storage.extend(nonzeros.map(|(index, value)| (index, value.clone())));
        start..self.storage.len()
    }
}
