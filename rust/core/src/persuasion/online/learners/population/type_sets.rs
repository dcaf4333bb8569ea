//! The distinct sets of types that observed actions identify, and sums over them.

use std::ops::Range;

use crate::persuasion::online::exploration::pack_indicator;
use crate::persuasion::online::reductions::reduce_sum;

/// The indices of the two sets that always exist. Only later sets are informative.
const EMPTY_SET: usize = 0;
pub(super) const FULL_SET: usize = 1;
pub const FIRST_INFORMATIVE_SET: usize = 2;

/// A set of types, delta-encoded against an earlier set. Adjacent posteriors differ in few types,
/// so the weights of all sets take little more than one addition for each type.
#[derive(Clone, Debug)]
struct TypeSet {
    parent_index: usize,
    /// A range of [`TypeSets::deltas`].
    delta_range: Range<usize>,
}

#[derive(Clone, Copy, Debug)]
struct TypeDelta {
    type_index: u32,
    /// 1 if the type is added to the parent set, and −1 if it is removed.
    sign: f64,
}

/// Sets of types, indexed in order of insertion.
#[derive(Clone, Debug)]
pub struct TypeSets {
    sets: Vec<TypeSet>,
    deltas: Vec<TypeDelta>,
    /// The concatenated membership bitsets of `sets`.
    bitsets: Vec<u64>,
}

impl TypeSets {
    pub fn new(type_count: usize) -> Self {
        let create_set = |delta_range| TypeSet { parent_index: EMPTY_SET, delta_range };
        // If every type responds with action 0, actions 1 and 0 select the empty and the full set.
        let responses = vec![0; type_count];
        Self {
            sets: vec![create_set(0..0), create_set(0..type_count)],
            deltas: (0..type_count as u32)
                .map(|type_index| TypeDelta { type_index, sign: 1.0 })
                .collect(),
            bitsets: [1, 0]
                .into_iter()
                .flat_map(|action| pack_indicator(&responses, action))
                .collect(),
        }
    }

    pub fn set_count(&self) -> usize {
        self.sets.len()
    }

    /// Whether the set `set_index` contains the type `type_index`.
    pub(super) fn contains(&self, set_index: usize, type_index: usize) -> bool {
        let word_count = self.bitsets.len() / self.sets.len();
        self.bitsets[set_index * word_count + type_index / 64] >> (type_index % 64) & 1 == 1
    }

    /// The index of the set of types whose entry of `responses` is `action`. A new set's parent is
    /// the nearest in Hamming distance.
    pub fn find_or_insert_set(&mut self, responses: &[u32], action: u32) -> usize {
        let bitset = &pack_indicator(responses, action)[..];
        let compute_distance = |other: &[u64]| -> u32 {
            other.iter().zip(bitset).map(|(a, b)| (a ^ b).count_ones()).sum()
        };
        let (parent_index, parent) = (self.bitsets.chunks_exact(bitset.len()).enumerate())
            .min_by_key(|(_, other)| compute_distance(other))
            .expect("the empty set and the full set always exist");
        if parent == bitset {
            return parent_index;
        }
        let start = self.deltas.len();
        let get_bit = |set: &[u64], index: usize| (set[index / 64] >> (index % 64) & 1) as f64;
        let deltas = (0..64 * bitset.len()).map(|index| TypeDelta {
            type_index: index as u32,
            sign: get_bit(bitset, index) - get_bit(parent, index),
        });
        self.deltas.extend(deltas.filter(|delta| delta.sign != 0.0));
        self.sets.push(TypeSet { parent_index, delta_range: start..self.deltas.len() });
        self.bitsets.extend(bitset);
        self.sets.len() - 1
    }

    /// Sets `totals` to the sum of `weights` over each set, computed from that of its parent.
    #[inline(always)]
    pub fn sum_over_members(&self, weights: &[f64], totals: &mut [f64]) {
        (totals[EMPTY_SET], totals[FULL_SET]) = (0.0, reduce_sum(weights));
        for (index, set) in self.sets.iter().enumerate().skip(FIRST_INFORMATIVE_SET) {
            let deltas = self.deltas[set.delta_range.clone()].iter();
            totals[index] = deltas.fold(totals[set.parent_index], |sum, delta| {
                sum + delta.sign * weights[delta.type_index as usize]
            });
        }
    }

    /// Sets `totals` to the sum of `set_values` over the sets that contain each type. It
    /// overwrites `set_values`.
    #[inline(always)]
    pub(super) fn sum_over_sets(&self, set_values: &mut [f64], totals: &mut [f64]) {
        totals.fill(0.0);
        for (index, set) in self.sets.iter().enumerate().skip(FIRST_INFORMATIVE_SET).rev() {
            let value = set_values[index];
            set_values[set.parent_index] += value;
            for delta in &self.deltas[set.delta_range.clone()] {
                totals[delta.type_index as usize] += delta.sign * value;
            }
        }
        totals.iter_mut().for_each(|total| *total += set_values[FULL_SET]);
    }
}
