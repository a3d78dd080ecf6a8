"""Measuring a user's training loop: its moves, time, deals, rules and simulated steps."""

import time
from dataclasses import replace

from kabale_agents.core.traits import DIRECT_MOVES, PRUNING
from kabale_env.jit import Array
from kabale_env.options import Options, learnt_rules
from kabale_env.simulation import StepCounter
from kabale_env.support.notices import notice
from kabale_training.learning.deals import numbers_of_test_deals
from kabale_training.learning.recorder import Recorder

_SECONDS_BETWEEN_SAVES = 1.0  # the most play that a killed job's count of steps can miss


class Meter:
    """It listens to the envs of a `TrainingRun`, and keeps the run's record true."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._started = time.perf_counter() - recorder.seconds
        self._saved_at = recorder.seconds
        self._ignored_actions = 0
        self._options_played: set[Options] = set()
        self._test_deals_met = set(recorder.stored.test_deals_met)
        self._simulated_before = recorder.record.simulated_steps
        self._simulation = StepCounter(training=True)
        self._simulation.start()

    def note_episodes(self, options: Options, deals: Array) -> None:
        if options not in self._options_played:
            self._options_played.add(options)
            self._note_options(options)
        if new := numbers_of_test_deals(deals) - self._test_deals_met:
            if not self._test_deals_met:
                notice("the run is playing test deals, so it will be unranked on them")
            self._test_deals_met |= new
            self._recorder.stored.test_deals_met = sorted(self._test_deals_met)
            self._recorder.record.scored_deals_seen = len(self._test_deals_met)

    def _note_options(self, options: Options) -> None:
        """Direct moves and pruning are help, and the other options are rules."""
        record = self._recorder.record
        if options.stock == "direct" and DIRECT_MOVES not in record.uses:
            record.uses.append(DIRECT_MOVES)
        if options.prune and PRUNING not in record.uses:
            record.uses.append(PRUNING)
        rules = replace(options, stock="turn", prune=False)
        record.add_rules(learnt_rules(self._recorder.setting.game, rules.as_dict()))

    def note_actions(self, moves: int, ignored: int) -> None:
        self._recorder.steps += moves
        self._ignored_actions += ignored
        self._advance()

    def declare_steps(self, steps: int) -> None:
        self._recorder.steps = steps
        self._recorder.record.steps_counted = False
        self._advance()

    def _advance(self) -> None:
        self._simulation.start()  # again, if training goes on after a score
        self.update_record()
        recorder = self._recorder
        if recorder.is_locked and recorder.seconds - self._saved_at > _SECONDS_BETWEEN_SAVES:
            recorder.save()
            self._saved_at = recorder.seconds

    def update_record(self) -> None:
        recorder = self._recorder
        recorder.seconds = time.perf_counter() - self._started
        recorder.record.simulated_steps = self._simulated_before + self._simulation.steps
        # A loop that counts its own calls of `step` ends with fewer moves, but has finished too.
        actions = recorder.steps + self._ignored_actions
        recorder.record.finished = recorder.schedule.share(actions, recorder.seconds) >= 1

    def stop(self) -> None:
        """What is simulated from now on, as in scoring, is no part of the training."""
        self._simulation.stop()
