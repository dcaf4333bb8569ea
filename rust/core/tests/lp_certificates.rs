//! Tests the `lp` module. Every certificate is checked here from its definition, in rationals.

use pyalgotalk_core::lp::{Certificate, Column, ImplicitProgram, LinearProgram, PrimalSimplex};
use pyalgotalk_core::numeric::exact::{
    IBig, divide_to_float, normalise_to_floats, ratio, to_float,
};
use pyalgotalk_core::numeric::random::Rng;
use pyalgotalk_core::numeric::simd::VectorPath;
use pyalgotalk_core::{Error, Rational, TaskContext};

/// The outcome of a program, without its proof.
#[derive(Debug, PartialEq)]
enum Outcome {
    Optimal(Rational),
    Infeasible,
    Unbounded,
}

/// Builds a program from dense rows, each followed by its right-hand side.
fn build_program(costs: &[i64], equalities: &[&[i64]], inequalities: &[&[i64]]) -> LinearProgram {
    let collect_rhs = |rows: &[&[i64]]| rows.iter().map(|row| row[costs.len()].into()).collect();
    let columns = costs.iter().enumerate().map(|(index, &cost)| {
        Column::from_dense(cost, equalities.iter().chain(inequalities).map(|row| row[index]))
    });
    LinearProgram {
        equality_rhs: collect_rhs(equalities),
        inequality_rhs: collect_rhs(inequalities),
        columns: columns.collect(),
    }
}

/// Asserts that x = `values` is positive on its support, and satisfies the constraints with their
/// right-hand sides multiplied by `rhs_factor`. Returns cᵀx.
fn assert_primal_feasible(
    program: &LinearProgram,
    values: &[(usize, IBig)],
    rhs_factor: &IBig,
) -> IBig {
    assert!(values.is_sorted_by(|a, b| a.0 < b.0));
    assert!(values.iter().all(|(_, value)| *value > IBig::ZERO));
    let mut activities = vec![IBig::ZERO; program.row_count()];
    for (column, value) in values {
        for (row, entry) in &program.columns[*column].entries {
            activities[*row] += entry * value;
        }
    }
    let (equalities, inequalities) = activities.split_at(program.equality_rhs.len());
    assert!(
        equalities.iter().zip(&program.equality_rhs).all(|(lhs, rhs)| *lhs == rhs * rhs_factor)
    );
    assert!(
        inequalities.iter().zip(&program.inequality_rhs).all(|(lhs, rhs)| *lhs <= rhs * rhs_factor)
    );
    values.iter().map(|(column, value)| &program.columns[*column].cost * value).sum()
}

/// Asserts that y = `duals` satisfies Aᵀy ≥ `cost_factor` × c and the sign constraints. Returns bᵀy.
fn assert_dual_feasible(program: &LinearProgram, duals: &[IBig], cost_factor: &IBig) -> IBig {
    assert_eq!(duals.len(), program.row_count());
    assert!(duals[program.equality_rhs.len()..].iter().all(|dual| *dual >= IBig::ZERO));
    for Column { cost, entries } in &program.columns {
        let product: IBig = entries.iter().map(|(row, entry)| entry * &duals[*row]).sum();
        assert!(product >= cost * cost_factor);
    }
    let rhs = program.equality_rhs.iter().chain(&program.inequality_rhs);
    rhs.zip(duals).map(|(rhs, dual)| rhs * dual).sum()
}

fn verify_certificate(program: &LinearProgram, certificate: Certificate) -> Outcome {
    match certificate {
        Certificate::Optimal(optimum) => {
            let (primal_scale, dual_scale) = (optimum.primal_denominator, optimum.dual_denominator);
            assert!(primal_scale > IBig::ZERO && dual_scale > IBig::ZERO);
            let primal = assert_primal_feasible(program, &optimum.primal_values, &primal_scale);
            let dual = assert_dual_feasible(program, &optimum.duals, &dual_scale);
            assert_eq!(ratio(primal, primal_scale), optimum.value);
            assert_eq!(ratio(dual, dual_scale), optimum.value);
            Outcome::Optimal(optimum.value)
        }
        Certificate::Infeasible { multipliers } => {
            assert!(assert_dual_feasible(program, &multipliers, &IBig::ZERO) < IBig::ZERO);
            Outcome::Infeasible
        }
        Certificate::Unbounded { ray } => {
            assert!(assert_primal_feasible(program, &ray, &IBig::ZERO) > IBig::ZERO);
            let mut feasibility = program.clone();
            feasibility.columns.iter_mut().for_each(|column| column.cost = IBig::ZERO);
            assert_eq!(solve_and_verify(&feasibility), Outcome::Optimal(Rational::ZERO));
            Outcome::Unbounded
        }
    }
}

fn solve_and_verify(program: &LinearProgram) -> Outcome {
    verify_certificate(program, program.solve(&TaskContext::default()).unwrap())
}

#[test]
fn inequality_program_has_known_primal_and_dual_solutions() {
    let program = build_program(&[3, 5], &[], &[&[1, 0, 4], &[0, 2, 12], &[3, 2, 18]]);
    assert_eq!(solve_and_verify(&program), Outcome::Optimal(ratio(36, 1)));
    let optimum = program.solve(&TaskContext::default()).unwrap().into_optimum().unwrap();
    let primal = optimum
        .primal_values
        .iter()
        .map(|(_, value)| divide_to_float(value, &optimum.primal_denominator));
    let duals = optimum.duals.iter().map(|dual| divide_to_float(dual, &optimum.dual_denominator));
    assert_eq!(Vec::from_iter(primal), [2.0, 6.0]);
    assert_eq!(Vec::from_iter(duals), [0.0, 1.5, 1.0]);
}

#[test]
fn degenerate_cycling_example_terminates() {
    // Beale's example, on which the textbook pivoting rule cycles, with denominators cleared.
    let rows: [&[i64]; 3] = [&[25, -6000, -4, 900, 0], &[25, -4500, -1, 150, 0], &[0, 0, 1, 0, 1]];
    let program = build_program(&[75, -15000, 2, -600], &[], &rows);
    assert_eq!(solve_and_verify(&program), Outcome::Optimal(ratio(5, 1)));
}

#[test]
fn dependent_equalities_are_redundant_or_infeasible() {
    let consistent = build_program(&[1, 2], &[&[1, 1, 1], &[2, 2, 2]], &[]);
    assert_eq!(solve_and_verify(&consistent), Outcome::Optimal(ratio(2, 1)));
    let inconsistent = build_program(&[1, 2], &[&[1, 1, 1], &[2, 2, 3]], &[]);
    assert_eq!(solve_and_verify(&inconsistent), Outcome::Infeasible);
}

#[test]
fn improving_ray_is_unbounded_only_if_the_program_is_feasible() {
    assert_eq!(solve_and_verify(&build_program(&[1, 0], &[], &[&[1, -1, 1]])), Outcome::Unbounded);
    let infeasible = build_program(&[1, 1], &[], &[&[1, -1, -1], &[-1, 1, -1]]);
    assert_eq!(solve_and_verify(&infeasible), Outcome::Infeasible);
}

#[test]
fn programs_without_rows_or_columns_are_solved() {
    assert_eq!(solve_and_verify(&LinearProgram::default()), Outcome::Optimal(Rational::ZERO));
    assert_eq!(solve_and_verify(&build_program(&[], &[&[1]], &[])), Outcome::Infeasible);
    assert_eq!(solve_and_verify(&build_program(&[-1], &[], &[])), Outcome::Optimal(Rational::ZERO));
    assert_eq!(solve_and_verify(&build_program(&[1], &[], &[])), Outcome::Unbounded);
}

#[test]
fn cost_differences_below_f64_precision_decide_the_optimum() {
    for bit_count in [60, 120, 600] {
        let base = IBig::ONE << bit_count;
        let mut program = build_program(&[1, 3, 2], &[&[1, 1, 1, 1]], &[]);
        program.columns.iter_mut().for_each(|column| column.cost += &base);
        assert_eq!(solve_and_verify(&program), Outcome::Optimal((base + 3u8).into()));
    }
}

#[test]
fn malformed_column_is_an_error_that_names_it() {
    for rows in [vec![1, 0], vec![0, 0], vec![2]] {
        let mut program = build_program(&[1, 1], &[&[1, 1, 1]], &[&[1, 0, 1]]);
        program.columns[1].entries = rows.iter().map(|&row| (row, IBig::ONE)).collect();
        let message = program.solve(&TaskContext::default()).unwrap_err().to_string();
        assert!(
            message.starts_with(&format!("columns[1] has entries in rows {rows:?}")),
            "{message}"
        );
    }
}

#[test]
fn cancelled_task_interrupts_the_solver() {
    let task = TaskContext::default();
    task.cancel();
    assert!(matches!(build_program(&[1], &[&[1, 1]], &[]).solve(&task), Err(Error::Interrupted)));
}

#[test]
fn random_programs_with_mixed_signs_have_valid_certificates() {
    let (mut rng, mut outcome_counts) = (Rng::new(2, 0, 0), [0; 3]);
    for case in 0..1500 {
        let (equality_count, inequality_count, column_count) =
            (case % 3, case / 3 % 5, 1 + case / 15 % 7);
        let mut draw_vector =
            |length| Vec::from_iter((0..length).map(|_| IBig::from(rng.next_below(6)) - 2));
        let costs = draw_vector(column_count);
        let program = LinearProgram {
            equality_rhs: draw_vector(equality_count),
            inequality_rhs: draw_vector(inequality_count),
            columns: (costs.into_iter())
                .map(|cost| {
                    Column::from_dense(cost, draw_vector(equality_count + inequality_count))
                })
                .collect(),
        };
        outcome_counts[match solve_and_verify(&program) {
            Outcome::Optimal(_) => 0,
            Outcome::Infeasible => 1,
            Outcome::Unbounded => 2,
        }] += 1;
    }
    assert!(outcome_counts.iter().all(|&count| count > 100), "{outcome_counts:?}");
}

/// Solves `program` by column generation. `scale` bounds its costs and inequality entries.
fn solve_implicitly(program: &LinearProgram, scale: &IBig) -> Certificate {
    let equality_count = program.equality_rhs.len();
    let approximate_column = |index: usize| {
        let Column { cost, entries } = &program.columns[index];
        let equality_entries = entries.iter().filter(|(row, _)| *row < equality_count);
        let sum = equality_entries.map(|(_, entry)| entry).sum::<IBig>().max(IBig::ONE);
        let scaled_sum = &sum * scale;
        let entries = entries.iter().map(|(row, entry)| {
            (*row, divide_to_float(entry, if *row < equality_count { &sum } else { &scaled_sum }))
        });
        Column { cost: divide_to_float(cost, &scaled_sum), entries: entries.collect() }
    };
    let implicit = ImplicitProgram {
        equality_rhs: program.equality_rhs.clone(),
        inequality_rhs: program.inequality_rhs.clone(),
        column_count: program.columns.len(),
        exact_column: &|index| program.columns[index].clone(),
        approximate_column: &approximate_column,
        cost_scale: scale.clone(),
        inequality_scales: vec![scale.clone(); program.inequality_rhs.len()],
    };
    implicit.solve(&TaskContext::default()).unwrap()
}

#[test]
fn column_generation_agrees_on_ties_near_ties_and_large_coefficients() {
    let (mut rng, mut outcome_counts) = (Rng::new(0, 0, 0), [0; 2]);
    for case in 0..3000 {
        let (equality_count, inequality_count) = (1 + case % 5, case / 5 % 7);
        let extra_bits = [0, 0, 70, 150][case / 35 % 4];
        let mut draw_number = |minimum: i64| {
            let small = IBig::from(rng.next_below(4) as i64 + minimum);
            match extra_bits {
                0 => small,
                70 => (small << 70) + rng.next_below(2),
                _ => small << rng.next_below(150) as usize,
            }
        };
        let equality_rhs =
            (0..equality_count).map(|row| draw_number(i64::from(row == 0))).collect();
        let inequality_rhs = (0..inequality_count).map(|_| draw_number(-1) * (case % 3)).collect();
        let columns = (0..equality_count * 6).map(|index| {
            let mut coefficients = vec![IBig::ZERO; equality_count];
            if case % 2 == 0 && index >= equality_count {
                coefficients.fill_with(|| draw_number(0));
            }
            coefficients[index % equality_count] += 1;
            coefficients.extend((0..inequality_count).map(|_| draw_number(-2)));
            Column::from_dense(draw_number(-1), coefficients)
        });
        let mut program =
            LinearProgram { equality_rhs, inequality_rhs, columns: columns.collect() };
        if inequality_count > 0 && case % 4 == 1 && extra_bits == 0 {
            // An epigraph variable, which has no entry in the equality rows.
            let entries = (equality_count..program.row_count()).map(|row| (row, IBig::from(2)));
            program.columns.push(Column { cost: IBig::ONE, entries: entries.collect() });
        }
        let expected = solve_and_verify(&program);
        let certificate = solve_implicitly(&program, &(IBig::from(4) << extra_bits));
        assert_eq!(verify_certificate(&program, certificate), expected, "case {case}");
        outcome_counts[usize::from(expected == Outcome::Infeasible)] += 1;
    }
    assert!(outcome_counts.iter().all(|&count| count > 300), "{outcome_counts:?}");
}

#[test]
fn warm_started_primal_simplex_matches_the_exact_value_on_every_simd_path() {
    let (mut rng, level) = (Rng::new(1, 0, 0), TaskContext::default().vector_path.level);
    for rhs in [[1u64, 1, 1, 1], [1, 1 << 20, 1 << 20, 1 << 19], [1, 1 << 50, 7, 0], [0, 0, 1, 0]] {
        let mut draw_entry = |column: usize, row: usize| match column {
            0..4 => u64::from(column == row),
            _ => rng.next_below(4) + u64::from(column % 4 == row),
        };
        let columns: Vec<_> = (0..60)
            .map(|column| [0, 1, 2, 3].map(|row| IBig::from(draw_entry(column, row))))
            .collect();
        let matrix: Vec<_> =
            columns.iter().flat_map(|column| normalise_to_floats(column)).collect();
        let (equality_rhs, rhs_sum) =
            (rhs.map(IBig::from).to_vec(), rhs.iter().sum::<u64>() as f64);
        let float_rhs = normalise_to_floats(&equality_rhs);
        let mut simplex = PrimalSimplex::new(&float_rhs, &matrix);
        for max_cost in [2, 1000].into_iter().cycle().take(60) {
            let costs: Vec<_> = columns.iter().map(|_| rng.next_below(max_cost) as f64).collect();
            let previous = simplex.clone();
            simplex.maximize(&costs, level);
            assert!(!simplex.maximize(&costs, level));
            for path in VectorPath::available() {
                let mut other = previous.clone();
                other.maximize(&costs, path.level);
                assert!(other.solution().eq(simplex.solution()), "{}", path.name);
            }
            let exact_columns = columns.iter().zip(&costs).map(|(column, &cost)| {
                Column::from_dense(column.iter().sum::<IBig>() * cost as u64, column.clone())
            });
            let program = LinearProgram {
                equality_rhs: equality_rhs.clone(),
                inequality_rhs: Vec::new(),
                columns: exact_columns.collect(),
            };
            let Outcome::Optimal(exact_value) = solve_and_verify(&program) else {
                panic!("no optimum")
            };
            let actual: f64 = simplex.solution().map(|(column, value)| value * costs[column]).sum();
            assert!((actual - to_float(&exact_value) / rhs_sum).abs() < 1e-8 * max_cost as f64);
            for (row, rhs) in float_rhs.iter().enumerate() {
                let lhs: f64 =
                    simplex.solution().map(|(column, x)| x * matrix[4 * column + row]).sum();
                assert!((lhs - rhs).abs() <= 1e-8 * rhs, "row {row} is {lhs}; expected {rhs}");
            }
        }
        assert!(simplex.clone().set_basis(simplex.basis()));
        for invalid_basis in [&[0, 0, 1, 2][..], &[0, 1, 2, 60], &[0]] {
            assert!(!simplex.set_basis(invalid_basis));
            assert_eq!(simplex.basis(), [0, 1, 2, 3]);
        }
    }
}
