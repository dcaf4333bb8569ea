use super::*;
use crate::Rational;
use crate::lp::LinearProgram;
use crate::numeric::exact::ratio;
use crate::numeric::random::Rng;

/// Market segmentation that maximizes buyer surplus. Column (price, buyer) is the mass of a buyer
/// that is offered a price, and each price's block says that the seller prefers no other.
fn build_segmentation_program(values: &[u64], masses: &[u64]) -> LinearProgram {
    let count = values.len();
    let build_column = |price: usize, buyer: usize| {
        let profit = |price: usize| IBig::from(values[price] * u64::from(price <= buyer));
        let mut coefficients = vec![IBig::ZERO; count + count * count];
        coefficients[buyer] = IBig::ONE;
        for other in 0..count {
            coefficients[count + price * count + other] = profit(other) - profit(price);
        }
        Column::from_dense(values[buyer].saturating_sub(values[price]), coefficients)
    };
    LinearProgram {
        equality_rhs: masses.iter().map(|&mass| mass.into()).collect(),
        inequality_rhs: vec![IBig::ZERO; count * count],
        columns: (0..count * count)
            .map(|index| build_column(index / count, index % count))
            .collect(),
    }
}

fn draw_increasing_values(rng: &mut Rng, count: u64) -> Vec<u64> {
    (0..count).map(|index| 3 * index + 1 + rng.next_below(3)).collect()
}

fn solve_by_decomposition(program: &LinearProgram) -> Rational {
    let certificate = solve_program(&ScaledProgram::new(program), &TaskContext::default());
    certificate.unwrap().and_then(Certificate::into_optimum).unwrap().value
}

#[test]
fn buyer_surplus_equals_total_surplus_minus_uniform_price_profit() {
    let mut rng = Rng::new(3, 0, 0);
    for count in 2..20 {
        let values = draw_increasing_values(&mut rng, count);
        let masses: Vec<_> = (0..count).map(|_| 1 + rng.next_below(5)).collect();
        let profits =
            (0..values.len()).map(|price| values[price] * masses[price..].iter().sum::<u64>());
        let surplus: u64 = values.iter().zip(&masses).map(|(value, mass)| value * mass).sum();
        let actual = solve_by_decomposition(&build_segmentation_program(&values, &masses));
        assert_eq!(actual, ratio(surplus - profits.max().unwrap(), 1));
    }
}

#[test]
fn refinement_resolves_cost_differences_below_f64_precision() {
    let mut rng = Rng::new(4, 0, 0);
    for count in 3..16 {
        let values = draw_increasing_values(&mut rng, count);
        let mut program = build_segmentation_program(&values, &vec![1; values.len()]);
        for column in &mut program.columns {
            column.cost = (&column.cost << 70) + rng.next_below(1 << 16);
        }
        let expected = program.solve(&TaskContext::default()).unwrap().into_optimum().unwrap();
        assert_eq!(solve_by_decomposition(&program), expected.value);
    }
}
