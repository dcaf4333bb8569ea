//! The valid range of each numeric parameter of an agent.
//!
//! This table is the only definition of those ranges. The crate validates against it, and the
//! Python specifications build their field constraints from it.

use std::fmt;

use crate::{Result, ensure};

/// An interval of valid values.
#[derive(Clone, Copy, Debug)]
pub struct ParameterRange {
    /// The lower end.
    pub low: f64,
    /// The upper end.
    pub high: f64,
    /// Whether `low` itself is invalid.
    pub excludes_low: bool,
    /// Whether `high` itself is invalid.
    pub excludes_high: bool,
}

impl ParameterRange {
    const fn closed(low: f64, high: f64) -> Self {
        Self { low, high, excludes_low: false, excludes_high: false }
    }

    const fn positive(high: f64) -> Self {
        Self { excludes_low: true, ..Self::closed(0.0, high) }
    }

    /// The range of the parameter `name`, if an agent has such a parameter.
    pub fn from_name(name: &str) -> Option<Self> {
        Some(match name {
            "alpha" | "rate" => Self::positive(1.0),
            "epsilon" | "discount" | "experimentation" => Self::closed(0.0, 1.0),
            "phi" | "delta" | "kappa" | "spillover" | "baseline_rate" => Self::closed(0.0, 1.0),
            "experience" => Self::closed(0.0, 1e12),
            "slope" | "truth_bonus" | "reference" => Self::closed(-1e100, 1e100),
            "decay" | "alpha_decay" | "bonus" => Self::closed(0.0, 1e6),
            "temperature" => Self::positive(1e300),
            "gamma" => Self::closed(1e-9, 1.0),
            "eta" => Self::positive(1e6),
            "forgetting" => Self { excludes_high: true, ..Self::closed(0.0, 1.0) },
            "shift" | "initial_value" => Self::closed(-1e100, 1e100),
            "initial_weight" | "initial_regret" => Self::closed(0.0, 1e100),
            "largest_initial_weight" => Self::closed(1e-100, 1e100),
            _ => return None,
        })
    }

    fn contains(self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
            && !(self.excludes_low && value == self.low)
            && !(self.excludes_high && value == self.high)
    }
}

impl fmt::Display for ParameterRange {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let left = if self.excludes_low { '(' } else { '[' };
        let right = if self.excludes_high { ')' } else { ']' };
        write!(formatter, "{left}{:?}, {:?}{right}", self.low, self.high)
    }
}

/// Fails unless each of `values` lies in the range of the parameter `name`.
pub(super) fn validate_parameter(name: &str, values: impl IntoIterator<Item = f64>) -> Result<()> {
    let range = ParameterRange::from_name(name).expect("every parameter has a range");
    for value in values {
        ensure!(range.contains(value), "{name} is {value:?}; it must lie in {range}");
    }
    Ok(())
}
