//! The probability of a uniformly random choice, and its exponential decay.

use serde::Deserialize;

use super::Clock;
use crate::cheap_talk::random::MIN_EPSILON;
use crate::numeric::math::{Real, exp};

/// When ε starts to decay.
#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum DecayFrom {
    /// Once the sender's partition has been unchanged for the convergence window.
    Convergence,
    /// As in the paper: at convergence if the sender has no bias, and otherwise immediately.
    Paper,
    /// This many periods after the agent's start period.
    #[serde(untagged)]
    Period(u64),
}

/// The exploration rate `initial_rate × exp(−decay × t)`, t periods after the decay starts.
#[derive(Clone, Copy)]
pub(crate) struct ExplorationSchedule {
    pub initial_rate: f64,
    pub decay: f64,
    pub decay_from: DecayFrom,
}

impl ExplorationSchedule {
    pub const fn constant(initial_rate: f64) -> Self {
        Self { initial_rate, decay: 0.0, decay_from: DecayFrom::Period(0) }
    }

    pub const fn has_decay(&self) -> bool {
        self.decay > 0.0 && self.initial_rate > 0.0
    }
}

/// Multiplies `rate` by `factor`, with a floor that keeps it far from the subnormal range.
#[inline(always)]
pub(crate) fn apply_decay<T: Real>(rate: T, factor: T) -> T {
    (rate * factor).max_scalar(1e-200)
}

/// The exploration rate of one agent in one run.
#[derive(Clone, Copy)]
pub(crate) struct ExplorationRate {
    /// The rate in the current period.
    pub rate: f64,
    /// The multiplier after each period. It is 1 until the decay starts.
    pub factor: f64,
    pub has_decay: bool,
    decay_start: Option<u64>,
    schedule: ExplorationSchedule,
    agent_start: u64,
}

impl ExplorationRate {
    /// The rate of an agent that never explores.
    pub const ZERO: Self = Self::new(ExplorationSchedule::constant(0.0), 0);

    /// The rate of an agent whose schedule counts from the period `agent_start`.
    pub const fn new(schedule: ExplorationSchedule, agent_start: u64) -> Self {
        let (rate, has_decay) = (schedule.initial_rate, schedule.has_decay());
        Self { rate, factor: 1.0, has_decay, decay_start: None, schedule, agent_start }
    }

    /// The inverse of [`Self::save_decay`].
    pub fn with_decay(mut self, decay: Option<(u64, f64)>) -> Self {
        if let Some((start, rate)) = decay.filter(|_| self.has_decay) {
            self.start_decay(start);
            self.rate = rate.clamp(0.0, 1.0);
        }
        self
    }

    /// The value of `AgentState::decay`.
    pub fn save_decay(&self) -> Option<(u64, f64)> {
        Some((self.decay_start?, self.rate))
    }

    fn start_decay(&mut self, period: u64) {
        (self.decay_start, self.factor) = (Some(period), self.compute_decay_factor());
    }

    /// The multiplier after each period once the decay has started.
    pub fn compute_decay_factor(&self) -> f64 {
        exp(-self.schedule.decay)
    }

    /// The period at which the decay started, or will if the partition stays unchanged.
    #[inline(always)]
    pub fn get_decay_start(&self, convergence_period: u64) -> u64 {
        self.decay_start.unwrap_or(match self.schedule.decay_from {
            DecayFrom::Period(delay) => self.agent_start.saturating_add(delay),
            _ => convergence_period.max(self.agent_start),
        })
    }

    /// Starts the decay if it is due. Returns the next period at which it may become due.
    #[inline(always)]
    pub fn start_decay_if_due(&mut self, clock: Clock) -> u64 {
        if self.has_decay && self.decay_start.is_none() {
            match self.get_decay_start(clock.convergence_period) {
                start if start <= clock.period => self.start_decay(start),
                start => return start,
            }
        }
        u64::MAX
    }

    /// Moves on to the next period.
    #[inline(always)]
    pub fn advance_period(&mut self) {
        if self.has_decay {
            self.rate = apply_decay(self.rate, self.factor);
        }
    }

    /// The closed form of the rate at `clock`.
    pub fn compute_rate(&self, clock: Clock) -> f64 {
        let elapsed = clock.period.saturating_sub(self.get_decay_start(clock.convergence_period));
        self.schedule.initial_rate * exp(-self.schedule.decay * elapsed as f64)
    }

    /// [`Self::compute_rate`], or zero if no draw can explore at that rate.
    pub fn get_reported_rate(&self, clock: Clock) -> f64 {
        let rate = self.compute_rate(clock);
        if rate < MIN_EPSILON { 0.0 } else { rate }
    }
}
