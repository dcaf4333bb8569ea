//! Experience-weighted attraction learning (Camerer and Ho, 1999), with a row for each observation.

use std::hint::select_unpredictable;

use serde::Deserialize;

use super::mixing::{Mixing, MixingRule};
use super::parameters::validate_parameter;
use super::q_learning::compute_target;
use super::tabular::InitialValues;
use super::{AgentContext, AgentState, PolicyChange, Transition};
use crate::Result;
use crate::cheap_talk::PlayerId;
use crate::numeric::math::Real;
use crate::numeric::row::specialize_length;

/// The parameters of experience-weighted attraction learning on either side.
///
/// A row has attractions A and an experience N. With ρ = φ(1 − κ), a period sets N′ = ρN + 1 and
/// A′ = (φNA + R) / N′. The reinforcement R of a choice is its payoff minus `reference`, times δ
/// unless it was the choice made. The policy is the logit of the attractions.
#[derive(Clone, Deserialize, PartialEq)]
pub struct Ewa {
    /// The retention of past attractions (φ).
    pub phi: f64,
    /// The weight of counterfactual payoffs (δ).
    pub delta: f64,
    /// Attractions are averages at 0, and sums at 1 (κ).
    pub kappa: f64,
    /// The initial N.
    pub experience: f64,
    /// The temperature of the logit. The default is a hundredth of the payoff scale.
    pub temperature: Option<f64>,
    /// The initial attractions.
    pub init: InitialValues,
    /// Each initial attraction gains this times the value of its message or action.
    pub slope: f64,
    /// The constant added in the logit to the attraction of the literal choice.
    pub truth_bonus: f64,
    /// The weight w with which the rows of other observations receive the same reinforcements. For
    /// them 1 − φ, 1 − ρ, R and the increment of N are multiplied by w.
    pub spillover: f64,
    /// The payoff whose reinforcement is zero.
    pub reference: f64,
}

impl Ewa {
    pub(super) fn validate(&self) -> Result<()> {
        for (name, value) in [
            ("phi", self.phi),
            ("delta", self.delta),
            ("kappa", self.kappa),
            ("experience", self.experience),
            ("slope", self.slope),
            ("truth_bonus", self.truth_bonus),
            ("spillover", self.spillover),
            ("reference", self.reference),
        ] {
            validate_parameter(name, [value])?;
        }
        validate_parameter("temperature", self.temperature)?;
        self.init.validate()
    }
}

/// `AgentState::values` has the attractions, and `AgentState::memory` each row's experience.
pub(super) struct EwaRule<'a> {
    parameters: &'a Ewa,
    context: AgentContext<'a>,
    mixing: Mixing,
    literal_choices: Vec<usize>,
    reinforcements: Vec<f64>,
}

impl<'a> EwaRule<'a> {
    pub fn new(parameters: &'a Ewa, context: AgentContext<'a>) -> Self {
        Self {
            parameters,
            context,
            mixing: Mixing::from_temperature(parameters.temperature, context),
            literal_choices: context.list_literal_choices(),
            reinforcements: vec![0.0; context.choice_count],
        }
    }
}

/// Applies `reinforcements` to each row of `attractions`: in full to `observed_row`, and with the
/// weight `spillover` to the others.
#[inline(always)]
fn update_rows(
    &Ewa { phi, kappa, spillover, .. }: &Ewa,
    attractions: &mut [f64],
    experiences: &mut [f64],
    observed_row: usize,
    reinforcements: &[f64],
) {
    let factors = [spillover, 1.0].map(|weight| {
        (weight, (1.0 - weight) + weight * phi, (1.0 - weight) + weight * (phi * (1.0 - kappa)))
    });
    let rows = attractions.chunks_exact_mut(reinforcements.len()).zip(experiences);
    for (index, (row, experience)) in rows.enumerate() {
        let (weight, phi, rho) = factors[usize::from(index == observed_row)];
        let previous = std::mem::replace(experience, rho * *experience + weight);
        let scale = 1.0 / experience.max_scalar(1e-300);
        let (retention, gain) = (phi * previous * scale, weight * scale);
        for (attraction, reinforcement) in row.iter_mut().zip(reinforcements) {
            *attraction = *attraction * retention + reinforcement * gain;
        }
    }
}

/// Writes the reinforcement of each choice. Counterfactual rewards are absent only if δ is 0.
#[inline(always)]
fn fill_reinforcements(
    &Ewa { delta, reference, .. }: &Ewa,
    transition: &Transition,
    reinforcements: &mut [f64],
) {
    let chosen = transition.reward - reference;
    let rewards = transition.counterfactual_rewards.get(..reinforcements.len());
    for (choice, reinforcement) in reinforcements.iter_mut().enumerate() {
        let foregone = rewards.map_or(0.0, |rewards| delta * (rewards[choice] - reference));
        *reinforcement =
            compute_target(select_unpredictable(choice == transition.choice, chosen, foregone));
    }
}

impl MixingRule for EwaRule<'_> {
    fn create_state(&self) -> Result<AgentState> {
        let AgentContext { game, player, observation_count, choice_count, .. } = self.context;
        let Ewa { init, slope, experience, .. } = self.parameters;
        let mut values = init.create_initializer(self.context, 0.0, 0.0)?.draw_table(self.context);
        for row in values.chunks_mut(choice_count) {
            for (choice, attraction) in row.iter_mut().enumerate() {
                let choice_value = match player {
                    PlayerId::Sender => game.message_value(self.context.get_message(choice)),
                    PlayerId::Receiver => game.action_value(game.grid_action(choice, choice_count)),
                };
                *attraction += slope * choice_value;
            }
        }
        let memory = vec![*experience; observation_count];
        Ok(AgentState { values, memory, ..AgentState::default() })
    }

    fn mixing(&self) -> Mixing {
        self.mixing
    }

    fn needs_counterfactuals(&self) -> bool {
        self.parameters.delta > 0.0
    }

    fn get_bonus(&self, observation: usize) -> (usize, f64) {
        (self.literal_choices[observation], self.parameters.truth_bonus)
    }

    #[inline(always)]
    fn update(
        &mut self,
        state: &mut AgentState,
        transition: &Transition,
        _: &[f64],
    ) -> PolicyChange {
        let Self { parameters, reinforcements, .. } = self;
        let (rows, change) = match parameters.spillover {
            0.0 => (transition.observation..transition.observation + 1, PolicyChange::Observation),
            _ => (0..state.memory.len(), PolicyChange::All),
        };
        let (first_row, observed_row) = (rows.start, transition.observation - rows.start);
        let (values, experiences) = (&mut state.values[..], &mut state.memory[rows]);
        specialize_length!(length = reinforcements.len() => {
            let (attractions, reinforcements) =
                (&mut values[first_row * length..], &mut reinforcements[..length]);
            fill_reinforcements(parameters, transition, reinforcements);
            update_rows(parameters, attractions, experiences, observed_row, reinforcements);
        });
        change
    }
}
