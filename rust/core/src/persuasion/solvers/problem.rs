//! The specification of a persuasion problem, and its validation against a game.

use std::num::NonZeroUsize;

use crate::numeric::exact::{to_float, validate_distribution};
use crate::persuasion::{Game, Response};
use crate::{Error, Rational, Result, ensure};

/// How the payoffs against the receiver types are aggregated.
#[derive(Clone, Debug)]
pub enum Goal {
    /// The expectation, given the probability of each type.
    Weighted(Vec<Rational>),
    /// The minimum of the sender's payoff over types.
    Robust,
}

/// The linear program that finds the scheme.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Formulation {
    /// Whichever of the others is estimated to be faster for the game's dimensions.
    Auto,
    /// The best distribution over candidate posteriors. It suits few states.
    Posteriors,
    /// The best obedient recommendation of an action to each type. It suits few types.
    Direct,
}

/// The objective, the receivers' behavior and the constraints. Pairs are `[sender, receiver]`.
#[derive(Clone, Debug)]
pub struct Problem {
    /// How the types are aggregated.
    pub goal: Goal,
    /// How the receivers select actions.
    pub response: Response,
    /// The objective's weights on the two expected payoffs.
    pub objective: [Rational; 2],
    /// Lower bounds on the two expected payoffs.
    pub floors: [Option<Rational>; 2],
    /// The maximum number of signals.
    pub max_signals: Option<NonZeroUsize>,
    /// The linear program.
    pub method: Formulation,
    /// Overrides the default limits on enumerated posteriors, regions and sets of signals.
    pub limit: Option<usize>,
}

impl Problem {
    /// Maximizes the sender's payoff against exact receivers, with no constraints.
    pub fn new(goal: Goal) -> Self {
        Self {
            goal,
            response: Response::Exact,
            objective: [Rational::ONE, Rational::ZERO],
            floors: [None, None],
            max_signals: None,
            method: Formulation::Auto,
            limit: None,
        }
    }

    /// Whether the sender's weight is negative, so that ties may have to go against the sender.
    pub fn opposes_sender(&self) -> bool {
        self.objective[0] < Rational::ZERO
    }

    /// Checks the fields against each other and `game`. Returns a copy whose type weights sum to
    /// exactly one.
    pub(super) fn validate_and_normalize(&self, game: &Game) -> Result<Self> {
        let [sender_weight, receiver_weight] = &self.objective;
        let is_sender_only = *sender_weight > Rational::ZERO && receiver_weight.is_zero();
        let constraints = self.format_constraints();
        let format_objective = || {
            let [sender, receiver] = [sender_weight, receiver_weight].map(to_float);
            format!("sender_weight={sender} and receiver_weight={receiver}")
        };
        ensure!(
            !self.objective.iter().all(Rational::is_zero),
            "sender_weight and receiver_weight are both 0; expected at least one to be nonzero"
        );
        ensure!(
            self.response == Response::Exact || constraints.is_empty(),
            "response is set together with {constraints}; floors and max_signals require \
             receivers who respond exactly, so leave out response"
        );
        ensure!(
            is_sender_only || !matches!(self.response, Response::Approximate { .. }),
            "the objective has {}; against an approximate receiver only the sender's own payoff \
             has an optimum, so leave out sender_weight and receiver_weight",
            format_objective()
        );
        let Goal::Weighted(weights) = &self.goal else {
            ensure!(
                sender_weight.is_one() && receiver_weight.is_zero(),
                "the objective has {}; the robust goal requires 1 and 0",
                format_objective()
            );
            ensure!(constraints.is_empty(), "the robust goal does not support {constraints}");
            return Ok(self.clone());
        };
        Ok(Self { goal: Goal::Weighted(validate_weights(game, weights)?), ..self.clone() })
    }

    /// The types with positive weight and the problem for those alone, or `None` if that is all.
    pub(super) fn restrict_to_support(&self) -> Option<(Vec<usize>, Self)> {
        let Goal::Weighted(weights) = &self.goal else { return None };
        let (support, positive_weights): (Vec<_>, Vec<_>) =
            weights.iter().cloned().enumerate().filter(|(_, weight)| !weight.is_zero()).unzip();
        (support.len() < weights.len())
            .then(|| (support, Self { goal: Goal::Weighted(positive_weights), ..self.clone() }))
    }

    /// The error for constraints that no scheme satisfies.
    pub(super) fn build_infeasibility_error(&self) -> Error {
        Error::Invalid(format!(
            "no scheme meets {}; `payoff_set` lists the attainable payoffs",
            self.format_constraints()
        ))
    }

    /// The constraints that are set, as in "sender_floor=0.5 and max_signals=2".
    fn format_constraints(&self) -> String {
        let floors = ["sender_floor", "receiver_floor"].into_iter().zip(&self.floors);
        let floors = floors
            .filter_map(|(name, floor)| Some(format!("{name}={}", to_float(floor.as_ref()?))));
        let max_signals = self.max_signals.map(|count| format!("max_signals={count}"));
        floors.chain(max_signals).collect::<Vec<_>>().join(" and ")
    }
}

/// Checks that `weights` is a distribution over the types of `game`, and makes its sum exactly one.
pub(super) fn validate_weights(game: &Game, weights: &[Rational]) -> Result<Vec<Rational>> {
    let (weight_count, type_count) = (weights.len(), game.type_count());
    ensure!(
        weight_count == type_count,
        "weights has {weight_count} entries; it needs {type_count}, one for each type"
    );
    validate_distribution("weights", weights.to_vec())
}
