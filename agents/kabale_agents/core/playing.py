"""Playing whole games, one at a time or in batches, with the same results."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from kabale_agents.core.agent import GIVE_UP, BatchAgent, legal_action
from kabale_env.batch import Batch
from kabale_env.episodes import ERROR, GAVE_UP, Episode, end_name, scored_return
from kabale_env.games.game import Game
from kabale_env.jit import Array
from kabale_env.notes import RESIGNED, Note
from kabale_env.options import Options
from kabale_env.position import Position
from kabale_env.support.failures import Failure, failure_of


@dataclass
class Played:
    """How one game went. If it was given up, `notes` has one more entry than `actions`."""

    end: str
    foundation: int
    face_down: int
    total: float  # of the rewards
    actions: list[int]
    notes: list[Note | None] = field(default_factory=list)
    failure: Failure | None = None

    def outcome(self, game: Game, options: Options) -> tuple[str, int, int, float]:
        earned = scored_return(game.name, options.reward, self.total, len(self.actions))
        return self.end, self.foundation, self.face_down, earned

    @property
    def won(self) -> bool:
        return self.end == "won"

    def episode(self, start: Episode) -> Episode:
        """`start` gives the rules, the deal and the agent's name."""
        notes, reason = [note.as_dict() or None if note else None for note in self.notes], ""
        if self.end == GAVE_UP and notes:
            last = self.notes[-1] or Note()
            reason, said = last.reason or RESIGNED, replace(last, reason="").as_dict()
            notes[-1:] = [said] if said else []
        error = self.failure.error[:500] if self.failure else ""
        outcome: dict[str, Any] = {"won": self.won, "end": self.end, "reason": reason}
        return replace(start, actions=self.actions, notes=notes, error=error, **outcome)


def agent_seed(game_number: int) -> int:
    """Made from the game's number alone, so it tells nothing about the deals' seed."""
    return int.from_bytes(hashlib.sha256(f"agent {game_number}".encode()).digest()[:4]) >> 1


def next_action(agent: BatchAgent, position: Position) -> int:
    """The agent's legal action, or GIVE_UP. Anything else raises."""
    answer = agent.act(position.observation, position.mask)
    return legal_action(position.game, answer, position.mask)


def play_game(
    agent: BatchAgent,
    position: Position,
    seed: int,
    with_notes: bool = False,
    on_action: Callable[[int], None] = lambda _: None,
) -> Played:
    """Play `position` to its end. Whatever the agent raises costs it this game alone."""
    actions: list[int] = []
    notes: list[Note | None] = []
    total, over, failure = 0.0, False, None
    try:
        agent.reset(seed)
        while not over:
            action = next_action(agent, position)
            notes += agent.notes() if with_notes else []
            if action == GIVE_UP:
                break
            on_action(action)
            actions.append(action)
            _, reward, over, _, _ = position.step(action)
            total += reward
    except BaseException as error:
        failure = failure_of(error)
    end = ERROR if failure else end_name(position.end)
    return Played(end, position.foundation, position.face_down, total, actions, notes, failure)


def play_batch(
    agent: BatchAgent,
    game: Game,
    options: Options,
    deals: Array,
    seeds: Sequence[int],
    with_notes: bool = False,
    on_step: Callable[[], None] = lambda: None,
) -> list[Played]:
    """Play every deal to its end. A failure is raised, since no one game is to blame for it."""
    options = replace(options, dtype="int8")  # a user's agent is given its own dtype anyway
    batch, playing = Batch(game, options, len(deals)), np.arange(len(deals))
    observations, masks, *_ = batch.begin(playing, deals)
    games, totals, history = batch.snapshot(), np.zeros(len(deals)), []
    notes = [list[Note | None]() for _ in deals]
    agent.reset_batch(seeds)
    while len(playing):
        history.append(actions := np.full(len(deals), GIVE_UP, np.int16))
        actions[playing] = agent.act_batch(observations[playing], masks[playing], playing)
        if with_notes:
            for index, note in zip(playing.tolist(), agent.notes(), strict=True):
                notes[index].append(note)
        on_step()
        observations, rewards, is_over, _, info = games.step(actions)
        masks, totals = info["action_mask"], totals + rewards
        playing = np.flatnonzero((actions != GIVE_UP) & ~is_over)
    columns = (info["end"], info["foundation"], info["face_down"], totals)
    return [
        Played(end_name(end), foundation, face_down, total, steps[steps != GIVE_UP].tolist(), said)
        for steps, said, end, foundation, face_down, total in zip(
            np.transpose(history), notes, *(column.tolist() for column in columns), strict=True
        )
    ]
