//! The runs in the lanes of one vector, and their Q-learning update for a draw that they share.
//!
//! The value of a state's greedy message is kept outside its row, beside an upper bound on the
//! row's other values. A period without exploration then touches no row, and a row is searched
//! only when the bound exceeds the greedy value.
#![allow(unsafe_code)]

use std::hint::select_unpredictable;

use fearless_simd::{f64x8, prelude::*};

use super::draws::{BLOCK_SIZE, Draw, DrawBlock};
use super::rewards::RewardModel;
use super::{MAX_DIMENSION, PerLane};
use crate::Result;
use crate::cheap_talk::agents::q_learning::{QLearningRule, update_value};
use crate::cheap_talk::agents::tabular::{TabularRule, Ties, ValueTable};
use crate::cheap_talk::agents::{AgentState, ExplorationRate, apply_decay};
use crate::cheap_talk::backends::unchecked::{load_unchecked, slice_unchecked, store_unchecked};
use crate::cheap_talk::backends::{PhaseContext, RunInput};
use crate::cheap_talk::metrics::Policies;
use crate::cheap_talk::pools::{PoolTracker, Switch};
use crate::cheap_talk::random::RngFactory;
use crate::cheap_talk::response::PosteriorMean;
use crate::cheap_talk::{PlayerId, RunStatistics};
use crate::numeric::math::Real;
use crate::numeric::row::{
    AlignedBuffer, CHUNK_SIZE, compute_bitmask, find_top_two, gather_floats, iter_set_bits,
    prevent_vectorization,
};

/// The floats that a period reads of its state.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
struct StateLanes {
    greedy_values: PerLane<f64>,
    /// At least the value of every message other than the greedy one.
    bounds: PerLane<f64>,
    ideal_actions: PerLane<f64>,
}

/// What is needed of one run outside the vector arithmetic.
struct Lane<'a> {
    context: &'a PhaseContext<'a>,
    /// Its `rate` field is stale.
    exploration: ExplorationRate,
    ties: Ties,
}

/// Up to [`CHUNK_SIZE`] runs with one random stream. An unused lane never explores or crosses.
pub(super) struct LaneGroup<'a> {
    lanes: Vec<Lane<'a>>,
    rng_factory: RngFactory,
    draws: DrawBlock,
    rewards: RewardModel,
    alphas: PerLane<f64>,
    /// The multiplier of the exploration rate after each period. It is 1 until a decay starts.
    decay_factors: PerLane<f64>,
    /// By state. Any byte is a valid index.
    states: [StateLanes; MAX_DIMENSION],
    greedy_messages: [PerLane<u8>; MAX_DIMENSION],
    state_count: usize,
    /// The values by state, lane and message. The greedy message and the padding hold −∞.
    values: AlignedBuffer,
    row_stride: usize,
    /// At least the exploration rate of every lane.
    max_exploration_rate: f64,
    /// No decay starts before this period.
    next_decay_start: u64,
}

impl<'a> LaneGroup<'a> {
    /// Loads `runs`, which have one random stream and one sharing key.
    pub fn new(runs: &[RunInput<'a, '_>]) -> Result<Box<Self>> {
        let agent_context = runs[0].create_agent_context(PlayerId::Sender);
        let (game, rng_factory) = (agent_context.game, agent_context.rng_factory);
        let row_stride = game.message_count.next_multiple_of(CHUNK_SIZE);
        let state = StateLanes { bounds: [f64::NEG_INFINITY; _], ..StateLanes::default() };
        let value_count = game.state_count * CHUNK_SIZE * row_stride;
        let mut group = Box::new(Self {
            lanes: Vec::with_capacity(CHUNK_SIZE),
            rng_factory,
            draws: DrawBlock::new(rng_factory.create_period_stream(agent_context.period_count)),
            rewards: RewardModel::new(game),
            alphas: [0.0; _],
            decay_factors: [1.0; _],
            states: [state; _],
            greedy_messages: [[0; _]; _],
            state_count: game.state_count,
            values: AlignedBuffer::filled(f64::NEG_INFINITY, value_count),
            row_stride,
            max_exploration_rate: 0.0,
            next_decay_start: 0,
        });
        runs.iter().try_for_each(|input| group.add_lane(input))?;
        Ok(group)
    }

    fn add_lane(&mut self, input: &RunInput<'a, '_>) -> Result<()> {
        let (lane, context, saved) = (self.lanes.len(), input.context, &input.checkpoint.sender);
        let learner = context.phase.as_epsilon_greedy_vs_bayesian().expect("it is supported");
        let agent_context = input.create_agent_context(PlayerId::Sender);
        let (game, rule) = (&context.game, QLearningRule::new(learner, agent_context));
        let table = ValueTable::load(&rule, &mut None, agent_context, saved)?;
        for (state, entry) in self.states[..self.state_count].iter_mut().enumerate() {
            let offset = (state * CHUNK_SIZE + lane) * self.row_stride;
            let row = &mut self.values[offset..][..game.message_count];
            let greedy = table.greedy_action(state);
            row.copy_from_slice(table.row(state));
            entry.greedy_values[lane] = std::mem::replace(&mut row[greedy], f64::NEG_INFINITY);
            entry.bounds[lane] = entry.greedy_values[lane];
            entry.ideal_actions[lane] = game.ideal_action(state);
            self.greedy_messages[state][lane] = greedy as u8;
        }
        let mut tracker = PoolTracker::new(game);
        input.add_to_tracker(&mut tracker, &self.copy_policy(lane));
        let exploration =
            ExplorationRate::new(rule.exploration_schedule(), agent_context.start_period)
                .with_decay(saved.decay);
        self.rewards.load_lane(lane, game, exploration.rate, &tracker);
        self.alphas[lane] = learner.alpha;
        self.lanes.push(Lane { context, exploration, ties: rule.action_selection().ties() });
        Ok(())
    }

    /// Starts the decays that are due in `period`. Returns the next period in which one may be due.
    pub fn start_decays(&mut self, period: u64) -> u64 {
        self.max_exploration_rate = self.rewards.noises.into_iter().fold(0.0, Real::max_scalar);
        if period < self.next_decay_start {
            return self.next_decay_start;
        }
        self.next_decay_start = u64::MAX;
        for (lane, Lane { context, exploration, .. }) in self.lanes.iter_mut().enumerate() {
            let clock = context.create_clock(period, self.rewards.histories[lane]);
            self.next_decay_start =
                self.next_decay_start.min(exploration.start_decay_if_due(clock));
            self.decay_factors[lane] = exploration.factor;
            self.rewards.is_decaying |= exploration.save_decay().is_some();
        }
        self.next_decay_start
    }

    /// Runs the `length` periods after `period_count`, at most one block, in which no decay starts.
    #[inline(always)]
    pub fn run_block<S: Simd>(&mut self, simd: S, period_count: u64, length: usize) {
        self.draws.draw_periods(self.lanes[0].context, length);
        // The literal argument compiles a loop for the paper's game without the other terms.
        match self.rewards.is_basic() {
            true => self.run_periods(simd, period_count, length, true),
            false => self.run_periods(simd, period_count, length, false),
        }
    }

    #[inline(always)]
    fn run_periods<S: Simd>(&mut self, simd: S, period_count: u64, length: usize, is_basic: bool) {
        // As a local slice, the table is addressed without loads.
        let mut buffer = std::mem::take(&mut self.values);
        let (values, mut mean) = (&mut buffer[..], self.rewards.compute_posterior_mean(simd));
        for offset in 0..length.min(BLOCK_SIZE) {
            let draw = self.draws.get_draw(offset);
            let crossings = self.update_values(simd, values, draw, &mean, is_basic);
            if !is_basic && self.rewards.is_decaying {
                self.decay_noises(simd);
                mean = self.rewards.compute_posterior_mean(simd);
            }
            for lane in iter_set_bits(crossings) {
                let position = (lane % CHUNK_SIZE, usize::from(draw.state));
                self.update_greedy(
                    simd,
                    values,
                    position,
                    period_count + offset as u64 + 1,
                    is_basic,
                );
            }
        }
        self.values = buffer;
    }

    #[inline(always)]
    fn decay_noises<S: Simd>(&mut self, simd: S) {
        let rates = f64x8::load_array_ref(simd, &self.rewards.noises);
        let decayed = apply_decay(rates, f64x8::load_array_ref(simd, &self.decay_factors));
        // The floor of a decaying rate must not raise a constant rate of zero.
        rates.simd_gt(0.0).select(decayed, rates).store_array(&mut self.rewards.noises);
    }

    /// Runs one period on the table `values`. Returns the mask of the lanes in which a bound
    /// exceeds its greedy value.
    #[inline(always)]
    fn update_values<S: Simd>(
        &mut self,
        simd: S,
        values: &mut [f64],
        draw: Draw,
        mean: &PosteriorMean<f64x8<S>>,
        is_basic: bool,
    ) -> u64 {
        let load = |lanes: &PerLane<f64>| f64x8::load_array_ref(simd, lanes);
        let (state, model, stride) = (usize::from(draw.state), &self.rewards, self.row_stride);
        let (entry, messages) = (&mut self.states[state], &self.greedy_messages[state]);
        let (lanes, alphas) = ((state, load(&entry.ideal_actions)), load(&self.alphas));
        let rewards = model.compute_rewards(lanes, mean, is_basic, |lane| messages[lane]);
        let (old_greedy, mut bounds) = (load(&entry.greedy_values), load(&entry.bounds));
        let mut greedy = update_value(old_greedy, rewards, alphas);
        if draw.uniform <= self.max_exploration_rate {
            let rewards =
                model.compute_rewards(lanes, mean, is_basic, |_| draw.exploratory_message);
            let first = state * CHUNK_SIZE * stride + usize::from(draw.exploratory_message);
            // SAFETY: a drawn state has a row in each lane, and a drawn message is below `stride`.
            let old = gather_floats(simd, |lane| unsafe {
                load_unchecked(values, first + lane * stride)
            });
            // A lane whose exploratory message is its greedy one makes the greedy update.
            let explores =
                load(&model.noises).simd_ge(draw.uniform) & old.simd_gt(f64::NEG_INFINITY);
            let new = explores.select(update_value(old, rewards, alphas), old);
            for lane in 0..CHUNK_SIZE {
                // SAFETY: the old value was loaded from this index.
                unsafe { store_unchecked(values, first + lane * stride, new[lane]) };
                prevent_vectorization();
            }
            (greedy, bounds) = (explores.select(old_greedy, greedy), bounds.max(new));
            bounds.store_array(&mut entry.bounds);
        }
        greedy.store_array(&mut entry.greedy_values);
        compute_bitmask(bounds.simd_gt(greedy))
    }

    /// Searches the row of the drawn `state` in `lane` after `period_count` periods, and updates its
    /// greedy message, the pools and the receiver's actions.
    #[inline(always)]
    fn update_greedy<S: Simd>(
        &mut self,
        simd: S,
        values: &mut [f64],
        (lane, state): (usize, usize),
        period_count: u64,
        is_basic: bool,
    ) {
        let (entry, stride) = (&mut self.states[state], self.row_stride);
        // SAFETY: a drawn state has a row in each lane.
        let row = unsafe { slice_unchecked(values, (state * CHUNK_SIZE + lane) * stride, stride) };
        let (from, greedy_value) = (self.greedy_messages[state][lane], entry.greedy_values[lane]);
        let (argmax, maximum, runner_up) = find_top_two(simd, row);
        let is_exceeded = maximum > greedy_value;
        let mut to = select_unpredictable(is_exceeded, argmax as u8, from);
        if runner_up == maximum {
            // The fence keeps the rare, well-predicted test first.
            prevent_vectorization();
            if is_exceeded && self.lanes[lane].ties == Ties::Random {
                to = self.rng_factory.break_tie(row, (state, self.state_count), period_count) as u8;
            }
        }
        let switch = Switch { from: from.into(), to: to.into() };
        row[switch.from] = greedy_value;
        row[switch.to] = f64::NEG_INFINITY;
        self.greedy_messages[state][lane] = to;
        entry.greedy_values[lane] = maximum.max_scalar(greedy_value);
        let smaller = if maximum < greedy_value { maximum } else { greedy_value };
        entry.bounds[lane] = smaller.max_scalar(runner_up);
        self.rewards.apply_switch((lane, state), switch, period_count, is_basic);
    }

    fn copy_policy(&self, lane: usize) -> Vec<u32> {
        self.greedy_messages[..self.state_count].iter().map(|lanes| lanes[lane].into()).collect()
    }

    pub fn get_statistics(&self, lane: usize, period_count: u64) -> RunStatistics {
        self.lanes[lane].context.create_statistics(
            period_count,
            self.rewards.histories[lane],
            [0.0; 2],
        )
    }

    pub fn save_sender(&self, lane: usize) -> AgentState {
        let greedy = self.copy_policy(lane);
        let message_count = self.lanes[lane].context.game.message_count;
        let mut values = Vec::with_capacity(greedy.len() * message_count);
        for (state, entry) in self.states[..self.state_count].iter().enumerate() {
            let offset = (state * CHUNK_SIZE + lane) * self.row_stride;
            values.extend_from_slice(&self.values[offset..][..message_count]);
            values[state * message_count + greedy[state] as usize] = entry.greedy_values[lane];
        }
        let mut exploration = self.lanes[lane].exploration;
        exploration.rate = self.rewards.noises[lane];
        AgentState { values, greedy, decay: exploration.save_decay(), ..AgentState::default() }
    }

    pub fn get_policies(&self, lane: usize, period: u64) -> Policies {
        let Lane { context, exploration, .. } = &self.lanes[lane];
        let clock = context.create_clock(period, self.rewards.histories[lane]);
        Policies::against_best_response(
            &self.copy_policy(lane),
            exploration.get_reported_rate(clock),
        )
    }
}
