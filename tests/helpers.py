import ctypes
import json
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import strategies as st

from kabale_agents.core.playing import play_batch, play_game
from kabale_agents.loading import AgentSource
from kabale_env import Episode, Position, from_text, games
from kabale_env.options import Options
from reference import NAMES

GAMES = list(games.GAMES)
VARIANTS = [*((game, 3) for game in GAMES), ("klondike", 1)]  # those that weights are shipped for
COMMAND = [sys.executable, "-m", "kabale_training"]
LONGEST_WAIT = 300  # seconds, for any process or condition
IS_WINDOWS = sys.platform == "win32"
IS_WINE = IS_WINDOWS and hasattr(ctypes.windll.ntdll, "wine_get_version")
raises_in_torch = pytest.mark.skipif(IS_WINE, reason="an error in torch's C++ crashes Wine")
KILL = signal.SIGTERM if IS_WINDOWS else signal.SIGKILL  # either ends a process with no clean-up
KILLED = 1 if IS_WINDOWS else -signal.SIGKILL  # the exit status after `send_signal(KILL)`


def env_id(game):
    return f"kabale_env:{games.GAMES[game].env_id}"


def make(game, **options):
    return gym.make(env_id(game), **options)


def shuffled(seed):
    return " ".join(random.Random(seed).sample(NAMES, 52))


def any_legal(mask, rng):
    return int(rng.choice(np.flatnonzero(mask)))


def wander(game, seed, steps, **options):
    """A position after some random legal steps, and those steps."""
    position, rng, actions = Position(game, shuffled(seed), **options), random.Random(seed), []
    while len(actions) < steps and not position.end:
        actions.append(any_legal(position.mask, rng))
        position.step(actions[-1])
    return position, actions


def with_unseen_exchanged(position, rng):
    """The position's deal, with the cards that the player has not seen shuffled among them."""
    seen = int(position.states["seen"][0])
    cards = position.deal.split()
    places = [place for place, name in enumerate(cards) if not seen >> NAMES.index(name) & 1]
    for place, name in zip(
        places, rng.sample([cards[p] for p in places], len(places)), strict=True
    ):
        cards[place] = name
    return " ".join(cards)


def python(code, **arguments):
    arguments = {"capture_output": True, "text": True, "timeout": LONGEST_WAIT, **arguments}
    return subprocess.run([sys.executable, "-c", code], **arguments)


class Process(subprocess.Popen):
    """No wait for it lasts for ever."""

    def communicate(self, input=None, timeout=LONGEST_WAIT):
        try:
            return super().communicate(input, timeout)
        except subprocess.TimeoutExpired:
            self.kill()
            raise

    def wait(self, timeout=None):
        return super().wait(timeout or LONGEST_WAIT)


def stop_signals(*names):
    """Parameters for `process.send_signal`. Windows can only end a child, as SIGKILL does."""
    lacking = pytest.mark.skipif(IS_WINDOWS, reason="Windows sends a child no such signal")
    return [
        pytest.param(KILL, id=name)
        if name == "SIGKILL"
        else pytest.param(getattr(signal, name), id=name, marks=lacking)
        for name in names
    ]


def start(line, **arguments):
    """The `kabale` command in a process of its own."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return Process([*COMMAND, *line.split()], **pipes, **arguments)


def wait_for(condition, process):
    deadline = time.monotonic() + LONGEST_WAIT
    while not condition():
        if time.monotonic() > deadline:
            process.kill()
        assert process.poll() is None or condition(), process.communicate()
        time.sleep(0.02)


def count_lines(path):
    return len(Path(path).read_bytes().splitlines()) if Path(path).exists() else 0


def read_results(path, *left_out):
    """The results of a --json file, without the times and whatever is `left_out`."""
    results = json.loads(Path(path).read_text("utf-8"))["results"]
    left_out = ("seconds", "seconds_per_game", *left_out)
    return [{key: value for key, value in r.items() if key not in left_out} for r in results]


@st.composite
def games_with_options(draw):
    game = draw(st.sampled_from(GAMES))
    options = {name: draw(st.booleans()) for name in ("prune", "memory", "open_cards")}
    options |= draw(st.sampled_from([{}, {"stock": "direct"}, {"passes": 1}, {"passes": 4}]))
    options |= {"draw": draw(st.sampled_from([1, 3])), "stall_limit": draw(st.integers(1, 127))}
    options["reward"] = draw(st.sampled_from(games.GAMES[game].rewards))
    if games.GAMES[game].has_option("auto_win"):
        options["auto_win"] = draw(st.booleans())
    return game, options


def typed(game, lines, **options):
    """A position from lines joined by `;`. The cards that they leave out lie unseen in the hand."""
    text = lines.replace(";", "\n")
    for unseen in range(36):
        try:
            observation = from_text(
                game, text if "hand:" in text else f"{text}\nhand:{' ??' * unseen}"
            )
        except ValueError as error:
            if "too few" not in str(error) or "hand:" in text:
                raise
        else:
            return Position.sample(game, observation, 0, **options)
    raise AssertionError


def made(agent, game, **options):
    """An agent of any shape as the one kind that plays."""
    return AgentSource.find(agent, game).make({"draw": 3, **options})


def episode_of(agent, game, deal, label="", seed=0, **options):
    """One game with its notes, as it is read back from a file."""
    position = Position(game, deal, **options)
    start = Episode.starting(position, label)
    played = play_game(made(agent, game, **options), position, seed, with_notes=True)
    assert played.failure is None, played.failure
    return Episode.from_record(json.loads(played.episode(start).to_json()))


def batch_of(agent, game, deals, seeds=None, **options):
    """The games of an agent, or of a name, played in one batch."""
    agent = made(agent, game, **options) if isinstance(agent, str) else agent
    rules = games.GAMES[game]
    return play_batch(
        agent, rules, Options.checked(rules, options), deals, seeds or range(len(deals))
    )


def win_rate(played):
    return np.mean([game.won for game in played])
