//! Payoff tables in a normalised integer form, and exact best responses with a floating-point
//! filter. Both cheap talk and persuasion use them.

use dashu_base::{BitTest, Gcd, UnsignedAbs};
use smallvec::SmallVec;

use crate::Rational;
use crate::numeric::exact::{IBig, UBig, clear_denominators, ratio, to_scaled_float};
use crate::{Result, ensure};

/// One player's payoffs, *reduced* to coprime nonnegative integers with the same best responses.
///
/// The original payoff is `(offset[state] + unit × reduced(action)[state]) / scale`. The reduced
/// payoffs are invariant under positive scaling and under shifts that depend only on the state.
#[derive(Clone, Debug)]
pub(crate) struct Payoffs {
    /// Row-major `[action][state]`.
    reduced: Vec<IBig>,
    /// `reduced / 2^bits`.
    scaled: Vec<f64>,
    pub offset: Vec<IBig>,
    pub unit: IBig,
    pub scale: IBig,
    /// The bit length of the largest reduced payoff.
    pub bits: usize,
}

impl Payoffs {
    /// Reduces the row-major `[action][state]` matrix `table`.
    pub fn new(table: &[Rational], state_count: usize) -> Self {
        let (mut reduced, scale) = clear_denominators(table);
        let find_min = |state| reduced.iter().skip(state).step_by(state_count).min().cloned();
        let offset: Vec<IBig> = (0..state_count).filter_map(find_min).collect();
        for (state, offset) in offset.iter().enumerate().filter(|(_, offset)| !offset.is_zero()) {
            reduced[state..].iter_mut().step_by(state_count).for_each(|value| *value -= offset);
        }
        let gcd = compute_gcd(&reduced);
        if !gcd.is_one() {
            reduced.iter_mut().for_each(|value| *value /= &gcd);
        }
        let bits = reduced.iter().map(BitTest::bit_len).max().unwrap_or(0);
        Self {
            scaled: reduced.iter().map(|value| to_scaled_float(value, bits)).collect(),
            offset,
            unit: gcd.into(),
            scale: scale.into(),
            reduced,
            bits,
        }
    }

    pub fn action_count(&self) -> usize {
        self.reduced.len() / self.offset.len()
    }

    /// The payoff of `action` in `state`, in the game's units.
    pub fn original_payoff(&self, action: usize, state: usize) -> Rational {
        ratio(&self.offset[state] + &self.unit * &self.reduced(action)[state], self.scale.clone())
    }

    /// All reduced payoffs, as a row-major `[action][state]` matrix.
    pub fn table(&self) -> &[IBig] {
        &self.reduced
    }

    /// The reduced payoffs of `action` by state.
    pub fn reduced(&self, action: usize) -> &[IBig] {
        &self.reduced[action * self.offset.len()..][..self.offset.len()]
    }

    /// The reduced payoffs of `action` divided by `2^bits`, which are floats in [0, 1].
    pub fn scaled(&self, action: usize) -> &[f64] {
        &self.scaled[action * self.offset.len()..][..self.offset.len()]
    }

    /// Computes the dot product of `mass` and the reduced payoffs of `action`.
    pub fn compute_expected_payoff(&self, action: usize, mass: &[IBig]) -> IBig {
        let terms = mass.iter().zip(self.reduced(action));
        let terms = terms.filter(|(mass, payoff)| !mass.is_zero() && !payoff.is_zero());
        terms.map(|(mass, payoff)| mass * payoff).sum()
    }

    /// The value of one reduced unit in the game's units.
    pub fn reduced_unit(&self) -> Rational {
        ratio(self.unit.clone(), self.scale.clone())
    }
}

/// Finds the receiver's best action, breaking ties in the sender's favour and then by lowest index.
///
/// `estimate(action)` approximates the receiver's payoff, and may misorder two actions only if
/// their estimates are within `tolerance`. `exact(action)` is `[receiver payoff, sender payoff]`,
/// and is called only if the estimates leave several candidates.
pub(crate) fn find_best_action(
    action_count: usize,
    tolerance: f64,
    estimate: impl Fn(usize) -> f64,
    exact: impl Fn(usize) -> [IBig; 2],
) -> usize {
    let estimates: SmallVec<f64, 32> = (0..action_count).map(estimate).collect();
    let threshold = estimates.iter().copied().fold(f64::MIN, f64::max) - tolerance;
    let mut candidates = (0..action_count)
        .filter(|&action| estimates[action] >= threshold || estimates[action].is_nan());
    match candidates.clone().count() {
        1 => candidates.next(),
        _ => candidates.rev().max_by_key(|&action| exact(action)),
    }
    .expect("action_count is positive")
}

/// Computes the greatest common divisor of `values`, or 1 if all are zero.
pub(crate) fn compute_gcd(values: &[IBig]) -> UBig {
    let mut nonzero = values.iter().filter(|value| !value.is_zero());
    let mut gcd = nonzero.next().map_or(UBig::ONE, |first| first.unsigned_abs());
    for value in nonzero {
        if gcd.is_one() {
            break;
        }
        gcd = gcd.gcd(value);
    }
    gcd
}

/// Checks the shape of `table[action][state]` and flattens it in row-major order. `name` is the
/// parameter that an error names.
pub(crate) fn flatten_table(
    name: &str,
    table: Vec<Vec<Rational>>,
    action_count: usize,
    state_count: usize,
) -> Result<Vec<Rational>> {
    let row_count = table.len();
    ensure!(
        row_count == action_count,
        "{name} has {row_count} rows; expected {action_count}, one for each action"
    );
    for (action, length) in table.iter().map(Vec::len).enumerate() {
        ensure!(
            length == state_count,
            "{name}[{action}] has {length} payoffs; expected {state_count}, one for each state"
        );
    }
    let mut entries = Vec::with_capacity(action_count * state_count);
    table.into_iter().for_each(|row| entries.extend(row));
    Ok(entries)
}
