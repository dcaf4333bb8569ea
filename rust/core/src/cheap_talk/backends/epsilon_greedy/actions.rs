//! A cache of the receiver's actions, invalidated when a pool or the noise changes.

use rustc_hash::FxHashMap;

use super::store_unchecked;
use crate::Result;
use crate::cheap_talk::Receiver;
use crate::cheap_talk::agents::AgentState;
use crate::cheap_talk::agents::bayesian::{Bayesian, compute_best_response};
use crate::cheap_talk::agents::naive::Naive;
use crate::cheap_talk::agents::receiver::{ResponseRule, load_response_state};
use crate::cheap_talk::agents::strategy::Strategy;
use crate::cheap_talk::backends::RunInput;
use crate::cheap_talk::backends::lanes::{AgentLanes, ExplorationRates, RunLanes};
use crate::cheap_talk::pools::Switch;
use crate::cheap_talk::response::PosteriorMean;

/// When an action is recomputed.
#[derive(Clone, Copy)]
pub(super) enum CachePolicy {
    /// Constant noise and quadratic loss: at each switch, by this formula of the pool's sums.
    ConstantMean(PosteriorMean),
    /// This constant noise and any other loss: at each switch.
    Constant(f64),
    /// Decaying noise and quadratic loss: in every period, so nothing is cached.
    DecayingMean,
    /// Decaying noise and any other loss: on demand.
    Decaying,
    /// When the receiver observes the sender: once in this many periods, or never.
    Periodic(Option<u64>),
}

const MAX_MEMO_SIZE: usize = 1 << 14;

pub(super) struct ActionCache {
    pub policy: CachePolicy,
    /// The actions by run and message.
    pub current: Vec<f64>,
    /// Under decaying noise, the lowest noise at which each action is known to be optimal.
    min_valid_noise: Vec<f64>,
    /// The set of states in each pool, if the noise is constant and the states fit in the mask.
    member_masks: Vec<u128>,
    /// The action by member mask, and by message where payoffs depend on it. A sender that cycles
    /// forms the same few pools repeatedly.
    memo: FxHashMap<(u128, usize), f64>,
}

fn compute_action(runs: &RunLanes, run: usize, message: usize, noise: f64) -> f64 {
    compute_best_response(&runs.context.game, Strategy::new(noise, None, &runs.pools, run), message)
}

impl ActionCache {
    pub fn new(
        inputs: &[RunInput],
        runs: &RunLanes,
        exploration: &ExplorationRates,
    ) -> Result<Self> {
        let game = &runs.context.game;
        let (interval, initial) = match *runs.context.phase.receiver {
            Receiver::Bayesian { every: 1 } => return Ok(Self::for_each_period(runs, exploration)),
            Receiver::Bayesian { every } => (Some(every), Bayesian { game, every }.create_state()),
            _ => (None, Naive(game).create_state()),
        };
        let mut current = Vec::new();
        for input in inputs {
            current.extend(load_response_state(&initial, &input.checkpoint.receiver)?.actions);
        }
        let (policy, memo) = (CachePolicy::Periodic(interval), FxHashMap::default());
        Ok(Self { policy, current, min_valid_noise: Vec::new(), member_masks: Vec::new(), memo })
    }

    /// The cache of a Bayesian receiver that observes the sender in every period.
    fn for_each_period(runs: &RunLanes, exploration: &ExplorationRates) -> Self {
        let (game, noise) = (&runs.context.game, exploration.rates[0]);
        let policy = match (exploration.has_decay, game.is_quadratic()) {
            (false, true) => CachePolicy::ConstantMean(game.responder.posterior_mean(noise)),
            (false, false) => CachePolicy::Constant(noise),
            (true, true) => CachePolicy::DecayingMean,
            (true, false) => CachePolicy::Decaying,
        };
        let (pools, message_count) = (runs.pools.all_pools(), game.message_count);
        let mut member_masks = Vec::new();
        if matches!(policy, CachePolicy::Constant(_)) && game.state_count <= u128::BITS as usize {
            member_masks = vec![0; pools.len()];
            for (run, masks) in member_masks.chunks_mut(message_count).enumerate() {
                for (state, &message) in runs.pools.policy(run).iter().enumerate() {
                    masks[message as usize] |= 1 << state;
                }
            }
        }
        let mut current = vec![0.0; pools.len()];
        if !exploration.has_decay {
            let off_path = game.compute_off_path_actions(noise);
            for (index, action) in current.iter_mut().enumerate() {
                let (run, message) = (index / message_count, index % message_count);
                *action = match pools[index].size {
                    0 => off_path[message],
                    _ => compute_action(runs, run, message, noise),
                };
            }
        }
        let min_valid_noise = vec![f64::MAX; pools.len()];
        Self { policy, current, min_valid_noise, member_masks, memo: FxHashMap::default() }
    }

    /// Lets a periodic receiver observe the senders, if that is due. Returns the period of the next
    /// observation.
    #[inline(always)]
    pub fn observe_senders(&mut self, runs: &RunLanes, senders: &AgentLanes) -> u64 {
        let CachePolicy::Periodic(Some(every)) = self.policy else { return u64::MAX };
        let (game, start) = (&runs.context.game, runs.context.phase.agent_starts[1]);
        let elapsed = (runs.period_count - start) % every;
        if elapsed == 0 {
            for (run, actions) in self.current.chunks_mut(game.message_count).enumerate() {
                let sender = Strategy::new(senders.exploration.rates[run], None, &runs.pools, run);
                Bayesian { game, every }.update_actions(actions, sender);
            }
        }
        runs.period_count.saturating_add(every - elapsed)
    }

    /// The state of the receiver of `run`.
    pub fn save_receiver(&self, runs: &RunLanes, run: usize) -> AgentState {
        let CachePolicy::Periodic(_) = self.policy else { return AgentState::default() };
        let message_count = runs.context.game.message_count;
        let actions = self.current[run * message_count..][..message_count].to_vec();
        AgentState { actions, ..AgentState::default() }
    }

    /// Follows `switch`, after which the source and the target pool have `sums`.
    #[inline(always)]
    pub fn apply_switch(
        &mut self,
        runs: &RunLanes,
        (run, state): (usize, usize),
        switch: Switch,
        sums: [[f64; 2]; 2],
    ) {
        let offset = run * runs.context.game.message_count;
        match self.policy {
            CachePolicy::ConstantMean(mean) => {
                let (source, target) = (mean.evaluate(sums[0]), mean.evaluate(sums[1]));
                // SAFETY: see `EpsilonGreedyBatch::assert_sizes`.
                unsafe {
                    store_unchecked(&mut self.current, offset + switch.from, source);
                    store_unchecked(&mut self.current, offset + switch.to, target);
                }
            }
            CachePolicy::DecayingMean | CachePolicy::Periodic(_) => {}
            _ if switch.from == switch.to => {}
            _ => self.recompute_actions(runs, (run, state), switch),
        }
    }

    fn recompute_actions(&mut self, runs: &RunLanes, (run, state): (usize, usize), switch: Switch) {
        let game = &runs.context.game;
        if self.memo.len() >= MAX_MEMO_SIZE {
            self.memo.clear();
        }
        for message in [switch.from, switch.to] {
            let index = run * game.message_count + message;
            let CachePolicy::Constant(noise) = self.policy else {
                self.min_valid_noise[index] = f64::MAX;
                continue;
            };
            let compute = || compute_action(runs, run, message, noise);
            self.current[index] = match self.member_masks.get_mut(index) {
                Some(mask) => {
                    *mask ^= 1 << state;
                    let key = (*mask, if game.tables_depend_on_message() { message } else { 0 });
                    *self.memo.entry(key).or_insert_with(compute)
                }
                None => compute(),
            };
        }
    }

    /// The action after `message` when the decaying noise has reached `noise`.
    #[inline(always)]
    pub fn get_action(&mut self, runs: &RunLanes, run: usize, message: usize, noise: f64) -> f64 {
        let index = run * runs.context.game.message_count + message;
        if noise < self.min_valid_noise[index] {
            (self.current[index], self.min_valid_noise[index]) =
                compute_action_with_range(runs, run, message, noise);
        }
        self.current[index]
    }
}

/// The best response at `noise`, and a lower noise down to which it stays optimal. Lowering the
/// noise moves the belief along a line, so an action that is optimal at both ends is so in between.
fn compute_action_with_range(
    runs: &RunLanes,
    run: usize,
    message: usize,
    noise: f64,
) -> (f64, f64) {
    let action = compute_action(runs, run, message, noise);
    // An action that varies smoothly with the belief changes with any change of the noise.
    let is_smooth = runs.context.game.has_smooth_response();
    let fractions = if is_smooth { &[][..] } else { &[1e-6, 0.5, 0.99, 0.9999] };
    let mut candidates = fractions.iter().map(|fraction| fraction * noise);
    let lowest = candidates.find(|&lower| compute_action(runs, run, message, lower) == action);
    (action, lowest.unwrap_or(noise))
}
