//! Gamma variates, with which the weighted likelihood bootstrap perturbs counts.

use crate::numeric::math::{exp, ln};
use crate::numeric::random::Rng;

/// Samples a gamma variate with this `mean` and the variance `dispersion` × `mean`.
pub fn perturb_count(mean: f64, dispersion: f64, rng: &mut Rng) -> f64 {
    dispersion * sample_gamma(mean / dispersion, rng)
}

/// Samples Gamma(`shape`, 1) by the method of Marsaglia and Tsang.
fn sample_gamma(shape: f64, rng: &mut Rng) -> f64 {
    if shape < 1.0 {
        return sample_gamma(shape + 1.0, rng) * exp(ln(1.0 - rng.next_f64()) / shape);
    }
    let scale = shape - 1.0 / 3.0;
    loop {
        let normal = sample_normal(rng);
        let root = 1.0 + normal / (9.0 * scale).sqrt();
        let (cube, uniform, square) = (root * root * root, rng.next_f64(), normal * normal);
        let passes_squeeze = uniform < 1.0 - 0.0331 * square * square;
        if root > 0.0
            && (passes_squeeze || ln(uniform) < square / 2.0 + scale * (1.0 - cube + ln(cube)))
        {
            return scale * cube;
        }
    }
}

/// Samples the standard normal distribution by Marsaglia's polar method.
fn sample_normal(rng: &mut Rng) -> f64 {
    loop {
        let (x, y) = (2.0 * rng.next_f64() - 1.0, 2.0 * rng.next_f64() - 1.0);
        let squared_radius = x * x + y * y;
        if squared_radius < 1.0 && squared_radius != 0.0 {
            return x * (-2.0 * ln(squared_radius) / squared_radius).sqrt();
        }
    }
}
