//! Assembles the kernel's source: constants, structs, generated formulas and the schedule.

use super::expression::{Expression, FunctionBody, generate_function};
use super::layout::{Cell, RunState, Shape, StateParameters};
use crate::cheap_talk::agents::apply_decay;
use crate::cheap_talk::agents::q_learning::update_value;
use crate::cheap_talk::game::float::{compute_lying_cost, compute_quadratic_payoff};
use crate::cheap_talk::random::{EXPLORATION_HASH, MIN_EPSILON};
use crate::cheap_talk::response::MeanFormula;
use crate::cheap_talk::simulation::proof::{
    MAX_EXACT_NOISE, compute_action_range, compute_payoff_range, compute_value_bounds,
};
use crate::numeric::random::COUNTER_INCREMENT;

/// The C++ source of the kernel for `shape`, in blocks of `block_size` threads.
pub(super) fn generate_source(shape: Shape, block_size: usize) -> String {
    let Shape { state_count, message_count } = shape;
    let row_stride = shape.row_stride();
    let constants = format!(
        "typedef unsigned long long u64;\ntypedef unsigned int u32;\ntypedef unsigned char u8;\n\
         typedef double f64;\n\
         constexpr u32 STATE_COUNT = {state_count}, MESSAGE_COUNT = {message_count};\n\
         constexpr u32 ROW_STRIDE = {row_stride}, BLOCK_SIZE = {block_size};\n\
         constexpr u32 EXPLORATION_HASH = {EXPLORATION_HASH}u;\n\
         constexpr u64 COUNTER_INCREMENT = {COUNTER_INCREMENT}ull;\n\
         constexpr double MIN_EPSILON = {MIN_EPSILON:?}, MAX_EXACT_NOISE = {MAX_EXACT_NOISE:?};\n"
    );
    let structs = [Cell::C_DEFINITION, StateParameters::C_DEFINITION, RunState::C_DEFINITION];
    [&constants, &structs.concat(), &generate_formulas(), include_str!("kernel.cu")].concat()
}

fn generate_formulas() -> String {
    let mut functions = vec![
        generate_function(
            "compute_action(const Cell& cell, double noise, double mass, double deviation)",
            evaluate_action,
        ),
        generate_function(
            "compute_gross_payoff(const Cell& cell, double action, double ideal)",
            |body| evaluate_payoff(body, body.assign("action")),
        ),
        generate_function(
            "compute_lying_cost(const Cell& cell, double message_value, double state_value)",
            |body| {
                let [message, state] =
                    ["message_value", "state_value"].map(|name| body.assign(name));
                compute_lying_cost(message, state, body.assign("cell.lying_cost"))
            },
        ),
        generate_function("update_value(const Cell& cell, double value, double reward)", |body| {
            update_value(body.assign("value"), body.assign("reward"), body.assign("cell.alpha"))
        }),
        generate_function("apply_decay(double rate, double factor)", |body| {
            apply_decay(body.assign("rate"), body.assign("factor"))
        }),
    ];
    for (index, end) in ["lower", "upper"].into_iter().enumerate() {
        let signature = format!("compute_{end}_action(double current, double limit, double slack)");
        functions.push(generate_function(&signature, |body| {
            compute_action_range(body.assign("current"), body.assign("limit"), body.assign("slack"))
                [index]
        }));
        let signature = format!(
            "compute_{end}_bound(const Cell& cell, double value, double lower_action, \
             double upper_action, double ideal, double lying_cost)"
        );
        functions.push(generate_function(&signature, |body| evaluate_value_bounds(body)[index]));
    }
    functions.concat()
}

fn evaluate_action(body: &FunctionBody) -> Expression<'_> {
    let formula = MeanFormula {
        prior_mean: body.assign("cell.prior_mean"),
        span: body.assign("cell.span"),
        deviation_scale: body.assign("cell.deviation_scale"),
        scale_ratio: body.assign("cell.scale_ratio"),
        noise_denominator: body.assign("cell.noise_denominator"),
        rounder: body.assign("cell.rounder"),
        message_count: body.assign("MESSAGE_COUNT"),
    };
    formula.at_noise(body.assign("noise")).evaluate([body.assign("mass"), body.assign("deviation")])
}

fn evaluate_payoff<'a>(body: &'a FunctionBody, action: Expression<'a>) -> Expression<'a> {
    let [ideal, scale, best] =
        ["ideal", "cell.loss_scale", "cell.best_payoff"].map(|name| body.assign(name));
    compute_quadratic_payoff(action, ideal, scale, best)
}

fn evaluate_value_bounds(body: &FunctionBody) -> [Expression<'_>; 2] {
    let actions = ["lower_action", "upper_action"].map(|name| body.assign(name));
    let payoffs = compute_payoff_range(body.assign("ideal"), actions, |action| {
        evaluate_payoff(body, action) - body.assign("lying_cost")
    });
    let [value, alpha, overshoot, min_step] =
        ["value", "cell.alpha", "cell.overshoot", "cell.min_step"].map(|name| body.assign(name));
    compute_value_bounds(value, payoffs, alpha, overshoot, min_step)
}
