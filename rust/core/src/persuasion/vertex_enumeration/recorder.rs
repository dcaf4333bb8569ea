//! Converts a basis to a posterior: its belief, each type's action and the sender's payoffs.

use std::cmp::Ordering::{self, Equal};

use fearless_simd::{f64x8, prelude::*};

use super::chunk::LANE_COUNT;
use super::integer_tableau::build_tie_equation;
use super::polyhedron::SenderPayoffs;
use super::signs::SignOracle;
use super::tableau::MAX_EXACT_ENTRY;
use super::{Equation, MAX_BELIEF_ERROR, Posteriors, UNIT_SUM};
use crate::numeric::exact::normalise_to_floats;
use crate::numeric::row::iter_set_bits;

/// The reusable buffers for recording one vertex.
#[derive(Default)]
pub(super) struct VertexRecorder {
    /// The variables that have rows but are zero at the vertex, which is then degenerate.
    degenerate_variables: Vec<usize>,
    /// `(state, probability × denominator)` for each state whose variable has a row.
    belief: Vec<(usize, f64)>,
    denominator: f64,
    /// The sender's expected payoffs by action chunk. `scaled` is multiplied by `denominator`.
    sender_payoffs: Vec<SenderPayoffs>,
    /// Two scaled payoffs that differ by at least this much are correctly ordered.
    tolerance: f64,
    /// The action of each class.
    selected_actions: Vec<usize>,
    /// [`UNIT_SUM`], followed by each tie.
    equations: Vec<Equation>,
}

impl VertexRecorder {
    /// Appends the vertex to `posteriors`, unless it is a pure belief or this is not its canonical
    /// basis. `lower_bounds` has a lower bound on the value of each row.
    #[inline(always)]
    pub fn record_vertex<S: Simd>(
        &mut self,
        simd: S,
        signs: &SignOracle,
        lower_bounds: &[f64],
        posteriors: &mut Posteriors,
    ) {
        let SignOracle { polyhedron, tableau, .. } = signs;
        let first_state = polyhedron.first_state_variable;
        let mut is_accurate = tableau.is_belief_accurate(polyhedron);
        self.degenerate_variables.clear();
        if lower_bounds.iter().fold(false, |any, &bound| any | (bound == 0.0)) {
            for row in (0..lower_bounds.len()).filter(|&row| lower_bounds[row] == 0.0) {
                if signs.compute_entry_sign(row, 0) != Equal {
                    is_accurate = false;
                } else if can_replace_lower_variable(signs, row) {
                    return;
                } else {
                    self.degenerate_variables.push(tableau.row_variables[row] as usize);
                }
            }
        }
        // Branchless compaction: every row is written, but only a state's row advances the index.
        self.belief.resize(lower_bounds.len(), (0, 0.0));
        let (belief, mut support_size) = (&mut self.belief[..], 0);
        for (&variable, entries) in tableau.row_variables.iter().zip(tableau.chunk(0)) {
            belief[support_size] = ((variable as usize).wrapping_sub(first_state), entries.0[0]);
            support_size += usize::from(variable as usize >= first_state);
        }
        self.belief.truncate(support_size);
        self.denominator = if is_accurate { tableau.denominator } else { 1.0 };
        if !is_accurate {
            let belief = normalise_to_floats(&signs.integer_tableau().compute_mass());
            self.belief.iter_mut().for_each(|(state, mass)| *mass = belief[*state]);
        }
        for &variable in &self.degenerate_variables {
            let entry = self.belief.iter_mut().find(|(state, _)| first_state + state == variable);
            if let Some((_, mass)) = entry {
                *mass = 0.0;
                support_size -= 1;
            }
        }
        if support_size > 1 {
            self.compute_sender_payoffs(simd, signs);
            self.select_actions(simd, signs);
            self.append_posterior(signs, posteriors);
        }
    }

    #[inline(always)]
    fn compute_sender_payoffs<S: Simd>(&mut self, simd: S, signs: &SignOracle) {
        let game = signs.polyhedron.game;
        self.sender_payoffs.resize(game.action_count().div_ceil(LANE_COUNT), Default::default());
        let payoff_rows = signs.polyhedron.sender_payoffs.chunks_exact(game.state_count());
        for (expected, by_state) in self.sender_payoffs.iter_mut().zip(payoff_rows) {
            let [mut scaled, mut original] = [f64x8::splat(simd, 0.0); 2];
            for &(state, mass) in &self.belief {
                scaled += by_state[state].scaled.load(simd) * mass;
                original += by_state[state].original.load(simd) * mass;
            }
            expected.scaled.store(scaled);
            expected.original.store(original / self.denominator);
        }
        let is_exact = game.sender.bits < 49
            && self.denominator * ((1u64 << game.sender.bits) as f64) < MAX_EXACT_ENTRY
            && signs.tableau.is_exact;
        self.tolerance = if is_exact { 0.0 } else { 4.0 * MAX_BELIEF_ERROR * self.denominator };
    }

    /// Selects the sender-preferred best response of each class, and collects the tie equations.
    #[inline(always)]
    fn select_actions<S: Simd>(&mut self, simd: S, signs: &SignOracle) {
        let SignOracle { polyhedron, tableau, .. } = signs;
        self.selected_actions.resize(tableau.tight_actions.len(), 0);
        for (class, tight) in tableau.tight_actions.iter().enumerate() {
            self.selected_actions[class] = polyhedron.variables[tight.reference as usize].action;
            self.consider_dominated_actions(signs, tight.reference as usize);
        }
        self.equations.resize(tableau.row_variables.len() + 1, UNIT_SUM);
        let mut equation_count = 1;
        for (chunk, header) in tableau.headers.iter().enumerate() {
            let action_lanes = header.mask_below(simd, polyhedron.first_state_variable);
            for lane in iter_set_bits(action_lanes.to_bitmask()) {
                let variable = tableau.column_variable(chunk * LANE_COUNT + lane);
                self.consider_variable(signs, variable);
                let [reference, action] = build_tie_equation(polyhedron, tableau, variable);
                self.equations[equation_count] = [reference, action];
                equation_count += usize::from(reference != action);
            }
        }
        for index in 0..self.degenerate_variables.len() {
            self.consider_variable(signs, self.degenerate_variables[index]);
        }
    }

    /// Considers every action that is a best response because `variable` is zero.
    #[inline(always)]
    fn consider_variable(&mut self, signs: &SignOracle, variable: usize) {
        let tight = &signs.polyhedron.variables[variable];
        self.consider_action(signs, tight.class, tight.action);
        self.consider_dominated_actions(signs, variable);
    }

    /// Considers the dominated actions of `variable` that tie with it on the belief's support.
    #[inline(always)]
    fn consider_dominated_actions(&mut self, signs: &SignOracle, variable: usize) {
        let polyhedron = signs.polyhedron;
        let dominant = &polyhedron.variables[variable];
        for &action in &dominant.dominated_actions {
            let receiver = polyhedron.receiver(&polyhedron.classes[dominant.class]);
            let (payoffs, best) = (receiver.scaled(action), receiver.scaled(dominant.action));
            if self.belief.iter().all(|&(state, _)| {
                payoffs[state] == best[state]
                    || self
                        .degenerate_variables
                        .contains(&(polyhedron.first_state_variable + state))
            }) {
                self.consider_action(signs, dominant.class, action);
            }
        }
    }

    /// Selects `action` for `class` if the sender prefers it to the current selection, or is
    /// indifferent and its index is lower.
    #[inline(always)]
    fn consider_action(&mut self, signs: &SignOracle, class: usize, action: usize) {
        let current = self.selected_actions[class];
        let payoff =
            |action: usize| self.sender_payoffs[action / LANE_COUNT].scaled.0[action % LANE_COUNT];
        let difference = payoff(action) - payoff(current);
        let mut is_better = (difference > 0.0) | (difference == 0.0) & (action < current);
        if (difference.abs() < self.tolerance) & (action != current) {
            let order = self.compare_payoffs_exactly(signs, action, current);
            is_better = order.then(current.cmp(&action)).is_gt();
        }
        self.selected_actions[class] = std::hint::select_unpredictable(is_better, action, current);
    }

    /// Compares the sender's expected payoffs from actions `first` and `second` exactly.
    #[cold]
    fn compare_payoffs_exactly(&self, signs: &SignOracle, first: usize, second: usize) -> Ordering {
        let (sender, implied_ties) =
            (&signs.polyhedron.game.sender, &signs.polyhedron.implied_ties);
        let actions = [first.min(second), first.max(second)];
        let is_zero = |variable: u32| {
            !signs.tableau.row_variables.contains(&variable)
                || self.degenerate_variables.contains(&(variable as usize))
        };
        if implied_ties.contains(actions, is_zero) {
            return Equal;
        }
        let is_equal = |state: usize| sender.reduced(first)[state] == sender.reduced(second)[state];
        if self.belief.iter().all(|&(state, _)| is_equal(state)) {
            return Equal;
        }
        let mass = signs.integer_tableau().compute_mass();
        let payoff = |action| sender.compute_expected_payoff(action, &mass);
        let order = payoff(first).cmp(&payoff(second));
        if order == Equal {
            implied_ties.insert(actions, || signs.integer_tableau().find_tie_variables(actions));
        }
        order
    }

    #[inline(always)]
    fn append_posterior(&self, signs: &SignOracle, posteriors: &mut Posteriors) {
        let slot = posteriors.append_slot();
        for (&(state, mass), &equation) in self.belief.iter().zip(&self.equations) {
            (slot.belief[state], slot.equations[state]) = (mass / self.denominator, equation);
        }
        for (class, &action) in signs.polyhedron.classes.iter().zip(&self.selected_actions) {
            for &type_index in &class.types {
                slot.actions[type_index] = action as u32;
                slot.payoffs[type_index] =
                    self.sender_payoffs[action / LANE_COUNT].original.0[action % LANE_COUNT];
            }
        }
    }
}

/// Whether the variable of the degenerate `row` can be exchanged for a tight variable of lower
/// index. Exactly one basis of each vertex, its canonical basis, has no such row.
fn can_replace_lower_variable(signs: &SignOracle, row: usize) -> bool {
    let row_variable = signs.tableau.row_variables[row] as usize;
    signs.find_implicit_reference(row).is_some_and(|reference| reference < row_variable)
        || signs.tableau.column_variables().enumerate().any(|(column, variable)| {
            variable < row_variable && signs.compute_entry_sign(row, column) != Equal
        })
}
