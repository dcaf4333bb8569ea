//! Prefix sums of the prior, which give the mass and the moments of any pool of states.

use std::ops::{Add, Range};
use std::sync::{Arc, OnceLock};

use crate::cheap_talk::Game;
use crate::cheap_talk::game::Points;
use crate::numeric::exact::{self, IBig, Rational, UBig, ratio, to_float};

/// The coordinates of the K states, rescaled to span [0, K − 1].
#[derive(Debug)]
pub struct StateGrid {
    pub points: Vec<f64>,
    numerators: Vec<IBig>,
    pub denominator: IBig,
}

impl StateGrid {
    fn new(values: &Points) -> Self {
        let ((offsets, step_count), gap_count) =
            (values.to_integer_offsets(), UBig::from(values.count() - 1));
        let (factor, denominator) = ratio(gap_count, step_count).into_parts();
        let numerators: Vec<_> = offsets.into_iter().map(|offset| offset * &factor).collect();
        let denominator = denominator.into();
        let points = numerators
            .iter()
            .map(|numerator| exact::divide_to_float(numerator, &denominator))
            .collect();
        Self { points, numerators, denominator }
    }

    pub fn exact_point(&self, state: usize) -> Rational {
        ratio(self.numerators[state].clone(), self.denominator.clone())
    }
}

/// A sequence of states in which each pool is an index range, ascending within the pool.
///
/// Under a mixed policy a state has an entry in several pools, each with part of its probability.
#[derive(Debug)]
pub struct PrefixSums {
    pub grid: Arc<StateGrid>,
    pub states: Vec<usize>,
    /// The coordinate of each entry's state.
    pub points: Vec<f64>,
    pub probabilities: Vec<f64>,
    /// Integers proportional to `probabilities`.
    pub weights: Vec<IBig>,
    cumulative_mass: Vec<f64>,
    /// Prefix sums of weight × pointᵏ for k in 0..=3, built when a float comparison is first
    /// inconclusive.
    powers: [OnceLock<Vec<IBig>>; 4],
}

impl PrefixSums {
    /// The states of positive probability, ascending.
    pub fn support(game: &Game) -> Self {
        let (prior, grid) = (game.prior(), Arc::new(StateGrid::new(game.state_values())));
        let weights = exact::clear_denominators(prior).0.into_iter().enumerate();
        let positive = weights.filter(|(_, weight)| !weight.is_zero());
        Self::new(grid, positive.map(|(state, weight)| (state, to_float(&prior[state]), weight)))
    }

    /// Takes the state, the probability and the integer weight of each entry.
    pub fn new(grid: Arc<StateGrid>, entries: impl Iterator<Item = (usize, f64, IBig)>) -> Self {
        let (states, probabilities, weights): (Vec<usize>, Vec<_>, _) = entries.collect();
        let points = states.iter().map(|&state| grid.points[state]).collect();
        let cumulative_mass = accumulate(probabilities.iter().copied());
        Self {
            grid,
            states,
            points,
            probabilities,
            weights,
            cumulative_mass,
            powers: Default::default(),
        }
    }

    /// The range of all entries.
    pub fn indices(&self) -> Range<usize> {
        0..self.states.len()
    }

    /// The probability of a pool, with an absolute error of one rounding for each state.
    pub fn mass(&self, pool: Range<usize>) -> f64 {
        self.cumulative_mass[pool.end] - self.cumulative_mass[pool.start]
    }

    /// The sum of integer weight × point^`power` over a pool, times the cube of the grid's
    /// denominator.
    pub fn sum_powers(&self, pool: Range<usize>, power: usize) -> IBig {
        let sums = self.powers[power].get_or_init(|| {
            let StateGrid { numerators, denominator, .. } = &*self.grid;
            let scale = denominator.pow(3 - power);
            let terms = self.states.iter().zip(&self.weights);
            accumulate(terms.map(|(&state, weight)| weight * numerators[state].pow(power) * &scale))
        });
        &sums[pool.end] - &sums[pool.start]
    }

    /// Returns the subrange of `pool` whose states are at most `state`.
    pub fn truncate_pool(&self, pool: Range<usize>, state: usize) -> Range<usize> {
        let start = pool.start;
        start..start + self.states[pool].partition_point(|&member| member <= state)
    }

    /// Returns the moments of `pool` about `origin`.
    pub fn compute_moments(&self, pool: Range<usize>, origin: f64) -> Moments {
        let mut moments = Moments { origin, sums: [0.0; 5] };
        pool.for_each(|index| moments.add(self.points[index], self.probabilities[index]));
        moments
    }
}

/// Returns the sums of the first 0, 1, 2, … terms.
pub fn accumulate<T>(terms: impl ExactSizeIterator<Item = T>) -> Vec<T>
where
    T: Default + for<'a> Add<&'a T, Output = T>,
{
    let mut sums = Vec::with_capacity(terms.len() + 1);
    sums.push(T::default());
    terms.enumerate().for_each(|(index, term)| sums.push(term + &sums[index]));
    sums
}

/// Sums of probability × (point − `origin`)ᵏ for k in 0..=4. An `origin` near the points limits
/// cancellation.
#[derive(Clone, Copy, Debug)]
pub struct Moments {
    pub origin: f64,
    pub sums: [f64; 5],
}

impl Moments {
    pub fn add(&mut self, point: f64, probability: f64) {
        let mut term = probability;
        for sum in &mut self.sums {
            *sum += term;
            term *= point - self.origin;
        }
    }

    /// Returns the moments about a new `origin`, by a Taylor shift.
    pub fn shift_origin(&self, origin: f64) -> Self {
        let mut sums = self.sums;
        for lowest in 1..5 {
            for power in (lowest..5).rev() {
                sums[power] += (self.origin - origin) * sums[power - 1];
            }
        }
        Self { origin, sums }
    }
}
