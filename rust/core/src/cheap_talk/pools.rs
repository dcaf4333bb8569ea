//! Incremental tracking of the sender's pools as its greedy messages change.

use std::hint::select_unpredictable;

use super::PartitionTimes;
use super::game::float::FloatGame;

/// The states of positive probability that share a greedy message.
#[derive(Clone, Copy, Default)]
#[repr(align(16))]
pub(crate) struct Pool {
    /// The sums of their `Responder::terms`: probability mass and deviation from the prior mean.
    pub sums: [f64; 2],
    pub size: u32,
}

impl Pool {
    #[inline(always)]
    fn with_member(self, Self { sums: [mass, deviation], size }: Self) -> Self {
        Self { sums: [self.sums[0] + mass, self.sums[1] + deviation], size: self.size + size }
    }

    #[inline(always)]
    fn without_member(self, Self { sums: [mass, deviation], size }: Self) -> Self {
        Self { sums: [self.sums[0] - mass, self.sums[1] - deviation], size: self.size - size }
    }
}

/// A state's greedy message before and after an update. The two may be equal.
#[derive(Clone, Copy)]
pub(crate) struct Switch {
    pub from: usize,
    pub to: usize,
}

impl Switch {
    /// The index in [`PoolTracker::singletons`] of what changes pools, if the switch is of `state`.
    #[inline(always)]
    pub fn get_member_index(self, state: usize) -> usize {
        select_unpredictable(self.from == self.to, 0, state + 1)
    }
}

/// When and how often a run's partition has changed.
#[derive(Clone, Copy, Default)]
pub(crate) struct PartitionHistory {
    /// The period count at the last change.
    pub last_change: u64,
    pub change_count: u64,
}

impl PartitionHistory {
    /// Moves `member`, a singleton or the empty pool, between two of `pools` after `period_count`
    /// periods. Returns the new sums of the source and of the target pool. A singleton that moves to
    /// an unused message is relabelled, which leaves the partition unchanged.
    #[inline(always)]
    pub fn move_member(
        &mut self,
        pools: &mut [Pool],
        member: Pool,
        Switch { from, to }: Switch,
        period_count: u64,
    ) -> [[f64; 2]; 2] {
        let (source, target) = (pools[from].without_member(member), pools[to].with_member(member));
        (pools[from], pools[to]) = (source, target);
        let is_change = (member.size > 0) & (source.size + target.size > 1);
        self.last_change = select_unpredictable(is_change, period_count, self.last_change);
        self.change_count += u64::from(is_change);
        [source.sums, target.sums]
    }
}

/// The greedy policy and the pools of one or more runs of a game.
pub(crate) struct PoolTracker<'a> {
    game: &'a FloatGame,
    state_count: usize,
    message_count: usize,
    /// The greedy messages, by run and state.
    policies: Vec<u32>,
    /// By run and message.
    pools: Vec<Pool>,
    /// The empty pool, followed by the singleton of each state.
    pub singletons: Vec<Pool>,
    pub histories: Vec<PartitionHistory>,
    /// The time in each partition by run. It is empty unless the experiment records it.
    pub partition_times: Vec<PartitionTimes>,
}

impl<'a> PoolTracker<'a> {
    /// A tracker without runs.
    pub fn new(game: &'a FloatGame) -> Self {
        let create_singleton = |(&sums, &prior)| Pool { sums, size: u32::from(prior > 0.0) };
        let singletons = game.responder.terms.iter().zip(&game.prior).map(create_singleton);
        Self {
            game,
            state_count: game.state_count,
            message_count: game.message_count,
            policies: Vec::new(),
            pools: Vec::new(),
            singletons: std::iter::once(Pool::default()).chain(singletons).collect(),
            histories: Vec::new(),
            partition_times: Vec::new(),
        }
    }

    /// Appends a run whose greedy messages are `policy`.
    pub fn add_run(&mut self, policy: &[u32], history: PartitionHistory) {
        let offset = self.pools.len();
        self.pools.resize(offset + self.message_count, Pool::default());
        for (&message, &singleton) in policy.iter().zip(&self.singletons[1..]) {
            let pool = &mut self.pools[offset + message as usize];
            *pool = pool.with_member(singleton);
        }
        self.policies.extend(policy);
        self.histories.push(history);
    }

    /// The greedy message of each state in `run`.
    #[inline(always)]
    pub fn policy(&self, run: usize) -> &[u32] {
        &self.policies[run * self.state_count..][..self.state_count]
    }

    /// The pool of each message in `run`.
    #[inline(always)]
    pub fn pools(&self, run: usize) -> &[Pool] {
        &self.pools[run * self.message_count..][..self.message_count]
    }

    /// The pools of all runs, by run and message.
    #[inline(always)]
    pub fn all_pools(&self) -> &[Pool] {
        &self.pools
    }

    /// Records that `message` is the greedy message of `state` after `period_count` periods.
    pub fn set_message(&mut self, run: usize, state: usize, message: usize, period_count: u64) {
        let switch = Switch { from: self.policy(run)[state] as usize, to: message };
        self.apply_switch((run, state), switch, period_count);
    }

    /// [`PartitionHistory::move_member`] for the `switch` of `state` in `run`.
    #[inline(always)]
    pub fn apply_switch(
        &mut self,
        (run, state): (usize, usize),
        switch: Switch,
        period_count: u64,
    ) -> [[f64; 2]; 2] {
        let pools = &mut self.pools[run * self.message_count..];
        let member = self.singletons[switch.get_member_index(state)];
        let sums = self.histories[run].move_member(pools, member, switch, period_count);
        self.policies[run * self.state_count + state] = switch.to as u32;
        if !self.partition_times.is_empty() {
            self.record_partition(run, period_count);
        }
        sums
    }

    #[cold]
    fn record_partition(&mut self, run: usize, period_count: u64) {
        if self.histories[run].last_change == period_count {
            let policy = &self.policies[run * self.state_count..][..self.state_count];
            self.partition_times[run].record_change(policy, &self.game.prior, period_count);
        }
    }
}
