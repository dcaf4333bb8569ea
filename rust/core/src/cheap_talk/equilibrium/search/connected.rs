//! Counts, lists and optimises connected-pool equilibria, by dynamic programming on a graph of pools.

use dashu_base::BitTest;

use super::candidates::PoolSpace;
use super::graph::{PathPool, PoolGraph};
use super::mixing;
use super::profile::Profile;
use super::pure_graph::build_pure_graph;
use super::score::{Objective, PoolScorer};
use crate::cheap_talk::Game;
use crate::cheap_talk::channel::Channel;
use crate::cheap_talk::equilibrium::best_response::{
    ActionRule, LineGame, LineReceiver, Moments, PoolResponse,
};
use crate::cheap_talk::equilibrium::limits::{build_limit_error, check_pool_count};
use crate::cheap_talk::equilibrium::{MessageNoise, OffPath, Pooling};
use crate::numeric::exact::UBig;
use crate::{Error, Result, TaskContext};

/// The connected-pool equilibria of a game, identified by their partitions of the support.
pub struct ConnectedSearch {
    line: LineGame,
    channel: Channel,
    state_count: usize,
    message_count: u32,
    off_path: OffPath,
    limit: u64,
}

/// Connected partitions, concatenated.
pub struct PartitionList {
    /// Partition i has the pools `offsets[i]..offsets[i + 1]`.
    pub offsets: Vec<usize>,
    pub pool_sizes: Vec<u32>,
    /// Whether each pool is measured together with the previous one, whose action it shares.
    pub merges_with_previous: Vec<bool>,
}

impl ConnectedSearch {
    /// Fails, naming the violated condition, if `game` does not satisfy single crossing.
    pub fn new(game: &Game, noise: &MessageNoise, limit: u64) -> Result<Self> {
        Ok(Self {
            line: LineGame::for_connected_pools(game)?,
            channel: Channel::new(noise.level(), game.message_count()),
            state_count: game.state_count(),
            message_count: game.message_count() as u32,
            off_path: noise.off_path(),
            limit,
        })
    }

    /// Whether the count and the list include partitions in which two pools induce one action. With
    /// finitely many actions those would outnumber all others.
    pub fn lists_equal_actions(&self) -> bool {
        !self.has_finite_actions()
    }

    /// Whether pure pools that induce one action are measured as one pool. Under quadratic loss
    /// equal actions are a coincidence, and the paper's benchmark keeps such pools apart.
    pub fn merges_equal_actions(&self) -> bool {
        !matches!(self.line.action_rule, ActionRule::Mean)
    }

    /// Counts the pure equilibria under the default tie rule.
    pub fn count_equilibria(&self, task: &TaskContext) -> Result<UBig> {
        let graph = self.build_listing_graph(task)?;
        let mut word_count = 0;
        let check_memory = |_, count: UBig| {
            word_count += count.bit_len() as u64 / 64;
            if word_count > self.limit {
                let cause = format!("the path counts take {word_count} words of memory");
                return Err(build_limit_error(self.limit, &cause));
            }
            task.check_cancelled().map(|()| count)
        };
        let counts =
            graph.fold([UBig::ZERO, UBig::ONE], |sum, count| *sum += count, check_memory)?;
        Ok(counts[0].clone())
    }

    /// Lists the partitions that [`Self::count_equilibria`] counts.
    pub fn list_partitions(&self, task: &TaskContext) -> Result<PartitionList> {
        let graph = self.build_listing_graph(task)?;
        let counts =
            graph.fold([0.0, 1.0], |sum, count| *sum += count, |_, count: f64| Ok(count))?;
        let (count, limit) = (counts[0].min(f64::MAX), self.limit);
        let row_cost = self.state_count.max(self.message_count as usize);
        if count * row_cost as f64 > limit as f64 {
            return Err(Error::Limit(format!(
                "{count:.1e} equilibria at {row_cost} units each exceed limit={limit}; raise \
                 limit, or use count_equilibria or best_equilibrium"
            )));
        }
        let mut list = PartitionList {
            offsets: vec![0],
            pool_sizes: Vec::new(),
            merges_with_previous: Vec::new(),
        };
        let out_of_memory =
            |_| Error::Limit(format!("{count:.1e} equilibria do not fit in memory"));
        list.offsets.try_reserve(count as usize).map_err(out_of_memory)?;
        // Depth-first traversal. `path` starts with the root, which is not a pool.
        let (mut path, mut stack) = (Vec::new(), vec![(0, 0, 0, false)]);
        while let Some((index, depth, start, is_merged)) = stack.pop() {
            let node = &graph.nodes[index];
            path.truncate(depth);
            path.push((node.end - start, is_merged));
            if node.end == graph.support_size {
                task.check_cancelled()?;
                list.pool_sizes.try_reserve(depth).map_err(out_of_memory)?;
                list.pool_sizes.extend(path[1..].iter().map(|&(size, _)| size));
                list.merges_with_previous.extend(path[1..].iter().map(|&(_, is_merged)| is_merged));
                list.offsets.push(list.pool_sizes.len());
            }
            let can_merge = depth > 0 && self.merges_equal_actions();
            for next in node.successors().filter(|&next| counts[next] > 0.0) {
                let is_merged = can_merge && node.next[0].contains(&(next as u32));
                stack.push((next, depth + 1, node.end, is_merged));
            }
        }
        Ok(list)
    }

    /// Returns equilibria that include a best one. The first is best under the default tie rule.
    ///
    /// With finitely many actions, the others are best over all ties, one for each best response
    /// to an unused message. The objective is summed in floats.
    pub fn find_best_profiles(
        &self,
        objective: Objective,
        mixed: bool,
        task: &TaskContext,
    ) -> Result<Vec<Profile>> {
        if self.channel.exact.pool_weight.is_zero() {
            let pooling = Pooling::connected([(self.state_count as u32, 1)]);
            return Ok(vec![Profile { pooling, action_indices: None }]);
        }
        let default_space = self.build_pool_space();
        let mut spaces = vec![default_space];
        if self.has_finite_actions() {
            let unused_responses = match default_space.unused_response {
                Some(response) => default_space
                    .receiver
                    .list_tied_responses(&response)
                    .into_iter()
                    .map(Some)
                    .collect(),
                None => vec![None],
            };
            let cost = self.line.response_cost() * unused_responses.len() as u64;
            check_pool_count(self.line.support.states.len(), cost, self.limit)?;
            spaces.extend(unused_responses.into_iter().map(|unused_response| PoolSpace {
                unused_response,
                includes_ties: true,
                ..default_space
            }));
        }
        let find_profile = |space| {
            Ok(self.build_profile(space, &self.find_best_path(space, objective, mixed, task)?))
        };
        spaces.into_iter().map(find_profile).collect()
    }

    fn find_best_path(
        &self,
        space: PoolSpace,
        objective: Objective,
        mixed: bool,
        task: &TaskContext,
    ) -> Result<Vec<PathPool>> {
        if !mixed || self.off_path == OffPath::Free {
            return self.find_best_pure_path(space, objective, task);
        }
        if !self.channel.exact.prior_weight.is_zero() {
            let scorer = PoolScorer::new(&space, objective, self.message_count as usize);
            return mixing::find_best_path(space, &scorer, self.limit, task);
        }
        // Without noise, mixing changes no action. Its only use is to leave no message unused.
        let mut path = self.find_best_pure_path(
            PoolSpace { unused_response: None, ..space },
            objective,
            task,
        )?;
        let starts = [0].into_iter().chain(path.iter().map(|pool| pool.end));
        let needs_all_messages = starts.zip(&path).any(|(start, pool)| {
            let response = space.receiver.respond(start as usize..pool.end as usize, 1);
            space.prefers_unused_message(
                &space.receiver.with_action(&response, pool.action_index as usize),
            )
        });
        if needs_all_messages {
            path[0].message_count += self.message_count - path.len() as u32;
        }
        Ok(path)
    }

    fn find_best_pure_path(
        &self,
        space: PoolSpace,
        objective: Objective,
        task: &TaskContext,
    ) -> Result<Vec<PathPool>> {
        let scorer = PoolScorer::new(&space, objective, 1);
        let score = |pool: &PoolResponse, moments: &Moments| scorer.score_pool(pool, moments);
        let graph = build_pure_graph(space, !self.merges_equal_actions(), score, self.limit, task)?;
        let add_score = |node: usize, continuation: f64| Ok(graph.nodes[node].score + continuation);
        let values = graph.fold(
            [f64::NEG_INFINITY, 0.0],
            |best, value| *best = value.max(*best),
            add_score,
        )?;
        let find_best_successor = |&node: &usize| {
            graph.nodes[node].successors().max_by(|&a, &b| values[a].total_cmp(&values[b]))
        };
        let path = std::iter::successors(Some(0), find_best_successor).skip(1);
        Ok(path.map(|node| graph.nodes[node].to_path_pool(1)).collect())
    }

    fn build_profile(&self, space: PoolSpace, path: &[PathPool]) -> Profile {
        // A state of probability zero joins the preceding pool, or the first.
        let support = &self.line.support.states;
        let mut start = 0;
        let pooling = Pooling::connected(path.iter().map(|pool| {
            let end = *support.get(pool.end as usize).unwrap_or(&self.state_count) as u32;
            (end - std::mem::replace(&mut start, end), pool.message_count)
        }));
        let action_indices = space.includes_ties.then(|| {
            let repeat = |pool: &PathPool| {
                std::iter::repeat_n(pool.action_index, pool.message_count as usize)
            };
            let mut indices: Vec<_> = path.iter().flat_map(repeat).collect();
            let unused_action =
                space.unused_response.map_or(indices[0], |response| response.action_index() as u32);
            indices.resize(self.message_count as usize, unused_action);
            indices
        });
        Profile { pooling, action_indices }
    }

    fn has_finite_actions(&self) -> bool {
        matches!(self.line.action_rule, ActionRule::Finite(..))
    }

    /// The pools under the default tie rule.
    fn build_pool_space(&self) -> PoolSpace<'_> {
        let receiver = LineReceiver::new(&self.line, &self.line.support, &self.channel)
            .with_separation_bound();
        let unused_response = (self.off_path == OffPath::Prior).then(|| receiver.respond(0..0, 1));
        PoolSpace {
            receiver,
            message_count: self.message_count,
            unused_response,
            includes_ties: false,
        }
    }

    fn build_listing_graph(&self, task: &TaskContext) -> Result<PoolGraph> {
        build_pure_graph(
            self.build_pool_space(),
            self.lists_equal_actions(),
            |_, _| 0.0,
            self.limit,
            task,
        )
    }
}
