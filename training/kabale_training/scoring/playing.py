"""One agent on one chunk of deals."""

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from kabale_agents.core.action_log import ActionLog
from kabale_agents.core.agent import BatchAgent
from kabale_agents.core.playing import Played, agent_seed, play_batch, play_game
from kabale_agents.core.traits import Code
from kabale_agents.loading.digests import own_files
from kabale_agents.loading.parts import CodePart, code_parts
from kabale_env.engine.card_names import deal_line
from kabale_env.engine.cards import CARDS
from kabale_env.episodes import ERROR, GAVE_UP, Episode
from kabale_env.games import find_game
from kabale_env.jit import Array
from kabale_env.jit.clock import Stopwatch
from kabale_env.options import Options
from kabale_env.position import Position
from kabale_env.simulation import StepCounter
from kabale_env.support.failures import Failure, failure_of
from kabale_training.results.model import FailedGame
from kabale_training.scoring.agents import CheckedAgent
from kabale_training.scoring.chunks import AgentReport, GamesReport, PlayChunk
from kabale_training.workers.generators import seed_generators
from kabale_training.workers.process import CrashError
from kabale_training.workers.running import Workers
from kabale_training.workers.watchdog import WATCHDOG
from kabale_training.workers.workload import Runner, Workload

EVERY_GAME = math.inf
_SINGLE_GAMES = 50  # in a chunk
_HOPELESS_AFTER = 5  # crashes at the start of a chunk; each costs a new process
_LONGEST_ERROR = 500  # characters
_LONGEST_TRACEBACK = 4000
_Reports = Iterator[GamesReport | AgentReport]


@dataclass
class PlayWorkload(Workload[PlayChunk]):
    game: str
    agent: CheckedAgent
    episodes: float = 0  # how many games, from the first on, are kept as episodes
    notes: float = 0  # how many of those have the agent's notes
    timeout: float | None = None
    task: str | None = None

    chunk_type = PlayChunk

    def __post_init__(self) -> None:
        traits = self.agent.traits
        self.name = f"games of {self.agent.label}"
        self.requests = traits.requests
        self.device = traits.device
        self.needs_isolation = not traits.trusted or self.timeout is not None

    def plays_as_batch(self, first: int) -> bool:
        """Whether the chunk that begins with this game is played all at once."""
        traits = self.agent.traits
        needs_notes = first < self.notes
        return traits.batch_size > 1 and (traits.explains_batches or not needs_notes)

    def parts(self) -> list[CodePart]:
        engine = [Code.BATCHES] if self.plays_as_batch(0) else [Code.ONE_GAME, Code.SINGLE_GAMES]
        return code_parts((*engine, *self.agent.traits.code), [self.game])

    def chunk_size(self, count: int) -> int:
        if self.plays_as_batch(count - 1):
            return self.agent.traits.batch_size
        return 1 if self.requests else _SINGLE_GAMES

    def run(self, runner: Runner, first: int, items: Array) -> PlayChunk:
        """A batch that fails is played again game by game, which shows the games to blame."""
        self.agent.claim(runner)
        batch_error = ""
        if self.plays_as_batch(first):
            games, agent, crash = _reports(runner, self._play_batch, first, items)
            if games:
                return PlayChunk.of(games, agent)
            batch_error = crash.failure.error if crash else agent.batch_error
        games, agent = self._run_game_by_game(runner, first, items)
        return PlayChunk.of(games, agent._replace(batch_error=batch_error))

    def _run_game_by_game(
        self, runner: Runner, first: int, deals: Array
    ) -> tuple[list[GamesReport], AgentReport]:
        """If the agent takes its process down, that game is lost, and a new process goes on."""
        games: list[GamesReport] = []
        agent = AgentReport({}, {})
        crashes = 0

        def lose_next_game(actions: list[int], failure: Failure) -> None:
            done = len(games)
            games.append(runner.call(self._lost_game, first + done, deals[done], actions, failure))

        while (done := len(games)) < len(deals):
            if crashes == _HOPELESS_AFTER and done == crashes:
                cause = Failure(f"not played, after {done} games in a row ended its process")
                for _ in deals[done:]:
                    lose_next_game([], cause)
                break
            played, agent, crash = _reports(runner, self._play_games, first + done, deals[done:])
            games += played
            if crash and len(games) < len(deals):
                lose_next_game(_actions_before(crash), crash.failure)
                crashes += 1
        return games, agent

    # The runner runs these three, in a worker if it has one.

    def _play_games(self, first: int, deals: Array) -> _Reports:
        agent, source = self.agent.make(first)
        referee = _Referee(self)
        with referee.measuring():
            for number, deal in enumerate(deals, first):
                yield referee.play_game(agent, number, deal)
        yield AgentReport(dict(agent.usage), own_files(source))

    def _play_batch(self, first: int, deals: Array) -> _Reports:
        agent, source = self.agent.make(first)
        referee = _Referee(self)
        try:
            with referee.measuring():
                report = referee.play_batch(agent, first, deals)
        except BaseException as error:
            yield AgentReport({}, {}, batch_error=failure_of(error).error)
            return
        yield report
        yield AgentReport(dict(agent.usage), own_files(source))

    def _lost_game(
        self, number: int, deal: Array, actions: list[int], failure: Failure
    ) -> GamesReport:
        return _Referee(self).lost_game(number, deal, actions, failure)


def kept_episodes(workers: Workers, played: PlayWorkload) -> Iterator[tuple[int, str]]:
    """The number of each kept game's deal, and its episode as a line of JSON."""
    for chunk in workers.chunks(played):
        yield from chunk.episodes.items()


def _reports(
    runner: Runner, play: Callable[[int, Array], _Reports], first: int, deals: Array
) -> tuple[list[GamesReport], AgentReport, CrashError | None]:
    """All that `play` reports until it ends, or until its process does."""
    games = []
    agent = AgentReport({}, {})
    try:
        for report in runner.stream(play, first, deals):
            if isinstance(report, GamesReport):
                games.append(report)
            else:
                agent = report
    except CrashError as crash:
        return games, agent, crash
    return games, agent, None


def _actions_before(crash: CrashError) -> list[int]:
    """Those of the game in which it happened."""
    if len(crash.memory) != ActionLog.SIZE:  # no game had begun
        return []
    return ActionLog(bytearray(crash.memory)).actions()


class _Referee:
    """Plays, times and reports the games of one chunk. What they share is worked out once."""

    def __init__(self, workload: PlayWorkload) -> None:
        self._workload = workload
        self._game = find_game(workload.game)
        self._options = Options.checked(self._game, workload.agent.options)
        self._log = ActionLog(WATCHDOG.lasting_memory(ActionLog.SIZE))
        self._on_answer = WATCHDOG.beat if workload.timeout else None
        self._stopwatch = Stopwatch(WATCHDOG.pause)
        self._simulated = StepCounter()
        self._simulated_before = 0  # the count when the present game or batch began

    @contextlib.contextmanager
    def measuring(self) -> Iterator[None]:
        """Games are played within this block."""
        with self._stopwatch.running(), self._simulated:
            yield

    def play_game(self, agent: BatchAgent, number: int, deal: Array) -> GamesReport:
        seed = agent_seed(number)
        with_notes = number < self._workload.notes
        position = self._position_on(deal)
        self._prepare(agent, seed)
        with WATCHDOG.watching(self._workload.timeout):
            played = play_game(agent, position, seed, with_notes, self._on_answer, self._log)
        self._log.clear()  # or a crash before the next game would be given these actions
        return self._measured(agent, number, [deal], [played])

    def play_batch(self, agent: BatchAgent, first: int, deals: Array) -> GamesReport:
        seeds = [agent_seed(first + index) for index in range(len(deals))]
        with_notes = first < self._workload.notes
        self._prepare(agent, seeds[0])
        with WATCHDOG.watching(self._workload.timeout):
            games = play_batch(
                agent, self._game, self._options, deals, seeds, with_notes, self._on_answer
            )
        return self._measured(agent, first, deals, games)

    def lost_game(
        self, number: int, deal: Array, actions: list[int], failure: Failure
    ) -> GamesReport:
        """One that ended the agent's process, after these actions."""
        position = self._position_on(deal)
        _, total = position.replay_actions(actions, 0.0, must_be_legal=True)
        played = Played(ERROR, position.foundation, position.face_down, total, actions, [], failure)
        return self._report(number, [deal], [played])

    @cached_property
    def _position(self) -> Position:
        return Position(self._game.name, deal_line(range(CARDS)), **self._workload.agent.options)

    def _position_on(self, deal: Array) -> Position:
        self._position.restart(deal)
        return self._position

    def _prepare(self, agent: BatchAgent, seed: int) -> None:
        if not agent.traits.trusted:
            seed_generators(seed)
        agent.stopped = 0
        self._simulated_before = self._simulated.steps
        self._stopwatch.lap()

    def _measured(
        self, agent: BatchAgent, first: int, deals: Sequence[Array] | Array, games: list[Played]
    ) -> GamesReport:
        seconds = self._stopwatch.lap()
        simulated = self._simulated.steps - self._simulated_before
        report = self._report(first, deals, games)
        return report._replace(seconds=seconds, stopped=agent.stopped, simulated_steps=simulated)

    def _report(
        self, first: int, deals: Sequence[Array] | Array, games: list[Played]
    ) -> GamesReport:
        failures = []
        episodes = {}
        for number, (deal, played) in enumerate(zip(deals, games, strict=True), first):
            if played.failure:
                failures.append(_failed_game(number, deal, len(played.actions), played.failure))
            if number < self._workload.episodes:
                start = replace(self._blank_episode, deal=deal_line(deal.tolist()))
                episodes[number] = played.episode(start).to_json()
        return GamesReport(
            outcomes=[played.outcome(self._game, self._options) for played in games],
            unplayed=sum(map(self._is_unplayed, games)),
            failures=failures,
            episodes=episodes,
        )

    def _is_unplayed(self, played: Played) -> bool:
        return played.end == GAVE_UP and set(played.actions) <= {self._game.turn}

    @cached_property
    def _blank_episode(self) -> Episode:
        agent = self._workload.agent
        return Episode(
            env=self._game.env_id,
            options=dict(agent.options),
            deal="",
            agent=agent.label,
            knows="all" if self._options.open_cards else "seen",
            task=self._workload.task or "",
            adapter=dict(agent.traits.adapter) or None,
        )


def _failed_game(number: int, deal: Array, step: int, failure: Failure) -> FailedGame:
    return FailedGame(
        game=number,
        deal=deal_line(deal),
        step=step,
        error=failure.error[:_LONGEST_ERROR],
        traceback=failure.traceback[-_LONGEST_TRACEBACK:],
    )
