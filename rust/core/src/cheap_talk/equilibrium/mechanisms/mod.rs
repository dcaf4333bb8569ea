//! Mediation and delegation: the best outcomes of a cheap-talk game under a stronger protocol.
//!
//! By the revelation principle the sender reports the state, and the mechanism draws an action.
//!
//! | Protocol | Constraints | Method |
//! |---|---|---|
//! | Mediation | Truth-telling and obedience | Linear program |
//! | Stochastic delegation | Truth-telling | Linear program |
//! | Delegation | The sender picks from a set of actions | Dynamic program, or branch and bound |

mod delegation;
mod grid;
mod lotteries;
mod tables;

use std::collections::BTreeSet;

use serde::Deserialize;

use crate::cheap_talk::Game;
use crate::cheap_talk::game::{PayoffTables, Points};
use crate::mechanism::{Lotteries, check_coefficient_count};
use crate::numeric::exact::{clear_denominators, to_float};
use crate::{Rational, Result, TaskContext, ensure};
use grid::Grid;
use lotteries::{Obedience, solve_lotteries};
use tables::Tables;

/// A payoff on a grid of real actions takes about as much memory as this many coefficients.
const COEFFICIENTS_PER_PAYOFF: f64 = 10.0;
const DEFAULT_REFINEMENT_COUNT: usize = 6;
/// By default, a linear program's grid is refined again only up to this many actions times states.
const MAX_REFINED_PAYOFFS: usize = 5000;

/// Who commits, and whose payoff is maximized.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum Protocol {
    /// The communication equilibrium that is best for the receiver.
    Mediation,
    /// The communication equilibrium that is best for the sender.
    MediationForSender,
    /// The receiver commits to a set of actions.
    Delegation,
    /// The receiver commits to a lottery for each report.
    StochasticDelegation,
}

impl Protocol {
    fn is_mediation(self) -> bool {
        matches!(self, Self::Mediation | Self::MediationForSender)
    }
}

/// An optimal mechanism.
#[derive(Clone, Debug)]
pub struct Mechanism {
    /// The game's actions, or the last grid if they are real numbers.
    pub actions: Vec<Rational>,
    /// The probability of each of `actions` in each state.
    pub lotteries: Lotteries,
    /// The sender's expected payoff.
    pub sender_payoff: Rational,
    /// The receiver's expected payoff.
    pub receiver_payoff: Rational,
    /// The increase in the objective at the last refinement of the grid, if there was one.
    pub last_change: Option<Rational>,
}

/// The search for the best mechanism of a protocol.
#[derive(Clone, Copy)]
pub struct MechanismSearch<'a> {
    /// A game in which no payoff depends on the message.
    pub game: &'a Game,
    /// The protocol.
    pub protocol: Protocol,
    /// How many times a grid of real actions is refined. The default is six, or fewer once the
    /// linear programs become slow.
    pub refinement_count: Option<usize>,
    /// The maximum number of coefficients of a linear program, or the equivalent work.
    pub limit: u64,
}

impl MechanismSearch<'_> {
    /// Finds the best mechanism: exactly for finitely many actions, and otherwise on a grid.
    pub fn solve(&self, task: &TaskContext) -> Result<Mechanism> {
        let Self { game, protocol, refinement_count, .. } = *self;
        ensure!(
            game.lying_cost().is_zero(),
            "game.lying_cost is {}; mediation and delegation need free messages",
            to_float(game.lying_cost())
        );
        ensure!(
            game.is_cheap_talk(),
            "game.sender or game.receiver depends on the message; mediation and delegation need \
             free messages"
        );
        if let Some((tables, actions)) = game.tables().zip(game.action_values()) {
            return self.solve_tables(tables, actions.iter().collect(), Obedience::AnyAction, task);
        }
        let distance = game.distance().expect("a game without tables has a distance");
        self.check_grid_size(2 * game.state_count())?;
        let mut grid = Grid::new(game, distance, protocol, task)?;
        if protocol == Protocol::StochasticDelegation {
            // With these actions in the grid, the value is at least that of delegation.
            let deterministic = Self { protocol: Protocol::Delegation, ..*self }.solve(task)?;
            grid.base.extend(deterministic.list_used_actions());
        }
        let solve_grid = |grid: &Grid, actions: BTreeSet<Rational>| {
            self.check_grid_size(actions.len())?;
            let actions = Vec::from_iter(actions);
            let recommended = actions.iter().filter(|_| protocol.is_mediation());
            let gains = recommended.map(|action| grid.compute_marginal_gains(action)).collect();
            let tables =
                distance.build_tables(game.state_values(), &Points::Explicit(actions.clone()));
            self.solve_tables(&tables, actions, Obedience::Gains(gains), task)
        };
        let mut best = solve_grid(&grid, grid.base.clone())?;
        let may_stop = refinement_count.is_none() && protocol != Protocol::Delegation;
        for index in 0..refinement_count.unwrap_or(DEFAULT_REFINEMENT_COUNT) {
            let actions = grid.refine(&best.list_used_actions());
            if may_stop && index > 0 && actions.len() * game.state_count() > MAX_REFINED_PAYOFFS {
                break;
            }
            let refined = solve_grid(&grid, actions)?;
            let change = self.get_objective(&refined) - self.get_objective(&best);
            best = Mechanism { last_change: Some(change), ..refined };
        }
        Ok(best)
    }

    fn get_objective<'m>(&self, mechanism: &'m Mechanism) -> &'m Rational {
        match self.protocol {
            Protocol::MediationForSender => &mechanism.sender_payoff,
            _ => &mechanism.receiver_payoff,
        }
    }

    fn check_grid_size(&self, action_count: usize) -> Result<()> {
        let payoff_count = action_count as f64 * self.game.state_count() as f64;
        let advice = "give the game fewer states, or finitely many actions";
        check_coefficient_count(COEFFICIENTS_PER_PAYOFF * payoff_count, self.limit, advice)
    }

    /// Solves over `actions`, whose payoffs are `tables`. Only mediation is subject to `obedience`.
    fn solve_tables(
        &self,
        tables: &PayoffTables,
        actions: Vec<Rational>,
        obedience: Obedience,
        task: &TaskContext,
    ) -> Result<Mechanism> {
        let [receiver, sender] = tables.reduce_layers().swap_remove(0);
        let (prior, support) = (clear_denominators(self.game.prior()).0, self.game.support());
        let tables = &Tables { prior, support, sender, receiver };
        let solve =
            |objective, obedience| solve_lotteries(tables, objective, &obedience, self.limit, task);
        let mut lotteries = match self.protocol {
            Protocol::Mediation => solve(&tables.receiver, obedience)?,
            Protocol::MediationForSender => solve(&tables.sender, obedience)?,
            Protocol::StochasticDelegation => solve(&tables.receiver, Obedience::Committed)?,
            Protocol::Delegation => delegation::solve_delegation(tables, self.limit, task)?,
        };
        tables.fill_impossible_states(&mut lotteries);
        let [sender_payoff, receiver_payoff] = [&tables.sender, &tables.receiver]
            .map(|payoffs| lotteries.compute_payoff(&tables.prior, payoffs, 0));
        Ok(Mechanism { actions, lotteries, sender_payoff, receiver_payoff, last_change: None })
    }
}

impl Mechanism {
    fn list_used_actions(&self) -> Vec<Rational> {
        let used = self.lotteries.list_sent_signals().into_iter();
        used.map(|action| self.actions[action].clone()).collect()
    }
}
