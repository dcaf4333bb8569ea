//! An agent whose update and policy are native functions that the caller compiled.
//!
//! A specification names its functions by their source, and never contains an address. The caller
//! registers the machine code of a [`Program`] once a process, with [`register_program`].

mod agent;
mod foreign;

use std::collections::BTreeMap;
use std::sync::Arc;

pub(crate) use agent::CompiledAgent;
use foreign::NativeCode;
pub use foreign::{EntryPoints, FRAME_OFFSETS, PADDING, Program, register_program};
use serde::Deserialize;

use super::parameters::validate_parameter;
use crate::Result;

/// The specification of a compiled agent on either side.
#[derive(Clone, Deserialize, PartialEq)]
pub struct Compiled {
    #[serde(flatten)]
    functions: LinkedFunctions,
    /// The initial value of each slot of the memory.
    memory: Vec<InitialSlot>,
    /// The probability of a uniformly random choice, and its exponential decay rate.
    pub(crate) epsilon: f64,
    epsilon_decay: f64,
}

#[derive(Clone, Deserialize, PartialEq)]
#[serde(untagged)]
enum InitialSlot {
    Constant(f64),
    /// By observation and choice.
    Table(Vec<Vec<f64>>),
}

#[derive(Deserialize)]
struct FunctionSource {
    source: String,
}

/// The serialized form of [`LinkedFunctions`].
#[derive(Deserialize)]
struct FunctionFields {
    update: FunctionSource,
    compute_policy: FunctionSource,
    parameters: BTreeMap<String, f64>,
    all_contexts: bool,
}

/// A program with its parameters' values, and its code if that was registered before parsing.
#[derive(Clone, Deserialize, PartialEq)]
#[serde(from = "FunctionFields")]
struct LinkedFunctions {
    program: Program,
    /// In the order of `Program::parameter_names`.
    parameter_values: Vec<f64>,
    code: Option<Arc<NativeCode>>,
}

impl From<FunctionFields> for LinkedFunctions {
    fn from(fields: FunctionFields) -> Self {
        let (parameter_names, parameter_values) = fields.parameters.into_iter().unzip();
        let sources = [fields.update.source, fields.compute_policy.source];
        let program = Program { sources, parameter_names, all_contexts: fields.all_contexts };
        Self { code: foreign::find_code(&program), program, parameter_values }
    }
}

impl Compiled {
    pub(super) fn validate(&self) -> Result<()> {
        crate::ensure!(!self.memory.is_empty(), "memory is empty; it needs at least one slot");
        validate_parameter("epsilon", [self.epsilon])?;
        validate_parameter("decay", [self.epsilon_decay])
    }

    pub(super) fn sees_all_contexts(&self) -> bool {
        self.functions.program.all_contexts
    }

    pub(crate) fn slot_count(&self) -> usize {
        self.memory.len()
    }

    /// Whether the memory that `previous` wrote has the same meaning to this agent.
    pub(super) fn inherits_state(&self, previous: &Self) -> bool {
        self.functions.program.sources[0] == previous.functions.program.sources[0]
            && self.slot_count() == previous.slot_count()
    }
}
