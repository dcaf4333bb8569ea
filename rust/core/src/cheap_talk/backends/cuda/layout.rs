//! The data that the host and the kernel share, and how checkpoints are packed into it.

use cudarc::driver::DeviceRepr;

use crate::Result;
use crate::cheap_talk::PlayerId;
use crate::cheap_talk::agents::ExplorationRate;
use crate::cheap_talk::agents::q_learning::QLearningRule;
use crate::cheap_talk::agents::tabular::{TabularRule, Ties, ValueTable};
use crate::cheap_talk::backends::{PhaseContext, RunInput};
use crate::cheap_talk::experiment::TimedPhase;
use crate::cheap_talk::simulation::proof;

/// The dimensions for which a kernel is compiled.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub(super) struct Shape {
    pub state_count: usize,
    pub message_count: usize,
}

impl Shape {
    pub fn new(phase: &TimedPhase) -> Self {
        Self { state_count: phase.game.state_count(), message_count: phase.game.message_count() }
    }

    /// The length of a row, padded with −∞ to a whole number of 32-byte memory sectors.
    pub fn row_stride(self) -> usize {
        self.message_count.next_multiple_of(4)
    }

    /// The number of floats in one run's table.
    pub fn table_size(self) -> usize {
        self.state_count * self.row_stride()
    }

    /// The shared memory of one thread: two floats and a byte for each state and for each message.
    pub fn shared_bytes_per_run(self) -> usize {
        17 * (self.state_count + self.message_count)
    }
}

/// Defines a struct for Rust, and its `C_DEFINITION` for the kernel.
macro_rules! define_shared_struct {
    ($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ident,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        #[repr(C)]
        pub(super) struct $name { $($(#[$field_doc])* pub $field: $type,)* }

        impl $name {
            pub const C_DEFINITION: &str = concat!(
                "struct ", stringify!($name), " {\n",
                $("    ", stringify!($type), " ", stringify!($field), ";\n",)*
                "};\n"
            );
        }

        // SAFETY: the struct has the C layout, and only numeric fields.
        unsafe impl DeviceRepr for $name {}
    };
}

define_shared_struct! {
    /// The parameters that the runs of one experiment share. A flag is 0 or 1.
    Cell {
        alpha: f64,
        prior_mean: f64,
        span: f64,
        deviation_scale: f64,
        scale_ratio: f64,
        noise_denominator: f64,
        rounder: f64,
        loss_scale: f64,
        best_payoff: f64,
        lying_cost: f64,
        decay_factor: f64,
        overshoot: f64,
        min_step: f64,
        action_rounding_error: f64,
        earliest_decay_start: u64,
        convergence_window: u64,
        has_decay: u32,
        decays_from_convergence: u32,
        has_random_ties: u32,
        has_uniform_prior: u32,
    }
}

define_shared_struct! {
    /// One state of one cell.
    StateParameters {
        ideal_action: f64,
        value: f64,
        /// The state's `Responder::terms`.
        mass: f64,
        deviation: f64,
        /// Its entry of `StateSampler::thresholds`, if the prior is not uniform.
        threshold: u64,
        is_possible: u64,
    }
}

define_shared_struct! {
    /// The scalar state of one run.
    RunState {
        /// The initial counters of the streams of periods and of ties.
        period_counter: u64,
        tie_counter: u64,
        last_change: u64,
        change_count: u64,
        /// `u64::MAX` until the decay starts.
        decay_start: u64,
        noise: f64,
        cell: u32,
        /// Whether the last launch could not rule out that the partition is final.
        may_be_final: u32,
    }
}

/// The input of the kernel.
#[derive(Default)]
pub(super) struct BatchData {
    pub cells: Vec<Cell>,
    /// By cell and state.
    pub states: Vec<StateParameters>,
    /// By cell and message.
    pub message_values: Vec<f64>,
    pub runs: Vec<RunState>,
    /// The greedy messages by run and state.
    pub policies: Vec<u8>,
    /// The values by run, state and message, with [`Shape::row_stride`].
    pub tables: Vec<f64>,
}

/// What the host keeps of a cell, to interpret the state of its runs.
pub(super) struct HostCell<'a> {
    pub context: &'a PhaseContext<'a>,
    /// The exploration rate before its decay starts.
    pub exploration: ExplorationRate,
}

impl BatchData {
    /// Packs `runs`, in which those of one experiment are adjacent.
    pub fn new<'a>(shape: Shape, runs: &[RunInput<'a, '_>]) -> Result<(Self, Vec<HostCell<'a>>)> {
        let tables = Vec::with_capacity(runs.len() * shape.table_size());
        let (mut data, mut host_cells) = (Self { tables, ..Self::default() }, Vec::new());
        for runs in runs.chunk_by(|a, b| std::ptr::eq(a.context, b.context)) {
            let context = runs[0].context;
            let learner = context.phase.as_epsilon_greedy_vs_bayesian().expect("it is supported");
            let agent_context = runs[0].create_agent_context(PlayerId::Sender);
            let rule = QLearningRule::new(learner, agent_context);
            let exploration =
                ExplorationRate::new(rule.exploration_schedule(), agent_context.start_period);
            let mut initializer = None;
            for input in runs {
                let agent_context = input.create_agent_context(PlayerId::Sender);
                let table = ValueTable::load(
                    &rule,
                    &mut initializer,
                    agent_context,
                    &input.checkpoint.sender,
                )?;
                data.add_run(shape, input, &table, exploration);
            }
            data.add_cell(context, learner.alpha, rule.action_selection().ties(), exploration);
            host_cells.push(HostCell { context, exploration });
        }
        Ok((data, host_cells))
    }

    /// Appends a run of the cell that is added next.
    fn add_run(
        &mut self,
        shape: Shape,
        input: &RunInput,
        table: &ValueTable,
        exploration: ExplorationRate,
    ) {
        for state in 0..shape.state_count {
            self.policies.push(table.greedy_action(state) as u8);
            self.tables.extend(table.row(state));
            self.tables
                .resize(self.tables.len().next_multiple_of(shape.row_stride()), f64::NEG_INFINITY);
        }
        let (statistics, exploration) =
            (input.checkpoint.statistics, exploration.with_decay(input.checkpoint.sender.decay));
        let [period_counter, tie_counter] =
            input.create_agent_context(PlayerId::Sender).rng_factory.get_initial_counters();
        self.runs.push(RunState {
            period_counter,
            tie_counter,
            last_change: statistics.last_change,
            change_count: statistics.partition_changes,
            decay_start: exploration.save_decay().map_or(u64::MAX, |(start, _)| start),
            noise: exploration.rate,
            cell: self.cells.len() as u32,
            may_be_final: 1,
        });
    }

    fn add_cell(
        &mut self,
        context: &PhaseContext,
        alpha: f64,
        ties: Ties,
        exploration: ExplorationRate,
    ) {
        let PhaseContext { phase, game, state_sampler, .. } = context;
        let (formula, thresholds) = (game.responder.mean_formula, &state_sampler.thresholds);
        let (best_payoff, _) = game.payoff_scale(PlayerId::Sender);
        let (overshoot, min_step) = proof::get_rounding_allowances(alpha, phase);
        let earliest_decay_start = exploration.get_decay_start(0);
        self.cells.push(Cell {
            alpha,
            prior_mean: formula.prior_mean,
            span: formula.span,
            deviation_scale: formula.deviation_scale,
            scale_ratio: formula.scale_ratio,
            noise_denominator: formula.noise_denominator,
            rounder: formula.rounder,
            loss_scale: game.loss_scale(),
            best_payoff,
            lying_cost: game.lying_cost,
            decay_factor: exploration.compute_decay_factor(),
            overshoot,
            min_step,
            action_rounding_error: game.action_rounding_error(),
            earliest_decay_start,
            convergence_window: phase.experiment.convergence_window.min(1 << 62),
            has_decay: exploration.has_decay.into(),
            decays_from_convergence: (exploration.get_decay_start(u64::MAX)
                != earliest_decay_start)
                .into(),
            has_random_ties: (ties == Ties::Random).into(),
            has_uniform_prior: thresholds.is_empty().into(),
        });
        self.states.extend((0..game.state_count).map(|state| StateParameters {
            ideal_action: game.ideal_action(state),
            value: game.state_value(state),
            mass: game.responder.terms[state][0],
            deviation: game.responder.terms[state][1],
            threshold: thresholds.get(state).copied().unwrap_or(0),
            is_possible: (game.prior[state] > 0.0).into(),
        }));
        self.message_values
            .extend((0..game.message_count).map(|message| game.message_value(message)));
    }
}
