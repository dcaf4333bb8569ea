//! The backend for an ε-greedy sender against the Bayesian receiver, as in the paper, or against a
//! receiver whose actions change rarely: a naive one, or a Bayesian one that observes periodically.
//!
//! It calls the agents' formulas in a different order than the scalar backend. It caches the
//! receiver's actions, does the arithmetic of all runs in vectors, and omits bounds checks.
#![allow(unsafe_code)]

mod actions;
mod single_run;
mod vectorized;

use std::ops::RangeInclusive;

use fearless_simd::{Simd, dispatch};

use self::actions::{ActionCache, CachePolicy};
use super::lanes::{AgentLanes, RunLanes, ValueTables, get_batch_size_range};
use super::unchecked::{load_unchecked, store_unchecked};
use super::{Backend, Batch, RunInput, scalar};
use crate::Result;
use crate::cheap_talk::agents::AgentState;
use crate::cheap_talk::agents::q_learning::{Exploration, QLearner, QLearningRule};
use crate::cheap_talk::experiment::TimedPhase;
use crate::cheap_talk::metrics::Policies;
use crate::cheap_talk::{PartitionTimes, PlayerId, Receiver, RunStatistics};

pub(super) struct EpsilonGreedyBackend;

/// Whether the sender of `phase` has constant parameters.
fn is_stationary(phase: &TimedPhase) -> bool {
    phase.sender.as_epsilon_greedy().is_some_and(|(learner, _)| {
        matches!(learner.exploration, Exploration::EpsilonGreedy { decay: 0.0, .. })
            && learner.alpha_decay == 0.0
    })
}

impl Backend for EpsilonGreedyBackend {
    fn name(&self) -> &'static str {
        "epsilon_greedy"
    }

    fn supports(&self, phase: &TimedPhase) -> bool {
        !phase.has_expected_dynamics()
            && phase.sender.as_epsilon_greedy().is_some()
            && matches!(phase.receiver, Receiver::Bayesian { .. } | Receiver::Naive)
    }

    /// A single run gains from the dedicated loop, or from the cache of costly best responses.
    fn batch_size_range(&self, phase: &TimedPhase) -> RangeInclusive<usize> {
        let range = get_batch_size_range(phase);
        if is_stationary(phase) || !phase.game.is_quadratic() { 1..=*range.end() } else { range }
    }

    fn estimate_memory(&self, phase: &TimedPhase) -> f64 {
        phase.estimate_table_bytes()[0] * if phase.has_pure_sender() { 2.0 } else { 8.0 }
    }

    fn load_batch<'a>(&self, runs: &[RunInput<'a, '_>]) -> Result<Box<dyn Batch + 'a>> {
        let (learner, _) =
            runs[0].context.phase.sender.as_epsilon_greedy().expect("it is supported");
        let rule = QLearningRule::new(learner, runs[0].create_agent_context(PlayerId::Sender));
        let senders = AgentLanes::new(&rule, runs, PlayerId::Sender)?;
        let lanes = RunLanes::new(runs, &senders.tables);
        let actions = ActionCache::new(runs, &lanes, &senders.exploration)?;
        Ok(Box::new(EpsilonGreedyBatch { learner, runs: lanes, senders, actions }))
    }
}

struct EpsilonGreedyBatch<'a> {
    learner: &'a QLearner,
    runs: RunLanes<'a>,
    senders: AgentLanes,
    actions: ActionCache,
}

impl EpsilonGreedyBatch<'_> {
    /// Establishes what the unchecked accesses rely on. A state is below `observation_count`, and an
    /// exploratory or greedy message is below `choice_count`. With these sizes, every row, cell and
    /// action that the loops access exists.
    fn assert_sizes(&self) {
        let (tables, run_count) = (&self.senders.tables, self.runs.run_count());
        let &ValueTables { observation_count, choice_count, row_stride, .. } = tables;
        let (cells, greedy) = tables.parts();
        assert_eq!(self.runs.context.state_sampler.state_count(), observation_count);
        assert_eq!(greedy.len(), run_count * observation_count);
        assert_eq!(self.actions.current.len(), run_count * choice_count);
        assert_eq!(self.runs.pools.all_pools().len(), run_count * choice_count);
        assert!(choice_count <= row_stride && cells.len() > greedy.len() * row_stride);
        assert!(u32::try_from(cells.len()).is_ok());
    }

    /// Recomputes the greedy message of `state`, and then the pools and the receiver's actions.
    #[inline(always)]
    fn update_greedy<S: Simd>(&mut self, simd: S, run: usize, state: usize) {
        let Self { runs, senders, actions, .. } = self;
        let switch = senders.tables.update_greedy(simd, run, state, runs.period_count);
        let sums = runs.pools.apply_switch((run, state), switch, runs.period_count);
        actions.apply_switch(runs, (run, state), switch, sums);
    }
}

impl Batch for EpsilonGreedyBatch<'_> {
    fn run_periods(&mut self, end: u64) -> Result<()> {
        self.assert_sizes();
        let context = self.runs.context;
        while self.runs.period_count < end {
            let stop = end.min(self.runs.start_decays(&mut self.senders.exploration));
            if self.runs.run_count() == 1 && is_stationary(&context.phase) {
                dispatch!(context.level, simd => self.run_single(simd, stop));
            } else {
                let stop = stop.min(self.actions.observe_senders(&self.runs, &self.senders));
                dispatch!(context.level, simd => self.run_vectorized(simd, stop));
            }
        }
        Ok(())
    }

    fn get_statistics(&self, run: usize) -> RunStatistics {
        self.runs.get_statistics(run)
    }

    fn save_agents(&mut self, run: usize) -> Result<[AgentState; 2]> {
        Ok([self.senders.save_state(run), self.actions.save_receiver(&self.runs, run)])
    }

    fn get_policies(&mut self, run: usize, period: u64) -> Result<Policies> {
        if matches!(self.actions.policy, CachePolicy::Periodic(_)) {
            // Neither agent's policy depends on the run's number.
            return scalar::compute_policies(self, self.runs.context, (run, 0), period);
        }
        let exploration = self.senders.exploration.get_rate(run);
        let noise = exploration.get_reported_rate(self.runs.create_clock(run, period));
        Ok(Policies::against_best_response(self.runs.pools.policy(run), noise))
    }

    fn get_partition_times(&self, run: usize) -> Option<&PartitionTimes> {
        self.runs.pools.partition_times.get(run)
    }
}
