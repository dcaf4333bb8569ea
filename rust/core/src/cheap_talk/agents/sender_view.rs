//! What the cells of an agent's table stand for, when it is a sender of an extended game.

use crate::TaskContext;
use crate::cheap_talk::PlayerId;
use crate::cheap_talk::agents::AgentContext;
use crate::cheap_talk::game::float::ExtendedGame;
use crate::cheap_talk::metrics::{Evaluation, Policy};

/// The value of an infeasible message in a table of all messages. No other value is as low.
pub(crate) const INFEASIBLE_VALUE: f64 = -1e300;

/// An agent's part of one sender's table, which has a row for each observation and a column for
/// each message.
#[derive(Clone, Copy)]
pub(crate) struct SenderView<'a> {
    pub game: &'a ExtendedGame,
    pub sender: usize,
    /// If set, the agent has only this row, and its choices are the row's feasible messages.
    pub observation: Option<usize>,
}

impl SenderView<'_> {
    /// The agent's choice that stands for the truthful message in its row `observation`.
    pub fn find_truthful_choice(self, observation: usize) -> usize {
        let ExtendedGame { truthful_messages, structure, .. } = self.game;
        let Some(row) = self.observation else { return truthful_messages[observation] as usize };
        structure.feasible_messages[row]
            .partition_point(|&message| message < truthful_messages[row])
    }

    /// The sender's whole table of expected payoffs against the Bayesian receiver. Either all senders
    /// are truthful apart from `noise`, or all choose uniformly among the feasible messages.
    pub fn compute_payoff_table(self, noise: f64, is_revealing: bool) -> Vec<Vec<f64>> {
        let (structure, task) = (&self.game.structure, TaskContext::default());
        let policy =
            Policy::pure(&self.game.truthful_messages, if is_revealing { noise } else { 1.0 });
        let policies = std::iter::repeat_n(&policy, structure.shape.sender_count);
        let evaluation = Evaluation::new(self.game, policies, &task);
        let values = evaluation
            .resolve_response(None)
            .and_then(|response| {
                evaluation.compute_message_values(PlayerId::Sender, self.sender, &response)
            })
            .expect("nothing cancels the task");
        let compute_row = |observation| {
            values
                .iter()
                .map(|values| structure.compute_conditional_mean(observation, values))
                .collect()
        };
        (0..structure.shape.observation_count).map(compute_row).collect()
    }

    /// Sets the agent's values of infeasible messages to [`INFEASIBLE_VALUE`].
    pub fn mask_values(self, values: &mut [f64]) {
        if self.game.has_infeasible_messages && self.observation.is_none() {
            self.fill_infeasible(values, INFEASIBLE_VALUE);
        }
    }

    /// Sets the entries of infeasible messages in the sender's whole `table` to `value`.
    pub fn fill_infeasible(self, table: &mut [f64], value: f64) {
        let structure = &self.game.structure;
        for (observation, row) in table.chunks_mut(structure.shape.message_count).enumerate() {
            let cells = row.iter_mut().enumerate();
            cells
                .filter(|cell| !structure.is_feasible(observation, cell.0))
                .for_each(|cell| *cell.1 = value);
        }
    }
}

impl AgentContext<'_> {
    /// The message that a sender's `choice` stands for.
    pub fn get_message(&self, choice: usize) -> usize {
        let Some(SenderView { game, observation: Some(row), .. }) = self.sender_view else {
            return choice;
        };
        game.structure.feasible_messages[row][choice] as usize
    }

    /// The numbers of rows and columns of the player's whole table, which a caller may specify.
    pub fn get_table_shape(&self) -> (usize, usize) {
        let shape = self.sender_view.map(|view| view.game.structure.shape);
        shape.map_or((self.observation_count, self.choice_count), |shape| {
            (shape.observation_count, shape.message_count)
        })
    }

    /// The agent's cells of the player's whole table, in row-major order.
    pub fn select_cells(&self, rows: &[Vec<f64>]) -> Vec<f64> {
        let Some(SenderView { game, observation: Some(row), .. }) = self.sender_view else {
            return rows.concat();
        };
        game.structure.feasible_messages[row]
            .iter()
            .map(|&message| rows[row][message as usize])
            .collect()
    }
}
