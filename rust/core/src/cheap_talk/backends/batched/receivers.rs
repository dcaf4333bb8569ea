//! Applies either kind of receiver to every run of a batch.

use fearless_simd::{Simd, dispatch};

use super::learners::Learners;
use crate::Result;
use crate::cheap_talk::PlayerId;
use crate::cheap_talk::agents::receiver::{ReceiverAgent, ResponseRule, load_response_state};
use crate::cheap_talk::agents::strategy::Strategy;
use crate::cheap_talk::agents::tabular::TabularRule;
use crate::cheap_talk::agents::{Agent, AgentContext, AgentState, AgentVisitor, ReceiverVisitor};
use crate::cheap_talk::backends::RunInput;
use crate::cheap_talk::backends::lanes::{MAX_RUNS, PeriodLanes, RunLanes};
use crate::numeric::row::unrolled_for;

/// The receiver in every run of a batch.
pub(super) enum Receivers<'a> {
    /// Tabular learners, and the action that each choice stands for.
    Learning(Box<Learners<'a>>, Vec<f64>),
    Responding {
        rule: Box<dyn BatchResponse + 'a>,
        states: Vec<AgentState>,
        start_period: u64,
    },
}

impl Receivers<'_> {
    pub fn save_state(&self, run: usize) -> AgentState {
        match self {
            Self::Learning(learners, _) => learners.lanes.save_state(run),
            Self::Responding { states, .. } => states[run].clone(),
        }
    }

    /// Whether the receivers observe the senders' strategies in `period`.
    #[inline(always)]
    pub fn observe_sender(&self, period: u64) -> bool {
        match self {
            Self::Learning(..) => false,
            Self::Responding { rule, start_period, .. } => {
                rule.observes_sender(period - start_period)
            }
        }
    }

    /// Fills in each run's action. `senders` is present if the receivers observe them.
    #[inline(always)]
    pub fn select_actions(&mut self, runs: &mut RunLanes, senders: Option<&Learners>) {
        match self {
            Self::Learning(learners, grid) => {
                let (grid, run_count) = (&grid[..], runs.run_count());
                let PeriodLanes { messages, choices, actions, .. } = &mut runs.period;
                learners.begin_period(runs.period_count);
                learners.select_actions(messages, choices);
                unrolled_for!(run < run_count => { actions[run] = grid[choices[run] as usize]; });
            }
            Self::Responding { rule, states, .. } => rule.select_actions(states, runs, senders),
        }
    }

    /// Updates every run at the end of period number `period_count`.
    #[inline(always)]
    pub fn update<S: Simd>(&mut self, simd: S, period: &PeriodLanes, period_count: u64) {
        match self {
            Self::Learning(learners, _) => {
                let rewards = &period.payoffs[PlayerId::Receiver as usize];
                learners.update(simd, rewards, period_count, |_, _| {});
            }
            Self::Responding { rule, states, .. } => rule.update_beliefs(states, period),
        }
    }
}

/// A [`ResponseRule`] applied to each run in turn, so that one indirect call serves a batch.
pub(super) trait BatchResponse: ResponseRule {
    fn select_actions(
        &self,
        states: &mut [AgentState],
        runs: &mut RunLanes,
        senders: Option<&Learners>,
    );
    fn update_beliefs(&self, states: &mut [AgentState], period: &PeriodLanes);
}

impl<R: ResponseRule> BatchResponse for R {
    fn select_actions(
        &self,
        states: &mut [AgentState],
        runs: &mut RunLanes,
        senders: Option<&Learners>,
    ) {
        let RunLanes { context, pools, period, .. } = runs;
        let Some(senders) = senders else {
            return unrolled_for!(run < states.len().min(MAX_RUNS) => {
                let message = period.messages[run] as usize;
                period.actions[run] = self.select_action(&mut states[run], message, None);
            });
        };
        dispatch!(context.level, _ => for (run, state) in states.iter_mut().enumerate().take(MAX_RUNS) {
            let noise = senders.lanes.exploration.rates[run];
            let strategy = Strategy::new(noise, senders.get_probabilities(run), pools, run);
            period.actions[run] = self.select_action(state, period.messages[run] as usize, Some(strategy));
        });
    }

    fn update_beliefs(&self, states: &mut [AgentState], period: &PeriodLanes) {
        for (run, state) in states.iter_mut().enumerate().take(MAX_RUNS) {
            self.update_belief(state, period.messages[run] as usize, period.states[run] as usize);
        }
    }
}

/// Constructs either player of a batch from its checkpoints.
#[derive(Clone, Copy)]
pub(super) struct Loader<'a, 'b> {
    runs: &'b [RunInput<'a, 'b>],
    /// The context of the first run.
    pub context: AgentContext<'a>,
}

impl<'a, 'b> Loader<'a, 'b> {
    pub fn new(runs: &'b [RunInput<'a, 'b>], player: PlayerId) -> Self {
        Self { runs, context: runs[0].create_agent_context(player) }
    }
}

impl<'a> AgentVisitor<'a> for Loader<'a, '_> {
    type Output = Receivers<'a>;

    fn visit_tabular(self, rule: impl TabularRule + 'a) -> Result<Self::Output> {
        let AgentContext { game, player, choice_count, .. } = self.context;
        let learners = Box::new(Learners::new(rule, self.runs, player)?);
        Ok(Receivers::Learning(learners, game.create_action_grid(choice_count)))
    }

    fn visit_agent(self, _: impl Agent + 'a) -> Result<Self::Output> {
        unreachable!("the backend supports only agents that have a rule")
    }
}

impl<'a> ReceiverVisitor<'a> for Loader<'a, '_> {
    fn visit_response_rule(self, rule: impl ResponseRule + 'a) -> Result<Self::Output> {
        let initial = rule.create_state();
        let load_state = |run: &RunInput| load_response_state(&initial, &run.checkpoint.receiver);
        let states = self.runs.iter().map(load_state).collect::<Result<_>>()?;
        let start_period = self.context.start_period;
        Ok(Receivers::Responding { rule: Box::new(rule), states, start_period })
    }

    fn visit_receiver(self, _: impl ReceiverAgent + 'a) -> Result<Self::Output> {
        unreachable!("the backend supports only receivers that have a rule")
    }
}
