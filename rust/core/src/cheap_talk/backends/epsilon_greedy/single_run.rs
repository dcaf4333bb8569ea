//! The loop for one run with constant parameters. Its draws are vectorized across periods.

use std::hint::select_unpredictable;
use std::ops::Range;

use fearless_simd::Simd;

use super::{EpsilonGreedyBatch, load_unchecked, store_unchecked};
use crate::cheap_talk::PlayerId;
use crate::cheap_talk::agents::q_learning::update_value;
use crate::cheap_talk::agents::tabular::compute_td_target;
use crate::cheap_talk::backends::lanes::DrawBlock;
use crate::cheap_talk::random::{RandomBits, to_uniform};
use crate::numeric::row::prevent_vectorization;

/// The exploratory message of a period that does not explore.
const NO_EXPLORATION: u32 = u32::MAX;

/// The states of a block of periods and of the period after it, and the exploratory messages.
struct Draws {
    states: [u32; DrawBlock::SIZE + 1],
    exploratory: [u32; DrawBlock::SIZE],
}

impl EpsilonGreedyBatch<'_> {
    #[inline(always)]
    pub(super) fn run_single<S: Simd>(&mut self, simd: S, end: u64) {
        let (context, mut block) = (self.runs.context, DrawBlock::default());
        let mut draws = Draws { states: [0; _], exploratory: [0; _] };
        let (game, sums_payoffs) = (&context.game, context.phase.sums_payoffs());
        let (has_discount, quadratic_payoff) =
            (self.senders.discount != 0.0, game.quadratic_payoff());
        while self.runs.period_count < end {
            let start = self.runs.period_count;
            let length = (end - start).min(DrawBlock::SIZE as u64) as usize;
            self.draw_block(&mut block, &mut draws, length);
            let (block_end, mut stop) = (start + length as u64, start);
            while self.runs.period_count < block_end {
                if self.runs.period_count == stop {
                    stop = block_end.min(self.actions.observe_senders(&self.runs, &self.senders));
                }
                let indices = (self.runs.period_count - start) as usize..(stop - start) as usize;
                // Literal options compile a loop without the other terms.
                macro_rules! run_with {
                    ($options:expr, $get_payoffs:expr) => {
                        self.run_to_crossing(&draws, indices, $options, $get_payoffs)
                    };
                }
                let crossing = match quadratic_payoff {
                    Some(payoff) => {
                        let get_payoffs = |state, _, action| {
                            payoff.evaluate_both(f64::from(state as i32), action)
                        };
                        match (sums_payoffs, has_discount) {
                            (false, false) => run_with!((false, false), get_payoffs),
                            (true, false) => run_with!((true, false), get_payoffs),
                            (_, true) => run_with!((sums_payoffs, true), get_payoffs),
                        }
                    }
                    None if sums_payoffs || has_discount => {
                        run_with!((sums_payoffs, has_discount), |state, message, action| {
                            game.net_payoffs(state, message, action)
                        })
                    }
                    None => run_with!((false, false), |state, message, action| {
                        [game.net_payoff(PlayerId::Sender, state, message, action), 0.0]
                    }),
                };
                self.runs.period_count = crossing.map_or(stop, |index| start + index as u64 + 1);
                if let Some(index) = crossing {
                    self.update_greedy(simd, 0, draws.states[index] as usize);
                }
            }
        }
    }

    #[inline(always)]
    fn draw_block(&mut self, block: &mut DrawBlock, draws: &mut Draws, length: usize) {
        let (rng, sampler) = (&mut self.senders.bits.rngs[0], &self.runs.context.state_sampler);
        block.fill(rng, length);
        sampler.sample_states(&block.highs[..length], &mut draws.states);
        draws.states[length] = sampler.sample_state(RandomBits::draw(&mut rng.clone()).high);
        let message_count = self.senders.tables.choice_count as u32;
        let noise = self.senders.exploration.rates[0];
        let bits = block.highs[..length].iter().zip(&block.lows);
        for (message, (&high, &low)) in draws.exploratory.iter_mut().zip(bits) {
            let candidate = RandomBits { high, low }.exploratory_action(message_count);
            *message = select_unpredictable(to_uniform(low) <= noise, candidate, NO_EXPLORATION);
        }
    }

    /// Runs the periods at `indices` of `draws`, and stops after one in which a value crosses its
    /// threshold. Returns the index of that period.
    #[inline(always)]
    fn run_to_crossing(
        &mut self,
        draws: &Draws,
        indices: Range<usize>,
        (sums_payoffs, has_discount): (bool, bool),
        get_payoffs: impl Fn(usize, usize, f64) -> [f64; 2],
    ) -> Option<usize> {
        let (alpha, discount) = (self.learner.alpha, self.senders.discount);
        let row_stride = self.senders.tables.row_stride;
        let mut totals = self.runs.payoff_totals.each_ref().map(|totals| totals[0]);
        let (cells, greedy) = self.senders.tables.parts_mut();
        let (actions, mut crossing) = (&self.actions.current[..], None);
        for index in indices.start..indices.end.min(DrawBlock::SIZE) {
            let (state, exploratory) = (draws.states[index] as usize, draws.exploratory[index]);
            // SAFETY: see `EpsilonGreedyBatch::assert_sizes`.
            let (old, new, threshold) = unsafe {
                let entry = load_unchecked(greedy, state);
                let is_greedy = exploratory == NO_EXPLORATION;
                let message =
                    select_unpredictable(is_greedy, entry.choice as u32, exploratory) as usize;
                let payoffs @ [mut reward, _] =
                    get_payoffs(state, message, load_unchecked(actions, message));
                if sums_payoffs {
                    totals = [totals[0] + payoffs[0], totals[1] + payoffs[1]];
                }
                if has_discount {
                    let row = draws.states[index + 1] as usize;
                    let cell = row * row_stride + load_unchecked(greedy, row).choice as usize;
                    reward = compute_td_target(reward, load_unchecked(cells, cell), discount);
                }
                let old = load_unchecked(cells, state * row_stride + message);
                let new = update_value(old, reward, alpha);
                store_unchecked(cells, state * row_stride + message, new);
                (old, new, entry.threshold)
            };
            if (old - threshold) * (new - threshold) <= 0.0 {
                // The first test nearly always fails, so the fence keeps it first.
                prevent_vectorization();
                if old != new {
                    crossing = Some(index);
                    break;
                }
            }
        }
        if sums_payoffs {
            [self.runs.payoff_totals[0][0], self.runs.payoff_totals[1][0]] = totals;
        }
        crossing
    }
}
