//! The initial tables of Q-learners and Exp3.

use serde::Deserialize;

use crate::cheap_talk::PlayerId;
use crate::cheap_talk::agents::AgentContext;
use crate::cheap_talk::agents::parameters::validate_parameter;
use crate::cheap_talk::metrics::{Policy, ReceiverPolicy};
use crate::{Result, ensure};

/// The specification of a learner's initial table.
#[derive(Clone, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum InitialValues {
    /// 0 for the choice nearest to each observation, and uniform on [−1, 0] elsewhere.
    Diagonal,
    /// Independent and uniform on [−1, 0].
    Random,
    /// One number, uniform on [−1, 0].
    Constant,
    /// All 0.
    Zero,
    /// The payoffs under babbling, plus noise uniform on ±0.05.
    Babbling,
    /// The payoffs when the sender reveals the state, apart from its exploration.
    Revealing,
    /// Uniform between the player's expected payoff under babbling and its highest payoff.
    Optimistic,
    /// As in the paper: `Diagonal` if the sender has no bias, and otherwise `Revealing`.
    Paper,
    /// A row for each observation.
    #[serde(untagged)]
    Table(Vec<Vec<f64>>),
}

impl InitialValues {
    pub(crate) fn validate(&self) -> Result<()> {
        let Self::Table(rows) = self else { return Ok(()) };
        validate_parameter("initial_value", rows.iter().flatten().copied())
    }

    /// `noise` is the initial exploration rate. `continuation` is added to values that are payoffs.
    pub(crate) fn create_initializer(
        &self,
        context: AgentContext,
        noise: f64,
        continuation: f64,
    ) -> Result<Initializer> {
        let AgentContext { game, player, .. } = context;
        let around_payoffs = |is_revealing, low: f64, width| Initializer {
            base_values: compute_payoff_table(context, noise, is_revealing),
            ..Initializer::uniform(low + continuation, width)
        };
        Ok(match self {
            Self::Random => Initializer::uniform(-1.0, 1.0),
            Self::Constant => Initializer { is_constant: true, ..Initializer::uniform(-1.0, 1.0) },
            Self::Zero => Initializer::uniform(0.0, 0.0),
            Self::Babbling => around_payoffs(false, -0.05, 0.1),
            Self::Revealing => around_payoffs(true, 0.0, 0.0),
            Self::Optimistic => {
                let low = game.mean_payoff(player, 0, game.compute_off_path_actions(0.0)[0]);
                Initializer::uniform(low + continuation, game.payoff_bounds(player).1 - low)
            }
            Self::Paper if game.is_biased() => around_payoffs(true, 0.0, 0.0),
            Self::Paper | Self::Diagonal => Initializer::diagonal(context, 0.0, 1.0),
            Self::Table(rows) => Initializer::from_rows(context, rows)?,
        })
    }
}

/// A distribution of tables. Each value is its base value plus `low + width × u`, with u uniform
/// on [0, 1).
#[derive(Default)]
pub(crate) struct Initializer {
    /// In row-major order, or empty for zeros.
    base_values: Vec<f64>,
    low: f64,
    width: f64,
    /// Whether one u serves the whole table.
    is_constant: bool,
    /// For each observation, a choice whose value is `low + width`. It may be empty.
    favoured_choices: Vec<usize>,
}

impl Initializer {
    pub fn uniform(low: f64, width: f64) -> Self {
        Self { low, width, ..Self::default() }
    }

    /// `high` for the choice nearest to each observation, and up to `width` less elsewhere.
    pub fn diagonal(context: AgentContext, high: f64, width: f64) -> Self {
        let favoured_choices = context.list_literal_choices();
        Self { favoured_choices, ..Self::uniform(high - width, width) }
    }

    /// The table `rows` in every run.
    pub fn from_rows(context: AgentContext, rows: &[Vec<f64>]) -> Result<Self> {
        let (observation_count, choice_count) = context.get_table_shape();
        let mut lengths = rows.iter().map(Vec::len);
        let length = lengths.find(|&length| length != choice_count).unwrap_or(choice_count);
        ensure!(
            rows.len() == observation_count && length == choice_count,
            "init has {} rows and one of length {length}; it needs {observation_count} rows of \
             length {choice_count}",
            rows.len()
        );
        Ok(Self { base_values: context.select_cells(rows), ..Self::default() })
    }

    /// Draws one run's table in row-major order.
    pub fn draw_table(&self, context: AgentContext) -> Vec<f64> {
        let mut rng = context.rng_factory.create_initializer_stream();
        let mut draw_value = || self.low + self.width * rng.next_f64();
        let cell_count = context.observation_count * context.choice_count;
        let mut values = match self.is_constant {
            true => vec![draw_value(); cell_count],
            false => std::iter::repeat_with(draw_value).take(cell_count).collect(),
        };
        values.iter_mut().zip(&self.base_values).for_each(|(value, base)| *value += base);
        for (row, &choice) in values.chunks_mut(context.choice_count).zip(&self.favoured_choices) {
            row[choice] = self.low + self.width;
        }
        if let Some(view) = context.sender_view {
            view.mask_values(&mut values);
        }
        values
    }
}

/// A player's payoffs in row-major order, when the sender reveals the state or babbles. A sender
/// faces a Bayesian receiver. A receiver reads each message as its nearest state.
fn compute_payoff_table(context: AgentContext, noise: f64, is_revealing: bool) -> Vec<f64> {
    if let Some(view) = context.sender_view {
        return context.select_cells(&view.compute_payoff_table(noise, is_revealing));
    }
    let AgentContext { game, player, observation_count, choice_count, .. } = context;
    let cells =
        (0..observation_count).flat_map(|row| (0..choice_count).map(move |choice| (row, choice)));
    if player == PlayerId::Receiver {
        let compute_payoff = |(message, choice)| match game.grid_action(choice, choice_count) {
            action if is_revealing => {
                game.net_payoff(player, game.literal_state(message), message, action)
            }
            action => game.mean_payoff(player, message, action),
        };
        return cells.map(compute_payoff).collect();
    }
    let get_message = |state| if is_revealing { game.truthful_message(state) as u32 } else { 0 };
    let policy: Vec<u32> = (0..game.state_count).map(get_message).collect();
    let response = ReceiverPolicy::best_response(game, &Policy::pure(&policy, noise));
    let compute_payoff = |(state, message): (_, usize)| {
        game.net_payoff(player, state, message, response.entries[message].0)
    };
    cells.map(compute_payoff).collect()
}
