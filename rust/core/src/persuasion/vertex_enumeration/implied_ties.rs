//! A cache of proofs that the sender is indifferent between two actions.
//!
//! If the sender's payoffs are a linear function of the receivers', it ties wherever they do, and
//! no floating-point filter can decide that. At such a vertex, the difference of its two payoffs is
//! a linear combination of some tight variables. It is then zero wherever those variables are.

use std::sync::OnceLock;

/// The number of pairs of actions that the table separates. Further pairs share buckets.
const MAX_BUCKET_COUNT: usize = 4096;
/// The limit on the ties in one bucket, which bounds the time of a lookup.
const MAX_BUCKET_LENGTH: usize = 8;

/// The sender is indifferent between `actions` wherever all of `variables` are zero.
struct ImpliedTie {
    actions: [usize; 2],
    variables: Vec<u32>,
    next: Link,
}

type Link = OnceLock<Box<ImpliedTie>>;

/// An append-only hash table that all threads share. Its contents affect speed, never results.
pub(super) struct ImpliedTies {
    action_count: usize,
    buckets: Vec<Link>,
}

impl ImpliedTies {
    pub fn new(action_count: usize) -> Self {
        let bucket_count = action_count.saturating_pow(2).min(MAX_BUCKET_COUNT).next_power_of_two();
        Self { action_count, buckets: (0..bucket_count).map(|_| Link::new()).collect() }
    }

    /// Whether a cached proof for the sorted `actions` has only variables that satisfy `is_zero`.
    #[inline]
    pub fn contains(&self, actions: [usize; 2], is_zero: impl Fn(u32) -> bool) -> bool {
        self.iter_links(actions).filter_map(Link::get).any(|tie| {
            tie.actions == actions && tie.variables.iter().all(|&variable| is_zero(variable))
        })
    }

    /// Caches the variables from `find_variables` for the sorted `actions`, if the bucket has room.
    pub fn insert(&self, actions: [usize; 2], find_variables: impl FnOnce() -> Vec<u32>) {
        if let Some(link) = self.iter_links(actions).find(|link| link.get().is_none()) {
            link.get_or_init(|| {
                Box::new(ImpliedTie { actions, variables: find_variables(), next: Link::new() })
            });
        }
    }

    fn iter_links(&self, [first, second]: [usize; 2]) -> impl Iterator<Item = &Link> {
        let head = &self.buckets[(first * self.action_count + second) & (self.buckets.len() - 1)];
        std::iter::successors(Some(head), |link| Some(&link.get()?.next)).take(MAX_BUCKET_LENGTH)
    }
}
