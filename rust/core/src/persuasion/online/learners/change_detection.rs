//! Bayesian change detection on the action counts at each posterior.

use libm::lgamma;

use crate::persuasion::online::{ActionCountTable, ActionCounts};

/// A change is reported when the log Bayes factor at some posterior exceeds this.
const LOG_BAYES_FACTOR_THRESHOLD: f64 = 12.0;

/// Returns whether the recent actions at some posterior differ in distribution from the earlier
/// ones. As in CUSUM, recent counts that give no evidence of a change are reset.
pub fn detect_change(action_counts: &mut ActionCountTable) -> bool {
    let mut has_changed = false;
    for row in &mut action_counts.rows {
        if row.recent_counts.iter().any(|&count| count > 0) {
            let log_bayes_factor = compute_log_bayes_factor(row);
            has_changed |= log_bayes_factor > LOG_BAYES_FACTOR_THRESHOLD;
            if log_bayes_factor <= 0.0 {
                row.recent_counts.fill(0);
            }
        }
    }
    has_changed
}

/// The log Bayes factor of separate multinomial distributions for the recent and the earlier
/// counts, against a common one. Each distribution has the Jeffreys prior.
fn compute_log_bayes_factor(ActionCounts { counts, recent_counts, .. }: &ActionCounts) -> f64 {
    if counts == recent_counts {
        return 0.0;
    }
    let earlier_counts = counts.iter().zip(recent_counts).map(|(total, recent)| total - recent);
    compute_log_beta(recent_counts.iter().copied()) + compute_log_beta(earlier_counts)
        - compute_log_beta(counts.iter().copied())
        - compute_log_beta(counts.iter().map(|_| 0))
}

/// The logarithm of the multivariate beta function at `counts` + ½.
fn compute_log_beta(counts: impl Iterator<Item = u64> + Clone) -> f64 {
    let concentrations = counts.map(|count| count as f64 + 0.5);
    concentrations.clone().map(lgamma).sum::<f64>() - lgamma(concentrations.sum())
}
