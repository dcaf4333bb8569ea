//! Simulated receivers, whose response model may differ from the one that the learner assumes.

use std::sync::Arc;

use super::experiment::Environment;
use crate::numeric::exact::IBig;
use crate::numeric::random::Rng;
use crate::persuasion::Response;
use crate::persuasion::online::commitment::{CustomPosteriors, invert_cdf};
use crate::persuasion::online::{Commitment, PosteriorTable, Signal};
use crate::{Error, Result, TaskContext, ensure};

/// The maximum number of probabilities in an [`ActionDistributions`], which is 1 GiB.
const MAX_PROBABILITY_COUNT: usize = 1 << 27;

/// The distribution of each type's action at each posterior of a table, under a response model.
#[derive(Debug)]
pub struct ActionDistributions {
    type_count: usize,
    action_count: usize,
    /// Accumulated over the actions; indexed by posterior, type and action.
    cumulative_probabilities: Vec<f64>,
    /// The sender's rescaled expected payoff, indexed by posterior and then by type.
    payoffs: Vec<f64>,
}

impl ActionDistributions {
    /// `get_mass` returns integers proportional to a posterior of `table`.
    pub fn new(
        table: &PosteriorTable,
        response: &Response,
        get_mass: impl Fn(u32) -> Vec<IBig>,
        task: &TaskContext,
    ) -> Result<Self> {
        let (type_count, action_count) = (table.type_count(), table.action_count());
        let probability_count = table.posterior_count().saturating_mul(type_count * action_count);
        if probability_count > MAX_PROBABILITY_COUNT {
            return Err(Error::Limit(format!(
                "the receivers' response needs {probability_count} action probabilities, and the \
                 limit is {MAX_PROBABILITY_COUNT} (1 GiB); use fewer types or states"
            )));
        }
        let (mut cumulative_probabilities, mut payoffs) = (Vec::new(), Vec::new());
        for posterior in table.posteriors() {
            task.check_cancelled()?;
            for distribution in response
                .compute_probabilities(&table.game, &get_mass(posterior))
                .chunks(action_count)
            {
                let (mut total, mut payoff) = (0.0, 0.0);
                for (action, probability) in distribution.iter().enumerate() {
                    total += probability;
                    payoff += probability * table.compute_action_payoff(posterior, action);
                    cumulative_probabilities.push(total);
                }
                payoffs.push(payoff);
            }
        }
        Ok(Self { type_count, action_count, cumulative_probabilities, payoffs })
    }

    fn sample_action(&self, posterior: u32, type_index: usize, rng: &mut Rng) -> u32 {
        let offset = (posterior as usize * self.type_count + type_index) * self.action_count;
        invert_cdf(&self.cumulative_probabilities[offset..][..self.action_count], rng.next_f64())
            as u32
    }

    /// The rescaled expected payoff of the scheme with `signals` against one type.
    fn compute_payoff(&self, signals: &[Signal], type_index: usize) -> f64 {
        let get_payoff =
            |posterior: u32| self.payoffs[posterior as usize * self.type_count + type_index];
        signals.iter().map(|signal| signal.probability * get_payoff(signal.posterior)).sum()
    }
}

/// The receivers of one run.
pub struct Receivers<'a> {
    environment: &'a Environment<'a>,
    mistake_rate: f64,
    rng: Rng,
    /// The latest posteriors that a scheme carried, with the action distributions at them.
    custom_cache: Option<(Arc<CustomPosteriors>, ActionDistributions)>,
    /// The number of actions that were no type's assumed response to their signal.
    pub unexplained_count: u64,
}

impl<'a> Receivers<'a> {
    pub fn new(environment: &'a Environment, rng: Rng) -> Self {
        let mistake_rate = environment.experiment.mistake_rate;
        Self { environment, mistake_rate, rng, custom_cache: None, unexplained_count: 0 }
    }

    /// Returns the rescaled expected payoff of `scheme` against type `type_index`, ignoring
    /// mistakes, and that type's action after signal `signal_index`.
    #[inline]
    pub fn respond_to_signal(
        &mut self,
        scheme: &Commitment,
        signal_index: usize,
        type_index: usize,
        task: &TaskContext,
    ) -> Result<(f64, u32)> {
        let Environment { table, action_distributions, .. } = self.environment;
        let posterior = scheme.signals[signal_index].posterior;
        let assumed_actions = scheme.resolve_table(table).actions(posterior);
        let assumed_action = assumed_actions[type_index];
        let (payoff, intended_action) = match action_distributions {
            None if self.mistake_rate == 0.0 => {
                return Ok((scheme.payoffs[type_index], assumed_action));
            }
            None => (scheme.payoffs[type_index], assumed_action),
            Some(shared) => {
                if let Some(custom_posteriors) = &scheme.custom_posteriors {
                    self.refresh_custom_cache(custom_posteriors, task)?;
                }
                // A learner's schemes either all have custom posteriors, or none has.
                let distributions = self.custom_cache.as_ref().map_or(shared, |(_, custom)| custom);
                let payoff = distributions.compute_payoff(&scheme.signals, type_index);
                (payoff, distributions.sample_action(posterior, type_index, &mut self.rng))
            }
        };
        let action = self.apply_mistake(intended_action, table.action_count());
        self.unexplained_count +=
            u64::from(action != assumed_action && !assumed_actions.contains(&action));
        Ok((payoff, action))
    }

    fn refresh_custom_cache(
        &mut self,
        posteriors: &Arc<CustomPosteriors>,
        task: &TaskContext,
    ) -> Result<()> {
        if self.custom_cache.as_ref().is_some_and(|(cached, _)| Arc::ptr_eq(cached, posteriors)) {
            return Ok(());
        }
        let CustomPosteriors { table, masses, .. } = &**posteriors;
        ensure!(
            masses.len() == table.posterior_count(),
            "the learner's scheme has {} exact masses; inexact receivers require one for each of its {} signals",
            masses.len(),
            table.posterior_count()
        );
        let get_mass = |posterior: u32| masses[posterior as usize].clone();
        let distributions =
            ActionDistributions::new(table, &self.environment.experiment.response, get_mass, task)?;
        self.custom_cache = Some((posteriors.clone(), distributions));
        Ok(())
    }

    /// With probability `mistake_rate`, replaces `intended_action` by a uniformly random other one.
    #[inline]
    fn apply_mistake(&mut self, intended_action: u32, action_count: usize) -> u32 {
        if self.mistake_rate == 0.0 || action_count == 1 || self.rng.next_f64() >= self.mistake_rate
        {
            return intended_action;
        }
        let action = self.rng.next_below(action_count as u64 - 1) as u32;
        action + u32::from(action >= intended_action)
    }
}
