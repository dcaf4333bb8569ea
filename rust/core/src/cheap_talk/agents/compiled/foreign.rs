//! The C interface of a compiled agent: its argument frame, its entry points and their registry.

#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::mem::offset_of;
use std::ops::Range;
use std::ptr::null;
use std::sync::{Arc, Mutex, PoisonError};

use crate::cheap_talk::agents::Transition;
use crate::numeric::random::Rng;

/// Everything that determines an agent's machine code.
#[derive(Clone, Eq, Ord, PartialEq, PartialOrd)]
pub struct Program {
    /// The source of `update` and of `compute_policy`.
    pub sources: [String; 2],
    /// In ascending order.
    pub parameter_names: Vec<String>,
    /// Whether a call sees the rows of all observations, and not only of the current one.
    pub all_contexts: bool,
}

/// The machine code of a [`Program`].
///
/// The first two functions take a frame laid out by [`FRAME_OFFSETS`]. They return 1 if `update`
/// raised an exception, 2 if `compute_policy` did, and otherwise 3. The first may instead return 0
/// and clear its output, if the memory is finite and the output is 1 at `pure_choice` and else 0.
#[derive(Clone, Copy)]
pub struct EntryPoints {
    /// Calls `update`, and then `compute_policy`.
    pub update_and_compute_policy: unsafe extern "C" fn(*mut c_void) -> u32,
    /// Calls `compute_policy`.
    pub compute_policy: unsafe extern "C" fn(*mut c_void) -> u32,
    /// Takes the frame of a failed call, a buffer and its length. Writes a UTF-8 description of the
    /// exception, and returns its length.
    pub describe_exception: unsafe extern "C" fn(*mut c_void, *mut u8, usize) -> usize,
    /// Whether `update` reads the payoffs of all choices.
    pub reads_payoffs: bool,
}

pub(super) struct NativeCode {
    pub entry_points: EntryPoints,
    /// How an error refers to `update` and to `compute_policy`.
    pub function_names: [String; 2],
}

/// Specifications are compared by their programs, and one program has one behaviour.
impl PartialEq for NativeCode {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// Machine code is never unloaded, so like a symbol table this belongs to the process.
static REGISTRY: Mutex<BTreeMap<Program, Arc<NativeCode>>> = Mutex::new(BTreeMap::new());

/// Makes `entry_points` the code of each specification of `program` that is parsed from now on.
///
/// # Safety
///
/// The functions must remain loaded, be callable from any thread, and access no more of a frame's
/// arrays than its counts and `program` allow.
pub unsafe fn register_program(
    program: Program,
    entry_points: EntryPoints,
    function_names: [String; 2],
) {
    let code = Arc::new(NativeCode { entry_points, function_names });
    REGISTRY.lock().unwrap_or_else(PoisonError::into_inner).insert(program, code);
}

pub(super) fn find_code(program: &Program) -> Option<Arc<NativeCode>> {
    REGISTRY.lock().unwrap_or_else(PoisonError::into_inner).get(program).cloned()
}

/// The arguments of one call. Every field has 8 bytes.
#[repr(C)]
struct Frame {
    slot_count: usize,
    /// The number of observations in a block. It is 1 unless the program sees all contexts.
    block_height: usize,
    choice_count: usize,
    /// [`Caller::memory`], and the distance between two of its blocks.
    memory: *mut f64,
    memory_stride: usize,
    /// [`Caller::output`].
    output: *mut f64,
    /// [`Caller::policy`].
    policy: *const f64,
    parameters: *const f64,
    /// The payoff that each choice would have had. The count is 0 unless the code reads them.
    payoffs: *const f64,
    payoff_count: usize,
    /// The choice that had probability 1 in `context`, or else `choice_count`.
    pure_choice: usize,
    context: usize,
    next_context: usize,
    choice: usize,
    state: usize,
    period: u64,
    reward: f64,
    action: f64,
    /// The functions of a NumPy bit generator whose state is this frame.
    next_uint64: extern "C" fn(&mut Frame) -> u64,
    next_uint32: extern "C" fn(&mut Frame) -> u32,
    next_double: extern "C" fn(&mut Frame) -> f64,
    /// Set by a failed call, for `describe_exception`.
    exception: *const c_void,
    draws: PeriodDraws,
}

macro_rules! list_offsets {
    ($($field:ident)*) => { &[$((stringify!($field), offset_of!(Frame, $field))),*] };
}

/// The name and the byte offset of each field of a frame that compiled code accesses.
pub const FRAME_OFFSETS: &[(&str, usize)] = list_offsets!(
    slot_count block_height choice_count memory memory_stride output policy parameters payoffs
    payoff_count pure_choice context next_context choice state period reward action next_uint64
    next_uint32 next_double exception
);

/// The random stream of one period. It is created at the period's first draw.
struct PeriodDraws {
    /// The key of the run's streams.
    key: u64,
    period: Option<u64>,
    rng: Rng,
}

impl Frame {
    #[inline(always)]
    fn get_rng(&mut self) -> &mut Rng {
        if self.draws.period.replace(self.period) != Some(self.period) {
            self.draws.rng = Rng::new(self.draws.key, self.period, 0);
        }
        &mut self.draws.rng
    }

    extern "C" fn draw_uint64(&mut self) -> u64 {
        self.get_rng().next_u64()
    }

    extern "C" fn draw_uint32(&mut self) -> u32 {
        (self.get_rng().next_u64() >> 32) as u32
    }

    extern "C" fn draw_double(&mut self) -> f64 {
        self.get_rng().next_f64()
    }
}

/// The return value of an entry point.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Status(u32);

impl Status {
    pub const POLICY_UNCHANGED: Self = Self(0);
    pub const UPDATE_RAISED: Self = Self(1);
    pub const POLICY_RAISED: Self = Self(2);
}

/// The memory's blocks and the output are padded with zeros to a multiple of this length, so that
/// compiled code can scan them in unrolled loops.
pub const PADDING: usize = 8;

/// Calls one run's functions, and owns the arrays that they access.
///
/// A *block* is what one call sees: the row of one observation, or with `all_contexts` every row.
pub(super) struct Caller {
    entry_points: EntryPoints,
    frame: Frame,
    observation_count: usize,
    /// By block, slot, row and choice.
    memory: Vec<f64>,
    /// The intended probabilities, by observation and choice.
    policy: Vec<f64>,
    /// What `compute_policy` fills, by row and choice. It must be zero before a call.
    output: Vec<f64>,
    _parameters: Vec<f64>,
}

impl Caller {
    /// `shape` has the numbers of slots, observations and choices. `parameters` has a value for
    /// each parameter of `program`, whose code is `code`.
    pub fn new(
        (program, code): (&Program, &NativeCode),
        [slot_count, observation_count, choice_count]: [usize; 3],
        parameters: Vec<f64>,
        key: u64,
    ) -> Self {
        assert_eq!(parameters.len(), program.parameter_names.len());
        let block_height = if program.all_contexts { observation_count } else { 1 };
        let memory_stride = (slot_count * block_height * choice_count).next_multiple_of(PADDING);
        let mut memory = vec![0.0; observation_count / block_height * memory_stride];
        let mut output = vec![0.0; (block_height * choice_count + 1).next_multiple_of(PADDING)];
        let mut policy = vec![0.0; observation_count * choice_count];
        let frame = Frame {
            slot_count,
            block_height,
            choice_count,
            memory: memory.as_mut_ptr(),
            memory_stride,
            output: output.as_mut_ptr(),
            policy: policy.as_mut_ptr(),
            parameters: parameters.as_ptr(),
            payoffs: null(),
            payoff_count: choice_count * usize::from(code.entry_points.reads_payoffs),
            pure_choice: 0,
            context: 0,
            next_context: 0,
            choice: 0,
            state: 0,
            period: 0,
            reward: 0.0,
            action: 0.0,
            next_uint64: Frame::draw_uint64,
            next_uint32: Frame::draw_uint32,
            next_double: Frame::draw_double,
            exception: null(),
            draws: PeriodDraws { key, period: None, rng: Rng::new(key, 0, 0) },
        };
        let (entry_points, _parameters) = (code.entry_points, parameters);
        Self { entry_points, frame, observation_count, memory, policy, output, _parameters }
    }

    #[inline(always)]
    pub fn reads_payoffs(&self) -> bool {
        self.entry_points.reads_payoffs
    }

    /// The observations of the block that contains `observation`.
    pub fn get_block(&self, observation: usize) -> Range<usize> {
        let first = if self.frame.block_height == 1 { observation } else { 0 };
        first..first + self.frame.block_height
    }

    /// The memory of the block that contains `observation`, with its padding.
    pub fn get_block_memory(&self, observation: usize) -> &[f64] {
        let stride = self.frame.memory_stride;
        &self.memory[self.get_block(observation).start * stride..][..stride]
    }

    fn locate_memory_row(&self, slot: usize, observation: usize) -> Range<usize> {
        let Frame { block_height, choice_count, memory_stride, .. } = self.frame;
        let first = self.get_block(observation).start;
        let row_index = slot * block_height + observation - first;
        let offset = first * memory_stride + row_index * choice_count;
        offset..offset + choice_count
    }

    pub fn get_memory_row(&self, slot: usize, observation: usize) -> &[f64] {
        &self.memory[self.locate_memory_row(slot, observation)]
    }

    pub fn get_memory_row_mut(&mut self, slot: usize, observation: usize) -> &mut [f64] {
        let range = self.locate_memory_row(slot, observation);
        &mut self.memory[range]
    }

    pub fn get_policy_row(&self, observation: usize) -> &[f64] {
        &self.policy[observation * self.frame.choice_count..][..self.frame.choice_count]
    }

    /// Moves the last call's output for `observation` to the policy. Returns whether it differs.
    pub fn commit_output(&mut self, observation: usize) -> bool {
        let length = self.frame.choice_count;
        let row_index = observation - self.get_block(observation).start;
        let output = &mut self.output[row_index * length..][..length];
        let policy = &mut self.policy[observation * length..][..length];
        let mut is_changed = false;
        for (new, old) in output.iter_mut().zip(policy) {
            is_changed |= *new != *old;
            *old = std::mem::take(new);
        }
        is_changed
    }

    /// Calls `compute_policy` for the block that contains `observation`.
    pub fn compute_policy(&mut self, observation: usize) -> Status {
        self.call_function(self.entry_points.compute_policy, observation)
    }

    /// Calls `update`, and then `compute_policy`. `pure_choice` is as in [`Frame::pure_choice`].
    #[inline(always)]
    pub fn update_and_compute_policy(
        &mut self,
        transition: &Transition,
        pure_choice: usize,
    ) -> Status {
        let frame = &mut self.frame;
        assert!(pure_choice <= frame.choice_count);
        frame.payoffs = transition.counterfactual_rewards[..frame.payoff_count].as_ptr();
        (frame.choice, frame.pure_choice) = (transition.choice, pure_choice);
        // No array has this index, so using it is an error.
        frame.next_context = transition.next_observation.unwrap_or(u32::MAX as usize);
        (frame.state, frame.period) = (transition.state, transition.period);
        (frame.reward, frame.action) = (transition.reward, transition.action);
        self.call_function(self.entry_points.update_and_compute_policy, transition.observation)
    }

    #[inline(always)]
    fn call_function(
        &mut self,
        function: unsafe extern "C" fn(*mut c_void) -> u32,
        observation: usize,
    ) -> Status {
        assert!(observation < self.observation_count);
        self.frame.context = observation;
        // SAFETY: the frame's arrays are never reallocated, and have the lengths that it states.
        Status(unsafe { function((&raw mut self.frame).cast()) })
    }

    /// Describes the exception of the last call, which must have failed.
    #[cold]
    pub fn describe_exception(&mut self) -> String {
        let mut buffer = [0; 400];
        let frame = (&raw mut self.frame).cast();
        // SAFETY: the function writes at most `buffer.len()` bytes.
        let length = unsafe {
            (self.entry_points.describe_exception)(frame, buffer.as_mut_ptr(), buffer.len())
        };
        String::from_utf8_lossy(&buffer[..length.min(buffer.len())]).into_owned()
    }
}
