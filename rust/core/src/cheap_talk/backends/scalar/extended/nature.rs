//! Draws the state and the private signals of an extended game.

use crate::cheap_talk::game::StochasticMatrix;
use crate::cheap_talk::random::{RandomBits, RngFactory};
use crate::numeric::exact::{IBig, Rational, clear_denominators};
use crate::numeric::random::Rng;

/// Samples a row of a stochastic matrix by inverting its distribution function.
pub(super) struct RowSampler {
    /// The cumulative probabilities times 2³², rounded up, by state.
    thresholds: Vec<Vec<u64>>,
}

impl RowSampler {
    pub fn new(matrix: &StochasticMatrix) -> Self {
        let convert_row = |row: &Vec<Rational>| {
            let (numerators, denominator) = clear_denominators(row);
            let totals = numerators.into_iter().scan(IBig::ZERO, |total, numerator| {
                *total += numerator;
                Some(((&*total << 32) + &denominator - 1u8) / &denominator)
            });
            totals.map(|total| u64::try_from(total).expect("the row sums to one")).collect()
        };
        Self { thresholds: matrix.iter().map(convert_row).collect() }
    }

    /// The first column whose cumulative probability in the row of `state` exceeds `high` / 2³².
    #[inline(always)]
    pub fn sample_column(&self, state: usize, high: u32) -> usize {
        self.thresholds[state].partition_point(|&threshold| threshold <= u64::from(high))
    }
}

/// One player's random streams, and its draws for the current period.
pub(super) struct PlayerDraws {
    pub bits: RandomBits,
    period_rng: Rng,
    signal_rng: Rng,
}

impl PlayerDraws {
    /// The draws of `period`.
    pub fn new(factory: RngFactory, period: u64) -> Self {
        let mut period_rng = factory.create_period_stream(period);
        Self {
            bits: RandomBits::draw(&mut period_rng),
            period_rng,
            signal_rng: factory.create_signal_stream(period),
        }
    }

    #[inline(always)]
    pub fn advance_period(&mut self) {
        self.bits = RandomBits::draw(&mut self.period_rng);
    }

    /// The player's signal in `state`, if it has one. It must be called once in each period.
    #[inline(always)]
    pub fn draw_signal(&mut self, sampler: Option<&RowSampler>, state: usize) -> Option<usize> {
        Some(sampler?.sample_column(state, RandomBits::draw(&mut self.signal_rng).high))
    }
}
