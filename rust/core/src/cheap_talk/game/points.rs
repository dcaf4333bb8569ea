//! The values of the states, the messages or the actions.

use crate::numeric::exact::{self, IBig, Rational, UBig, ratio, to_float};
use crate::{Result, ensure};

/// Strictly increasing values in the game's units.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub enum Points {
    /// The given number of values, evenly spaced on [0, 1].
    UnitInterval(usize),
    /// An explicit list of values.
    Explicit(Vec<Rational>),
}

impl Points {
    /// Checks that there are from `min_count` to 65,535 values, strictly increasing.
    pub(super) fn validate(self, name: &str, min_count: usize) -> Result<Self> {
        let count = self.count();
        ensure!(count >= min_count, "there are {count} {name}; there must be at least {min_count}");
        ensure!(count <= 65_535, "there are {count} {name}; there must be at most 65535");
        if let Self::Explicit(values) = &self {
            for (index, pair) in (1..).zip(values.windows(2)) {
                let [previous, current] = [&pair[0], &pair[1]].map(to_float);
                ensure!(
                    pair[0] < pair[1],
                    "{name}[{index}] is {current}, after {previous}; the values must be increasing"
                );
            }
            exact::compute_common_denominator(name, values, count)?;
        }
        Ok(self)
    }

    /// Returns `count` evenly spaced values with the same range.
    pub(super) fn resample(&self, count: usize) -> Self {
        let Self::Explicit(values) = self else { return Self::UnitInterval(count) };
        let step = self.span() * ratio(1, count.max(2) - 1);
        Self::Explicit((0..count).map(|index| &values[0] + &step * Rational::from(index)).collect())
    }

    /// The number of values.
    pub fn count(&self) -> usize {
        match self {
            Self::UnitInterval(count) => *count,
            Self::Explicit(values) => values.len(),
        }
    }

    /// The value at `index`.
    pub fn get(&self, index: usize) -> Rational {
        match self {
            Self::UnitInterval(count) => ratio(index, count - 1),
            Self::Explicit(values) => values[index].clone(),
        }
    }

    /// All the values.
    pub fn iter(&self) -> impl Iterator<Item = Rational> {
        (0..self.count()).map(|index| self.get(index))
    }

    /// The last value minus the first.
    pub fn span(&self) -> Rational {
        self.get(self.count() - 1) - self.get(0)
    }

    /// Returns (value − first) / span for each value, as numerators and their common denominator.
    pub(crate) fn to_integer_offsets(&self) -> (Vec<IBig>, UBig) {
        let Self::Explicit(values) = self else {
            return ((0..self.count()).map(IBig::from).collect(), (self.count() - 1).into());
        };
        let span = self.span();
        exact::clear_denominators(
            &values.iter().map(|x| (x - &values[0]) / &span).collect::<Vec<_>>(),
        )
    }

    /// The values as floats. Those on [0, 1] are multiples of one rounded step.
    pub fn to_floats(&self) -> Vec<f64> {
        match self {
            Self::UnitInterval(count) => {
                let step = 1.0 / (count - 1) as f64;
                (0..*count).map(|index| index as f64 * step).collect()
            }
            Self::Explicit(values) => values.iter().map(to_float).collect(),
        }
    }
}
