//! Exp3 (exponential weights for adversarial bandits), with one instance for each observation.

use serde::Deserialize;

use super::parameters::validate_parameter;
use super::tabular::{
    ActionSelection, Feedback, InitialValues, Initializer, RowView, TabularRule, Temperature,
};
use super::{AgentContext, ExplorationSchedule};
use crate::Result;

/// The parameters of Exp3. Its values are log-weights. That of the chosen action falls by η times
/// the loss, rescaled to [0, 1], divided by the probability of the choice.
#[derive(Clone, Deserialize, PartialEq)]
pub struct Exp3 {
    /// The probability of a uniformly random choice.
    pub gamma: f64,
    /// The learning rate. The default is `gamma` divided by the number of messages.
    pub eta: Option<f64>,
    /// The initial log-weights.
    pub init: InitialValues,
}

impl Exp3 {
    pub(super) fn validate(&self) -> Result<()> {
        validate_parameter("gamma", [self.gamma])?;
        validate_parameter("eta", self.eta)?;
        self.init.validate()
    }
}

pub(crate) struct Exp3Rule<'a> {
    parameters: &'a Exp3,
    context: AgentContext<'a>,
    max_payoff: f64,
    /// η divided by the range of the payoffs.
    step_size: f64,
}

impl<'a> Exp3Rule<'a> {
    pub fn new(parameters: &'a Exp3, context: AgentContext<'a>) -> Self {
        let (min_payoff, max_payoff) = context.game.payoff_bounds(context.player);
        let eta = parameters.eta.unwrap_or(parameters.gamma / context.choice_count as f64);
        let step_size = eta / (max_payoff - min_payoff).max(1e-200);
        Self { parameters, context, max_payoff, step_size }
    }
}

impl TabularRule for Exp3Rule<'_> {
    fn create_initializer(&self) -> Result<Initializer> {
        self.parameters.init.create_initializer(self.context, self.parameters.gamma, 0.0)
    }

    fn action_selection(&self) -> ActionSelection {
        ActionSelection::Softmax(Temperature::ONE)
    }

    fn exploration_schedule(&self) -> ExplorationSchedule {
        ExplorationSchedule::constant(self.parameters.gamma)
    }

    #[inline(always)]
    fn update(&self, row: &mut RowView, feedback: Feedback) {
        let loss = self.max_payoff - feedback.reward;
        *row.chosen_mut() -= loss * self.step_size / feedback.probability;
    }
}
