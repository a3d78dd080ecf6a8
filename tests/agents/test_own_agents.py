"""The ways to name and write an agent of one's own."""

import functools
import json

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from helpers import VARIANTS, batch_of, episode_of, made, shuffled
from kabale_agents import load_agent, with_direct_moves
from kabale_agents.core.playing import play_game
from kabale_agents.loading.names import split_name
from kabale_env import Position
from kabale_env.deals.streams import seeded_deals
from kabale_env.engine.card_names import deal_line
from kabale_env.engine.shuffle import PLAY

values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(",=@a1", max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("k"), inner),
    max_leaves=3,
)


@given(st.dictionaries(st.sampled_from(["a", "b_2", "c"]), values, min_size=1))
def test_any_json_value_is_a_parameter(keys):
    text = ",".join(f"{key}={json.dumps(value)}" for key, value in keys.items())
    assert split_name(f"runs/a@b@{text}") == ("runs/a@b", keys)


def test_any_other_value_is_text():
    keys = {"url": "http://h:1/v1", "words": "a,b", "p": 0.5, "off": False}
    assert split_name("llm@url=http://h:1/v1,words=a,b,p=.5,off=False") == ("llm", keys)


SOURCE = """
import functools

def function(observation, mask, answer=1):
    return answer

class Class:
    def __init__(self, game, options, answer=1):
        assert (game, options) == ("kabale", {"draw": 3})
        self.answer = answer

    def act(self, observation, mask):
        return self.answer

class Bare(Class):
    def __init__(self, answer=1):
        self.answer = answer

def factory(game, options, answer=1):
    return Class(game, options, answer)

def bare_factory(game, answer=1):
    return lambda observation, mask: answer

class _Instance:
    def act(self, observation, mask, answer=1):
        return answer

class OnlyBatches(Class):
    act = property()

    def reset_batch(self, seeds):
        pass

    def act_batch(self, observations, masks, games):
        return [self.answer]

instance = _Instance()
partial_function = functools.partial(function, answer=1)
partial_class = functools.partial(Class, answer=1)
"""
KINDS = (
    "function Class Bare factory bare_factory instance OnlyBatches partial_function partial_class"
)


@pytest.mark.parametrize("name", KINDS.split())
def test_every_kind_of_agent_takes_parameters(folder, name):
    (folder / "sub").mkdir()
    (folder / "sub/kinds.py").write_text(SOURCE)
    answers = [
        load_agent(f"sub/kinds.py:{name}{keys}", "kabale").act(np.zeros(281), np.ones(53, bool))
        for keys in ("@answer=7", "")
    ]
    assert answers == [7, 1]
    with pytest.raises(ValueError, match="unexpected keyword argument 'anwser'"):
        load_agent(f"sub/kinds.py:{name}@anwser=7", "kabale")


@pytest.mark.parametrize("wrap", [np.array, torch.tensor, lambda listed: np.int8(listed[0])])
def test_an_array_of_one_number_is_an_action(wrap):
    agent = load_agent(lambda observation, mask: wrap([int(mask.argmax())]), "kabale")
    assert play_game(agent, Position("kabale", shuffled(0)), 0).failure is None


class Linear:
    """Its moves depend on every number of the observation."""

    def __init__(self, position):
        shape = (position.observation.size, position.mask.size)
        self.weights = np.random.default_rng(0).integers(-99, 99, shape)
        self.seen = []

    def reset_batch(self, seeds):
        pass

    def act_batch(self, observations, masks, games):
        return np.where(masks, observations.astype(int) @ self.weights, -(10**9)).argmax(axis=1)

    def __call__(self, observation, mask):
        self.seen.append((observation, mask, self.act_batch(observation[None], mask[None], [0])[0]))
        return self.seen[-1][-1]


@pytest.mark.parametrize(("game", "draw"), VARIANTS)
def test_behind_the_adapter_an_agent_sees_exactly_the_direct_game(game, draw):
    for seed in range(15):
        direct = Position(game, shuffled(seed), draw=draw, stock="direct", prune=True)
        agent = Linear(direct)
        adapted = with_direct_moves(agent.__call__, game, {"draw": draw})
        assert play_game(adapted, Position(game, shuffled(seed), draw=draw), 0).failure is None
        for observation, mask, action in agent.seen:
            np.testing.assert_array_equal(observation, direct.observation)
            assert not (mask & ~direct.mask).any()  # only the moves back are gone
            direct.step(action)


@pytest.mark.parametrize("game", ["kabale", "klondike"])
def test_the_adapter_plays_a_batch_like_single_games(game):
    agent, deals = Linear(Position(game, shuffled(0))), seeded_deals(PLAY, 0, 0, 20)
    single = with_direct_moves(agent.__call__, game)
    with pytest.raises(ValueError, match="one game at a time"):
        single.reset_batch([0, 1])
    singles = [play_game(single, Position(game, deal_line(deal)), 0) for deal in deals]
    assert batch_of(with_direct_moves(agent, game), game, deals) == singles


def test_the_attribute_direct_asks_for_the_adapter():
    def first(observation, mask, unused=0):
        return mask.argmax()

    assert load_agent(first, "kabale").uses == ()
    first.direct = True
    for agent in (first, functools.partial(first, unused=1)):
        assert "direct moves" in load_agent(agent, "kabale").uses


def test_a_masked_direct_move_is_the_agents_error():
    agent = with_direct_moves(lambda observation, mask: mask.argmin(), "kabale")
    failure = play_game(agent, Position("kabale", shuffled(0)), 0).failure
    assert "played the masked action" in failure.error


class Counting:
    """Callable, and with no `act`."""

    uses = ("counting",)

    def reset(self, seed):
        self.steps = 0

    def __call__(self, observation, mask, most=3):
        self.steps += 1
        return mask.argmax() if self.steps <= most else None

    def explain(self):
        return {"value": self.steps}


@pytest.mark.parametrize("direct", [False, True])
@pytest.mark.parametrize(
    "shape",
    [lambda own: own, lambda own: functools.partial(own, most=3), lambda own: lambda game: own],
    ids=["object", "partial", "factory"],
)
def test_reset_explain_and_traits_count_whatever_the_shape(shape, direct):
    own = Counting()
    own.direct = direct
    agent = made(shape(own), "kabale")
    assert agent.uses == ("counting", *["direct moves", "pruning"] * direct)
    for _ in range(2):
        game = play_game(agent, Position("kabale", shuffled(0), draw=3), 0, with_notes=True)
        assert [note.value for note in game.notes if note][:2] == [1, 2]


@pytest.mark.parametrize(
    ("declared", "words"),
    [
        ("imitation", ("imitation",)),
        (["Imitation", "MCTS", "imitation"], ("imitation", "mcts")),
        ({"Search", "imitation", "Chance"}, ("chance", "imitation", "search")),
        (("Raw cards ",), ("raw cards",)),
        ("", ()),
    ],
)
def test_uses_is_one_string_or_several_in_any_case(declared, words):
    def play(observation, mask):
        return mask.argmax()

    play.uses = declared
    assert load_agent(play, "kabale").uses == words


def test_an_object_with_act_is_handed_back_as_it_is():
    class Mine:
        def act(self, observation, mask):
            return 0

    assert isinstance(load_agent(Mine, "kabale"), Mine)


@pytest.mark.parametrize(
    ("parameters", "given"),
    [
        ("seed=None", {"seed": None}),
        ("game, seed=None", {"game": "kabale", "seed": None}),
        ("seed=None, game=None", {"seed": None, "game": "kabale"}),
        ("options", {"options": {"draw": 3}}),
        ("options, game", {"game": "kabale", "options": {"draw": 3}}),
        ("game, /, *, options", {"game": "kabale", "options": {"draw": 3}}),
        ("game_name=None, opts=None", {"game_name": None, "opts": None}),
        ("*arguments, **keywords", {"arguments": (), "keywords": {}}),
        ("name, rules", None),
        ("seed", None),
        ("path, game", None),
    ],
)
def test_a_parameter_gets_only_what_it_asks_for(parameters, given):
    source = f"class Mine:\n act = max\n def __init__(self, {parameters}): self.got = locals()"
    exec(source.replace("max", "lambda *_: 0"), names := {})
    if given is None:
        with pytest.raises(ValueError, match=r"missing \d required"):
            load_agent(names["Mine"], "kabale")
    else:
        assert load_agent(names["Mine"], "kabale").got | {"self": 0} == given | {"self": 0}


@pytest.mark.parametrize("marks_itself", ["class", "instance"])
@pytest.mark.parametrize(
    "scored", [{}, {"draw": 1, "dtype": "int8"}, {"passes": 3, "reward": "vegas"}], ids=str
)
def test_a_factorys_options_rebuild_the_game_that_its_agent_is_shown(scored, marks_itself):
    class Simulating:
        direct = marks_itself == "class"

        def __init__(self, game, options):
            self.game, self.options, self.direct = game, options, True

        def act(self, observation, mask):
            guess = Position.sample(self.game, observation, 0, **self.options)
            assert guess.options.reward == scored.get("reward", "progress")
            np.testing.assert_array_equal(guess.observation, observation, strict=True)
            assert (guess.mask >= mask).all()
            assert (guess.mask & ~mask).sum() <= 4  # the moves back
            return mask.argmax()

    for seed in range(5):
        assert episode_of(Simulating, "klondike", shuffled(seed), **scored).actions


@pytest.mark.parametrize(
    ("said", "stored"),
    [
        ("words", {"text": "words"}),
        ({"reason": "an ace", "value": np.float32(0.5)}, {"reason": "an ace", "value": 0.5}),
        (np.arange(53), {"scores": list(range(53))}),
        ({"scores": {"AS": 1}, "own": [1]}, {"scores": {"AS": 1}, "own": [1]}),
    ],
)
def test_a_note_is_stored_as_it_was_said(said, stored):
    def play(observation, mask):
        return mask.argmax()

    play.explain = lambda: said
    assert episode_of(play, "kabale", shuffled(0)).notes[0] == stored


def test_a_plain_torch_module_is_an_agent():
    class Net(torch.nn.Module):
        def forward(self, observation, mask):
            return mask.argmax()

    assert episode_of(Net, "kabale", shuffled(0)).actions


def test_a_function_is_a_factory_just_if_it_has_an_open_parameter_game():
    def play(observation, mask, game):
        return mask.argmax()

    assert episode_of(functools.partial(play, game="kabale"), "kabale", shuffled(0)).actions
    for function in (lambda: play, lambda options: play):
        with pytest.raises(ValueError, match="give it a parameter named game"):
            load_agent(function, "kabale")
