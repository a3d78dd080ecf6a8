"""The loop of `kabale train`: updates, with validation and checkpoints between them."""

import contextlib
import dataclasses
import operator
import time
from collections.abc import Generator
from typing import Any

import numpy as np
import torch
from torch.utils.tensorboard.writer import SummaryWriter

from kabale_agents.cards.own import OwnNetwork
from kabale_agents.core.playing import agent_seed
from kabale_agents.loading.trained import trained_agent
from kabale_agents.weights import Weights, fingerprints, is_sane, load_weights
from kabale_agents.weights.archive import load_arrays, save_arrays
from kabale_env.deals.reading import read_deals
from kabale_env.deals.streams import deal_choices
from kabale_env.games import find_game
from kabale_env.support.failures import users_code
from kabale_env.support.notices import notice
from kabale_training.learning.learner import Learner, restore_training_state, training_state
from kabale_training.learning.ppo.algorithm import Ppo
from kabale_training.learning.ppo.games import TrainingGames
from kabale_training.learning.ppo.networks import network_for
from kabale_training.learning.run_folder import RunFolder, Validation
from kabale_training.learning.settings import Settings
from kabale_training.learning.td import Td
from kabale_training.learning.training_run import TrainingRun
from kabale_training.workers.generators import seed_generators

_CHECKPOINT_SECONDS = 5.0


class Trainer(TrainingRun):
    """One run of `kabale train`, new or resumed from its folder's checkpoint."""

    def __init__(
        self, settings: Settings, folder: RunFolder, own: OwnNetwork | None, command: str
    ) -> None:
        counts = settings.seed, settings.validation_count(), settings.validation_games
        self._begin(settings.game, settings.scored_options().as_dict(), folder, *counts)
        self.settings, self._own, self.command = settings, own, command
        self._game, self._threads = find_game(settings.game), torch.get_num_threads()
        self._record = own and own.record()  # now, since its file may be edited while it trains
        self._init = load_weights(folder.init, self._game) if settings.init else None
        self.seconds, self.history = 0.0, self._history

        record, arrays = load_arrays(folder.checkpoint) if folder.checkpoint.exists() else ({}, {})
        try:
            if record:
                self._steps, self.seconds = int(record["steps"]), float(record["seconds"])
                self.history += [Validation(*point) for point in record["history"]]
                self.command = str(record["command"]).removesuffix(" --resume") + " --resume"
            self._learner = self._new_learner()
            if self._init:
                self._learner.start_from(self._init)
            if record:
                restore_training_state(self._learner.network, self._learner.optimizer, arrays)
                for change in own.changes_since(record["network"]) if own else ():
                    notice(change)
        except (KeyError, TypeError, RuntimeError) as error:
            if not record:
                raise
            cause = str(error).splitlines()[0]
            raise ValueError(f"{folder.checkpoint} does not fit the run: {cause}") from None

    def _new_learner(self) -> Learner:
        settings, game = self.settings, self._game
        deals = deal_choices(read_deals(self._folder.deals, game.name) if settings.deals else None)
        inherited = [] if self._init is None or self._init.deals is None else [self._init.deals]
        self._fingerprints = np.unique(np.concatenate([fingerprints(deals), *inherited]))
        # Each run, and each resumption, plays deals of its own.
        seed = agent_seed(settings.seed) * 2**32 + agent_seed(settings.seed + self.steps)
        seed_generators(seed)
        if settings.policy == "td":
            return Td(settings, seed, deals, self._threads)
        games = TrainingGames(game, settings.training_options(), settings.envs, seed, deals)
        games.idle_cost = settings.idle_cost
        return Ppo(network_for(settings, self._own, self._threads), games, settings, seed)

    @property
    def _seconds(self) -> float:
        return self.seconds

    def _share(self, steps: int, seconds: float) -> float:
        if self.settings.steps is not None:
            return min(steps / self.settings.steps, 1)
        assert self.settings.minutes is not None
        return min(seconds / (60 * self.settings.minutes), 1)

    @property
    def done(self) -> float:
        """The share of the run that is over."""
        return self._share(self.steps, self.seconds)

    @property
    def best(self) -> Validation:
        """By the chosen reward, or else by wins. Of equals the later one, which has learnt more."""
        measure = "mean_return" if "reward" in self.settings.options else "won"
        return max(reversed(self.history), key=operator.attrgetter(measure))

    def updates(self) -> Generator[None, None, None]:
        """Train to the end of the run, pausing after each update. Stop early with `close()`."""
        self._board = SummaryWriter(self._folder.tensorboard)
        try:
            if not self.history:
                self._keep_if_best()  # this also compiles, before the clock starts
            started, saved_at = time.perf_counter() - self.seconds, self.seconds
            while self.done < 1 or self.history[-1].steps < self.steps:
                if self.done < 1:
                    figures = self._learn()
                    self.seconds = time.perf_counter() - started
                    self._log(figures | {"time/fps": self.steps / self.seconds})
                if self.validation_is_due or self.done == 1:
                    self._keep_if_best()
                elif self.seconds - saved_at > _CHECKPOINT_SECONDS:
                    self._save_checkpoint()
                    saved_at = self.seconds
                yield
        except GeneratorExit:
            self._save_checkpoint()
        finally:
            self._board.close()
        self._save_what_is_left()

    def _learn(self) -> dict[str, float]:
        """One rollout and its update. Weights that ran away never reach a file."""
        remaining, network = 1 - self.done, self._learner.network
        with self._blaming_own_network():
            steps, figures = self._learner.learn(remaining)
        if not all(is_sane(p.numpy(force=True)) for p in network.parameters() if p.requires_grad):
            raise ValueError(
                f"training diverged after {self.steps:,} steps: the weights became huge or NaN; "
                f"try a learning_rate below {self.settings.learning_rate:g}"
            )
        self._steps += steps
        return figures | {"train/learning_rate": self.settings.learning_rate * remaining}

    def _blaming_own_network(self) -> contextlib.AbstractContextManager[None]:
        return users_code(f"train {self._own.name}") if self._own else contextlib.nullcontext()

    def _log(self, figures: dict[str, float]) -> None:
        for name, figure in figures.items():
            self._board.add_scalar(name, figure, self.steps)

    def _keep_if_best(self) -> None:
        """Validate the weights as `--agent` would play them."""
        folder, weights, options = self._folder, self._weights(), self._setting.options
        with self._blaming_own_network():
            more = self._threads, self.settings.device, self._own
            agent = trained_agent(self._game.name, options, weights, *more)
            point = self._validate(agent, self._validation_games)
        self._save("last", lambda: weights.save(folder.last))
        if point is self.best:
            self._save("best", lambda: weights.save(folder.best))
        self._save_checkpoint()
        self._save_history()
        names = ("win_rate", "mean_foundation", "mean_face_down", "mean_return")
        self._log({f"validation/{name}": getattr(point, name) for name in names})

    def _weights(self) -> Weights:
        about: dict[str, Any] = {
            "options": self.settings.scored_options().as_dict(),
            "env_options": self.settings.training_options().as_dict(),
            "command": self.command,
            "seed": self.settings.seed,
            "steps": self.steps,
            "seconds": round(self.seconds, 1),
        }
        about |= {"network": self._record} if self._record else {}
        if self._init:
            about |= {name: self._init.about[name] for name in ("init", "init_steps", "uses")}
        deals = self._fingerprints if len(self._fingerprints) else None
        return dataclasses.replace(self._learner.weights(about), deals=deals)

    def _save_checkpoint(self) -> None:
        record = {name: getattr(self, name) for name in ("steps", "seconds", "history", "command")}
        record |= {"network": self._record} if self._record else {}
        state = training_state(self._learner.network, self._learner.optimizer)
        self._save("checkpoint", lambda: save_arrays(self._folder.checkpoint, record, state))
