//! Oblivious sequences of receiver types, generated lazily in constant memory.

use std::sync::Arc;

use serde::Deserialize;

use super::adversary::LeaderAdversary;
use super::categorical::Categorical;
use crate::numeric::random::Rng;
use crate::persuasion::online::PosteriorTable;
use crate::persuasion::online::checkpoint::validate_row;
use crate::{Result, TaskContext, ensure};

/// The maximum distance from 1 of the sum of a distribution's probabilities.
const SUM_TOLERANCE: f64 = 1e-6;

/// A rule for the receiver type of each round.
#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum TypeSequenceSpec {
    /// Independent samples from each distribution in turn, cyclically.
    #[serde(rename = "draws")]
    Phases {
        /// The distribution of each phase.
        phases: Vec<TypeDistribution>,
        /// The number of rounds in a phase.
        #[serde(rename = "every")]
        phase_length: u64,
    },
    /// A fixed list of types, repeated.
    Cycle {
        /// The type indices, in order.
        #[serde(default)]
        pattern: Arc<[u32]>,
    },
    /// The sequence of two types on which follow-the-leader has linear regret. If the game has no
    /// such pair, the types occur in round-robin order.
    AgainstLeader,
}

/// A distribution over the types.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged)]
pub enum TypeDistribution {
    /// The point mass on this type index.
    Constant(u32),
    /// The probability of each type.
    Categorical(Vec<f64>),
}

impl TypeSequenceSpec {
    pub(super) fn validate_parameters(&self, type_count: usize) -> Result<()> {
        match self {
            Self::Phases { phases, phase_length } => {
                ensure!(!phases.is_empty(), "phases is empty; expected at least 1 phase");
                ensure!(*phase_length > 0, "phase_length is 0; expected at least 1");
                phases.iter().try_for_each(|phase| phase.validate_parameters(type_count))
            }
            Self::Cycle { pattern } => {
                ensure!(!pattern.is_empty(), "pattern is empty; expected at least 1 type");
                validate_type_index(pattern.iter().copied().fold(0, u32::max), type_count)
            }
            Self::AgainstLeader => Ok(()),
        }
    }
}

impl TypeDistribution {
    fn validate_parameters(&self, type_count: usize) -> Result<()> {
        match self {
            Self::Constant(type_index) => validate_type_index(*type_index, type_count),
            Self::Categorical(weights) => {
                let (weight_count, sum) = (weights.len(), weights.iter().sum::<f64>());
                ensure!(
                    weight_count == type_count,
                    "types has {weight_count} weights; the game has {type_count} types"
                );
                ensure!(
                    (sum - 1.0).abs() <= SUM_TOLERANCE,
                    "the sum of weights is {sum}; expected 1"
                );
                validate_row("weights", weights, type_count, 0.0..=1.0 + SUM_TOLERANCE)
            }
        }
    }

    fn to_categorical(&self) -> Categorical {
        match self {
            Self::Constant(type_index) => Categorical::from_outcome(*type_index),
            Self::Categorical(weights) => Categorical::new(weights),
        }
    }
}

fn validate_type_index(type_index: u32, type_count: usize) -> Result<()> {
    ensure!(
        (type_index as usize) < type_count,
        "types contains {type_index}; expected indices below {type_count}"
    );
    Ok(())
}

/// The generator of a sequence, including its current position.
#[derive(Clone, Debug)]
pub enum TypeSequence {
    Phases {
        phases: Arc<[Categorical]>,
        phase_length: u64,
        phase_index: usize,
        remaining_count: u64,
    },
    Cycle {
        pattern: Arc<[u32]>,
        position: usize,
    },
    Adversarial(LeaderAdversary),
}

impl TypeSequence {
    /// `spec` must be valid for the game of `table`.
    pub fn new(
        spec: &TypeSequenceSpec,
        table: &PosteriorTable,
        task: &TaskContext,
    ) -> Result<Self> {
        Ok(match *spec {
            TypeSequenceSpec::Phases { ref phases, phase_length } => {
                let phases = phases.iter().map(TypeDistribution::to_categorical).collect();
                Self::Phases { phases, phase_length, phase_index: 0, remaining_count: phase_length }
            }
            TypeSequenceSpec::Cycle { ref pattern } => {
                Self::Cycle { pattern: pattern.clone(), position: 0 }
            }
            TypeSequenceSpec::AgainstLeader => {
                match LeaderAdversary::find_strongest(table, task)? {
                    Some(adversary) => Self::Adversarial(adversary),
                    None => Self::Cycle {
                        pattern: (0..table.type_count() as u32).collect(),
                        position: 0,
                    },
                }
            }
        })
    }

    /// Fills `output` with the next type indices.
    #[inline(always)]
    pub fn fill_types(&mut self, mut output: &mut [u32], rng: &mut Rng) {
        match self {
            Self::Phases { phases, phase_length, phase_index, remaining_count } => {
                while !output.is_empty() {
                    let head_length = (*remaining_count).min(output.len() as u64);
                    let (head, tail) = output.split_at_mut(head_length as usize);
                    phases[*phase_index].fill_samples(head, rng);
                    (*remaining_count, output) = (*remaining_count - head_length, tail);
                    if *remaining_count == 0 {
                        *phase_index = (*phase_index + 1) % phases.len();
                        *remaining_count = *phase_length;
                    }
                }
            }
            Self::Cycle { pattern, position } => {
                for type_index in output {
                    *type_index = pattern[*position];
                    *position = if *position + 1 == pattern.len() { 0 } else { *position + 1 };
                }
            }
            Self::Adversarial(adversary) => output.fill_with(|| adversary.sample_type(rng)),
        }
    }
}
