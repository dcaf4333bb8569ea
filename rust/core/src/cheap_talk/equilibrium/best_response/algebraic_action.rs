//! The receiver's action as an exact algebraic number of degree at most 3, with exact comparisons.

use std::cmp::Ordering;

use dashu_base::{Abs, BitTest, CubicRoot, SquareRoot, UnsignedAbs};

use crate::numeric::exact::{IBig, Rational, ratio};

/// The number (`sum` + z) / `mass`, where z is the only real root of z³ + 3·`variance`·z = `skew`.
///
/// `skew` is nonzero only under fourth-power loss. If it is zero, z is zero and the action is
/// rational.
#[derive(Clone, Debug, PartialEq)]
pub struct AlgebraicAction {
    mass: IBig,
    sum: IBig,
    variance: IBig,
    skew: IBig,
}

impl AlgebraicAction {
    pub fn from_fraction(sum: IBig, mass: IBig) -> Self {
        Self { mass, sum, variance: IBig::ZERO, skew: IBig::ZERO }
    }

    pub fn from_rational(value: Rational) -> Self {
        let (sum, mass) = value.into_parts();
        Self::from_fraction(sum, mass.into())
    }

    /// The minimiser of fourth-power loss, from the sums of weight × stateᵏ for k in 0..=3.
    pub fn from_quartic_moments([mass, sum, squares, cubes]: [IBig; 4]) -> Self {
        let variance = &mass * &squares - &sum * &sum;
        let skew = (&mass * cubes - &sum * squares) * &mass - &sum * &variance * 2u8;
        Self { mass, sum, variance, skew }
    }

    pub fn is_rational(&self) -> bool {
        self.skew.is_zero()
    }

    /// Returns the action exactly if it is rational, and otherwise to within 4 × 2^−`bits`, by
    /// Cardano's formula.
    pub fn approximate(&self, bits: usize) -> Rational {
        if self.is_rational() {
            return ratio(self.sum.clone(), self.mass.clone());
        }
        let discriminant = self.skew.pow(2) + self.variance.pow(3) * 4u8;
        let radical = IBig::from((discriminant.unsigned_abs() << (6 * bits)).sqrt());
        let skew = &self.skew << (3 * bits);
        let cube_root = |doubled: IBig| IBig::from((doubled.unsigned_abs() >> 1).cbrt());
        let offset = cube_root(&radical + &skew) - cube_root(radical - skew);
        ratio((&self.sum << bits) + offset, &self.mass << bits)
    }

    /// Compares two actions exactly.
    pub fn compare(&self, other: &Self) -> Ordering {
        if self.is_rational() && other.is_rational() {
            return (&self.sum * &other.mass).cmp(&(&other.sum * &self.mass));
        }
        if self == other {
            return Ordering::Equal;
        }
        self.compute_sign(other, &Rational::ZERO, 1, &Rational::ZERO, |a, b| a - b)
    }

    /// Compares the midpoint of `self` and `other` with `point`.
    pub fn compare_midpoint(&self, other: &Self, point: &Rational) -> Ordering {
        if self.is_rational() && other.is_rational() {
            let doubled = (&self.sum * &other.mass + &other.sum * &self.mass) * point.denominator();
            return doubled.cmp(&(&self.mass * &other.mass * point.numerator() * 2u8));
        }
        self.compute_sign(other, point, 1, &Rational::ZERO, |a, b| a + b)
    }

    /// Returns the sign of |`self` − `ideal`|^`power` − |`other` − `ideal`|^`power` + `extra_cost`.
    pub fn compare_losses(
        &self,
        other: &Self,
        ideal: &Rational,
        power: usize,
        extra_cost: &Rational,
    ) -> Ordering {
        self.compute_sign(other, ideal, power, extra_cost, |a, b| a.abs() - b.abs())
    }

    /// Returns the sign of D = `extra_cost` + `combine` of both actions' (action − `point`)^`power`.
    ///
    /// D times `scale` is an algebraic integer of degree at most 9. The product of its conjugates
    /// is an integer, so D is zero or at least (scale × height)⁻⁹, where `height` bounds the
    /// conjugates of D. The precision doubles until the sign is certain or passes that bound.
    fn compute_sign(
        &self,
        other: &Self,
        point: &Rational,
        power: usize,
        extra_cost: &Rational,
        combine: impl Fn(Rational, Rational) -> Rational,
    ) -> Ordering {
        let value = |bits| {
            let term = |action: &Self| (action.approximate(bits) - point).pow(power as _);
            combine(term(self), term(other)) + extra_cost
        };
        if self.is_rational() && other.is_rational() {
            return value(0).cmp(&Rational::ZERO);
        }
        let bit_length = |number: &Rational| number.trunc().unsigned_abs().bit_len();
        let magnitude_bits =
            self.bound_bit_length().max(other.bound_bit_length()).max(bit_length(point)) + 2;
        let height = (power * magnitude_bits).max(bit_length(extra_cost)) + 2;
        let denominators = self.mass.bit_len() + other.mass.bit_len();
        let scale = power * (denominators + point.denominator().bit_len())
            + extra_cost.denominator().bit_len();
        let mut precision = 64;
        loop {
            let approximation = value(precision + height + 5);
            if approximation.clone().abs() > ratio(1, IBig::ONE << precision) {
                return approximation.cmp(&Rational::ZERO);
            }
            if precision > 9 * (scale + height) {
                return Ordering::Equal;
            }
            precision *= 2;
        }
    }

    /// The bit length of an upper bound on the magnitude of the action and its complex conjugates.
    fn bound_bit_length(&self) -> usize {
        let root_bits =
            self.variance.bit_len().div_ceil(2).max(self.skew.bit_len().div_ceil(3)) + 2;
        (root_bits.max(self.sum.bit_len()) + 3).saturating_sub(self.mass.bit_len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::exact::to_float;

    fn from_quartic_moments(weights: &[(i64, i64)]) -> AlgebraicAction {
        let sum =
            |power| weights.iter().map(|(state, weight)| weight * state.pow(power)).sum::<i64>();
        AlgebraicAction::from_quartic_moments([0, 1, 2, 3].map(|power| IBig::from(sum(power))))
    }

    #[test]
    fn mirrored_roots_tie_until_perturbed() {
        let (low, high) =
            (from_quartic_moments(&[(0, 1), (1, 2)]), from_quartic_moments(&[(3, 6), (4, 3)]));
        let expected = 1.0 / (1.0 + 0.5f64.cbrt());
        assert!((to_float(&low.approximate(60)) - expected).abs() < 1e-15);
        let (centre, perturbation) = (ratio(2, 1), ratio(1, IBig::ONE << 500));
        assert_eq!(low.compare_midpoint(&high, &centre), Ordering::Equal);
        assert_eq!(low.compare_midpoint(&high, &(&centre + &perturbation)), Ordering::Less);
        assert_eq!(low.compare_losses(&high, &centre, 4, &Rational::ZERO), Ordering::Equal);
        assert_eq!(low.compare_losses(&high, &centre, 4, &perturbation), Ordering::Greater);
    }

    #[test]
    fn skewed_pool_can_have_rational_action() {
        let two = AlgebraicAction::from_fraction(2.into(), 1.into());
        assert_eq!(from_quartic_moments(&[(0, 1), (3, 8)]).compare(&two), Ordering::Equal);
    }
}
