//! REINFORCE with a softmax policy and a baseline (the gradient bandit), for each observation.

use serde::Deserialize;

use super::mixing::{Mixing, MixingRule};
use super::parameters::validate_parameter;
use super::q_learning::update_value;
use super::tabular::InitialValues;
use super::{AgentContext, AgentState, PolicyChange, Transition};
use crate::Result;

/// The parameters of a policy-gradient learner on either side.
///
/// The policy π is the logit of the preferences H. After the reward r, each preference of the
/// observation gains `alpha` × (r − b) × (e − π), where e is the indicator of the choice.
/// Then its baseline b moves toward r.
#[derive(Clone, Deserialize, PartialEq)]
pub struct PolicyGradient {
    /// The learning rate of the preferences.
    pub alpha: f64,
    /// The temperature of the logit. The default is a hundredth of the payoff scale.
    pub temperature: Option<f64>,
    /// The learning rate of the baselines, which start at the highest payoff.
    pub baseline_rate: f64,
    /// The initial preferences.
    pub init: InitialValues,
}

impl PolicyGradient {
    pub(super) fn validate(&self) -> Result<()> {
        validate_parameter("alpha", [self.alpha])?;
        validate_parameter("temperature", self.temperature)?;
        validate_parameter("baseline_rate", [self.baseline_rate])?;
        self.init.validate()
    }
}

/// `AgentState::values` has the preferences, and `AgentState::memory` each row's baseline.
pub(super) struct PolicyGradientRule<'a> {
    parameters: &'a PolicyGradient,
    context: AgentContext<'a>,
    mixing: Mixing,
}

impl<'a> PolicyGradientRule<'a> {
    pub fn new(parameters: &'a PolicyGradient, context: AgentContext<'a>) -> Self {
        Self {
            parameters,
            context,
            mixing: Mixing::from_temperature(parameters.temperature, context),
        }
    }
}

impl MixingRule for PolicyGradientRule<'_> {
    const NEEDS_PROBABILITIES: bool = true;

    fn create_state(&self) -> Result<AgentState> {
        let context = self.context;
        let values =
            self.parameters.init.create_initializer(context, 0.0, 0.0)?.draw_table(context);
        let memory = vec![context.game.payoff_scale(context.player).0; context.observation_count];
        Ok(AgentState { values, memory, ..AgentState::default() })
    }

    fn mixing(&self) -> Mixing {
        self.mixing
    }

    fn needs_counterfactuals(&self) -> bool {
        false
    }

    fn update(
        &mut self,
        state: &mut AgentState,
        &Transition { observation, choice, reward, .. }: &Transition,
        probabilities: &[f64],
    ) -> PolicyChange {
        let baseline = &mut state.memory[observation];
        let step = self.parameters.alpha * (reward - *baseline);
        *baseline = update_value(*baseline, reward, self.parameters.baseline_rate);
        let preferences = &mut state.values[observation * probabilities.len()..];
        for (index, (preference, probability)) in
            preferences.iter_mut().zip(probabilities).enumerate()
        {
            *preference += step * (f64::from(index == choice) - probability);
        }
        PolicyChange::Observation
    }
}
