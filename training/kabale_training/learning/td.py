"""TD(λ) on the value of afterstates, from the games that the value itself plays."""

import math
from itertools import pairwise

import numpy as np
import torch
from torch import nn

from kabale_agents.afterstates.features import Description
from kabale_agents.afterstates.games import value_tools_of
from kabale_agents.afterstates.lines import SHARE, WIN, Line, new_workspace, rank
from kabale_agents.core.dense import Layer, new_network
from kabale_agents.core.torch_layers import layers_of, load_layers, orthogonal_layer
from kabale_agents.weights import Weights, arrays_of
from kabale_agents.weights.about import About
from kabale_env.batch import Batch
from kabale_env.engine.flow import start
from kabale_env.engine.kernels import Dealer, deal_next
from kabale_env.engine.state import play
from kabale_env.games import find_game
from kabale_env.jit import Array, kernel, records
from kabale_training.learning.settings import TdSettings

_FIRST_LAYER_RATE = 0.5  # of the learning rate, since about 200 of its rows add up
_SMOOTHING = 0.999  # of RMSProp
_EPSILON = 2e-5
_STORED_STEPS = 1024  # from 0 to the first layer's largest weight


class ValueNetwork(nn.Sequential):
    """The layers after the first. That one is a table with a row for the bias and each feature.

    A batch touches few of the rows, so they are trained by compiled code, with sparse RMSProp.
    """

    def __init__(self, features: int, hidden: tuple[int, ...]) -> None:
        super().__init__()
        for inputs, outputs in pairwise([*hidden, 2]):
            self.extend([nn.ReLU(), orthogonal_layer(inputs, outputs, 1)])
        self.table = nn.Buffer(torch.zeros(1 + features, hidden[0]))
        self.table[0] = 0.5 * torch.rand(hidden[0])
        self.mean_squares = nn.Buffer(torch.full((1 + features,), 1e-8))

    def layers(self) -> list[Layer]:
        return [(self.table.numpy()[1:], self.table.numpy()[0]), *layers_of(self)]


class Td:
    def __init__(self, settings: TdSettings, seed: int, deals: Array, threads: int) -> None:
        self._settings = settings
        self._game = find_game(settings.game)
        self._feature_count = value_tools_of(self._game).feature_count
        self.network = ValueNetwork(self._feature_count, settings.hidden)
        self.optimizer = torch.optim.Adam(self.network.parameters(), fused=True)
        self._random = np.random.default_rng(seed)
        self._table_gradients = np.zeros_like(self.network.table.numpy())

        options = settings.training_options()
        games = np.arange(settings.envs)
        self._games = Batch(self._game, options, settings.envs, deals)
        self._games.seed(games, range(seed, seed + settings.envs))
        self._games.begin(games)
        measure = SHARE if options.reward in self._game.stakes else WIN
        network = new_network(self.network.layers())
        self._spaces = [
            new_workspace(self._game, network, settings.lookahead, measure) for _ in range(threads)
        ]
        # By time and game. Time 0 is the end of the rollout before, which had no target yet.
        size = settings.envs * (settings.rollout_steps + 1)
        self._lines = records(Line, size).reshape(-1, settings.envs)
        self._described = records(Description, size).reshape(-1, settings.envs)
        self._lines["is_final"] = True

        no_games = games[:0]  # these calls compile, before the clock starts
        self._decide(no_games, time=0)
        self._step_table(no_games, self._sums(no_games), rate=0.0)

    def _decide(self, games: Array, time: int) -> None:
        states = self._games.states
        lines = self._lines[time]
        rank(self._spaces, games, states, lines.reshape(-1, 1), self._described[time])
        _play_lines(games, states, lines, self._games.dealer())

    def learn(self, remaining: float) -> tuple[int, dict[str, float]]:
        rate = self._settings.learning_rate * remaining
        self._rollout()
        errors = self._learn_from_rollout(rate)
        played = self._lines[1:]
        wins = played["values"][:, :, WIN][played["is_final"]]
        figures = {
            "rollout/success_rate": wins.sum() / max(len(wins), 1),
            "train/value_loss": sum(errors) / max(len(errors), 1),
            "train/learning_rate": rate,
        }
        return int(played["length"].sum()), figures

    def _rollout(self) -> None:
        # All workspaces share one compiled network.
        self._spaces[0].network.table[:] = new_network(self.network.layers()).table
        self._lines[0] = self._lines[-1]
        self._described[0] = self._described[-1]
        for time in range(1, len(self._lines)):
            self._decide(np.arange(self._settings.envs), time)

    def _learn_from_rollout(self, rate: float) -> list[float]:
        """Returns the mean squared error of each batch."""
        settings = self._settings
        is_final = self._lines["is_final"]
        returns = lambda_returns(self._lines["values"], is_final, settings.value_lambda)
        targets = returns.reshape(-1, 2)
        usable = np.flatnonzero(~is_final[:-1])
        if not len(usable):
            return []
        batch_count = math.ceil(len(usable) / settings.batch_size)
        errors = []
        threads = torch.get_num_threads()
        torch.set_num_threads(1)  # the batches are too small to share
        for _ in range(settings.epochs):
            for batch in np.array_split(self._random.permutation(usable), batch_count):
                errors.append(self._update(batch, targets[batch], rate))
        torch.set_num_threads(threads)
        return errors

    def _update(self, batch: Array, targets: Array, rate: float) -> float:
        """One step on the cross-entropy of these afterstates. Returns the mean squared error."""
        sums = torch.from_numpy(self._sums(batch)).requires_grad_()
        logits = self.network(sums)
        secured = self._lines.reshape(-1)["secured"][batch]
        values = logits.sigmoid().numpy(force=True)
        values[:, SHARE] = secured + (1 - secured) * values[:, SHARE]
        errors = values - targets  # which is the loss's gradient at the logits
        self.optimizer.param_groups[0]["lr"] = rate
        self.optimizer.zero_grad()
        logits.backward(torch.from_numpy(errors / len(batch)).float())
        self.optimizer.step()
        assert sums.grad is not None
        self._step_table(batch, sums.grad.numpy(), _FIRST_LAYER_RATE * rate)
        return float(np.square(errors[:, self._spaces[0].measure]).mean())

    def _sums(self, batch: Array) -> Array:
        table = self.network.table.numpy()
        sums = np.zeros((len(batch), table.shape[1]), np.float32)
        add_rows(table, self._described.reshape(-1), batch, sums)
        return sums

    def _step_table(self, batch: Array, gradients: Array, rate: float) -> None:
        step_rows(
            self.network.table.numpy(),
            self.network.mean_squares.numpy(),
            self._table_gradients,
            self._described.reshape(-1),
            batch,
            gradients,
            rate,
        )

    def start_from(self, weights: Weights) -> None:
        (rows, bias), *rest = weights.checked_layers("value", self._feature_count, 2)
        self.network.table[:] = torch.tensor(np.vstack([bias, rows]))
        load_layers(self.network, rest)

    def weights(self, about: About) -> Weights:
        arrays = arrays_of("value", self.network.layers())
        arrays["value.0.weights"] = _rounded(arrays["value.0.weights"])
        return Weights(
            self._game.env_id, self._settings.policy, self._settings.lookahead, arrays, about
        )

    def temperatures(self) -> tuple[float, ...]:
        return (0.0,)


def _rounded(table: Array) -> Array:
    """The first layer in few enough different values that its file compresses well."""
    next_power_of_two = 2.0 ** math.frexp(np.abs(table).max())[1]
    step = next_power_of_two / _STORED_STEPS
    rounded: Array = np.round(table / step) * step + 0.0  # the sum turns -0.0 into 0.0
    return rounded.astype(np.float16)


def lambda_returns(values: Array, is_final: Array, trace_decay: float) -> Array:
    """The target of each of `values[time, game]` but the last. A game's end has its result."""
    targets = values[1:].copy()
    following = values[-1]
    for time in reversed(range(len(targets))):
        targets[time] = following
        weight = np.where(is_final[time, :, None], 0.0, trace_decay)
        following = values[time] + weight * (following - values[time])
    return targets


@kernel
def _play_lines(games: Array, states: Array, lines: Array, dealer: Dealer) -> None:
    for game in games:
        for action in lines[game].actions[: lines[game].length]:
            play(states[game], int(np.int64(action)))
        if lines[game].is_final:
            deal_next(states, game, dealer)
            start(states[game])


@kernel
def add_rows(table: Array, described: Array, batch: Array, sums: Array) -> None:
    for index, number in enumerate(batch):
        total = sums[index]
        for feature in described[number].numbers[: described[number].size]:
            row = table[feature]
            for unit in range(len(row)):
                total[unit] += row[unit]


@kernel
def step_rows(
    table: Array,
    mean_squares: Array,
    gradients: Array,
    described: Array,
    batch: Array,
    by_afterstate: Array,
    rate: float,
) -> None:
    """RMSProp with one mean square for each row. `gradients` are zero before and after."""
    for index, number in enumerate(batch):
        given = by_afterstate[index]
        for feature in described[number].numbers[: described[number].size]:
            mean_squares[feature] = -abs(mean_squares[feature])  # the sign marks a touched row
            gradient = gradients[feature]
            for unit in range(len(gradient)):
                gradient[unit] += given[unit]
    if not len(batch):
        return
    for feature in range(len(mean_squares)):
        is_touched = mean_squares[feature] < 0
        mean_squares[feature] = max(_SMOOTHING * abs(mean_squares[feature]), _EPSILON**4)
        if is_touched:
            row = table[feature]
            gradient = gradients[feature]
            square = np.float32(0)
            for unit in range(len(row)):
                square += gradient[unit] * gradient[unit]
            mean_squares[feature] += (1 - _SMOOTHING) * square / len(row)
            step = np.float32(rate / (math.sqrt(mean_squares[feature]) + _EPSILON))
            for unit in range(len(row)):
                row[unit] -= step * gradient[unit]
                gradient[unit] = 0
