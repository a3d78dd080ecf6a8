"""PPO with masked actions, for any module `network(observations, masks) -> logits, values`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from kabale_agents.cards.network import NEVER
from kabale_agents.core.as_trained import needs_adapter
from kabale_agents.loading.policies import Means
from kabale_agents.weights import Weights
from kabale_agents.weights.about import About
from kabale_env.games import find_game
from kabale_env.jit import Array
from kabale_training.learning.ppo.games import TrainingGames
from kabale_training.learning.ppo.networks import network_for
from kabale_training.learning.ppo.soap import Soap
from kabale_training.learning.settings import PpoSettings

_CLIP_RANGE = 0.2
_LARGEST_GRADIENT = 0.5
_LOGGED = ("policy_gradient_loss", "value_loss", "entropy_loss", "approx_kl", "clip_fraction")


class Steps(NamedTuple):
    """What an update needs to know of each step of a rollout."""

    observations: Tensor
    masks: Tensor
    legal: Tensor  # as `legal_table` gives them
    choices: Tensor  # columns of `legal`
    log_chances: Tensor  # of the choices
    advantages: Tensor
    returns: Tensor


class _Sample(NamedTuple):
    """The network's choice in each game."""

    actions: Array
    choices: Array  # the actions' columns in the legal table
    log_chances: Array
    values: Array


def new_ppo(settings: PpoSettings, seed: int, deals: Array, means: Means) -> "Ppo":
    game = find_game(settings.game)
    games = TrainingGames(game, settings.training_options(), settings.envs, seed, deals)
    games.idle_cost = settings.idle_cost
    return Ppo(network_for(settings, means), games, settings, seed)


class Ppo:
    def __init__(
        self, network: nn.Module, games: TrainingGames, settings: PpoSettings, seed: int
    ) -> None:
        # In train mode, dropout and batch norm would change the chances before any step was taken.
        self.network = network.eval()
        self._games = games
        self._settings = settings
        self._policy = settings.policy_entry
        self._parameters = list(network.parameters())
        self._device = self._parameters[0].device
        self._random = np.random.default_rng(seed)
        self.optimizer: torch.optim.Optimizer
        if settings.optimizer == "soap":
            self.optimizer = Soap(self._parameters, settings.learning_rate)
        else:
            self.optimizer = torch.optim.Adam(
                self._parameters, settings.learning_rate, eps=1e-5, fused=True
            )

    def learn(self, remaining: float) -> tuple[int, dict[str, float]]:
        threads = torch.get_num_threads()
        if self._policy.computes_features:
            torch.set_num_threads(1)  # its idle threads would spin on the features' cores
        steps, win_rate = self.rollout(remaining)
        torch.set_num_threads(threads)
        figures = {f"train/{name}": loss for name, loss in self.update(steps, remaining).items()}
        figures["train/learning_rate"] = self._settings.learning_rate * remaining
        figures["rollout/success_rate"] = win_rate
        return len(steps.returns), figures

    def weights(self, about: About) -> Weights:
        settings = self._settings
        about = about.model_copy(update={"shape": self._policy.stored_shape(settings.given())})
        arrays = self._policy.arrays_of(self.network)
        env = find_game(settings.game).env_id
        return Weights(env, self._policy.name, settings.lookahead, arrays, about)

    def start_from(self, weights: Weights) -> None:
        self._policy.load_into(self.network, weights)

    def temperatures(self) -> tuple[float, ...]:
        """With no adapter to bar the way back, the likeliest move may go in circles."""
        return (0.0,) if needs_adapter(self._settings.training_options()) else (0.0, 1.0)

    def rollout(self, remaining: float) -> tuple[Steps, float]:
        """Play on, and return the steps and the win rate of the games that ended.

        `remaining` is the share of the run that is still to come.
        """
        settings = self._settings
        games = self._games
        games.turn_up_reward = settings.turn_up_reward * remaining
        views = []
        samples = []
        outcomes = []
        for _ in range(settings.rollout_steps):
            views.append(games.view())
            samples.append(self._sample(*views[-1]))
            outcomes.append(games.step(samples[-1].actions))
        observations, masks = _by_time(views)
        _, choices, log_chances, values = _by_time(samples)
        rewards, ended, won = _by_time(outcomes)

        assert settings.value_lambda is not None
        last_values = self._sample(*games.view()).values
        following = np.vstack([values[1:], last_values])
        discounts = np.where(ended, 0.0, settings.gamma)
        errors = (rewards + discounts * following - values).astype(np.float32)
        advantages = discounted_sums(errors, discounts * settings.gae_lambda)
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        returns = values + discounted_sums(errors, discounts * settings.value_lambda)

        steps = Steps(
            observations=self._flat(observations),
            masks=self._flat(masks),
            legal=self._flat(legal_table(masks)),
            choices=self._flat(choices),
            log_chances=self._flat(log_chances),
            advantages=self._flat(advantages),
            returns=self._flat(returns),
        )
        return steps, won.sum() / max(ended.sum(), 1)

    @torch.no_grad()
    def _sample(self, observations: Array, masks: Array) -> _Sample:
        legal = legal_table(masks)
        judged = self._judge(self._tensor(observations), self._tensor(masks), self._tensor(legal))
        log_chances, values = (tensor.numpy(force=True) for tensor in judged)
        sums = np.exp(log_chances).cumsum(axis=1)
        draws = (1 - self._random.random((len(sums), 1))) * sums[:, -1:]
        choices = (sums < draws).sum(axis=1)
        games = np.arange(len(choices))
        return _Sample(legal[games, choices], choices, log_chances[games, choices], values)

    def _judge(self, observations: Tensor, masks: Tensor, legal: Tensor) -> tuple[Tensor, Tensor]:
        """Log-probabilities in the shape of `legal`, and values. No other logit is ever read."""
        logits, values = self.network(observations.float(), masks)
        logits = logits.gather(1, legal.clamp(min=0)).float().masked_fill(legal < 0, NEVER)
        return logits.log_softmax(dim=1), values.float().flatten()

    def update(self, steps: Steps, remaining: float) -> dict[str, float]:
        """Learn from a rollout, and return the mean losses. `remaining` is as for `rollout`."""
        settings = self._settings
        logged = []
        self.optimizer.param_groups[0]["lr"] = settings.learning_rate * remaining
        for _ in range(settings.epochs):
            order = self._tensor(self._random.permutation(len(steps.returns)))
            for chosen in order.split(settings.batch_size):
                batch = Steps(*(column.index_select(0, chosen) for column in steps))
                loss, figures = self._loss(batch, settings.entropy_weight * remaining)
                self.optimizer.zero_grad()
                torch.autograd.backward(loss)
                nn.utils.clip_grad_norm_(self._parameters, _LARGEST_GRADIENT)
                self.optimizer.step()
                logged.append(figures)
        self._update_running_statistics(steps)
        return dict(zip(_LOGGED, torch.stack(logged).mean(dim=0).tolist(), strict=True))

    @torch.no_grad()
    def _update_running_statistics(self, steps: Steps) -> None:
        """Batch norm's statistics change only here, so they hold for a rollout and its update."""
        modules = self.network.modules()
        layers = [module for module in modules if getattr(module, "track_running_stats", False)]
        if layers:
            for layer in layers:
                layer.train()
            self.network(steps.observations.float(), steps.masks)
            self.network.eval()

    def _loss(self, batch: Steps, entropy_weight: float) -> tuple[Tensor, Tensor]:
        """The loss, and the figures that `_LOGGED` names."""
        log_chances, values = self._judge(batch.observations, batch.masks, batch.legal)
        log_ratios = log_chances.gather(1, batch.choices[:, None])[:, 0] - batch.log_chances
        ratios = log_ratios.exp()
        clipped = ratios.clamp(1 - _CLIP_RANGE, 1 + _CLIP_RANGE)
        policy_loss = -torch.minimum(batch.advantages * ratios, batch.advantages * clipped).mean()
        value_loss = (values - batch.returns).square().mean()
        # On the padding `exp` is several times slower than `softmax`, which gives the same.
        entropy_loss = (log_chances.softmax(dim=1) * log_chances).sum(dim=1).mean()
        value_weight = self._settings.value_weight
        loss = policy_loss + value_weight * value_loss + entropy_weight * entropy_loss
        with torch.no_grad():
            approx_kl = (ratios - 1 - log_ratios).mean()
            clip_fraction = (ratios != clipped).float().mean()
            figures = torch.stack([policy_loss, value_loss, entropy_loss, approx_kl, clip_fraction])
        return loss, figures

    def _tensor(self, array: Array) -> Tensor:
        return torch.as_tensor(array, device=self._device)

    def _flat(self, by_time: Array) -> Tensor:
        return self._tensor(by_time).flatten(0, 1)


def _by_time(steps: Sequence[Sequence[Array]]) -> list[Array]:
    """From a tuple of arrays for each step, an array of the shape (steps, games, ...) for each."""
    return [np.stack(column) for column in zip(*steps, strict=True)]


def legal_table(masks: Array) -> Array:
    """Each mask's legal actions, padded with -1 to the most that any of them has.

    A position has about 3 legal actions among up to 157, so this spares most of the arithmetic.
    """
    rows, actions = np.divmod(np.flatnonzero(masks), masks.shape[-1])
    counts = np.bincount(rows, minlength=masks[..., 0].size)
    table = np.full((len(counts), counts.max()), -1)
    starts = counts.cumsum() - counts
    columns = np.arange(len(rows)) - starts[rows]
    table[rows, columns] = actions
    return table.reshape(*masks.shape[:-1], -1)


def discounted_sums(terms: Array, discounts: Array) -> Array:
    """`sums[t] = terms[t] + discounts[t] * sums[t + 1]`, which of TD errors is GAE."""
    sums = terms.copy()
    for time in reversed(range(len(sums) - 1)):
        sums[time] += discounts[time] * sums[time + 1]
    return sums
