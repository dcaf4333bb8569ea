//! The exploration rates of one player in each run of a batch.

use super::{MAX_RUNS, PerRun};
use crate::cheap_talk::agents::{
    AgentState, Clock, ExplorationRate, ExplorationSchedule, apply_decay,
};

/// [`ExplorationRate`]s with the fields that change every period held in arrays.
#[repr(C, align(64))]
pub struct ExplorationRates {
    pub rates: PerRun<f64>,
    factors: PerRun<f64>,
    /// Their `rate` fields are stale.
    runs: Vec<ExplorationRate>,
    pub has_decay: bool,
}

impl ExplorationRates {
    pub fn new(schedule: ExplorationSchedule, start_period: u64, saved: &[&AgentState]) -> Self {
        let initial = ExplorationRate::new(schedule, start_period);
        let runs: Vec<_> = saved.iter().map(|state| initial.with_decay(state.decay)).collect();
        Self {
            rates: std::array::from_fn(|run| runs.get(run).unwrap_or(&initial).rate),
            factors: std::array::from_fn(|run| runs.get(run).unwrap_or(&initial).factor),
            runs,
            has_decay: initial.has_decay,
        }
    }

    pub fn get_rate(&self, run: usize) -> ExplorationRate {
        let mut exploration = self.runs[run];
        exploration.rate = self.rates[run];
        exploration
    }

    /// [`ExplorationRate::start_decay_if_due`] for every run.
    pub fn start_decays(&mut self, get_clock: impl Fn(usize) -> Clock) -> u64 {
        let mut next_due = u64::MAX;
        for (run, exploration) in self.runs.iter_mut().enumerate().take_while(|_| self.has_decay) {
            next_due = next_due.min(exploration.start_decay_if_due(get_clock(run)));
            self.factors[run] = exploration.factor;
        }
        next_due
    }

    /// Moves on to the next period.
    #[inline(always)]
    pub fn advance_period(&mut self) {
        for run in 0..if self.has_decay { self.runs.len().min(MAX_RUNS) } else { 0 } {
            self.rates[run] = apply_decay(self.rates[run], self.factors[run]);
        }
    }
}
