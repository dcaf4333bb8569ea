//! The noise level of the channel, and the receiver's off-path rule.

use serde::Deserialize;

use crate::numeric::exact::{Rational, to_float};
use crate::{Result, ensure};

/// The receiver's response to a message that no state sends.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum OffPath {
    /// The best action under the prior, which any positive noise implies.
    Prior,
    /// Any action that deters the sender, as Nash equilibrium allows without noise.
    Free,
}

/// The probability that a message is replaced by a uniform one, and the off-path rule.
#[derive(Clone, Debug)]
pub struct MessageNoise {
    level: Rational,
    off_path: OffPath,
}

impl MessageNoise {
    /// Validates `level` and `off_path`, which defaults to `Prior` with noise and `Free` without.
    pub fn new(level: Rational, off_path: Option<OffPath>) -> Result<Self> {
        let float_level = to_float(&level);
        let is_in_range = Rational::ZERO <= level && level <= Rational::ONE;
        ensure!(is_in_range, "noise is {float_level}; it must lie in [0, 1]");
        ensure!(
            level.is_zero() || off_path != Some(OffPath::Free),
            "off_path is 'free', but with noise {float_level} every message has positive \
             probability and an unused one induces the prior; use off_path='prior' or noise=0"
        );
        let default = Self::with_default_off_path(level);
        Ok(Self { off_path: off_path.unwrap_or(default.off_path), ..default })
    }

    pub(super) fn with_default_off_path(level: Rational) -> Self {
        let off_path = if level.is_zero() { OffPath::Free } else { OffPath::Prior };
        Self { level, off_path }
    }

    /// The probability that a message is replaced.
    pub fn level(&self) -> &Rational {
        &self.level
    }

    /// The receiver's response to an unused message.
    pub fn off_path(&self) -> OffPath {
        self.off_path
    }
}
