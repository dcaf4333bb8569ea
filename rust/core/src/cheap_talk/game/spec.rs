//! The serialised specification of a game, and its validation.

use serde::Deserialize;

use super::extension_spec::{ExtensionSpec, MatrixSpec};
use super::{Distance, Game, PayoffTable, PayoffTables, Points};
use crate::numeric::exact::{self, Number, Rational, ratio, to_float};
use crate::{Error, Result, ensure};

/// The maximum of states × actions for which a loss is tabulated.
const MAX_PAYOFF_COUNT: usize = 1_100_000;
/// With more senders, even two messages exceed the limit on the receiver's observations.
const MAX_SENDER_COUNT: usize = 24;

/// A game's JSON specification, with the fields of the Python class.
#[derive(Clone, Deserialize)]
pub struct GameSpec {
    states: OneOrList<usize>,
    messages: Option<OneOrList<usize>>,
    actions: Option<OneOrList<usize>>,
    prior: Option<Vec<Number>>,
    bias: Option<OneOrList<Number>>,
    #[serde(default)]
    lying_cost: Number,
    loss: Option<LossSpec>,
    loss_scale: Option<Number>,
    #[serde(default)]
    best_payoff: Number,
    sender: Option<TableSpec>,
    receiver: Option<TableSpec>,
    /// The `bias` of each of several senders.
    biases: Option<Vec<OneOrList<Number>>>,
    feasible_messages: Option<Vec<Vec<bool>>>,
    sender_signal: Option<MatrixSpec>,
    receiver_signal: Option<MatrixSpec>,
    transition: Option<MatrixSpec>,
}

#[derive(Clone, Deserialize)]
#[serde(untagged)]
enum OneOrList<T> {
    One(T),
    List(Vec<Number>),
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "snake_case")]
enum LossSpec {
    Absolute,
    Quadratic,
    Quartic,
    #[serde(untagged)]
    Exponent(Number),
}

#[derive(Clone, Deserialize)]
#[serde(untagged)]
enum TableSpec {
    ByAction(Vec<Vec<Number>>),
    ByMessage(Vec<Vec<Vec<Number>>>),
}

pub(super) fn to_rationals(numbers: Vec<Number>) -> Vec<Rational> {
    numbers.into_iter().map(|number| number.0).collect()
}

impl OneOrList<usize> {
    fn into_points(self, states: &Points) -> Points {
        match self {
            Self::One(count) => states.resample(count),
            Self::List(values) => Points::Explicit(to_rationals(values)),
        }
    }
}

impl TableSpec {
    fn action_count(&self) -> usize {
        match self {
            Self::ByAction(rows) => rows.len(),
            Self::ByMessage(layers) => layers.first().map_or(0, Vec::len),
        }
    }

    fn validate(
        self,
        name: &str,
        [message_count, action_count, state_count]: [usize; 3],
    ) -> Result<PayoffTable> {
        let layers = match self {
            Self::ByAction(rows) => vec![rows],
            Self::ByMessage(layers) => {
                let length = layers.len();
                ensure!(
                    length == message_count,
                    "{name} has {length} tables; it needs {message_count}, one for each message"
                );
                layers
            }
        };
        let layers = layers.into_iter().map(|rows| rows.into_iter().map(to_rationals).collect());
        PayoffTable::new(name, layers.collect(), [action_count, state_count])
    }
}

impl GameSpec {
    fn take_distance(&mut self, state_count: usize, bias_name: &str) -> Result<Distance> {
        let exponent = match self.loss.take().unwrap_or(LossSpec::Quadratic) {
            LossSpec::Absolute => 1.into(),
            LossSpec::Quadratic => 2.into(),
            LossSpec::Quartic => 4.into(),
            LossSpec::Exponent(exponent) => exponent.0,
        };
        let is_in_range = Rational::ZERO < exponent && exponent <= 100.into();
        ensure!(is_in_range, "loss is {}; it must lie in (0, 100]", to_float(&exponent));
        let mut biases = match self.bias.take().unwrap_or(OneOrList::One(Number::default())) {
            OneOrList::One(bias) => vec![bias.0],
            OneOrList::List(biases) => validate_state_vector(bias_name, biases, state_count)?,
        };
        if biases.iter().all(|bias| *bias == biases[0]) {
            biases.truncate(1);
        }
        let loss_scale = self.loss_scale.take().map_or(Rational::ONE, |scale| scale.0);
        Ok(Distance { exponent, biases, loss_scale, best_payoff: self.best_payoff.0.clone() })
    }
}

fn validate_state_vector(
    name: &str,
    numbers: Vec<Number>,
    state_count: usize,
) -> Result<Vec<Rational>> {
    let length = numbers.len();
    ensure!(
        length == state_count,
        "{name} has {length} entries; it needs {state_count}, one for each state"
    );
    Ok(to_rationals(numbers))
}

impl TryFrom<GameSpec> for Game {
    type Error = Error;

    fn try_from(mut spec: GameSpec) -> Result<Self> {
        let extension = ExtensionSpec {
            feasible_messages: spec.feasible_messages.take(),
            sender_signal: spec.sender_signal.take(),
            receiver_signal: spec.receiver_signal.take(),
            transition: spec.transition.take(),
            has_prior: spec.prior.is_some(),
        };
        let Some(biases) = spec.biases.take() else {
            return extension.extend_game(Self::from_basic_spec(spec, "bias")?, None);
        };
        ensure!(
            (1..=MAX_SENDER_COUNT).contains(&biases.len()),
            "biases has {} entries; expected 1 to {MAX_SENDER_COUNT}, one for each sender",
            biases.len()
        );
        let build_game = |(sender, bias)| {
            Self::from_basic_spec(
                GameSpec { bias: Some(bias), ..spec.clone() },
                &format!("biases[{sender}]"),
            )
        };
        let games = biases.into_iter().enumerate().map(build_game).collect::<Result<Vec<_>>>()?;
        extension.extend_game(games[0].clone(), Some(games))
    }
}

impl Game {
    /// The game of `spec` without its extensions. Errors refer to its bias as `bias_name`.
    fn from_basic_spec(mut spec: GameSpec, bias_name: &str) -> Result<Self> {
        let states = std::mem::replace(&mut spec.states, OneOrList::One(0));
        let states = states.into_points(&Points::UnitInterval(2)).validate("states", 2)?;
        let (count, distance) = (states.count(), spec.take_distance(states.count(), bias_name)?);
        let messages =
            spec.messages.map_or_else(|| states.clone(), |spec| spec.into_points(&states));
        let messages = messages.validate("messages", 2)?;
        let prior = match spec.prior {
            Some(prior) => exact::validate_distribution(
                "prior",
                validate_state_vector("prior", prior, count)?,
            )?,
            None => vec![ratio(1, count); count],
        };
        let lying_cost = spec.lying_cost.0;
        let (actions, distance, tables) = match (spec.sender, spec.receiver) {
            (None, None) => {
                // A loss that is concave between the states is minimised at a state.
                let default_actions =
                    || (distance.exponent < Rational::ONE).then(|| states.clone());
                let actions =
                    spec.actions.map(|spec| spec.into_points(&states)).or_else(default_actions);
                let actions = actions.map(|actions| actions.validate("actions", 2)).transpose()?;
                let action_range = actions
                    .as_ref()
                    .map(|actions| (actions.get(0), actions.get(actions.count() - 1)));
                distance
                    .check_range(&states, action_range.as_ref().map(|(low, high)| (low, high)))?;
                if actions
                    .as_ref()
                    .is_some_and(|actions| actions.count() * count > MAX_PAYOFF_COUNT)
                {
                    return Err(Error::Limit(format!(
                        "states times actions is more than {MAX_PAYOFF_COUNT}; use fewer, or omit \
                         actions with a loss of at least 1"
                    )));
                }
                let tables =
                    actions.as_ref().map(|actions| distance.build_tables(&states, actions));
                (actions, Some(distance), tables)
            }
            (Some(sender), Some(receiver)) => {
                ensure!(
                    distance == Distance::quadratic(Rational::ZERO),
                    "bias and loss mean nothing beside payoff tables, and nor do loss_scale and \
                     best_payoff; put them into the tables"
                );
                let indices = |count| Points::Explicit((0..count).map(Rational::from).collect());
                let actions = match spec.actions {
                    Some(OneOrList::List(values)) => Points::Explicit(to_rationals(values)),
                    Some(OneOrList::One(count)) => indices(count),
                    None => indices(sender.action_count()),
                };
                let actions = actions.validate("actions", 1)?;
                let shape = [messages.count(), actions.count(), count];
                let tables = PayoffTables {
                    sender: sender.validate("sender", shape)?,
                    receiver: receiver.validate("receiver", shape)?,
                };
                (Some(actions), None, Some(tables))
            }
            _ => return Err(Error::Invalid("give both sender and receiver, or neither".into())),
        };
        if let Some(tables) = &tables {
            tables.sender.check_size("sender")?;
            tables.receiver.check_size("receiver")?;
        }
        Ok(Self { prior, states, messages, actions, distance, tables, lying_cost, extension: None })
    }
}
