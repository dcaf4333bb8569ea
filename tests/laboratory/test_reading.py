"""`PlayData` and `files.read_play` read tables as laboratories export them."""

import pickle
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from pyalgotalk import InputError, files
from pyalgotalk import cheap_talk as ct

GAME = ct.games.cai_wang()
REAL_GAME = ct.Game(range(1, 8), bias=2)
COLUMNS = ["subject", "round", "state", "message", "action"]
ROWS = [(1, 1, 3, 5, 4), (1, 2, 9, 9, 7), (2, 1, 1, 5, 5), (2, 2, 5, 7, 6)]
OTREE_HEADER = (
    "participant.id_in_session,participant.code,participant.label,player.id_in_group,player.role,"
    "player.payoff,player.message,player.guess,player.timed_out,group.id_in_subsession,"
    "group.state,subsession.round_number,session.code,session.config.treatment\n"
)
OTREE_EXPORT = OTREE_HEADER + (
    "1,1e5a,,1,,0,5,,0,1,3,1,s1,high\n"
    "2,bbbb,,2,,0,,4,0,1,3,1,s1,high\n"
    "3,cccc,,1,,0,9,,0,2,7,1,s1,high\n"
    "4,dddd,,2,,0,,0,1,2,7,1,s1,high\n"
    "1,1e5a,,1,,0,7,,0,2,5,2,s1,high\n"
    "2,bbbb,,1,,0,3,,0,1,1,2,s1,high\n"
    "3,cccc,,2,,0,,2,0,1,1,2,s1,high\n"
    "4,dddd,,2,,0,,6,0,2,5,2,s1,high\n"
    "1,1e5a,,1,,0,,,,1,,3,s1,high\n"
    "2,bbbb,,2,,0,,,,1,,3,s1,high\n"
)


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def build_frame(rows=ROWS, **columns):
    frame = pl.DataFrame(rows, COLUMNS, orient="row", strict=False)
    return frame.with_columns(pl.Series(name, cells) for name, cells in columns.items())


def read_text(text, game=GAME, **options):
    Path("lab.csv").write_text(text, "utf-8")
    return files.read_play("lab.csv", game, **options)


def list_plays(data, *names):
    return data.plays.select(names or COLUMNS).rows()


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx", "dta", "pandas"])
def test_every_source_gives_same_plays_in_any_row_order(suffix):
    frame, path = build_frame(ROWS[::-1]).rename({"state": "Secret"}), f"lab.{suffix}"
    if suffix == "pandas":
        data = ct.PlayData(frame.to_pandas(), GAME, columns={"state": "secret"})
    else:
        writers = {
            "csv": frame.write_csv,
            "parquet": frame.write_parquet,
            "xlsx": frame.write_excel,
            "dta": frame.to_pandas().to_stata,
        }
        writers[suffix](path)
        data = files.read_play(path, GAME, columns={"state": "secret"})
    assert list_plays(data) == ROWS


def test_spreadsheet_with_title_semicolons_and_decimal_commas():
    text = (
        "Pilot\n\nSubject;Period;State;Message;Action\nA;1;2;7;3,5\n;;;;\nA;2;1;6;NA\nTotal;;;;\n"
    )
    data = read_text(text, REAL_GAME)
    assert list_plays(data, *COLUMNS, "row") == [("A", 1, 2, 7, 3.5, 4), ("A", 2, 1, 6, None, 6)]
    assert data.excluded.rows() == [(6, "no action"), (7, "empty")]


def test_timeouts_are_counted_and_shown():
    rows = [(1, 1, 3, 0, 4), (1, 2, 9, 9, 0), (2, 1, None, 5, 5), (2, 2, 5, 7, 6)]
    data = ct.PlayData(build_frame(rows), GAME, missing=0)
    assert list_plays(data) == [(1, 2, 9, 9, None), (2, 2, 5, 7, 6)]
    assert data.excluded.rows() == [(0, "no message"), (1, "no action"), (2, "no state")]
    assert repr(data).splitlines() == [
        "PlayData: 2 plays, 2 senders, 1 round",
        "Rows left out: 2 (no state: 1, no message: 1)",
        "Plays without an action, kept as senders' choices: 1",
    ]


def test_missing_value_matches_in_any_notation():
    text = "subject,round,state,message,action\n1,1,1,1,0.00E+00\n1,2,1,1,(99)\n1,3,1,1,0.5\n"
    assert read_text(text, REAL_GAME, missing=[0, -99]).plays["action"].to_list() == [
        None,
        None,
        0.5,
    ]


def test_unlisted_timeout_among_real_actions_is_shown():
    data = ct.PlayData(build_frame([(1, 1, 3, 5, 0.0), (1, 2, 3, 5, 4.25)]), REAL_GAME)
    assert repr(data).endswith("Actions outside the states' range [1, 7]: 1")


def test_otree_export_is_paired_by_group():
    data = read_text(OTREE_EXPORT, columns={"action": "guess", "timeout": "timed_out"}, missing=0)
    assert list_plays(data, "receiver", *COLUMNS) == [
        ("bbbb", "1e5a", 1, 3, 5, 4),
        ("dddd", "1e5a", 2, 5, 7, 6),
        ("cccc", "bbbb", 2, 1, 3, 2),
        ("dddd", "cccc", 1, 7, 9, None),
    ]
    assert (data.session_labels, data.treatment_labels) == (("s1",), ("high",))
    assert data.excluded.rows() == [(5, "no action"), (10, "no state"), (11, "no state")]


def test_timeout_flag_discards_default_answer():
    text = OTREE_EXPORT.replace(",,0,1,2,7", ",,1,1,2,7").replace(",5,,0,1,3", ",5,,True,1,3")
    data = read_text(text, columns={"action": "guess", "timeout": "timed_out"})
    assert data.excluded.rows()[:3] == [(2, "no message"), (3, "no message"), (5, "no action")]


def test_duplicated_role_rows_give_each_receiver_its_history():
    simulated = ct.simulate_play(GAME, ct.QLearner(), subjects=12, rounds=8, sessions=2, seed=0)
    plays = simulated.plays.select("session", "receiver", *COLUMNS)
    senders = plays.drop("receiver").with_columns(role=pl.lit("Player A"))
    receivers = senders.with_columns(subject=plays["receiver"], role=pl.lit("Player B"))
    frame = pl.concat([senders, receivers]).sample(fraction=1, shuffle=True, seed=0)
    data = ct.PlayData(frame, GAME, sender_role="player a")
    for subject in ("subject", "receiver"):
        names = [subject, *COLUMNS[1:]]
        assert_frame_equal(data.plays.select(names).sort(names), plays.select(names).sort(names))


def test_role_rows_are_paired_by_partner_column():
    rows = [(1, 1, 3, 5, None), (2, 1, 9, 9, None), (3, 1, None, 9, 7), (4, 1, None, 5, 4)]
    frame = build_frame(rows, role=["sender"] * 2 + ["receiver"] * 2, partner=[4, 3, 2, 1])
    data = ct.PlayData(frame, GAME, columns={"receiver": "partner"})
    assert list_plays(data, "receiver", *COLUMNS) == [(4, 1, 1, 3, 5, 4), (3, 2, 1, 9, 9, 7)]


def test_sessions_may_reuse_subject_labels():
    frame = pl.concat([build_frame(session=[label] * 4) for label in "ab"])
    assert "4 senders" in repr(ct.PlayData(frame, GAME))


def test_payoff_column_is_not_mistaken_for_receiver():
    data = ct.PlayData(build_frame(receiver_payoff=[1.0] * 4, state_probability=[0.2] * 4), GAME)
    assert "receiver" not in data.plays.columns


def test_where_selects_rows_before_validation():
    frame = build_frame([*ROWS, (3, 1, 2, 2, 2)], bias=[2.0] * 4 + [0.5])
    data = ct.PlayData(frame, GAME, where={"bias": "2"})
    assert (list_plays(data), data.excluded.rows()) == (ROWS, [(4, "not selected")])


def test_recode_maps_names_to_values():
    text = "subject,round,state,message,action\n1,1,1,Beer,walk\n1,2,0,quiche,late\n"
    recode = {"message": {"quiche": 0, "beer": 1}, "action": {"walk": 1, "late": None}}
    data = read_text(text, ct.games.beer_quiche(), recode=recode)
    assert list_plays(data) == [(1, 1, 1, 1, 1), (1, 2, 0, 0, None)]
    assert data.plays["sender_payoff"].to_list() == [3, None]


def test_counted_variables_take_indices_or_rounded_fractions():
    game = ct.Game(4, actions=7)
    by_index = ct.PlayData(build_frame([(1, 1, 1, 3, 5), (1, 2, 3, 2, 0)]), game)
    by_value = ct.PlayData(build_frame([(1, 1, 0.333, 1.0, 5 / 6), (1, 2, 1.0, 0.67, 0.0)]), game)
    assert_frame_equal(by_index.plays, by_value.plays)
    assert by_index.plays["receiver_payoff"].to_list() == pytest.approx([-0.25, -1])


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (build_frame(state=[3, 9, 2, 5]), {}, "in row 2, the game has no state 2; expected one of"),
        (build_frame(action=[4.0, 4.5, 5.0, 6.0]), {}, "in row 1, the game has no action 4.5"),
        (build_frame(message=["5", "9", "late", "7"]), {}, "message in row 2 is 'late'.*missing"),
        (build_frame(round=[1, 2, 2, 2]), {}, "row 3 repeats the subject 2 and the round of row 2"),
        (build_frame(round=[1, None, 1, 2]), {}, "round in row 1 is empty"),
        (build_frame(subject=[1, 1, None, 2]), {}, "no subject in row 2"),
        (build_frame(receiver=[7, 8, 7, 9]), {}, "row 2 repeats the receiver 7"),
        (build_frame(session=["a", None, "a", "a"]), {}, "no session in row 1"),
        (build_frame(role=list("aabb")), {}, "roles are 'a', 'b'; name the sender's"),
        (build_frame(role=list("aabb")), {"sender_role": "c"}, "sender_role is 'c'"),
        (build_frame(role=list("aabb")), {"sender_role": "a"}, "2 receivers' rows, such as row 2"),
        (
            build_frame(role=list("aabb"), group=[1] * 4),
            {"sender_role": "a"},
            "3 in row 0 and 1 in",
        ),
        (build_frame(), {"columns": {"stat": "state"}}, "did you mean 'state'"),
        (build_frame(), {"columns": {"state": "secret"}}, "needs a column 'secret'"),
        (build_frame(), {"where": {"subject": 3}}, "has 3; expected one of 1, 2"),
        (build_frame(), {"missing": [5, 7, 9]}, r"every row is left out \(no message: 4\)"),
        (build_frame().drop("action"), {}, "there is no column 'action'"),
        (build_frame().clear(), {}, "no rows"),
        (pl.DataFrame({"participant.code": ["a"], "talk.1.player.x": [1]}), {}, "wide export"),
    ],
)
def test_invalid_table_raises_with_location(frame, options, message):
    with pytest.raises(InputError, match=message):
        ct.PlayData(frame, GAME, **options)


def test_file_error_names_path_and_line():
    with pytest.raises(InputError, match=r"lab.csv: in line 3, .* no state 7; .* from 0 to 6"):
        read_text("subject,round,state,message,action\n1,1,1,1,0.5\n1,2,7,1,0.5\n", ct.Game(7))


@pytest.mark.parametrize(
    "game",
    [GAME, ct.Game(4, 0.1, 0.5), ct.Game(3, actions=5), ct.games.spence(), ct.games.beer_quiche()],
)
def test_simulated_plays_equal_traces_and_round_trip(game):
    agents = ct.QLearner(), ct.QReceiver()
    data = ct.simulate_play(game, *agents, subjects=3, rounds=30, sessions=2, seed=4)
    result = ct.simulate(game, *agents, runs=3, periods=30, seed=4)
    traces = pl.concat([result.trace(run) for run in range(3)])
    for name in ("sender_payoff", "receiver_payoff"):
        np.testing.assert_allclose(data.plays[name], traces[name], atol=1e-12)
    data.plays.write_csv("lab.csv")
    for copy in (files.read_play("lab.csv", game), pickle.loads(pickle.dumps(data))):
        assert_frame_equal(copy.plays.drop("row"), data.plays.drop("row"))
        assert repr(copy).startswith("PlayData (simulated): 90 plays, 3 senders, 3 receivers")


def test_select_filters_plays():
    data = ct.PlayData(build_frame(treatment=[0.5, 2.0, 0.5, 2.0]), GAME)
    assert list_plays(data.select(treatment="0.5")) == ROWS[::2]
    assert list_plays(data.select(subject=[2], rounds=[2])) == ROWS[3:]
    with pytest.raises(InputError, match=r"treatment is 1; expected one of 0.5, 2"):
        data.select(treatment=1)
