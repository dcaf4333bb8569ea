//! Softmax weights under an exponentially falling temperature.

use std::ops::Range;

use crate::numeric::math::{Real, exp};

/// The temperature `initial × exp(−decay × t)`, t periods after the agent's start.
#[derive(Clone, Copy)]
pub(crate) struct Temperature {
    pub initial: f64,
    pub decay: f64,
}

impl Temperature {
    pub const ONE: Self = Self { initial: 1.0, decay: 0.0 };

    /// The floor keeps its reciprocal finite.
    #[inline(always)]
    fn evaluate(self, age: u64) -> f64 {
        (self.initial * exp(-self.decay * age as f64)).max(1e-300)
    }
}

/// The weight formulas of a softmax in one period.
///
/// Slow cooling changes every weight slightly in every period. The weights that a receiver observes
/// are then the product of an *anchor weight*, which is exact at an anchor temperature and lasts
/// many periods, and a cheap *correction*.
#[derive(Clone, Copy)]
pub(crate) struct Softmax {
    temperature: Temperature,
    /// The reciprocal of the current temperature.
    pub precision: f64,
    pub anchor_temperature: f64,
    anchor_precision: f64,
    /// The number of periods between anchors, and the age at the current one.
    anchor_interval: u64,
    anchor_age: u64,
}

impl Softmax {
    pub fn new(temperature: Temperature) -> Self {
        let initial = temperature.evaluate(0);
        // The anchor moves whenever the temperature has fallen by one part in 5,000.
        let is_slow = temperature.decay <= 5e-5;
        Self {
            temperature,
            precision: 1.0 / initial,
            anchor_temperature: initial,
            anchor_precision: 1.0 / initial,
            anchor_interval: if is_slow { (2e-4 / temperature.decay) as u64 } else { 1 },
            anchor_age: 0,
        }
    }

    #[inline(always)]
    pub fn is_cooling(&self) -> bool {
        self.temperature.decay > 0.0
    }

    /// Whether observed weights are anchor weights times corrections.
    #[inline(always)]
    pub fn is_interpolated(&self) -> bool {
        self.is_cooling() && self.anchor_interval > 1
    }

    /// Moves to `age` periods after the agent's start. Returns whether the anchor weights change.
    #[inline(always)]
    pub fn set_age(&mut self, age: u64) -> bool {
        if !self.is_cooling() {
            return false;
        }
        self.precision = 1.0 / self.temperature.evaluate(age);
        if age.wrapping_sub(self.anchor_age) < self.anchor_interval {
            return false;
        }
        self.anchor_age = age - age % self.anchor_interval;
        let temperature = self.temperature.evaluate(self.anchor_age);
        self.anchor_precision = 1.0 / temperature;
        std::mem::replace(&mut self.anchor_temperature, temperature) != temperature
    }

    /// The offset that is subtracted from a row's values. It lies within 16 temperatures of
    /// `max_value`, so no weight overflows, and it is constant while `max_value` moves a little.
    #[inline(always)]
    pub fn compute_reference<T: Real>(&self, max_value: T) -> T {
        const ROUNDER: f64 = 1.5 * (1u64 << 57) as f64;
        let exponent = max_value * self.anchor_precision;
        let rounded = ((exponent + ROUNDER) - ROUNDER) * self.anchor_temperature;
        (exponent * exponent).select_if_less(max_value.broadcast(1e24), rounded, max_value)
    }

    #[inline(always)]
    pub fn compute_anchor_weight<T: Real>(&self, value: T, reference: T) -> T {
        compute_weight(value, reference, self.anchor_precision)
    }

    /// The current weight divided by the anchor weight, from the Taylor series of exp. The relative
    /// error is under 1e-13 for any weight above e⁻¹⁰⁰.
    #[inline(always)]
    pub fn compute_correction<T: Real>(&self, value: T, reference: T) -> T {
        let x = ((value - reference) * (self.precision - self.anchor_precision)).max_scalar(-1.0);
        let square = x * x;
        (x + 1.0) + square * ((x * (1.0 / 6.0) + 0.5) + square * (x * (1.0 / 120.0) + 1.0 / 24.0))
    }

    /// Writes the exact weights of a row of `values` whose maximum is `max_value`.
    #[inline(always)]
    pub fn fill_weights(&self, values: &[f64], max_value: f64, weights: &mut [f64]) {
        fill_weights(values, self.compute_reference(max_value), self.precision, weights);
    }

    /// Writes the anchor weights times their corrections, and returns their sum.
    pub fn fill_corrected_weights(
        self,
        values: &[f64],
        reference: f64,
        anchors: &[f64],
        weights: &mut [f64],
    ) -> f64 {
        for ((weight, &value), anchor) in weights.iter_mut().zip(values).zip(anchors) {
            *weight = self.compute_correction(value, reference) * anchor;
        }
        weights.iter().fold(Self::MIN_TOTAL, |total, weight| total + weight)
    }

    /// The start of a sum of interpolated weights. It keeps the reciprocal finite in padding rows.
    pub const MIN_TOTAL: f64 = 1e-300;
}

#[inline(always)]
fn compute_weight<T: Real>(value: T, reference: T, precision: f64) -> T {
    exp((value - reference) * precision)
}

#[inline(always)]
fn fill_weights(values: &[f64], reference: f64, precision: f64, weights: &mut [f64]) {
    for (weight, &value) in weights.iter_mut().zip(values) {
        *weight = compute_weight(value, reference, precision);
    }
}

/// The entries of a cache that are out of date.
#[derive(Clone, Copy, Default)]
pub(crate) enum Stale {
    None,
    One(usize),
    #[default]
    All,
}

impl Stale {
    #[inline(always)]
    pub fn add(&mut self, index: usize) {
        *self = if matches!(self, Self::None) { Self::One(index) } else { Self::All };
    }

    /// The stale indices among `0..count`, which the caller must refresh.
    #[inline(always)]
    pub fn take_range(&mut self, count: usize) -> Range<usize> {
        match std::mem::replace(self, Self::None) {
            Self::None => 0..0,
            Self::One(index) => index..index + 1,
            Self::All => 0..count,
        }
    }
}

/// Memoizes the anchor weights of one row, so that a period usually costs one exponential.
#[derive(Clone, Default)]
pub(crate) struct AnchorMemo {
    /// The reference and the precision of `weights`.
    scaling: (f64, f64),
    weights: Vec<f64>,
    /// The choices whose values have changed since `weights` were computed.
    pub stale_choices: Stale,
}

impl AnchorMemo {
    /// The anchor weights of `values`, which are the exact weights unless the softmax is cooling.
    #[inline(always)]
    pub fn get_weights(&mut self, softmax: &Softmax, values: &[f64], reference: f64) -> &[f64] {
        let precision = softmax.anchor_precision;
        let is_rescaled =
            std::mem::replace(&mut self.scaling, (reference, precision)) != (reference, precision);
        match std::mem::replace(&mut self.stale_choices, Stale::None) {
            Stale::None if !is_rescaled => {}
            Stale::One(choice) if !is_rescaled => {
                self.weights[choice] = compute_weight(values[choice], reference, precision);
            }
            _ => {
                self.weights.resize(values.len(), 0.0);
                fill_weights(values, reference, precision, &mut self.weights);
            }
        }
        &self.weights
    }
}
