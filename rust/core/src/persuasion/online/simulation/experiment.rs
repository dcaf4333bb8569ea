//! The specification of an experiment, and the environment that its runs share.

use std::ops::Range;
use std::sync::Arc;

use super::receivers::ActionDistributions;
use super::type_sequence::TypeSequence;
use super::{Delay, TypeSequenceSpec};
use crate::persuasion::online::PosteriorTable;
use crate::persuasion::online::checkpoint::validate_number;
use crate::persuasion::online::learners::{AnyLearner, BuildOptions, CustomLearner, LearnerSpec};
use crate::persuasion::{Game, Response};
use crate::{Result, TaskContext, ensure};

/// Bounds the memory of a sweep over margins, each of which has its own table.
const TABLE_CACHE_SIZE: usize = 4;

/// Every input that determines the result of a simulation.
#[derive(Clone, Debug)]
pub struct OnlineExperiment {
    /// The game. Experiments that share this pointer share the enumeration of its posteriors.
    pub game: Arc<Game>,
    /// The maximum number of candidate posteriors to enumerate.
    pub posterior_limit: Option<usize>,
    /// The learner.
    pub learner: LearnerSpec,
    /// The implementation of `learner`, if that specifies a custom learner.
    pub custom_learner: Option<Arc<dyn CustomLearner>>,
    /// The sequence of receiver types.
    pub types: TypeSequenceSpec,
    /// The receivers' true response model.
    pub response: Response,
    /// The probability, at most 0.5, that an action is replaced by a uniformly random other one.
    pub mistake_rate: f64,
    /// The number of later rounds that are played before a round's feedback is delivered.
    pub delay: Delay,
    /// The number of rounds in a run.
    pub round_count: u64,
    /// The indices of the runs to simulate.
    pub run_indices: Range<u64>,
    /// Together with a run's index, it determines all random numbers of the run.
    pub seed: u64,
}

impl OnlineExperiment {
    /// One run of `round_count` rounds with seed 0, exact receivers and immediate feedback.
    pub fn new(
        game: Arc<Game>,
        learner: LearnerSpec,
        types: TypeSequenceSpec,
        round_count: u64,
    ) -> Self {
        Self {
            game,
            posterior_limit: None,
            learner,
            custom_learner: None,
            types,
            response: Response::Exact,
            mistake_rate: 0.0,
            delay: Delay::Uniform(0),
            round_count,
            run_indices: 0..1,
            seed: 0,
        }
    }

    /// Checks everything that can be checked without enumerating the posteriors.
    pub fn validate_parameters(&self) -> Result<()> {
        ensure!(self.round_count > 0, "rounds is 0; expected at least 1");
        validate_number("mistakes", self.mistake_rate, 0.0..=0.5)?;
        self.delay.validate_parameters(self.game.action_count())?;
        ensure!(
            self.delay.preserves_order() || !matches!(self.learner, LearnerSpec::CustomPartial),
            "delay differs between actions; a custom learner observes the actions in the order of \
             the rounds, so expected one delay for all"
        );
        let type_count = self.game.type_count();
        self.types.validate_parameters(type_count)?;
        self.learner.validate_parameters(type_count)
    }
}

/// The most recently built tables of one game, each with whether it had to be complete.
#[derive(Default)]
pub struct TableCache(Vec<(bool, Arc<PosteriorTable>)>);

impl TableCache {
    fn get_or_build(
        &mut self,
        must_be_complete: bool,
        response: &Response,
        build: impl FnOnce() -> Result<PosteriorTable>,
    ) -> Result<Arc<PosteriorTable>> {
        let mut entries = self.0.iter().filter(|(flag, _)| *flag == must_be_complete);
        if let Some((_, table)) = entries.find(|(_, table)| table.response == *response) {
            return Ok(table.clone());
        }
        let table = Arc::new(build()?);
        self.0.truncate(TABLE_CACHE_SIZE - 1);
        self.0.insert(0, (must_be_complete, table.clone()));
        Ok(table)
    }

    fn get_or_build_learner_table(
        &mut self,
        OnlineExperiment { game, learner, posterior_limit, .. }: &OnlineExperiment,
        task: &TaskContext,
    ) -> Result<Arc<PosteriorTable>> {
        self.get_or_build(learner.needs_complete_table(), &learner.assumed_response(), || {
            learner.build_table(game.clone(), *posterior_limit, task)
        })
    }

    /// The table for the receivers' true response. That for exact receivers stands in for logit
    /// receivers, who have no finite candidate set, and wherever the learner's table is incomplete.
    pub fn get_or_build_hindsight_table(
        &mut self,
        experiment: &OnlineExperiment,
        task: &TaskContext,
    ) -> Result<Arc<PosteriorTable>> {
        let OnlineExperiment { game, response, posterior_limit, .. } = experiment;
        let response =
            if let Response::Logit { .. } = response { &Response::Exact } else { response };
        let table = self.get_or_build_learner_table(experiment, task)?;
        if table.response == *response || !table.is_complete() {
            return Ok(table);
        }
        self.get_or_build(true, response, || {
            PosteriorTable::new(game.clone(), response, *posterior_limit, task)
        })
    }
}

/// The immutable state that the runs of one experiment share.
pub struct Environment<'a> {
    pub experiment: &'a OnlineExperiment,
    /// The candidate posteriors for the response that the learner assumes.
    pub table: Arc<PosteriorTable>,
    /// The candidate posteriors for the true response, over which regret is measured.
    pub hindsight_table: Arc<PosteriorTable>,
    pub initial_learner: AnyLearner,
    pub initial_sequence: TypeSequence,
    /// The receivers' behavior at the posteriors of `table`. `None` if the assumed response is true.
    pub action_distributions: Option<ActionDistributions>,
}

impl<'a> Environment<'a> {
    /// `experiment` must have passed [`OnlineExperiment::validate_parameters`].
    pub fn new(
        experiment: &'a OnlineExperiment,
        tables: &mut TableCache,
        task: &TaskContext,
    ) -> Result<Self> {
        let OnlineExperiment { learner, response, .. } = experiment;
        let table = tables.get_or_build_learner_table(experiment, task)?;
        let hindsight_table = tables.get_or_build_hindsight_table(experiment, task)?;
        let options = BuildOptions {
            round_count: Some(experiment.round_count),
            custom_learner: experiment.custom_learner.clone(),
            ..BuildOptions::default()
        };
        let build_distributions = || {
            ActionDistributions::new(
                &table,
                response,
                |posterior| table.compute_mass(posterior),
                task,
            )
        };
        Ok(Self {
            initial_sequence: TypeSequence::new(&experiment.types, &hindsight_table, task)?,
            initial_learner: learner.build_learner(&table, &options, task)?,
            action_distributions: (table.response != *response)
                .then(build_distributions)
                .transpose()?,
            experiment,
            hindsight_table,
            table,
        })
    }
}
