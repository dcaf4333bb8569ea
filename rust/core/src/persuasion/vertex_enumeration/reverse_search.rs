//! One job of the reverse search: a depth-first traversal of the tree of bases, within a budget.

use fearless_simd::{dispatch, prelude::*};

use super::Posteriors;
use super::edges::RatioTest;
use super::polyhedron::{Basis, Polyhedron};
use super::recorder::VertexRecorder;
use super::signs::SignOracle;
use super::tableau::Tableau;
use crate::{Result, TaskContext};

pub(super) struct JobOutput {
    /// The roots of the subtrees that the job did not visit.
    pub pending_roots: Vec<Basis>,
    pub posteriors: Posteriors,
    /// The number of bases visited.
    pub basis_count: usize,
}

/// An unvisited child, as a pivot on the tableau `path[parent_depth]`.
#[derive(Clone, Copy)]
struct PendingPivot {
    parent_depth: usize,
    row: usize,
    column: usize,
}

/// The buffers of one thread, which are reused across jobs.
#[derive(Default)]
pub(super) struct ReverseSearch {
    /// The ancestor tableaux that have unvisited children, followed by unused ones.
    #[expect(clippy::vec_box, reason = "every step swaps a tableau with `scratch`")]
    path: Vec<Box<Tableau>>,
    pivot_stack: Vec<PendingPivot>,
    scratch: Box<Tableau>,
    ratio_test: RatioTest,
    recorder: VertexRecorder,
}

impl ReverseSearch {
    /// Visits at most `max_bases` bases of the subtrees at `roots`.
    pub fn run_job(
        &mut self,
        roots: Vec<Basis>,
        max_bases: usize,
        polyhedron: &Polyhedron,
        task: &TaskContext,
    ) -> Result<JobOutput> {
        let posteriors = Posteriors::with_capacity(polyhedron.game, max_bases);
        let mut output = JobOutput { pending_roots: roots, posteriors, basis_count: 0 };
        self.pivot_stack.clear();
        dispatch!(task.vector_path.level, simd => {
            while output.basis_count < max_bases
                && let Some(depth) = self.load_next_basis(simd, polyhedron, &mut output.pending_roots)
            {
                task.check_cancelled()?;
                self.visit_basis(simd, polyhedron, depth, &mut output.posteriors);
                output.basis_count += 1;
            }
            for &PendingPivot { parent_depth, row, column } in &self.pivot_stack {
                self.scratch.pivot_from(simd, polyhedron, &self.path[parent_depth], row, column);
                output.pending_roots.push(self.scratch.to_basis(polyhedron));
            }
            Ok(output)
        })
    }

    /// Computes the tableau of the next pending pivot, or else of the last of `roots`. Returns its
    /// index in `path`, or `None` if no basis remains.
    #[inline(always)]
    fn load_next_basis<S: Simd>(
        &mut self,
        simd: S,
        polyhedron: &Polyhedron,
        roots: &mut Vec<Basis>,
    ) -> Option<usize> {
        let next = self.pivot_stack.pop();
        let depth = self.pivot_stack.last().map_or(0, |pivot| pivot.parent_depth + 1);
        if self.path.len() <= depth {
            self.path.push(Box::default());
        }
        match next {
            Some(PendingPivot { parent_depth, row, column }) => {
                self.scratch.pivot_from(simd, polyhedron, &self.path[parent_depth], row, column);
                std::mem::swap(&mut self.scratch, &mut self.path[depth]);
            }
            None => self.path[depth].rebuild(simd, polyhedron, &roots.pop()?, &mut self.scratch),
        }
        self.path[depth].update_error_bounds(simd, polyhedron, &mut self.scratch);
        Some(depth)
    }

    /// Records the vertex of `path[depth]` and pushes its children on `pivot_stack`.
    #[inline(always)]
    fn visit_basis<S: Simd>(
        &mut self,
        simd: S,
        polyhedron: &Polyhedron,
        depth: usize,
        posteriors: &mut Posteriors,
    ) {
        let signs = SignOracle::new(polyhedron, &self.path[depth]);
        self.ratio_test.update_bounds(signs.tableau);
        self.recorder.record_vertex(simd, &signs, &self.ratio_test.lower_bounds, posteriors);
        self.ratio_test.visit_ascending_edges(
            simd,
            &signs,
            #[inline(always)]
            |row, column, is_child| {
                // Pushing and then truncating avoids an unpredictable branch.
                self.pivot_stack.push(PendingPivot { parent_depth: depth, row, column });
                self.pivot_stack.truncate(self.pivot_stack.len() - usize::from(!is_child));
            },
        );
    }
}
