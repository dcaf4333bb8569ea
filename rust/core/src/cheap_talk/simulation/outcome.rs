//! The records of a run: its snapshots and its final outcome.

use super::Checkpoint;
use crate::cheap_talk::game::float::FloatGame;
use crate::cheap_talk::metrics::{Gains, Measures, Policies, Policy, ReceiverPolicy};
use crate::cheap_talk::{Linearization, Partition};
use crate::{Result, TaskContext};

/// The measures of one of several senders.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SenderSnapshot {
    /// [`Measures::information`] of its message alone.
    pub information: Option<f64>,
    /// Its payoff under the actual policies.
    pub payoff: f64,
    /// Its payoff when no player explores.
    pub greedy_payoff: f64,
    /// The number of pools of its greedy policy.
    pub pool_count: u32,
    /// The size of its highest observation's pool.
    pub top_pool: u32,
    /// The size of its lowest observation's pool.
    pub bottom_pool: u32,
    /// The mean of its greedy message minus the state.
    pub inflation: f64,
    /// The probability that it explores.
    pub noise: f64,
}

/// A run's policy and its measures after some number of periods.
///
/// With several senders, `policy` is by sender and observation, a pool is a set of observations with
/// one profile of messages, `noise` is the largest, and other measures of a sender are the first's.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Snapshot {
    /// The number of periods.
    pub period: u64,
    /// Each state's greedy message.
    pub policy: Vec<u32>,
    /// The pools of that policy.
    pub partition: Partition,
    /// The probability that a message is uniformly random.
    pub noise: f64,
    /// The measures of both players' actual policies, including exploration.
    pub measures: Measures,
    /// The measures of the greedy policy, against the run's receiver without its exploration.
    pub greedy_measures: Measures,
    /// The mean of the greedy message minus the state.
    pub inflation: f64,
    /// Each sender's measures, if the game lists its senders.
    pub senders: Vec<SenderSnapshot>,
}

impl Snapshot {
    /// The names of [`Self::measure_values`].
    pub const MEASURE_NAMES: [&str; 6] = [
        "information",
        "sender_payoff",
        "receiver_payoff",
        "greedy_information",
        "greedy_sender_payoff",
        "greedy_receiver_payoff",
    ];

    /// Whether a measure of "the sender" is defined.
    pub fn has_one_sender(&self) -> bool {
        self.senders.len() <= 1
    }

    /// The actual and the greedy measures in one array.
    pub fn measure_values(&self) -> [Option<f64>; 6] {
        let [[a, b, c], [d, e, f]] = [self.measures, self.greedy_measures].map(|measures| {
            [
                measures.information,
                self.has_one_sender().then_some(measures.sender_payoff),
                Some(measures.receiver_payoff),
            ]
        });
        [a, b, c, d, e, f]
    }

    /// Measures `policies` at `period`. `on_measure` gets the actual policies that were measured.
    pub(super) fn new(
        game: &FloatGame,
        policies: &Policies,
        period: u64,
        task: &TaskContext,
        on_measure: impl FnOnce(&Policy, &ReceiverPolicy) -> Result<()>,
    ) -> Result<Self> {
        let Policies { greedy, sender, receiver, .. } = policies;
        let (partition, noise) = (Partition::from_policy(greedy, &game.prior), sender.noise());
        // Where labels have no meaning, equal partitions get bitwise equal measures.
        let is_anonymous = game.has_free_messages() && receiver.greedy.is_none();
        let labels = if is_anonymous { &partition.labels } else { greedy };
        let relabelled =
            (receiver.actual.is_none() && sender.is_pure()).then(|| Policy::pure(labels, noise));
        let (actual, noiseless) =
            (relabelled.as_ref().unwrap_or(sender), Policy::pure(labels, 0.0));
        let response = ReceiverPolicy::resolve(game, actual, &receiver.actual, task)?;
        let greedy_response = ReceiverPolicy::resolve(game, &noiseless, &receiver.greedy, task)?;
        on_measure(actual, &response)?;
        let inflations = greedy.iter().enumerate().map(|(state, &message)| {
            game.prior[state] * (game.message_value(message as usize) - game.state_value(state))
        });
        Ok(Self {
            period,
            noise,
            measures: Measures::compute(game, actual, &response),
            greedy_measures: Measures::compute(game, &noiseless, &greedy_response),
            inflation: inflations.sum(),
            policy: greedy.clone(),
            partition,
            senders: Vec::new(),
        })
    }
}

/// The outcome of one run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Run {
    /// The run's number.
    pub number: u64,
    /// The state at which it stopped. It has the agents' states only if `keeps_agents` is set.
    pub checkpoint: Checkpoint,
    /// The final policy and its measures.
    pub last: Snapshot,
    /// The states grouped by the action that the sender's final policy induces in them.
    pub induced_partition: Partition,
    /// What each player would gain by deviating from its final policy.
    pub gains: Gains,
    /// Each sender's gain, if the game lists its senders. `gains` then has the largest.
    pub sender_gains: Vec<f64>,
    /// Whether the final policies are an equilibrium of the game with the final noise.
    pub is_equilibrium: bool,
    /// Whether the run met the convergence criterion at its end, or provably will.
    pub converged: bool,
    /// The snapshots, if `keeps_details` is set.
    pub snapshots: Vec<Snapshot>,
    /// The receiver's action after each message, if `keeps_details` is set. For a mixed policy it
    /// is the mean action, or the most likely one where actions have no values.
    pub actions: Vec<f64>,
    /// A mixing receiver's probabilities by message and action, if `keeps_agents` is set too.
    pub action_probabilities: Vec<f64>,
    /// The total payoffs at the end of each complete window, if `keeps_details` is set: those of
    /// `RunStatistics`, followed by those of `ExtendedStatistics`.
    pub window_totals: Vec<f64>,
    /// The local behaviour at the end point, under expected dynamics of smooth agents.
    pub linearization: Option<Linearization>,
}
