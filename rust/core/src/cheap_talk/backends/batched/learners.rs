//! Applies a tabular rule to every run of a batch.

use std::borrow::Cow;

use fearless_simd::{Level, Simd, dispatch};

use super::approximate_f32;
use super::choices::Choices;
use super::weights::{Modified, Weights};
use crate::Result;
use crate::cheap_talk::PlayerId;
use crate::cheap_talk::agents::strategy::StochasticPolicy;
use crate::cheap_talk::agents::tabular::{
    ActionSelection, Feedback, RowView, Softmax, TabularRule, compute_td_target,
};
use crate::cheap_talk::backends::RunInput;
use crate::cheap_talk::backends::lanes::{AgentLanes, MAX_RUNS, PerRun, ValueTables};
use crate::cheap_talk::pools::Switch;
use crate::cheap_talk::random::{RandomBits, StateSampler, to_uniform};
use crate::numeric::row::{CHUNK_SIZE, iter_set_bits, prevent_vectorization, unrolled_for};

/// A [`TabularRule`] applied to each run in turn, so that one indirect call serves a batch.
trait BatchRule {
    /// Updates the tables `age` periods after the start, and records each new value in `choices`.
    fn update_runs(
        &mut self,
        age: u64,
        tables: &mut ValueTables,
        choices: &mut Choices,
        rewards: &PerRun<f64>,
    ) -> Modified;
}

impl<R: TabularRule> BatchRule for R {
    fn update_runs(
        &mut self,
        age: u64,
        tables: &mut ValueTables,
        choices: &mut Choices,
        rewards: &PerRun<f64>,
    ) -> Modified {
        self.set_age(age);
        let choice_count = tables.choice_count;
        let (cells, mut is_row_modified) = (tables.parts_mut().0, false);
        unrolled_for!(run < choices.run_count() => {
            let (cell, choice) = (choices.cells[run] as usize, choices.selected[run] as usize);
            let mut row = RowView::new(cells, cell, choice, choice_count);
            let feedback = Feedback { reward: rewards[run], probability: choices.probabilities[run] };
            self.update(&mut row, feedback);
            choices.updated_values[run] = *row.chosen_mut();
            is_row_modified |= row.is_row_modified;
        });
        if is_row_modified { Modified::Row } else { Modified::Value }
    }
}

/// One tabular player in every run of a batch.
pub(super) struct Learners<'a> {
    pub lanes: AgentLanes,
    rule: Box<dyn BatchRule + 'a>,
    is_greedy: bool,
    softmax: Option<Softmax>,
    weights: Weights,
    choices: Choices,
    level: Level,
    /// Buffers for one row of exact weights, and for one row of [`approximate_f32`].
    row_buffer: Vec<f64>,
    f32_buffer: Vec<[f32; CHUNK_SIZE]>,
}

impl<'a> Learners<'a> {
    pub fn new(rule: impl TabularRule + 'a, runs: &[RunInput], player: PlayerId) -> Result<Self> {
        let lanes = AgentLanes::new(&rule, runs, player)?;
        let (selection, tables) = (rule.action_selection(), &lanes.tables);
        let softmax = selection.create_softmax();
        let has_noise = rule.exploration_schedule().initial_rate > 0.0;
        Ok(Self {
            rule: Box::new(rule),
            is_greedy: matches!(selection, ActionSelection::Greedy(_)),
            softmax,
            weights: Weights::new(tables, softmax.as_ref().is_some_and(Softmax::is_interpolated)),
            choices: Choices::new(runs.len(), tables, has_noise),
            level: runs[0].context.level,
            row_buffer: vec![0.0; tables.row_stride],
            f32_buffer: vec![[0.0; CHUNK_SIZE]; tables.row_stride],
            lanes,
        })
    }

    /// Draws the bits of `period` and sets its temperature.
    #[inline(always)]
    pub fn begin_period(&mut self, period: u64) {
        self.lanes.bits.draw_period(self.choices.run_count());
        if let Some(softmax) = &mut self.softmax {
            let has_new_anchor = softmax.set_age(period - self.lanes.start_period);
            self.weights.begin_period(has_new_anchor);
            // Weights are worth caching for selection only if time does not change them.
            if !softmax.is_cooling() {
                self.refresh_weights();
            }
        }
    }

    /// Brings the weights of every row up to date.
    pub fn refresh_weights(&mut self) {
        if !self.is_greedy && self.weights.is_stale() {
            let Self { weights, softmax, lanes, choices, .. } = self;
            dispatch!(self.level, simd => weights.refresh(simd, *softmax, &lanes.tables, choices));
        }
    }

    /// The probabilities in `run` as of [`Self::refresh_weights`], unless the choice is greedy.
    #[inline(always)]
    pub fn get_probabilities(&self, run: usize) -> Option<StochasticPolicy<'_>> {
        (!self.is_greedy).then(|| self.weights.get_policy(run, self.level))
    }

    /// Selects each run's choice for its observation, and writes it to `selected`.
    pub fn select_actions(&mut self, observations: &PerRun<u32>, selected: &mut PerRun<u32>) {
        dispatch!(self.level, simd => {
            let Self { lanes, choices, .. } = self;
            let AgentLanes { tables, exploration, bits, .. } = &*lanes;
            choices.set_rows(simd, observations);
            if lanes.tracks_greedy {
                choices.load_greedy(simd, tables);
            }
            // The mask of the runs that need exact weights at the current temperature.
            let mut undecided = 0;
            match (self.softmax, self.weights.get_rows()) {
                _ if self.is_greedy => choices.select_epsilon_greedy(simd, exploration, bits),
                (None, _) => choices.sample_rows(simd, tables.parts().0, exploration, bits),
                (Some(_), Some(weights)) => choices.sample_rows(simd, weights, exploration, bits),
                (Some(_), None) if choices.has_noise => undecided = u64::MAX,
                (Some(Softmax { precision, .. }), None) => {
                    let buffer = &mut self.f32_buffer;
                    undecided = approximate_f32::sample_rows(simd, (tables, precision), bits, choices, buffer);
                }
            }
            for run in iter_set_bits(undecided & choices.run_mask()) {
                let softmax = self.softmax.expect("only a softmax leaves runs undecided");
                let (values, maximum) = tables.row(choices.rows[run] as usize);
                softmax.fill_weights(values, maximum, &mut self.row_buffer);
                choices.sample_run(run, &self.row_buffer, to_uniform(bits.low[run]), exploration.rates[run]);
            }
            choices.finish_selection(simd, selected);
        })
    }

    /// The sender's `payoffs`, or their [`compute_td_target`] if it discounts.
    #[inline(always)]
    pub fn compute_rewards<'p>(
        &self,
        sampler: &StateSampler,
        payoffs: &'p PerRun<f64>,
    ) -> Cow<'p, PerRun<f64>> {
        let AgentLanes { tables, bits, discount, .. } = &self.lanes;
        if *discount == 0.0 {
            return Cow::Borrowed(payoffs);
        }
        let run_count = self.choices.run_count();
        let (mut rewards, [mut highs, mut next_states]) = (*payoffs, [[0; MAX_RUNS]; 2]);
        for (high, rng) in highs.iter_mut().zip(&bits.rngs).take(run_count) {
            *high = RandomBits::draw(&mut rng.clone()).high;
        }
        sampler.sample_states(&highs[..run_count], &mut next_states);
        for run in 0..run_count {
            let (_, maximum) =
                tables.row(run * tables.observation_count + next_states[run] as usize);
            rewards[run] = compute_td_target(rewards[run], maximum, *discount);
            prevent_vectorization();
        }
        Cow::Owned(rewards)
    }

    /// Updates every run at the end of period number `period_count`. Calls `on_search` with the
    /// run and observation of each row whose greedy choice was recomputed.
    #[inline(always)]
    pub fn update<S: Simd>(
        &mut self,
        simd: S,
        rewards: &PerRun<f64>,
        period_count: u64,
        mut on_search: impl FnMut((usize, usize), Switch),
    ) {
        let Self { lanes, choices, .. } = self;
        let age = period_count - 1 - lanes.start_period;
        let modified = self.rule.update_runs(age, &mut lanes.tables, choices, rewards);
        self.weights.invalidate(modified);
        // Searches wait until every run has learned, so that no branch stalls the updates.
        let mask = if lanes.tracks_greedy { choices.find_crossings(simd, modified) } else { 0 };
        for run in iter_set_bits(mask) {
            let observation =
                choices.rows[run % MAX_RUNS] as usize - run * lanes.tables.observation_count;
            on_search(
                (run, observation),
                lanes.tables.update_greedy(simd, run, observation, period_count),
            );
        }
        lanes.exploration.advance_period();
    }
}
