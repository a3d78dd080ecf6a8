"""The network of the policy `moves`, which scores each legal move by its hand-made features."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from kabale_agents.cards.network import by_position
from kabale_agents.core.dense import new_network, run_network
from kabale_agents.core.torch_layers import layers_of, orthogonal_layer
from kabale_agents.moves.describing import FeatureMaker
from kabale_agents.moves.feature_cache import FeatureCache
from kabale_agents.moves.games import move_tools_of
from kabale_env.games.game import Game


class MoveNetwork(nn.Sequential):
    """A call without gradients belongs to a rollout, whose features are kept for the update."""

    def __init__(
        self,
        game: Game,
        hidden: Sequence[int],
        lookahead: int,
        threads: int,
        activation: Callable[[], nn.Module] = nn.ReLU,
    ) -> None:
        super().__init__()
        self._game = game
        self._threads = threads
        self._uses_relu = activation is nn.ReLU
        self._features = FeatureCache(FeatureMaker(game, lookahead, threads))
        widths = [move_tools_of(game).feature_count, *hidden]
        for inputs, outputs in pairwise(widths):
            self.append(orthogonal_layer(inputs, outputs, 1))
            self.append(nn.ReLU(inplace=True) if self._uses_relu else activation())
        self.append(orthogonal_layer(widths[-1], 2, 0.01))

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:  # type: ignore[override]
        is_rollout = not torch.is_grad_enabled()
        device = observations.device
        describe = self._features.make if is_rollout else self._features.find
        records = self._game.as_records(observations.numpy(force=True))
        moves = describe(records, masks.numpy(force=True))
        if is_rollout and device.type == "cpu" and self._uses_relu:
            # The compiled network skips the zeros, and runs on the threads that made the features.
            network = new_network(layers_of(self))
            outputs = torch.from_numpy(run_network(network, moves.features, self._threads))
        else:
            outputs = super().forward(torch.as_tensor(moves.features, device=device))  # type: ignore[no-untyped-call]
        games = torch.as_tensor(np.repeat(np.arange(len(masks)), moves.counts), device=device)
        actions = torch.as_tensor(moves.actions, device=device)
        return by_position(outputs, masks, games, actions)
