//! Counts, lists and optimises the equilibria of any game, selecting the method by its structure.

mod adjacency;
mod candidates;
mod class;
mod connected;
mod enumeration;
mod graph;
mod mixing;
mod profile;
mod pure_graph;
mod score;
mod table;

pub use class::{EquilibriumClass, TieRule};
pub use score::Objective;
pub use table::EquilibriumTable;

use self::connected::ConnectedSearch;
use self::enumeration::{Enumeration, MeasuredProfile};
use self::profile::{Profile, ProfileEvaluator, compare_measures};
use super::{Checker, MessageNoise, OffPath, Pooling};
use crate::cheap_talk::Game;
use crate::cheap_talk::game::Distance;
use crate::cheap_talk::metrics::Measures;
use crate::numeric::exact::UBig;
use crate::{Error, Result, TaskContext};

/// The best equilibrium of a class.
#[derive(Clone, Debug)]
pub struct Equilibrium {
    /// The sender's policy.
    pub pooling: Pooling,
    /// The receiver's action for each pool, in the game's units.
    pub actions: Vec<f64>,
    /// The information and payoffs, with noise.
    pub measures: Measures,
    /// The class that was searched.
    pub class: EquilibriumClass,
}

/// A search for the equilibria of a noisy game.
///
/// It builds a graph of connected pools if payoffs decrease with distance, messages are free and
/// the sender's ideal action increases with the state. Otherwise it checks every policy.
pub struct EquilibriumSearch<'a> {
    /// The game.
    pub game: &'a Game,
    /// The noise level and the off-path rule.
    pub noise: &'a MessageNoise,
    /// The maximum of each kind of work. An examined pool costs one unit, a stored pool 10, a
    /// checked policy 500, and a listed equilibrium one for each state or message.
    pub limit: u64,
}

enum SearchMethod<'a> {
    Connected(Box<ConnectedSearch>),
    Exhaustive(Enumeration<'a>),
    /// Neither method applies. It holds the limit error.
    TooLarge(Error),
}

impl EquilibriumSearch<'_> {
    /// Returns the class that [`Self::count_equilibria`] and [`Self::list_equilibria`] cover.
    pub fn classify_listing(&self) -> EquilibriumClass {
        let method = self.select_method(false);
        let class = self.classify_optimum(&method, false);
        match method {
            SearchMethod::Connected(search) => EquilibriumClass {
                has_distinct_actions: !search.lists_equal_actions(),
                tie_rule: match class.tie_rule {
                    TieRule::AnyPure => TieRule::SenderPreferred,
                    tie_rule => tie_rule,
                },
                ..class
            },
            _ => EquilibriumClass { is_by_outcome: self.game.is_cheap_talk(), ..class },
        }
    }

    /// Counts the pure equilibria.
    pub fn count_equilibria(&self, task: &TaskContext) -> Result<UBig> {
        self.game.validate_no_extension()?;
        match self.select_method(false) {
            SearchMethod::Connected(search) => search.count_equilibria(task),
            SearchMethod::Exhaustive(search) => Ok(search.find_equilibria(task)?.len().into()),
            SearchMethod::TooLarge(error) => Err(error),
        }
    }

    /// Lists the pure equilibria.
    pub fn list_equilibria(&self, task: &TaskContext) -> Result<EquilibriumTable> {
        self.game.validate_no_extension()?;
        let support = &self.game.support();
        match self.select_method(false) {
            SearchMethod::Connected(search) => {
                let evaluator = &ProfileEvaluator::new(self.game, self.noise);
                EquilibriumTable::from_partitions(
                    &search.list_partitions(task)?,
                    support,
                    evaluator,
                    task,
                )
            }
            SearchMethod::Exhaustive(search) => {
                Ok(EquilibriumTable::from_profiles(search.find_equilibria(task)?, support))
            }
            SearchMethod::TooLarge(error) => Err(error),
        }
    }

    /// Returns an equilibrium that maximises `objective`, or `None` if the class is empty.
    ///
    /// With `mixed`, the pools of cheap talk may mix evenly over messages. With finitely many
    /// actions, every pure best response of the receiver is searched.
    pub fn find_best(
        &self,
        objective: Objective,
        mixed: bool,
        task: &TaskContext,
    ) -> Result<Option<Equilibrium>> {
        self.game.validate_no_extension()?;
        let checker = Checker::with_noise(self.game, self.noise.clone());
        let evaluator = ProfileEvaluator::new(self.game, self.noise);
        let measure = |profile: Profile| MeasuredProfile {
            measures: evaluator.measure_profile(&profile, &profile.pooling),
            profile,
        };
        let method = self.select_method(mixed);
        let class = self.classify_optimum(&method, mixed);
        let candidates = match (self.find_optimal_revelation(objective, &checker), method) {
            (Some(pooling), _) => vec![measure(Profile { pooling, action_indices: None })],
            (None, SearchMethod::Connected(search)) => search
                .find_best_profiles(objective, mixed, task)?
                .into_iter()
                .map(measure)
                .collect(),
            (None, SearchMethod::Exhaustive(search)) => search.find_equilibria(task)?,
            (None, SearchMethod::TooLarge(error)) => return Err(error),
        };
        let best = candidates.into_iter().reduce(|best, next| {
            if is_better(&next.measures, &best.measures, objective) { next } else { best }
        });
        Ok(best.map(
            |MeasuredProfile { profile: Profile { pooling, action_indices }, measures }| {
                let actions = checker.compute_actions_with(&pooling, action_indices.as_deref());
                Equilibrium { pooling, actions, measures, class }
            },
        ))
    }

    /// Returns full revelation if it is an equilibrium of a table game that no other can improve on.
    ///
    /// Information is convex in the policy, and increases when a pool splits onto an unused
    /// message. Without noise the same holds for the receiver's payoff.
    fn find_optimal_revelation(&self, objective: Objective, checker: &Checker) -> Option<Pooling> {
        let (game, support) = (self.game, self.game.support());
        let is_optimal = objective == Objective::Information
            || objective == Objective::ReceiverPayoff && self.noise.level().is_zero();
        let size = support.len();
        if !is_optimal
            || game.distance().is_some()
            || !game.is_cheap_talk()
            || size > game.message_count()
        {
            return None;
        }
        let labels = Vec::from_iter(0..size as u32);
        let pooling =
            Pooling::on_support(game.state_count(), &support, &labels, &vec![1; size], false);
        let merged = pooling.merge_pools(&checker.compute_actions_with(&pooling, None));
        (merged == pooling && checker.is_equilibrium(&pooling.policy)).then_some(pooling)
    }

    fn select_method(&self, mixed: bool) -> SearchMethod<'_> {
        let Self { game, noise, limit } = *self;
        let enumeration = Enumeration::new(game, noise, mixed, limit);
        // Pure pools can exhaust the messages by sharing an action, which the graph omits.
        let prefers_enumeration =
            !mixed && game.action_count().is_some() && noise.off_path() == OffPath::Prior;
        match ConnectedSearch::new(game, noise, limit) {
            Ok(_) if prefers_enumeration && enumeration.check_size().is_ok() => {
                SearchMethod::Exhaustive(enumeration)
            }
            Ok(search) => SearchMethod::Connected(search.into()),
            Err(cause) => match enumeration.check_size() {
                Ok(()) => SearchMethod::Exhaustive(enumeration),
                Err(error) => SearchMethod::TooLarge(Error::Limit(format!("{cause}, so {error}"))),
            },
        }
    }

    /// Returns the class over which [`Self::find_best`] optimises.
    fn classify_optimum(&self, method: &SearchMethod, mixed: bool) -> EquilibriumClass {
        let exponent = self.game.distance().and_then(Distance::integer_exponent);
        EquilibriumClass {
            is_connected: matches!(method, SearchMethod::Connected(_)),
            allows_mixing: mixed && self.game.is_cheap_talk(),
            has_distinct_actions: !mixed
                && matches!(method, SearchMethod::Connected(search) if search.merges_equal_actions()),
            is_by_outcome: false,
            tie_rule: match (self.game.action_count(), exponent) {
                (Some(_), _) => TieRule::AnyPure,
                (None, Some(1)) => TieRule::MedianMidpoint,
                (None, _) => TieRule::Unique,
            },
        }
    }
}

/// Compares by `objective`, then by information, the sender's payoff and the receiver's payoff.
fn is_better(a: &Measures, b: &Measures, objective: Objective) -> bool {
    let to_key = |measures: &Measures| {
        let key =
            [measures.information.unwrap_or(0.0), measures.sender_payoff, measures.receiver_payoff];
        [key[objective as usize]].into_iter().chain(key)
    };
    let mut orderings = to_key(a).zip(to_key(b)).map(|(a, b)| compare_measures(a, b));
    orderings.find(|ordering| ordering.is_ne()).is_some_and(|ordering| ordering.is_gt())
}
