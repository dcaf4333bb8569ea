//! Payoffs that decrease with the distance between the action and a player's ideal action.

use std::collections::BTreeMap;

use dashu_base::Abs;
use rustc_hash::FxHashMap;

use super::{PayoffTable, PayoffTables, Points};
use crate::numeric::exact::{Rational, to_float};
use crate::{Result, ensure};

/// A player earns `best_payoff` − `loss_scale` × |action − ideal|^`exponent`. The receiver's ideal
/// is the state, and the sender's is the state plus its bias.
#[derive(Clone, Debug, PartialEq)]
pub struct Distance {
    /// The power of the distance, which is positive.
    pub exponent: Rational,
    /// One bias for all states, or one for each.
    pub biases: Vec<Rational>,
    /// The positive coefficient of the loss.
    pub loss_scale: Rational,
    /// The payoff of the ideal action.
    pub best_payoff: Rational,
}

/// A power of the distance, in floats.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Loss {
    Absolute,
    Quadratic,
    Quartic,
    Power(f64),
}

impl Loss {
    #[inline(always)]
    pub fn evaluate(self, offset: f64) -> f64 {
        match self {
            Self::Absolute => offset.abs(),
            Self::Quadratic => offset * offset,
            Self::Quartic => (offset * offset) * (offset * offset),
            Self::Power(exponent) => libm::pow(offset.abs(), exponent),
        }
    }
}

impl Distance {
    /// Quadratic loss with a constant `bias`.
    pub fn quadratic(bias: Rational) -> Self {
        let (loss_scale, best_payoff) = (Rational::ONE, Rational::ZERO);
        Self { exponent: 2.into(), biases: vec![bias], loss_scale, best_payoff }
    }

    /// The sender's ideal action minus the value of `state`.
    pub fn bias(&self, state: usize) -> &Rational {
        &self.biases[state % self.biases.len()]
    }

    /// The exponent, if it is an integer.
    pub fn integer_exponent(&self) -> Option<usize> {
        self.exponent.is_int().then(|| self.exponent.numerator().try_into().ok()).flatten()
    }

    pub(crate) fn loss(&self) -> Loss {
        match self.integer_exponent() {
            Some(1) => Loss::Absolute,
            Some(2) => Loss::Quadratic,
            Some(4) => Loss::Quartic,
            _ => Loss::Power(to_float(&self.exponent)),
        }
    }

    /// The payoff of an action that differs from the ideal by `offset`.
    pub fn payoff(&self, offset: Rational) -> Rational {
        &self.best_payoff - &self.loss_scale * self.power(offset)
    }

    /// |`offset`|^`exponent`.
    ///
    /// An irrational power is a fraction times a product of roots of primes, and only that product
    /// is rounded, to a float. Distinct such products are linearly independent over the fractions
    /// (Besicovitch, 1940), so sums of powers that are truly equal stay equal.
    pub fn power(&self, offset: Rational) -> Rational {
        let offset = offset.abs();
        if let Some(exponent) = self.integer_exponent().or(offset.is_zero().then_some(1)) {
            return offset.pow(exponent as _);
        }
        let exact = |float: f64| Rational::try_from(float).expect("the game's losses are bounded");
        let (Ok(numerator), Ok(denominator)) =
            (offset.numerator().try_into(), offset.denominator().try_into())
        else {
            return exact(libm::pow(to_float(&offset), to_float(&self.exponent)));
        };
        let mut primes = BTreeMap::new();
        factorize(numerator).for_each(|prime| *primes.entry(prime).or_insert(0) += 1);
        factorize(denominator).for_each(|prime| *primes.entry(prime).or_insert(0) -= 1);
        let (mut fraction, mut roots) = (Rational::ONE, 1.0);
        for (prime, multiplicity) in primes {
            let power = &self.exponent * Rational::from(multiplicity as i64);
            let floor = isize::try_from(power.floor()).expect("the exponent is bounded");
            let factor = Rational::from(prime).pow(floor.unsigned_abs() as _);
            fraction = if floor < 0 { fraction / factor } else { fraction * factor };
            roots *= libm::pow(prime as f64, to_float(&(power - Rational::from(floor))));
        }
        fraction * exact(roots)
    }

    /// Checks that the largest loss neither overflows nor underflows in sums of floats. `actions`
    /// holds the lowest and the highest action, and defaults to the extreme states.
    pub(crate) fn check_range(
        &self,
        states: &Points,
        actions: Option<(&Rational, &Rational)>,
    ) -> Result<()> {
        let [low, high] = [0, states.count() - 1].map(|index| to_float(&states.get(index)));
        let (first, last) =
            actions.map_or((low, high), |range| (to_float(range.0), to_float(range.1)));
        let bias = self.biases.iter().fold(0.0, |max, bias| to_float(bias).abs().max(max));
        let [exponent, scale] = [&self.exponent, &self.loss_scale].map(to_float);
        for offset in [high - low, (last - low).max(high - first).max(high - low) + bias] {
            let power = libm::pow(offset, exponent);
            ensure!(
                [power, scale * power].iter().all(|loss| (1e-50..=1e50).contains(loss)),
                "with loss {exponent} and loss_scale {scale}, the loss at distance {offset} is \
                 {:e}; it must lie in [1e-50, 1e50], so choose other units",
                scale * power
            );
        }
        Ok(())
    }

    /// Tabulates both players' payoffs for finitely many `actions`.
    pub(crate) fn build_tables(&self, states: &Points, actions: &Points) -> PayoffTables {
        let mut cache = FxHashMap::default();
        let mut table = |ideals: Vec<Rational>| {
            let mut payoffs = Vec::with_capacity(actions.count() * ideals.len());
            for action in actions.iter() {
                payoffs.extend(ideals.iter().map(|ideal| {
                    let entry = cache.entry((&action - ideal).abs());
                    entry.or_insert_with_key(|offset| self.payoff(offset.clone())).clone()
                }));
            }
            PayoffTable { state_count: ideals.len(), layers: vec![payoffs] }
        };
        let ideals = states.iter().enumerate().map(|(state, value)| value + self.bias(state));
        PayoffTables { sender: table(ideals.collect()), receiver: table(states.iter().collect()) }
    }
}

/// Yields the prime factors below 1,000 of a positive `number`, and then the remaining cofactor.
fn factorize(mut number: u64) -> impl Iterator<Item = u64> {
    let mut divisor = 2;
    std::iter::from_fn(move || {
        (number > 1).then(|| {
            while !number.is_multiple_of(divisor) {
                divisor = if divisor >= 1000 || divisor * divisor > number {
                    number
                } else {
                    divisor + 1
                };
            }
            number /= divisor;
            divisor
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::exact::ratio;

    #[test]
    fn rounded_powers_preserve_exact_ratios() {
        let loss = Distance { exponent: ratio(3, 2), ..Distance::quadratic(Rational::ZERO) };
        assert_eq!(loss.power(ratio(-4, 9)), ratio(8, 27));
        assert_eq!(loss.power(ratio(18, 1)), loss.power(ratio(1, 2)) * ratio(216, 1));
        assert!((to_float(&loss.power(ratio(10, 7))) - (10f64 / 7.0).powf(1.5)).abs() < 1e-15);
    }
}
