"""Single games run in compiled code. They must go as if Python took every step."""

import random
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import games_with_options, made, shuffled
from kabale_agents.core.action_log import ActionLog
from kabale_agents.core.agent import GIVE_UP, legal_action
from kabale_agents.core.direct import DirectMoves
from kabale_agents.core.own import as_agent
from kabale_agents.core.playing import Played, play_batch, play_game
from kabale_env import Position
from kabale_env.deals.streams import seeded_deals
from kabale_env.engine.card_names import deal_line
from kabale_env.engine.shuffle import PLAY
from kabale_env.episodes import ERROR, end_name
from kabale_env.simulation import StepCounter
from kabale_env.support.failures import failure_of


def step_by_step(agent, position, seed):
    """The plain loop, in which `act` is called for every action."""
    position, actions, notes, total, failure = position.copy(), [], [], 0.0, None
    try:
        agent.reset(seed)
        while not position.end:
            answer = agent.act(position.observation, position.mask)
            action = legal_action(position.game, answer, position.mask)
            notes += agent.notes()
            if action == GIVE_UP:
                break
            actions.append(action)
            total += position.step(action)[1]
    except Exception as error:
        failure = failure_of(error)
    end = ERROR if failure else end_name(position.end)
    return Played(end, position.foundation, position.face_down, total, actions, notes, failure)


class Erratic:
    """Plays at random until its `last` decision. It records its arguments, and spoils them."""

    def __init__(self, last, fault):
        self.last, self.fault = last, fault

    def reset(self, seed):
        self.random, self.shown = random.Random(seed), []

    def act(self, observation, mask):
        self.shown.append((observation.dtype, observation.tobytes(), mask.dtype, mask.tobytes()))
        self.scores = {action: self.random.random() for action in np.flatnonzero(mask).tolist()}
        masked = mask.argmin()
        observation[:], mask[:] = 0, True
        if len(self.shown) < self.last:
            return max(self.scores, key=self.scores.get)
        if self.fault == "raises":
            raise RuntimeError("at last")
        return {"gives up": None, "masked": masked, "too large": 999, "no number": 1.0}[self.fault]

    def explain(self):
        return {"scores": self.scores, "value": len(self.shown)}


FAULTS = ["gives up", "raises", "masked", "too large", "no number"]
adapters = st.fixed_dictionaries(
    {
        "prune": st.booleans(),
        "rewinds": st.booleans(),
        "may_stop": st.booleans(),
        "patience": st.sampled_from([2, 100]),
    }
)


@given(
    games_with_options(),
    st.sampled_from(["float32", "int8"]),
    st.none() | adapters | adapters,
    st.integers(0, 999),
    st.sampled_from([1, 7, 9999]),
    st.sampled_from(FAULTS),
)
@settings(max_examples=100)
def test_a_game_goes_as_it_does_step_by_step(rules, dtype, adapter, seed, last, fault):
    game, options = rules[0], rules[1] | {"dtype": dtype}
    if adapter:
        options |= {"memory": True, "stall_limit": 100}
    position, found = Position(game, shuffled(seed), **options), []
    for play in (lambda *given: play_game(*given, with_notes=True), step_by_step):
        player = Erratic(last, fault)
        agent = as_agent(player, game, options)
        agent = DirectMoves(agent, options, **adapter) if adapter else agent
        played = play(agent, position, seed)
        error = played.failure.error if played.failure else None  # the tracebacks differ
        found.append((replace(played, failure=None), error, player.shown, agent.stopped))
    assert found[0] == found[1]


@pytest.mark.parametrize("direct", [False, True])
def test_the_log_holds_every_action_before_the_agent_is_asked(direct):
    """So a process that dies in an agent's call leaves the game up to that call."""
    buffer, logged = bytearray(ActionLog.SIZE), []

    def play(observation, mask):
        logged.append(ActionLog(bytearray(buffer)).actions())
        return mask.argmax() if len(logged) < last else 1 / 0

    play.direct = direct
    agent, position = made(play, "klondike"), Position("klondike", shuffled(0))
    for last in (5, 2):  # noqa: B007
        logged.clear()
        played = play_game(agent, position, 0, log=ActionLog(buffer))
        assert played.failure
        assert logged[-1] == played.actions
        logged.clear()
        assert played.actions == step_by_step(agent, position, 0).actions


@pytest.mark.parametrize("name", ["KlondikeDraw3", "KlondikePlain"])
def test_a_function_plays_many_deals_in_turn_and_simulates_nothing(name):
    agent, deals = made(lambda observation, mask: mask.argmax(), name), seeded_deals(PLAY, 0, 0, 5)
    with StepCounter() as counter:
        played = play_batch(agent, agent.game, agent.options, deals, range(5), with_notes=True)
        play_batch(made("greedy", "klondike"), agent.game, agent.options, deals, range(5))
    assert counter.steps == 0
    assert played == [step_by_step(agent, Position("klondike", deal_line(d)), 0) for d in deals]
    with pytest.raises(ZeroDivisionError):
        play_batch(made(lambda *_: 1 / 0, name), agent.game, agent.options, deals, range(5))


def test_an_adapter_for_another_game_is_refused():
    played = play_game(made("heuristic", "kabale"), Position("klondike", shuffled(0)), 0)
    assert "a kabale observation has 281 numbers" in played.failure.error
