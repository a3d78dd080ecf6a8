"""One agent on one chunk of deals."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from kabale_agents.core.agent import BatchAgent
from kabale_agents.core.playing import Played, agent_seed, play_batch, play_game
from kabale_agents.core.traits import Code
from kabale_agents.loading.digests import own_files
from kabale_agents.loading.parts import CodePart, code_parts
from kabale_env.engine.card_names import deal_line
from kabale_env.episodes import ERROR, GAVE_UP, Episode
from kabale_env.games import find_game
from kabale_env.jit import Array
from kabale_env.jit.clock import Stopwatch
from kabale_env.options import Options
from kabale_env.position import Position
from kabale_env.support.failures import Failure, failure_of
from kabale_training.analysis.losses import loss_of
from kabale_training.scoring.agents import CheckedAgent
from kabale_training.workers.generators import seed_generators
from kabale_training.workers.process import CrashError
from kabale_training.workers.watchdog import WATCHDOG
from kabale_training.workers.workload import Result, Runner, Workload

ANALYSED = 200  # deals on which a report analyses each agent's game
_SINGLE_GAMES = 50  # in a chunk
_HOPELESS_AFTER = 5  # crashes at the start of a chunk; each costs a new process


@dataclass
class PlayWorkload(Workload):
    game: str
    agent: CheckedAgent
    keeps_all: bool = False  # otherwise only the episodes that are analysed
    with_notes: bool = True
    timeout: float | None = None
    analysis_seconds: float | None = None  # for each position, if games are analysed
    task: str = ""

    def __post_init__(self) -> None:
        self.requests, self.device = self.agent.traits.requests, self.agent.traits.device
        self.needs_isolation = not self.agent.traits.trusted or self.timeout is not None

    def _is_analysed(self, number: int) -> bool:
        return bool(self.analysis_seconds) and number < ANALYSED

    def _is_kept(self, number: int) -> bool:
        return self.keeps_all or self._is_analysed(number)

    def _as_batch(self, first: int) -> bool:
        traits, takes_notes = self.agent.traits, self.with_notes and self._is_kept(first)
        return traits.batch_size > 1 and (traits.explains_batches or not takes_notes)

    def parts(self) -> list[CodePart]:
        engine = Code.BATCHES if self._as_batch(0) else Code.ONE_GAME
        solver = (Code.ONE_GAME, Code.SOLVER) if self.analysis_seconds else ()
        return code_parts((engine, *solver, *self.agent.traits.code), [self.game])

    def chunk_size(self, count: int) -> int:
        if self._as_batch(count - 1):
            return self.agent.traits.batch_size
        return 1 if self.requests else _SINGLE_GAMES

    def run(self, runner: Runner, first: int, items: Array) -> Result:
        """If the agent takes its process down, that game is lost, and a new process goes on.

        A batch that fails is played again game by game, which shows the games that are to blame.
        """
        self.agent.claim(runner)
        result, crashes, as_batch = self._result(first, items[:0], []), 0, self._as_batch(first)

        def add(part: Result) -> None:
            for name, value in part.items():
                result[name] = result[name] + value if name in result else value

        def lose(actions: list[int], failure: Failure) -> None:
            done = len(result["outcomes"])
            add(runner.call(self._lost, first + done, items[done : done + 1], actions, failure))

        while (done := len(result["outcomes"])) < len(items):
            if crashes == done == _HOPELESS_AFTER:
                for _ in items[done:]:
                    lose([], Failure(f"not played, after {done} games in a row ended its process"))
                break
            try:
                for part in runner.stream(self._play, first + done, items[done:], as_batch):
                    add(part)
            except CrashError as crash:
                if as_batch:
                    result["batch_error"] = crash.failure.error
                elif len(result["outcomes"]) < len(items):
                    lose(crash.actions, crash.failure)
                    crashes += 1
            as_batch = False
        return result

    def _play(self, first: int, deals: Array, as_batch: bool) -> Iterator[Result]:
        agent, source = self.agent.make(first)
        with (stopwatch := Stopwatch(WATCHDOG.pause)).running():
            for number, some in enumerate([deals] if as_batch else deals[:, None], first):
                stopwatch.lap()
                try:
                    with WATCHDOG.watching(self.timeout):
                        games = self._play_some(agent, number, some, as_batch)
                except BaseException as error:
                    if not as_batch:  # `play_game` has caught all that is the agent's
                        raise
                    yield {"batch_error": failure_of(error).error}
                    return
                figures, agent.stopped = {"seconds": stopwatch.lap(), "stopped": agent.stopped}, 0
                yield self._result(number, some, games) | figures
        yield {"usage": agent.usage, "sources": own_files(source)}

    def _play_some(
        self, agent: BatchAgent, first: int, deals: Array, as_batch: bool
    ) -> list[Played]:
        seeds = [agent_seed(first + index) for index in range(len(deals))]
        with_notes = self.with_notes and self._is_kept(first)
        if not agent.traits.trusted:
            seed_generators(seeds[0])
        if not as_batch:
            return [play_game(agent, self._start(deals[0]), seeds[0], with_notes, WATCHDOG.beat)]
        game = find_game(self.game)
        options = Options.checked(game, self.agent.options)
        return play_batch(agent, game, options, deals, seeds, with_notes, WATCHDOG.beat)

    def _start(self, deal: Array) -> Position:
        return Position(self.game, deal_line(deal), **self.agent.options)

    def _lost(self, number: int, deals: Array, actions: list[int], failure: Failure) -> Result:
        end = self._start(deals[0])
        total = sum(end.step(action)[1] for action in actions)
        game = Played(ERROR, end.foundation, end.face_down, total, actions, [], failure)
        return self._result(number, deals, [game])

    def _result(self, first: int, deals: Array, games: Sequence[Played]) -> Result:
        found, options = find_game(self.game), dict(self.agent.options)
        checked = Options.checked(found, options)
        knows = "all" if options.get("open_cards") else "seen"
        blank = Episode(found.env_id, options, "", self.agent.label, knows=knows, task=self.task)
        blank.adapter = dict(self.agent.traits.adapter) or None
        kept: dict[int, Episode] = {
            number: game.episode(replace(blank, deal=deal_line(deal.tolist())))
            for number, (deal, game) in enumerate(zip(deals, games, strict=True), first)
            if self._is_kept(number)
        }
        analysed = [episode for number, episode in kept.items() if self._is_analysed(number)]
        return {
            "stopped": 0,
            "outcomes": [game.outcome(found, checked) for game in games],
            "unplayed": sum(g.end == GAVE_UP and set(g.actions) <= {found.turn} for g in games),
            "failures": [
                {"game": first + index, "deal": deal_line(deals[index]), "step": len(game.actions)}
                | {"error": game.failure.error[:500], "traceback": game.failure.traceback[-4000:]}
                for index, game in enumerate(games)
                if game.failure
            ],
            "losses": [loss_of(episode, self.analysis_seconds or 0) for episode in analysed],
            "kept": list(kept),
            "episodes": [episode.to_json() for episode in kept.values()],
        }
