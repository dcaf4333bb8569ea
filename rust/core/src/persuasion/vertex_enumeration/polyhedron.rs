//! The H-representation of the polyhedron whose vertices are the candidate posteriors.
//!
//! Receiver types with identical reduced payoffs form a *class*. A point of the polyhedron is a
//! belief `x` together with a value `v[class]` for each class, subject to
//!
//! ```text
//! v[class] − payoffs[class][action] · x ≥ 0    for each class and undominated action
//! x[state] ≥ 0                                 for each state
//! sum(x) = 1
//! ```
//!
//! The slack of each inequality is a *variable*. Variables are numbered in the order above.

use std::hash::Hash;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::chunk::{Chunk, LANE_COUNT};
use super::implied_ties::ImpliedTies;
use crate::payoffs::Payoffs;
use crate::persuasion::Game;

/// Above this many distinct actions, the quadratic dominance check costs more than it saves.
const MAX_DOMINANCE_CHECK_ACTIONS: usize = 256;

/// The sorted variables whose inequalities are tight. It identifies a tableau.
pub(super) type Basis = Vec<u32>;

/// The slack of one inequality.
pub(super) struct Variable {
    /// The index of the action's class. For a state's variable it is the number of classes.
    pub class: usize,
    pub action: usize,
    /// The actions that `action` equals or weakly dominates. They have no variable, but are best
    /// responses wherever they tie with it.
    pub dominated_actions: Vec<usize>,
    /// `type_index * action_count + action`, for the first type of the class.
    pub payoff_row: u32,
    /// The power of two that converts the action's scaled payoffs to its reduced integer payoffs.
    pub scale: f64,
}

/// A set of receiver types with identical reduced payoffs.
pub(super) struct Class {
    pub types: Vec<usize>,
    pub variables: Range<usize>,
}

/// The sender's payoffs from `LANE_COUNT` consecutive actions.
#[derive(Clone, Copy, Default)]
pub(super) struct SenderPayoffs {
    /// Scaled to [0, 1], for comparing actions.
    pub scaled: Chunk,
    /// In the game's units, for output.
    pub original: Chunk,
}

pub(super) struct Polyhedron<'a> {
    pub game: &'a Game,
    pub classes: Vec<Class>,
    /// The action variables, then the state variables, then [`Self::null_variable`].
    pub variables: Vec<Variable>,
    /// The variable of state 0, which is also the number of action variables.
    pub first_state_variable: usize,
    /// Row-major `[action variable][state]` payoffs in [0, 1], followed by the objective's row.
    pub coefficients: Vec<f64>,
    /// A power of two that makes every entry of `coefficients` an integer.
    pub scale: f64,
    /// Row-major `[action chunk][state]`.
    pub sender_payoffs: Vec<SenderPayoffs>,
    pub implied_ties: ImpliedTies,
}

impl<'a> Polyhedron<'a> {
    pub fn new(game: &'a Game) -> Self {
        let (action_count, state_count) = (game.action_count(), game.state_count());
        let (mut variables, mut classes, mut coefficients) = (Vec::new(), Vec::new(), Vec::new());
        for types in group_equal_items(game.receivers.iter().map(Payoffs::table)) {
            let (receiver, first_variable) = (&game.receivers[types[0]], variables.len());
            let groups =
                group_equal_items((0..action_count).map(|action| receiver.reduced(action)));
            for mut group in merge_dominated_groups(receiver, groups) {
                let action = group.remove(0);
                variables.push(Variable {
                    class: classes.len(),
                    action,
                    dominated_actions: group,
                    payoff_row: (types[0] * action_count + action) as u32,
                    scale: libm::exp2(receiver.bits as f64),
                });
                coefficients.extend(receiver.scaled(action));
            }
            classes.push(Class { types, variables: first_variable..variables.len() });
        }
        let first_state_variable = variables.len();
        let objective_scale = state_count.next_power_of_two() as f64;
        coefficients.extend((0..state_count).map(|state| state as f64 / objective_scale));
        let scale = variables.iter().map(|variable| variable.scale).fold(objective_scale, f64::max);
        variables.resize_with(first_state_variable + state_count + 1, || Variable {
            class: classes.len(),
            action: 0,
            dominated_actions: Vec::new(),
            payoff_row: 0,
            scale: 1.0,
        });
        let sender_payoffs = pack_sender_payoffs(game);
        Self {
            game,
            classes,
            variables,
            first_state_variable,
            coefficients,
            scale,
            sender_payoffs,
            implied_ties: ImpliedTies::new(action_count),
        }
    }

    /// The sentinel that marks a tableau column without a variable.
    #[inline(always)]
    pub fn null_variable(&self) -> usize {
        self.variables.len() - 1
    }

    /// The payoffs of an action variable by state. Row `first_state_variable` is the objective.
    #[inline(always)]
    pub fn coefficients(&self, row: usize) -> &[f64] {
        &self.coefficients[row * self.game.state_count()..][..self.game.state_count()]
    }

    /// The receiver payoffs that all types of `class` share.
    #[inline(always)]
    pub fn receiver(&self, class: &Class) -> &Payoffs {
        &self.game.receivers[class.types[0]]
    }

    /// Finds the root of the search tree: the pure belief in state 0, which minimises the objective.
    pub fn find_root_basis(&self) -> Basis {
        let best_responses = self.classes.iter().filter_map(|class| {
            let payoff =
                |variable: usize| &self.receiver(class).reduced(self.variables[variable].action)[0];
            // Among tied actions, the lexicographic perturbation leaves the last one tight.
            class.variables.clone().max_by_key(|&variable| payoff(variable))
        });
        let other_states = self.first_state_variable + 1..self.null_variable();
        best_responses.chain(other_states).map(|variable| variable as u32).collect()
    }
}

fn pack_sender_payoffs(game: &Game) -> Vec<SenderPayoffs> {
    let chunk_count = game.action_count().div_ceil(LANE_COUNT);
    let mut packed = vec![SenderPayoffs::default(); chunk_count * game.state_count()];
    for action in 0..game.action_count() {
        for state in 0..game.state_count() {
            let payoffs = &mut packed[action / LANE_COUNT * game.state_count() + state];
            payoffs.scaled.0[action % LANE_COUNT] = game.sender.scaled(action)[state];
            payoffs.original.0[action % LANE_COUNT] = game.sender_payoffs(action)[state];
        }
    }
    packed
}

/// Removes the `groups` of equal actions whose inequality is in no basis.
///
/// The lexicographic perturbation relaxes lower indices more, so a group that a later one weakly
/// dominates is never tight. Its actions are appended to the dominating group, because they can
/// still tie. A strictly dominated group is dropped.
fn merge_dominated_groups(
    receiver: &Payoffs,
    mut groups: Vec<Vec<usize>>,
) -> impl Iterator<Item = Vec<usize>> {
    // Scaled payoffs are exact only if the reduced integers fit in the 53-bit significand.
    if groups.len() <= MAX_DOMINANCE_CHECK_ACTIONS && receiver.bits <= 53 {
        let payoffs: Vec<_> = groups.iter().map(|group| receiver.scaled(group[0])).collect();
        let is_dominated = |index: usize, other: usize, compare: fn(&f64, &f64) -> bool| {
            payoffs[index].iter().zip(payoffs[other]).fold(true, |all, (a, b)| all & compare(a, b))
        };
        for index in 0..groups.len() {
            let mut later = index + 1..groups.len();
            if let Some(dominant) = later.find(|&other| is_dominated(index, other, f64::le)) {
                let actions = std::mem::take(&mut groups[index]);
                groups[dominant].extend(actions);
            } else if (0..index).any(|other| is_dominated(index, other, f64::lt)) {
                groups[index].clear();
            }
        }
    }
    groups.into_iter().filter(|group| !group.is_empty())
}

/// Groups the indices of equal items, in order of first occurrence.
fn group_equal_items<T: Hash + Eq>(items: impl Iterator<Item = T>) -> Vec<Vec<usize>> {
    let (mut group_indices, mut groups) = (FxHashMap::default(), Vec::<Vec<usize>>::new());
    for (index, item) in items.enumerate() {
        let group_index = *group_indices.entry(item).or_insert(groups.len());
        groups.resize_with(group_indices.len(), Vec::new);
        groups[group_index].push(index);
    }
    groups
}
