//! What a backend loads: the prepared phase of an experiment, and a run's checkpoint.

use fearless_simd::Level;

use crate::TaskContext;
use crate::cheap_talk::agents::{AgentContext, Clock};
use crate::cheap_talk::experiment::TimedPhase;
use crate::cheap_talk::game::float::{ExtendedGame, FloatGame, PlayerId};
use crate::cheap_talk::pools::{PartitionHistory, PoolTracker};
use crate::cheap_talk::random::{RngFactory, StateSampler};
use crate::cheap_talk::{Checkpoint, PartitionTimes, RunStatistics};

/// A phase with the derived data that all its runs share.
pub(in crate::cheap_talk) struct PhaseContext<'a> {
    pub phase: TimedPhase<'a>,
    pub game: FloatGame,
    /// The extensions of the game, if it has any. `game` then has the first sender's payoffs.
    pub extended: Option<Box<ExtendedGame>>,
    pub state_sampler: StateSampler,
    pub level: Level,
}

impl<'a> PhaseContext<'a> {
    pub fn new(phase: TimedPhase<'a>, task: &TaskContext) -> Self {
        let mut game = FloatGame::new(phase.game);
        if let Some(epsilon) = phase.sender.initial_epsilon() {
            game.responder.set_exact_noise(epsilon);
        }
        let (state_sampler, level) = (StateSampler::new(phase.game), task.vector_path.level);
        let extended = phase.game.extension().map(|_| Box::new(ExtendedGame::new(phase.game)));
        Self { phase, game, extended, state_sampler, level }
    }

    /// The clock at `period` of a run whose partition has this `history`.
    #[inline(always)]
    pub fn create_clock(&self, period: u64, history: PartitionHistory) -> Clock {
        let window = self.phase.experiment.convergence_window;
        Clock { period, convergence_period: history.last_change.saturating_add(window) }
    }

    /// The statistics of a run. `payoff_totals` is dropped if the phase does not sum payoffs.
    pub fn create_statistics(
        &self,
        period_count: u64,
        PartitionHistory { last_change, change_count }: PartitionHistory,
        payoff_totals: [f64; 2],
    ) -> RunStatistics {
        let payoff_totals = self.phase.sums_payoffs().then_some(payoff_totals);
        RunStatistics { period_count, last_change, partition_changes: change_count, payoff_totals }
    }
}

/// One run at the start of a batch.
#[derive(Clone, Copy)]
pub(in crate::cheap_talk) struct RunInput<'a, 'b> {
    pub context: &'a PhaseContext<'a>,
    pub run_number: u64,
    pub checkpoint: &'b Checkpoint,
}

impl<'a> RunInput<'a, '_> {
    pub fn create_agent_context(&self, player: PlayerId) -> AgentContext<'a> {
        let PhaseContext { phase, game, .. } = self.context;
        let (observation_count, choice_count) = match player {
            PlayerId::Sender => (game.state_count, game.message_count),
            PlayerId::Receiver => {
                (game.message_count, phase.receiver.count_choices(phase.game).unwrap_or(0))
            }
        };
        let (seed, run_number) = (phase.experiment.seed, self.run_number);
        AgentContext {
            game,
            player,
            observation_count,
            choice_count,
            start_period: phase.agent_starts[player as usize],
            period_count: self.checkpoint.statistics.period_count,
            rng_factory: RngFactory { seed, run_number, player, agent_key: 0 },
            sender_view: None,
        }
    }

    /// Appends this run, whose sender has the greedy messages `policy`, to `tracker`.
    pub fn add_to_tracker(&self, tracker: &mut PoolTracker, policy: &[u32]) {
        let RunStatistics { period_count, last_change, partition_changes, .. } =
            self.checkpoint.statistics;
        tracker.add_run(policy, PartitionHistory { last_change, change_count: partition_changes });
        if let Some(start) = self.context.phase.experiment.partition_shares_from {
            let mut times =
                self.checkpoint.partition_times.clone().unwrap_or(PartitionTimes::new(start));
            times.record_change(policy, &self.context.game.prior, period_count);
            tracker.partition_times.push(times);
        }
    }
}
