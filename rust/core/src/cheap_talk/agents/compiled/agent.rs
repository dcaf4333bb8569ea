//! Runs a compiled agent in one run, and validates what its functions write.
//!
//! A period makes one call. The cached policy is revised only if that call's output may differ.

use std::hint::select_unpredictable;

use super::foreign::{Caller, NativeCode, Status};
use super::{Compiled, InitialSlot, LinkedFunctions};
use crate::cheap_talk::PlayerId;
use crate::cheap_talk::agents::strategy::PolicyWeights;
use crate::cheap_talk::agents::tabular::sampling;
use crate::cheap_talk::agents::{
    Agent, AgentContext, AgentPolicy, AgentState, Clock, DecayFrom, ExplorationRate,
    ExplorationSchedule, PolicyChange, Transition,
};
use crate::cheap_talk::random::{RandomBits, to_uniform};
use crate::{Error, Result, ensure};

const PROBABILITY_TOLERANCE: f64 = 1e-6;

#[derive(Clone, Copy)]
struct RowSummary {
    /// The first of the most likely choices.
    greedy: usize,
    /// `greedy` if its probability is exactly 1 and the others' 0, and otherwise the choice count.
    pure_choice: usize,
}

impl RowSummary {
    #[inline(always)]
    fn is_mixed(self) -> bool {
        self.pure_choice != self.greedy
    }
}

pub(crate) struct CompiledAgent<'a> {
    specification: &'a Compiled,
    code: &'a NativeCode,
    context: AgentContext<'a>,
    caller: Caller,
    exploration: ExplorationRate,
    rows: Vec<RowSummary>,
    mixed_row_count: usize,
    weights: PolicyWeights,
}

impl<'a> CompiledAgent<'a> {
    /// Continues from `saved`, or from the initial memory if that is empty.
    pub fn new(
        specification: &'a Compiled,
        context: AgentContext<'a>,
        saved: &AgentState,
    ) -> Result<Self> {
        let AgentContext { observation_count, choice_count, .. } = context;
        let LinkedFunctions { program, parameter_values, code } = &specification.functions;
        let Some(code) = code.as_deref() else {
            return Err(Error::Invalid("a CompiledAgent's program is not registered".into()));
        };
        let shape = [specification.slot_count(), observation_count, choice_count];
        let schedule = ExplorationSchedule {
            initial_rate: specification.epsilon,
            decay: specification.epsilon_decay,
            decay_from: DecayFrom::Period(0),
        };
        let key = context.rng_factory.derive_update_key();
        let mut agent = Self {
            specification,
            code,
            context,
            caller: Caller::new((program, code), shape, parameter_values.clone(), key),
            exploration: ExplorationRate::new(schedule, context.start_period)
                .with_decay(saved.decay),
            rows: vec![RowSummary { greedy: 0, pure_choice: 0 }; observation_count],
            mixed_row_count: 0,
            weights: PolicyWeights::new(observation_count, choice_count),
        };
        agent.load_memory(&saved.values)?;
        for observation in (0..observation_count).step_by(agent.caller.get_block(0).len()) {
            let status = agent.caller.compute_policy(observation);
            agent.revise_policy(observation, status, context.period_count, true)?;
        }
        Ok(agent)
    }

    fn load_memory(&mut self, saved: &[f64]) -> Result<()> {
        let AgentContext { observation_count, choice_count, .. } = self.context;
        let (slots, role) = (&self.specification.memory, self.role());
        ensure!(
            [0, slots.len() * observation_count * choice_count].contains(&saved.len()),
            "the {role} cannot continue from {} saved values; expected {} slots of \
             {observation_count} rows of {choice_count} choices",
            saved.len(),
            slots.len()
        );
        let mut saved_rows = saved.chunks_exact(choice_count);
        for (slot, initial) in slots.iter().enumerate() {
            let mut cells = Vec::new();
            if let InitialSlot::Table(rows) = initial {
                let (observation_count, choice_count) = self.context.get_table_shape();
                let mut lengths = rows.iter().map(Vec::len);
                let length = lengths.find(|&length| length != choice_count).unwrap_or(choice_count);
                ensure!(
                    (rows.len(), length) == (observation_count, choice_count),
                    "the {role}'s memory[{slot}] has {} rows of {length} numbers; expected \
                     {observation_count} rows of {choice_count}, by context and choice",
                    rows.len()
                );
                cells = self.context.select_cells(rows);
            }
            for observation in 0..observation_count {
                let row = self.caller.get_memory_row_mut(slot, observation);
                match (saved_rows.next(), initial) {
                    (Some(saved_row), _) => row.copy_from_slice(saved_row),
                    (None, InitialSlot::Table(_)) => {
                        row.copy_from_slice(&cells[observation * choice_count..][..choice_count])
                    }
                    (None, &InitialSlot::Constant(value)) => row.fill(value),
                }
            }
        }
        Ok(())
    }

    fn role(&self) -> &'static str {
        if self.context.player == PlayerId::Sender { "sender" } else { "receiver" }
    }

    /// Samples the intended choice of a mixed row, given that `uniform` exceeds the noise.
    #[inline(never)]
    fn sample_intended(&self, observation: usize, uniform: f64) -> usize {
        let row = self.caller.get_policy_row(observation);
        let noise = self.exploration.rate;
        sampling::sample_index(row, (uniform - noise) / (1.0 - noise))
    }

    /// Validates the outcome of a call for `observation` in `period`, and moves its output to the
    /// policy. Unless `is_initial`, a row that equals its previous value is known to be valid.
    #[inline(never)]
    fn revise_policy(
        &mut self,
        observation: usize,
        status: Status,
        period: u64,
        is_initial: bool,
    ) -> Result<PolicyChange> {
        let memory = self.caller.get_block_memory(observation);
        let is_finite = memory.iter().fold(true, |is_finite, value| is_finite & value.is_finite());
        if !is_finite || matches!(status, Status::UPDATE_RAISED | Status::POLICY_RAISED) {
            return Err(self.create_call_error(observation, status, period));
        }
        let mut change = PolicyChange::None;
        for row_index in self.caller.get_block(observation) {
            if !self.caller.commit_output(row_index) && !is_initial {
                continue;
            }
            let summary = self.summarize_row(row_index, period)?;
            let previous = std::mem::replace(&mut self.rows[row_index], summary);
            self.mixed_row_count += usize::from(summary.is_mixed());
            self.mixed_row_count -= usize::from(previous.is_mixed());
            if previous.greedy != summary.greedy {
                let is_only_change = row_index == observation && change == PolicyChange::None;
                change = if is_only_change { PolicyChange::Observation } else { PolicyChange::All };
            }
        }
        Ok(change)
    }

    /// Validates the probabilities of `observation`, and copies them to `weights`.
    #[inline(always)]
    fn summarize_row(&mut self, observation: usize, period: u64) -> Result<RowSummary> {
        let row = self.caller.get_policy_row(observation);
        let (mut total, mut minimum, mut maximum, mut greedy) = (0.0, 0.0, 0.0, 0);
        let mut support_size = 0;
        for (choice, &probability) in row.iter().enumerate() {
            greedy = select_unpredictable(probability > maximum, choice, greedy);
            maximum = if probability > maximum { probability } else { maximum };
            minimum = if probability < minimum { probability } else { minimum };
            support_size += usize::from(probability > 0.0);
            total += probability;
        }
        if !(minimum == 0.0 && (total - 1.0).abs() <= PROBABILITY_TOLERANCE) {
            let fault = format!(
                "gave context {observation} probabilities whose sum is {total} and whose minimum \
                 is {} (expected a sum of 1 and no negative entry)",
                row.iter().copied().fold(f64::NAN, f64::min)
            );
            return Err(self.create_error(1, &fault, period));
        }
        self.weights.set_row_with_total(observation, row, total);
        let is_pure = support_size == 1 && maximum == 1.0;
        Ok(RowSummary { greedy, pure_choice: if is_pure { greedy } else { row.len() } })
    }

    /// The error of a call that raised an exception, or left a number that is not finite.
    #[cold]
    fn create_call_error(&mut self, observation: usize, status: Status, period: u64) -> Error {
        let memory = self.caller.get_block_memory(observation);
        // Such a number precedes any exception in `compute_policy`, and is its likely cause.
        let invalid_index = memory.iter().position(|value| !value.is_finite());
        let Some(index) = invalid_index.filter(|_| status != Status::UPDATE_RAISED) else {
            let fault = format!("raised {}", self.caller.describe_exception());
            return self.create_error(usize::from(status == Status::POLICY_RAISED), &fault, period);
        };
        let (row, choice) = (index / self.context.choice_count, index % self.context.choice_count);
        let block = self.caller.get_block(observation);
        let fault = format!(
            "wrote {} to the memory at slot {}, context {}, choice {choice} (expected a finite \
             number)",
            memory[index],
            row / block.len(),
            block.start + row % block.len()
        );
        self.create_error(0, &fault, period)
    }

    /// `function_index` is 0 for `update`, and 1 for `compute_policy`.
    #[cold]
    fn create_error(&self, function_index: usize, fault: &str, period: u64) -> Error {
        let functions = &self.specification.functions;
        let parameters = functions.program.parameter_names.iter().zip(&functions.parameter_values);
        let assignments: String =
            parameters.map(|(name, value)| format!(", {name}={value}")).collect();
        Error::Invalid(format!(
            "in run {}, period {period}{assignments}: the {}'s {} {fault}",
            self.context.rng_factory.run_number,
            self.role(),
            self.code.function_names[function_index]
        ))
    }
}

impl Agent for CompiledAgent<'_> {
    #[inline(always)]
    fn select_action(&mut self, observation: usize, clock: Clock, bits: RandomBits) -> usize {
        self.exploration.start_decay_if_due(clock);
        let (uniform, row) = (to_uniform(bits.low), self.rows[observation]);
        let intended =
            if row.is_mixed() { self.sample_intended(observation, uniform) } else { row.greedy };
        let exploratory = bits.exploratory_action(self.context.choice_count as u32) as usize;
        select_unpredictable(uniform <= self.exploration.rate, exploratory, intended)
    }

    fn exploration_mut(&mut self) -> Option<&mut ExplorationRate> {
        Some(&mut self.exploration)
    }

    #[inline(always)]
    fn needs_counterfactuals(&self) -> bool {
        self.caller.reads_payoffs()
    }

    #[inline(always)]
    fn update(&mut self, transition: &Transition) -> Result<PolicyChange> {
        let &Transition { observation, period, action, .. } = transition;
        // A sender's last recorded round has no successor, and no later choice depends on it.
        let is_sender = self.context.player == PlayerId::Sender;
        let next_observation = transition.next_observation.or(is_sender.then_some(observation));
        let action = self.context.game.action_value(action);
        let transition = Transition { action, next_observation, ..*transition };
        let pure_choice = self.rows[observation].pure_choice;
        let status = self.caller.update_and_compute_policy(&transition, pure_choice);
        self.exploration.advance_period();
        if status == Status::POLICY_UNCHANGED {
            return Ok(PolicyChange::None);
        }
        self.revise_policy(observation, status, period, false)
    }

    #[inline(always)]
    fn get_policy(&mut self, _: u64) -> AgentPolicy<'_> {
        let probabilities = (self.mixed_row_count > 0).then(|| self.weights.as_policy());
        AgentPolicy { exploration: &self.exploration, probabilities }
    }

    #[inline(always)]
    fn get_greedy_action(&self, observation: usize) -> usize {
        self.rows[observation].greedy
    }

    fn get_value(&self, observation: usize, choice: usize) -> f64 {
        self.caller.get_memory_row(0, observation)[choice]
    }

    /// `values` has the memory by slot, observation and choice.
    fn save_state(&self) -> AgentState {
        let mut values = Vec::new();
        for slot in 0..self.specification.slot_count() {
            for observation in 0..self.context.observation_count {
                values.extend(self.caller.get_memory_row(slot, observation));
            }
        }
        AgentState { values, decay: self.exploration.save_decay(), ..AgentState::default() }
    }
}
