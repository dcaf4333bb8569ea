//! A sender of an extended game: any agent, restricted to the feasible messages.

use std::hint::select_unpredictable;

use crate::cheap_talk::Sender;
use crate::cheap_talk::agents::q_learning::QLearningRule;
use crate::cheap_talk::agents::tabular::{TabularAgent, TabularRule, compute_td_target};
use crate::cheap_talk::agents::{
    Agent, AgentContext, AgentPolicy, AgentState, BoxingVisitor, Clock, ExplorationRate,
    INFEASIBLE_VALUE, PolicyChange, SenderView, Transition,
};
use crate::cheap_talk::game::float::ExtendedGame;
use crate::cheap_talk::metrics::Policy;
use crate::cheap_talk::random::{RandomBits, to_uniform};
use crate::{Result, ensure};

enum Agents<'a> {
    /// The fast case. Its value of an infeasible message is too low ever to be greedy.
    EpsilonGreedy(Box<TabularAgent<'a, QLearningRule<'a>>>),
    /// An agent that can send every message, or that itself intends only feasible ones.
    Unrestricted(Box<dyn Agent + 'a>),
    /// An agent for each observation, whose choices are the feasible messages of that observation.
    ByObservation(Vec<Box<dyn Agent + 'a>>),
}

/// Maps a sender's observations to feasible messages.
pub(super) struct SenderAgent<'a> {
    agents: Agents<'a>,
    game: &'a ExtendedGame,
    /// The discount of a Q-learner. An agent with one row cannot apply it itself.
    discount: f64,
    /// Whether the exploration rate decays.
    has_decay: bool,
    /// The counterfactual rewards of one observation's feasible messages.
    reward_buffer: Vec<f64>,
}

impl<'a> SenderAgent<'a> {
    /// `context` describes the sender's whole table, as `view` does.
    pub fn new(
        specification: &'a Sender,
        context: AgentContext<'a>,
        view: SenderView<'a>,
        saved: &AgentState,
    ) -> Result<Self> {
        let game = view.game;
        let rule = match specification {
            Sender::QLearner(learner) => Some(QLearningRule::new(learner, context)),
            _ => None,
        };
        let discount = rule.as_ref().map_or(0.0, TabularRule::discount);
        let agents = if let Some(rule) =
            rule.filter(|_| specification.as_epsilon_greedy().is_some())
        {
            Agents::EpsilonGreedy(Box::new(TabularAgent::new(rule, context, saved)?))
        } else if !game.has_infeasible_messages || specification.restricts_messages() {
            Agents::Unrestricted(specification.accept(
                context,
                saved,
                BoxingVisitor { context, saved },
            )?)
        } else {
            let load_agent = |(observation, saved): (usize, &AgentState)| {
                let context = AgentContext {
                    observation_count: 1,
                    choice_count: game.structure.feasible_messages[observation].len(),
                    rng_factory: context.rng_factory.for_observation(observation),
                    sender_view: Some(SenderView { observation: Some(observation), ..view }),
                    ..context
                };
                specification.accept(context, saved, BoxingVisitor { context, saved })
            };
            let states = split_state(saved, game)?;
            Agents::ByObservation(states.iter().enumerate().map(load_agent).collect::<Result<_>>()?)
        };
        let mut agent =
            Self { agents, game, discount, has_decay: false, reward_buffer: Vec::new() };
        agent.has_decay = agent.get_policy(context.period_count).exploration.has_decay;
        agent.validate_policy(context.period_count)?;
        for observation in 0..context.observation_count {
            game.structure.validate_message(observation, agent.get_greedy_message(observation))?;
        }
        Ok(agent)
    }

    /// Fails if an agent that has all the messages intends an infeasible one in `period`.
    #[inline(never)]
    fn validate_policy(&mut self, period: u64) -> Result<()> {
        if !(self.game.has_infeasible_messages && matches!(self.agents, Agents::Unrestricted(_))) {
            return Ok(());
        }
        let structure = &self.game.structure;
        let mut column = vec![0.0; structure.shape.observation_count];
        for message in 0..structure.shape.message_count {
            self.fill_intended(message, period, &mut column);
            for (row, &probability) in column.iter().enumerate() {
                ensure!(
                    probability == 0.0 || structure.is_feasible(row, message),
                    "in period {period} the sender gives probability {probability} to message \
                     {message} in context {row}, which feasible_messages excludes; with \
                     all_contexts, compute_policy must choose among the feasible messages"
                );
            }
        }
        Ok(())
    }

    fn get_feasible_messages(&self, observation: usize) -> &'a [u32] {
        &self.game.structure.feasible_messages[observation]
    }

    /// The index of `message` among the feasible messages of `observation`.
    fn find_choice(&self, observation: usize, message: usize) -> Option<usize> {
        self.get_feasible_messages(observation).binary_search(&(message as u32)).ok()
    }

    /// Whether [`Self::update`] reads the rewards of all messages.
    pub fn needs_counterfactuals(&self) -> bool {
        match &self.agents {
            Agents::EpsilonGreedy(_) => false,
            Agents::Unrestricted(agent) => agent.needs_counterfactuals(),
            Agents::ByObservation(agents) => agents[0].needs_counterfactuals(),
        }
    }

    #[inline(always)]
    pub fn select_message(&mut self, observation: usize, clock: Clock, bits: RandomBits) -> usize {
        let feasible = self.get_feasible_messages(observation);
        let explore = |rate: f64, intended: usize| {
            let exploratory = feasible[bits.exploratory_action(feasible.len() as u32) as usize];
            select_unpredictable(to_uniform(bits.low) <= rate, exploratory as usize, intended)
        };
        match &mut self.agents {
            Agents::EpsilonGreedy(agent) => {
                agent.exploration.start_decay_if_due(clock);
                explore(agent.exploration.rate, agent.get_greedy_action(observation))
            }
            Agents::Unrestricted(agent) => {
                let message = agent.select_action(observation, clock, bits);
                match agent.exploration_mut().filter(|_| self.game.has_infeasible_messages) {
                    Some(exploration) => explore(exploration.rate, message),
                    None => message,
                }
            }
            Agents::ByObservation(agents) => {
                if self.has_decay {
                    for exploration in agents.iter_mut().filter_map(Agent::exploration_mut) {
                        exploration.start_decay_if_due(clock);
                    }
                }
                feasible[agents[observation].select_action(0, clock, bits)] as usize
            }
        }
    }

    /// [`Agent::update`], for a `transition` whose choice is a message.
    #[inline(always)]
    pub fn update(&mut self, transition: &Transition) -> Result<PolicyChange> {
        let &Transition { observation, choice, mut reward, .. } = transition;
        let feasible = self.get_feasible_messages(observation);
        match &mut self.agents {
            Agents::EpsilonGreedy(agent) => agent.update(transition),
            Agents::Unrestricted(agent) => {
                let change = agent.update(transition)?;
                self.validate_policy(transition.period + 1).map(|()| change)
            }
            Agents::ByObservation(agents) => {
                if self.has_decay {
                    let idle_agents =
                        agents.iter_mut().enumerate().filter(|entry| entry.0 != observation);
                    idle_agents
                        .filter_map(|entry| entry.1.exploration_mut())
                        .for_each(ExplorationRate::advance_period);
                }
                if let Some(next) = transition.next_observation.filter(|_| self.discount != 0.0) {
                    let max_value = agents[next].get_value(0, agents[next].get_greedy_action(0));
                    reward = compute_td_target(reward, max_value, self.discount);
                }
                let choice = feasible.partition_point(|&message| (message as usize) < choice);
                let rewards = feasible
                    .iter()
                    .map_while(|&message| transition.counterfactual_rewards.get(message as usize));
                self.reward_buffer.clear();
                self.reward_buffer.extend(rewards);
                let transition = Transition {
                    observation: 0,
                    choice,
                    reward,
                    next_observation: None,
                    counterfactual_rewards: &self.reward_buffer,
                    ..*transition
                };
                agents[observation].update(&transition).map(|_| PolicyChange::Observation)
            }
        }
    }

    #[inline(always)]
    pub fn get_greedy_message(&self, observation: usize) -> usize {
        match &self.agents {
            Agents::EpsilonGreedy(agent) => agent.get_greedy_action(observation),
            Agents::Unrestricted(agent) => agent.get_greedy_action(observation),
            Agents::ByObservation(agents) => self.get_feasible_messages(observation)
                [agents[observation].get_greedy_action(0)]
                as usize,
        }
    }

    /// The policy of the agent, or of the first of several. All have one exploration rate.
    #[inline(always)]
    pub fn get_policy(&mut self, period: u64) -> AgentPolicy<'_> {
        match &mut self.agents {
            Agents::EpsilonGreedy(agent) => {
                AgentPolicy { exploration: &agent.exploration, probabilities: None }
            }
            Agents::Unrestricted(agent) => agent.get_policy(period),
            Agents::ByObservation(agents) => agents[0].get_policy(period),
        }
    }

    /// Whether the intended message is the greedy one, whatever the observation.
    #[inline(always)]
    pub fn is_pure(&mut self, period: u64) -> bool {
        match &mut self.agents {
            Agents::ByObservation(agents) => {
                agents.iter_mut().all(|agent| agent.get_policy(period).probabilities.is_none())
            }
            _ => self.get_policy(period).probabilities.is_none(),
        }
    }

    /// Computes for each observation the probability that the sender intends `message` in `period`.
    #[inline(always)]
    pub fn fill_intended(&mut self, message: usize, period: u64, probabilities: &mut [f64]) {
        #[inline(always)]
        fn fill_column(
            agent: &mut (impl Agent + ?Sized),
            choice: usize,
            period: u64,
            column: &mut [f64],
        ) {
            let cells = column.iter_mut().enumerate();
            match agent.get_policy(period).probabilities {
                Some(policy) => {
                    cells.for_each(|(row, cell)| *cell = policy.get_probability(row, choice))
                }
                None => cells.for_each(|(row, cell)| {
                    *cell = f64::from(agent.get_greedy_action(row) == choice)
                }),
            }
        }
        match &mut self.agents {
            Agents::EpsilonGreedy(agent) => {
                fill_column(&mut **agent, message, period, probabilities)
            }
            Agents::Unrestricted(agent) => {
                fill_column(&mut **agent, message, period, probabilities)
            }
            Agents::ByObservation(agents) => {
                let rows = agents.iter_mut().zip(&self.game.structure.feasible_messages);
                for ((agent, feasible), cell) in rows.zip(probabilities.chunks_mut(1)) {
                    match feasible.binary_search(&(message as u32)) {
                        Ok(choice) => fill_column(&mut **agent, choice, period, cell),
                        Err(_) => cell[0] = 0.0,
                    }
                }
            }
        }
    }

    /// The policy at `clock` in the form that metrics take. Its rows are observations.
    pub fn compute_sparse_policy(&mut self, clock: Clock) -> Policy {
        let shape = self.game.structure.shape;
        let noise = self.get_policy(clock.period).exploration.get_reported_rate(clock);
        let mut columns = vec![vec![0.0; shape.observation_count]; shape.message_count];
        for (message, column) in columns.iter_mut().enumerate() {
            self.fill_intended(message, clock.period, column);
        }
        let dimensions = (shape.observation_count, shape.message_count);
        Policy::from_fn(dimensions, noise, |observation, message| columns[message][observation])
    }

    pub fn get_value(&self, observation: usize, message: usize) -> f64 {
        match &self.agents {
            Agents::EpsilonGreedy(agent) => agent.get_value(observation, message),
            Agents::Unrestricted(agent) => agent.get_value(observation, message),
            Agents::ByObservation(agents) => self
                .find_choice(observation, message)
                .map_or(INFEASIBLE_VALUE, |choice| agents[observation].get_value(0, choice)),
        }
    }

    /// A state whose values and greedy choices describe the whole table, or tables.
    pub fn save_state(&self) -> AgentState {
        let parts: Vec<_> = match &self.agents {
            Agents::EpsilonGreedy(agent) => return agent.save_state(),
            Agents::Unrestricted(agent) => return agent.save_state(),
            Agents::ByObservation(agents) => agents.iter().map(Agent::save_state).collect(),
        };
        let (observation_count, message_count) =
            (parts.len(), self.game.structure.shape.message_count);
        let table_count = parts[0].values.len() / self.get_feasible_messages(0).len();
        let mut values = vec![INFEASIBLE_VALUE; table_count * observation_count * message_count];
        for (observation, part) in parts.iter().enumerate() {
            let feasible = self.get_feasible_messages(observation);
            for (table, row) in part.values.chunks(feasible.len()).enumerate() {
                let offset = (table * observation_count + observation) * message_count;
                feasible
                    .iter()
                    .zip(row)
                    .for_each(|(&message, &value)| values[offset + message as usize] = value);
            }
        }
        let greedy =
            (0..observation_count).map(|row| self.get_greedy_message(row) as u32).collect();
        AgentState { values, greedy, parts, ..AgentState::default() }
    }
}

/// The state of each observation's agent. A softmax Q-learner may inherit an ε-greedy one's table.
fn split_state(saved: &AgentState, game: &ExtendedGame) -> Result<Vec<AgentState>> {
    let (shape, feasible_messages) = (game.structure.shape, &game.structure.feasible_messages);
    let (observation_count, message_count) = (shape.observation_count, shape.message_count);
    if saved.values.is_empty() {
        return Ok(vec![AgentState::default(); observation_count]);
    }
    let has_shape = |(part, feasible): (&AgentState, &Vec<u32>)| {
        part.values.len() * observation_count * message_count == saved.values.len() * feasible.len()
    };
    if saved.parts.len() == observation_count
        && saved.parts.iter().zip(feasible_messages).all(has_shape)
    {
        return Ok(saved.parts.clone());
    }
    ensure!(
        saved.values.len() == observation_count * message_count,
        "a sender cannot continue from {} saved values; expected {observation_count} rows of \
         {message_count} messages",
        saved.values.len()
    );
    let select_cells = |(row, feasible): (&[f64], &Vec<u32>)| AgentState {
        values: feasible.iter().map(|&message| row[message as usize]).collect(),
        ..AgentState::default()
    };
    Ok(saved.values.chunks(message_count).zip(feasible_messages).map(select_cells).collect())
}
