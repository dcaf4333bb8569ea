//! The default learner: Thompson sampling under a guard that bounds its regret on every sequence.
//!
//! | Module | Responsibility |
//! |---|---|
//! | [`reorder_buffer`] | Removes the bias of action-dependent delays |
//! | [`evidence`] | Counts the actions, and fits the model of the receivers |
//! | [`sampling`] | Chooses the scheme and the margin, and tests alternatives |
//! | [`margins`], [`planner`] | The optimal scheme for given weights and margin |
//! | [`guard`] | Probes, estimates the regret, and switches to a learner with a proved bound |

mod evidence;
mod guard;
mod margins;
mod planner;
mod reorder_buffer;
mod sampling;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::evidence::{Evidence, Hypothesis, Responses, StoredEvidence};
use self::guard::{Guard, GuardConstants};
use self::margins::LEVEL_COUNT;
use self::planner::{Plan, Planner};
use self::reorder_buffer::{Outcome, ReorderBuffer};
use super::population::{Population, compute_prior_masses};
use super::{
    BuildOptions, Diagnostics, Learner, LearnerContext, Observation, PartialFeedbackLearner,
};
use crate::numeric::math::{exp, ln};
use crate::numeric::random::Rng;
use crate::persuasion::online::checkpoint::{
    StoredScheme, deserialize_state, validate_counts, validate_number, validate_row,
};
use crate::persuasion::online::solver::StoredColumns;
use crate::persuasion::online::{Commitment, PosteriorTable, StateReader, StateWriter};
use crate::{Result, TaskContext, ensure};

/// The hypotheses are resampled when the count of retained observations grows by 1 / this.
const RESAMPLE_DIVISOR: u64 = 25;
/// A change is too early for a reset unless 1 / this of all observations came after the previous
/// one, and at least the number below for each type.
const RESET_DIVISOR: u64 = 50;
const MIN_PHASE_LENGTH_PER_TYPE: u64 = 100;
/// The surprise tests whether this share of the receivers has switched to the sender's best action.
const CHANGED_SHARE: f64 = 0.2;
/// In the surprise, the leader predicts the sender's best action with at least this probability.
const PREDICTION_SMOOTHING: f64 = 0.02;
/// Above this surprise, the probes' share is multiplied by its exponential, up to [`MAX_BOOST`].
const BOOST_SURPRISE: f64 = 1.0;
const MAX_BOOST: f64 = 40.0;
/// This surprise counts as a change of the receivers.
const CHANGE_SURPRISE: f64 = 12.0;
/// The factor on the probes' share after a change, until the number of rounds has doubled.
const BOOST_AFTER_CHANGE: f64 = 8.0;
/// The number of recent schemes whose rows are cached for delayed observations.
const SCHEME_CACHE_SIZE: usize = 4;

/// Commits to the optimal scheme for sampled type weights and margin, and probes random cells.
#[derive(Clone, Debug)]
pub struct GuardedThompson {
    prior_masses: Arc<[f64]>,
    constants: GuardConstants,
    /// The known upper bound on the delays, or 0.
    max_delay: u64,
    planner: Planner,
    buffer: ReorderBuffer,
    evidence: Evidence,
    guard: Guard,
    leader: Hypothesis,
    /// The margin level that the leader last left or tried.
    previous_level: usize,
    /// The scheme without the probe.
    plan: Plan,
    /// The number of observations that the buffer has released, including those before a reset.
    released_count: u64,
    /// The value of `released_count` at which the next hypotheses are sampled.
    next_resample_count: u64,
    /// The value of `released_count` until which resets are suspended.
    next_reset_count: u64,
    reset_count: u64,
    /// The guard's round count at the latest detected change, or 0.
    change_round: u64,
    /// The CUSUM statistic of the actions after probes, against the leader's predictions.
    surprise: f64,
    /// The most recently created first.
    scheme_cache: Vec<CachedScheme>,
}

/// A scheme, with the evidence row of each signal that has been observed.
#[derive(Clone, Debug)]
struct CachedScheme {
    scheme: Arc<Commitment>,
    row_indices: Vec<Option<usize>>,
    /// The sender's rescaled payoffs, by signal and action, for the same signals.
    payoffs: Vec<f64>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct GuardedThompsonState {
    evidence: StoredEvidence,
    buffer: ReorderBuffer,
    guard: Guard,
    solvers: Vec<Option<StoredColumns>>,
    #[serde(rename = "weights")]
    type_weights: Vec<f64>,
    #[serde(rename = "errors")]
    mistake_rate: f64,
    compliance: Option<[f64; LEVEL_COUNT]>,
    level: usize,
    previous_level: usize,
    plan: Option<StoredScheme>,
    released_count: u64,
    next_resample_count: u64,
    next_reset_count: u64,
    reset_count: u64,
    change_round: u64,
    surprise: f64,
}

impl GuardedThompson {
    pub fn new(
        prior: Option<&[f64]>,
        table: &PosteriorTable,
        options: &BuildOptions,
        task: &TaskContext,
    ) -> Result<Self> {
        let (planner, prior_masses) =
            (Planner::new(table, task)?, compute_prior_masses(prior, table.type_count()));
        let mut evidence = Evidence::new(table.type_count());
        for row in options.history.rows() {
            let adverse_actions = row.posterior.map_or_else(
                || row.actions.clone(),
                |posterior| {
                    planner.margins.select_adverse_actions(
                        &table.game,
                        table.belief(posterior),
                        &row.actions,
                        0,
                    )
                },
            );
            evidence.add_row(Responses::new(row.actions.clone(), adverse_actions, 0), row, table);
        }
        Ok(Self {
            leader: Hypothesis {
                population: Population::from_prior(&prior_masses),
                compliance: None,
                level: 0,
            },
            constants: GuardConstants::new(&planner, table),
            max_delay: options.max_delay.unwrap_or(0),
            released_count: evidence.released_count(),
            buffer: ReorderBuffer::default(),
            guard: Guard::default(),
            plan: Plan::default(),
            scheme_cache: Vec::new(),
            previous_level: 0,
            next_resample_count: 0,
            next_reset_count: 0,
            reset_count: 0,
            change_round: 0,
            surprise: 0.0,
            prior_masses,
            planner,
            evidence,
        })
    }

    /// Discards the observations if the receivers have changed. A change that comes too early
    /// suspends resets until the observations have doubled, so that frequent changes are averaged.
    fn handle_change(&mut self) {
        if self.evidence.detect_change() || self.surprise > CHANGE_SURPRISE {
            (self.change_round, self.surprise) = (self.guard.round_count(), 0.0);
            let min_length = MIN_PHASE_LENGTH_PER_TYPE * self.prior_masses.len() as u64;
            let min_length = min_length.max(self.released_count / RESET_DIVISOR);
            if self.reset_count > 0 && self.evidence.released_count() < min_length {
                self.next_reset_count = 2 * self.released_count;
            } else if self.released_count >= self.next_reset_count {
                self.evidence.clear_counts();
                self.reset_count += 1;
            }
        }
    }

    /// The factor on the usual share of the probes.
    fn compute_boost(&self) -> f64 {
        let is_recent_change = self.guard.round_count() < 2 * self.change_round;
        let boost =
            if self.surprise > BOOST_SURPRISE { exp(self.surprise).min(MAX_BOOST) } else { 1.0 };
        boost.max(if is_recent_change { BOOST_AFTER_CHANGE } else { 1.0 })
    }

    #[inline]
    fn is_resample_due(&self) -> bool {
        self.released_count >= self.next_resample_count && !self.guard.has_triggered
    }

    #[inline(never)]
    fn update_scheme(&mut self, context: &mut LearnerContext) -> Result<Commitment> {
        if self.is_resample_due() || self.plan.0.is_empty() {
            self.handle_change();
            let round_count = (self.evidence.released_count() / RESAMPLE_DIVISOR).max(1);
            self.resample_plan(round_count, context)?;
            self.next_resample_count = self.released_count + round_count;
        }
        if self.guard.is_block_finished() {
            if let Some(plan) = self.guard.finish_block(&self.constants, &self.planner, context)? {
                (self.plan, self.leader.level) = (plan, 0);
            }
            let (boost, current) = (self.compute_boost(), (&self.plan, &self.leader));
            self.guard.start_block(current, boost, &self.constants, &mut self.planner, context)?;
        }
        if let Some((cell, share)) = self.guard.probe()
            && let Some(probe) = self.planner.plan_probe(cell, context.table, context.task)?
        {
            let mut scheme = self.plan.mix_with(&probe, share).to_commitment(context.table);
            scheme.probe_index = Some(cell);
            return Ok(scheme);
        }
        Ok(self.plan.to_commitment(context.table))
    }

    /// The evidence row of an observation, and the sender's rescaled payoff at its posterior.
    #[inline]
    fn resolve_observation(
        &mut self,
        observation: &Observation,
        table: &PosteriorTable,
    ) -> (usize, f64) {
        let Observation { scheme, signal_index, action, .. } = *observation;
        let (cache, action_count) = (&mut self.scheme_cache, table.action_count());
        let is_cached = |cached: &CachedScheme| Arc::ptr_eq(&cached.scheme, scheme);
        let cache_index = cache.iter().position(is_cached).unwrap_or_else(|| {
            let row_indices = vec![None; scheme.signals.len()];
            let payoffs = vec![0.0; row_indices.len() * action_count];
            cache.truncate(SCHEME_CACHE_SIZE - 1);
            cache.insert(0, CachedScheme { scheme: scheme.clone(), row_indices, payoffs });
            0
        });
        let CachedScheme { row_indices, payoffs, .. } = &mut cache[cache_index];
        let payoffs = &mut payoffs[signal_index * action_count..][..action_count];
        let row_index = *row_indices[signal_index].get_or_insert_with(|| {
            let (posteriors, posterior) = (scheme.resolve_table(table), observation.posterior());
            for (action, payoff) in payoffs.iter_mut().enumerate() {
                *payoff = posteriors.compute_action_payoff(posterior, action);
            }
            let level = scheme.get_margin_level(signal_index).min(LEVEL_COUNT - 1);
            let (belief, actions) = (posteriors.belief(posterior), posteriors.actions(posterior));
            let adverse_actions =
                self.planner.margins.select_adverse_actions(&table.game, belief, actions, level);
            self.evidence
                .find_or_insert_row(Responses::new(actions.to_vec(), adverse_actions, level), table)
        });
        (row_index, payoffs[action as usize])
    }

    #[inline]
    fn release_outcome(&mut self, outcome: Outcome, action_count: usize) {
        self.evidence.record_release(outcome);
        self.released_count += 1;
        if let Some(best_action) = outcome.best_probe_action {
            self.update_surprise(outcome, best_action, action_count);
        }
    }

    /// Adds the log-likelihood ratio, against the leader, of the hypothesis that some receivers
    /// now take `best_action`. A change for the worse matters only where the scheme observes it.
    #[inline(never)]
    fn update_surprise(&mut self, outcome: Outcome, best_action: u32, action_count: usize) {
        let responses = &self.evidence.responses[outcome.row_index];
        let predicted =
            self.leader.predict_actions(responses, action_count)[outcome.action as usize];
        let is_best = f64::from(outcome.action == best_action);
        let [changed, unchanged] = [CHANGED_SHARE, PREDICTION_SMOOTHING]
            .map(|share| (1.0 - share) * predicted + share * is_best);
        self.surprise = (self.surprise + ln(changed / unchanged)).clamp(0.0, 2.0 * CHANGE_SURPRISE);
        if self.surprise > CHANGE_SURPRISE {
            self.next_resample_count = self.released_count;
        }
    }
}

/// The action that pays the sender most among the types' best responses to the observed signal.
fn find_best_response(observation: &Observation, table: &PosteriorTable) -> u32 {
    let (table, posterior) = (observation.scheme.resolve_table(table), observation.posterior());
    let pairs = table.actions(posterior).iter().zip(table.payoffs(posterior));
    *pairs.max_by(|(_, a), (_, b)| a.total_cmp(b)).expect("a game has at least one type").0
}

impl Learner for GuardedThompson {
    fn commit_scheme(
        &mut self,
        scheme: &mut Arc<Commitment>,
        context: &mut LearnerContext,
    ) -> Result<()> {
        if self.is_resample_due() || self.guard.is_block_finished() || scheme.signals.is_empty() {
            *scheme = Arc::new(self.update_scheme(context)?);
        }
        Ok(())
    }

    fn save_state(&self, writer: &mut StateWriter) -> Value {
        let plan = (!self.plan.0.is_empty()).then(|| self.plan.to_commitment(writer.table()));
        json!(GuardedThompsonState {
            evidence: self.evidence.save_rows(writer),
            buffer: self.buffer.clone(),
            guard: self.guard.clone(),
            solvers: self.planner.save_solvers(),
            type_weights: self.leader.population.type_weights.clone(),
            mistake_rate: self.leader.population.mistake_rate,
            compliance: self.leader.compliance,
            level: self.leader.level,
            previous_level: self.previous_level,
            plan: plan.map(|plan| writer.encode_scheme(&plan)),
            released_count: self.released_count,
            next_resample_count: self.next_resample_count,
            next_reset_count: self.next_reset_count,
            reset_count: self.reset_count,
            change_round: self.change_round,
            surprise: self.surprise,
        })
    }

    fn load_state(
        &mut self,
        state: Value,
        reader: &StateReader,
        context: &mut LearnerContext,
    ) -> Result<()> {
        let (state, table): (GuardedThompsonState, _) = (deserialize_state(state)?, context.table);
        let GuardedThompsonState {
            type_weights,
            mistake_rate,
            compliance,
            level,
            previous_level,
            ..
        } = state;
        self.leader =
            Hypothesis { population: Population { type_weights, mistake_rate }, compliance, level };
        self.leader.population.validate_parameters(table.type_count())?;
        validate_row("compliance", &compliance.unwrap_or_default(), LEVEL_COUNT, 0.0..=1.0)?;
        ensure!(
            level.max(previous_level) < LEVEL_COUNT,
            "level is {level} and previous_level is {previous_level}; expected indices below {LEVEL_COUNT}"
        );
        validate_number("surprise", state.surprise, 0.0..=2.0 * CHANGE_SURPRISE)?;
        validate_counts(
            "the learner's counts",
            [state.released_count, state.reset_count, state.change_round],
        )?;
        state.guard.validate_state(table)?;
        self.evidence = Evidence::load_rows(state.evidence, reader, table)?;
        state.buffer.validate_state(self.evidence.responses.len(), table.action_count())?;
        state.buffer.held_outcomes().for_each(|outcome| self.evidence.record_arrival(outcome));
        self.planner.load_solvers(state.solvers, table, context.task)?;
        if let Some(plan) = &state.plan {
            self.plan = self.planner.convert_commitment(&reader.decode_scheme(plan)?, table)?;
        }
        (self.buffer, self.guard, self.previous_level) =
            (state.buffer, state.guard, previous_level);
        (self.released_count, self.next_resample_count) =
            (state.released_count, state.next_resample_count);
        (self.reset_count, self.change_round) = (state.reset_count, state.change_round);
        (self.surprise, self.next_reset_count) = (state.surprise, state.next_reset_count);
        Ok(())
    }
}

impl PartialFeedbackLearner for GuardedThompson {
    fn clone_for_run(&self, _: &mut Rng) -> Result<Box<dyn PartialFeedbackLearner>> {
        Ok(Box::new(self.clone()))
    }

    fn observe_action(
        &mut self,
        observation: &Observation,
        context: &mut LearnerContext,
    ) -> Result<()> {
        let (table, action_count) = (context.table, context.table.action_count());
        let (row_index, payoff) = self.resolve_observation(observation, table);
        let is_probe = self.guard.record_action(observation, payoff, &self.constants, table);
        let best_probe_action = is_probe.then(|| find_best_response(observation, table));
        let outcome = Outcome { row_index, action: observation.action, best_probe_action };
        self.evidence.record_arrival(outcome);
        let Some(timing) = observation.timing else {
            self.release_outcome(outcome, action_count);
            return Ok(());
        };
        if let Some(outcome) = self.buffer.push(outcome, timing) {
            self.release_outcome(outcome, action_count);
        }
        while let Some(outcome) = self.buffer.pop(timing, self.max_delay) {
            self.release_outcome(outcome, action_count);
        }
        Ok(())
    }

    fn compute_regret_bound(&self, round_count: u64) -> Option<f64> {
        Some(self.constants.compute_regret_bound(round_count))
    }

    fn diagnostics(&self) -> Diagnostics<'_> {
        Diagnostics {
            action_counts: Some(&self.evidence.received),
            reset_count: self.reset_count,
            active_learner: Some(if self.guard.has_triggered {
                "perturbed_leader"
            } else {
                "thompson"
            }),
            margin: self.planner.margins.compute_margin(self.leader.level),
            ..Diagnostics::default()
        }
    }
}
