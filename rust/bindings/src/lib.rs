//! The module `pyalgotalk._core`. It converts, waits and maps errors, and does nothing else.

mod cheap_talk;
mod convert;
mod equilibrium;
mod errors;
mod exact;
mod game_properties;
mod online;
mod persuasion;
mod protocols;
mod wait;

// The objects that Python holds have not been tried without the GIL.
#[pyo3::pymodule(gil_used = true)]
mod _core {
    #[pymodule_export]
    use crate::{
        cheap_talk::compiled::{get_frame_layout, register_program},
        cheap_talk::likelihood::PlayHistories,
        cheap_talk::{
            TalkGame, find_sweeps, get_parameter_range, measure_policies, simulate_experiment,
            simulate_experiments, trace_run, validate_experiments,
        },
        equilibrium::{
            CoreDeviation, CoreEquilibrium, CoreNoiseRange, EquilibriumColumns, NoisyGame,
        },
        exact::{to_canonical_number, to_fraction},
        game_properties::GameProperties,
        online::arrays::{ActionCountArrays, CommitmentArrays},
        online::live::{EventCounts, PyLiveSender, list_log_operations, seed_event_ids},
        online::simulation::{
            BlockLog, BlockPlan, RegretColumns, replay_online_blocks, replay_online_types,
            simulate_online, validate_online_job,
        },
        online::table::{OnlineTable, SpannerArrays},
        persuasion::solve::{
            assess_scheme, compute_payoff_set, compute_sender_payoffs, enumerate_candidate_masses,
            restore_ties, solve_multi_receiver, solve_persuasion,
        },
        persuasion::{PersuasionGame, draw_persuasion_game, to_integer_weights},
        protocols::{solve_credibility, solve_mean_distribution, solve_mechanism, solve_menu},
        wait::{count_cores, vector_paths},
    };

    #[pymodule_export]
    const MAX_RELATIVE_RESIDUAL: f64 = pyalgotalk_core::cheap_talk::MAX_RELATIVE_RESIDUAL;

    #[pymodule_export]
    #[expect(non_upper_case_globals)]
    const __version__: &str = pyalgotalk_core::VERSION;
}
