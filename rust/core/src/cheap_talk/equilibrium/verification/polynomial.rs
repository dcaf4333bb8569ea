//! Polynomials with integer coefficients, and the isolation of their real roots in [0, 1].

use std::cmp::Ordering;
use std::ops::{Add, Mul, Sub};

use crate::numeric::exact::{IBig, Rational, ratio, to_float};

/// A real root: exact if it is a fraction with a small denominator, and otherwise the next float
/// below.
#[derive(Clone, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub struct Root {
    /// The root or its approximation.
    pub value: Rational,
    /// Whether `value` is an approximation.
    pub is_rounded: bool,
}

impl From<Rational> for Root {
    fn from(value: Rational) -> Self {
        Self { value, is_rounded: false }
    }
}

/// The coefficients in ascending order of degree, without trailing zeros.
#[derive(Clone, Debug)]
pub(super) struct Polynomial(Vec<IBig>);

impl Polynomial {
    pub fn new(coefficients: impl IntoIterator<Item = IBig>) -> Self {
        let mut coefficients: Vec<_> = coefficients.into_iter().collect();
        while coefficients.pop_if(|last| last.is_zero()).is_some() {}
        Self(coefficients)
    }

    pub fn is_zero(&self) -> bool {
        self.0.is_empty()
    }

    pub fn scale_by(&self, factor: impl Into<IBig>) -> Self {
        self * &Self::new([factor.into()])
    }

    fn coefficient(&self, power: usize) -> &IBig {
        static ZERO: IBig = IBig::ZERO;
        self.0.get(power).unwrap_or(&ZERO)
    }

    fn evaluate_sign(&self, point: &Rational) -> Ordering {
        let horner = |(sum, scale): (IBig, IBig), coefficient| {
            (sum * point.numerator() + &scale * coefficient, scale * point.denominator())
        };
        self.0.iter().rev().fold((IBig::ZERO, IBig::ONE), horner).0.cmp(&IBig::ZERO)
    }

    /// Returns the roots in the open interval (`low`, `high`) ⊆ [0, 1], ascending.
    ///
    /// The polynomial is monotone between the roots of its derivative. An irrational root of even
    /// multiplicity is not found.
    pub fn find_roots(&self, low: &Rational, high: &Rational) -> Vec<Root> {
        let mut roots = match &self.0[..] {
            [] | [_] => Vec::new(),
            [constant, slope] => vec![ratio(-constant, slope.clone()).into()],
            [_, rest @ ..] => {
                let derivative =
                    Self::new(rest.iter().zip(1u8..).map(|(term, power)| term * power));
                let critical_points =
                    derivative.find_roots(low, high).into_iter().map(|point| point.value);
                let endpoints: Vec<_> = [low.clone()]
                    .into_iter()
                    .chain(critical_points)
                    .chain([high.clone()])
                    .collect();
                endpoints
                    .windows(2)
                    .filter_map(|endpoints| self.bisect_root(&endpoints[0], &endpoints[1]))
                    .collect()
            }
        };
        roots.retain(|root: &Root| *low < root.value && root.value < *high);
        roots
    }

    /// Bisects over the floats for the root in (`low`, `high`], on which the polynomial is
    /// monotone.
    fn bisect_root(&self, low: &Rational, high: &Rational) -> Option<Root> {
        let low_sign = self.evaluate_sign(low);
        match self.evaluate_sign(high) {
            Ordering::Equal => return Some(high.clone().into()),
            high_sign if high_sign == low_sign || low_sign.is_eq() => return None,
            _ => {}
        }
        let exact = |bits| Rational::try_from(f64::from_bits(bits)).expect("the float is finite");
        let is_below_root = |point: Rational| {
            point <= *low || (point < *high && self.evaluate_sign(&point) == low_sign)
        };
        let (mut below, mut above) =
            (to_float(low).to_bits().saturating_sub(1), to_float(high).to_bits() + 1);
        while above - below > 1 {
            let middle = below.midpoint(above);
            if is_below_root(exact(middle)) { below = middle } else { above = middle }
        }
        let simplest = Rational::simplest_in(exact(below), exact(above + 1));
        let approximation = Root { value: exact(below), is_rounded: true };
        Some(if self.evaluate_sign(&simplest).is_eq() { simplest.into() } else { approximation })
    }
}

impl Add for Polynomial {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::new(
            (0..self.0.len().max(other.0.len()))
                .map(|power| self.coefficient(power) + other.coefficient(power)),
        )
    }
}

impl Sub for Polynomial {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.add(other.scale_by(-1))
    }
}

impl Mul for &Polynomial {
    type Output = Polynomial;

    #[expect(clippy::suspicious_arithmetic_impl, reason = "the sums and differences are of powers")]
    fn mul(self, other: Self) -> Polynomial {
        let term = |power| {
            (0..=power)
                .map(|index| self.coefficient(index) * other.coefficient(power - index))
                .sum()
        };
        Polynomial::new((0..self.0.len() + other.0.len()).map(term))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn roots_are_exact_where_rational() {
        let polynomial = |terms: &[i32]| Polynomial::new(terms.iter().map(|&term| term.into()));
        let double_root = &polynomial(&[-1, 3]) * &polynomial(&[-1, 3]);
        let product = &(&double_root * &polynomial(&[-1, 0, 2])) * &polynomial(&[-9, 10]);
        let roots = product.find_roots(&Rational::ZERO, &Rational::ONE);
        assert_eq!(roots.len(), 3);
        assert_eq!((&roots[0], &roots[2]), (&ratio(1, 3).into(), &ratio(9, 10).into()));
        assert!(roots[1].is_rounded && (to_float(&roots[1].value) - 0.5f64.sqrt()).abs() < 2e-16);
    }
}
