//! The likelihood of observed choices under a learning agent.
//!
//! Each subject gets a new agent of the kind that simulations use. In each round that agent reports
//! its probability of the subject's choice, and then learns from the subject's outcome.

mod histories;
mod replay;

pub use histories::{Histories, Plays};
use rayon::prelude::*;
use serde::Deserialize;

use self::replay::Replay;
use super::{Receiver, Sender};
use crate::numeric::math::{exp, ln};
use crate::{Result, TaskContext, ensure};

/// The number of replayed rounds in one parallel task. It fixes the order of the sums, so that they
/// do not depend on the thread count.
const TASK_ROUND_COUNT: usize = 4096;
/// [`Histories::is_stochastic`] replays this many subjects, rounds and seeds.
const PROBE_SHAPE: (usize, usize, u64) = (8, 256, 8);

/// The specification of the agent whose likelihood is computed.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Model {
    /// The model of the senders' messages.
    Sender(Sender),
    /// The model of the receivers' actions.
    Receiver(Receiver),
}

/// The log-likelihood of some choices.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LogLikelihood {
    /// The natural logarithm of their probability.
    pub value: f64,
    /// The index in [`Plays`] of the first choice of probability zero, if `value` is −∞.
    pub impossible_play: Option<usize>,
}

impl LogLikelihood {
    /// That of the choices of both, which are independent.
    fn combine(self, other: Self) -> Self {
        let impossible_play = self.impossible_play.or(other.impossible_play);
        Self { value: self.value + other.value, impossible_play }
    }

    /// The logarithm of the mean likelihood of `draws`.
    fn from_draws(draws: &[Self]) -> Self {
        let maximum = draws.iter().map(|draw| draw.value).fold(f64::NEG_INFINITY, f64::max);
        if maximum == f64::NEG_INFINITY {
            let impossible_play = draws.iter().filter_map(|draw| draw.impossible_play).max();
            return Self { value: maximum, impossible_play };
        }
        let total: f64 = draws.iter().map(|draw| exp(draw.value - maximum)).sum();
        Self { value: maximum + ln(total / draws.len() as f64), impossible_play: None }
    }
}

impl Histories {
    /// The log-likelihood of the choices of `subjects` under each of `models`.
    ///
    /// With `draw_count` above 1, each subject's likelihood is the mean over that many seeds of the
    /// agent's own random draws. That is needed only if the model [is stochastic](Self::is_stochastic).
    pub fn compute_log_likelihoods(
        &self,
        models: &[Model],
        subjects: &[u32],
        draw_count: u64,
        task: &TaskContext,
    ) -> Result<Vec<LogLikelihood>> {
        let subject_count = self.subject_count();
        ensure!(draw_count > 0, "draw_count is 0; it must be at least 1");
        ensure!(
            subjects.iter().all(|&subject| (subject as usize) < subject_count),
            "subjects has an index that is not below the subject count, {subject_count}"
        );
        task.add_total_work((models.len() * subjects.len()) as u64);
        let mean_length = self.play_count().div_ceil(subject_count.max(1)).max(1);
        let chunk_size = (TASK_ROUND_COUNT / mean_length / draw_count as usize).max(1);
        let compute_total = |model| {
            let replay = Replay::new(self, model, usize::MAX, task)?;
            let totals = subjects.par_chunks(chunk_size).map(|chunk| {
                let total = match draw_count {
                    1 => replay.replay_subjects(chunk, 0),
                    _ => average_draws(&replay, chunk, draw_count),
                };
                task.report_progress(chunk.len() as u64).and(total)
            });
            let totals = totals.collect::<Result<Vec<_>>>()?;
            Ok(totals.into_iter().fold(LogLikelihood::default(), LogLikelihood::combine))
        };
        models.par_iter().map(compute_total).collect()
    }

    /// Whether the likelihood of the first subjects depends on random draws that the data do not
    /// show, such as those of an initial table or of a tie.
    pub fn is_stochastic(&self, model: &Model, task: &TaskContext) -> Result<bool> {
        let (subject_count, round_count, seed_count) = PROBE_SHAPE;
        let replay = Replay::new(self, model, round_count, task)?;
        for subject in 0..self.subject_count().min(subject_count) as u32 {
            let first = replay.replay_subjects(&[subject], 0)?;
            for seed in 1..seed_count {
                if replay.replay_subjects(&[subject], seed)? != first {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}

/// The sum over `subjects` of the logarithm of the mean likelihood under `draw_count` seeds.
fn average_draws(replay: &Replay, subjects: &[u32], draw_count: u64) -> Result<LogLikelihood> {
    subjects.iter().try_fold(LogLikelihood::default(), |total, &subject| {
        let draws = (0..draw_count).map(|seed| replay.replay_subjects(&[subject], seed));
        Ok(total.combine(LogLikelihood::from_draws(&draws.collect::<Result<Vec<_>>>()?)))
    })
}
