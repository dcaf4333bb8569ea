//! Directed exploration against an alternative hypothesis on the type weights.
//!
//! Thompson sampling can converge to a scheme under which very different type weights produce the
//! same actions. The learner therefore mixes in the optimal scheme for one such alternative, with
//! a weight that grows with the likelihood ratio in its favor.

use serde::{Deserialize, Serialize};

use super::{PayoffCorrection, Thompson};
use crate::Result;
use crate::numeric::math::{exp, ln};
use crate::persuasion::online::Signal;
use crate::persuasion::online::learners::population::MIN_WEIGHT;
use crate::persuasion::online::learners::{LearnerContext, Observation};
use crate::persuasion::online::oracle::evaluate_signals;

/// After t observations, exploration may cost this fraction of the potential gain, divided by √t.
const EXPLORATION_BUDGET: f64 = 0.04;
/// The same fraction once a change of the receivers has been detected.
const EXPLORATION_BUDGET_AFTER_RESET: f64 = 1.5;
/// The number of sweeps of iterative proportional fitting in sampling an alternative.
const FITTING_SWEEP_COUNT: usize = 8;
/// The maximum weight of the alternative's scheme in the mixture.
const MAX_MIXTURE_WEIGHT: f64 = 0.5;
/// An alternative is retained for the next scheme if its log-likelihood ratio exceeds this.
const MIN_RETAINED_EVIDENCE: f64 = 0.1;
/// The factor by which a retained log-likelihood ratio decays with each scheme.
const EVIDENCE_DECAY: f64 = 0.9;

/// Type weights that the current optimal scheme cannot distinguish from the sampled weights.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AlternativeHypothesis {
    #[serde(rename = "weights")]
    pub type_weights: Vec<f64>,
    /// The evidence for the alternative against the sampled weights.
    #[serde(rename = "evidence")]
    pub log_likelihood_ratio: f64,
    /// Each posterior that only the alternative's scheme induces, with the increment of
    /// `log_likelihood_ratio` for each action there.
    #[serde(rename = "tests")]
    pub increments: Vec<(u32, Vec<f64>)>,
}

impl AlternativeHypothesis {
    pub fn update_evidence(&mut self, observation: &Observation) {
        let observed_posterior = observation.posterior();
        let entry = self.increments.iter().find(|&&(posterior, _)| posterior == observed_posterior);
        if let Some((_, increments)) = entry {
            self.log_likelihood_ratio += increments[observation.action as usize];
        }
    }
}

impl Thompson {
    /// Samples sparse type weights and fits them, by iterative proportional fitting, to the action
    /// probabilities that the sampled population has after each of `signals`.
    fn sample_alternative_weights(
        &self,
        signals: &[Signal],
        context: &mut LearnerContext,
    ) -> Vec<f64> {
        let (table, sampled_weights) = (context.table, &self.population.type_weights);
        let exponent = 4.0 * sampled_weights.len() as f64;
        let sample_weight = |_| exp(exponent * ln(1.0 - context.rng.next_f64())).max(MIN_WEIGHT);
        let mut weights: Vec<f64> = sampled_weights.iter().map(sample_weight).collect();
        let compute_marginals = |signal: &Signal, weights: &[f64]| {
            let mut marginals = vec![0.0; table.action_count()];
            for (&action, weight) in table.actions(signal.posterior).iter().zip(weights) {
                marginals[action as usize] += weight;
            }
            marginals
        };
        let targets: Vec<_> =
            signals.iter().map(|signal| compute_marginals(signal, sampled_weights)).collect();
        for (signal, target) in
            signals.iter().zip(&targets).cycle().take(FITTING_SWEEP_COUNT * signals.len())
        {
            let mut factors = compute_marginals(signal, &weights);
            factors.iter_mut().zip(target).for_each(|(factor, target)| *factor = target / *factor);
            for (weight, &action) in weights.iter_mut().zip(table.actions(signal.posterior)) {
                *weight = (*weight * factors[action as usize]).max(MIN_WEIGHT);
            }
        }
        weights
    }

    /// Mixes an alternative's optimal scheme into `signals`, the oracle's latest solution.
    pub(super) fn mix_in_alternative(
        &mut self,
        signals: &mut Vec<Signal>,
        corrections: &[PayoffCorrection],
        context: &mut LearnerContext,
    ) -> Result<()> {
        let (sampled_objective, basis) = (self.oracle.objective.clone(), self.oracle.basis());
        let (type_weights, log_likelihood_ratio) = match self.alternative.take() {
            Some(previous) if previous.log_likelihood_ratio > MIN_RETAINED_EVIDENCE => {
                (previous.type_weights, EVIDENCE_DECAY * previous.log_likelihood_ratio)
            }
            _ => (self.sample_alternative_weights(signals, context), 0.0),
        };
        let alternative_signals = self.solve_scheme(&type_weights, corrections, context)?;
        self.oracle.set_basis(basis);
        let evaluate =
            |signals: &[Signal], objective| evaluate_signals(signals.iter().copied(), objective);
        // What switching schemes gains if the alternative is true, and loses if the sample is.
        let baseline = evaluate(signals, &self.oracle.objective);
        let gain = evaluate(&alternative_signals, &self.oracle.objective) - baseline;
        let loss = -(evaluate(&alternative_signals, &sampled_objective)
            - evaluate(signals, &sampled_objective));
        if gain <= 1e-6 * loss.max(-1e-3 * baseline).max(0.0) {
            return Ok(());
        }
        let is_new = |new: &&Signal| signals.iter().all(|signal| signal.posterior != new.posterior);
        let test_probability =
            alternative_signals.iter().filter(is_new).map(|signal| signal.probability).sum();
        let mixture_weight =
            self.compute_mixture_weight(gain, loss, log_likelihood_ratio, test_probability);
        let mut increments = Vec::new();
        signals.iter_mut().for_each(|signal| signal.probability *= 1.0 - mixture_weight);
        for Signal { posterior, probability } in alternative_signals {
            if let Some(signal) = signals.iter_mut().find(|signal| signal.posterior == posterior) {
                signal.probability += mixture_weight * probability;
                continue;
            }
            signals.push(Signal::new(posterior, mixture_weight * probability));
            let responses = context.table.actions(posterior);
            let [sampled, alternative] = [&self.population.type_weights, &type_weights]
                .map(|weights| self.predict_actions(responses, weights, context.table));
            // Averaging the two hypotheses bounds each increment below by ln ½.
            let pairs = sampled.iter().zip(alternative);
            let log_ratios =
                pairs.map(|(sampled, alternative)| ln(0.5 + 0.5 * alternative / sampled));
            increments.push((posterior, log_ratios.collect()));
        }
        self.alternative =
            Some(AlternativeHypothesis { type_weights, log_likelihood_ratio, increments });
        Ok(())
    }

    /// The weight of the alternative's scheme, which induces a posterior that tests the
    /// alternative with `test_probability`.
    fn compute_mixture_weight(
        &self,
        gain: f64,
        loss: f64,
        log_likelihood_ratio: f64,
        test_probability: f64,
    ) -> f64 {
        let fraction =
            if self.reset_count > 0 { EXPLORATION_BUDGET_AFTER_RESET } else { EXPLORATION_BUDGET };
        let budget = fraction * gain / ((self.observation_count + 1) as f64).sqrt();
        // An alternative with likelihood ratio x gets x − 1 extra tests before the next scheme.
        let extra_test_count = exp(log_likelihood_ratio.min(50.0)) - 1.0;
        let extra_test_rate =
            extra_test_count / (self.next_resample_count - self.observation_count) as f64;
        (budget / loss.max(0.01 * gain) + extra_test_rate / test_probability.max(0.01))
            .min(MAX_MIXTURE_WEIGHT)
    }
}
