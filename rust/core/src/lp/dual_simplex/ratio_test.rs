//! The long-step (bound-flipping) ratio test, extended to key changes in GUB rows.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use super::{DualSimplex, Float, Status};

/// The dual step that the ratio test selects.
pub(super) struct DualStep<T> {
    pub length: T,
    pub entering: usize,
    /// The variables whose breakpoints it passes: those that leave the artificial bound, and the
    /// new keys of GUB rows.
    pub flipped: Vec<usize>,
}

/// The step length at which the reduced cost of `variable` crosses zero, or that of `reference`.
struct Breakpoint<T> {
    length: T,
    variable: usize,
    /// The variable that has taken over as key of the same GUB row earlier in this step.
    reference: Option<usize>,
}

impl<T: Float> DualSimplex<T> {
    /// Passes breakpoints while the dual objective decreases. Its initial rate of decrease `slope`
    /// is the infeasibility of the leaving variable. Returns `None` if there is no breakpoint.
    pub(super) fn run_ratio_test(
        &self,
        key_positions: &[Option<usize>],
        mut slope: T,
    ) -> Option<DualStep<T>> {
        let is_at_bound = |variable: usize| self.status[variable] == Status::AtArtificialBound;
        // The GUB row whose key `variable` can replace without a pivot.
        let get_keyed_row = |variable: usize| {
            let row = self.variables[variable].gub_row;
            row.filter(|&row| {
                key_positions[row].is_some() && self.status[variable] == Status::AtZero
            })
        };
        // A branchless first pass lists the candidates, which avoids many mispredictions.
        let (mut candidates, mut count) = (vec![0; self.pivot_row.len() + 1], 0);
        for (variable, (rate, status)) in self.pivot_row.iter().zip(&self.status).enumerate() {
            candidates[count] = variable as u32;
            count += usize::from(
                (*rate > self.pivot_tolerance) | (*status == Status::AtArtificialBound),
            );
        }
        // `blocking` is the first breakpoint that cannot be passed.
        let (mut points, mut blocking) = (Vec::new(), None::<Breakpoint<T>>);
        for &variable in &candidates[..count] {
            if let Some(point) = self.compute_breakpoint(variable as usize, None)
                && blocking.as_ref().is_none_or(|blocking| point.length < blocking.length)
            {
                match is_at_bound(point.variable) || get_keyed_row(point.variable).is_some() {
                    true => points.push(point),
                    false => blocking = Some(point),
                }
            }
        }
        points.retain(|point| blocking.as_ref().is_none_or(|last| point.length < last.length));
        points.extend(blocking);
        let (mut queue, mut reached) = (BinaryHeap::from(points), Vec::new());
        let mut new_keys = vec![None; key_positions.len()];
        while let Some(point) = queue.pop().filter(|_| slope > self.tolerance) {
            let Breakpoint { variable, reference, .. } = point;
            let rate = self.pivot_row[variable].abs();
            match get_keyed_row(variable) {
                _ if is_at_bound(variable) => slope.subtract_product(&rate, &self.artificial_bound),
                Some(row) if new_keys[row] != reference => {
                    queue.extend(self.compute_breakpoint(variable, new_keys[row]));
                    continue;
                }
                Some(row) => {
                    let rate =
                        reference.map_or(rate.clone(), |key| rate.subtract(&self.pivot_row[key]));
                    slope.subtract_product(&rate, &self.equations[row].rhs);
                    new_keys[row] = Some(variable);
                }
                None => slope = T::default(),
            }
            reached.push(point);
        }
        let Breakpoint { length, variable: entering, reference } = reached.pop()?;
        if let Some(row) = get_keyed_row(entering) {
            new_keys[row] = reference;
        }
        let passed = reached.iter().map(|point| point.variable);
        let released = passed.filter(|&variable| is_at_bound(variable));
        let flipped = released.chain(new_keys.into_iter().flatten()).collect();
        Some(DualStep { length, entering, flipped })
    }

    /// Returns `None` if `variable` cannot enter the basis, or its pivot is within tolerance of zero.
    #[inline(always)]
    fn compute_breakpoint(
        &self,
        variable: usize,
        reference: Option<usize>,
    ) -> Option<Breakpoint<T>> {
        let get_relative = |values: &[T]| match (self.status[variable], reference) {
            (Status::AtArtificialBound, _) => values[variable].negate(),
            (_, Some(key)) => values[variable].subtract(&values[key]),
            _ => values[variable].clone(),
        };
        let rate = get_relative(&self.pivot_row);
        let is_eligible = rate > self.pivot_tolerance
            && self.status[variable] != Status::Basic
            && !self.variables[variable].is_fixed;
        // Adding the tolerance breaks ties in favor of the larger pivot, as in Harris's test.
        let gap =
            is_eligible.then(|| self.tolerance.subtract(&get_relative(&self.reduced_costs)))?;
        let length =
            if gap.is_negative() { T::default() } else { gap.multiply(&rate.reciprocal()) };
        Some(Breakpoint { length, variable, reference })
    }

    /// Moves each `flipped` variable from the artificial bound to zero, or makes it the key of its
    /// GUB row, and updates the basic values. `rhs_change` is a buffer of zeros, by equation.
    pub(super) fn flip_variables(
        &mut self,
        flipped: &[usize],
        key_positions: &[Option<usize>],
        mut rhs_change: Vec<T>,
    ) {
        for &variable in flipped {
            let row = self.variables[variable]
                .gub_row
                .filter(|_| self.status[variable] == Status::AtZero);
            let Some((row, position)) = row.and_then(|row| Some((row, key_positions[row]?))) else {
                self.subtract_column(&mut rhs_change, variable, &self.artificial_bound.negate());
                self.status[variable] = Status::AtZero;
                continue;
            };
            let old_key = std::mem::replace(&mut self.basis[position], variable);
            self.status.swap(old_key, variable);
            self.variables[variable].edge_weight = self.variables[old_key].edge_weight;
            // The key is the only basic variable of its row, so replacing it is a row operation.
            let old_entries = self.variables[old_key].entries[1..].iter();
            let new_entries = self.variables[variable].entries[1..].iter().cloned();
            let difference: Vec<_> =
                new_entries.chain(old_entries.map(|(row, entry)| (*row, entry.negate()))).collect();
            for (row, entry) in &difference {
                rhs_change[*row].subtract_product(entry, &self.basic_values[position]);
            }
            self.factors.add_row(row, &difference);
            let dual_change = self.reduced_costs[variable].clone();
            for (member, coefficient) in &self.equations[row].terms {
                self.reduced_costs[*member].subtract_product(&dual_change, coefficient);
            }
        }
        if !flipped.is_empty() {
            let changes = self.basic_values.iter_mut().zip(self.factors.solve(rhs_change));
            changes.for_each(|(value, change)| *value = value.add(&change));
        }
    }
}

impl<T: Float> Ord for Breakpoint<T> {
    /// Reverses the order of lengths, so that a max-heap yields the shortest first.
    fn cmp(&self, other: &Self) -> Ordering {
        other.length.partial_cmp(&self.length).unwrap_or(Ordering::Equal)
    }
}

impl<T: Float> PartialOrd for Breakpoint<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T: Float> PartialEq for Breakpoint<T> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl<T: Float> Eq for Breakpoint<T> {}
