//! A weighted sum of players' payoffs, with integer coefficients for a linear program.

use crate::Rational;
use crate::numeric::exact::{IBig, clear_denominators, divide_to_float, ratio};
use crate::numeric::math::dot;
use crate::payoffs::{Payoffs, compute_gcd};

/// One player's reduced payoffs, evaluated at the action of the type `type_index`.
pub(super) struct Term<'a> {
    pub payoffs: &'a Payoffs,
    pub type_index: usize,
    /// The coefficient of the reduced payoffs.
    pub weight: IBig,
    /// The coefficient of the scaled `f64` payoffs in [`WeightedPayoff::approximate_value`].
    pub float_weight: f64,
}

/// A sum of [`Term`]s, called the *reduced value*. In the game's units, the value at a mass is
/// `unit × reduced value + offsets · mass / offset_denominator`.
pub(super) struct WeightedPayoff<'a> {
    pub terms: Vec<Term<'a>>,
    pub unit: Rational,
    /// By state, the numerator of the part that is independent of the actions.
    pub offsets: Vec<IBig>,
    pub offset_denominator: IBig,
    /// A positive bound on the absolute reduced value at any belief. Dividing by it gives the
    /// *normalized value*, in [−1, 1].
    pub magnitude_bound: IBig,
}

impl<'a> WeightedPayoff<'a> {
    /// The sum of `summands`, each (weight, a player's payoffs, the type whose action counts).
    pub fn new(
        state_count: usize,
        summands: impl IntoIterator<Item = (Rational, &'a Payoffs, usize)>,
    ) -> Self {
        let summands: Vec<_> =
            summands.into_iter().filter(|(weight, ..)| !weight.is_zero()).collect();
        let coefficients = summands.iter().map(|(weight, payoffs, _)| weight / &payoffs.scale);
        let (coefficients, denominator) = clear_denominators(&Vec::from_iter(coefficients));
        let (mut offsets, mut weights) = (vec![IBig::ZERO; state_count], Vec::new());
        for ((_, payoffs, _), coefficient) in summands.iter().zip(coefficients) {
            for (sum, offset) in offsets.iter_mut().zip(&payoffs.offset) {
                *sum += &coefficient * offset;
            }
            weights.push(coefficient * &payoffs.unit);
        }
        let gcd = compute_gcd(&weights);
        let terms = summands.into_iter().zip(weights).map(|((_, payoffs, type_index), weight)| {
            Term { payoffs, type_index, weight: weight / &gcd, float_weight: 0.0 }
        });
        let mut terms: Vec<_> = terms.collect();
        let signed_bound = |term: &Term| &term.weight << term.payoffs.bits;
        let magnitude_bound: IBig =
            terms.iter().map(|term| signed_bound(term) * term.weight.sign()).sum();
        for term in &mut terms {
            term.float_weight = divide_to_float(&signed_bound(term), &magnitude_bound);
        }
        let unit = ratio(gcd, denominator.clone());
        Self { terms, unit, offsets, offset_denominator: denominator.into(), magnitude_bound }
    }

    /// Converts an expected `value` under the mass `prior` from the game's units to reduced ones.
    pub fn to_reduced(&self, value: &Rational, prior: &[IBig]) -> Rational {
        let sum: IBig = self.offsets.iter().zip(prior).map(|(offset, prior)| offset * prior).sum();
        (value - ratio(sum, &self.offset_denominator * prior.iter().sum::<IBig>())) / &self.unit
    }

    /// The reduced value, where `get_payoff` gives each term's reduced payoff.
    pub fn sum_terms(&self, get_payoff: impl Fn(&Term) -> IBig) -> IBig {
        self.terms.iter().map(|term| get_payoff(term) * &term.weight).sum()
    }

    /// The normalized value at `belief`, where `get_action` gives each type's action.
    pub fn approximate_value(&self, get_action: impl Fn(usize) -> usize, belief: &[f64]) -> f64 {
        let values = self.terms.iter().map(|term| {
            term.float_weight * dot(term.payoffs.scaled(get_action(term.type_index)), belief)
        });
        values.sum()
    }
}
