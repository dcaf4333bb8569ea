//! Compiles the kernel with NVRTC.

use std::ffi::{CStr, CString};

use cudarc::nvrtc::{result, sys};

use crate::{Error, Result, ensure};

/// The output of a compilation.
pub(super) struct CompiledKernel {
    /// The virtual assembly, which the tests inspect.
    #[cfg_attr(not(test), expect(dead_code))]
    pub ptx: String,
    /// The machine code. Unlike PTX, it also loads in a driver of an older minor version.
    pub cubin: Vec<u8>,
}

/// Compiles `source` for the compute capability `major`.`minor`, without fused multiply-add.
pub(super) fn compile_source(source: &str, (major, minor): (i32, i32)) -> Result<CompiledKernel> {
    // SAFETY: loading NVRTC runs only its own initializers. Without it, any call below would panic.
    ensure!(
        unsafe { sys::is_culib_present() },
        "device is 'cuda', and NVRTC is not installed; install pyalgotalk's extra 'cuda'"
    );
    let convert_error = |error: result::NvrtcError| {
        Error::Invalid(format!("device is 'cuda', and NVRTC failed: {error}"))
    };
    let source = CString::new(source).expect("the source has no null character");
    let options = [format!("--gpu-architecture=sm_{major}{minor}"), "--fmad=false".into()];
    let program = result::create_program(&source, None).map_err(convert_error)?;
    // SAFETY: `program` and its source stay valid until `destroy_program`. NVRTC returns its texts
    // null-terminated, and `cubin` has the size that NVRTC asks for.
    unsafe {
        let to_text = |text: Vec<_>| CStr::from_ptr(text.as_ptr()).to_string_lossy().into_owned();
        let read_outputs = || {
            let mut size = 0;
            sys::nvrtcGetCUBINSize(program, &raw mut size).result()?;
            let mut cubin = vec![0u8; size];
            sys::nvrtcGetCUBIN(program, cubin.as_mut_ptr().cast()).result()?;
            Ok(CompiledKernel { ptx: to_text(result::get_ptx(program)?), cubin })
        };
        let outcome = match result::compile_program(program, &options) {
            Ok(()) => read_outputs().map_err(convert_error),
            Err(error) => Err(Error::Invalid(format!(
                "device is 'cuda', and NVRTC cannot compile for compute capability {major}.{minor}: {}",
                result::get_program_log(program).map_or(error.to_string(), to_text)
            ))),
        };
        result::destroy_program(program).map_err(convert_error)?;
        outcome
    }
}
