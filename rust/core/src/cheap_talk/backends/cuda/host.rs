//! Runs the kernel's source on the CPU, compiled as C++, so that tests need no GPU.

use std::ops::Range;
use std::process::Command;
use std::sync::Arc;

use libloading::Library;

use super::layout::{BatchData, Cell, RunState, Shape, StateParameters};
use super::source::generate_source;
use super::{DeviceMemory, Kernel};
use crate::Result;

/// An odd size, so that most batches end in a partial block.
pub(super) const BLOCK_SIZE: usize = 5;

/// The CUDA built-ins. Threads run one after another, so a warp has one lane.
const PRELUDE: &str = "
#include <bit>
#include <cmath>
#define __device__
#define __global__
#define __shared__ thread_local
#define __launch_bounds__(size)
static thread_local struct { unsigned x; } blockIdx, threadIdx;
static unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
static unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
    return (unsigned __int128)a * b >> 64;
}
static double __longlong_as_double(long long bits) { return std::bit_cast<double>(bits); }
static unsigned __ballot_sync(unsigned, bool) { return 1; }
static bool __any_sync(unsigned, bool predicate) { return predicate; }
static void __syncwarp(unsigned) {}
";

const LAUNCHER: &str = r#"
thread_local double shared_memory[BLOCK_SIZE * (STATE_COUNT + MESSAGE_COUNT) * 17 / 8 + 1];
extern "C" void launch(const Cell* cells, const StateParameters* states, const double* message_values,
                       RunState* runs, u8* policies, double* tables, u32 run_count, u64 start,
                       u64 end, u32 tries_proof) {
    for (blockIdx.x = 0; blockIdx.x * BLOCK_SIZE < run_count; blockIdx.x++)
        for (threadIdx.x = 0; threadIdx.x < BLOCK_SIZE; threadIdx.x++)
            run_periods(cells, states, message_values, runs, policies, tables, run_count, start, end,
                        tries_proof);
}
"#;

type Launcher = unsafe extern "C" fn(
    *const Cell,
    *const StateParameters,
    *const f64,
    *mut RunState,
    *mut u8,
    *mut f64,
    u32,
    u64,
    u64,
    u32,
);

pub(super) fn compile_kernel(shape: Shape) -> Result<Arc<dyn Kernel>> {
    Ok(compile_source(&generate_source(shape, BLOCK_SIZE)))
}

pub(super) fn compile_source(source: &str) -> Arc<dyn Kernel> {
    let directory = tempfile::tempdir().unwrap();
    let (source_path, library_path) =
        (directory.path().join("kernel.cpp"), directory.path().join("kernel.so"));
    std::fs::write(&source_path, [PRELUDE, source, LAUNCHER].concat()).unwrap();
    let mut command = Command::new("c++");
    command.args([
        "-std=c++20",
        "-O1",
        "-ffp-contract=off",
        "-fno-strict-aliasing",
        "-shared",
        "-fPIC",
        "-o",
    ]);
    assert!(command.arg(&library_path).arg(&source_path).status().unwrap().success());
    // SAFETY: the library has no initializers of its own.
    Arc::new(HostKernel(Arc::new(unsafe { Library::new(&library_path) }.unwrap())))
}

struct HostKernel(Arc<Library>);

impl Kernel for HostKernel {
    fn upload(&self, data: BatchData) -> Result<Box<dyn DeviceMemory>> {
        Ok(Box::new(HostMemory { library: self.0.clone(), data }))
    }
}

struct HostMemory {
    library: Arc<Library>,
    data: BatchData,
}

impl DeviceMemory for HostMemory {
    fn launch(
        &mut self,
        periods: Range<u64>,
        tries_proof: bool,
        runs: &mut [RunState],
    ) -> Result<()> {
        let data = &mut self.data;
        // SAFETY: the type matches `LAUNCHER`, and the buffers have the kernel's shape.
        unsafe {
            self.library.get::<Launcher>(b"launch").unwrap()(
                data.cells.as_ptr(),
                data.states.as_ptr(),
                data.message_values.as_ptr(),
                data.runs.as_mut_ptr(),
                data.policies.as_mut_ptr(),
                data.tables.as_mut_ptr(),
                runs.len() as u32,
                periods.start,
                periods.end,
                tries_proof.into(),
            );
        }
        runs.copy_from_slice(&data.runs);
        Ok(())
    }

    fn download_policies(&self) -> Result<Vec<u8>> {
        Ok(self.data.policies.clone())
    }

    fn download_tables(&self, range: Range<usize>) -> Result<Vec<f64>> {
        Ok(self.data.tables[range].to_vec())
    }
}
