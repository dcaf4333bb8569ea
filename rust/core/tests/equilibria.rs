//! Known answers of equilibrium verification and search, through the crate's public API.

use pyalgotalk_core::cheap_talk::Game;
use pyalgotalk_core::cheap_talk::equilibrium::{
    Checker, Equilibrium, EquilibriumSearch, ExactPolicy, MessageNoise, Objective, OffPath,
    SenderDeviation, find_noise_ranges, to_efg,
};
use pyalgotalk_core::numeric::exact::{IBig, ratio};
use pyalgotalk_core::{Error, Rational, TaskContext};

const LIMIT: u64 = 100_000_000;

/// In state 1 the receiver is indifferent between actions 0 and 1, and the sender prefers 1.
const TIED_GAME: &str =
    r#"{"states": 2, "sender": [[1, 1], [2, 2], [1, 1]], "receiver": [[1, 2], [0, 2], [2, 0]]}"#;

fn parse_game(json: &str) -> Game {
    serde_json::from_str(json).unwrap()
}

fn find_best(game: &Game, level: Rational, objective: Objective, mixed: bool) -> Equilibrium {
    let search =
        EquilibriumSearch { game, noise: &MessageNoise::new(level, None).unwrap(), limit: LIMIT };
    search.find_best(objective, mixed, &TaskContext::default()).unwrap().unwrap()
}

fn find_deviations(game: &Game, messages: &[u32]) -> Vec<SenderDeviation> {
    let rows = messages.iter().map(|&message| vec![(message, Rational::ONE)]).collect();
    let policy = ExactPolicy::new(game, rows, LIMIT).unwrap();
    Checker::new(game, &Rational::ZERO)
        .find_deviations(&policy, LIMIT, &TaskContext::default())
        .unwrap()
}

#[test]
fn full_revelation_is_equilibrium_up_to_noise_one_thirteenth() {
    let game = Game::uniform_quadratic(15, Rational::ZERO).unwrap();
    let policy: Vec<u32> = (0..15).rev().collect();
    let is_equilibrium = |noise: Rational| Checker::new(&game, &noise).is_equilibrium(&policy);
    assert!(is_equilibrium(ratio(1, 13)));
    assert!(!is_equilibrium(ratio(1, 13) + ratio(1, IBig::from(10).pow(45))));

    let ranges =
        find_noise_ranges(&game, &[1; 15], OffPath::Free, &TaskContext::default()).unwrap();
    assert_eq!(ranges.len(), 1);
    assert_eq!(ranges[0].endpoints, [Rational::ZERO.into(), ratio(1, 13).into()]);
    assert_eq!(ranges[0].included, [true, true]);
}

#[test]
fn learned_partition_is_equilibrium_only_without_bias() {
    let policy = [0, 0, 1, 1, 2, 3, 4, 5, 6, 7, 8, 9, 9, 14, 14];
    for (bias, expected) in [(Rational::ZERO, true), (ratio(1, 10), false)] {
        let game = Game::uniform_quadratic(15, bias).unwrap();
        assert_eq!(Checker::new(&game, &ratio(3, 20)).is_equilibrium(&policy), expected);
    }
}

#[test]
fn deviation_has_exact_gain() {
    // State 0 has the ideal action 3/4, so its loss decreases from 9/16 to 1/16.
    let game = Game::uniform_quadratic(2, ratio(3, 4)).unwrap();
    let expected = SenderDeviation { state: 0, message: 1, gain: ratio(1, 2) };
    assert_eq!(find_deviations(&game, &[0, 1]), [expected]);
}

#[test]
fn count_and_list_agree_on_92_connected_equilibria() {
    let game = &Game::uniform_quadratic(15, Rational::ZERO).unwrap();
    let (noise, task) = (&MessageNoise::new(ratio(3, 20), None).unwrap(), &TaskContext::default());
    let search = EquilibriumSearch { game, noise, limit: LIMIT };
    assert_eq!(search.count_equilibria(task).unwrap(), 92u8.into());
    assert_eq!(search.classify_listing().to_string(), "pure connected-pool equilibria");
    let table = search.list_equilibria(task).unwrap();
    assert_eq!((table.pool_counts.len(), table.pool_sizes.iter().sum()), (92, 92u32 * 15));
    assert!(table.measures.is_sorted_by(|a, b| a.information >= b.information));
}

#[test]
fn mixing_is_informative_where_pure_equilibria_babble() {
    let game = Game::uniform_quadratic(15, ratio(1, 10)).unwrap();
    let [pure, mixed] =
        [false, true].map(|mixed| find_best(&game, ratio(3, 20), Objective::Information, mixed));
    assert_eq!(pure.measures.information, Some(0.0));
    assert_eq!(mixed.pooling.message_counts, [1, 1, 2, 1, 8, 1, 1]);
    assert!((mixed.measures.information.unwrap() - 0.409_196_679).abs() < 1e-9);
}

#[test]
fn search_and_check_cover_receiver_ties() {
    let game = parse_game(TIED_GAME);
    let best = find_best(&game, Rational::ZERO, Objective::ReceiverPayoff, false);
    assert_eq!((best.pooling.policy, best.actions), (vec![0, 1], vec![2.0, 0.0]));
    assert_eq!((best.measures.sender_payoff, best.measures.receiver_payoff), (1.0, 2.0));
    assert_eq!(find_deviations(&game, &[0, 1]), []);
    assert!(!Checker::new(&game, &Rational::ZERO).is_equilibrium(&[0, 1]));
}

#[test]
fn efg_has_terminal_node_for_each_state_message_and_action() {
    let (game, noise) = (parse_game(TIED_GAME), MessageNoise::new(Rational::ZERO, None).unwrap());
    let export = |limit| to_efg(&game, &noise, None, limit, &TaskContext::default());
    assert_eq!(export(12).unwrap().lines().filter(|line| line.starts_with("t ")).count(), 12);
    assert!(matches!(export(11), Err(Error::Limit(_))));
}

#[test]
fn invalid_specification_names_its_field() {
    for (json, expected) in [
        (r#"{"states": 3, "loss": 0}"#, "loss is 0"),
        (r#"{"states": 3, "loss_scale": -1}"#, "loss_scale -1"),
        (r#"{"states": 3, "bias": [0, 1]}"#, "bias has 2 entries"),
    ] {
        let message = serde_json::from_str::<Game>(json).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}
