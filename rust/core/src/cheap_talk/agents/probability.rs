//! The probability of one choice, in a form that neither underflows nor needs a logarithm.

use fearless_simd::{Level, dispatch, f64x8, prelude::*};

use super::tabular::sampling::mix_with_uniform;
use crate::numeric::math::{Real, exp};
use crate::numeric::row::{CHUNK_SIZE, specialize_length};

/// The probability exp(`exponent`) / `divisor`, where `exponent` ≤ 0 and `divisor` ≥ 1.
#[derive(Clone, Copy)]
pub(crate) struct ChoiceProbability {
    pub exponent: f64,
    pub divisor: f64,
}

impl ChoiceProbability {
    pub fn new(probability: f64) -> Self {
        Self { exponent: 0.0, divisor: 1.0 / probability }
    }

    pub fn to_float(self) -> f64 {
        exp(self.exponent) / self.divisor
    }

    /// That of a choice whose `intended` probability is mixed with a uniform choice.
    pub fn with_noise(intended: f64, noise: f64, choice_count: usize) -> Self {
        Self::new(mix_with_uniform(intended, noise, choice_count))
    }

    /// That of `choice` under weights exp(`precision` × score). The scores are `values`, except
    /// that `bonus` is added to that of `favoured_choice`.
    #[inline(always)]
    pub fn from_logit(
        level: Level,
        values: &[f64],
        (favoured_choice, bonus): (usize, f64),
        precision: f64,
        choice: usize,
    ) -> Self {
        let (maximum, divisor) = dispatch!(level, simd => {
            specialize_length!(length = values.len() => {
                sum_logit_weights(simd, &values[..length], (favoured_choice, bonus), precision)
            })
        });
        let score = values[choice] + f64::from(choice == favoured_choice) * bonus;
        Self { exponent: (score - maximum) * precision, divisor }
    }
}

/// The scores of the choices from `offset` on, padded with −∞.
#[inline(always)]
fn load_scores<S: Simd>(
    simd: S,
    values: &[f64],
    (favoured_choice, bonus): (usize, f64),
    offset: usize,
) -> f64x8<S> {
    let mut lanes = [f64::NEG_INFINITY; CHUNK_SIZE];
    for (lane, slot) in lanes.iter_mut().enumerate() {
        *slot = values.get(offset + lane).copied().unwrap_or(f64::NEG_INFINITY);
    }
    let scores = f64x8::load_array(simd, lanes);
    if bonus == 0.0 {
        return scores;
    }
    let indices = f64x8::load_array(simd, [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]);
    let favoured_lane = f64::from(favoured_choice as i32 - offset as i32);
    indices.simd_eq(favoured_lane).select(scores + bonus, scores)
}

/// The maximum score, and the sum of the weights relative to its weight.
#[inline(always)]
fn sum_logit_weights<S: Simd>(
    simd: S,
    values: &[f64],
    bonus: (usize, f64),
    precision: f64,
) -> (f64, f64) {
    let (first, chunk_count) =
        (load_scores(simd, values, bonus, 0), values.len().div_ceil(CHUNK_SIZE));
    let mut maxima = first;
    for chunk in 1..chunk_count {
        maxima = maxima.max(load_scores(simd, values, bonus, chunk * CHUNK_SIZE));
    }
    let (low, high) = maxima.split();
    let (low, high) = low.max(high).split();
    let [left, right] = low.max(high).to_array();
    let maximum = left.max_scalar(right);
    let mut totals = exp((first - maximum) * precision);
    for chunk in 1..chunk_count {
        totals += exp((load_scores(simd, values, bonus, chunk * CHUNK_SIZE) - maximum) * precision);
    }
    (maximum, totals.reduce_sum())
}

/// Replaces each of `scores` with exp(`precision` × (score − maximum)).
pub(super) fn fill_logit_weights(level: Level, scores: &mut [f64], precision: f64) {
    let maximum = scores.iter().fold(f64::NEG_INFINITY, |maximum, score| score.max_scalar(maximum));
    dispatch!(level, simd => {
        for chunk in scores.chunks_mut(CHUNK_SIZE) {
            let weights = exp((load_scores(simd, chunk, (0, 0.0), 0) - maximum) * precision);
            let weights = weights.to_array();
            chunk.iter_mut().zip(weights).for_each(|(slot, weight)| *slot = weight);
        }
    });
}
