//! The specification of a simulation: everything that determines its result.

use std::ops::Range;

use serde::Deserialize;

use super::agents::DecayFrom;
use super::agents::ewa::Ewa;
use super::agents::q_learning::{Exploration, QLearner};
use super::agents::tabular::{InitialValues, Ties};
use super::{Game, PlayerId, Receiver, Sender};
use crate::{Result, ensure};

/// The largest number of states, messages or actions of a learner.
const MAX_DIMENSION: usize = 65_535;

/// Independent runs of one game between one sender and one receiver.
#[derive(Clone, Deserialize)]
pub struct Experiment {
    /// The stage game.
    pub game: Game,
    /// The player that observes the state.
    pub sender: Sender,
    /// The player that acts.
    pub receiver: Receiver,
    /// The number of runs.
    pub runs: usize,
    /// The length of a run, including the phases in `before`.
    pub periods: u64,
    /// With a run's number, it determines the run's random draws.
    pub seed: u64,
    /// The number of the first run.
    pub first_run: u64,
    /// Whether a run ends once its partition provably cannot change again.
    pub stop_early: bool,
    /// When to record the policy.
    pub snapshots: Snapshots,
    /// The number of periods without change that counts as convergence.
    pub convergence_window: u64,
    /// If set, a run ends once both players' mixed policies have stayed this close to a stored
    /// copy, in the relative Frobenius norm, for the whole window.
    pub convergence_tolerance: Option<f64>,
    /// If set, realised payoffs are averaged over windows of this many periods.
    pub payoff_window: Option<u64>,
    /// If set, the periods in each partition are counted from this period on.
    pub partition_shares_from: Option<u64>,
    /// Whether updates are sampled, or replaced by their expectations.
    #[serde(default)]
    pub dynamics: Dynamics,
    /// The phases that each run goes through first. It continues from what was learned there.
    #[serde(default)]
    pub before: Vec<Phase>,
}

/// How a period changes the agents' states.
#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum Dynamics {
    /// By the update for the sampled state, message and action.
    #[default]
    Sampled,
    /// By the expectation of that update, under the prior and both policies.
    Expected,
}

/// Some periods of one game between one sender and one receiver. A field that is `None` has its
/// value in the next phase.
#[derive(Clone, Deserialize)]
pub struct Phase {
    /// The stage game.
    pub game: Option<Game>,
    /// The player that observes the state.
    pub sender: Option<Sender>,
    /// The player that acts.
    pub receiver: Option<Receiver>,
    /// The number of periods.
    pub periods: u64,
    /// The players whose schedules restart when this phase ends, even if their specification is
    /// unchanged. A player whose specification changes always restarts.
    #[serde(default)]
    pub restarts: Vec<PlayerId>,
}

/// A phase of an experiment, including the last, with its fields resolved and its range of periods.
#[derive(Clone, Copy)]
pub(super) struct TimedPhase<'a> {
    pub experiment: &'a Experiment,
    pub game: &'a Game,
    pub sender: &'a Sender,
    pub receiver: &'a Receiver,
    pub index: usize,
    pub start: u64,
    pub end: u64,
    /// By player: the period from which its schedules count.
    pub agent_starts: [u64; 2],
    /// By player: whether it continues from the state of the agent in the previous phase.
    pub inherits_state: [bool; 2],
    /// If the game lists its senders, a bit for each one that does not continue from such a state.
    pub replaced_senders: u32,
}

impl<'a> TimedPhase<'a> {
    /// The sender, if it is ε-greedy and the receiver observes its policy in every period, in a
    /// game without an extension.
    pub fn as_epsilon_greedy_vs_bayesian(&self) -> Option<&'a QLearner> {
        let (learner, _) =
            self.sender.as_epsilon_greedy().filter(|_| self.game.extension().is_none())?;
        matches!(self.receiver, Receiver::Bayesian { every: 1 }).then_some(learner)
    }

    pub fn has_custom_player(&self) -> bool {
        self.sender.members().iter().any(|sender| matches!(sender, Sender::Custom(_)))
            || matches!(self.receiver, Receiver::Custom(_))
    }

    pub fn has_expected_dynamics(&self) -> bool {
        self.experiment.dynamics == Dynamics::Expected
    }

    /// Whether the sender's policy is never stored as a dense table of probabilities.
    pub fn has_pure_sender(&self) -> bool {
        self.sender.as_epsilon_greedy().is_some()
            && self.game.extension().is_none()
            && self.experiment.convergence_tolerance.is_none()
    }

    pub fn is_last(&self) -> bool {
        self.index == self.experiment.before.len()
    }

    /// Whether the payoffs of all periods are summed. For the paper's pair of agents that happens
    /// only on request, since it rules out stopping by proof.
    pub fn sums_payoffs(&self) -> bool {
        self.as_epsilon_greedy_vs_bayesian().is_none()
            || self.experiment.payoff_window.is_some()
            || self.has_expected_dynamics()
    }

    /// Whether a run may end before the phase does, once its partition is provably final.
    pub fn stops_by_proof(&self) -> bool {
        self.is_last() && self.experiment.stop_early && !self.sums_payoffs()
    }

    /// By player: the size in bytes of its table of values or beliefs.
    pub fn estimate_table_bytes(&self) -> [f64; 2] {
        let (state_count, message_count) = (self.game.state_count(), self.game.message_count());
        let has_beliefs =
            matches!(self.receiver, Receiver::Empirical { .. }) && !self.game.is_quadratic();
        let belief_size = if has_beliefs { state_count } else { 0 };
        let row_length = self.receiver.count_choices(self.game).unwrap_or(belief_size);
        if self.game.extension().is_some() {
            // The likelihoods have a row for each state, and a saved sender is stored as text too.
            let shape = self.game.shape();
            let senders = (0..shape.sender_count).map(|index| self.sender.get_member(index));
            let table_count: usize = senders.map(Sender::table_count).sum();
            let sizes = [
                (3 * table_count * shape.observation_count.max(state_count), message_count),
                (
                    shape.receiver_observation_count(),
                    row_length.max(2) * self.receiver.table_count(),
                ),
            ];
            return sizes.map(|(row_count, length)| 8.0 * row_count as f64 * length as f64);
        }
        [(state_count, self.sender.table_count()), (row_length, self.receiver.table_count())]
            .map(|(length, count)| 8.0 * length as f64 * message_count as f64 * count as f64)
    }

    fn validate(&self) -> Result<()> {
        self.validate_extension()?;
        self.sender.validate()?;
        self.receiver.validate(self.game)?;
        let action_count = self.receiver.requested_action_count().flatten().unwrap_or(0);
        let largest = self.game.state_count().max(self.game.message_count()).max(action_count);
        ensure!(
            largest <= MAX_DIMENSION,
            "there are {largest} states, messages or actions; the maximum is {MAX_DIMENSION}"
        );
        let Experiment { periods, game, .. } = self.experiment;
        ensure!(
            self.start <= *periods,
            "periods is {periods}; it counts the phases in before too, which take {}",
            self.start
        );
        let get_shape =
            |game: &Game| (game.state_count(), game.message_count(), game.action_count());
        ensure!(
            get_shape(self.game) == get_shape(game),
            "game must keep the numbers of states, messages and actions of the game before it, \
             since the agents continue from what they learned there"
        );
        let get_layout =
            |game: &'a Game| (game.shape(), game.is_multi_sender(), game.feasible_messages());
        ensure!(
            get_layout(self.game) == get_layout(game),
            "game must keep the feasible_messages and the numbers of senders and signals of the game \
             before it, since the agents continue from what they learned there"
        );
        Ok(())
    }

    fn validate_extension(&self) -> Result<()> {
        if let Sender::Each(members) = self.sender {
            let (length, sender_count) = (members.len(), self.game.shape().sender_count);
            ensure!(
                self.game.is_multi_sender(),
                "sender is a list, and the game has one sender; pass one agent, or a MultiSenderGame"
            );
            ensure!(
                length == sender_count,
                "sender has {length} agents; expected {sender_count}, one for each of the game's \
                 biases, or a single agent for all"
            );
        }
        for sender in
            self.sender.members().iter().filter(|_| self.game.feasible_messages().is_some())
        {
            if let Sender::Ewa(Ewa { spillover, .. }) = sender {
                ensure!(
                    *spillover == 0.0,
                    "spillover is {spillover}; it must be 0 with feasible_messages, under which each \
                     state learns about its own messages"
                );
            }
        }
        if let Some(name) = self.game.extension_name() {
            ensure!(
                !self.has_expected_dynamics(),
                "dynamics is 'expected', which does not support {name}; use simulate"
            );
        }
        Ok(())
    }
}

impl Experiment {
    /// The paper's baseline sender and receiver, in any game.
    pub fn baseline(game: Game, runs: usize, periods: u64, seed: u64) -> Self {
        let exploration = Exploration::EpsilonGreedy {
            epsilon: 0.15,
            decay: 0.0,
            decay_from: DecayFrom::Period(0),
            ties: Ties::Random,
        };
        let init = Some(InitialValues::Diagonal);
        let learner = QLearner { alpha: 0.1, alpha_decay: 0.0, discount: 0.0, exploration, init };
        Self {
            game,
            sender: Sender::QLearner(learner),
            receiver: Receiver::Bayesian { every: 1 },
            runs,
            periods,
            seed,
            first_run: 0,
            stop_early: true,
            snapshots: Snapshots::Count(0),
            convergence_window: 500_000,
            convergence_tolerance: None,
            payoff_window: None,
            partition_shares_from: None,
            dynamics: Dynamics::Sampled,
            before: Vec::new(),
        }
    }

    pub(super) fn run_numbers(&self) -> Range<u64> {
        self.first_run..self.first_run + self.runs as u64
    }

    pub(super) fn list_phases(&self) -> Vec<TimedPhase<'_>> {
        let mut phases: Vec<TimedPhase> = Vec::new();
        for index in 0..=self.before.len() {
            let later = &self.before[index..];
            let game = later.iter().find_map(|phase| phase.game.as_ref()).unwrap_or(&self.game);
            let sender =
                later.iter().find_map(|phase| phase.sender.as_ref()).unwrap_or(&self.sender);
            let receiver =
                later.iter().find_map(|phase| phase.receiver.as_ref()).unwrap_or(&self.receiver);
            let start = phases.last().map_or(0, |previous| previous.end);
            let end =
                later.first().map_or(self.periods, |phase| start.saturating_add(phase.periods));
            let (mut agent_starts, mut inherits_state) = ([start; 2], [false; 2]);
            let mut replaced_senders = 0;
            if let Some(previous) = phases.last() {
                let is_unchanged = [sender == previous.sender, receiver == previous.receiver];
                for player in [PlayerId::Sender, PlayerId::Receiver] {
                    if is_unchanged[player as usize]
                        && !self.before[index - 1].restarts.contains(&player)
                    {
                        agent_starts[player as usize] = previous.agent_starts[player as usize];
                    }
                }
                inherits_state = [
                    game.is_multi_sender() || sender.inherits_state(previous.sender),
                    receiver.inherits_state(previous.receiver),
                ];
                for member in (0..game.shape().sender_count).filter(|_| game.is_multi_sender()) {
                    let inherits = sender
                        .get_member(member)
                        .inherits_state(previous.sender.get_member(member));
                    replaced_senders |= u32::from(!inherits) << member;
                }
            }
            let experiment = self;
            phases.push(TimedPhase {
                experiment,
                game,
                sender,
                receiver,
                index,
                start,
                end,
                agent_starts,
                inherits_state,
                replaced_senders,
            });
        }
        phases
    }

    pub(super) fn validate(&self) -> Result<()> {
        let periods = self.periods;
        let last = self.snapshots.list_periods(periods).pop().unwrap_or(0);
        ensure!(
            last <= periods,
            "snapshots contains {last}; none may come after periods, {periods}"
        );
        ensure!(self.convergence_window > 0, "convergence_window is 0; it must be at least 1");
        ensure!(self.payoff_window != Some(0), "payoff_window is 0; it must be at least 1");
        if let Some(start) = self.partition_shares_from {
            ensure!(
                start < periods,
                "partition_shares_from is {start}; it must be below periods, {periods}"
            );
        }
        self.list_phases().iter().try_for_each(TimedPhase::validate)
    }

    /// Whether the caller supplies either player in any phase.
    pub fn has_custom_player(&self) -> bool {
        self.list_phases().iter().any(TimedPhase::has_custom_player)
    }
}

/// When a run's policy is recorded.
#[derive(Clone, Deserialize)]
#[serde(untagged)]
pub enum Snapshots {
    /// This many times, evenly spaced from a third of the run to its end, as in the paper.
    Count(u32),
    /// After these numbers of periods.
    Periods(Vec<u64>),
}

impl Snapshots {
    /// The distinct periods in ascending order, for a run of `length` periods.
    pub fn list_periods(&self, length: u64) -> Vec<u64> {
        let mut periods = match *self {
            Self::Periods(ref periods) => periods.clone(),
            Self::Count(count) => {
                let (span, gap_count) =
                    (u128::from(length - length / 3), u128::from(count.max(2) - 1));
                (0..count)
                    .map(|index| length - (span * u128::from(index) / gap_count) as u64)
                    .collect()
            }
        };
        periods.sort_unstable();
        periods.dedup();
        periods
    }
}
