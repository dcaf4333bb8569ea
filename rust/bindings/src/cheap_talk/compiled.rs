//! Registers the machine code that numba compiled for a `CompiledAgent`.

#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::mem::transmute;
use std::num::NonZeroUsize;

use pyalgotalk_core::cheap_talk::agents::compiled::{self, EntryPoints, FRAME_OFFSETS, Program};
use pyo3::prelude::*;

/// `pyalgotalk.cheap_talk._compiler.native.NativeProgram`.
#[derive(FromPyObject)]
pub struct NativeProgram {
    sources: [String; 2],
    parameter_names: Vec<String>,
    all_contexts: bool,
    function_names: [String; 2],
    /// The addresses of the functions of [`EntryPoints`], in order.
    addresses: [NonZeroUsize; 3],
    reads_payoffs: bool,
}

/// Makes the code of `program` available to the specifications that name its sources.
#[pyfunction]
pub fn register_program(program: NativeProgram) {
    type Call = unsafe extern "C" fn(*mut c_void) -> u32;
    type Describe = unsafe extern "C" fn(*mut c_void, *mut u8, usize) -> usize;
    let NativeProgram { sources, parameter_names, all_contexts, addresses, .. } = program;
    // SAFETY: the Python package generates these functions for `FRAME_OFFSETS`, with bounds checks,
    // and keeps them loaded.
    unsafe {
        let entry_points = EntryPoints {
            update_and_compute_policy: transmute::<NonZeroUsize, Call>(addresses[0]),
            compute_policy: transmute::<NonZeroUsize, Call>(addresses[1]),
            describe_exception: transmute::<NonZeroUsize, Describe>(addresses[2]),
            reads_payoffs: program.reads_payoffs,
        };
        let key = Program { sources, parameter_names, all_contexts };
        compiled::register_program(key, entry_points, program.function_names);
    }
}

/// The byte offset of each field of an entry point's frame, and the padding of its arrays.
#[pyfunction]
pub fn get_frame_layout() -> (BTreeMap<&'static str, usize>, usize) {
    (FRAME_OFFSETS.iter().copied().collect(), compiled::PADDING)
}
