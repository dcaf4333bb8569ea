//! The batched backend: any agents that have a rule, with one vector lane for each run.
//!
//! Each step of a period is applied to all runs before the next step, so that no run waits for its
//! previous result. Runs never interact, so batching changes no result.

mod approximate_f32;
mod choices;
mod learners;
mod receivers;
mod sampling;
mod weights;

use std::ops::RangeInclusive;

use fearless_simd::{Simd, dispatch};

use self::learners::Learners;
use self::receivers::{Loader, Receivers};
use super::lanes::{RunLanes, get_batch_size_range};
use super::{Backend, Batch, RunInput, scalar};
use crate::Result;
use crate::cheap_talk::agents::AgentState;
use crate::cheap_talk::experiment::TimedPhase;
use crate::cheap_talk::metrics::Policies;
use crate::cheap_talk::{PartitionTimes, PlayerId, RunStatistics};

pub(super) struct BatchedBackend;

impl Backend for BatchedBackend {
    fn name(&self) -> &'static str {
        "batched"
    }

    fn supports(&self, phase: &TimedPhase) -> bool {
        !phase.has_expected_dynamics() && phase.sender.has_rule() && phase.receiver.has_rule()
    }

    fn batch_size_range(&self, phase: &TimedPhase) -> RangeInclusive<usize> {
        get_batch_size_range(phase)
    }

    fn estimate_memory(&self, phase: &TimedPhase) -> f64 {
        scalar::ScalarBackend.estimate_memory(phase)
    }

    fn load_batch<'a>(&self, runs: &[RunInput<'a, '_>]) -> Result<Box<dyn Batch + 'a>> {
        let phase = &runs[0].context.phase;
        let loader = Loader::new(runs, PlayerId::Sender);
        let Receivers::Learning(senders, _) =
            phase.sender.accept(loader.context, &AgentState::default(), loader)?
        else {
            unreachable!("every sender is a learner")
        };
        let loader = Loader::new(runs, PlayerId::Receiver);
        let receivers = phase.receiver.accept(loader.context, &AgentState::default(), loader)?;
        Ok(Box::new(RunBatch {
            runs: RunLanes::new(runs, &senders.lanes.tables),
            run_numbers: runs.iter().map(|run| run.run_number).collect(),
            senders: *senders,
            receivers,
        }))
    }
}

struct RunBatch<'a> {
    runs: RunLanes<'a>,
    run_numbers: Vec<u64>,
    senders: Learners<'a>,
    receivers: Receivers<'a>,
}

impl RunBatch<'_> {
    #[inline(always)]
    fn run_period<S: Simd>(&mut self, simd: S) {
        let Self { runs, senders, receivers, .. } = self;
        let (run_count, period, sampler) =
            (runs.run_count(), runs.period_count, &runs.context.state_sampler);

        // Nature draws a state, and the sender chooses a message.
        senders.begin_period(period);
        sampler.sample_states(&senders.lanes.bits.high[..run_count], &mut runs.period.states);
        let is_observed = receivers.observe_sender(period);
        if is_observed {
            senders.refresh_weights();
        }
        senders.select_actions(&runs.period.states, &mut runs.period.messages);

        // The receiver acts on the message, and both are paid.
        receivers.select_actions(runs, is_observed.then_some(senders));
        runs.add_payoffs(PlayerId::Sender);
        runs.add_payoffs(PlayerId::Receiver);
        runs.period_count += 1;

        // Both learn. A new greedy message moves its state to another pool.
        let RunLanes { pools, period: lanes, .. } = runs;
        let rewards = senders.compute_rewards(sampler, &lanes.payoffs[PlayerId::Sender as usize]);
        senders.update(
            simd,
            &rewards,
            period + 1,
            #[inline(always)]
            |row, switch| {
                pools.apply_switch(row, switch, period + 1);
            },
        );
        receivers.update(simd, lanes, period + 1);
    }
}

impl Batch for RunBatch<'_> {
    fn run_periods(&mut self, end: u64) -> Result<()> {
        while self.runs.period_count < end {
            let mut stop = end.min(self.runs.start_decays(&mut self.senders.lanes.exploration));
            if let Receivers::Learning(receivers, _) = &mut self.receivers {
                stop = stop.min(self.runs.start_decays(&mut receivers.lanes.exploration));
            }
            dispatch!(self.runs.context.level, simd => while self.runs.period_count < stop {
                self.run_period(simd);
            });
        }
        Ok(())
    }

    fn get_statistics(&self, run: usize) -> RunStatistics {
        self.runs.get_statistics(run)
    }

    fn save_agents(&mut self, run: usize) -> Result<[AgentState; 2]> {
        Ok([self.senders.lanes.save_state(run), self.receivers.save_state(run)])
    }

    fn get_policies(&mut self, run: usize, period: u64) -> Result<Policies> {
        scalar::compute_policies(self, self.runs.context, (run, self.run_numbers[run]), period)
    }

    fn get_partition_times(&self, run: usize) -> Option<&PartitionTimes> {
        self.runs.pools.partition_times.get(run)
    }
}
