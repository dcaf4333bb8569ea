//! The revised primal simplex method in `f64`, with a dense inverse and projected steepest edge.

mod kernels;

use std::sync::Arc;

use fearless_simd::{Level, dispatch};

use crate::numeric::math::add_scaled;
use kernels::{add_linear_combination, dot, find_positive_argmax, reset_buffer};

/// Entries and values below this are treated as zero.
const ZERO_TOLERANCE: f64 = 1e-14;
const PIVOT_TOLERANCE: f64 = 1e-9;
/// A basis is accepted if no scaled value is more negative than this.
const FEASIBILITY_TOLERANCE: f64 = 1e-6;
/// Reduced costs below this fraction of the largest scaled cost are treated as zero.
const OPTIMALITY_TOLERANCE: f64 = 1e-11;
/// The size of the right-hand side's perturbation, which removes degeneracy and so cycling.
const PERTURBATION: f64 = 1e-10;
/// Rounding can drive an updated steepest-edge weight to zero or below.
const MIN_EDGE_WEIGHT: f64 = 1e-4;
/// The inverse is recomputed after this many pivots, plus one for each row.
const REINVERSION_INTERVAL: usize = 100;

/// Ax = b, scaled so that a row with a small right-hand side is as well conditioned as any other.
#[derive(Debug, Default)]
struct ScaledConstraints {
    /// A by row. Each entry is multiplied by its column's scale, and divided by bᵢ if that is
    /// positive. So the scaled right-hand sides are zero or one.
    rows: Vec<Vec<f64>>,
    /// By column, the upper bound on its value that the rows with bᵢ > 0 imply.
    column_scales: Vec<f64>,
    /// b, unscaled.
    rhs: Vec<f64>,
}

/// Maximizes cᵀx subject to Ax = b and x ≥ 0, repeatedly as c changes.
///
/// A is a dense m × n matrix with small m, whose first m columns are the identity. The entries of b
/// are in [0, 1], and those of A are nonnegative in the rows with bᵢ > 0. Each solve starts from
/// the previous basis, and stops when no scaled reduced cost exceeds 1e-11 of the largest cost.
#[derive(Clone, Debug, Default)]
pub struct PrimalSimplex {
    constraints: Arc<ScaledConstraints>,
    /// The basic columns. A *position* is an index into this list.
    basis: Vec<usize>,
    /// B⁻¹ in column-major order.
    inverse: Vec<f64>,
    /// The scaled basic values by position, for the perturbed and for the exact right-hand side.
    perturbed_values: Vec<f64>,
    basic_values: Vec<f64>,
    pivots_since_inversion: usize,
    reduced_costs: Vec<f64>,
    /// By column, the squared norm of its edge projected on the reference framework (Forrest and
    /// Goldfarb, 1992).
    edge_weights: Vec<f64>,
    /// The reference framework: the columns that were nonbasic when this solve began.
    is_reference: Vec<bool>,
    /// B⁻¹a for the entering column a.
    direction: Vec<f64>,
    /// The input by position, and the output by row, of [`Self::multiply_by_inverse`].
    position_buffer: Vec<f64>,
    row_buffer: Vec<f64>,
    /// By column, minus the inner product of its projected edge and the entering column's.
    edge_products: Vec<f64>,
    /// By column, minus its entry in the pivot row of the updated tableau.
    pivot_row: Vec<f64>,
}

impl PrimalSimplex {
    /// The program with b = `rhs`, and A = `columns` in column-major order, at the identity basis.
    pub fn new(rhs: &[f64], columns: &[f64]) -> Self {
        let row_count = rhs.len();
        let compute_scale = |column: &[f64]| {
            let positive_rows = rhs.iter().zip(column).filter(|(rhs, _)| **rhs > 0.0);
            positive_rows.fold(1.0, |scale, (rhs, entry)| f64::min(scale, rhs / entry))
        };
        let column_scales: Vec<_> = columns.chunks(row_count).map(compute_scale).collect();
        let scale_row = |(row, &rhs): (usize, &f64)| {
            let columns = columns.chunks(row_count).zip(&column_scales);
            let entries = columns.map(|(column, scale)| column[row] * scale);
            entries.map(|entry| if rhs > 0.0 { entry / rhs } else { entry }).collect()
        };
        let rows = rhs.iter().enumerate().map(scale_row).collect();
        let constraints = Arc::new(ScaledConstraints { rows, column_scales, rhs: rhs.to_vec() });
        let mut simplex = Self { constraints, ..Self::default() };
        simplex.set_basis(&Vec::from_iter(0..row_count));
        simplex
    }

    /// The positive entries of x as (column, value), for a nonnegative A. Columns with a positive
    /// entry in a row with bᵢ = 0 are omitted, since only rounding can make them positive.
    pub fn solution(&self) -> impl Iterator<Item = (usize, f64)> {
        let ScaledConstraints { rows, column_scales, rhs } = &*self.constraints;
        let is_allowed = move |column: usize| {
            rows.iter().zip(rhs).all(|(row, rhs)| *rhs > 0.0 || row[column] <= 0.0)
        };
        (self.basis.iter().zip(&self.basic_values))
            .filter(move |&(&column, &value)| value > ZERO_TOLERANCE && is_allowed(column))
            .map(|(&column, value)| (column, value * column_scales[column]))
    }

    /// The basic columns.
    pub fn basis(&self) -> &[usize] {
        &self.basis
    }

    /// (column, value) for every basic column.
    pub(super) fn basic_solution(&self) -> impl Iterator<Item = (usize, f64)> {
        let basic = self.basis.iter().zip(&self.basic_values);
        basic.map(|(&column, value)| (column, value * self.constraints.column_scales[column]))
    }

    /// Solves Bᵀy = c_B for the unscaled duals y.
    pub(crate) fn compute_duals(&mut self, costs: &[f64]) -> Vec<f64> {
        self.compute_reduced_costs(costs);
        let duals = self.row_buffer.iter().zip(&self.constraints.rhs);
        duals.map(|(&dual, &rhs)| if rhs > 0.0 { dual / rhs } else { dual }).collect()
    }

    /// Inverts `basis` from scratch, so that later results depend on that list alone. If it is
    /// malformed, singular or infeasible, resets to the identity basis and returns false.
    pub fn set_basis(&mut self, basis: &[usize]) -> bool {
        let row_count = self.constraints.rhs.len();
        let column_count = self.constraints.column_scales.len();
        let is_invertible = basis.len() == row_count
            && basis.iter().all(|&column| column < column_count)
            && self.invert_basis(basis);
        if is_invertible {
            self.compute_basic_values();
            let perturbations = self.constraints.rows.iter().enumerate().map(|(index, row)| {
                PERTURBATION
                    * (1.0 + (index as f64 * std::f64::consts::SQRT_2).fract())
                    * row[index]
            });
            self.perturbed_values.clone_from(&self.basic_values);
            let inverse = self.inverse.chunks(row_count);
            add_linear_combination(&mut self.perturbed_values, inverse, perturbations);
            self.pivots_since_inversion = 0;
        }
        let is_feasible =
            is_invertible && self.basic_values.iter().all(|&value| value > -FEASIBILITY_TOLERANCE);
        if !is_feasible {
            self.set_basis(&Vec::from_iter(0..row_count));
        }
        is_feasible
    }

    /// Solves for c = `costs`. Returns false if the current basis was already optimal.
    /// The SIMD `level` affects speed, never results.
    pub fn maximize(&mut self, costs: &[f64], level: Level) -> bool {
        dispatch!(level, _ => self.run_pivots(costs))
    }

    #[inline(always)]
    fn run_pivots(&mut self, costs: &[f64]) -> bool {
        let tolerance = self.compute_reduced_costs(costs);
        let first = find_positive_argmax(&self.reduced_costs, &self.reduced_costs, |cost, _| cost);
        let Some(mut entering) = first.filter(|&column| self.reduced_costs[column] > tolerance)
        else {
            return false;
        };
        reset_buffer(&mut self.edge_weights, costs.len(), 1.0);
        reset_buffer(&mut self.is_reference, costs.len(), true);
        self.basis.iter().for_each(|&column| self.is_reference[column] = false);
        // Only cycling, caused by rounding, reaches this pivot limit.
        for _ in 0..1000 + 100 * self.basis.len() {
            self.compute_direction(entering);
            match self.select_leaving_position() {
                Some(position) => self.apply_pivot(position, entering),
                None => self.reduced_costs[entering] = 0.0,
            }
            if self.pivots_since_inversion > REINVERSION_INTERVAL + self.basis.len() {
                self.set_basis(&self.basis.clone());
                self.compute_reduced_costs(costs);
            }
            let scale = 1.0 / tolerance;
            let steepest =
                find_positive_argmax(&self.reduced_costs, &self.edge_weights, |cost, weight| {
                    let scaled_cost = if cost > tolerance { cost * scale } else { 0.0 };
                    scaled_cost * scaled_cost / weight
                });
            let Some(steepest) = steepest else { break };
            entering = steepest;
        }
        self.compute_basic_values();
        true
    }

    /// Recomputes `reduced_costs`, leaves the scaled duals in `row_buffer`, and returns the
    /// absolute optimality tolerance.
    #[inline(always)]
    fn compute_reduced_costs(&mut self, costs: &[f64]) -> f64 {
        let scales = &self.constraints.column_scales;
        self.reduced_costs.clear();
        self.reduced_costs.extend(costs.iter().zip(scales).map(|(cost, scale)| cost * scale));
        let max_bits = self.reduced_costs.iter().fold(0, |max, cost| max.max(cost.abs().to_bits()));
        self.position_buffer.clear();
        self.position_buffer.extend(self.basis.iter().map(|&column| self.reduced_costs[column]));
        self.multiply_by_inverse();
        self.constraints.subtract_rows(&mut self.reduced_costs, &self.row_buffer);
        self.basis.iter().for_each(|&column| self.reduced_costs[column] = 0.0);
        (OPTIMALITY_TOLERANCE * f64::from_bits(max_bits)).max(f64::MIN_POSITIVE)
    }

    /// Sets `row_buffer` to B⁻ᵀ × `position_buffer`.
    #[inline(always)]
    fn multiply_by_inverse(&mut self) {
        self.row_buffer.clear();
        for column in self.inverse.chunks(self.basis.len()) {
            self.row_buffer.push(dot(&self.position_buffer, column));
        }
    }

    #[inline(always)]
    fn compute_direction(&mut self, column: usize) {
        reset_buffer(&mut self.direction, self.basis.len(), 0.0);
        let entries = self.constraints.rows.iter().map(|row| row[column]);
        add_linear_combination(&mut self.direction, self.inverse.chunks(self.basis.len()), entries);
    }

    #[inline(always)]
    fn compute_basic_values(&mut self) {
        reset_buffer(&mut self.basic_values, self.basis.len(), 0.0);
        let rhs = self.constraints.rhs.iter().map(|&rhs| f64::from(rhs > 0.0));
        add_linear_combination(&mut self.basic_values, self.inverse.chunks(self.basis.len()), rhs);
    }

    /// Harris's two-pass ratio test: the largest pivot among the ratios near the minimum.
    #[inline(always)]
    fn select_leaving_position(&self) -> Option<usize> {
        let pairs = || self.perturbed_values.iter().zip(&self.direction).enumerate();
        let candidates = || pairs().filter(|(_, (_, pivot))| **pivot > PIVOT_TOLERANCE);
        let max_step = candidates()
            .map(|(_, (value, pivot))| (value.max(0.0) + 10.0 * ZERO_TOLERANCE) / pivot)
            .fold(f64::INFINITY, f64::min);
        candidates()
            .filter(|(_, (value, pivot))| **value <= max_step * **pivot)
            .max_by(|(_, (_, a)), (_, (_, b))| a.total_cmp(b))
            .map(|(position, _)| position)
    }

    /// Makes `entering` basic at `position`, and updates values, reduced costs and edge weights.
    #[inline(always)]
    fn apply_pivot(&mut self, position: usize, entering: usize) {
        let (leaving, pivot) = (self.basis[position], self.direction[position]);
        let (entering_cost, column_count) =
            (self.reduced_costs[entering], self.reduced_costs.len());
        let edge = self.basis.iter().zip(&self.direction);
        for (projected, (&column, entry)) in self.position_buffer.iter_mut().zip(edge) {
            *projected = entry * f64::from(self.is_reference[column]);
        }
        let entering_weight = f64::from(self.is_reference[entering])
            + dot(&self.position_buffer, &self.position_buffer);
        self.multiply_by_inverse();
        reset_buffer(&mut self.edge_products, column_count, 0.0);
        self.constraints.subtract_rows(&mut self.edge_products, &self.row_buffer);

        self.update_inverse(position, entering);
        let step = self.perturbed_values[position].max(0.0) / pivot;
        for (value, entry) in self.perturbed_values.iter_mut().zip(&self.direction) {
            *value -= step * entry;
        }
        self.perturbed_values[position] = step;

        reset_buffer(&mut self.pivot_row, column_count, 0.0);
        self.constraints.subtract_rows(&mut self.pivot_row, &self.row_buffer);
        let columns = self.reduced_costs.iter_mut().zip(&mut self.edge_weights);
        let updates = self.pivot_row.iter().zip(&self.edge_products);
        for ((reduced_cost, weight), (entry, product)) in columns.zip(updates) {
            *reduced_cost += entering_cost * entry;
            *weight =
                (*weight + entry * (entry * entering_weight - 2.0 * product)).max(MIN_EDGE_WEIGHT);
        }
        self.basis.iter().for_each(|&column| self.reduced_costs[column] = 0.0);
        self.edge_weights[leaving] = (entering_weight / (pivot * pivot)).max(MIN_EDGE_WEIGHT);
        self.pivots_since_inversion += 1;
    }

    /// Makes `entering`, whose `direction` is current, basic at `position`. Leaves that row of the
    /// updated B⁻¹ in `row_buffer`.
    #[inline(always)]
    fn update_inverse(&mut self, position: usize, entering: usize) {
        self.row_buffer.clear();
        for column in self.inverse.chunks_mut(self.basis.len()) {
            let is_nonzero = column[position].abs() > ZERO_TOLERANCE;
            let entry = if is_nonzero { column[position] / self.direction[position] } else { 0.0 };
            if is_nonzero {
                add_scaled(column, -entry, &self.direction);
            }
            column[position] = entry;
            self.row_buffer.push(entry);
        }
        self.basis[position] = entering;
    }

    /// Gauss–Jordan inversion with partial pivoting. Returns false if `columns` are singular.
    fn invert_basis(&mut self, columns: &[usize]) -> bool {
        const UNASSIGNED: usize = usize::MAX;
        reset_buffer(&mut self.inverse, columns.len() * columns.len(), 0.0);
        self.inverse.iter_mut().step_by(columns.len() + 1).for_each(|entry| *entry = 1.0);
        reset_buffer(&mut self.basis, columns.len(), UNASSIGNED);
        columns.iter().all(|&column| {
            self.compute_direction(column);
            let pivot = (self.direction.iter().map(|entry| entry.abs()).enumerate())
                .filter(|&(position, magnitude)| {
                    self.basis[position] == UNASSIGNED && magnitude > ZERO_TOLERANCE
                })
                .max_by(|a, b| a.1.total_cmp(&b.1));
            pivot.map(|(position, _)| self.update_inverse(position, column)).is_some()
        })
    }
}

impl ScaledConstraints {
    /// `output -= Aᵀ × multipliers`.
    #[inline(always)]
    fn subtract_rows(&self, output: &mut [f64], multipliers: &[f64]) {
        let negated = multipliers.iter().map(|multiplier| -multiplier);
        add_linear_combination(output, self.rows.iter().map(Vec::as_slice), negated);
    }
}
