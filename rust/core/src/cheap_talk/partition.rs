//! The partition of the states that a pure policy induces.

/// The pools of a policy: the sets of positive-probability states that share a message.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Partition {
    /// Each state's pool. Pools are numbered in the order of their lowest states, so this is the
    /// policy relabelled to be monotone wherever some relabelling is. A state of probability zero
    /// repeats the preceding label, or has label 0.
    pub labels: Vec<u32>,
    /// The number of states in each pool.
    pub sizes: Vec<u32>,
    lower_pools: Option<LowerPools>,
}

impl Partition {
    /// The partition of a policy, which gives each state's message, under a prior.
    pub fn from_policy(policy: &[u32], prior: &[f64]) -> Self {
        let mut pools = vec![None; policy.iter().max().map_or(0, |&last| last as usize + 1)];
        let (mut sizes, mut sums, mut pool) = (Vec::new(), Vec::new(), 0);
        let label = |(state, &message): (usize, &u32)| {
            if prior[state] > 0.0 {
                pool = *pools[message as usize].get_or_insert_with(|| {
                    sizes.push(0);
                    sums.push(0);
                    sizes.len() - 1
                });
                sizes[pool] += 1;
                sums[pool] += state;
            }
            pool as u32
        };
        let labels = policy.iter().enumerate().map(label).collect();
        let lower = (0..sizes.len()).filter(|&other| other != pool);
        let lower = lower.map(|pool| (sizes[pool] as usize, sums[pool]));
        Self { lower_pools: LowerPools::new(lower, policy.len()), labels, sizes }
    }

    /// Whether every pool is an interval of states.
    pub fn is_connected(&self) -> bool {
        self.labels.is_sorted()
    }

    /// The size of the highest state's pool.
    pub fn top_pool(&self) -> u32 {
        self.labels.last().map_or(0, |&top| self.sizes[top as usize])
    }

    /// The size of the lowest state's pool.
    pub fn bottom_pool(&self) -> u32 {
        self.sizes.first().copied().unwrap_or(0)
    }

    /// The location of the pools of two or more states other than the top pool, or `None` if there
    /// are none.
    pub fn lower_pools(&self) -> Option<LowerPools> {
        self.lower_pools
    }
}

/// The location of the non-singleton pools other than the top pool.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LowerPools {
    /// The mean rank of their states, from 0 for the lowest state to 1 for the highest.
    pub position: f64,
    /// Whether some pool's mean lies above the mean of all the states outside the top pool.
    pub in_upper_half: bool,
}

impl LowerPools {
    /// Takes each pool's size and the sum of its state indices.
    fn new(
        pools: impl Iterator<Item = (usize, usize)> + Clone,
        state_count: usize,
    ) -> Option<Self> {
        let mut pooled = pools.clone().filter(|&(size, _)| size > 1);
        let add = |a: (usize, usize), b: (usize, usize)| (a.0 + b.0, a.1 + b.1);
        let (lower_count, total) = pools.reduce(add)?;
        let (pooled_count, pooled_total) = pooled.clone().reduce(add)?;
        Some(Self {
            position: pooled_total as f64 / pooled_count as f64 * (1.0 / (state_count - 1) as f64),
            in_upper_half: pooled.any(|(size, sum)| sum * lower_count > total * size),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pools_are_numbered_by_their_lowest_states() {
        let partition = Partition::from_policy(&[4, 0, 2, 2, 1, 1, 1], &[1.0; 7]);
        assert_eq!(partition.labels, [0, 1, 2, 2, 3, 3, 3]);
        assert_eq!((partition.bottom_pool(), partition.top_pool()), (1, 3));
        let lower = partition.lower_pools().unwrap();
        assert!(lower.in_upper_half && (lower.position - 2.5 / 6.0).abs() < 1e-15);
        assert!(
            partition.is_connected()
                && !Partition::from_policy(&[0, 1, 0], &[1.0; 3]).is_connected()
        );
        assert_eq!(Partition::from_policy(&[0, 1, 2, 2], &[1.0; 4]).lower_pools(), None);
    }

    #[test]
    fn zero_probability_states_are_excluded() {
        let partition =
            Partition::from_policy(&[0, 3, 2, 3, 1, 4], &[0.0, 0.25, 0.0, 0.25, 0.5, 0.0]);
        assert_eq!((partition.bottom_pool(), partition.top_pool()), (2, 1));
        assert_eq!(partition.labels, [0, 0, 0, 0, 1, 1]);
        assert_eq!(partition.sizes, [2, 1]);
        assert_eq!(partition.lower_pools().unwrap().position, 0.4);
    }
}
