//! Regret matching on external regrets (Hart and Mas-Colell, 2000), for each observation.

use serde::Deserialize;

use super::mixing::{Mixing, MixingRule};
use super::parameters::validate_parameter;
use super::{AgentContext, AgentState, PolicyChange, Transition};
use crate::Result;

/// A regret of at most this magnitude is not forgotten.
const MIN_REGRET: f64 = 1e-200;

/// The parameters of regret matching on either side.
///
/// Each period adds to a choice's regret its counterfactual payoff minus the realised payoff. The
/// choice is sampled in proportion to the positive regrets, and uniformly if there is none.
#[derive(Clone, Deserialize, PartialEq)]
pub struct RegretMatching {
    /// The probability of a uniformly random choice.
    pub epsilon: f64,
    /// The fraction of a row's regrets that is lost each time it is used.
    pub forgetting: f64,
    /// The initial regret of the literal choice. The default is a hundredth of the payoff scale.
    pub initial_regret: Option<f64>,
    /// Whether negative regrets are reset to zero, as in regret matching⁺.
    pub clip: bool,
}

impl RegretMatching {
    pub(super) fn validate(&self) -> Result<()> {
        validate_parameter("epsilon", [self.epsilon])?;
        validate_parameter("forgetting", [self.forgetting])?;
        validate_parameter("initial_regret", self.initial_regret)
    }
}

/// `AgentState::values` has the regrets.
pub(super) struct RegretMatchingRule<'a> {
    parameters: &'a RegretMatching,
    context: AgentContext<'a>,
}

impl<'a> RegretMatchingRule<'a> {
    pub fn new(parameters: &'a RegretMatching, context: AgentContext<'a>) -> Self {
        Self { parameters, context }
    }
}

impl MixingRule for RegretMatchingRule<'_> {
    fn create_state(&self) -> Result<AgentState> {
        let AgentContext { game, player, observation_count, choice_count, .. } = self.context;
        let regret = self.parameters.initial_regret.unwrap_or(0.01 * game.payoff_scale(player).1);
        let mut values = vec![0.0; observation_count * choice_count];
        for (row, choice) in
            values.chunks_mut(choice_count).zip(self.context.list_literal_choices())
        {
            row[choice] = regret;
        }
        Ok(AgentState { values, ..AgentState::default() })
    }

    fn mixing(&self) -> Mixing {
        Mixing::PositivePart { epsilon: self.parameters.epsilon }
    }

    fn needs_counterfactuals(&self) -> bool {
        true
    }

    fn update(
        &mut self,
        state: &mut AgentState,
        transition: &Transition,
        _: &[f64],
    ) -> PolicyChange {
        let &RegretMatching { forgetting, clip, .. } = self.parameters;
        let floor = if clip { 0.0 } else { f64::NEG_INFINITY };
        let regrets = &mut state.values[transition.observation * self.context.choice_count..];
        for (regret, reward) in regrets.iter_mut().zip(transition.counterfactual_rewards) {
            // A regret that only decays keeps its sign, and stops short of the subnormal range.
            let retention = if regret.abs() > MIN_REGRET { 1.0 - forgetting } else { 1.0 };
            *regret = (*regret * retention + (reward - transition.reward)).max(floor);
        }
        PolicyChange::Observation
    }
}
