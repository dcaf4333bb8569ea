//! A linear bandit over the posteriors: partial feedback with regret O(T^(−1/2)) per round.
//!
//! Every round gives an unbiased least-squares estimate of the type indicator ([`design`]). The
//! estimates drive exponential weights that are projected onto the schemes ([`tilted`]).

mod design;
mod newton;
mod tilted;

use std::collections::VecDeque;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::design::{EXPLORATION_SCALE, ExplorationDesign, MIN_EIGENVALUE, TypeEstimator};
use self::tilted::TiltedWeights;
use super::learning_rate::AdaptiveRate;
use super::{Diagnostics, Learner, LearnerContext, Observation, PartialFeedbackLearner};
use crate::numeric::math::{add_scaled, ln};
use crate::numeric::random::Rng;
use crate::persuasion::online::checkpoint::{
    TOTAL_RANGE, deserialize_state, validate_counts, validate_row,
};
use crate::persuasion::online::exploration::Spanner;
use crate::persuasion::online::reductions::reduce_dot;
use crate::persuasion::online::{Commitment, PosteriorTable, Signal, StateReader, StateWriter};
use crate::{Result, TaskContext};

/// The number of recent schemes whose estimator is cached for delayed observations.
const ESTIMATOR_CACHE_SIZE: usize = 4;

/// Exponential weights over the posteriors, updated with unbiased estimates of the type.
///
/// The scheme is fixed for a short batch of rounds. That costs a constant factor in the regret
/// bound and amortizes Newton's method.
#[derive(Clone, Debug)]
pub struct LinearBandit {
    design: Arc<ExplorationDesign>,
    /// The minimum eigenvalue of the exploration scheme's information matrix on the probes' span.
    min_eigenvalue: f64,
    /// The maximum Euclidean distance of a posterior's payoffs from their mean over the types.
    payoff_radius: f64,
    weights: TiltedWeights,
    rate: AdaptiveRate,
    /// The sum of the estimates of all completed batches.
    type_totals: Vec<f64>,
    /// The sum of the estimates of the current batch.
    batch_totals: Vec<f64>,
    /// The number of observations in all completed batches.
    observation_count: u64,
    batch_observation_count: u64,
    /// The weight of the exploration scheme in the current batch's scheme.
    exploration_rate: f64,
    /// Whether the current batch's scheme has been committed.
    is_scheme_current: bool,
    /// The most recently created first.
    estimator_cache: VecDeque<TypeEstimator>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct LinearBanditState {
    type_totals: Vec<f64>,
    batch_totals: Vec<f64>,
    #[serde(rename = "answers")]
    observation_count: u64,
    #[serde(rename = "batch_answers")]
    batch_observation_count: u64,
    #[serde(rename = "gap")]
    cumulative_gap: f64,
    budget: f64,
    #[serde(rename = "prices")]
    initial_duals: Vec<f64>,
}

impl LinearBandit {
    pub fn new(table: &PosteriorTable, task: &TaskContext) -> Result<Self> {
        let spanner = Spanner::new(table, 0.0, task)?;
        let (design, type_count) =
            (ExplorationDesign::new(table, &spanner, task)?, table.type_count());
        let compute_radius = |posterior| {
            let payoffs = table.payoffs(posterior);
            let mean = payoffs.iter().sum::<f64>() / type_count as f64;
            payoffs.iter().map(|payoff| (payoff - mean) * (payoff - mean)).sum::<f64>().sqrt()
        };
        // The base weight of a ruinous posterior is scaled down until its expected loss matches
        // that of the others, and the initial rate is set for the range of the safe payoffs.
        let (posterior_count, safe_range) =
            (table.posterior_count() as f64, spanner.safe_payoff_range);
        let compute_base_weight = |posterior: u32| {
            let discount = if spanner.is_ruinous[posterior as usize] { safe_range } else { 1.0 };
            discount * table.reach(posterior) / posterior_count
        };
        let information = design.compute_information(&design.exploration_signals, table, task)?;
        Ok(Self {
            min_eigenvalue: information.symmetric_eigenvalues().min().max(MIN_EIGENVALUE),
            payoff_radius: table.posteriors().map(compute_radius).fold(0.0, f64::max),
            weights: TiltedWeights::new(table, compute_base_weight, task)?,
            rate: AdaptiveRate::new(ln(posterior_count.max(2.0) / safe_range), safe_range),
            type_totals: vec![0.0; type_count],
            batch_totals: vec![0.0; type_count],
            observation_count: 0,
            batch_observation_count: 0,
            exploration_rate: design.compute_exploration_rate(0),
            is_scheme_current: false,
            estimator_cache: VecDeque::new(),
            design: Arc::new(design),
        })
    }

    fn compute_scores(&self) -> Vec<f64> {
        self.type_totals.iter().map(|total| self.rate.value() * total).collect()
    }

    fn finish_batch(&mut self, task: &TaskContext) -> Result<()> {
        add_scaled(&mut self.type_totals, 1.0, &self.batch_totals);
        self.batch_totals.fill(0.0);
        self.observation_count += std::mem::take(&mut self.batch_observation_count);
        self.exploration_rate = self.design.compute_exploration_rate(self.observation_count);
        self.is_scheme_current = false;
        let divergence = self.weights.update_scores(&self.compute_scores(), task)?;
        if self.rate.add_gap(divergence / self.rate.value()) {
            self.weights.update_scores(&self.compute_scores(), task)?;
        }
        Ok(())
    }
}

impl Learner for LinearBandit {
    fn commit_scheme(
        &mut self,
        scheme: &mut Arc<Commitment>,
        context: &mut LearnerContext,
    ) -> Result<()> {
        if std::mem::replace(&mut self.is_scheme_current, true) {
            return Ok(());
        }
        let mut signals: Vec<_> = self.weights.signals().collect();
        signals.iter_mut().for_each(|signal| signal.probability *= 1.0 - self.exploration_rate);
        for &Signal { posterior, probability } in &self.design.exploration_signals {
            let probability = self.exploration_rate * probability;
            match signals.binary_search_by_key(&posterior, |signal| signal.posterior) {
                Ok(index) => signals[index].probability += probability,
                Err(index) => signals.insert(index, Signal { posterior, probability }),
            }
        }
        signals.retain(|signal| signal.probability > 0.0);
        *scheme = Arc::new(Commitment::new(context.table, signals));
        Ok(())
    }

    fn save_state(&self, _: &mut StateWriter) -> Value {
        json!(LinearBanditState {
            type_totals: self.type_totals.clone(),
            batch_totals: self.batch_totals.clone(),
            observation_count: self.observation_count,
            batch_observation_count: self.batch_observation_count,
            cumulative_gap: self.rate.cumulative_gap,
            budget: self.rate.budget,
            initial_duals: self.weights.initial_duals.as_slice().to_vec(),
        })
    }

    fn load_state(
        &mut self,
        state: Value,
        _: &StateReader,
        context: &mut LearnerContext,
    ) -> Result<()> {
        let state: LinearBanditState = deserialize_state(state)?;
        validate_row("type_totals", &state.type_totals, context.table.type_count(), TOTAL_RANGE)?;
        validate_row("batch_totals", &state.batch_totals, context.table.type_count(), TOTAL_RANGE)?;
        validate_counts("answers", [state.observation_count, state.batch_observation_count])?;
        self.rate.load_state(state.cumulative_gap, state.budget)?;
        (self.type_totals, self.batch_totals) = (state.type_totals, state.batch_totals);
        self.observation_count = state.observation_count;
        self.batch_observation_count = state.batch_observation_count;
        self.exploration_rate = self.design.compute_exploration_rate(self.observation_count);
        self.weights.restore_scores(&self.compute_scores(), state.initial_duals, context.task)
    }
}

impl PartialFeedbackLearner for LinearBandit {
    fn clone_for_run(&self, _: &mut Rng) -> Result<Box<dyn PartialFeedbackLearner>> {
        Ok(Box::new(self.clone()))
    }

    fn observe_action(
        &mut self,
        observation: &Observation,
        context: &mut LearnerContext,
    ) -> Result<()> {
        let (cache, table) = (&mut self.estimator_cache, context.table);
        let is_cached =
            |estimator: &TypeEstimator| Arc::ptr_eq(&estimator.scheme, observation.scheme);
        let cache_index = cache.iter().position(is_cached);
        if cache_index.is_none() {
            cache.truncate(ESTIMATOR_CACHE_SIZE - 1);
            let scheme = observation.scheme.clone();
            cache.push_front(TypeEstimator::new(scheme, &self.design, table, context.task)?);
        }
        let estimate = cache[cache_index.unwrap_or(0)].estimate_type(
            observation.posterior(),
            observation.action,
            table,
        );
        add_scaled(&mut self.batch_totals, 1.0, estimate);
        self.batch_observation_count += 1;
        let max_norm = self.design.batch_size as f64 + 1.0 / self.exploration_rate;
        let exceeds_norm = reduce_dot(&self.batch_totals, &self.batch_totals) > max_norm * max_norm;
        if exceeds_norm || self.batch_observation_count >= self.design.batch_size {
            self.finish_batch(context.task)?;
        }
        Ok(())
    }

    fn compute_regret_bound(&self, round_count: u64) -> Option<f64> {
        let (batch_size, rank) = (self.design.batch_size as f64, self.design.rank as f64);
        let (entropy, root) = (self.rate.entropy, (round_count as f64).sqrt());
        let final_exploration_rate = self.design.compute_exploration_rate(round_count);
        let max_norm = batch_size + (1.0 + 1.0 / self.min_eigenvalue) / final_exploration_rate;
        let range = batch_size + 2.0 * self.payoff_radius * max_norm;
        let deviation = root * (batch_size.sqrt() / 2.0 + self.payoff_radius * (2.0 * rank).sqrt());
        let cumulative_gap = entropy.sqrt() * deviation + (1.0 + 2.0 * entropy / 3.0) * range;
        Some(AdaptiveRate::compute_regret_bound(cumulative_gap) + 2.0 * EXPLORATION_SCALE * root)
    }

    fn diagnostics(&self) -> Diagnostics<'_> {
        Diagnostics::default()
    }
}
