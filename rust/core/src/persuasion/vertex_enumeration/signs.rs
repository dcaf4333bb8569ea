//! Exact sign tests on a tableau, with a floating-point filter and an integer fallback.

use std::cell::OnceCell;
use std::cmp::Ordering::{self, Equal};

use fearless_simd::{f64x8, prelude::*};

use super::chunk::{LANE_COUNT, Mask};
use super::integer_tableau::IntegerTableau;
use super::polyhedron::Polyhedron;
use super::tableau::Tableau;
use crate::numeric::exact::{IBig, subtract_products};
use crate::numeric::row::iter_set_bits;

/// The lanes whose value is positive, and those whose value is negative.
pub(super) struct SignMasks<M> {
    pub positive: M,
    pub negative: M,
}

/// Answers sign queries about one tableau. A sign is an [`Ordering`] relative to zero.
pub(super) struct SignOracle<'a> {
    pub polyhedron: &'a Polyhedron<'a>,
    pub tableau: &'a Tableau,
    /// Whether the floating-point product of any two entries is exact.
    has_exact_products: bool,
    integer_tableau: OnceCell<Box<IntegerTableau<'a>>>,
}

impl<'a> SignOracle<'a> {
    #[inline(always)]
    pub fn new(polyhedron: &'a Polyhedron, tableau: &'a Tableau) -> Self {
        let has_exact_products =
            tableau.is_exact & (tableau.max_norm * polyhedron.scale < f64::from(1 << 26));
        Self { polyhedron, tableau, has_exact_products, integer_tableau: OnceCell::new() }
    }

    /// The integer tableau, which is built on first use.
    pub fn integer_tableau(&self) -> &IntegerTableau<'a> {
        let build = || Box::new(IntegerTableau::new(self.polyhedron, self.tableau));
        self.integer_tableau.get_or_init(build)
    }

    #[inline(always)]
    pub fn compute_entry_sign(&self, row: usize, column: usize) -> Ordering {
        let (entry, error) = (self.tableau.entry(row, column), self.tableau.error_bound(column));
        self.certify_sign(entry, error)
            .unwrap_or_else(|| self.integer_tableau().entry(row, column).cmp(&IBig::ZERO))
    }

    /// Compares the entries of rows `a` and `b`, which must belong to one class, in `column`.
    fn compare_entries(&self, [a, b]: [usize; 2], column: usize) -> Ordering {
        let difference = self.tableau.entry(a, column) - self.tableau.entry(b, column);
        self.certify_sign(difference, 3.0 * self.tableau.error_bound(column)).unwrap_or_else(|| {
            self.integer_tableau().entry(a, column).cmp(self.integer_tableau().entry(b, column))
        })
    }

    /// Computes the sign of the 2 × 2 minor in rows `a` and `b` and columns `left` and `right`.
    #[inline(always)]
    fn compute_minor_sign(&self, [a, b]: [usize; 2], [left, right]: [usize; 2]) -> Ordering {
        let entry = |row, column| self.tableau.entry(row, column);
        let (p, q, r, s) = (entry(a, left), entry(a, right), entry(b, left), entry(b, right));
        if self.tableau.is_exact {
            let integer = |entry: f64| i128::from((entry * self.polyhedron.scale) as i64);
            return (integer(p) * integer(s)).cmp(&(integer(q) * integer(r)));
        }
        let left_error = self.tableau.error_bound(left);
        let right_error = self.tableau.error_bound(right);
        let error = left_error * (q.abs() + s.abs() + right_error)
            + right_error * (p.abs() + r.abs() + left_error);
        self.certify_sign(p * s - q * r, 2.0 * error).unwrap_or_else(|| {
            let entry = |row, column| self.integer_tableau().entry(row, column);
            subtract_products(entry(a, left), entry(b, right), entry(a, right), entry(b, left))
                .cmp(&IBig::ZERO)
        })
    }

    /// Vectorised [`Self::compute_minor_sign`], with `left` ranging over the `lanes` of `chunk`.
    #[inline(always)]
    pub fn compute_minor_signs<S: Simd>(
        &self,
        simd: S,
        [a, b]: [usize; 2],
        chunk: usize,
        lanes: Mask<S>,
        right: usize,
    ) -> SignMasks<Mask<S>> {
        let (tableau, header) = (self.tableau, &self.tableau.headers[chunk]);
        let (p, r) = (tableau.chunk(chunk)[a].load(simd), tableau.chunk(chunk)[b].load(simd));
        let (q, s) = (tableau.entry(a, right), tableau.entry(b, right));
        let right_error = tableau.error_bound(right);
        let error = header.error_bounds.load(simd)
            * (2.0 * (q.abs() + s.abs() + 2.0 * right_error))
            + header.norms.load(simd) * (4.0 * right_error);
        let minors = p * s - r * q;
        let (positive, negative) = (lanes & minors.simd_gt(error), lanes & minors.simd_lt(-error));
        let uncertain = lanes & !minors.abs().simd_gt(error);
        // With exact products, a minor that is neither positive nor negative is zero.
        if self.has_exact_products || !uncertain.any_true() {
            return SignMasks { positive, negative };
        }
        let resolved = self.resolve_minor_signs([a, b], chunk, uncertain.to_bitmask(), right);
        SignMasks {
            positive: positive | Mask::<S>::from_bitmask(simd, resolved.positive),
            negative: negative | Mask::<S>::from_bitmask(simd, resolved.negative),
        }
    }

    /// The scalar fallback of [`Self::compute_minor_signs`], for the bit set `lanes`.
    #[cold]
    fn resolve_minor_signs(
        &self,
        rows: [usize; 2],
        chunk: usize,
        lanes: u64,
        right: usize,
    ) -> SignMasks<u64> {
        let mut masks = SignMasks { positive: 0, negative: 0 };
        for lane in iter_set_bits(lanes) {
            let sign = self.compute_minor_sign(rows, [chunk * LANE_COUNT + lane, right]);
            masks.positive |= u64::from(sign.is_gt()) << lane;
            masks.negative |= u64::from(sign.is_lt()) << lane;
        }
        masks
    }

    /// Returns the sign of `value`, or `None` if its error bound `error` leaves it undetermined.
    #[inline(always)]
    fn certify_sign(&self, value: f64, error: f64) -> Option<Ordering> {
        let sign = i8::from(value > error) - i8::from(value < -error);
        (sign != 0 || self.tableau.is_exact).then_some(sign.cmp(&0))
    }

    /// Returns the reference of the class of `row` if it is the class's only tight action. Such a
    /// variable has no column.
    #[inline(always)]
    pub fn find_implicit_reference(&self, row: usize) -> Option<usize> {
        let class = self.polyhedron.variables[self.tableau.row_variables[row] as usize].class;
        let tight = self.tableau.tight_actions[class];
        (tight.count == 1).then_some(tight.reference as usize)
    }

    /// The lexicographic ratio test: of two rows with negative entries in `column`, returns the one
    /// that reaches zero first.
    ///
    /// Inequality `i` is relaxed by `εⁱ` for an infinitesimal `ε`, so the rows never tie.
    #[inline(always)]
    pub fn select_min_ratio_row<S: Simd>(
        &self,
        simd: S,
        [a, b]: [usize; 2],
        column: usize,
    ) -> usize {
        let tableau = self.tableau;
        let is_ordered = tableau.row_variables[a] < tableau.row_variables[b];
        let [a, b] = if is_ordered { [a, b] } else { [b, a] };
        let sign = self.compute_minor_sign([a, b], [0, column]);
        if sign != Equal {
            return if sign.is_gt() { a } else { b };
        }
        // The lowest variable whose perturbation distinguishes the rows breaks the tie. Its key is
        // its index, plus 0.5 if its minor is negative.
        let row_variable = tableau.row_variables[a] as usize;
        let mut keys = f64x8::splat(simd, row_variable as f64);
        for (chunk, header) in tableau.headers.iter().enumerate() {
            let variables = header.variables.load(simd);
            let lanes = header.mask_below(simd, row_variable)
                & !variables.simd_eq(tableau.column_variable(column) as f64);
            let SignMasks { positive, negative } =
                self.compute_minor_signs(simd, [a, b], chunk, lanes, column);
            keys = keys.min(positive.select(variables, negative.select(variables + 0.5, keys)));
        }
        let min_key = keys.reduce_min();
        let a_blocks_first = match self.find_implicit_reference(a) {
            Some(reference) if min_key == row_variable as f64 && reference < row_variable => {
                self.find_implicit_reference(b) != Some(reference)
                    || self.compare_entries([a, b], column).is_gt()
            }
            _ => min_key != f64::from(min_key as u32),
        };
        if a_blocks_first { a } else { b }
    }
}
