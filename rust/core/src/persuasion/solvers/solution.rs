//! An optimal scheme and its dual certificate.

use std::collections::BTreeMap;

use super::problem::{Formulation, Problem};
use crate::Rational;
use crate::numeric::exact::IBig;
use crate::persuasion::Game;

/// An optimal scheme, and the dual prices that certify it.
#[derive(Clone, Debug)]
pub struct Solution {
    /// The objective value of the scheme.
    pub value: Rational,
    /// An upper bound on the optimum minus `value`. It is zero except against logit receivers.
    pub gap: Rational,
    /// The scheme, as integers proportional to the joint probabilities, by signal and state.
    pub joint: Vec<Vec<IBig>>,
    /// The actions by signal and type. Ties go to the sender, unless
    /// [`Problem::opposes_sender`].
    pub actions: Vec<Vec<usize>>,
    /// The weights on types. For the robust goal, they are the worst case for the sender.
    pub weights: Vec<Rational>,
    /// The dual price of each state, times `price_denominator`. Their expectation at the prior is
    /// `value` + `gap`. At every belief it is at least the Lagrangian: the objective, plus each
    /// payoff's excess over its floor times that floor's price.
    pub prices: Vec<IBig>,
    /// The common denominator of `prices`.
    pub price_denominator: IBig,
    /// The dual prices of the sender's floor and of the receiver's.
    pub floor_prices: [Rational; 2],
    /// The formulation that was solved.
    pub method: Formulation,
}

impl Solution {
    /// Extends a solution for the types in `support` to all types of `game`, with zero weights.
    pub(super) fn extend_to_all_types(
        &mut self,
        game: &Game,
        problem: &Problem,
        support: &[usize],
    ) {
        for (mass, actions) in self.joint.iter().zip(&mut self.actions) {
            let solved = std::mem::replace(actions, problem.response.select_actions(game, mass));
            support.iter().zip(solved).for_each(|(&index, action)| actions[index] = action);
        }
        let solved = std::mem::replace(&mut self.weights, vec![Rational::ZERO; game.type_count()]);
        support.iter().zip(solved).for_each(|(&index, weight)| self.weights[index] = weight);
    }

    /// Merges the signals that induce the same action profile.
    pub(super) fn merge_signals(&mut self) {
        let mut merged = BTreeMap::new();
        for (actions, mass) in self.actions.drain(..).zip(self.joint.drain(..)) {
            let sum = merged.entry(actions).or_insert_with(|| vec![IBig::ZERO; mass.len()]);
            sum.iter_mut().zip(mass).for_each(|(sum, mass)| *sum += mass);
        }
        (self.actions, self.joint) = merged.into_iter().unzip();
    }
}
