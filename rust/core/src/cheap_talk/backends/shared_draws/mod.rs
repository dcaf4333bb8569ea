//! The backend for sweeps of the ε-greedy sender against the Bayesian receiver, with quadratic loss.
//!
//! Runs with the same seed and run number have the same random stream, whatever their bias, ε or α.
//! With one prior they therefore draw the same state and exploratory message in every period. Such
//! runs occupy the lanes of a vector, so the draws are made once and most loads are contiguous.

mod draws;
mod group;
mod rewards;

use std::ops::RangeInclusive;

use fearless_simd::{Level, dispatch};

use self::draws::BLOCK_SIZE;
use self::group::LaneGroup;
use super::{Backend, Batch, RunInput, SharingKey};
use crate::Result;
use crate::cheap_talk::agents::AgentState;
use crate::cheap_talk::experiment::TimedPhase;
use crate::cheap_talk::metrics::Policies;
use crate::cheap_talk::{PartitionTimes, RunStatistics};
use crate::numeric::row::CHUNK_SIZE;

/// The largest number of states or messages. A message index is stored in a byte.
const MAX_DIMENSION: usize = 1 << u8::BITS;

type PerLane<T> = [T; CHUNK_SIZE];

pub(in crate::cheap_talk) struct SharedDrawsBackend;

impl Backend for SharedDrawsBackend {
    fn name(&self) -> &'static str {
        "shared_draws"
    }

    fn supports(&self, phase: &TimedPhase) -> bool {
        let learner = phase.as_epsilon_greedy_vs_bayesian();
        learner.is_some_and(|learner| (learner.discount, learner.alpha_decay) == (0.0, 0.0))
            && phase.game.is_quadratic()
            && phase.game.state_count().max(phase.game.message_count()) <= MAX_DIMENSION
            && phase.has_pure_sender()
            && !phase.sums_payoffs()
            && phase.experiment.partition_shares_from.is_none()
    }

    fn get_sharing_key<'a>(&self, phase: &TimedPhase<'a>) -> Option<SharingKey<'a>> {
        let game = phase.game;
        Some(SharingKey::Spaces(game.prior(), [game.state_values(), game.message_values()]))
    }

    /// The run count alone never selects it: `simulation::sweep` requests it for runs that share
    /// their draws.
    #[expect(clippy::reversed_empty_ranges)]
    fn batch_size_range(&self, _: &TimedPhase) -> RangeInclusive<usize> {
        usize::MAX..=CHUNK_SIZE
    }

    fn estimate_memory(&self, phase: &TimedPhase) -> f64 {
        2.0 * phase.estimate_table_bytes()[0]
    }

    fn load_batch<'a>(&self, runs: &[RunInput<'a, '_>]) -> Result<Box<dyn Batch + 'a>> {
        let (mut groups, mut positions) = (Vec::new(), Vec::new());
        let get_stream = |run: &RunInput| (run.context.phase.experiment.seed, run.run_number);
        for runs in runs.chunk_by(|a, b| get_stream(a) == get_stream(b)) {
            positions.extend((0..runs.len()).map(|lane| (groups.len(), lane)));
            groups.push(LaneGroup::new(runs)?);
        }
        let (level, period_count) =
            (runs[0].context.level, runs[0].checkpoint.statistics.period_count);
        Ok(Box::new(SharedDrawsBatch { groups, positions, level, period_count }))
    }
}

struct SharedDrawsBatch<'a> {
    /// One for each sequence of adjacent runs with the same random stream.
    groups: Vec<Box<LaneGroup<'a>>>,
    /// The group and the lane of each run.
    positions: Vec<(usize, usize)>,
    level: Level,
    period_count: u64,
}

impl Batch for SharedDrawsBatch<'_> {
    fn run_periods(&mut self, end: u64) -> Result<()> {
        for group in &mut self.groups {
            let mut period = self.period_count;
            while period < end {
                let length = (end.min(group.start_decays(period)) - period).min(BLOCK_SIZE as u64);
                dispatch!(self.level, simd => group.run_block(simd, period, length as usize));
                period += length;
            }
        }
        self.period_count = end;
        Ok(())
    }

    fn get_statistics(&self, run: usize) -> RunStatistics {
        let (group, lane) = self.positions[run];
        self.groups[group].get_statistics(lane, self.period_count)
    }

    fn save_agents(&mut self, run: usize) -> Result<[AgentState; 2]> {
        let (group, lane) = self.positions[run];
        Ok([self.groups[group].save_sender(lane), AgentState::default()])
    }

    fn get_policies(&mut self, run: usize, period: u64) -> Result<Policies> {
        let (group, lane) = self.positions[run];
        Ok(self.groups[group].get_policies(lane, period))
    }

    fn get_partition_times(&self, _: usize) -> Option<&PartitionTimes> {
        None
    }
}
