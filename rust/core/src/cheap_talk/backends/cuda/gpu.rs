//! Runs the kernel on the first visible GPU, through the CUDA driver.

use std::ops::Range;
use std::sync::Arc;

use cudarc::driver::sys::{self, CUdevice_attribute, CUfunction_attribute, CUresult};
use cudarc::driver::{
    CudaContext, CudaFunction, CudaSlice, CudaStream, DriverError, LaunchConfig, PushKernelArg,
};
use cudarc::nvrtc::Ptx;

use super::compiler::compile_source;
use super::layout::{BatchData, Cell, RunState, Shape, StateParameters};
use super::source::generate_source;
use super::{DeviceMemory, Kernel};
use crate::{Error, Result, ensure};

const WARP_SIZE: usize = 32;
/// CUDA 13.0, in the encoding of `cuDriverGetVersion`.
const MIN_DRIVER_VERSION: i32 = 13_000;

impl From<DriverError> for Error {
    fn from(error: DriverError) -> Self {
        match error.0 {
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => Self::Limit(
                "device is 'cuda', and the GPU has too little free memory; use fewer threads, each \
                 of which takes up to 256 MiB, or device='cpu'"
                    .into(),
            ),
            code => Self::Invalid(format!("device is 'cuda', and the driver reports {code:?}")),
        }
    }
}

fn open_device() -> Result<Arc<CudaContext>> {
    // SAFETY: loading the driver runs only its own initializers. Without it, any call would panic.
    ensure!(
        unsafe { sys::is_culib_present() },
        "device is 'cuda', and no NVIDIA driver is installed; use device='cpu'"
    );
    let mut version = 0;
    // SAFETY: the driver writes one integer.
    unsafe { sys::cuDriverGetVersion(&raw mut version) }.result()?;
    ensure!(
        version >= MIN_DRIVER_VERSION,
        "device is 'cuda', and the NVIDIA driver supports CUDA {}; expected 13 or later",
        version / 1000
    );
    let context = CudaContext::new(0)?;
    // SAFETY: every buffer is used on one stream only, so no events are needed to order its uses.
    unsafe { context.disable_event_tracking() };
    Ok(context)
}

pub(super) fn compile_kernel(shape: Shape) -> Result<Arc<dyn Kernel>> {
    let context = open_device()?;
    let max_shared_bytes = context
        .attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
    let block_size = (max_shared_bytes as usize / shape.shared_bytes_per_run()).clamp(1, WARP_SIZE);
    let shared_bytes = (block_size * shape.shared_bytes_per_run()) as u32;
    let compiled =
        compile_source(&generate_source(shape, block_size), context.compute_capability()?)?;
    let function =
        context.load_module(Ptx::from_binary(compiled.cubin))?.load_function("run_periods")?;
    let attribute = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    function.set_attribute(attribute, shared_bytes as i32)?;
    Ok(Arc::new(GpuKernel { context, function, block_size: block_size as u32, shared_bytes }))
}

#[derive(Clone)]
struct GpuKernel {
    context: Arc<CudaContext>,
    function: CudaFunction,
    block_size: u32,
    shared_bytes: u32,
}

impl Kernel for GpuKernel {
    fn upload(&self, data: BatchData) -> Result<Box<dyn DeviceMemory>> {
        let stream = self.context.new_stream()?;
        let memory = GpuMemory {
            kernel: self.clone(),
            cells: stream.clone_htod(&data.cells)?,
            states: stream.clone_htod(&data.states)?,
            message_values: stream.clone_htod(&data.message_values)?,
            runs: stream.clone_htod(&data.runs)?,
            policies: stream.clone_htod(&data.policies)?,
            tables: stream.clone_htod(&data.tables)?,
            stream,
        };
        memory.stream.synchronize()?;
        Ok(Box::new(memory))
    }
}

/// Each batch has a stream, so the launches of different threads overlap.
struct GpuMemory {
    kernel: GpuKernel,
    stream: Arc<CudaStream>,
    cells: CudaSlice<Cell>,
    states: CudaSlice<StateParameters>,
    message_values: CudaSlice<f64>,
    runs: CudaSlice<RunState>,
    policies: CudaSlice<u8>,
    tables: CudaSlice<f64>,
}

impl DeviceMemory for GpuMemory {
    fn launch(
        &mut self,
        periods: Range<u64>,
        tries_proof: bool,
        runs: &mut [RunState],
    ) -> Result<()> {
        let (run_count, tries_proof) = (runs.len() as u32, u32::from(tries_proof));
        let GpuKernel { function, block_size, shared_bytes, .. } = &self.kernel;
        let configuration = LaunchConfig {
            grid_dim: (run_count.div_ceil(*block_size), 1, 1),
            block_dim: (*block_size, 1, 1),
            shared_mem_bytes: *shared_bytes,
        };
        let mut launch = self.stream.launch_builder(function);
        launch.arg(&self.cells).arg(&self.states).arg(&self.message_values);
        launch.arg(&mut self.runs).arg(&mut self.policies).arg(&mut self.tables);
        launch.arg(&run_count).arg(&periods.start).arg(&periods.end).arg(&tries_proof);
        // SAFETY: the arguments match `run_periods` in kernel.cu, and `BatchData::new` gave the
        // buffers the sizes of the shape that the kernel was compiled for.
        unsafe { launch.launch(configuration) }?;
        // A copy that waits in the queue would hold up the launches of other streams.
        self.stream.synchronize()?;
        self.stream.memcpy_dtoh(&self.runs, runs)?;
        Ok(self.stream.synchronize()?)
    }

    fn download_policies(&self) -> Result<Vec<u8>> {
        let policies = self.stream.clone_dtoh(&self.policies)?;
        Ok(self.stream.synchronize().map(|()| policies)?)
    }

    fn download_tables(&self, range: Range<usize>) -> Result<Vec<f64>> {
        let tables = self.stream.clone_dtoh(&self.tables.slice(range))?;
        Ok(self.stream.synchronize().map(|()| tables)?)
    }
}
