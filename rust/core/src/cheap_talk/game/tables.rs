//! Payoff tables of games with finitely many actions.

use crate::Result;
use crate::numeric::exact::{self, Rational};
use crate::payoffs::{Payoffs, flatten_table};

/// One player's payoffs by message, action and state.
#[derive(Clone, Debug, PartialEq)]
pub struct PayoffTable {
    pub(super) state_count: usize,
    /// One layer for all messages, or one for each. A layer is action-major.
    pub(super) layers: Vec<Vec<Rational>>,
}

/// Both players' payoffs. By default the receiver's ties go to the sender, and then to the lowest action.
#[derive(Clone, Debug, PartialEq)]
pub struct PayoffTables {
    /// The sender's payoffs, before lying costs.
    pub sender: PayoffTable,
    /// The receiver's payoffs.
    pub receiver: PayoffTable,
}

impl PayoffTable {
    /// Checks the shape of the table called `name`: one layer, or one for each message.
    pub(super) fn new(
        name: &str,
        layers: Vec<Vec<Vec<Rational>>>,
        [action_count, state_count]: [usize; 2],
    ) -> Result<Self> {
        let depends_on_message = layers.len() > 1;
        let flatten_layer = |(message, rows)| {
            let name = if depends_on_message { format!("{name}[{message}]") } else { name.into() };
            flatten_table(&name, rows, action_count, state_count)
        };
        let mut layers =
            layers.into_iter().enumerate().map(flatten_layer).collect::<Result<Vec<_>>>()?;
        if layers.iter().all(|layer| *layer == layers[0]) {
            layers.truncate(1);
        }
        Ok(Self { state_count, layers })
    }

    /// Checks that the payoffs fit in memory over a common denominator.
    pub(super) fn check_size(&self, name: &str) -> Result<()> {
        let count = self.layers.len() * self.layers[0].len();
        exact::compute_common_denominator(name, self.layers.iter().flatten(), count).map(drop)
    }

    /// One layer for all messages, or one for each. A layer is action-major.
    pub fn layers(&self) -> &[Vec<Rational>] {
        &self.layers
    }

    /// The payoff of an action in a state, after a message.
    pub fn get(&self, message: usize, action: usize, state: usize) -> &Rational {
        &self.layers[message % self.layers.len()][action * self.state_count + state]
    }
}

impl PayoffTables {
    /// Whether some payoff depends on the message.
    pub fn depend_on_message(&self) -> bool {
        self.layer_count() > 1
    }

    fn layer_count(&self) -> usize {
        self.sender.layers.len().max(self.receiver.layers.len())
    }

    /// The receiver's payoffs and the sender's, for all messages or for each.
    pub(crate) fn reduce_layers(&self) -> Vec<[Payoffs; 2]> {
        let layer = |message: usize| {
            let tables = [&self.receiver, &self.sender];
            tables.map(|table| {
                Payoffs::new(&table.layers[message % table.layers.len()], table.state_count)
            })
        };
        (0..self.layer_count()).map(layer).collect()
    }
}
