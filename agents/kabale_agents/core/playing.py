"""Playing whole games, one at a time or in batches, with the same results."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from kabale_agents.core.action_log import ActionLog
from kabale_agents.core.agent import GIVE_UP, BatchAgent, Notes, legal_action
from kabale_agents.core.single_game import SingleGame
from kabale_env.batch import Batch
from kabale_env.episodes import ERROR, GAVE_UP, Episode, end_name, scored_return
from kabale_env.games.game import Game
from kabale_env.jit import Array
from kabale_env.notes import RESIGNED, Note
from kabale_env.options import Options
from kabale_env.position import Position
from kabale_env.simulation import uncounted
from kabale_env.support.failures import Failure, failure_of

_LONGEST_ERROR = 500  # characters of an agent's error that an episode keeps


@dataclass
class Played:
    """How one game went. If it was given up, `notes` has one more entry than `actions`."""

    end: str
    foundation: int
    face_down: int
    total: float  # of the rewards
    actions: list[int]
    notes: Notes = field(default_factory=list)
    failure: Failure | None = None

    def outcome(self, game: Game, options: Options) -> tuple[str, int, int, float]:
        earned = scored_return(game.name, options.reward, self.total, len(self.actions))
        return self.end, self.foundation, self.face_down, earned

    @property
    def won(self) -> bool:
        return self.end == "won"

    def episode(self, start: Episode) -> Episode:
        """`start` gives the rules, the deal and the agent's name."""
        notes = [_stored(note) for note in self.notes]
        reason = ""
        if self.end == GAVE_UP and notes:
            last = self.notes[-1] or Note()
            reason = last.reason or RESIGNED
            notes.pop()
            if rest := _stored(replace(last, reason="")):
                notes.append(rest)
        return replace(
            start,
            actions=self.actions,
            notes=notes,
            won=self.won,
            end=self.end,
            reason=reason,
            error=self.failure.error[:_LONGEST_ERROR] if self.failure else "",
        )


def _stored(note: Note | None) -> dict[str, Any] | None:
    """As an episode holds it. A note that says nothing is None."""
    if note is None:
        return None
    return note.as_dict() or None


def agent_seed(game_number: int) -> int:
    """Made from the game's number alone, so it tells nothing about the deals' seed."""
    digest = hashlib.sha256(f"agent {game_number}".encode()).digest()
    return int.from_bytes(digest[:4]) >> 1


def next_action(agent: BatchAgent, position: Position) -> int:
    """The agent's legal action, or GIVE_UP. Anything else raises."""
    answer = agent.act(position.observation, position.mask)
    return legal_action(position.game, answer, position.mask)


def play_game(
    agent: BatchAgent,
    position: Position,
    seed: int,
    with_notes: bool = False,
    on_answer: Callable[[], None] | None = None,
    log: ActionLog | None = None,
) -> Played:
    """Play a copy of `position` to its end. Whatever the agent raises costs it this game alone.

    `on_answer` is called whenever the agent has answered. Each action goes to `log` at once.
    """
    game = SingleGame(position, with_notes, log or ActionLog(), on_answer)
    try:
        game.play(agent, seed)
    except BaseException as error:
        return _result_of(game, failure_of(error))
    return _result_of(game)


def _result_of(game: SingleGame, failure: Failure | None = None) -> Played:
    state = game.states[0]
    return Played(
        end=ERROR if failure else end_name(int(state["end"])),
        foundation=int(state["foundation"]).bit_count(),
        face_down=int(state["face_down"]),
        total=float(game.total[0]),
        actions=game.log.actions(),
        notes=game.notes,
        failure=failure,
    )


def play_batch(
    agent: BatchAgent,
    game: Game,
    options: Options,
    deals: Array,
    seeds: Sequence[int],
    with_notes: bool = False,
    on_answer: Callable[[], None] | None = None,
) -> list[Played]:
    """Play every deal to its end: side by side, or in turn if the agent plays no batches.

    A failure is raised, since in a batch no one game is to blame for it.
    """
    play = _play_in_turn if agent.traits.batch_size == 1 else _play_side_by_side
    return play(agent, game, options, deals, seeds, with_notes, on_answer)


def _play_in_turn(
    agent: BatchAgent,
    game: Game,
    options: Options,
    deals: Array,
    seeds: Sequence[int],
    with_notes: bool,
    on_answer: Callable[[], None] | None,
) -> list[Played]:
    position = Position.from_states(game.name, options, options.new_states(game))
    log = ActionLog()
    results = []
    for deal, seed in zip(deals, seeds, strict=True):
        position.restart(deal)
        single = SingleGame(position, with_notes, log, on_answer)
        single.play(agent, seed)
        results.append(_result_of(single))
    return results


def _play_side_by_side(
    agent: BatchAgent,
    game: Game,
    options: Options,
    deals: Array,
    seeds: Sequence[int],
    with_notes: bool,
    on_answer: Callable[[], None] | None,
) -> list[Played]:
    count = len(deals)
    playing = np.arange(count)
    batch = Batch(game, replace(options, dtype="int8"), count)  # each agent makes its own dtype
    start = batch.begin(playing, deals)
    observations = start.observations
    masks = start.masks
    games = batch.snapshot()
    totals = np.zeros(count)
    history = []  # for each step, the action of each game
    notes: list[Notes] = [[] for _ in deals]

    agent.reset_batch(seeds)
    while len(playing):
        actions = np.full(count, GIVE_UP, np.int16)  # which also makes a game wait
        actions[playing] = agent.act_batch(observations[playing], masks[playing], playing)
        history.append(actions)
        if with_notes:
            for index, note in zip(playing.tolist(), agent.notes(), strict=True):
                notes[index].append(note)
        if on_answer:
            on_answer()
        with uncounted():
            observations, rewards, is_over, _, info = games.step(actions)
        masks = info["action_mask"]
        totals += rewards
        playing = np.flatnonzero((actions != GIVE_UP) & ~is_over)

    return [
        Played(
            end=end_name(int(info["end"][index])),
            foundation=int(info["foundation"][index]),
            face_down=int(info["face_down"][index]),
            total=float(totals[index]),
            actions=actions[actions != GIVE_UP].tolist(),
            notes=notes[index],
        )
        for index, actions in enumerate(np.transpose(history))
    ]
