//! Margins: schemes that leave the receivers a strict preference for the sender's actions.
//!
//! The *margin game* for δ subtracts δ times the sender's payoffs from each receiver's, both scaled
//! to a range of 1. Its best response is better for the receiver than any action that pays the
//! sender g less, by at least δ·g. It has the shape of the game, so the same solver applies.

use std::sync::{Arc, OnceLock};

use crate::numeric::exact::{IBig, to_float};
use crate::numeric::math::dot;
use crate::payoffs::Payoffs;
use crate::persuasion::Game;
use crate::persuasion::online::PosteriorTable;
use crate::{Error, Rational, Result, TaskContext};

/// Level 0 has δ = 0, and level i has δ = 2^−`MARGIN_EXPONENTS[i − 1]`. The last exponent only
/// defines the adverse responses at the highest level.
const MARGIN_EXPONENTS: [usize; 11] = [14, 11, 9, 7, 6, 5, 4, 3, 2, 1, 0];
pub const LEVEL_COUNT: usize = MARGIN_EXPONENTS.len();
/// The sender's scaled payoffs are rounded to this many bits, to keep the margin games' integers short.
const PAYOFF_BITS: usize = 20;
/// Margins need a table for each level, so they require at most this many posteriors × types.
const MAX_TABLE_SIZE: usize = 1 << 22;
/// An adverse response must beat the best response by this much, which exceeds rounding error.
const TIE_TOLERANCE: f64 = 1e-12;

/// The margin games of one game, which are built on first use and shared by all runs.
#[derive(Debug)]
pub struct MarginGames {
    /// The sender's payoffs by action and state, in [−1, 0].
    sender_payoffs: Vec<f64>,
    /// The largest scaled payoff of each type.
    receiver_ranges: Vec<f64>,
    /// The largest range of a type's payoffs in one state, in game units.
    receiver_unit: f64,
    /// By level from 1. `None` if the table exceeds a limit.
    tables: Vec<OnceLock<Option<PosteriorTable>>>,
}

impl MarginGames {
    /// The sender's rescaled losses count up to `max_loss`, so that a ruinous one does not set the scale.
    pub fn new(table: &PosteriorTable, max_loss: f64) -> Self {
        let unit = (1 << PAYOFF_BITS) as f64;
        let payoffs = (0..table.action_count()).flat_map(|action| table.action_payoffs(action));
        let receivers = &table.game.receivers;
        let compute_range = |receiver: &Payoffs| {
            let rows = (0..table.action_count()).flat_map(|action| receiver.scaled(action));
            rows.copied().fold(0.0, f64::max)
        };
        let units = receivers
            .iter()
            .map(|receiver| to_float(&(receiver.reduced_unit() * find_max_payoff(receiver))));
        Self {
            sender_payoffs: payoffs
                .map(|payoff| ((payoff / max_loss).clamp(-1.0, 0.0) * unit).round() / unit)
                .collect(),
            receiver_ranges: receivers.iter().map(compute_range).collect(),
            receiver_unit: units.fold(0.0, f64::max),
            tables: (1..LEVEL_COUNT).map(|_| OnceLock::new()).collect(),
        }
    }

    /// The largest advantage that the schemes of `level` leave a receiver, in its payoff units.
    pub fn compute_margin(&self, level: usize) -> f64 {
        if level == 0 {
            0.0
        } else {
            self.receiver_unit / (1 << MARGIN_EXPONENTS[level - 1]) as f64
        }
    }

    /// The table of the margin game of `level`, where `table` is that of level 0.
    pub fn get_or_build_table<'a>(
        &'a self,
        level: usize,
        table: &'a PosteriorTable,
        task: &TaskContext,
    ) -> Result<Option<&'a PosteriorTable>> {
        if level == 0 {
            return Ok(Some(table));
        } else if table.cell_count() * table.type_count() > MAX_TABLE_SIZE {
            return Ok(None);
        }
        let slot = &self.tables[level - 1];
        if slot.get().is_none() {
            let game = self.build_game(&table.game, MARGIN_EXPONENTS[level - 1]);
            // Parallel runs may build the same table, and get equal results.
            drop(slot.set(
                match game.and_then(|game| table.rebuild_for_game(Arc::new(game), task)) {
                    Err(Error::Limit(_)) => None,
                    result => Some(result?),
                },
            ));
        }
        Ok(slot.get().and_then(Option::as_ref))
    }

    fn build_game(&self, game: &Game, exponent: usize) -> Result<Game> {
        let build_table = |receiver: &Payoffs| {
            let range = find_max_payoff(receiver);
            let entries =
                receiver.table().iter().zip(&self.sender_payoffs).map(|(payoff, sender)| {
                    let sender = IBig::from((sender * (1 << PAYOFF_BITS) as f64) as i64);
                    Rational::from((payoff << (PAYOFF_BITS + exponent)) - &range * sender)
                });
            entries.collect::<Vec<_>>().chunks(game.state_count()).map(<[_]>::to_vec).collect()
        };
        let sender = (0..game.action_count()).map(|action| game.exact_sender_payoffs(action));
        Game::new(
            game.prior().to_vec(),
            sender.collect(),
            game.receivers.iter().map(build_table).collect(),
        )
    }

    /// Each type's response at `belief` if it needs a larger margin than that of `level`: its best
    /// response in the next level's margin game. `actions` are the best responses in `game`.
    pub fn select_adverse_actions(
        &self,
        game: &Game,
        belief: &[f64],
        actions: &[u32],
        level: usize,
    ) -> Vec<u32> {
        let margin = 1.0 / (1 << MARGIN_EXPONENTS[level]) as f64;
        let rows = self.sender_payoffs.chunks_exact(belief.len());
        let penalties: Vec<f64> = rows.map(|row| margin * dot(row, belief)).collect();
        let select_action = |((receiver, range), &best): ((&Payoffs, &f64), &u32)| {
            let compute_payoff =
                |action: usize| dot(receiver.scaled(action), belief) - range * penalties[action];
            let mut selected = (best, compute_payoff(best as usize) + TIE_TOLERANCE);
            for action in
                (0..penalties.len()).filter(|&action| penalties[action] < penalties[best as usize])
            {
                let payoff = compute_payoff(action);
                if payoff > selected.1 {
                    selected = (action as u32, payoff);
                }
            }
            selected.0
        };
        game.receivers.iter().zip(&self.receiver_ranges).zip(actions).map(select_action).collect()
    }
}

fn find_max_payoff(receiver: &Payoffs) -> IBig {
    receiver.table().iter().max().cloned().unwrap_or_default()
}
