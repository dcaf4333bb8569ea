//! Batched sampling from a categorical distribution by inverting its cumulative distribution.

use std::sync::Arc;

use crate::numeric::random::Rng;

/// The number of uniform variates that are generated at once.
const CHUNK_SIZE: usize = 64;
/// With at most this many thresholds, a branch-free linear scan replaces binary search.
const MAX_LINEAR_SCAN_LENGTH: usize = 64;

/// A sample is `first_outcome` plus the number of `thresholds` that a uniform variate reaches.
#[derive(Clone, Debug)]
pub struct Categorical {
    first_outcome: u32,
    /// The cumulative probabilities before the last outcome with positive probability.
    thresholds: Arc<[f64]>,
}

impl Categorical {
    pub fn new(probabilities: &[f64]) -> Self {
        let last_outcome =
            probabilities.iter().rposition(|&probability| probability > 0.0).unwrap_or(0);
        let thresholds = probabilities[..last_outcome].iter().scan(0.0, |total, probability| {
            *total += probability;
            Some(*total)
        });
        Self { first_outcome: 0, thresholds: thresholds.collect() }
    }

    /// The point mass on `outcome`. Like any distribution, it consumes one variate per sample.
    pub fn from_outcome(outcome: u32) -> Self {
        Self { first_outcome: outcome, thresholds: Arc::default() }
    }

    #[inline(always)]
    pub fn fill_samples(&self, samples: &mut [u32], rng: &mut Rng) {
        for chunk in samples.chunks_mut(CHUNK_SIZE) {
            let variates = &mut [0.0; CHUNK_SIZE][..chunk.len()];
            fill_uniform(variates, rng);
            if self.thresholds.len() > MAX_LINEAR_SCAN_LENGTH {
                for (sample, &variate) in chunk.iter_mut().zip(&*variates) {
                    let offset = self.thresholds.partition_point(|&threshold| threshold <= variate);
                    *sample = self.first_outcome + offset as u32;
                }
                continue;
            }
            chunk.fill(self.first_outcome);
            for &threshold in self.thresholds.iter() {
                for (sample, &variate) in chunk.iter_mut().zip(&*variates) {
                    *sample += u32::from(threshold <= variate);
                }
            }
        }
    }
}

/// A local copy of the generator lets the loop vectorize.
#[inline(always)]
fn fill_uniform(variates: &mut [f64], rng: &mut Rng) {
    let mut local_rng = rng.clone();
    for variate in variates {
        *variate = local_rng.next_f64();
    }
    *rng = local_rng;
}
