//! Thompson sampling of the type weights under partial feedback.
//!
//! The learner samples weights by the [`bootstrap`], commits to their optimal scheme, and explores
//! against an [`alternative`] hypothesis. It resets its counts when [`detect_change`] fires. If
//! changes are too frequent to track, it delegates to [`LinearBandit`] permanently.

mod alternative;
mod bootstrap;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::alternative::AlternativeHypothesis;
use self::bootstrap::Bootstrap;
use super::change_detection::detect_change;
use super::linear_bandit::LinearBandit;
use super::population::{Population, compute_prior_masses, validate_prior, validate_weights};
use super::{Diagnostics, Learner, LearnerContext, Observation, PartialFeedbackLearner};
use crate::numeric::exact::Number;
use crate::numeric::random::Rng;
use crate::persuasion::Response;
use crate::persuasion::online::checkpoint::{
    TOTAL_RANGE, deserialize_state, validate_counts, validate_number, validate_row,
};
use crate::persuasion::online::exploration::MAX_TYPE_COUNT;
use crate::persuasion::online::oracle::SchemeOracle;
use crate::persuasion::online::{
    ActionCountTable, ActionCounts, Commitment, PosteriorTable, Signal, StateReader, StateWriter,
};
use crate::{Rational, Result, ensure};

/// The weights are resampled when the count of retained observations grows by 1 / this.
const RESAMPLE_DIVISOR: u64 = 50;
/// The number of samples taken for the first scheme, so that EM converges on a history.
const BURN_IN_SAMPLE_COUNT: usize = 20;
/// A reset requires that at least 1 / this of all observations came after the previous reset.
const RESET_DIVISOR: u64 = 50;
/// After this many resets, a change that comes too early for a reset activates the fallback.
const MIN_RESETS_FOR_FALLBACK: u64 = 25;
/// The fallback learns slowly, so it also requires this many observations per pair of types.
const MIN_OBSERVATIONS_PER_TYPE_PAIR: u64 = 100;
/// A posterior's payoff is corrected when its residual exceeds this many standard errors.
const RESIDUAL_Z_THRESHOLD: f64 = 3.0;

/// The parameters of [`LearnerSpec::Thompson`](super::LearnerSpec::Thompson).
#[derive(Clone, Debug, Deserialize)]
pub struct ThompsonSpec {
    /// A pseudo-count for each type, which is added to the default prior.
    pub prior: Option<Vec<f64>>,
    /// The learner relies on an action only where the receiver prefers it by at least this much.
    pub margin: Number,
}

impl ThompsonSpec {
    pub(super) fn assumed_response(&self) -> Response {
        match self.margin.0.clone() {
            margin if margin > Rational::ZERO => Response::Approximate { margin },
            _ => Response::Exact,
        }
    }

    pub(super) fn validate_parameters(&self, type_count: usize) -> Result<()> {
        let margin = &self.margin.0;
        ensure!(*margin >= Rational::ZERO, "margin is {margin}; expected at least 0");
        validate_prior(self.prior.as_deref(), type_count)
    }
}

/// An adjustment of the objective at a posterior whose observed payoff contradicts the model.
struct PayoffCorrection {
    posterior: u32,
    amount: f64,
}

/// Commits to the optimal scheme for type weights that are sampled given the observed actions.
#[derive(Clone, Debug)]
pub struct Thompson {
    prior_masses: Arc<[f64]>,
    margin: f64,
    oracle: SchemeOracle,
    bootstrap: Bootstrap,
    /// The observations since the latest reset.
    action_counts: ActionCountTable,
    /// The latest sample.
    population: Population,
    alternative: Option<AlternativeHypothesis>,
    /// The number of observations, including those before a reset.
    observation_count: u64,
    /// The value of `observation_count` at which the next scheme is chosen.
    next_resample_count: u64,
    reset_count: u64,
    /// The learner that chooses the schemes, once it has been activated.
    fallback: Option<LinearBandit>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ThompsonState {
    #[serde(rename = "tallies")]
    action_counts: Vec<ActionCounts>,
    #[serde(rename = "weights")]
    type_weights: Vec<f64>,
    #[serde(rename = "errors")]
    mistake_rate: f64,
    #[serde(rename = "rival")]
    alternative: Option<AlternativeHypothesis>,
    #[serde(rename = "answers")]
    observation_count: u64,
    #[serde(rename = "due")]
    next_resample_count: u64,
    #[serde(rename = "changes")]
    reset_count: u64,
    #[serde(rename = "leading_posteriors")]
    basis: Vec<u32>,
    fallback: Option<Value>,
}

impl Thompson {
    pub fn new(spec: &ThompsonSpec, table: &PosteriorTable, history: &ActionCountTable) -> Self {
        let type_count = table.type_count();
        let prior_masses = compute_prior_masses(spec.prior.as_deref(), type_count);
        Self {
            population: Population::from_prior(&prior_masses),
            prior_masses,
            margin: spec.margin.float(),
            oracle: SchemeOracle::new(table),
            bootstrap: Bootstrap::new(type_count),
            action_counts: history.clone(),
            alternative: None,
            observation_count: history.observation_count(),
            next_resample_count: 0,
            reset_count: 0,
            fallback: None,
        }
    }

    /// Responds to a detected change by discarding the observations. Resets are rate-limited, or
    /// the learner could restart indefinitely; a change within the limit may activate the fallback.
    fn handle_change(&mut self, context: &LearnerContext) -> Result<()> {
        let type_count = context.table.type_count();
        if self.action_counts.observation_count() >= self.observation_count / RESET_DIVISOR {
            self.action_counts = ActionCountTable::default();
            self.bootstrap = Bootstrap::new(type_count);
            self.alternative = None;
            self.reset_count += 1;
        } else if self.reset_count >= MIN_RESETS_FOR_FALLBACK
            && type_count <= MAX_TYPE_COUNT
            && self.observation_count
                >= MIN_OBSERVATIONS_PER_TYPE_PAIR * (type_count * type_count) as u64
        {
            self.fallback = Some(LinearBandit::new(context.table, context.task)?);
        }
        Ok(())
    }

    /// The probability of each action, given the types' `responses` and `type_weights`.
    fn predict_actions(
        &self,
        responses: &[u32],
        type_weights: &[f64],
        table: &PosteriorTable,
    ) -> Vec<f64> {
        let (mistake_rate, action_count) = (self.population.mistake_rate, table.action_count());
        let mut probabilities = vec![mistake_rate / action_count as f64; action_count];
        for (&action, weight) in responses.iter().zip(type_weights) {
            probabilities[action as usize] += (1.0 - mistake_rate) * weight;
        }
        probabilities
    }

    /// The observed minus the predicted payoff at the posterior of `row`, soft-thresholded at
    /// [`RESIDUAL_Z_THRESHOLD`] standard errors. It is `None` unless the model is misspecified, as
    /// when the receivers never break a tie in the sender's favor.
    fn compute_correction(
        &self,
        row: &ActionCounts,
        table: &PosteriorTable,
    ) -> Option<PayoffCorrection> {
        let (posterior, sample_size) = (row.posterior?, row.counts.iter().sum::<u64>() as f64);
        if sample_size <= RESIDUAL_Z_THRESHOLD * RESIDUAL_Z_THRESHOLD {
            return None;
        }
        let probabilities =
            self.predict_actions(&row.actions, &self.population.type_weights, table);
        let (mut residual, mut min_payoff, mut max_payoff) = (0.0, f64::MAX, f64::MIN);
        for (action, (&count, probability)) in row.counts.iter().zip(probabilities).enumerate() {
            let payoff = table.compute_action_payoff(posterior, action);
            residual += (count as f64 / sample_size - probability) * payoff;
            (min_payoff, max_payoff) = (min_payoff.min(payoff), max_payoff.max(payoff));
        }
        let threshold =
            RESIDUAL_Z_THRESHOLD * (max_payoff - min_payoff) / (2.0 * sample_size.sqrt());
        let excess = residual.abs() - threshold;
        let amount = excess.copysign(residual) / (1.0 - self.population.mistake_rate);
        (excess > 0.0).then_some(PayoffCorrection { posterior, amount })
    }

    /// The optimal scheme for `type_weights` under `corrections`, sorted by posterior.
    fn solve_scheme(
        &mut self,
        type_weights: &[f64],
        corrections: &[PayoffCorrection],
        context: &LearnerContext,
    ) -> Result<Vec<Signal>> {
        self.oracle.set_type_weights(type_weights, context.task);
        for correction in corrections {
            self.oracle.objective[correction.posterior as usize] += correction.amount;
        }
        self.oracle.maximize_objective(context.task)?;
        let mut signals: Vec<_> = self.oracle.signals().collect();
        signals.sort_unstable_by_key(|signal| signal.posterior);
        Ok(signals)
    }
}

impl Learner for Thompson {
    fn commit_scheme(
        &mut self,
        scheme: &mut Arc<Commitment>,
        context: &mut LearnerContext,
    ) -> Result<()> {
        if self.fallback.is_none() {
            if self.observation_count < self.next_resample_count && !scheme.signals.is_empty() {
                return Ok(());
            }
            if detect_change(&mut self.action_counts) {
                self.handle_change(context)?;
            }
        }
        if let Some(fallback) = &mut self.fallback {
            return fallback.commit_scheme(scheme, context);
        }
        let needs_burn_in = self.next_resample_count == 0 && self.observation_count > 0;
        for _ in 0..if needs_burn_in { BURN_IN_SAMPLE_COUNT } else { 1 } {
            let Self { bootstrap, population, action_counts, prior_masses, .. } = self;
            bootstrap.resample_population(
                population,
                action_counts,
                prior_masses,
                context.rng,
                context.task,
            );
        }
        let resample_interval = (self.action_counts.observation_count() / RESAMPLE_DIVISOR).max(1);
        self.next_resample_count = self.observation_count + resample_interval;
        let rows = self.action_counts.rows.iter();
        let corrections: Vec<_> =
            rows.filter_map(|row| self.compute_correction(row, context.table)).collect();
        let mut signals =
            self.solve_scheme(&self.population.type_weights.clone(), &corrections, context)?;
        self.mix_in_alternative(&mut signals, &corrections, context)?;
        *scheme = Arc::new(Commitment::new(context.table, signals));
        Ok(())
    }

    fn save_state(&self, writer: &mut StateWriter) -> Value {
        let mut alternative = self.alternative.clone();
        for (posterior, _) in
            alternative.iter_mut().flat_map(|hypothesis| &mut hypothesis.increments)
        {
            *posterior = writer.encode_posterior(*posterior);
        }
        json!(ThompsonState {
            action_counts: self.action_counts.encode_rows(writer),
            type_weights: self.population.type_weights.clone(),
            mistake_rate: self.population.mistake_rate,
            alternative,
            observation_count: self.observation_count,
            next_resample_count: self.next_resample_count,
            reset_count: self.reset_count,
            basis: writer.encode_posteriors(self.oracle.basis()),
            fallback: self.fallback.as_ref().map(|fallback| fallback.save_state(writer)),
        })
    }

    fn load_state(
        &mut self,
        state: Value,
        reader: &StateReader,
        context: &mut LearnerContext,
    ) -> Result<()> {
        let (mut state, table): (ThompsonState, _) = (deserialize_state(state)?, context.table);
        self.population =
            Population { type_weights: state.type_weights, mistake_rate: state.mistake_rate };
        self.population.validate_parameters(table.type_count())?;
        validate_counts("answers", [state.observation_count, state.reset_count])?;
        if let Some(alternative) = &mut state.alternative {
            validate_weights(&alternative.type_weights, table.type_count())?;
            validate_number("evidence", alternative.log_likelihood_ratio, TOTAL_RANGE)?;
            for (posterior, increments) in &mut alternative.increments {
                *posterior = reader.decode_posterior(*posterior)?;
                validate_row("tests", increments, table.action_count(), -1.0..=1e3)?;
            }
        }
        self.action_counts = ActionCountTable::decode_rows(state.action_counts, reader, table)?;
        self.oracle.set_basis(reader.decode_posteriors(&state.basis)?);
        self.alternative = state.alternative;
        self.observation_count = state.observation_count;
        self.next_resample_count = state.next_resample_count;
        self.reset_count = state.reset_count;
        if let Some(fallback_state) = state.fallback {
            let fallback = self.fallback.insert(LinearBandit::new(table, context.task)?);
            fallback.load_state(fallback_state, reader, context)?;
        }
        Ok(())
    }
}

impl PartialFeedbackLearner for Thompson {
    fn clone_for_run(&self, _: &mut Rng) -> Result<Box<dyn PartialFeedbackLearner>> {
        Ok(Box::new(self.clone()))
    }

    fn observe_action(
        &mut self,
        observation: &Observation,
        context: &mut LearnerContext,
    ) -> Result<()> {
        self.action_counts.record_action(
            observation.posterior(),
            observation.action,
            context.table,
        );
        self.observation_count += 1;
        if let Some(alternative) = &mut self.alternative {
            alternative.update_evidence(observation);
        }
        self.fallback
            .as_mut()
            .map_or(Ok(()), |fallback| fallback.observe_action(observation, context))
    }

    fn compute_regret_bound(&self, _: u64) -> Option<f64> {
        None
    }

    fn diagnostics(&self) -> Diagnostics<'_> {
        Diagnostics {
            action_counts: Some(&self.action_counts),
            reset_count: self.reset_count,
            active_learner: Some(if self.fallback.is_some() {
                "linear_bandit"
            } else {
                "thompson"
            }),
            margin: self.margin,
            ..Diagnostics::default()
        }
    }
}
