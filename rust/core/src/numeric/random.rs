//! Counter-based random number streams (SplitMix64), keyed by seed, run index and purpose.

use rand_xoshiro::SplitMix64;
use rand_xoshiro::rand_core::{Rng as _, SeedableRng};
use serde::{Deserialize, Serialize};

/// The increment of the SplitMix64 counter for each output.
pub(crate) const COUNTER_INCREMENT: u64 = 0x9E37_79B9_7F4A_7C15;

/// A SplitMix64 generator. Each output is a hash of a counter, so loops over it vectorize.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rng(SplitMix64);

/// The counter at which the stream (`seed`, `run`, `purpose`) starts.
///
/// With f(s) the first output of SplitMix64 from state s, it is f(f(f(seed) xor run) xor purpose).
pub(crate) fn derive_initial_counter(seed: u64, run: u64, purpose: u64) -> u64 {
    let hash = |state| SplitMix64::seed_from_u64(state).next_u64();
    hash(hash(hash(seed) ^ run) ^ purpose)
}

impl Rng {
    /// The stream that run number `run` uses for `purpose`.
    pub fn new(seed: u64, run: u64, purpose: u64) -> Self {
        Self::with_offset(seed, run, purpose, 0)
    }

    /// The same stream, positioned after its first `offset` outputs.
    pub fn with_offset(seed: u64, run: u64, purpose: u64, offset: u64) -> Self {
        let counter = derive_initial_counter(seed, run, purpose);
        Self(SplitMix64::seed_from_u64(
            counter.wrapping_add(offset.wrapping_mul(COUNTER_INCREMENT)),
        ))
    }

    /// The next 64 bits.
    #[inline(always)]
    pub fn next_u64(&mut self) -> u64 {
        self.0.next_u64()
    }

    /// A uniform number in [0, 1), from the top 53 bits of the next output.
    #[inline(always)]
    pub fn next_f64(&mut self) -> f64 {
        (self.next_u64() >> 11) as i64 as f64 / (1u64 << 53) as f64
    }

    /// A uniform integer in `0..bound`: the high half of the next output times `bound`.
    #[inline(always)]
    pub fn next_below(&mut self, bound: u64) -> u64 {
        ((u128::from(self.next_u64()) * u128::from(bound)) >> 64) as u64
    }
}
