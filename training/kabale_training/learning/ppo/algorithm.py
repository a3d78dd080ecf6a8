"""PPO with masked actions, for any module `network(observations, masks) -> logits, values`."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from kabale_agents.cards.network import NEVER
from kabale_agents.loading.networks import load_into
from kabale_agents.weights import Weights
from kabale_env.jit import Array
from kabale_training.learning.ppo.games import TrainingGames
from kabale_training.learning.ppo.networks import weights_of
from kabale_training.learning.ppo.soap import Soap
from kabale_training.learning.settings import Settings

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


class Ppo:
    def __init__(
        self, network: nn.Module, games: TrainingGames, settings: Settings, seed: int
    ) -> None:
        # In train mode, dropout and batch norm would change the chances before any step was taken.
        self.network, self._games, self._settings = network.eval(), games, settings
        self._parameters = list(network.parameters())
        self._device, self._random = self._parameters[0].device, np.random.default_rng(seed)
        self.optimizer: torch.optim.Optimizer = (
            Soap(self._parameters, settings.learning_rate)
            if settings.optimizer == "soap"
            else torch.optim.Adam(self._parameters, settings.learning_rate, eps=1e-5, fused=True)
        )

    def learn(self, remaining: float) -> tuple[int, dict[str, float]]:
        threads = torch.get_num_threads()
        # While the features have the cores, torch's idle threads would spin on them.
        torch.set_num_threads(1 if self._settings.policy == "moves" else threads)
        steps, win_rate = self.rollout(remaining)
        torch.set_num_threads(threads)
        losses = {f"train/{name}": loss for name, loss in self.update(steps, remaining).items()}
        return len(steps.returns), {"rollout/success_rate": win_rate} | losses

    def weights(self, about: dict[str, Any]) -> Weights:
        return weights_of(self.network, self._settings, about)

    def start_from(self, weights: Weights) -> None:
        load_into(self.network, weights)

    def rollout(self, remaining: float) -> tuple[Steps, float]:
        """Play on, and return the steps and the win rate of the games that ended.

        `remaining` is the share of the run that is still to come.
        """
        settings, games = self._settings, self._games
        games.turn_up_reward = settings.turn_up_reward * remaining
        played = []
        for _ in range(settings.rollout_steps):
            view = games.view()
            actions, *judged = self._sample(*view)
            played.append((*view, *judged, *games.step(actions)))
        observations, masks, choices, log_chances, values, rewards, ended, won = map(
            np.stack, zip(*played, strict=True)
        )

        assert settings.value_lambda is not None
        following = np.vstack([values[1:], self._sample(*games.view())[-1]])
        discounts = settings.gamma * ~ended
        errors = (rewards + discounts * following - values).astype(np.float32)
        advantages = discounted_sums(errors, discounts * settings.gae_lambda)
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        returns = values + discounted_sums(errors, discounts * settings.value_lambda)

        by_time = (
            observations,
            masks,
            legal_table(masks),
            choices,
            log_chances,
            advantages,
            returns,
        )
        steps = Steps(*(self._tensor(array).flatten(0, 1) for array in by_time))
        return steps, won.sum() / max(ended.sum(), 1)

    @torch.no_grad()
    def _sample(self, observations: Array, masks: Array) -> tuple[Array, Array, Array, Array]:
        """The actions, their columns in the legal table and log-probabilities, and the values."""
        legal = legal_table(masks)
        judged = self._judge(*map(self._tensor, (observations, masks, legal)))
        log_chances, values = (tensor.numpy(force=True) for tensor in judged)
        sums = np.exp(log_chances).cumsum(axis=1)
        choices = (sums < (1 - self._random.random((len(sums), 1))) * sums[:, -1:]).sum(axis=1)
        taken = np.arange(len(choices)), choices
        return legal[taken], choices, log_chances[taken], values

    def _judge(self, observations: Tensor, masks: Tensor, legal: Tensor) -> tuple[Tensor, Tensor]:
        """Log-probabilities in the shape of `legal`, and values. No other logit is ever read."""
        logits, values = self.network(observations.float(), masks)
        logits = logits.gather(1, legal.clamp(min=0)).float().masked_fill(legal < 0, NEVER)
        return logits.log_softmax(dim=1), values.float().flatten()

    def update(self, steps: Steps, remaining: float) -> dict[str, float]:
        """Learn from a rollout, and return the mean losses. `remaining` is as for `rollout`."""
        settings, logged = self._settings, []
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
        """Of batch norm: between two updates, so that they hold for a rollout and its update."""
        layers = [m for m in self.network.modules() if getattr(m, "track_running_stats", False)]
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
        loss = (
            policy_loss + self._settings.value_weight * value_loss + entropy_weight * entropy_loss
        )
        with torch.no_grad():
            changes = (ratios - 1 - log_ratios).mean(), (ratios != clipped).float().mean()
            return loss, torch.stack([policy_loss, value_loss, entropy_loss, *changes])

    def _tensor(self, array: Array) -> Tensor:
        return torch.as_tensor(array, device=self._device)


def legal_table(masks: Array) -> Array:
    """Each mask's legal actions, padded with -1 to the most that any of them has.

    A position has about 3 legal actions among up to 157, so this spares most of the arithmetic.
    """
    rows, actions = np.divmod(np.flatnonzero(masks), masks.shape[-1])
    counts = np.bincount(rows, minlength=masks[..., 0].size)
    table = np.full((len(counts), counts.max()), -1)
    table[rows, np.arange(len(rows)) - (counts.cumsum() - counts)[rows]] = actions
    return table.reshape(*masks.shape[:-1], -1)


def discounted_sums(terms: Array, discounts: Array) -> Array:
    """`sums[t] = terms[t] + discounts[t] * sums[t + 1]`, which of TD errors is GAE."""
    sums = terms.copy()
    for time in reversed(range(len(sums) - 1)):
        sums[time] += discounts[time] * sums[time + 1]
    return sums
