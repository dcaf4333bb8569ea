//! Arbitrary-precision integers and rationals: float conversion, common denominators and validation
//! of probability distributions.

mod parsing;

use dashu_base::{Abs, BitTest, Gcd, Sign};
pub use dashu_int::{IBig, UBig};
pub use dashu_ratio::RBig as Rational;
pub use parsing::{Number, find_simple_fraction, from_float, parse};

use crate::{Error, Result, ensure};

/// Probabilities whose sum is within this distance of 1 are rescaled to sum to exactly 1.
const SUM_TOLERANCE: f64 = 1e-9;
/// Upper bound on the size of a table over its common denominator: 256 MiB.
const MAX_TABLE_BITS: usize = 1 << 31;

/// The fraction `numerator / denominator`.
///
/// # Panics
///
/// Panics if `denominator` is zero.
pub fn ratio(numerator: impl Into<IBig>, denominator: impl Into<IBig>) -> Rational {
    Rational::from_parts_signed(numerator.into(), denominator.into())
}

/// Computes `a × b − c × d`, in `i128` if all operands fit in `i64`.
#[inline]
pub(crate) fn subtract_products(a: &IBig, b: &IBig, c: &IBig, d: &IBig) -> IBig {
    let narrow = |value: &IBig| i64::try_from(value).ok().map(i128::from);
    let fast_path = || (narrow(a)? * narrow(b)?).checked_sub(narrow(c)? * narrow(d)?);
    fast_path().map_or_else(|| a * b - c * d, IBig::from)
}

/// Rounds `value` to the nearest float.
pub fn to_float(value: &Rational) -> f64 {
    match (i32::try_from(value.numerator()), u32::try_from(value.denominator())) {
        (Ok(numerator), Ok(denominator)) => f64::from(numerator) / f64::from(denominator),
        _ => value.to_f64().value(),
    }
}

/// Returns `(significand, exponent)` such that `value ≈ significand × 2^exponent`.
fn split_significand(value: &IBig) -> (f64, i32) {
    if let Ok(small) = i64::try_from(value) {
        return (small as f64, 0);
    }
    let exponent = value.bit_len() - 62;
    (i64::try_from(value >> exponent).expect("62 bits fit in i64") as f64, exponent as i32)
}

/// Computes `value / 2^bits` to within 1 ulp.
pub fn to_scaled_float(value: &IBig, bits: usize) -> f64 {
    let (significand, exponent) = split_significand(value);
    libm::scalbn(significand, exponent - bits as i32)
}

/// Computes `numerator / denominator` to within 2 ulps, correctly rounded if both are below 2⁵³.
pub fn divide_to_float(numerator: &IBig, denominator: &IBig) -> f64 {
    let (dividend, dividend_exponent) = split_significand(numerator);
    let (divisor, divisor_exponent) = split_significand(denominator);
    match dividend_exponent - divisor_exponent {
        0 => dividend / divisor,
        exponent => libm::scalbn(dividend / divisor, exponent),
    }
}

/// Divides each of `values` by their sum, with the accuracy of [`divide_to_float`].
pub fn normalise_to_floats(values: &[IBig]) -> Vec<f64> {
    let total = values.iter().sum();
    values.iter().map(|value| divide_to_float(value, &total)).collect()
}

/// Checks that `values` are nonnegative and sum to within 1e-9 of 1, and rescales them to sum to
/// exactly 1. `name` is the parameter that an error names.
pub fn validate_distribution(name: &str, values: Vec<Rational>) -> Result<Vec<Rational>> {
    if let Some(index) = values.iter().position(|value| value.sign() == Sign::Negative) {
        let value = to_float(&values[index]);
        return Err(Error::Invalid(format!("{name}[{index}] is {value}; it must not be negative")));
    }
    let (numerators, denominator) = clear_denominators_checked(name, &values, values.len())?;
    let total: IBig = numerators.iter().sum();
    let sum = ratio(total.clone(), denominator);
    let error = to_float(&(&sum - Rational::ONE).abs());
    ensure!(error <= SUM_TOLERANCE, "{name} sums to {}; it must sum to 1", to_float(&sum));
    Ok(if sum.is_one() {
        values
    } else {
        numerators.into_iter().map(|numerator| ratio(numerator, total.clone())).collect()
    })
}

/// Returns the numerators of `values` over their least common denominator, and that denominator.
pub fn clear_denominators(values: &[Rational]) -> (Vec<IBig>, UBig) {
    clear_denominators_checked("", values, 0).expect("an entry_count of 0 disables the limit")
}

/// [`clear_denominators`] with a memory limit.
///
/// # Errors
///
/// Returns [`Error::Limit`], naming the parameter `name`, if `entry_count` integers as long as the
/// denominator would exceed 256 MiB.
pub fn clear_denominators_checked(
    name: &str,
    values: &[Rational],
    entry_count: usize,
) -> Result<(Vec<IBig>, UBig)> {
    let denominator = compute_common_denominator(name, values, entry_count)?;
    let numerators = values.iter().map(|value| match *value.denominator() == denominator {
        true => value.numerator().clone(),
        false => value.numerator() * (&denominator / value.denominator()),
    });
    Ok((numerators.collect(), denominator))
}

/// Computes the least common denominator of `values`, with the memory limit of
/// [`clear_denominators_checked`].
pub(crate) fn compute_common_denominator<'a>(
    name: &str,
    values: impl IntoIterator<Item = &'a Rational>,
    entry_count: usize,
) -> Result<UBig> {
    let mut lcm = UBig::ONE;
    let denominators = values.into_iter().map(Rational::denominator);
    for denominator in denominators.filter(|denominator| !denominator.is_one()) {
        let remainder = &lcm % denominator;
        if !remainder.is_zero() {
            lcm *= denominator / remainder.gcd(denominator);
        }
        if lcm.bit_len().saturating_mul(entry_count) > MAX_TABLE_BITS {
            return Err(Error::Limit(format!(
                "{name} would take over 256 MiB with a common denominator; round the numbers"
            )));
        }
    }
    Ok(lcm)
}
