import json
import random
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import GAMES, any_legal, make, shuffled
from kabale_env import Episode, Position, read_episodes, write_episodes
from kabale_env.wrappers import RecordEpisodes


def recorded(game, seed, sloppy=False, **options):
    env, rng = RecordEpisodes(make(game, **options), "tester"), random.Random(seed)
    observation, info = env.reset(seed=seed)
    observations = [observation]
    while not info["end"]:
        mask = 1 - info["action_mask"] if sloppy and rng.random() < 0.1 else info["action_mask"]
        observation, *_, info = env.step(any_legal(mask, rng))
        observations.append(observation)
    return env.episodes[0], observations


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("episodes") / "games.jsonl"


@given(
    st.sampled_from(GAMES),
    st.integers(0, 999),
    st.booleans(),
    st.sampled_from([{}, {"draw": 1, "passes": 2}, {"stock": "direct", "stall_limit": 9}]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
@settings(max_examples=30)
def test_a_saved_episode_replays_exactly(path, game, seed, sloppy, options, encoding):
    episode, observations = recorded(game, seed, sloppy, **options)
    write_episodes(path, [episode, episode])
    path.write_text(f"My games\n\n# a note\n{path.read_text('utf-8')}\n", encoding, newline="\r\n")
    assert list(read_episodes(path)) == [episode, episode]
    np.testing.assert_equal([position.observation for position in episode.replay()], observations)


def test_recorded_options_leave_out_the_deals_and_label_open_cards():
    episode, _ = recorded("kabale", 0, deals=[shuffled(1)], open_cards=True)
    assert (episode.options, episode.knows) == ({"draw": 3, "open_cards": True}, "all")
    assert episode.deal == shuffled(1)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"actions": [156, 156, 155]}, r"line 2, step 2: action 155 .* is illegal"),
        ({"actions": [156, 999]}, "line 2, step 1: .* not 999"),
        ({"actions": [156] * 200}, "line 2, step .*: the game is over"),
        ({"won": True, "end": "won"}, "line 2, step .*: the record says"),
        ({"deal": "AC"}, "line 2: a deal has 52 cards"),
        ({"format": 2}, "line 2: episode format 2"),
        ({"env": "Spider-v0"}, "line 2: unknown game"),
        ({"options": {"draw": 2}}, "line 2: draw must be"),
        ({"changes": [{"step": 1, "options": {"draw": 2}}]}, "line 2, step 1: draw must be"),
        ({"agent": None}, "line 2: agent must be given"),
        ({"won": "no"}, "line 2: won should be a valid boolean, not 'no'"),
        ({"actions": [156, True]}, "line 2: actions.1 should be a valid integer, not True"),
        ({"actions": [10**30]}, "line 2: actions.0 should be less than"),
        ({"actions": [-1]}, "line 2, step 0: .* not -1"),
        ({"marks": "undo"}, "line 2: marks should be a valid list"),
        ({"changes": [{"step": 1}]}, "line 2: changes.0.options must be given"),
        ({"changes": [{"step": 9999, "options": {}}]}, "line 2: the step of a change must be"),
        ({"options": {"deal": "AC"}}, "line 2: unknown option 'deal'"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_damaged_episode_is_refused_with_its_line_and_step(path, change, cause):
    line = recorded("klondike", 0)[0].to_json()
    path.write_text(f"{line}\n{json.dumps(json.loads(line) | change)}\n")
    with pytest.raises(ValueError, match=cause):
        list(read_episodes(path))


json_values = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 200) | st.floats() | st.text(max_size=4),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["step", "options", "draw", "game", "0"]), inner, max_size=3
        )
    ),
    max_leaves=5,
)


@given(st.data(), json_values)
@settings(max_examples=300)
def test_any_value_in_any_field_gives_the_game_or_a_clear_error(path, data, value):
    episode, _ = recorded("kabale", 1, stall_limit=4)
    record = json.loads(episode.to_json())
    record[data.draw(st.sampled_from([*record, "notes", "changes", "marks"]))] = value
    path.write_text(json.dumps(record))
    try:
        found = next(read_episodes(path)).actions
    except ValueError as error:
        found = str(error)
    assert found == episode.actions or re.search(r"games\.jsonl, line 1\b", found)


def test_a_line_may_have_keys_of_its_own_and_nulls(path):
    episode, _ = recorded("kabale", 0)
    more = {"experiment": 7, "notes": None, "error": None, "adapter": None}
    path.write_text(json.dumps(json.loads(episode.to_json()) | more))
    assert list(read_episodes(path)) == [episode]


@given(st.sampled_from(GAMES), st.integers(0, 999), st.sets(st.integers(0, 30), max_size=3))
@settings(max_examples=20)
def test_the_last_position_is_that_of_playing_step_by_step(game, seed, changed_at):
    position, rng = Position(game, shuffled(seed)), random.Random(seed)
    episode, total = Episode.starting(position, "tester"), 0
    while not position.end:
        if len(episode.actions) in changed_at:
            options = {"draw": 4 - position.options.draw}
            episode.changes.append({"step": len(episode.actions), "options": options})
            position.change_options(**options)
            if position.end:
                break
        episode.actions.append(any_legal(position.mask, rng))
        total += position.step(episode.actions[-1])[1]
    last, rewards = episode.played_through()
    assert rewards == pytest.approx(total)
    for replayed in (last, list(episode.replay())[-1]):
        np.testing.assert_equal(replayed.observation, position.observation)
        assert replayed.end == position.end


def test_replayed_positions_can_be_kept():
    episode, observations = recorded("klondike", 0)
    np.testing.assert_equal([p.observation for p in list(episode.replay())], observations)


@pytest.mark.slow
def test_whatever_notes_are_written_are_read(path):
    episode, _ = recorded("klondike", 0)
    episode.notes = [{"text": "x" * 200_000}] * len(episode.actions)
    write_episodes(path, [episode])
    assert path.stat().st_size > 17_000_000
    assert list(read_episodes(path)) == [episode]


def test_positions_and_episodes_show_themselves():
    episode, _ = recorded("kabale", 0)
    start = next(episode.replay())
    assert repr(start) == "<Position: Kabale, draw 3; 1 on the foundations, 12 face down; playing>"
    assert f"{episode.end} after {len(episode.actions)} steps" in repr(episode)
    assert start._repr_png_().startswith(b"\x89PNG")
