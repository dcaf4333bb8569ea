//! A [`Real`] that records its operations, to translate generic Rust formulas into C.

use std::cell::RefCell;
use std::fmt::{self, Display};
use std::ops::{Add, Div, Mul, Neg, Sub};

use crate::numeric::math::Real;

/// The body of a C function in static single-assignment form: one operation a statement, so that
/// C evaluates the formula in the order in which Rust does.
#[derive(Default)]
pub(super) struct FunctionBody(RefCell<Vec<String>>);

impl FunctionBody {
    /// Assigns the C expression `code` to a new variable.
    pub fn assign(&self, code: impl Display) -> Expression<'_> {
        let mut statements = self.0.borrow_mut();
        let variable = Expression { body: self, index: statements.len() };
        statements.push(format!("    const double {variable} = {code};\n"));
        variable
    }
}

/// The source of the C function with this `signature` that returns `formula`.
pub(super) fn generate_function(
    signature: &str,
    formula: impl FnOnce(&FunctionBody) -> Expression<'_>,
) -> String {
    let body = FunctionBody::default();
    let result = formula(&body);
    let statements = body.0.borrow().concat();
    format!("__device__ inline double {signature} {{\n{statements}    return {result};\n}}\n")
}

/// A variable of a [`FunctionBody`].
#[derive(Clone, Copy)]
pub(super) struct Expression<'a> {
    body: &'a FunctionBody,
    index: usize,
}

impl Display for Expression<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "v{}", self.index)
    }
}

macro_rules! implement_operators {
    ($($trait:ident $method:ident $symbol:literal),*) => {$(
        impl $trait for Expression<'_> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.body.assign(format_args!("{self} {} {other}", $symbol))
            }
        }

        impl $trait<f64> for Expression<'_> {
            type Output = Self;

            fn $method(self, other: f64) -> Self {
                self.$method(self.broadcast(other))
            }
        }
    )*};
}
implement_operators!(Add add "+", Sub sub "-", Mul mul "*", Div div "/");

impl Neg for Expression<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.body.assign(format_args!("-{self}"))
    }
}

impl Real for Expression<'_> {
    fn max_scalar(self, floor: f64) -> Self {
        let floor = self.broadcast(floor);
        floor.select_if_less(self, self, floor)
    }

    /// `Debug` prints the shortest decimal that reads back as `number`.
    fn broadcast(self, number: f64) -> Self {
        self.body.assign(format_args!("{number:?}"))
    }

    fn select_if_less(self, limit: Self, then: Self, otherwise: Self) -> Self {
        self.body.assign(format_args!("{self} < {limit} ? {then} : {otherwise}"))
    }

    fn low_bits_as_exponent(self) -> Self {
        self.body.assign(format_args!("__longlong_as_double(__double_as_longlong({self}) << 52)"))
    }
}
