"""The training loop."""

import operator
import time
from collections.abc import Callable, Generator

import numpy as np
from stable_baselines3.common.logger import Logger, TensorBoardOutputFormat

from kabale_agents.core.playing import agent_seed, play_batch
from kabale_agents.loading.trained import trained_agent
from kabale_agents.weights import Weights, is_sane
from kabale_agents.weights.archive import load_arrays, save_arrays
from kabale_env.deals.streams import seeded_deals
from kabale_env.engine.shuffle import VALIDATION
from kabale_env.options import rules_in_words
from kabale_env.support.notices import notice
from kabale_training.ppo.algorithm import (
    ThreadsInTurn,
    new_model,
    restore_training_state,
    training_state,
    weights_of,
)
from kabale_training.ppo.curve import draw_curve
from kabale_training.ppo.run_folder import RunFolder, Validation
from kabale_training.ppo.settings import Settings

_CHECKPOINT_SECONDS = 5.0


class Trainer:
    """One run, new or resumed from its folder's checkpoint."""

    def __init__(self, settings: Settings, folder: RunFolder, threads: int) -> None:
        self.settings, self.folder, self._threads = settings, folder, threads
        self.command = settings.model_copy(update={"threads": threads}).command(folder.path)
        self.steps, self.seconds = 0, 0.0
        self.history: list[Validation] = []
        self._unsaved: dict[str, Callable[[], None]] = {}

        record, arrays = load_arrays(folder.checkpoint) if folder.checkpoint.exists() else ({}, {})
        try:
            if record:
                self.steps, self.seconds = int(record["steps"]), float(record["seconds"])
                self.history = [Validation(*point) for point in record["history"]]
                self.command = str(record["command"]).removesuffix(" --resume") + " --resume"
            # Each run, and each resumption, plays deals of its own.
            seed = agent_seed(settings.seed) * 2**32 + agent_seed(settings.seed + self.steps)
            self._model, self._games = new_model(settings, seed, self._threads, self._learning_rate)
            if record:
                restore_training_state(self._model, arrays)
        except (KeyError, TypeError, RuntimeError) as error:
            if not record:
                raise
            cause = str(error).splitlines()[0]
            raise ValueError(f"{folder.checkpoint} does not fit the run: {cause}") from None
        self._model.num_timesteps = self.steps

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
    def best(self) -> Validation | None:
        """By the chosen reward, or else by wins. Of equals the later one, which has learnt more."""
        measure = "mean_return" if "reward" in self.settings.options else "won"
        return max(reversed(self.history), key=operator.attrgetter(measure), default=None)

    def _learning_rate(self) -> float:
        return self.settings.learning_rate * (1 - self.done)

    def rollouts(self) -> Generator[None, None, None]:
        """Train to the end of the run, pausing after each update. Stop early with `close()`."""
        settings, model = self.settings, self._model
        logger = Logger(None, [TensorBoardOutputFormat(str(self.folder.tensorboard))])
        model.set_logger(logger)
        callback = ThreadsInTurn(self._threads) if settings.policy == "moves" else None
        if not self.history:
            self._validate()  # this also compiles, before the clock starts
        started = time.perf_counter() - self.seconds
        saved_at = self.seconds
        try:
            while self.done < 1 or self.history[-1].steps < self.steps:
                if self.done < 1:
                    model.ent_coef = settings.entropy_weight * (1 - self.done)
                    self._games.turn_up_reward = settings.turn_up_reward * (1 - self.done)
                    model.learn(1, callback, reset_num_timesteps=False)
                    self._refuse_runaway_weights()
                    self.steps, self.seconds = model.num_timesteps, time.perf_counter() - started
                if self._validation_is_due():
                    self._validate()
                elif self.seconds - saved_at > _CHECKPOINT_SECONDS:
                    self._save_checkpoint()
                    saved_at = self.seconds
                yield
        except GeneratorExit:
            self._save_checkpoint()
        finally:
            logger.close()
        self._save_what_is_left()

    def _refuse_runaway_weights(self) -> None:
        """Before they reach a file."""
        parameters = self._model.policy.parameters()
        if not all(is_sane(weights.numpy(force=True)) for weights in parameters):
            raise ValueError(
                f"training diverged after {self.steps:,} steps: try a learning_rate "
                f"below {self.settings.learning_rate:g}"
            )

    def _validation_is_due(self) -> bool:
        """At the end of each of the run's equal parts."""
        parts = self.settings.validation_count()
        done_at_last = self._share(self.history[-1].steps, self.history[-1].seconds)
        return self.done == 1 or int(parts * self.done) > int(parts * done_at_last)

    def _validate(self) -> None:
        """Score the weights as `--agent` would play them, and keep them if they are the best."""
        folder, weights = self.folder, self._weights()
        self.history.append(point := self._score(weights))
        self._save("last", lambda: weights.save(folder.last))
        if point is self.best:
            self._save("best", lambda: weights.save(folder.best))
        self._save_checkpoint()
        self._save("progress", lambda: folder.save_history(self.history))
        title = rules_in_words(self.settings.game, weights.about["options"])
        self._save("curve", lambda: draw_curve(folder.curve, title, self.history))
        for name in ("win_rate", "mean_foundation", "mean_face_down", "mean_return"):
            self._model.logger.record(f"validation/{name}", getattr(point, name))
        self._model.logger.dump(self.steps)

    def _weights(self) -> Weights:
        about = {
            "options": self.settings.scored_options().as_dict(),
            "env_options": self.settings.training_options().as_dict(),
            "command": self.command,
            "seed": self.settings.seed,
            "steps": self.steps,
            "seconds": round(self.seconds, 1),
        }
        return weights_of(self._model, self.settings, about)

    def _score(self, weights: Weights) -> Validation:
        game, options = self._games.game, self.settings.scored_options()
        count, device = self.settings.validation_games, str(self._model.device)
        agent = trained_agent(game.name, options.as_dict(), weights, self._threads, device)
        games = play_batch(
            agent, game, options, seeded_deals(VALIDATION, 0, 0, count), range(count)
        )
        figures = np.array([(g.won, g.foundation, g.face_down, g.total) for g in games])
        means = figures.mean(axis=0).round(4).tolist()
        return Validation(self.steps, self.seconds, count, int(figures[:, 0].sum()), *means)

    def _save_checkpoint(self) -> None:
        record = {name: getattr(self, name) for name in ("steps", "seconds", "history", "command")}
        state = training_state(self._model)
        self._save("checkpoint", lambda: save_arrays(self.folder.checkpoint, record, state))

    def _save(self, name: str, write: Callable[[], None]) -> None:
        """On Windows a file cannot be replaced while it is open, which must not end the run."""
        try:
            write()
            self._unsaved.pop(name, None)
        except PermissionError as error:
            if name not in self._unsaved:
                notice(f"{error} Training goes on, and tries again later.")
            self._unsaved[name] = write

    def _save_what_is_left(self) -> None:
        for name, write in list(self._unsaved.items()):
            self._save(name, write)
        if self._unsaved:
            notice(f"these files of the run are out of date: {', '.join(self._unsaved)}")
