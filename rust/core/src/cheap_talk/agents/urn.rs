//! Urn reinforcement learning (Roth and Erev, 1995).

use serde::Deserialize;

use super::AgentContext;
use super::parameters::validate_parameter;
use super::tabular::{ActionSelection, Feedback, Initializer, RowView, TabularRule};
use crate::numeric::math::Real;
use crate::{Result, ensure};

/// The parameters of an urn learner on either side. Its values are its weights.
#[derive(Clone, Deserialize, PartialEq)]
pub struct Urn {
    /// The initial weights. The default is the largest reinforcement, for every choice.
    pub init: Option<InitialWeights>,
    /// The fraction of an urn's weights that is lost each time it is used.
    pub forgetting: f64,
    /// The fraction of a reinforcement that is spread evenly over the choices not made.
    pub experimentation: f64,
    /// The reinforcement is the payoff plus `shift`. The default is the smallest shift that makes
    /// every reinforcement non-negative.
    pub shift: Option<f64>,
}

/// The initial weights of the urns.
#[derive(Clone, Deserialize, PartialEq)]
#[serde(untagged)]
pub enum InitialWeights {
    /// One weight for every choice.
    Equal(f64),
    /// A row for each observation.
    Table(Vec<Vec<f64>>),
}

impl Urn {
    /// Whether only the weight of the chosen action changes.
    pub(crate) fn is_basic(&self) -> bool {
        self.forgetting == 0.0 && self.experimentation == 0.0
    }

    pub(super) fn validate(&self) -> Result<()> {
        validate_parameter("forgetting", [self.forgetting])?;
        validate_parameter("experimentation", [self.experimentation])?;
        validate_parameter("shift", self.shift)?;
        match &self.init {
            None => Ok(()),
            &Some(InitialWeights::Equal(weight)) => {
                validate_parameter("largest_initial_weight", [weight])
            }
            Some(InitialWeights::Table(rows)) => {
                let maxima = rows.iter().map(|row| row.iter().copied().fold(0.0, f64::max));
                validate_parameter("initial_weight", rows.iter().flatten().copied())?;
                validate_parameter("largest_initial_weight", maxima)
            }
        }
    }
}

/// An urn stops forgetting once all its weights are below this, which preserves their ratios.
const MIN_URN_WEIGHT: f64 = 1e-150;
/// A single weight stops decaying here, short of the subnormal range. It is then under 1e-50 of
/// its urn's largest weight, so it is never drawn.
const MIN_WEIGHT: f64 = 1e-200;

pub(crate) struct UrnRule<'a> {
    parameters: &'a Urn,
    context: AgentContext<'a>,
    shift: f64,
    is_basic: bool,
}

impl<'a> UrnRule<'a> {
    pub fn new(parameters: &'a Urn, context: AgentContext<'a>) -> Result<Self> {
        let min_shift = -context.game.payoff_bounds(context.player).0;
        let shift = parameters.shift.unwrap_or(min_shift.max(0.0));
        ensure!(
            shift >= min_shift - 1e-12 * min_shift.abs(),
            "shift is {shift}; it must be at least {min_shift}, or a payoff could lower a weight"
        );
        Ok(Self { parameters, context, shift, is_basic: parameters.is_basic() })
    }

    /// The weight that `payoff` adds. A custom receiver can act outside the game's range of payoffs.
    #[inline(always)]
    pub fn compute_reinforcement(&self, payoff: f64) -> f64 {
        (payoff + self.shift).max_scalar(0.0)
    }

    pub fn compute_max_reinforcement(&self) -> f64 {
        self.compute_reinforcement(self.context.game.payoff_bounds(self.context.player).1)
    }
}

impl TabularRule for UrnRule<'_> {
    fn create_initializer(&self) -> Result<Initializer> {
        let max_reinforcement = self.compute_max_reinforcement();
        match &self.parameters.init {
            None if max_reinforcement > 0.0 => Ok(Initializer::uniform(max_reinforcement, 0.0)),
            None => Ok(Initializer::uniform(1.0, 0.0)),
            Some(InitialWeights::Equal(weight)) => Ok(Initializer::uniform(*weight, 0.0)),
            Some(InitialWeights::Table(rows)) => Initializer::from_rows(self.context, rows),
        }
    }

    fn action_selection(&self) -> ActionSelection {
        ActionSelection::Proportional
    }

    #[inline(always)]
    fn update(&self, row: &mut RowView, feedback: Feedback) {
        let reinforcement = self.compute_reinforcement(feedback.reward);
        if self.is_basic {
            *row.chosen_mut() += reinforcement;
            return;
        }
        let (&Urn { forgetting, experimentation, .. }, chosen) = (self.parameters, row.choice);
        let weights = row.values_mut();
        let forgets = weights[chosen] >= MIN_URN_WEIGHT
            || weights.iter().any(|&weight| weight >= MIN_URN_WEIGHT);
        let retention = if forgets { 1.0 - forgetting } else { 1.0 };
        let spillover = experimentation / (weights.len() - 1) as f64;
        for (choice, weight) in weights.iter_mut().enumerate() {
            let share = if choice == chosen { 1.0 - experimentation } else { spillover };
            *weight = (*weight * retention).max(weight.min(MIN_WEIGHT)) + share * reinforcement;
        }
    }
}
