//! The exact fallback for sign tests: tableau rows computed lazily by Bareiss elimination.

use std::cell::OnceCell;

use super::Equation;
use super::polyhedron::Polyhedron;
use super::tableau::Tableau;
use crate::linalg::BareissFactorization;
use crate::numeric::exact::IBig;
use crate::persuasion::Game;

/// One equation of the basis, in terms of the belief.
struct BasisEquation {
    /// The tableau column that relaxes it. Column 0 corresponds to `sum(belief) = 1`.
    column: usize,
    /// The coefficient of each state.
    coefficients: Vec<IBig>,
}

/// The arbitrary-precision counterpart of a floating-point [`Tableau`].
pub(super) struct IntegerTableau<'a> {
    polyhedron: &'a Polyhedron<'a>,
    tableau: &'a Tableau,
    /// The states whose variables have rows.
    support: Vec<usize>,
    /// `sum(belief) = 1`, followed by each tie between an action and its class's reference.
    equations: Vec<BasisEquation>,
    /// The factorisation of `equations` restricted to `support`.
    elimination: BareissFactorization,
    row_cache: Vec<OnceCell<Vec<IBig>>>,
}

impl<'a> IntegerTableau<'a> {
    pub fn new(polyhedron: &'a Polyhedron, tableau: &'a Tableau) -> Self {
        let (game, state_count) = (polyhedron.game, polyhedron.game.state_count());
        let support: Vec<_> = (tableau.row_variables.iter())
            .filter_map(|&variable| {
                (variable as usize).checked_sub(polyhedron.first_state_variable)
            })
            .collect();
        let ties = (tableau.column_variables())
            .map(|variable| build_tie_equation(polyhedron, tableau, variable))
            .enumerate()
            .filter(|(_, [reference, action])| reference != action)
            .map(|(column, tie)| {
                let coefficient = |state| compute_payoff_difference(game, tie, state);
                BasisEquation { column, coefficients: (0..state_count).map(coefficient).collect() }
            });
        let unit_sum = BasisEquation { column: 0, coefficients: vec![IBig::ONE; state_count] };
        let equations: Vec<_> = [unit_sum].into_iter().chain(ties).collect();
        let matrix = equations.iter().map(|equation| {
            support.iter().map(|&state| equation.coefficients[state].clone()).collect()
        });
        let elimination =
            BareissFactorization::new(matrix.collect()).expect("a basis is nonsingular");
        let row_cache = vec![OnceCell::new(); tableau.row_variables.len() + 1];
        Self { polyhedron, tableau, support, equations, elimination, row_cache }
    }

    /// Computes integers proportional to the vertex's belief, by state.
    pub fn compute_mass(&self) -> Vec<IBig> {
        let mut mass = vec![IBig::ZERO; self.polyhedron.game.state_count()];
        let solution = self.elimination.solve(|equation| (equation == 0).into());
        self.support.iter().zip(solution).for_each(|(&state, value)| mass[state] = value);
        mass
    }

    /// The exact entry, up to one positive factor for the row's class and one for the column.
    #[cold]
    pub fn entry(&self, row: usize, column: usize) -> &IBig {
        &self.row_cache[row].get_or_init(|| self.compute_row(row))[column]
    }

    /// The tight variables of which the sender's payoff from `first` minus that from `second` is a
    /// linear combination, given that this difference is zero at the vertex.
    pub fn find_tie_variables(&self, [first, second]: [usize; 2]) -> Vec<u32> {
        let sender = &self.polyhedron.game.sender;
        let difference =
            |state: usize| &sender.reduced(first)[state] - &sender.reduced(second)[state];
        (self.tableau.column_variables().zip(self.expand_linear_form(difference, None)))
            .filter(|(_, entry)| !entry.is_zero())
            .map(|(variable, _)| variable as u32)
            .collect()
    }

    /// The entries of `row`, by column.
    fn compute_row(&self, row: usize) -> Vec<IBig> {
        let Self { polyhedron, tableau, .. } = self;
        let (null, first_state) = (polyhedron.null_variable(), polyhedron.first_state_variable);
        // The objective row has no variable.
        let row_variable = tableau.row_variables.get(row).map_or(null, |&index| index as usize);
        let coefficient = |state: usize| match row_variable {
            _ if row_variable == null => state.into(),
            _ if row_variable >= first_state => (row_variable == first_state + state).into(),
            _ => {
                let tie = build_tie_equation(polyhedron, tableau, row_variable);
                compute_payoff_difference(polyhedron.game, tie, state)
            }
        };
        self.expand_linear_form(coefficient, Some(polyhedron.variables[row_variable].class))
    }

    /// Expresses the linear form with `coefficient(state)` as a combination of the basis equations,
    /// by column. If it is the slack of an action, `slack_class` is that action's class.
    fn expand_linear_form(
        &self,
        coefficient: impl Fn(usize) -> IBig,
        slack_class: Option<usize>,
    ) -> Vec<IBig> {
        let Self { polyhedron, tableau, support, equations, elimination, .. } = self;
        let (null, first_state) = (polyhedron.null_variable(), polyhedron.first_state_variable);
        let weights = elimination.solve_transposed(|index| coefficient(support[index]));
        let terms = || equations.iter().zip(&weights);
        let class = |variable: usize| polyhedron.variables[variable].class;
        let compute_entry = |(column, variable): (usize, usize)| {
            if let Some((_, weight)) = terms().find(|(equation, _)| equation.column == column) {
                return weight.clone();
            }
            match variable.checked_sub(first_state) {
                _ if variable == null => IBig::ZERO,
                Some(state) => {
                    let combination: IBig = terms()
                        .map(|(equation, weight)| &equation.coefficients[state] * weight)
                        .sum();
                    coefficient(state) * &elimination.denominator - combination
                }
                // `variable` is a reference. Raising its slack raises every slack of its class.
                None => {
                    let class_ties = terms().filter(|(equation, _)| {
                        class(tableau.column_variable(equation.column)) == class(variable)
                    });
                    &elimination.denominator * u8::from(slack_class == Some(class(variable)))
                        - class_ties.map(|(_, weight)| weight).sum::<IBig>()
                }
            }
        };
        tableau.column_variables().enumerate().map(compute_entry).collect()
    }
}

/// Returns the tie between `variable` and the reference action of its class.
///
/// The two halves are equal unless `variable` is an action other than the reference.
#[inline(always)]
pub(super) fn build_tie_equation(
    polyhedron: &Polyhedron,
    tableau: &Tableau,
    variable: usize,
) -> Equation {
    let variable = &polyhedron.variables[variable];
    let reference = tableau.tight_actions[variable.class].reference;
    [polyhedron.variables[reference as usize].payoff_row, variable.payoff_row]
}

/// Computes the reduced payoff of the first action of `tie` minus that of the second, in `state`.
pub(super) fn compute_payoff_difference(game: &Game, tie: Equation, state: usize) -> IBig {
    let action_count = game.action_count() as u32;
    let [first, second] = tie.map(|payoff_row| {
        let (type_index, action) = (payoff_row / action_count, payoff_row % action_count);
        &game.receivers[type_index as usize].reduced(action as usize)[state]
    });
    first - second
}
