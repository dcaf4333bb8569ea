//! Exact solution of sparse integer systems by Dixon's p-adic lifting.
//!
//! The matrix is factorized once modulo a 62-bit prime p. Each lifting step yields one more base-p
//! digit of the solution, and rational reconstruction recovers the fractions from those digits.

use dashu_base::{BitTest, DivRem, RemEuclid};
use num_modular::{ModularCoreOps, ModularPow, ModularUnaryOps};

use super::{Field, SparseLu};
use crate::numeric::exact::IBig;
use crate::{Result, TaskContext};

/// The odd number from which the search for a prime starts.
const PRIME_SEARCH_START: u64 = 3_141_592_653_589_793_239;

/// A nonsingular square integer matrix A, with its LU factors modulo a prime.
pub(crate) struct DixonSolver<'a> {
    columns: Vec<Vec<(usize, &'a IBig)>>,
    prime: u64,
    factors: SparseLu<Residue>,
}

impl<'a> DixonSolver<'a> {
    /// Factorizes the matrix whose `columns` list (row, entry). Returns `None` if det A is zero
    /// modulo the prime. Each value of `attempt` selects a different prime.
    pub fn new(columns: Vec<Vec<(usize, &'a IBig)>>, attempt: u64) -> Option<Self> {
        let mut candidates = (PRIME_SEARCH_START + (attempt << 20)..).step_by(2);
        let prime = candidates.find(|&number| 2u64.powm(number - 1, &number) == 1)?;
        let residues = columns.iter().map(|column| {
            column.iter().map(|&(row, entry)| (row, Residue::new(entry, prime))).collect()
        });
        let residues: Vec<Vec<_>> = residues.collect();
        let factors = SparseLu::new(&Vec::from_iter(residues.iter().map(Vec::as_slice))).ok()?;
        Some(Self { columns, prime, factors })
    }

    /// Solves Ax = `rhs`. Returns the numerators of x and their positive common denominator.
    pub fn solve(&self, rhs: &[IBig], task: &TaskContext) -> Result<(Vec<IBig>, IBig)> {
        self.lift_solution(rhs, false, task)
    }

    /// Solves Aᵀy = `rhs`. Returns the numerators of y and their positive common denominator.
    pub fn solve_transposed(&self, rhs: &[IBig], task: &TaskContext) -> Result<(Vec<IBig>, IBig)> {
        self.lift_solution(rhs, true, task)
    }

    /// Lifts until a reconstructed solution satisfies the system exactly. Reconstruction is tried
    /// each time the modulus has grown by a quarter of its bit length.
    fn lift_solution(
        &self,
        rhs: &[IBig],
        is_transposed: bool,
        task: &TaskContext,
    ) -> Result<(Vec<IBig>, IBig)> {
        let (mut residual, mut expansion) = (rhs.to_vec(), vec![IBig::ZERO; rhs.len()]);
        let (mut modulus, mut reconstruction_bits) = (IBig::ONE, 0);
        loop {
            task.check_cancelled()?;
            let residues = residual.iter().map(|value| Residue::new(value, self.prime)).collect();
            let digits = match is_transposed {
                true => self.factors.solve_transposed(residues),
                false => self.factors.solve(residues),
            };
            let digits: Vec<_> = digits.iter().map(|digit| IBig::from(digit.value)).collect();
            self.subtract_product(&mut residual, &digits, is_transposed);
            residual.iter_mut().for_each(|value| *value /= self.prime);
            expansion.iter_mut().zip(digits).for_each(|(sum, digit)| *sum += digit * &modulus);
            modulus *= self.prime;
            if modulus.bit_len() <= reconstruction_bits {
                continue;
            }
            reconstruction_bits = modulus.bit_len() * 5 / 4;
            if let Some((numerators, denominator)) = reconstruct_rationals(&expansion, &modulus) {
                let mut errors: Vec<_> = rhs.iter().map(|value| value * &denominator).collect();
                self.subtract_product(&mut errors, &numerators, is_transposed);
                if errors.iter().all(IBig::is_zero) {
                    return Ok((numerators, denominator));
                }
            }
        }
    }

    /// `output -= A × vector`, or `output -= Aᵀ × vector` if `is_transposed`.
    fn subtract_product(&self, output: &mut [IBig], vector: &[IBig], is_transposed: bool) {
        for (column, entries) in self.columns.iter().enumerate() {
            for &(row, entry) in entries {
                let (source, target) = if is_transposed { (row, column) } else { (column, row) };
                if !vector[source].is_zero() {
                    output[target] -= entry * &vector[source];
                }
            }
        }
    }
}

/// Rational reconstruction: numerators and a common denominator whose quotients are congruent to
/// `values`. Returns `None` if the denominator would exceed about the square root of `modulus`.
fn reconstruct_rationals(values: &[IBig], modulus: &IBig) -> Option<(Vec<IBig>, IBig)> {
    let max_bits = modulus.bit_len() / 2 - 4;
    let (mut denominator, mut numerators) = (IBig::ONE, Vec::with_capacity(values.len()));
    let mut denominator_factors = Vec::with_capacity(values.len());
    for value in values {
        // The extended Euclidean algorithm on pairs (remainder, cofactor), stopped at `max_bits`.
        let mut previous = (modulus.clone(), IBig::ZERO);
        let mut current = (value * &denominator % modulus, IBig::ONE);
        while current.0.bit_len() > max_bits {
            let (quotient, remainder) = previous.0.div_rem(&current.0);
            let next = (remainder, previous.1 - quotient * &current.1);
            previous = std::mem::replace(&mut current, next);
        }
        let (remainder, cofactor) = current;
        let sign = cofactor.signum();
        denominator_factors.push(cofactor * &sign);
        numerators.push(remainder * sign);
        denominator *= denominator_factors.last()?;
        if denominator.bit_len() > max_bits {
            return None;
        }
    }
    // Each numerator still lacks the factors of the denominator that were found after it.
    let mut suffix_product = IBig::ONE;
    for (numerator, factor) in numerators.iter_mut().zip(denominator_factors).rev() {
        *numerator *= &suffix_product;
        suffix_product *= factor;
    }
    Some((numerators, denominator))
}

/// An integer modulo `prime`. In the default value, zero, `prime` is unset.
#[derive(Clone, Default)]
struct Residue {
    value: u64,
    prime: u64,
}

impl Residue {
    fn new(value: &IBig, prime: u64) -> Self {
        let value = value.rem_euclid(IBig::from(prime));
        Self { value: value.try_into().expect("a remainder is below the prime"), prime }
    }
}

impl Field for Residue {
    fn is_zero(&self) -> bool {
        self.value == 0
    }

    fn magnitude(&self) -> f64 {
        1.0
    }

    fn multiply(&self, other: &Self) -> Self {
        Self { value: self.value.mulm(other.value, &other.prime), ..*other }
    }

    fn reciprocal(&self) -> Self {
        Self { value: self.value.invm(&self.prime).expect("the modulus is prime"), ..*self }
    }

    fn subtract_product(&mut self, a: &Self, b: &Self) {
        *self = Self { value: self.value.subm(b.multiply(a).value, &a.prime), ..*a };
    }
}
