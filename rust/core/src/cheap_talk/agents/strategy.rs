//! A sender's strategy in the form in which a Bayesian receiver reads it.

use fearless_simd::Level;

use crate::cheap_talk::pools::{Pool, PoolTracker};
use crate::cheap_talk::response::Responder;
use crate::numeric::row::{self, CHUNK_SIZE};

/// A sender's strategy in one period.
#[derive(Clone, Copy)]
pub(crate) struct Strategy<'a> {
    /// The probability that the message is uniformly random.
    pub noise: f64,
    pub intended: IntendedMessages<'a>,
}

/// What a sender sends when it does not explore.
#[derive(Clone, Copy)]
pub(crate) enum IntendedMessages<'a> {
    /// The message of each state, and the pool of each message.
    Pure {
        messages: &'a [u32],
        pools: &'a [Pool],
    },
    Mixed(StochasticPolicy<'a>),
}

impl<'a> Strategy<'a> {
    /// The strategy of a sender that mixes with `probabilities`, or else sends the greedy messages
    /// of run `run` in `tracker`.
    #[inline(always)]
    pub fn new(
        noise: f64,
        probabilities: Option<StochasticPolicy<'a>>,
        tracker: &'a PoolTracker,
        run: usize,
    ) -> Self {
        let intended = match probabilities {
            Some(probabilities) => IntendedMessages::Mixed(probabilities),
            None => {
                IntendedMessages::Pure { messages: tracker.policy(run), pools: tracker.pools(run) }
            }
        };
        Self { noise, intended }
    }
}

/// The probabilities of each choice given each observation, before exploration.
#[derive(Clone, Copy)]
pub(crate) struct StochasticPolicy<'a> {
    /// Unnormalized weights by choice and observation. Each column is zero-padded like `scales`.
    pub weights: &'a [f64],
    /// The reciprocal of each observation's total weight, padded to a multiple of [`CHUNK_SIZE`].
    pub scales: &'a [f64],
    pub level: Level,
}

impl StochasticPolicy<'_> {
    #[inline(always)]
    pub fn get_probability(&self, observation: usize, choice: usize) -> f64 {
        self.weights[choice * self.scales.len() + observation] * self.scales[observation]
    }

    /// Σₓ P(`message` | x) × `responder.terms[x]`.
    #[inline(always)]
    pub fn sum_terms(&self, responder: &Responder, message: usize) -> [f64; 2] {
        let weights = &self.weights[message * self.scales.len()..];
        row::compute_weighted_sums(self.level, weights, self.scales, &responder.padded_terms)
    }
}

/// The storage behind one agent's [`StochasticPolicy`].
pub(crate) struct PolicyWeights {
    weights: Vec<f64>,
    scales: Vec<f64>,
    level: Level,
}

impl PolicyWeights {
    pub fn new(observation_count: usize, choice_count: usize) -> Self {
        let height = observation_count.next_multiple_of(CHUNK_SIZE);
        let (weights, scales) = (vec![0.0; height * choice_count], vec![0.0; height]);
        Self { weights, scales, level: Level::new() }
    }

    /// Sets the weights of `observation`, which must not be negative.
    pub fn set_row(&mut self, observation: usize, weights: &[f64]) {
        self.set_row_with_total(observation, weights, row::sum_unpadded(self.level, weights));
    }

    /// [`Self::set_row`] with the sum of `weights` supplied by the caller.
    pub fn set_row_with_total(&mut self, observation: usize, weights: &[f64], total: f64) {
        let height = self.scales.len();
        for (choice, &weight) in weights.iter().enumerate() {
            self.weights[choice * height + observation] = weight;
        }
        self.scales[observation] = 1.0 / total;
    }

    pub fn as_policy(&self) -> StochasticPolicy<'_> {
        StochasticPolicy { weights: &self.weights, scales: &self.scales, level: self.level }
    }
}
