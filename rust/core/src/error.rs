//! The crate's error type.

/// The error of any fallible function in this crate.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// An argument is invalid. The message names the parameter, its value and what is expected.
    #[error("{0}")]
    Invalid(String),
    /// A resource limit was exceeded. The message says how to raise it or what to use instead.
    #[error("{0}")]
    Limit(String),
    /// [`TaskContext::cancel`](crate::TaskContext::cancel) was called.
    #[error("the call was interrupted")]
    Interrupted,
    /// A file could not be read or written.
    #[error("{path:?}: {source}")]
    Io {
        /// The file.
        path: std::path::PathBuf,
        /// The operating system's error.
        source: std::io::Error,
    },
    /// A user-supplied agent or learner returned an error.
    #[error(transparent)]
    Callback(Box<dyn std::error::Error + Send + Sync>),
}

/// A `Result` whose error type is [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

/// Returns [`Error::Invalid`] with the formatted message if the condition is false.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let is_satisfied: bool = $condition;
        if !is_satisfied {
            return Err($crate::Error::Invalid(format!($($message)+)));
        }
    };
}
