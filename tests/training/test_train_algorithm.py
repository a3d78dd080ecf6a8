"""PPO's parts, each beside a plain or a stock twin."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from kabale_agents.cards.mlp import Mlp
from kabale_env.deals.streams import NO_CHOICES
from kabale_env.games import GAMES
from kabale_training.learning.checkpoint import restore_training_state, training_state
from kabale_training.learning.ppo.algorithm import Ppo, discounted_sums, legal_table
from kabale_training.learning.ppo.games import TrainingGames
from kabale_training.learning.ppo.soap import Soap
from kabale_training.learning.settings import Settings


@given(arrays(bool, st.tuples(st.integers(1, 3), st.integers(1, 4), st.integers(1, 9))))
def test_the_legal_table_lists_each_masks_actions(masks):
    masks[..., -1] = True
    table = legal_table(masks)
    for index in np.ndindex(masks.shape[:2]):
        legal = np.flatnonzero(masks[index]).tolist()
        assert table[index].tolist() == legal + [-1] * (table.shape[2] - len(legal))


def test_discounted_sums_stop_at_the_end_of_a_game():
    sums = discounted_sums(np.array([1.0, 2, 4, 8]), np.array([0.5, 0.5, 0, 0.5]))
    assert sums.tolist() == [3, 4, 4, 8]


def new_ppo(**given):
    sizes = {"envs": 200, "rollout_steps": 20, "batch_size": 1000}
    settings = Settings.checked({"game": "kabale", "policy": "mlp", **sizes, **given})
    torch.manual_seed(0)
    games = TrainingGames(GAMES["kabale"], settings.training_options(), 200, 0, NO_CHOICES)
    return Ppo(Mlp(GAMES["kabale"], (8,)), games, settings, 0)


def test_a_rollout_samples_legal_moves_by_their_chances():
    ppo = new_ppo()
    ppo.network.logits.bias.data = torch.randn(53)
    steps, _ = ppo.rollout(1)
    logits = ppo.network(steps.observations.float(), steps.masks)[0].detach()
    policy = torch.distributions.Categorical(logits=logits.masked_fill(~steps.masks, -torch.inf))
    actions = steps.legal.gather(1, steps.choices[:, None])[:, 0]
    torch.testing.assert_close(steps.log_chances, policy.log_prob(actions))
    surprise, entropy = -steps.log_chances.mean(), policy.entropy().mean()
    assert entropy > 0.2
    assert float(surprise) == pytest.approx(float(entropy), abs=0.03)


def test_the_two_lambdas_serve_the_policy_and_the_critic():
    (plain, _), (other_gae, _), (other_value, _) = (
        new_ppo(gae_lambda=gae, value_lambda=value).rollout(1)
        for gae, value in ((0.5, 0.5), (1, 0.5), (0.5, 1))
    )
    assert torch.equal(plain.returns, other_gae.returns)
    assert torch.equal(plain.advantages, other_value.advantages)
    assert not torch.equal(plain.advantages, other_gae.advantages)
    assert not torch.equal(plain.returns, other_value.returns)


@pytest.mark.parametrize("optimizer", ["adam", "soap"])
def test_a_checkpoint_restores_the_network_and_the_optimiser(optimizer):
    first, second = new_ppo(optimizer=optimizer), new_ppo(optimizer=optimizer)
    steps, _ = first.rollout(1)
    first.update(steps, 1)
    restore_training_state(
        second.network, second.optimizer, training_state(first.network, first.optimizer)
    )
    for ppo in (first, second):
        ppo._random = np.random.default_rng(1)
        ppo.update(steps, 1)
    torch.testing.assert_close(first.network.state_dict(), second.network.state_dict())


def test_soap_on_a_vector_is_adam_with_a_warm_up():
    ours, stock = (torch.ones(5, requires_grad=True) for _ in range(2))
    soap, adam = Soap([ours], 0.1), torch.optim.Adam([stock], betas=(0.9, 0.99))
    for step in range(1, 30):
        ours.grad = stock.grad = torch.randn(5, generator=torch.Generator().manual_seed(step))
        adam.param_groups[0]["lr"] = 0.1 * min(step / 10, 1)
        soap.step()
        adam.step()
    torch.testing.assert_close(ours, stock)


@pytest.mark.parametrize("shape", [(6, 12), (6, 3, 4), (600, 12)], ids=str)
def test_soap_beats_adam_where_the_inputs_are_correlated(shape):
    torch.manual_seed(0)
    inputs = torch.linalg.qr(torch.randn(12, 12)).Q * torch.logspace(0, -2, 12)
    target, errors = torch.randn(shape), []
    for kind in (Soap, torch.optim.Adam):
        weights = torch.zeros(shape, requires_grad=True)
        optimizer = kind([weights], 0.05)
        for _ in range(200):
            optimizer.zero_grad()
            ((weights - target).flatten(1) @ inputs).square().sum().backward()
            optimizer.step()
        errors.append((weights - target).detach().norm())
    assert errors[0] < errors[1] / 3
