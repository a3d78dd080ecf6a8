"""The loop of `kabale train`: updates, with validations and checkpoints between them."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from torch.utils.tensorboard.writer import SummaryWriter

from kabale_agents.core.playing import agent_seed
from kabale_agents.loading.policies import Means
from kabale_agents.loading.trained import trained_agent
from kabale_agents.weights import Weights, fingerprints, is_sane, load_weights
from kabale_agents.weights.about import About
from kabale_agents.weights.archive import save_arrays
from kabale_env.deals.reading import read_deals
from kabale_env.deals.streams import deal_choices
from kabale_env.games import find_game
from kabale_env.jit import Array
from kabale_env.simulation import StepCounter
from kabale_env.support.failures import users_code
from kabale_env.support.notices import notice
from kabale_training.learning.checkpoint import (
    Checkpoint,
    load_checkpoint,
    restore_training_state,
    training_state,
)
from kabale_training.learning.learner import Learner
from kabale_training.learning.planning import PlannedRun
from kabale_training.learning.ppo.algorithm import new_ppo
from kabale_training.learning.recorder import Validation
from kabale_training.learning.settings import PpoSettings, Settings, TdSettings
from kabale_training.learning.settings_file import write_settings
from kabale_training.learning.td import Td
from kabale_training.workers.generators import seed_generators

_CHECKPOINT_SECONDS = 5.0
_LOGGED = ("win_rate", "mean_foundation", "mean_face_down", "mean_return")  # of a validation


class Trainer:
    """One run of `kabale train`, new or resumed from its folder's checkpoint."""

    def __init__(self, plan: PlannedRun) -> None:
        self.settings = settings = plan.settings
        self.recorder = recorder = plan.recorder
        self._game = find_game(settings.game)
        folder = recorder.folder
        user_network = plan.user_network()
        self._means = Means(plan.threads, settings.device_name, user_network)
        # Taken now, since the network's file may be edited while it trains.
        self._network_record = user_network.record() if user_network else None

        checkpoint = None
        state: dict[str, Array] = {}
        if folder.checkpoint.exists():
            checkpoint, state = load_checkpoint(folder.checkpoint)
        recorder.steps = checkpoint.steps if checkpoint else 0
        recorder.seconds = checkpoint.seconds if checkpoint else 0.0
        recorder.history = checkpoint.history if checkpoint else []

        deals = deal_choices(read_deals(folder.deals, settings.game) if settings.deals else None)
        self._deals_met = fingerprints(deals)
        # Each run, and each resumption, plays deals of its own.
        seed = agent_seed(settings.seed) * 2**32 + agent_seed(settings.seed + recorder.steps)
        seed_generators(seed)
        self._learner = _new_learner(settings, seed, deals, self._means)
        if settings.init:
            self._start_from(load_weights(folder.init, self._game))
        if checkpoint:
            self._restore(checkpoint, state)
        write_settings(folder, settings)

    def run(
        self, on_validation: Callable[[Validation], None], should_stop: Callable[[], bool]
    ) -> None:
        """Train to the end of the run. `should_stop` is asked before each update."""
        recorder = self.recorder
        with contextlib.closing(SummaryWriter(recorder.folder.tensorboard)) as board:
            if not recorder.history:
                on_validation(self._validate(board))  # this also compiles, before the clock starts
            started = time.perf_counter() - recorder.seconds
            saved_at = recorder.seconds

            while recorder.share_done < 1 and not should_stop():
                figures = self._learn()
                recorder.seconds = time.perf_counter() - started
                figures["time/fps"] = recorder.steps / recorder.seconds
                self._log(board, figures)
                if recorder.validation_is_due:
                    on_validation(self._validate(board))
                elif recorder.seconds - saved_at > _CHECKPOINT_SECONDS:
                    self._save_checkpoint()
                    saved_at = recorder.seconds

            if recorder.share_done == 1 and recorder.history[-1].steps < recorder.steps:
                on_validation(self._validate(board))
        self._save_checkpoint()
        for file in (recorder.folder.best, recorder.folder.last):
            self._renew_record_in(file)
        recorder.write_what_is_left()

    @property
    def best(self) -> Validation:
        """Of equals the later one, which has learnt more."""
        return max(reversed(self.recorder.history), key=self._merit)

    def _merit(self, validation: Validation) -> float:
        """The chosen reward, or else the wins."""
        if "reward" in self.settings.options and validation.mean_return is not None:
            return validation.mean_return
        return validation.won

    def _start_from(self, init: Weights) -> None:
        """The run inherits the source's help and its deals too."""
        self._learner.start_from(init)
        self.recorder.record.uses = list(dict.fromkeys(init.about.run.uses))
        if init.deals is not None:
            self._deals_met = np.concatenate([self._deals_met, init.deals])

    def _restore(self, checkpoint: Checkpoint, state: dict[str, Array]) -> None:
        try:
            restore_training_state(self._learner.network, self._learner.optimizer, state)
        except (KeyError, TypeError, RuntimeError) as error:
            cause = str(error).splitlines()[0]
            file = self.recorder.folder.checkpoint
            raise ValueError(f"{file} does not fit the run: {cause}") from None
        if self._means.user_network and checkpoint.network:
            for change in self._means.user_network.changes_since(checkpoint.network):
                notice(change)

    def _learn(self) -> dict[str, float]:
        """One rollout and its update. Weights that ran away never reach a file."""
        recorder = self.recorder
        with self._blaming_user_network(), StepCounter() as simulation:
            steps, figures = self._learner.learn(remaining=1 - recorder.share_done)
        trained = (part for part in self._learner.network.parameters() if part.requires_grad)
        if not all(is_sane(part.numpy(force=True)) for part in trained):
            raise ValueError(
                f"training diverged after {recorder.steps:,} steps: the weights became huge or "
                f"NaN; try a learning_rate below {self.settings.given()['learning_rate']:g}"
            )
        recorder.steps += steps
        recorder.record.simulated_steps += simulation.steps
        return figures

    def _validate(self, board: SummaryWriter) -> Validation:
        """Play the weights as `--agent` would, and keep them if they are the best so far."""
        recorder = self.recorder
        weights = self._learner.weights(self._about())
        temperatures = self._learner.temperatures()
        trials = [self._play(weights, temperature) for temperature in temperatures]
        validation = max(trials, key=self._merit)  # of equals the first
        temperature = temperatures[trials.index(validation)]
        if len(trials) > 1:
            validation = validation._replace(temperature=temperature)
        recorder.add_validation(validation)

        about = weights.about.model_copy(update={"temperature": temperature})
        deals = np.unique(self._deals_met) if len(self._deals_met) else None
        weights = self._with_record(replace(weights, about=about, deals=deals))
        recorder.write("last", lambda: weights.save(recorder.folder.last))
        if validation is self.best:
            recorder.write("best", lambda: weights.save(recorder.folder.best))
        self._save_checkpoint()
        self._log(board, {f"validation/{name}": getattr(validation, name) for name in _LOGGED})
        return validation

    def _play(self, weights: Weights, temperature: float) -> Validation:
        options = self.recorder.setting.options
        with self._blaming_user_network():
            agent = trained_agent(self._game.name, options, weights, self._means, temperature)
            return self.recorder.play_validation(agent, at_once=self.settings.validation_games)

    def _about(self) -> About:
        return About(
            options=self.settings.scored_options().as_dict(),
            env_options=self.settings.training_options().as_dict(),
            steps=self.recorder.steps,
            seconds=round(self.recorder.seconds, 1),
            network=self._network_record,
        )

    def _with_record(self, weights: Weights) -> Weights:
        self._note_if_finished()
        record = self.recorder.current_record()
        record.scored_step = record.init_steps + weights.about.steps
        return replace(weights, about=weights.about.model_copy(update={"run": record}))

    def _renew_record_in(self, file: Path) -> None:
        """So that the file tells of the whole run, also when it is copied out of its folder."""
        if file.exists():
            self.recorder.write(
                f"the record in {file.name}",
                lambda: self._with_record(load_weights(file, self._game)).save(file),
            )

    def _note_if_finished(self) -> None:
        recorder = self.recorder
        is_validated = recorder.history[-1].steps == recorder.steps
        recorder.record.finished = recorder.share_done == 1 and is_validated

    def _save_checkpoint(self) -> None:
        recorder = self.recorder
        checkpoint = Checkpoint(
            steps=recorder.steps,
            seconds=recorder.seconds,
            history=recorder.history,
            network=self._network_record,
        ).model_dump()
        state = training_state(self._learner.network, self._learner.optimizer)
        recorder.write(
            "checkpoint", lambda: save_arrays(recorder.folder.checkpoint, checkpoint, state)
        )
        self._note_if_finished()
        recorder.save()

    def _blaming_user_network(self) -> contextlib.AbstractContextManager[None]:
        network = self._means.user_network
        return users_code(f"train {network.name}") if network else contextlib.nullcontext()

    def _log(self, board: SummaryWriter, figures: dict[str, float]) -> None:
        for name, figure in figures.items():
            board.add_scalar(name, figure, self.recorder.steps)


def _new_learner(settings: Settings, seed: int, deals: Array, means: Means) -> Learner:
    if isinstance(settings, TdSettings):
        return Td(settings, seed, deals, means.threads)
    assert isinstance(settings, PpoSettings)
    return new_ppo(settings, seed, deals, means)
