//! The records of a live sender's log, and their CSV rows. docs/formats.md defines the columns.

use std::io::Write;
use std::str::FromStr;

use super::EventId;
use crate::{Error, Result, ensure};

/// The values of the last column. None is a prefix of another, so a row that ends in one is whole.
pub const OPERATIONS: [&str; 9] =
    ["start", "commit", "send", "observe", "timeout", "import", "type", "frequencies", "drop"];

/// A signal as the log identifies it. Unlike a posterior's index, it is valid in any version.
#[derive(Debug)]
pub struct LoggedSignal {
    pub index: usize,
    pub belief: Vec<f64>,
}

/// One change of a sender's state. An anonymous signal and its feedback have no `id`.
#[derive(Debug)]
pub enum Record {
    Start { seed: String },
    Commit,
    Send { id: Option<EventId>, signal: LoggedSignal, state: usize },
    Action { id: Option<EventId>, signal: LoggedSignal, action: u32, is_timeout: bool },
    Type { id: Option<EventId>, type_index: usize },
    Frequencies(Vec<f64>),
    Drop,
}

/// The text that denotes a game's states and actions in a log. No label has a line break.
#[derive(Clone, Debug)]
pub struct LogLabels {
    /// The header's cells: the event, signal and action, the belief in each state, and then the
    /// state, value, record number and operation.
    pub columns: Vec<String>,
    /// The cell of each state.
    pub states: Vec<String>,
    /// The cell of each action.
    pub actions: Vec<String>,
}

impl Record {
    pub fn id(&self) -> Option<&EventId> {
        match self {
            Self::Send { id, .. } | Self::Action { id, .. } | Self::Type { id, .. } => id.as_ref(),
            _ => None,
        }
    }

    /// Appends the row of record `number` to `line`, without a line terminator.
    pub fn format_row(&self, number: u64, labels: &LogLabels, line: &mut Vec<u8>) {
        let (mut logged_signal, mut action_label, mut state_label) = (None, "", "");
        let mut value = String::new();
        let operation = match self {
            Self::Start { seed } => {
                value.clone_from(seed);
                "start"
            }
            Self::Commit => "commit",
            Self::Send { signal, state, .. } => {
                (logged_signal, state_label) = (Some(signal), &labels.states[*state]);
                "send"
            }
            Self::Action { signal, action, is_timeout, .. } => {
                (logged_signal, action_label) = (Some(signal), &labels.actions[*action as usize]);
                if *is_timeout { "timeout" } else { "observe" }
            }
            Self::Type { type_index, .. } => {
                value = type_index.to_string();
                "type"
            }
            Self::Frequencies(frequencies) => {
                value = format!("{frequencies:?}");
                "frequencies"
            }
            Self::Drop => "drop",
        };
        append_cell(line, &self.id().map(EventId::to_string).unwrap_or_default());
        // Writing to a `Vec` cannot fail.
        if let Some(signal) = logged_signal {
            _ = write!(line, "{}", signal.index);
        }
        line.push(b',');
        append_cell(line, action_label);
        for state in 0..labels.states.len() {
            if let Some(signal) = logged_signal {
                _ = write!(line, "{:?}", signal.belief[state]);
            }
            line.push(b',');
        }
        append_cell(line, state_label);
        append_cell(line, &value);
        _ = write!(line, "{number},{operation}");
    }

    /// Parses a row with one cell for each of `labels.columns`.
    pub fn parse_row(cells: &[String], labels: &LogLabels) -> Result<Self> {
        let [event, signal, action, belief @ .., state, value, _, operation] = cells else {
            return Err(Error::Invalid("columns has fewer than 7 entries".into()));
        };
        let id = parse_id(event);
        let parse_signal = || -> Result<_> {
            let belief = belief.iter().map(|cell| parse_number("belief", cell));
            let (index, belief) = (parse_number("signal", signal)?, belief.collect::<Result<_>>()?);
            Ok(LoggedSignal { index, belief })
        };
        Ok(match operation.as_str() {
            "start" => Self::Start { seed: value.clone() },
            "commit" => Self::Commit,
            "send" => {
                let state = find_label("state", state, &labels.states)?;
                Self::Send { id, signal: parse_signal()?, state }
            }
            "type" => Self::Type { id, type_index: parse_number("value", value)? },
            "frequencies" => Self::Frequencies(serde_json::from_str(value).map_err(|_| {
                Error::Invalid(format!("value is {value:?}; expected a list of numbers"))
            })?),
            "drop" => Self::Drop,
            _ => {
                ensure!(
                    OPERATIONS.contains(&operation.as_str()),
                    "operation is {operation:?}; expected one of {OPERATIONS:?}"
                );
                let action = find_label("action", action, &labels.actions)? as u32;
                let is_timeout = operation == "timeout";
                Self::Action { id, signal: parse_signal()?, action, is_timeout }
            }
        })
    }
}

/// Appends `text` and a comma to `line`, with quotes if `text` needs them.
pub fn append_cell(line: &mut Vec<u8>, text: &str) {
    match text.contains([',', '"']) {
        true => _ = write!(line, "\"{}\"", text.replace('"', "\"\"")),
        false => line.extend(text.as_bytes()),
    }
    line.push(b',');
}

/// Splits a `line`, with or without its terminator, into cells. A byte-order mark is skipped.
pub fn split_cells(parser: &mut csv_core::Reader, line: &[u8]) -> Vec<String> {
    let line = [line, b"\n"].concat();
    let (mut bytes, mut ends) = (vec![0; line.len()], vec![0; line.len() + 1]);
    parser.reset();
    let (.., cell_count) = parser.read_record(&line, &mut bytes, &mut ends[1..]);
    let cells = ends[..=cell_count].windows(2).map(|range| &bytes[range[0]..range[1]]);
    cells.map(|cell| String::from_utf8_lossy(cell).into_owned()).collect()
}

pub fn parse_id(cell: &str) -> Option<EventId> {
    (!cell.is_empty()).then(|| cell.into())
}

pub fn parse_number<T: FromStr>(column: &str, cell: &str) -> Result<T> {
    cell.parse().map_err(|_| Error::Invalid(format!("{column} is {cell:?}; expected a number")))
}

fn find_label(column: &str, cell: &str, labels: &[String]) -> Result<usize> {
    let index = labels.iter().position(|label| label == cell);
    index.ok_or_else(|| Error::Invalid(format!("{column} is {cell:?}; expected one of {labels:?}")))
}
