"""Agents as users write them. The tests name them as `user_agents:name`."""

import os
import random
import signal
import time
from pathlib import Path

import numpy as np


def first_legal(observation, mask):
    return int(np.argmax(mask))


def unseeded(observation, mask):
    return random.choice(np.flatnonzero(mask))


def masked(observation, mask):
    return int(np.argmin(mask))


def gives_up(observation, mask):
    return None


class Explains:
    def __init__(self, game, options):
        self.action = None

    def act(self, observation, mask):
        self.action = first_legal(observation, mask)
        return self.action

    def explain(self):
        return {"scores": {self.action: 0.75}, "value": np.float32(0.25)}


class Raises:
    """In the third step of some games."""

    def __init__(self, game, options):
        pass

    def reset(self, seed):
        self.steps_left = 2 if seed % 2 else -1

    def act(self, observation, mask):
        self.steps_left -= 1
        if self.steps_left == -1:
            raise KeyError("no such plan")
        return first_legal(observation, mask)


class Troubled:
    """Plays like `first_legal`. Files in the folder that TROUBLE names disturb its 60th game."""

    games = 0

    def __init__(self, game, options):
        self.folder = Path(os.environ["TROUBLE"])

    def reset(self, seed):
        with (self.folder / "games").open("a") as log:
            print(seed, file=log)
        Troubled.games += 1
        if Troubled.games < 60:
            return
        while (self.folder / "hang").exists():
            (self.folder / "hanging").touch()
            time.sleep(0.05)
        try:
            (self.folder / "die once").unlink()
        except FileNotFoundError:
            return
        os.kill(os.getpid(), signal.SIGKILL)

    def act(self, observation, mask):
        return first_legal(observation, mask)


def always_dies(observation, mask):
    os.kill(os.getpid(), signal.SIGKILL)
