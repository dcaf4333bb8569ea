//! The loop for many runs, in passes that are either all lookups or all vector arithmetic.

use std::hint::select_unpredictable;

use fearless_simd::{f64x8, prelude::*};

use super::actions::CachePolicy;
use super::{EpsilonGreedyBatch, load_unchecked, store_unchecked};
use crate::cheap_talk::PlayerId;
use crate::cheap_talk::agents::q_learning::update_value;
use crate::cheap_talk::agents::tabular::compute_td_target;
use crate::cheap_talk::backends::lanes::{MAX_RUNS, PerRun, gather_greedy, load_floats};
use crate::cheap_talk::game::float::QuadraticPayoff;
use crate::cheap_talk::random::{compute_exploration_threshold, to_uniform};
use crate::numeric::row::{
    CHUNK_SIZE, gather_floats, gather_pairs, iter_chunk_offsets, iter_set_bits,
    prevent_vectorization,
};

/// The intermediate results of a period. Lanes past the last run read the first row and the first
/// action, and write to the tables' spare cell.
#[repr(C, align(64))]
struct Scratch {
    row_offsets: PerRun<u32>,
    rows: PerRun<u32>,
    /// Each row's threshold and greedy message.
    thresholds: PerRun<f64>,
    greedy: PerRun<u32>,
    /// 1 for the greedy message, whose value must stay above the threshold, and otherwise −1.
    signs: PerRun<i32>,
    action_offsets: PerRun<u32>,
    /// The indices of the value and of the action that belong to the message.
    cell_indices: PerRun<u32>,
    action_indices: PerRun<u32>,
    pool_sums: [PerRun<f64>; 2],
}

impl EpsilonGreedyBatch<'_> {
    #[inline(always)]
    pub(super) fn run_vectorized<S: Simd>(&mut self, simd: S, end: u64) {
        let (context, run_count) = (self.runs.context, self.runs.run_count());
        let (game, discount) = (&context.game, self.senders.discount);
        let create_offsets = |stride: usize| {
            std::array::from_fn(|run| if run < run_count { (run * stride) as u32 } else { 0 })
        };
        let scratch = &mut Scratch {
            row_offsets: create_offsets(game.state_count),
            rows: [0; _],
            thresholds: [0.0; _],
            greedy: [0; _],
            signs: [0; _],
            action_offsets: create_offsets(game.message_count),
            cell_indices: [self.senders.tables.parts().0.len() as u32 - 1; _],
            action_indices: [0; _],
            pool_sums: [[0.0; _]; 2],
        };
        // In the paper's game, the pass that updates the values also computes the payoffs.
        let sums_payoffs = context.phase.sums_payoffs();
        let is_constant = matches!(self.actions.policy, CachePolicy::ConstantMean(_));
        let fused_payoff =
            game.quadratic_payoff().filter(|_| is_constant && !sums_payoffs && discount == 0.0);
        // Integers compare faster than floats.
        let exploration = &self.senders.exploration;
        let threshold =
            compute_exploration_threshold(exploration.rates[0]).filter(|_| !exploration.has_decay);
        // The draws run one period ahead, so the generators are rewound at the end.
        let mut final_rngs = self.senders.bits.rngs.clone();
        self.draw_states(scratch);
        while self.runs.period_count < end {
            self.load_greedy(simd, scratch);
            match threshold {
                Some(threshold) => self.select_messages(scratch, |low, _| low < threshold),
                None => self.select_messages(scratch, |low, rate| to_uniform(low) <= rate),
            }
            if fused_payoff.is_none() {
                self.load_actions(simd, scratch);
                self.compute_payoffs(sums_payoffs);
            }
            let states = self.runs.period.states;
            let age = self.runs.period_count - self.senders.start_period;
            let alpha = self.learner.compute_learning_rate(age);
            self.runs.period_count += 1;
            if self.runs.period_count == end {
                final_rngs = self.senders.bits.rngs.clone();
            }
            if discount != 0.0 {
                self.draw_states(scratch);
                self.add_continuation(simd, scratch);
            }
            let crossings = match fused_payoff {
                Some(payoff) => self.update_values(simd, scratch, alpha, Some(payoff)),
                None => self.update_values(simd, scratch, alpha, None),
            };
            self.senders.exploration.advance_period();
            if discount == 0.0 {
                // This fills the pipeline while the mask of crossings is being computed.
                self.draw_states(scratch);
            }
            for run in iter_set_bits(crossings & u64::MAX >> (MAX_RUNS - run_count)) {
                self.update_greedy(simd, run, states[run % MAX_RUNS] as usize);
            }
        }
        self.senders.bits.rngs = final_rngs;
    }

    /// Draws a period's bits and states.
    #[inline(always)]
    fn draw_states(&mut self, scratch: &mut Scratch) {
        let (run_count, bits) = (self.runs.run_count(), &mut self.senders.bits);
        let states = &mut self.runs.period.states;
        bits.draw_period(run_count);
        self.runs.context.state_sampler.sample_states(&bits.high[..run_count], states);
        for offset in iter_chunk_offsets(run_count) {
            for run in offset..offset + CHUNK_SIZE {
                scratch.rows[run] = scratch.row_offsets[run] + states[run];
            }
            prevent_vectorization();
        }
    }

    #[inline(always)]
    fn load_greedy<S: Simd>(&self, simd: S, scratch: &mut Scratch) {
        let greedy = self.senders.tables.parts().1;
        for offset in iter_chunk_offsets(self.runs.run_count()) {
            let rows = &scratch.rows;
            // SAFETY: see `EpsilonGreedyBatch::assert_sizes`.
            let get_entry = |lane| unsafe { load_unchecked(greedy, rows[offset + lane] as usize) };
            let (thresholds, messages) = gather_greedy(simd, get_entry);
            thresholds.store_slice(&mut scratch.thresholds[offset..][..CHUNK_SIZE]);
            messages.store_slice(&mut scratch.greedy[offset..][..CHUNK_SIZE]);
        }
    }

    /// `explores` takes the low half of a run's bits and its exploration rate.
    #[inline(always)]
    fn select_messages(&mut self, scratch: &mut Scratch, explores: impl Fn(u32, f64) -> bool) {
        let Self { runs, senders, .. } = self;
        let (message_count, row_stride) =
            (senders.tables.choice_count as u32, senders.tables.row_stride as u32);
        for run in 0..runs.run_count() {
            let (bits, greedy) = (senders.bits.get_bits(run), scratch.greedy[run]);
            let explores = explores(bits.low, senders.exploration.rates[run]);
            let message =
                select_unpredictable(explores, bits.exploratory_action(message_count), greedy);
            runs.period.messages[run] = message;
            scratch.signs[run] = if message == greedy { 1 } else { -1 };
            scratch.cell_indices[run] = scratch.rows[run] * row_stride + message;
            scratch.action_indices[run] = scratch.action_offsets[run] + message;
        }
    }

    #[inline(always)]
    fn load_actions<S: Simd>(&mut self, simd: S, scratch: &mut Scratch) {
        let Self { runs, senders, actions, .. } = self;
        let (run_count, indices) = (runs.run_count(), &scratch.action_indices);
        match actions.policy {
            CachePolicy::ConstantMean(_) | CachePolicy::Constant(_) | CachePolicy::Periodic(_) => {
                let actions = &actions.current[..];
                for offset in iter_chunk_offsets(run_count) {
                    for run in (0..CHUNK_SIZE).map(|lane| offset + lane) {
                        // SAFETY: see `EpsilonGreedyBatch::assert_sizes`.
                        runs.period.actions[run] =
                            unsafe { load_unchecked(actions, indices[run] as usize) };
                        prevent_vectorization();
                    }
                }
            }
            CachePolicy::DecayingMean => {
                let pools = runs.pools.all_pools();
                let formula = runs.context.game.responder.mean_formula;
                for offset in iter_chunk_offsets(run_count) {
                    // SAFETY: see `EpsilonGreedyBatch::assert_sizes`.
                    let get_pool = |lane: usize| unsafe {
                        load_unchecked(pools, indices[offset + lane] as usize)
                    };
                    let (masses, deviations) = gather_pairs(simd, |lane| get_pool(lane).sums);
                    masses.store_slice(&mut scratch.pool_sums[0][offset..][..CHUNK_SIZE]);
                    deviations.store_slice(&mut scratch.pool_sums[1][offset..][..CHUNK_SIZE]);
                }
                for run in 0..run_count {
                    let sums = [scratch.pool_sums[0][run], scratch.pool_sums[1][run]];
                    runs.period.actions[run] =
                        formula.at_noise(senders.exploration.rates[run]).evaluate(sums);
                }
            }
            CachePolicy::Decaying => {
                for run in 0..run_count {
                    let (message, noise) =
                        (runs.period.messages[run], senders.exploration.rates[run]);
                    runs.period.actions[run] =
                        actions.get_action(runs, run, message as usize, noise);
                }
            }
        }
    }

    #[inline(always)]
    fn compute_payoffs(&mut self, sums_payoffs: bool) {
        if sums_payoffs {
            self.runs.add_payoffs(PlayerId::Sender);
            return self.runs.add_payoffs(PlayerId::Receiver);
        }
        let (game, run_count) = (&self.runs.context.game, self.runs.run_count());
        let period = &mut self.runs.period;
        let payoffs = &mut period.payoffs[PlayerId::Sender as usize][..run_count];
        game.fill_payoffs(
            PlayerId::Sender,
            &period.states,
            &period.messages,
            &period.actions,
            payoffs,
        );
    }

    /// Replaces the sender's payoffs by their TD targets. The next states must have been drawn.
    #[inline(always)]
    fn add_continuation<S: Simd>(&mut self, simd: S, scratch: &Scratch) {
        let Self { runs, senders, .. } = self;
        let ((cells, greedy), row_stride) = (senders.tables.parts(), senders.tables.row_stride);
        for offset in iter_chunk_offsets(runs.run_count()) {
            let maxima = gather_floats(simd, |lane| {
                let row = scratch.rows[offset + lane] as usize;
                // SAFETY: see `EpsilonGreedyBatch::assert_sizes`.
                unsafe {
                    load_unchecked(
                        cells,
                        row * row_stride + load_unchecked(greedy, row).choice as usize,
                    )
                }
            });
            let payoffs =
                &mut runs.period.payoffs[PlayerId::Sender as usize][offset..][..CHUNK_SIZE];
            compute_td_target(f64x8::from_slice(simd, payoffs), maxima, senders.discount)
                .store_slice(payoffs);
        }
    }

    /// Updates the values, and returns the mask of the runs in which one crossed its threshold.
    /// The rewards come from `fused_payoff` if it is present.
    #[inline(always)]
    fn update_values<S: Simd>(
        &mut self,
        simd: S,
        scratch: &Scratch,
        alpha: f64,
        fused_payoff: Option<QuadraticPayoff>,
    ) -> u64 {
        let (period, actions) = (&self.runs.period, &self.actions.current[..]);
        let (cells, mut crossings) = (self.senders.tables.parts_mut().0, 0);
        for offset in iter_chunk_offsets(self.runs.run_count()) {
            let rewards = match fused_payoff {
                Some(payoff) => {
                    // SAFETY: see `EpsilonGreedyBatch::assert_sizes`.
                    let actions = gather_floats(simd, |lane| unsafe {
                        load_unchecked(actions, scratch.action_indices[offset + lane] as usize)
                    });
                    let states =
                        f64x8::from_fn(simd, |lane| f64::from(period.states[offset + lane] as i32));
                    payoff.evaluate(states, actions)
                }
                None => load_floats(simd, &period.payoffs[PlayerId::Sender as usize], offset),
            };
            let mut indices = [0; CHUNK_SIZE];
            let old = gather_floats(simd, |lane| {
                indices[lane] = scratch.cell_indices[offset + lane] as usize;
                // SAFETY: see `EpsilonGreedyBatch::assert_sizes`.
                unsafe { load_unchecked(cells, indices[lane]) }
            });
            let new = update_value(old, rewards, f64x8::splat(simd, alpha));
            for (lane, index) in indices.into_iter().enumerate() {
                // SAFETY: the old value was loaded from this index.
                unsafe { store_unchecked(cells, index, new[lane]) };
                prevent_vectorization();
            }
            let signs = f64x8::from_fn(simd, |lane| f64::from(scratch.signs[offset + lane]));
            let margins = (new - load_floats(simd, &scratch.thresholds, offset)) * signs;
            crossings |= margins.simd_lt(0.0).to_bitmask() << offset;
        }
        crossings
    }
}
