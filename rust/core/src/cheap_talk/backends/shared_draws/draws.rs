//! The draws of one random stream, made for a block of periods at once so that they vectorize.

use crate::cheap_talk::backends::PhaseContext;
use crate::cheap_talk::random::{RandomBits, to_uniform};
use crate::numeric::random::Rng;

/// The number of periods that are drawn at once.
pub(super) const BLOCK_SIZE: usize = 256;

/// The draws of one period.
#[derive(Clone, Copy)]
pub(super) struct Draw {
    pub state: u8,
    /// The message of a sender that explores.
    pub exploratory_message: u8,
    /// A sender explores if this is at most its exploration rate.
    pub uniform: f64,
}

pub(super) struct DrawBlock {
    rng: Rng,
    states: [u32; BLOCK_SIZE],
    exploratory_messages: [u32; BLOCK_SIZE],
    uniforms: [f64; BLOCK_SIZE],
}

impl DrawBlock {
    pub fn new(rng: Rng) -> Self {
        Self { rng, states: [0; _], exploratory_messages: [0; _], uniforms: [0.0; _] }
    }

    /// Replaces the block by the draws of the next `length` periods.
    #[inline(always)]
    pub fn draw_periods(&mut self, context: &PhaseContext, length: usize) {
        let (mut rng, mut highs) = (self.rng.clone(), [0; BLOCK_SIZE]);
        let message_count = context.game.message_count as u32;
        for (offset, high) in highs[..length].iter_mut().enumerate() {
            let bits = RandomBits::draw(&mut rng);
            *high = bits.high;
            self.exploratory_messages[offset] = bits.exploratory_action(message_count);
            self.uniforms[offset] = to_uniform(bits.low);
        }
        self.rng = rng;
        context.state_sampler.sample_states(&highs[..length], &mut self.states);
    }

    #[inline(always)]
    pub fn get_draw(&self, offset: usize) -> Draw {
        Draw {
            state: self.states[offset] as u8,
            exploratory_message: self.exploratory_messages[offset] as u8,
            uniform: self.uniforms[offset],
        }
    }
}
