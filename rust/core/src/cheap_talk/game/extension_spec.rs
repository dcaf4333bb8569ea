//! The serialised extensions of a game, and their validation.

use std::sync::Arc;

use super::spec::to_rationals;
use super::{Extension, Game, StochasticMatrix};
use crate::linalg::{DixonSolver, collect_nonzeros};
use crate::numeric::exact::{self, IBig, Number, Rational, ratio, to_float};
use crate::{Error, Result, TaskContext, ensure};

/// The maximum number of the receiver's observations: profiles of messages times its signals.
const MAX_OBSERVATION_COUNT: usize = 1 << 24;
/// The maximum number of states for which the stationary distribution is solved.
const MAX_CHAIN_SIZE: usize = 200;
/// The relative difference between a state's inflow and outflow that still counts as stationary.
const FLOW_TOLERANCE: f64 = 1e-9;

pub(super) type MatrixSpec = Vec<Vec<Number>>;

/// The fields of a [`GameSpec`](super::GameSpec) that become an [`Extension`].
pub(super) struct ExtensionSpec {
    pub feasible_messages: Option<Vec<Vec<bool>>>,
    pub sender_signal: Option<MatrixSpec>,
    pub receiver_signal: Option<MatrixSpec>,
    pub transition: Option<MatrixSpec>,
    pub has_prior: bool,
}

impl ExtensionSpec {
    /// Adds the extensions to `game`, which is the first of `sender_games` if there are any.
    pub fn extend_game(self, mut game: Game, mut sender_games: Option<Vec<Game>>) -> Result<Game> {
        let state_count = game.state_count();
        let validate = |name, rows: Option<MatrixSpec>, column_counts| {
            rows.map(|rows| validate_matrix(name, rows, state_count, column_counts)).transpose()
        };
        let sender_signal = validate("sender_signal", self.sender_signal, [2, 65_535])?;
        let receiver_signal = validate("receiver_signal", self.receiver_signal, [1, 65_535])?;
        let transition = validate("transition", self.transition, [state_count; 2])?;
        if let Some(transition) =
            transition.as_ref().filter(|rows| !is_stationary(&game.prior, rows))
        {
            ensure!(
                !self.has_prior,
                "prior is not a stationary distribution of transition; omit prior to use that one"
            );
            game.prior = solve_stationary_distribution(transition)?;
            sender_games.iter_mut().flatten().for_each(|other| other.prior.clone_from(&game.prior));
        }
        let rows = match &sender_signal {
            Some(rows) => (rows[0].len(), "signal of sender_signal"),
            None => (state_count, "state"),
        };
        let feasible_messages = self
            .feasible_messages
            .map(|mask| list_feasible_messages(&mask, rows, game.message_count()))
            .transpose()?;
        let extension = Extension {
            sender_games,
            feasible_messages,
            sender_signal,
            receiver_signal,
            transition,
        };
        game.extension = (extension != Extension::default()).then(|| Arc::new(extension));
        let shape = game.shape();
        if shape.receiver_observation_count() > MAX_OBSERVATION_COUNT {
            return Err(Error::Limit(format!(
                "with {} senders, {} messages and {} signals the receiver has over \
                 {MAX_OBSERVATION_COUNT} observations; use fewer senders, messages or signals",
                shape.sender_count, shape.message_count, shape.signal_count
            )));
        }
        Ok(game)
    }
}

/// Checks that `rows` has a distribution for each state, all of one length within the given range.
fn validate_matrix(
    name: &str,
    rows: MatrixSpec,
    state_count: usize,
    [min_length, max_length]: [usize; 2],
) -> Result<StochasticMatrix> {
    ensure!(
        rows.len() == state_count,
        "{name} has {} rows; expected {state_count}, one for each state",
        rows.len()
    );
    let expected_length = rows[0].len().clamp(min_length, max_length);
    let validate_row = |(state, row): (usize, Vec<Number>)| {
        ensure!(
            row.len() == expected_length,
            "{name}[{state}] has {} probabilities; expected {expected_length}",
            row.len()
        );
        exact::validate_distribution(&format!("{name}[{state}]"), to_rationals(row))
    };
    rows.into_iter().enumerate().map(validate_row).collect()
}

fn list_feasible_messages(
    mask: &[Vec<bool>],
    (row_count, row_name): (usize, &str),
    message_count: usize,
) -> Result<Vec<Vec<u32>>> {
    ensure!(
        mask.len() == row_count,
        "feasible_messages has {} rows; expected {row_count}, one for each {row_name}",
        mask.len()
    );
    let list_row = |(index, row): (usize, &Vec<bool>)| {
        ensure!(
            row.len() == message_count,
            "feasible_messages[{index}] has {} entries; expected {message_count}, one for each \
             message, whose number is set by messages",
            row.len()
        );
        ensure!(
            row.contains(&true),
            "feasible_messages[{index}] has no true entry; expected at least one feasible message"
        );
        Ok((0..message_count as u32).filter(|&message| row[message as usize]).collect())
    };
    mask.iter().enumerate().map(list_row).collect()
}

/// Whether the probability that flows into each state from the others equals the flow out of it.
fn is_stationary(prior: &[Rational], transition: &StochasticMatrix) -> bool {
    let mut flows = vec![[0.0; 2]; prior.len()];
    for (source, (mass, row)) in prior.iter().map(to_float).zip(transition).enumerate() {
        for (target, probability) in row.iter().enumerate().filter(|entry| entry.0 != source) {
            let flow = mass * to_float(probability);
            flows[target][0] += flow;
            flows[source][1] += flow;
        }
    }
    flows.iter().all(|&[inflow, outflow]| (inflow - outflow).abs() <= FLOW_TOLERANCE * outflow)
}

/// Solves πP = π and Σπ = 1 exactly. The unknowns are π divided by the rows' denominators.
fn solve_stationary_distribution(transition: &StochasticMatrix) -> Result<Vec<Rational>> {
    let state_count = transition.len();
    if state_count > MAX_CHAIN_SIZE {
        return Err(Error::Limit(format!(
            "transition has {state_count} states, and its stationary distribution is solved for up \
             to {MAX_CHAIN_SIZE}; pass that distribution as prior"
        )));
    }
    let (mut columns, mut denominators) = (Vec::new(), Vec::new());
    for (state, row) in transition.iter().enumerate() {
        let (mut column, denominator) = exact::clear_denominators(row);
        let denominator = IBig::from(denominator);
        column[state] -= &denominator;
        // The last balance equation follows from the others, so the sum takes its place.
        column[state_count - 1] = denominator.clone();
        columns.push(collect_nonzeros(column));
        denominators.push(denominator);
    }
    let borrow_columns = || {
        columns
            .iter()
            .map(|column| column.iter().map(|(row, entry)| (*row, entry)).collect())
            .collect()
    };
    let solver = (0..3)
        .find_map(|attempt| DixonSolver::new(borrow_columns(), attempt))
        .ok_or_else(|| {
            Error::Invalid(
                "transition has several stationary distributions; pass one as prior".into(),
            )
        })?;
    let rhs: Vec<_> = (1..=state_count).map(|row| IBig::from(row == state_count)).collect();
    let (numerators, denominator) = solver.solve(&rhs, &TaskContext::default())?;
    let to_probability =
        |(numerator, scale): (IBig, IBig)| ratio(numerator * scale, denominator.clone());
    Ok(numerators.into_iter().zip(denominators).map(to_probability).collect())
}
