//! Replays a run of Algorithm 1 and records each block's estimates beside the true frequencies.

use super::OnlineExperiment;
use super::experiment::{Environment, TableCache};
use super::run::OnlineRun;
use crate::numeric::math::dot;
use crate::persuasion::online::learners::{AnyLearner, BlockDiagnostics};
use crate::{Error, Result, TaskContext};

const MAX_ESTIMATE_COUNT: u64 = 10_000_000;

/// For each complete block and each probe, the fraction of the block's receivers whose best
/// response at the probe's posterior is the probe's action. Indexed by block and then by probe.
#[derive(Clone, Debug, Default)]
pub struct BlockLog {
    /// The learner's importance-weighted estimates.
    pub estimated_frequencies: Vec<f64>,
    /// The true values.
    pub true_frequencies: Vec<f64>,
}

/// Logs the complete blocks within the first `round_count` rounds of run `run_index`.
pub fn replay_blocks(
    experiment: &OnlineExperiment,
    run_index: u64,
    round_count: u64,
    task: &TaskContext,
) -> Result<BlockLog> {
    experiment.validate_parameters()?;
    let environment = Environment::new(experiment, &mut TableCache::default(), task)?;
    let BlockDiagnostics { plan, spanner, .. } = get_block(&environment.initial_learner)?;
    let estimate_count =
        (round_count / plan.block_length).saturating_mul(spanner.probes.len() as u64);
    if estimate_count > MAX_ESTIMATE_COUNT {
        return Err(Error::Limit(format!(
            "rounds is {round_count}, which gives {estimate_count} estimates; the limit is \
             {MAX_ESTIMATE_COUNT}, so request fewer rounds"
        )));
    }
    let (mut run, mut log) = (OnlineRun::new(&environment, run_index)?, BlockLog::default());
    // The learner advances only on feedback, so its blocks are shifted by the delay.
    run.run_until(experiment.delay.max().min(round_count), task)?;
    while round_count - run.round_count >= plan.block_length {
        run.type_counts.fill(0);
        run.run_until(run.round_count + plan.block_length, task)?;
        let hits = get_block(&run.sender.learner)?.probe_hits.iter().zip(&spanner.probes);
        log.estimated_frequencies
            .extend(hits.map(|(&is_hit, probe)| f64::from(is_hit) / probe.reach));
        let weights: Vec<_> =
            run.type_counts.iter().map(|&count| count as f64 / plan.block_length as f64).collect();
        log.true_frequencies
            .extend(spanner.indicators.iter().map(|indicator| dot(indicator, &weights)));
    }
    Ok(log)
}

fn get_block(learner: &AnyLearner) -> Result<BlockDiagnostics<'_>> {
    let message = "the learner has no blocks; expected BlockExploration";
    learner.diagnostics().block.ok_or_else(|| Error::Invalid(message.into()))
}
