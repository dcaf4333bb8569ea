//! The paper's Algorithm 1: a reduction from partial to full feedback by exploring in blocks.

use std::sync::Arc;

use libm::{cbrt, pow};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    AnyLearner, BuildOptions, Diagnostics, FullFeedbackLearner, Learner, LearnerContext,
    LearnerSpec, Observation, PartialFeedbackLearner,
};
use crate::numeric::math::{add_scaled, ln};
use crate::numeric::random::Rng;
use crate::persuasion::online::checkpoint::{
    MAX_COUNT, StoredScheme, TOTAL_RANGE, deserialize_state, validate_counts, validate_number,
    validate_row,
};
use crate::persuasion::online::exploration::{Estimator, Spanner};
use crate::persuasion::online::{Commitment, PosteriorTable, StateReader, StateWriter};
use crate::{Error, Result, TaskContext, ensure};

/// The parameters of [`LearnerSpec::BlockExploration`].
#[derive(Clone, Debug, Deserialize)]
pub struct BlockSpec {
    /// The full-feedback learner that receives each block's estimates.
    #[serde(rename = "learner")]
    pub inner_learner: Box<LearnerSpec>,
    /// The rule that derives `threshold` and `block_length` from the horizon.
    #[serde(rename = "parameters")]
    pub rule: BlockRule,
    /// The minimum reach of a probe (σ), in [0, 1]. It overrides `rule`.
    pub threshold: Option<f64>,
    /// The number of rounds in a block. It overrides `rule`.
    pub block_length: Option<u64>,
    /// The number of rounds to plan for. It overrides [`BuildOptions::round_count`].
    pub horizon: Option<u64>,
}

/// A rule for the threshold and the number of blocks, given T rounds, d states and r probes.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BlockRule {
    /// Threshold T^(−1/3) / d, and (T / r)^(2/3) blocks.
    Practical,
    /// Threshold T^(−1/5), and the number of blocks in the paper's Lemma 3.
    Theorem,
}

/// The parameters of Algorithm 1 after defaults are resolved.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BlockPlan {
    /// The minimum reach of a probe (σ).
    pub threshold: f64,
    /// The number of rounds in a block.
    pub block_length: u64,
}

/// The latest block of Algorithm 1.
#[derive(Clone, Copy, Debug)]
pub struct BlockDiagnostics<'a> {
    /// The resolved parameters.
    pub plan: BlockPlan,
    /// The probes.
    pub spanner: &'a Spanner,
    /// For each probe, whether its posterior and action were observed in the block.
    pub probe_hits: &'a [bool],
}

/// Commits to the inner learner's scheme for a block, except in one random round for each probe.
/// At the end of the block it updates the inner learner with the estimated type frequencies.
#[derive(Debug)]
pub struct BlockExploration {
    estimator: Arc<Estimator>,
    plan: BlockPlan,
    inner_learner: Box<dyn FullFeedbackLearner>,
    exploitation_scheme: Arc<Commitment>,
    /// The number of rounds of this block that have started.
    round_offset: u64,
    /// The remaining explorations of this block as (round offset, probe index), the next one last.
    schedule: Vec<(u64, usize)>,
    /// For each probe, the number of its rounds without feedback. Feedback that arrives after its
    /// block has ended counts toward the current block.
    pending_counts: Vec<u64>,
    probe_hits: Vec<bool>,
    estimated_frequencies: Vec<f64>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct BlockExplorationState {
    #[serde(rename = "learner")]
    inner_state: Value,
    block_length: u64,
    #[serde(rename = "block_scheme")]
    exploitation_scheme: Option<StoredScheme>,
    #[serde(rename = "rounds_begun")]
    round_offset: u64,
    #[serde(rename = "explorations")]
    schedule: Vec<(u64, usize)>,
    #[serde(rename = "awaited")]
    pending_counts: Vec<u64>,
    #[serde(rename = "frequencies")]
    estimated_frequencies: Vec<f64>,
}

impl BlockSpec {
    pub(super) fn validate_parameters(&self, type_count: usize) -> Result<()> {
        if let Some(threshold) = self.threshold {
            validate_number("threshold", threshold, 0.0..=1.0)?;
        }
        ensure!(self.block_length != Some(0), "block_length is 0; expected at least 1");
        ensure!(self.horizon != Some(0), "horizon is 0; expected at least 1");
        self.inner_learner.validate_parameters(type_count)
    }

    fn resolve_horizon(&self, options: &BuildOptions) -> Result<f64> {
        let message = "horizon is None, and BlockExploration needs a horizon outside a simulation; \
                       set horizon, or both block_length and threshold, or use Thompson";
        let horizon = self.horizon.or(options.round_count);
        horizon.map(|horizon| horizon as f64).ok_or_else(|| Error::Invalid(message.into()))
    }
}

impl BlockExploration {
    pub fn new(
        spec: &BlockSpec,
        table: &PosteriorTable,
        options: &BuildOptions,
        task: &TaskContext,
    ) -> Result<Self> {
        let state_count = table.state_count() as f64;
        let threshold = match (spec.threshold, spec.rule) {
            (Some(threshold), _) => threshold,
            (None, BlockRule::Theorem) => pow(spec.resolve_horizon(options)?, -0.2),
            (None, BlockRule::Practical) => {
                1.0 / (cbrt(spec.resolve_horizon(options)?) * state_count)
            }
        };
        let estimator = Arc::new(Estimator::new(table, threshold, task)?);
        let inner_table = estimator.masked_table.as_ref().unwrap_or(table);
        let AnyLearner::Full(inner_learner) =
            spec.inner_learner.build_learner(inner_table, options, task)?
        else {
            return Err(Error::Invalid(format!(
                "learner is {:?}; BlockExploration expects a full-feedback learner",
                spec.inner_learner
            )));
        };
        let probe_count = estimator.spanner.probes.len() as u64;
        let regret_scale = match spec.rule {
            BlockRule::Theorem => {
                let upper_bound = state_count * ln(table.posterior_count().max(2) as f64);
                estimator.range
                    * estimator.range
                    * inner_learner.log_scheme_count().unwrap_or(upper_bound)
            }
            BlockRule::Practical => 1.0,
        };
        let block_length = match spec.block_length {
            Some(block_length) => block_length,
            None => {
                let horizon = spec.resolve_horizon(options)?;
                let length = cbrt(horizon * (probe_count * probe_count) as f64 / regret_scale);
                (length.min(horizon).round() as u64).max(2 * probe_count).max(1)
            }
        };
        ensure!(
            block_length >= probe_count,
            "block_length is {block_length}; it must be at least {probe_count}, the number of probes"
        );
        let plan = BlockPlan { threshold, block_length };
        Ok(Self::from_parts(estimator, plan, inner_learner, table.type_count()))
    }

    fn from_parts(
        estimator: Arc<Estimator>,
        plan: BlockPlan,
        inner_learner: Box<dyn FullFeedbackLearner>,
        type_count: usize,
    ) -> Self {
        Self {
            probe_hits: vec![false; estimator.spanner.probes.len()],
            pending_counts: vec![0; estimator.spanner.probes.len()],
            estimated_frequencies: vec![0.0; type_count],
            exploitation_scheme: Arc::default(),
            schedule: Vec::new(),
            round_offset: 0,
            estimator,
            plan,
            inner_learner,
        }
    }

    /// Chooses the exploitation scheme, and a distinct random round for each probe.
    fn start_block(&mut self, context: &mut LearnerContext) -> Result<()> {
        let inner_context = &mut create_inner_context(&self.estimator, context);
        self.inner_learner.commit_scheme(&mut self.exploitation_scheme, inner_context)?;
        Arc::make_mut(&mut self.exploitation_scheme).recompute_derived_values(context.table);
        self.probe_hits.fill(false);
        self.schedule.clear();
        while self.schedule.len() < self.probe_hits.len() {
            let offset = context.rng.next_below(self.plan.block_length);
            if let Err(index) = self.schedule.binary_search_by(|(other, _)| offset.cmp(other)) {
                self.schedule.insert(index, (offset, self.schedule.len()));
            }
        }
        Ok(())
    }
}

/// The inner learner's context, in which the hidden posteriors have the minimum payoff.
fn create_inner_context<'a>(
    estimator: &'a Estimator,
    context: &'a mut LearnerContext,
) -> LearnerContext<'a> {
    let table = estimator.masked_table.as_ref().unwrap_or(context.table);
    LearnerContext { table, rng: context.rng, task: context.task }
}

impl Learner for BlockExploration {
    fn commit_scheme(
        &mut self,
        scheme: &mut Arc<Commitment>,
        context: &mut LearnerContext,
    ) -> Result<()> {
        if self.round_offset == 0 {
            self.start_block(context)?;
        }
        let next_scheme = match self.schedule.pop_if(|(offset, _)| *offset == self.round_offset) {
            Some((_, probe_index)) => {
                self.pending_counts[probe_index] += 1;
                &self.estimator.spanner.schemes[probe_index]
            }
            None => &self.exploitation_scheme,
        };
        if !Arc::ptr_eq(scheme, next_scheme) {
            *scheme = next_scheme.clone();
        }
        self.round_offset += 1;
        Ok(())
    }

    fn save_state(&self, writer: &mut StateWriter) -> Value {
        let has_started = !self.exploitation_scheme.signals.is_empty();
        json!(BlockExplorationState {
            inner_state: self.inner_learner.save_state(writer),
            block_length: self.plan.block_length,
            exploitation_scheme: has_started
                .then(|| writer.encode_scheme(&self.exploitation_scheme)),
            round_offset: self.round_offset,
            schedule: self.schedule.clone(),
            pending_counts: self.pending_counts.clone(),
            estimated_frequencies: self.estimated_frequencies.clone(),
        })
    }

    fn load_state(
        &mut self,
        state: Value,
        reader: &StateReader,
        context: &mut LearnerContext,
    ) -> Result<()> {
        let state: BlockExplorationState = deserialize_state(state)?;
        state.validate_fields(self.probe_hits.len(), context.table.type_count())?;
        let inner_context = &mut create_inner_context(&self.estimator, context);
        self.inner_learner.load_state(state.inner_state, reader, inner_context)?;
        if let Some(scheme) = &state.exploitation_scheme {
            self.exploitation_scheme = Arc::new(reader.decode_scheme(scheme)?);
        }
        (self.plan.block_length, self.round_offset) = (state.block_length, state.round_offset);
        (self.schedule, self.pending_counts) = (state.schedule, state.pending_counts);
        self.estimated_frequencies = state.estimated_frequencies;
        Ok(())
    }
}

impl PartialFeedbackLearner for BlockExploration {
    fn clone_for_run(&self, rng: &mut Rng) -> Result<Box<dyn PartialFeedbackLearner>> {
        let (inner_learner, type_count) =
            (self.inner_learner.clone_for_run(rng)?, self.estimated_frequencies.len());
        Ok(Box::new(Self::from_parts(self.estimator.clone(), self.plan, inner_learner, type_count)))
    }

    fn observe_action(
        &mut self,
        observation: &Observation,
        context: &mut LearnerContext,
    ) -> Result<()> {
        if let Some(index) = observation.scheme.probe_index
            && let Some(pending_count @ 1..) = self.pending_counts.get_mut(index)
        {
            *pending_count -= 1;
            let Spanner { probes, duals, .. } = &self.estimator.spanner;
            if observation.signal_index == 0 && observation.action == probes[index].action {
                self.probe_hits[index] = true;
                add_scaled(
                    &mut self.estimated_frequencies,
                    1.0 / probes[index].reach,
                    &duals[index],
                );
            }
        }
        if self.round_offset >= self.plan.block_length {
            self.round_offset = 0;
            let inner_context = &mut create_inner_context(&self.estimator, context);
            self.inner_learner.observe_frequencies(&self.estimated_frequencies, inner_context)?;
            self.estimated_frequencies.fill(0.0);
        }
        Ok(())
    }

    fn compute_regret_bound(&self, round_count: u64) -> Option<f64> {
        let (length, Estimator { update_bounds, bias, .. }) =
            (self.plan.block_length, &*self.estimator);
        let (block_count, remainder) = (round_count / length, round_count % length);
        let inner_regret =
            length as f64 * self.inner_learner.compute_regret_bound(block_count, update_bounds)?;
        let exploration_regret = (block_count * self.probe_hits.len() as u64 + remainder) as f64;
        Some(inner_regret + exploration_regret + bias * round_count as f64)
    }

    fn diagnostics(&self) -> Diagnostics<'_> {
        let (spanner, probe_hits) = (&self.estimator.spanner, &self.probe_hits);
        let block = BlockDiagnostics { plan: self.plan, spanner, probe_hits };
        Diagnostics { block: Some(block), ..Diagnostics::default() }
    }
}

impl BlockExplorationState {
    fn validate_fields(&self, probe_count: usize, type_count: usize) -> Result<()> {
        let Self { block_length, round_offset, schedule, pending_counts, .. } = self;
        validate_row("frequencies", &self.estimated_frequencies, type_count, TOTAL_RANGE)?;
        validate_counts("awaited", pending_counts.iter().copied())?;
        ensure!(
            pending_counts.len() == probe_count,
            "awaited has {} entries; expected {probe_count}",
            pending_counts.len()
        );
        ensure!(
            schedule.iter().all(|&(_, probe_index)| probe_index < probe_count),
            "explorations is {schedule:?}; expected probe indices below {probe_count}"
        );
        let valid_lengths = probe_count.max(1) as u64..=MAX_COUNT;
        ensure!(
            valid_lengths.contains(block_length),
            "block_length is {block_length}; expected {valid_lengths:?}"
        );
        let max_offset = if self.exploitation_scheme.is_some() { *block_length } else { 0 };
        ensure!(
            *round_offset <= max_offset,
            "rounds_begun is {round_offset}; expected at most {max_offset}"
        );
        Ok(())
    }
}
