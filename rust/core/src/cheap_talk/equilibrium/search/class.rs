//! The description of the class of equilibria that a search covers.

use std::fmt;

/// The receiver's behaviour where it has several best responses.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TieRule {
    /// The best response is always unique.
    Unique,
    /// Every pure best response is searched.
    AnyPure,
    /// The sender's preferred one, and then the lowest.
    SenderPreferred,
    /// The midpoint of the posterior's medians.
    MedianMidpoint,
}

/// A class of equilibria. It displays as a noun phrase, such as "pure connected-pool equilibria".
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct EquilibriumClass {
    /// Whether every pool must be an interval of states.
    pub is_connected: bool,
    /// Whether a pool may mix evenly over several messages.
    pub allows_mixing: bool,
    /// Whether pools must induce pairwise different actions.
    pub has_distinct_actions: bool,
    /// Whether equilibria count once if relabelling and merging messages makes them equal.
    pub is_by_outcome: bool,
    /// The receiver's tie rule.
    pub tie_rule: TieRule,
}

impl fmt::Display for EquilibriumClass {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let strategy = if self.allows_mixing { "evenly mixing" } else { "pure" };
        let pools = if self.is_connected { " connected-pool" } else { "" };
        write!(formatter, "{strategy}{pools} equilibria")?;
        let tie_rule = match self.tie_rule {
            TieRule::Unique => None,
            TieRule::AnyPure => self.allows_mixing.then_some("pure receiver"),
            TieRule::SenderPreferred => Some("receiver's ties to the sender"),
            TieRule::MedianMidpoint => Some("receiver at the midpoint of its medians"),
        };
        let qualifiers = [
            self.has_distinct_actions.then_some("distinct actions"),
            self.is_by_outcome.then_some("one for each outcome"),
            tie_rule,
        ];
        let qualifiers: Vec<_> = qualifiers.into_iter().flatten().collect();
        if qualifiers.is_empty() {
            Ok(())
        } else {
            write!(formatter, " ({})", qualifiers.join("; "))
        }
    }
}
