//! The CUDA backend: the ε-greedy sender against the Bayesian receiver, with one thread for each run.
//!
//! `kernel.cu` is the schedule. Its arithmetic is generated from the agents' generic Rust functions
//! and compiled at run time without fused multiply-add, so it gives the bytes of the CPU. The driver
//! and NVRTC are loaded on first use, and nothing else in the crate needs them.
#![allow(unsafe_code)]

mod batch;
mod compiler;
mod expression;
mod gpu;
#[cfg(test)]
mod host;
mod layout;
mod source;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use self::batch::CudaBatch;
use self::layout::{BatchData, RunState, Shape};
use super::{Backend, Batch, RunInput, SharingKey, scalar};
use crate::cheap_talk::Receiver;
use crate::cheap_talk::experiment::TimedPhase;
use crate::{Error, Result, ensure};

/// The largest number of states or messages. The shared memory of a block sets this limit.
const MAX_DIMENSION: usize = 101;
/// The maximum size of the value tables of one batch.
const MAX_BATCH_BYTES: f64 = (256 << 20) as f64;

/// The kernel, compiled for one [`Shape`].
trait Kernel: Send + Sync {
    /// Copies `data` to the memory that the kernel works on.
    fn upload(&self, data: BatchData) -> Result<Box<dyn DeviceMemory>>;
}

/// A [`BatchData`] in the memory that the kernel works on.
trait DeviceMemory {
    /// Simulates `periods`, and copies the new state of every run to `runs`.
    fn launch(
        &mut self,
        periods: Range<u64>,
        tries_proof: bool,
        runs: &mut [RunState],
    ) -> Result<()>;

    /// Copies all of [`BatchData::policies`].
    fn download_policies(&self) -> Result<Vec<u8>>;

    /// Copies the `range` of [`BatchData::tables`].
    fn download_tables(&self, range: Range<usize>) -> Result<Vec<f64>>;
}

pub(super) struct CudaBackend {
    name: &'static str,
    compile_kernel: fn(Shape) -> Result<Arc<dyn Kernel>>,
    /// The kernels that have passed [`verify_kernel`].
    kernels: Mutex<BTreeMap<Shape, Arc<dyn Kernel>>>,
}

pub(super) static CUDA_BACKEND: CudaBackend = CudaBackend::new("cuda", gpu::compile_kernel);
/// Runs the same source on the CPU, compiled as C++.
#[cfg(test)]
pub(super) static HOST_BACKEND: CudaBackend = CudaBackend::new("cuda_host", host::compile_kernel);

impl CudaBackend {
    const fn new(name: &'static str, compile_kernel: fn(Shape) -> Result<Arc<dyn Kernel>>) -> Self {
        Self { name, compile_kernel, kernels: Mutex::new(BTreeMap::new()) }
    }

    /// The kernel for `runs`. It is compiled and verified on first use.
    fn get_kernel(&self, runs: &[RunInput]) -> Result<Arc<dyn Kernel>> {
        // A forked child has none of the driver's threads, and may have inherited a locked mutex.
        static OWNER_PROCESS: OnceLock<u32> = OnceLock::new();
        ensure!(
            *OWNER_PROCESS.get_or_init(std::process::id) == std::process::id(),
            "device is 'cuda' in a process that was forked from one that used CUDA; start the \
             process with multiprocessing's 'spawn' method"
        );
        let shape = Shape::new(&runs[0].context.phase);
        let mut kernels = self.kernels.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(kernel) = kernels.get(&shape) {
            return Ok(kernel.clone());
        }
        let kernel = (self.compile_kernel)(shape)?;
        verify_kernel(&*kernel, runs)?;
        kernels.insert(shape, kernel.clone());
        Ok(kernel)
    }
}

/// Fails unless `kernel` gives the bytes of the scalar backend for a short sample of `runs`.
fn verify_kernel(kernel: &dyn Kernel, runs: &[RunInput]) -> Result<()> {
    const SAMPLE_SIZE: usize = 32;
    const PERIOD_COUNT: u64 = 3000;
    let sample: Vec<_> = runs.iter().copied().step_by(runs.len().div_ceil(SAMPLE_SIZE)).collect();
    let end = runs[0].checkpoint.statistics.period_count + PERIOD_COUNT;
    let mut actual = CudaBatch::new(kernel, &sample)?;
    actual.run_periods(end)?;
    for (index, &input) in sample.iter().enumerate() {
        let mut expected = scalar::load_run(input)?;
        expected.run_periods(end)?;
        ensure!(
            actual.save_agents(index)? == expected.save_agents(0)?
                && actual.get_statistics(index) == expected.get_statistics(0),
            "device is 'cuda', and the GPU's result for run {} differs from the CPU's after \
             {PERIOD_COUNT} periods; use device='cpu'",
            input.run_number
        );
    }
    Ok(())
}

/// The first feature of `phase` that the kernel does not implement.
fn find_unsupported_feature(phase: &TimedPhase) -> Option<&'static str> {
    if let Some(name) = phase.game.extension_name() {
        return Some(name);
    }
    let Some((learner, _)) = phase.sender.as_epsilon_greedy() else {
        return Some("a sender other than a QLearner with EpsilonGreedy");
    };
    let (experiment, shape) = (phase.experiment, Shape::new(phase));
    let features = [
        (
            !matches!(phase.receiver, Receiver::Bayesian { every: 1 }),
            "a receiver other than BayesianReceiver(every=1)",
        ),
        (!phase.game.is_quadratic(), "a game without real actions and quadratic loss"),
        (
            shape.state_count.max(shape.message_count) > MAX_DIMENSION,
            "more than 101 states or messages",
        ),
        (learner.discount != 0.0, "discount"),
        (learner.alpha_decay != 0.0, "alpha_decay"),
        (phase.has_expected_dynamics(), "expected dynamics"),
        (experiment.payoff_window.is_some(), "payoff_window"),
        (experiment.partition_shares_from.is_some(), "partition_shares_from"),
        (experiment.convergence_tolerance.is_some(), "convergence_tolerance"),
    ];
    features.into_iter().find_map(|(is_used, name)| is_used.then_some(name))
}

impl Backend for CudaBackend {
    fn name(&self) -> &'static str {
        self.name
    }

    fn supports(&self, phase: &TimedPhase) -> bool {
        find_unsupported_feature(phase).is_none()
    }

    fn create_unsupported_error(&self, phase: &TimedPhase) -> Error {
        let feature = find_unsupported_feature(phase).unwrap_or_default();
        Error::Invalid(format!(
            "device is 'cuda', which does not support {feature}; use device='cpu'"
        ))
    }

    /// The backend runs only on request.
    fn batch_size_range(&self, phase: &TimedPhase) -> RangeInclusive<usize> {
        usize::MAX..=(MAX_BATCH_BYTES / phase.estimate_table_bytes()[0]) as usize
    }

    fn get_sharing_key<'a>(&self, phase: &TimedPhase<'a>) -> Option<SharingKey<'a>> {
        let Shape { state_count, message_count } = Shape::new(phase);
        Some(SharingKey::Dimensions([state_count, message_count]))
    }

    fn estimate_memory(&self, phase: &TimedPhase) -> f64 {
        2.0 * phase.estimate_table_bytes()[0]
    }

    fn load_batch<'a>(&self, runs: &[RunInput<'a, '_>]) -> Result<Box<dyn Batch + 'a>> {
        Ok(Box::new(CudaBatch::new(&*self.get_kernel(runs)?, runs)?))
    }
}
