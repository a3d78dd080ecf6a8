import dataclasses

import av
import gymnasium as gym
import numpy as np
import pytest
from PIL import ImageColor

from helpers import GAMES, env_id, make, shuffled, wander
from kabale_env import Position
from kabale_env.engine.card_names import card_label
from kabale_env.games.layout import CARD_HEIGHT, CARD_WIDTH
from kabale_env.rendering import card_art, render
from kabale_env.rendering.picture import corners, draw_table


@pytest.mark.parametrize("game", GAMES)
def test_frames_are_new_arrays_of_one_size(game):
    env = make(game, render_mode="rgb_array")
    env.reset(seed=0)
    first = env.render()
    kept = first.copy()
    env.step(env.action_space.n - 1)
    second = env.render()
    assert (first.shape, first.dtype) == (second.shape, np.uint8)
    assert (first == kept).all()
    assert (first != second).any()


@pytest.mark.parametrize("face_down", [(-1,) * 6, tuple(range(20, 26))])
def test_the_longest_column_fits(face_down):
    position = Position("klondike", shuffled(0))
    table = position.table()
    long = dataclasses.replace(table, piles=(*table.piles[:6], (*face_down, *range(13))))
    layout = position.game.layout
    lowest = corners(long, layout.places[-1])
    assert len(lowest) == 19
    assert lowest[-1][1] + CARD_HEIGHT < layout.height


def test_kabales_empty_hand_shows_a_dark_green_spot():
    position = Position("kabale", shuffled(0))
    hand = next(place for place in position.game.layout.places if place.spot.kind == "hand")
    centre = hand.x + CARD_WIDTH // 2, hand.y + CARD_HEIGHT // 2
    colours = []
    for _ in range(13):
        colours.append(draw_table(position.table()).getpixel(centre))
        position.step(52)
    assert colours.index(ImageColor.getrgb(card_art.DARK_FELT)) == 12


@pytest.mark.parametrize("game", GAMES)
def test_text_shows_the_open_cards_and_human_prints_it(game, capsys):
    env = make(game, render_mode="ansi")
    env.reset(seed=0)
    text, table = env.render(), env.unwrapped.position.table()
    assert text.count("[##]") == sum(table.face_down)
    assert all(card_label(pile[-1]).replace("10", "T") in text for pile in table.piles)
    make(game, render_mode="human").reset(seed=0)
    assert capsys.readouterr().out.strip() == text


@pytest.mark.parametrize("game", GAMES)
def test_a_direct_game_shows_its_whole_stock_in_order(game):
    position = wander(game, 1, 6, stock="direct")[0]
    table = position.table()
    assert table.waste
    assert table.hand
    text = render(position, "ansi").rpartition("\nwaste  ")[2].replace("hand", "").split()
    assert text == [card_label(card).replace("10", "T") for card in table.waste + table.hand]

    first, second, *rest = table.hand
    exchanged = dataclasses.replace(table, hand=(second, first, *rest))
    assert draw_table(table).tobytes() != draw_table(exchanged).tobytes()
    assert draw_table(table).size == draw_table(dataclasses.replace(table, hand=(), waste=())).size
    turned = [dataclasses.replace(shown, is_direct=False) for shown in (table, exchanged)]
    assert draw_table(turned[0]).tobytes() == draw_table(turned[1]).tobytes()


@pytest.mark.parametrize("is_vector", [False, True])
def test_gymnasium_records_a_video(tmp_path, is_vector):
    if is_vector:
        envs = gym.make_vec(env_id("klondike"), 1, render_mode="rgb_array")
        env, turn = gym.wrappers.vector.RecordVideo(envs, tmp_path / "videos"), [156]
    else:
        single = make("klondike", render_mode="rgb_array")
        env, turn = gym.wrappers.RecordVideo(single, tmp_path / "videos"), 156
    env.reset(seed=0)
    for _ in range(3):
        env.step(turn)
    last = np.squeeze(env.unwrapped.render())
    env.close()
    (path,) = (tmp_path / "videos").glob("*.mp4")
    with av.open(path) as video:
        frames = [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]
    assert len(frames) == 4
    errors = [np.abs(frame.astype(int) - last).mean() for frame in frames]
    assert np.argmin(errors) == 3
