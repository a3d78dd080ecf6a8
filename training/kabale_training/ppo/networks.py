"""The network of each policy, and its weights as plain arrays."""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from kabale_agents.cards.network import CardNetwork
from kabale_agents.cards.own import OwnNetwork, checked_outputs
from kabale_agents.weights import OWN, OWN_PREFIX, Weights, arrays_of
from kabale_env.deals.streams import NO_CHOICES
from kabale_env.games import find_game
from kabale_env.games.game import Game
from kabale_env.jit import Array
from kabale_training.move_network import MoveNetwork, layers_of, orthogonal_layer
from kabale_training.ppo.games import TrainingGames
from kabale_training.ppo.settings import Settings


class Mlp(nn.Module):
    """Stable-Baselines3's `MlpPolicy`, on the observation divided by its upper bounds."""

    def __init__(self, game: Game, hidden: tuple[int, ...]) -> None:
        super().__init__()
        self.scale = nn.Buffer(1 / torch.tensor(game.observation_bounds[1]), persistent=False)
        self.actor, self.critic = nn.Sequential(), nn.Sequential()
        for layers in (self.actor, self.critic):
            for inputs, outputs in pairwise([game.observation_size, *hidden]):
                layers.extend([orthogonal_layer(inputs, outputs, 2**0.5), nn.Tanh()])
        self.logits = orthogonal_layer(hidden[-1], game.actions, 0.01)
        self.value = orthogonal_layer(hidden[-1], 1, 1)

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        scaled = observations * self.scale
        return self.logits(self.actor(scaled)), self.value(self.critic(scaled))[:, 0]

    def arrays(self) -> dict[str, Array]:
        """The scale goes into the first layers, so that an agent feeds them the plain numbers."""
        arrays: dict[str, Array] = {}
        for name, head in (("actor", self.logits), ("critic", self.value)):
            (weights, biases), *rest = layers_of([*getattr(self, name), head])
            scaled = weights * self.scale.numpy(force=True)[:, None]
            arrays |= arrays_of(name, [(scaled, biases), *rest])
        return arrays


def network_for(settings: Settings, own: OwnNetwork | None, threads: int) -> nn.Module:
    """With random weights, on the CPU."""
    game = find_game(settings.game)
    if own:
        return own.build(game)
    assert settings.hidden
    if settings.policy == "moves":
        return MoveNetwork(game, settings.hidden, settings.lookahead, threads)
    if settings.policy == "mlp":
        return Mlp(game, settings.hidden)
    return CardNetwork(game.name, **settings.model_dump(include={"width", "layers", "hidden"}))


def try_out(own: OwnNetwork, settings: Settings, device: torch.device) -> None:
    """Raises now what a faulty network would raise later, or would never raise and not learn."""
    game = find_game(settings.game)
    network = own.build(game).to(device)
    view = TrainingGames(game, settings.training_options(), 8, 0, NO_CHOICES).view()
    observations, masks = (torch.tensor(array, device=device) for array in view)
    for is_training in (False, True):
        outputs = checked_outputs(network.train(is_training)(observations.float(), masks), masks)
    for name, output in zip(("logits", "values"), outputs, strict=True):
        if not output.requires_grad:
            raise ValueError(f"forward must compute its {name} from the module's parameters")
    state_of(network)


def weights_of(network: nn.Module, settings: Settings, about: dict[str, Any]) -> Weights:
    if settings.has_own_network:
        arrays = state_of(network, OWN_PREFIX)
    elif isinstance(network, CardNetwork):
        arrays, about = state_of(network), about | {"shape": network.shape}
    elif isinstance(network, Mlp):
        arrays = network.arrays()
    else:
        arrays = arrays_of("scorer", layers_of(network.children()))
    policy = OWN if settings.has_own_network else settings.policy
    return Weights(find_game(settings.game).env_id, policy, settings.lookahead, arrays, about)


def state_of(network: nn.Module, prefix: str = "") -> dict[str, Array]:
    """Copies of the parameters and the buffers."""
    state = network.state_dict(prefix=prefix)
    return {name: tensor.numpy(force=True).copy() for name, tensor in state.items()}


def training_state(network: nn.Module, optimizer: torch.optim.Optimizer) -> dict[str, Array]:
    arrays = state_of(network, "network/")
    for index, moments in optimizer.state_dict()["state"].items():
        arrays |= {f"optimiser/{index}/{k}": v.numpy(force=True).copy() for k, v in moments.items()}
    return arrays


def restore_training_state(
    network: nn.Module, optimizer: torch.optim.Optimizer, arrays: dict[str, Array]
) -> None:
    parameters, moments, names = {}, optimizer.state_dict(), iter(network.state_dict())
    for key, array in arrays.items():
        part, _, name = key.partition("/")
        if part == "optimiser":
            index, _, name = name.partition("/")
            moments["state"].setdefault(int(index), {})[name] = torch.tensor(array)
        elif part == "network":
            parameters[name] = torch.tensor(array)
        elif "features_extractor" not in name:
            # Up to version 0.2 the parameters had Stable-Baselines3's names, in the same order.
            parameters[next(names, name)] = torch.tensor(array)
    network.load_state_dict(parameters)
    optimizer.load_state_dict(moments)
