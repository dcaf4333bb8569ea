//! Constructs a run's agents from its checkpoint. The loop is compiled for each pair of types.

use super::extended::ExtendedRun;
use super::{Cursor, ScalarRun, TraceableRun};
use crate::Result;
use crate::cheap_talk::agents::receiver::{
    LearningReceiver, ReceiverAgent, RespondingReceiver, ResponseRule,
};
use crate::cheap_talk::agents::tabular::{TabularAgent, TabularRule};
use crate::cheap_talk::agents::{Agent, AgentContext, AgentState, AgentVisitor, ReceiverVisitor};
use crate::cheap_talk::backends::{Batch, PhaseContext, RunInput};
use crate::cheap_talk::metrics::Policies;
use crate::cheap_talk::pools::{PartitionHistory, PoolTracker};
use crate::cheap_talk::random::RandomBits;
use crate::cheap_talk::{Checkpoint, PlayerId};

type BoxedRun<'a> = Box<dyn TraceableRun + 'a>;

/// Loads one run. An agent without saved state starts afresh.
pub(in crate::cheap_talk) fn load_run<'a>(input: RunInput<'a, '_>) -> Result<BoxedRun<'a>> {
    if let Some(game) = &input.context.extended {
        return Ok(Box::new(ExtendedRun::new(input, game)?));
    }
    let context = input.create_agent_context(PlayerId::Sender);
    let saved = &input.checkpoint.sender;
    input.context.phase.sender.accept(context, saved, SenderLoader { input, context })
}

/// [`Batch::get_policies`] for another backend: asks agents that are loaded from its state.
pub(in crate::cheap_talk) fn compute_policies(
    batch: &mut impl Batch,
    context: &PhaseContext,
    (run, run_number): (usize, u64),
    period: u64,
) -> Result<Policies> {
    let (statistics, [sender, receiver]) = (batch.get_statistics(run), batch.save_agents(run)?);
    let checkpoint = &Checkpoint { statistics, sender, receiver, ..Checkpoint::default() };
    load_run(RunInput { context, run_number, checkpoint })?.get_policies(0, period)
}

struct SenderLoader<'a, 'b> {
    input: RunInput<'a, 'b>,
    context: AgentContext<'a>,
}

impl<'a> AgentVisitor<'a> for SenderLoader<'a, '_> {
    type Output = BoxedRun<'a>;

    fn visit_tabular(self, rule: impl TabularRule + 'a) -> Result<Self::Output> {
        let sender = TabularAgent::new(rule, self.context, &self.input.checkpoint.sender)?;
        self.visit_agent(sender)
    }

    fn visit_agent(self, sender: impl Agent + 'a) -> Result<Self::Output> {
        let input = self.input;
        let context = input.create_agent_context(PlayerId::Receiver);
        let saved = &input.checkpoint.receiver;
        let loader = ReceiverLoader { input, context, saved, sender };
        input.context.phase.receiver.accept(context, saved, loader)
    }
}

struct ReceiverLoader<'a, 'b, S> {
    input: RunInput<'a, 'b>,
    context: AgentContext<'a>,
    saved: &'b AgentState,
    sender: S,
}

impl<'a, S: Agent + 'a> AgentVisitor<'a> for ReceiverLoader<'a, '_, S> {
    type Output = BoxedRun<'a>;

    fn visit_tabular(self, rule: impl TabularRule + 'a) -> Result<Self::Output> {
        let agent = TabularAgent::new(rule, self.context, self.saved)?;
        self.visit_agent(agent)
    }

    fn visit_agent(self, agent: impl Agent + 'a) -> Result<Self::Output> {
        let receiver = LearningReceiver::new(agent, self.context);
        self.visit_receiver(receiver)
    }
}

impl<'a, S: Agent + 'a> ReceiverVisitor<'a> for ReceiverLoader<'a, '_, S> {
    fn visit_response_rule(self, rule: impl ResponseRule + 'a) -> Result<Self::Output> {
        let receiver = RespondingReceiver::new(rule, self.context, self.saved)?;
        self.visit_receiver(receiver)
    }

    fn visit_receiver(self, receiver: impl ReceiverAgent + 'a) -> Result<Self::Output> {
        let Self { input, sender, .. } = self;
        let pools = create_tracker(input, &sender);
        let cursor = create_cursor(input, pools.histories[0]);
        let context = input.context;
        let rewards =
            vec![0.0; usize::from(sender.needs_counterfactuals()) * context.game.message_count];
        Ok(Box::new(ScalarRun { context, sender, receiver, pools, cursor, rewards }))
    }
}

/// The pools of the single run `input`, whose sender is `sender`.
pub(in crate::cheap_talk) fn create_tracker<'a>(
    input: RunInput<'a, '_>,
    sender: &dyn Agent,
) -> PoolTracker<'a> {
    let game = &input.context.game;
    let policy = (0..game.state_count).map(|state| sender.get_greedy_action(state) as u32);
    let mut tracker = PoolTracker::new(game);
    input.add_to_tracker(&mut tracker, &policy.collect::<Vec<_>>());
    tracker
}

fn create_cursor(input: RunInput, history: PartitionHistory) -> Cursor {
    let statistics = input.checkpoint.statistics;
    let [mut sender_rng, receiver_rng] = [PlayerId::Sender, PlayerId::Receiver].map(|player| {
        input.create_agent_context(player).rng_factory.create_period_stream(statistics.period_count)
    });
    let sender_bits = RandomBits::draw(&mut sender_rng);
    Cursor {
        clock: input.context.create_clock(statistics.period_count, history),
        state: input.context.state_sampler.sample_state(sender_bits.high) as usize,
        sender_bits,
        sender_rng,
        receiver_rng,
        payoff_totals: statistics.payoff_totals.unwrap_or_default(),
    }
}
