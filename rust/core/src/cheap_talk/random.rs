//! The layout of a run's random draws, and inverse-transform sampling of the state.
//!
//! Each player gets 64 bits a period. The high half of the sender's bits draws the state. The low
//! half decides whether to explore, or samples a mixed policy. A hash of both halves selects the
//! exploratory action.

use super::Game;
use super::game::float::PlayerId;
use crate::numeric::exact::Rational;
use crate::numeric::random::{Rng, derive_initial_counter};
use crate::numeric::row::prevent_vectorization;

/// Creates the random streams of one player in one run.
#[derive(Clone, Copy)]
pub(crate) struct RngFactory {
    pub seed: u64,
    pub run_number: u64,
    pub player: PlayerId,
    /// Added to each stream's purpose. It tells apart the agents of an extended game's senders.
    pub agent_key: u64,
}

impl RngFactory {
    fn create_stream(self, purpose: u64, offset: u64) -> Rng {
        Rng::with_offset(self.seed, self.run_number, purpose + self.agent_key, offset)
    }

    /// The factory of the sender of index `sender`, given that of the first.
    pub fn for_sender(self, sender: usize) -> Self {
        Self { agent_key: (sender as u64) << 8, ..self }
    }

    /// The factory of a sender's agent that serves only `observation`.
    pub fn for_observation(self, observation: usize) -> Self {
        Self { agent_key: self.agent_key + ((observation as u64 + 1) << 16), ..self }
    }

    /// The index of the sender that this factory belongs to, or 0 for the receiver.
    pub fn sender_index(self) -> usize {
        usize::from((self.agent_key >> 8) as u8)
    }

    /// The stream that draws the player's private signal, one output a period, positioned at `period`.
    pub fn create_signal_stream(self, period: u64) -> Rng {
        self.create_stream(16 + self.player as u64, period)
    }

    /// The stream of [`RandomBits`], one output a period, positioned at `period`.
    pub fn create_period_stream(self, period: u64) -> Rng {
        self.create_stream(self.period_purpose(), period)
    }

    fn period_purpose(self) -> u64 {
        2 * self.player as u64
    }

    fn tie_purpose(self) -> u64 {
        4 + self.player as u64
    }

    /// The counters at which the stream of periods and the stream of ties start.
    pub fn get_initial_counters(self) -> [u64; 2] {
        [self.period_purpose(), self.tie_purpose()]
            .map(|purpose| derive_initial_counter(self.seed, self.run_number, purpose))
    }

    /// The seed of the streams that a compiled agent's update draws from, one for each period.
    pub fn derive_update_key(self) -> u64 {
        derive_initial_counter(self.seed, self.run_number, 6 + self.player as u64 + self.agent_key)
    }

    /// The stream that draws the initial table.
    pub fn create_initializer_stream(self) -> Rng {
        self.create_stream(2 * self.player as u64 + 1, 0)
    }

    /// Selects uniformly among the maxima of `values`, which are row `row_index` of `row_count`,
    /// after `period_count` periods.
    #[cold]
    pub fn break_tie(
        self,
        values: &[f64],
        (row_index, row_count): (usize, usize),
        period_count: u64,
    ) -> usize {
        let maximum = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let mut maxima = (0..values.len()).filter(|&index| values[index] == maximum);
        let offset = period_count.wrapping_mul(row_count as u64).wrapping_add(row_index as u64);
        let mut stream = self.create_stream(self.tie_purpose(), offset);
        let rank = stream.next_below(maxima.clone().count() as u64);
        maxima.nth(rank as usize).unwrap_or(0)
    }
}

/// The number of distinct values of a 32-bit half.
const HALF_RANGE: f64 = (1u64 << 32) as f64;

/// The smallest exploration rate at which any draw explores.
pub(crate) const MIN_EPSILON: f64 = 1.0 / HALF_RANGE;

/// The multiplier of the hash that selects an exploratory action.
pub(crate) const EXPLORATION_HASH: u32 = 0x9E37_79B9;

/// One player's 64 random bits of one period.
#[derive(Clone, Copy)]
pub(crate) struct RandomBits {
    pub high: u32,
    pub low: u32,
}

impl RandomBits {
    /// Splits the next output of `rng`.
    #[inline(always)]
    pub fn draw(rng: &mut Rng) -> Self {
        let bits = rng.next_u64();
        Self { high: (bits >> 32) as u32, low: bits as u32 }
    }

    /// The action in `0..choice_count` that is taken if the period explores.
    #[inline(always)]
    pub fn exploratory_action(self, choice_count: u32) -> u32 {
        scale_to_range(choice_count, (self.high ^ self.low).wrapping_mul(EXPLORATION_HASH))
    }
}

/// Maps the low half to a uniform number among 1, 2, …, 2³², divided by 2³².
#[inline(always)]
pub(crate) fn to_uniform(low: u32) -> f64 {
    f64::from_bits(u64::from(low) << 20 | 1f64.to_bits()) - (1.0 - 1.0 / HALF_RANGE)
}

/// The smallest low half whose [`to_uniform`] exceeds `epsilon`, unless none does.
pub(crate) fn compute_exploration_threshold(epsilon: f64) -> Option<u32> {
    u32::try_from((epsilon * HALF_RANGE) as u64).ok()
}

/// Maps 32 uniform bits to `0..count` by a multiplication and a shift.
#[inline(always)]
fn scale_to_range(count: u32, bits: u32) -> u32 {
    ((u64::from(bits) * u64::from(count)) >> 32) as u32
}

/// Samples states by inverting the prior's distribution function, with a guide table.
pub(crate) struct StateSampler {
    state_count: u32,
    /// The cumulative prior times 2³², rounded up. It is empty for a uniform prior.
    pub thresholds: Vec<u64>,
    /// The lowest possible state for each value of the high half's leading bits.
    guide: Vec<u16>,
    guide_shift: u32,
}

impl StateSampler {
    pub fn new(game: &Game) -> Self {
        let prior = game.prior();
        let state_count = prior.len() as u32;
        let guide_shift = 32 - (state_count.ilog2() + 8).min(16);
        let (mut thresholds, mut guide, mut cumulative) = (Vec::new(), Vec::new(), Rational::ZERO);
        if prior.iter().any(|probability| *probability != prior[0]) {
            for (state, probability) in prior.iter().enumerate() {
                cumulative += probability;
                let threshold = (&cumulative * Rational::from(1u64 << 32)).ceil();
                let threshold = u64::try_from(threshold).expect("the prior sums to one");
                thresholds.push(threshold);
                guide.resize(threshold.div_ceil(1 << guide_shift) as usize, state as u16);
            }
        }
        Self { state_count, thresholds, guide, guide_shift }
    }

    pub fn state_count(&self) -> usize {
        self.state_count as usize
    }

    /// The state that the high half `high` draws. It is below the state count.
    #[inline(always)]
    pub fn sample_state(&self, high: u32) -> u32 {
        if self.thresholds.is_empty() {
            return scale_to_range(self.state_count, high);
        }
        search_thresholds(&self.thresholds, &self.guide, self.guide_shift, high)
    }

    /// [`Self::sample_state`] for each of `highs`, with the branch on the prior outside the loop.
    #[inline(always)]
    pub fn sample_states(&self, highs: &[u32], states: &mut [u32]) {
        let (thresholds, guide, shift) = (&self.thresholds[..], &self.guide[..], self.guide_shift);
        let (pairs, state_count) = (states.iter_mut().zip(highs), self.state_count);
        if thresholds.is_empty() {
            return pairs.for_each(|(state, &high)| *state = scale_to_range(state_count, high));
        }
        for (state, &high) in pairs {
            *state = search_thresholds(thresholds, guide, shift, high);
            prevent_vectorization();
        }
    }
}

#[inline(always)]
fn search_thresholds(thresholds: &[u64], guide: &[u16], shift: u32, high: u32) -> u32 {
    let mut state = usize::from(guide[(high >> shift) as usize]);
    while u64::from(high) >= thresholds[state] {
        state += 1;
    }
    state as u32
}
