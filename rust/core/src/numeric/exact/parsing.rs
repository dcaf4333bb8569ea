//! Conversion of floats and strings to rationals, with rational reconstruction by continued
//! fractions.

use serde::{Deserialize, Deserializer, de};

use super::{Rational, UBig, ratio, to_float};
use crate::{Error, Result, ensure};

const MAX_SIMPLE_DENOMINATOR: u32 = 10_000;
/// A decimal exponent of `n` needs `n` digits of memory, so its magnitude is bounded.
const MAX_DECIMAL_EXPONENT: u16 = 1000;

/// Converts a finite float to the rational that it most plausibly denotes.
///
/// That is the simplest fraction within 4 ulps whose denominator is at most 10,000, or else the
/// float's shortest decimal representation. So `0.1 + 0.2` is 3/10, and `0.999999999` is not 1.
#[inline]
pub fn from_float(value: f64) -> Result<Rational> {
    ensure!(value.is_finite(), "{value} is not a finite number");
    let parse_decimal =
        || Rational::from_str_decimal(&format!("{value:e}")).expect("a finite float is a decimal");
    Ok(find_simple_fraction(value).unwrap_or_else(parse_decimal))
}

/// Finds the simplest fraction within 4 ulps of `value`, if its denominator is at most 10,000 and
/// `value` is below 2⁵³ in magnitude.
#[inline]
pub fn find_simple_fraction(value: f64) -> Option<Rational> {
    if f64::from(value as i32) == value {
        return Some(Rational::from(value as i32));
    }
    let magnitude = Some(value.abs()).filter(|&magnitude| magnitude < (1u64 << 53) as f64)?;
    let tolerance = 4.0 * (magnitude.next_up() - magnitude);
    if (value - value.round()).abs() <= tolerance {
        return Some(Rational::from(value.round() as i64));
    }
    let fraction = reconstruct_fraction(magnitude, tolerance)?;
    Some(if value < 0.0 { -fraction } else { fraction })
}

/// Finds the simplest fraction within `tolerance`, which is 4 ulps, of the positive `value`, if its
/// denominator is at most [`MAX_SIMPLE_DENOMINATOR`].
fn reconstruct_fraction(value: f64, tolerance: f64) -> Option<Rational> {
    let max_denominator = f64::from(MAX_SIMPLE_DENOMINATOR);
    if value < 0.5 / max_denominator {
        return None;
    }
    if tolerance >= 0.5 / (max_denominator * max_denominator) {
        let to_rational = |float: f64| Rational::try_from(float).expect("the float is finite");
        // `simplest_in` excludes the endpoints, so the radius is increased by 1 ulp.
        let (centre, radius) = (to_rational(value), to_rational(tolerance.next_up()));
        let simplest = Rational::simplest_in(&centre - &radius, centre + radius);
        return (*simplest.denominator() <= UBig::from(MAX_SIMPLE_DENOMINATOR)).then_some(simplest);
    }
    // By Legendre's theorem, a fraction p/q this close is a convergent of the continued fraction.
    // The remainder in Euclid's algorithm is q times its distance from `value` in ulps.
    let (mut dividend, mut remainder) =
        ((4.0 * value / tolerance) as u128, (4.0 / tolerance) as u128);
    let ((mut previous_p, mut p), (mut previous_q, mut q)) = ((0, 1), (1, 0));
    while remainder > 4 * q {
        let term = dividend / remainder;
        (dividend, remainder) = (remainder, dividend - term * remainder);
        (previous_p, p) = (p, previous_p + term * p);
        (previous_q, q) = (q, previous_q + term * q);
        if q > MAX_SIMPLE_DENOMINATOR.into() {
            return None;
        }
    }
    Some(ratio(p, q))
}

/// Parses a decimal or a quotient of decimals, such as `"-0.25"`, `"1e-9"` or `"1/3"`.
pub fn parse(text: &str) -> Result<Rational> {
    let value = match text.split_once('/') {
        None => parse_decimal(text),
        Some((numerator, denominator)) => parse_decimal(denominator)
            .filter(|denominator| !denominator.is_zero())
            .and_then(|denominator| Some(parse_decimal(numerator)? / denominator)),
    };
    value.ok_or_else(|| Error::Invalid(format!("{text:?} is not a number such as 2, 0.25 or 1/3")))
}

fn parse_decimal(text: &str) -> Option<Rational> {
    let text = text.trim();
    let is_exponent_valid = text.split_once(['e', 'E']).is_none_or(|(_, exponent)| {
        exponent.parse::<i16>().is_ok_and(|value| value.unsigned_abs() <= MAX_DECIMAL_EXPONENT)
    });
    let is_valid = is_exponent_valid && text.parse::<f64>().is_ok();
    is_valid.then(|| Rational::from_str_decimal(text).ok()).flatten()
}

/// A rational that deserialises from a number, by [`from_float`], or from a string, by [`parse`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Number(pub Rational);

impl Number {
    /// Rounds to the nearest float.
    pub fn float(&self) -> f64 {
        to_float(&self.0)
    }
}

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum FloatOrString {
            Float(f64),
            String(String),
        }
        match FloatOrString::deserialize(deserializer)? {
            FloatOrString::Float(value) => from_float(value),
            FloatOrString::String(text) => parse(&text),
        }
        .map(Self)
        .map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use dashu_base::Abs;

    use super::*;

    #[test]
    fn from_float_returns_simple_fraction_or_shortest_decimal() {
        for (float, numerator, denominator) in [
            (0.15, 3, 20),
            (1.0 / 3.0, 1, 3),
            (0.1 + 0.2, 3, 10),
            (-2.0 / 7.0, -2, 7),
            (0.999999999, 999_999_999, 1_000_000_000),
            (1e-9, 1, 1_000_000_000),
            (1e17, 100_000_000_000_000_000i64, 1i64),
        ] {
            assert_eq!(from_float(float).unwrap(), ratio(numerator, denominator), "{float}");
        }
    }

    #[test]
    fn from_float_tolerance_is_exactly_four_ulps() {
        let mut rng = crate::numeric::random::Rng::new(0, 0, 0);
        for bits in (1..36).cycle().take(3000) {
            let fraction = ratio(1 + rng.next_below(1 << bits), 1 + rng.next_below(10_000));
            let nearest = to_float(&fraction).to_bits();
            for float in (nearest - 6..=nearest + 6).map(f64::from_bits) {
                let to_rational = |float: f64| Rational::try_from(float).unwrap();
                let tolerance = to_rational(4.0 * (float.next_up() - float));
                let is_near = (to_rational(float) - &fraction).abs() <= tolerance;
                let is_decimal = parse(&float.to_string()).unwrap() == fraction;
                let is_recovered = from_float(-float).unwrap() == -&fraction;
                assert_eq!(is_recovered, is_near || is_decimal, "{float}");
            }
        }
    }

    #[test]
    fn parse_rejects_invalid_strings() {
        assert_eq!(parse(" -1.5 / 3 ").unwrap(), ratio(-1, 2));
        for text in ["", "1/0", "nan", "inf", "1e999999999", "1,5", "1/2/3"] {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
