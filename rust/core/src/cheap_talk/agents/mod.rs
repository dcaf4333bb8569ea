//! The senders and receivers. Each is one file, and sees one run at a time.
//!
//! | Trait | For | Backends |
//! |---|---|---|
//! | `Agent` | Any learner that chooses among finitely many actions, on either side | Scalar |
//! | `TabularRule` | A learner with one value for each observation and action | All |
//! | `MixingRule` | A learner that updates whole rows, and samples from a mixed policy | Scalar |
//! | `ReceiverAgent` | Any receiver | Scalar |
//! | `ResponseRule` | A receiver that keeps beliefs about the state | All |
//!
//! Generic adapters turn the narrower traits into the wider ones, so no rule is written twice.

pub mod bayesian;
pub mod compiled;
pub mod custom;
pub mod empirical;
pub mod ewa;
pub mod exp3;
mod exploration;
mod interface;
mod mixing;
pub mod naive;
pub mod parameters;
pub mod policy_gradient;
mod probability;
pub mod q_learning;
pub(crate) mod receiver;
pub mod regret_matching;
mod sender_view;
mod specification;
pub(crate) mod strategy;
pub mod tabular;
pub mod ucb;
pub mod urn;

pub use exploration::DecayFrom;
pub(crate) use exploration::{ExplorationRate, ExplorationSchedule, apply_decay};
pub use interface::AgentState;
pub(crate) use interface::{Agent, AgentContext, AgentPolicy, Clock, PolicyChange, Transition};
pub(crate) use probability::ChoiceProbability;
pub(crate) use sender_view::{INFEASIBLE_VALUE, SenderView};
pub(crate) use specification::{AgentVisitor, BoxingVisitor, ReceiverVisitor};
pub use specification::{OnActions, Receiver, Sender};
