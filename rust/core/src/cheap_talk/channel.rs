//! The noisy channel, as the weights with which a posterior mixes the prior and a pool.

use crate::numeric::exact::{IBig, Rational, to_float};

/// The posterior weight of a state is its prior probability times `prior_weight`, plus its prior
/// probability times `pool_weight` if it sends the message.
#[derive(Clone, Debug)]
pub(super) struct PosteriorWeights<T> {
    pub prior_weight: T,
    pub pool_weight: T,
}

impl PosteriorWeights<f64> {
    /// The weights after a message of a pool that mixes evenly over `message_count` messages.
    pub fn for_message_count(&self, message_count: u32) -> Self {
        Self {
            prior_weight: self.prior_weight * f64::from(message_count),
            pool_weight: self.pool_weight,
        }
    }
}

/// The weights at one noise level, as probabilities and as proportional integers.
#[derive(Clone, Debug)]
pub(super) struct Channel {
    pub float: PosteriorWeights<f64>,
    pub exact: PosteriorWeights<IBig>,
}

impl Channel {
    /// The uninformative channel, whose posterior is the prior.
    pub const UNINFORMATIVE: &Self = &Self {
        float: PosteriorWeights { prior_weight: 1.0, pool_weight: 0.0 },
        exact: PosteriorWeights { prior_weight: IBig::ONE, pool_weight: IBig::ZERO },
    };

    pub fn new(noise: &Rational, message_count: usize) -> Self {
        let (noise_numerator, level) = (noise.numerator(), to_float(noise));
        let pool_weight =
            if level < 0.5 { 1.0 - level } else { to_float(&(Rational::ONE - noise)) };
        let integer_weight = (noise.denominator().as_ibig() - noise_numerator)
            * if noise_numerator.is_zero() { 1 } else { message_count };
        Self {
            float: PosteriorWeights { prior_weight: level / message_count as f64, pool_weight },
            exact: PosteriorWeights {
                prior_weight: noise_numerator.clone(),
                pool_weight: integer_weight,
            },
        }
    }
}
