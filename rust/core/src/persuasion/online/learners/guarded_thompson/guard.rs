//! The guard, which gives the learner its regret bound. docs/mathematics/online.md has the proof.
//!
//! Each block of rounds probes one uniformly random cell. Importance weighting gives an unbiased
//! estimate of every scheme's total payoff, whatever the receivers do. If the best estimate exceeds
//! the realized payoff by a threshold, follow-the-perturbed-leader chooses all later schemes.

use libm::cbrt;
use serde::{Deserialize, Serialize};

use super::evidence::Hypothesis;
use super::planner::{Plan, Planner};
use crate::numeric::math::ln;
use crate::persuasion::online::PosteriorTable;
use crate::persuasion::online::checkpoint::{MAX_MAGNITUDE, validate_counts, validate_number};
use crate::persuasion::online::learners::{LearnerContext, Observation};
use crate::persuasion::online::solver::Objective;
use crate::{Result, TaskContext, ensure};

/// The first block has this many rounds, and no probe.
const WARM_UP_ROUND_COUNT: u64 = 20;
/// After t rounds, a probe's scheme has a share of at most this times t^(−1/3), unless it is boosted.
const PROBE_RATE_SCALE: f64 = 0.05;
/// Below that share, a probe may cost this fraction of the estimated gain from persuasion.
const PROBE_COST_FRACTION: f64 = 0.0003;
/// Whatever that estimate is, the share may be this times the least gain against any type, as a
/// fraction of the payoffs' range, and at least [`MIN_PROBE_RATE`].
const GUARANTEED_GAIN_FRACTION: f64 = 0.003;
const MIN_PROBE_RATE: f64 = 0.000005;
const MAX_PROBE_RATE: f64 = 0.5;

/// The constants of the proof for one game.
#[derive(Clone, Copy, Debug)]
pub struct GuardConstants {
    /// The rescaled payoffs plus `payoff_offset` lie in [0, `payoff_range`].
    payoff_offset: f64,
    payoff_range: f64,
    /// A bound on the probability of a cell under any scheme, relative to that under its probe (r).
    reach_ratio: f64,
    /// K·r/κ, for K cells and the smallest factor κ by which a ruinous probe's share is reduced.
    variance_factor: f64,
    /// The least share of a probe, before the limit of [`PROBE_RATE_SCALE`] and that factor.
    rate_floor: f64,
    /// C = m·K²·r/κ, for m actions.
    leader_scale: f64,
    state_count: f64,
}

impl GuardConstants {
    pub fn new(planner: &Planner, table: &PosteriorTable) -> Self {
        let (min, max) = (table.list_possible_payoffs())
            .fold((-planner.max_safe_loss, 0.0), |(min, max), payoff| {
                (payoff.min(min), payoff.max(max))
            });
        let min_prior = table.prior_support().map(|state| table.prior()[state]).fold(1.0, f64::min);
        let reach_ratio = if table.is_complete() { 1.0 } else { 1.0 / min_prior };
        let cell_count = table.cell_count() as f64;
        let variance_factor = cell_count * reach_ratio * (-min / planner.max_safe_loss);
        Self {
            payoff_offset: -min,
            payoff_range: max - min,
            reach_ratio,
            variance_factor,
            rate_floor: MIN_PROBE_RATE
                .max(GUARANTEED_GAIN_FRACTION * planner.min_gain / (max - min)),
            leader_scale: table.action_count() as f64 * cell_count * variance_factor,
            state_count: table.state_count() as f64,
        }
    }

    /// The most that one of the first `round_count` rounds adds to a scheme's estimate (J), in
    /// units of `payoff_range`.
    fn compute_max_increment(&self, round_count: u64) -> f64 {
        self.variance_factor / compute_rate_limit(round_count).min(self.rate_floor)
    }

    /// The estimated regret above which the perturbed leader takes over (θ), in those units.
    fn compute_threshold(&self, round_count: u64) -> f64 {
        let scale = self.state_count * self.compute_max_increment(round_count);
        3.0 * (scale * round_count as f64).sqrt() + 6.0 * scale
    }

    /// The perturbed leader's share of probes after `round_count` rounds, which is at most ½.
    fn compute_leader_rate(&self, round_count: u64) -> f64 {
        1.0 / cbrt(round_count as f64 / self.leader_scale + 8.0)
    }

    /// An upper bound on the expected total regret of `round_count` rounds, in rescaled payoffs.
    pub fn compute_regret_bound(&self, round_count: u64) -> f64 {
        let overshoot = (ln(round_count as f64) + 1.72) * self.compute_max_increment(round_count);
        let leader_regret =
            5.25 * self.leader_scale / self.compute_leader_rate(round_count).powi(2);
        let total = WARM_UP_ROUND_COUNT as f64 + self.compute_threshold(round_count) + overshoot;
        self.payoff_range * (total + leader_regret)
    }
}

fn compute_rate_limit(round_count: u64) -> f64 {
    PROBE_RATE_SCALE / cbrt(round_count.max(1) as f64)
}

/// The estimates, and the current block.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Guard {
    /// The number of actions that have been observed.
    round_count: u64,
    /// The value of `round_count` at which the block ends.
    block_end: u64,
    /// The block's cell, and the share of its probe's scheme.
    probe: Option<(usize, f64)>,
    /// Sorted by cell and action: an estimate of the number of rounds in which the receiver would
    /// have taken the action in the cell.
    estimates: Vec<((usize, u32), f64)>,
    /// The sum of the payoffs at the induced posteriors, each plus the offset.
    realized_total: f64,
    /// An upper bound on the best scheme's estimated total, which saves most solves.
    best_total_bound: f64,
    /// Whether the perturbed leader has taken over.
    pub has_triggered: bool,
}

impl Guard {
    #[inline]
    pub fn round_count(&self) -> u64 {
        self.round_count
    }

    #[inline]
    pub fn is_block_finished(&self) -> bool {
        self.round_count >= self.block_end
    }

    /// The block's cell, and the share of its probe's scheme.
    pub fn probe(&self) -> Option<(usize, f64)> {
        self.probe
    }

    /// Records an action that earned the rescaled `payoff`. Returns whether it followed a probe.
    #[inline]
    pub fn record_action(
        &mut self,
        observation: &Observation,
        payoff: f64,
        constants: &GuardConstants,
        table: &PosteriorTable,
    ) -> bool {
        self.round_count += 1;
        self.realized_total += payoff + constants.payoff_offset;
        let is_valid = |&cell: &usize| observation.signal_index == 0 && cell < table.cell_count();
        let Some(cell) = observation.scheme.probe_index.filter(is_valid) else { return false };
        let weight = table.cell_count() as f64 / observation.scheme.signals[0].probability;
        let key = (cell, observation.action);
        match self.estimates.binary_search_by_key(&key, |&(key, _)| key) {
            Ok(index) => self.estimates[index].1 += weight,
            Err(index) => self.estimates.insert(index, (key, weight)),
        }
        let reach = observation.scheme.resolve_table(table).reach(observation.posterior());
        self.best_total_bound +=
            weight * (constants.reach_ratio * reach).min(1.0) * constants.payoff_range;
        true
    }

    /// The best scheme for the estimates plus `noise`, by cell and action, with its value.
    fn maximize_estimate(
        &self,
        mut noise: Vec<f64>,
        constants: &GuardConstants,
        planner: &Planner,
        (table, task): (&PosteriorTable, &TaskContext),
    ) -> Result<(f64, Plan)> {
        for &((cell, action), estimate) in &self.estimates {
            noise[cell * table.action_count() + action as usize] += estimate;
        }
        let objective =
            Objective::ActionWeights { weights: &noise, offset: constants.payoff_offset };
        planner.plan_for_objective(objective, table, task)
    }

    /// Tests the estimated regret at the end of a block. Once it has exceeded the threshold,
    /// returns the perturbed leader's scheme for the next block.
    pub fn finish_block(
        &mut self,
        constants: &GuardConstants,
        planner: &Planner,
        LearnerContext { table, rng, task }: &mut LearnerContext,
    ) -> Result<Option<Plan>> {
        let size = table.cell_count() * table.action_count();
        let max_total = self.realized_total
            + constants.payoff_range * constants.compute_threshold(self.round_count);
        if !self.has_triggered && self.best_total_bound > max_total {
            (self.best_total_bound, _) =
                self.maximize_estimate(vec![0.0; size], constants, planner, (table, task))?;
            if self.best_total_bound > max_total {
                (self.has_triggered, self.estimates) = (true, Vec::new());
            }
        }
        if !self.has_triggered {
            return Ok(None);
        }
        let rate = constants.compute_leader_rate(self.round_count);
        let width = 2.0 * constants.leader_scale / (table.action_count() as f64 * rate * rate);
        let noise = (0..size).map(|_| width * rng.next_f64()).collect();
        Ok(Some(self.maximize_estimate(noise, constants, planner, (table, task))?.1))
    }

    /// Draws the next block's probe. Its share is `boost` ≥ 1 times the usual one, which depends
    /// on what it would cost under `hypothesis` beside `plan`.
    pub fn start_block(
        &mut self,
        (plan, hypothesis): (&Plan, &Hypothesis),
        boost: f64,
        constants: &GuardConstants,
        planner: &mut Planner,
        LearnerContext { table, rng, task }: &mut LearnerContext,
    ) -> Result<()> {
        if self.round_count < WARM_UP_ROUND_COUNT {
            self.block_end = WARM_UP_ROUND_COUNT;
            return Ok(());
        }
        let max_rate = match self.has_triggered {
            true => constants.compute_leader_rate(self.round_count),
            false => (boost * compute_rate_limit(self.round_count)).min(MAX_PROBE_RATE),
        };
        // The length must not depend on the cell, or the estimates would be biased.
        self.block_end = self.round_count + (1.0 / max_rate) as u64;
        let cell = rng.next_below(table.cell_count() as u64) as usize;
        self.probe = planner.plan_probe(cell, table, task)?.map(|probe| {
            let value = plan.compute_value(hypothesis);
            let gain = value - planner.no_information.compute_value(hypothesis);
            let cost = value - probe.compute_value(hypothesis);
            let rate = match self.has_triggered || cost <= 0.0 {
                true => max_rate,
                false => max_rate
                    .min(boost * constants.rate_floor.max(PROBE_COST_FRACTION * gain / cost)),
            };
            (
                cell,
                rate * planner.max_safe_loss / probe.compute_max_loss().max(planner.max_safe_loss),
            )
        });
        Ok(())
    }

    /// Checks a guard from a checkpoint.
    pub fn validate_state(&self, table: &PosteriorTable) -> Result<()> {
        let (cell_count, action_count) = (table.cell_count(), table.action_count());
        validate_counts("round_count", [self.round_count, self.block_end])?;
        validate_number("realized_total", self.realized_total, -MAX_MAGNITUDE..=f64::MAX)?;
        validate_number("best_total_bound", self.best_total_bound, -MAX_MAGNITUDE..=f64::MAX)?;
        if let Some((cell, share)) = self.probe {
            ensure!(
                cell < cell_count,
                "probe has cell {cell}; expected an index below {cell_count}"
            );
            validate_number("the share of probe", share, 0.0..=1.0)?;
        }
        for &((cell, action), estimate) in &self.estimates {
            ensure!(
                cell < cell_count && (action as usize) < action_count,
                "estimates has cell {cell} and action {action}; expected indices below {cell_count} \
                 and {action_count}"
            );
            validate_number("an entry of estimates", estimate, 0.0..=f64::MAX)?;
        }
        Ok(())
    }
}
