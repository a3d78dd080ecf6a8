"""The network on raw cards."""

import gymnasium as gym
import numpy as np
import pytest
import torch

from helpers import GAMES, VARIANTS, batch_of, env_id, raises_in_torch, typed, win_rate
from kabale_agents.cards import CardEncoder, CardNetwork
from kabale_agents.games.relations import NOBODY
from kabale_env import parse_action
from kabale_env.deals.streams import seeded_deals
from kabale_env.engine.shuffle import PLAY
from kabale_env.games import find_game
from reference import NAMES


def positions(game, count=24, **options):
    envs, rng = gym.make_vec(env_id(game), count, **options), np.random.default_rng(0)
    observations, info = envs.reset(seed=0)
    for _ in range(25):
        scores = info["action_mask"] * rng.random(info["action_mask"].shape)
        observations, *_, info = envs.step(scores.argmax(axis=1))
    return torch.tensor(observations), torch.tensor(info["action_mask"])


@pytest.mark.parametrize("game", GAMES)
@pytest.mark.parametrize(
    "options", [{"stock": "direct"}, {"memory": False, "passes": 2}, {"open_cards": True}], ids=str
)
def test_each_position_is_scored_by_itself_and_every_weight_learns(game, options):
    network, (observations, masks) = CardNetwork(game, 32, 2), positions(game, **options)
    logits, values = network(observations, masks)
    assert ((logits > -1e7) == masks).all()
    torch.testing.assert_close(
        network(observations[5:6].float(), masks[5:6].bool()), (logits[5:6], values[5:6])
    )
    (values.sum() + logits.log_softmax(dim=1).amax(dim=1).sum()).backward()
    assert all(weights.grad.abs().sum() > 0 for weights in network.parameters())


@raises_in_torch
@pytest.mark.parametrize("game", GAMES)
def test_scaled_observations_are_refused(game):
    observations, masks = positions(game)
    with pytest.raises(RuntimeError, match="did a wrapper scale"):
        CardNetwork(game)(observations / 2, masks)


@pytest.mark.parametrize("game", GAMES)
@pytest.mark.slow
def test_it_survives_export_with_any_batch_size(game):
    network, inputs = CardNetwork(game), positions(game, stock="direct")
    size = {0: torch.export.Dim("size")}
    exported = torch.export.export(network, inputs, dynamic_shapes=(size, size)).module()
    fewer = [tensor[3:10] for tensor in inputs]
    torch.testing.assert_close(exported(*fewer), network(*fewer))


@pytest.mark.parametrize("game", GAMES)
def test_it_calls_no_operation_that_apples_gpus_lack(game, monkeypatch):
    monkeypatch.setattr(torch.Tensor, "take", None)
    monkeypatch.setattr(torch, "take", None)
    observations, masks = positions(game, stock="direct")
    assert CardNetwork(game)(observations, masks)[1].isfinite().all()


@pytest.mark.gpu
@pytest.mark.parametrize("device", ["cuda", "mps"])
@pytest.mark.parametrize("game", GAMES)
def test_it_gives_the_same_on_a_gpu(game, device):
    if not getattr(torch, device).is_available():
        pytest.skip(f"needs a GPU with {device}")
    network, inputs = CardNetwork(game), positions(game, stock="direct")
    expected = network(*inputs)
    found = network.to(device)(*(tensor.to(device) for tensor in inputs))
    torch.testing.assert_close(found, expected, check_device=False, atol=1e-3, rtol=0)


def encoded(position):
    inputs = (torch.tensor(array[None]) for array in (position.observation, position.mask))
    return CardEncoder(position.game.name)(*inputs)


def names(cards):
    return " ".join("-" if card == NOBODY else NAMES[card] for card in cards)


def test_what_a_klondike_card_and_move_are_related_to():
    found = encoded(typed("klondike", "foundations: 7C 7D 7H 7S; 2: ?? TS 9H; waste: KC 8D"))
    assert names(found.relatives[0, NAMES.index("9H")]) == "9D 8H 8C 8S TH TC TS"
    assert names(found.relatives[0, NAMES.index("KS")]) == "KC QS QD QH - - -"
    move = parse_action("klondike", "9H→TS")
    assert names(found.in_view[0, move]) == "8H 8D 8S 8C 9H 9D 9S 9C TH TD TS TC"
    under, over = (found.neighbours(offset)[0] for offset in (-1, 1))
    ten, nine, king, home = map(NAMES.index, ("TS", "9H", "KC", "AS"))
    assert names(under[[ten, nine, king, home]]) == "- TS - -"
    assert names(over[[ten, nine, king, home]]) == "9H - 8D -"
    assert names(CardEncoder("klondike").stock(found)[0, :3]) == "KC 8D -"


def plain_state(planes, card):
    """The class of a card's place, worked out for one card."""
    place, pile, height = (int(planes[name][card]) for name in ("stock_place", "pile", "height"))
    if place:
        waste = int(planes["waste_size"])
        this_pass = (place - waste) % 3 if place > waste else 3
        return 2 + 8 * (place % 3) + 2 * this_pass + (place == waste + planes["hand_size"])
    if pile:
        hidden = int(planes["pile_face_down"][pile - 1])
        return 26 + 4 * hidden + 2 * (height == hidden + 1) + planes["top"][card]
    return planes["foundation"][card]


@pytest.mark.parametrize("game", GAMES)
@pytest.mark.parametrize(
    "options", [{"stock": "direct"}, {"memory": False}, {"open_cards": True}], ids=str
)
def test_the_public_rows_say_where_each_card_lies_and_are_what_the_network_embeds(game, options):
    network, (observations, masks) = CardNetwork(game), positions(game, **options)
    encoding = network.encoder(observations, masks)
    planes = map(find_game(game).planes, observations.numpy())
    assert encoding.states.tolist() == [[plain_state(p, c) for c in range(52)] for p in planes]
    assert torch.equal(encoding.legal.flatten(1), masks[:, :-1].float())
    rows = network.encoder.rows(encoding)
    assert rows.shape == (len(masks), 52, network.encoder.card_size)
    torch.testing.assert_close(network.embed(rows), network._embedded(encoding))


def test_a_kabale_card_is_related_in_the_order_of_the_rows():
    rows = "base: 5S; row 1: 5S 6S 7S 8S 9S TS JS QS KS; row 2: 5D 6D 7D 8D; row 3: 5H 6H 7H 8H"
    found = encoded(typed("kabale", rows))
    assert names(found.relatives[0, NAMES.index("9D")]) == "9H 9C 9S 5D"


@pytest.mark.slow
@pytest.mark.parametrize(("game", "draw"), VARIANTS)
def test_the_shipped_weights_keep_their_strength(game, draw):
    least = {("klondike", 3): 0.38, ("klondike", 1): 0.68, ("kabale", 3): 0.16}[game, draw]
    assert win_rate(batch_of("cards", game, seeded_deals(PLAY, 1, 0, 600), draw=draw)) > least
