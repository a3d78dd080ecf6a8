"""`kabale render`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kabale_env.episodes import Episode, read_episodes
from kabale_env.games import GAMES
from kabale_env.support.checks import whole_number
from kabale_env.support.files import check_outputs
from kabale_env.support.notices import notice
from kabale_env.tasks import find_task
from kabale_training import rendering
from kabale_training.analysis import analysing
from kabale_training.cli import flags
from kabale_training.scoring.single import play_one

_KINDS = (".gif", ".mp4", ".png", ".txt", ".html")


def render(
    source: Annotated[
        str,
        Argument(
            metavar="EPISODES",
            help="A file of games, as benchmark --episodes writes it. With --agent, give the name "
            "of a game or a task instead.",
        ),
    ],
    out: Annotated[
        Path, Option(help=f"The file to write. Its ending sets the format: {', '.join(_KINDS)}.")
    ],
    index: Annotated[
        int | None,
        Option(
            min=0,
            metavar="N",
            help="Which game to show, counting from 0. [default: the first, or for .html all]",
        ),
    ] = None,
    only: Annotated[
        str | None,
        Option(metavar="won|lost", help="Show only won games, or only lost games."),
    ] = None,
    agent: Annotated[
        str | None,
        Option(help="Let this agent play a new game, and show that. --index picks the deal."),
    ] = None,
    seed: flags.Seed = "0",
    deals: flags.DealFile = None,
    option: flags.EnvOptions = None,
    step: Annotated[
        int | None,
        Option(
            help="The step that a .png shows, by default the last; or the step at which an .html "
            "page opens."
        ),
    ] = None,
    all_cards: Annotated[bool, Option("--all-cards", help="Show the hidden cards too.")] = False,
    analyse: Annotated[
        bool,
        Option(
            "--analyse", help="For .html: mark the move after which the solver could no longer win."
        ),
    ] = False,
    review: Annotated[
        bool,
        Option(
            "--review", help="For .html: also show the luck of the cards, and the bad decisions."
        ),
    ] = False,
    seconds: Annotated[
        float | None,
        Option(
            help="The solver's time limit for each position, under --analyse or --review. "
            "[default: 1]"
        ),
    ] = None,
    jobs: flags.Jobs = None,
    page: Annotated[
        int,
        Option(
            min=1,
            metavar="N",
            help="An .html page holds up to 100 games. --page 2 writes the next ones.",
        ),
    ] = 1,
    steps: Annotated[
        str | None,
        Option(metavar="FIRST:LAST", help="Show only the steps from FIRST to LAST, both included."),
    ] = None,
    fps: Annotated[
        float | None,
        Option(
            min=0.1,
            max=50,
            metavar="N",
            help="For .gif and .mp4: how many steps to show each second.",
        ),
    ] = None,
    scale: Annotated[
        float | None,
        Option(
            min=0.1,
            max=4,
            metavar="FACTOR",
            help="Resize the picture: 0.5 halves its width and height.",
        ),
    ] = None,
) -> int:
    """Show games as a video, a picture, text or a web page."""
    kind = out.suffix.lower()
    if kind not in _KINDS:
        raise ValueError(f"--out must end in {', '.join(_KINDS)}, not {out.name!r}")
    for flag, given, kinds in (
        ("--analyse", analyse, [".html"]),
        ("--review", review, [".html"]),
        ("--page", page > 1, [".html"]),
        ("--step", step is not None, [".png", ".html"]),
        ("--steps", steps, [".gif", ".mp4", ".txt"]),
        ("--fps", fps, [".gif", ".mp4"]),
        ("--scale", scale, [".gif", ".mp4", ".png"]),
    ):
        if given and kind not in kinds:
            raise ValueError(f"{flag} needs --out to end in {' or '.join(kinds)}")
    if (seed != "0" or deals or option) and not agent:
        raise ValueError("--seed, --deals and --option need --agent")
    if not agent and not Path(source).exists() and (source.lower() in GAMES or find_task(source)):
        raise ValueError(f"to show a game of {source}, name its player with --agent")
    if only and (agent or only not in ("won", "lost")):
        raise ValueError("--only takes won or lost, and picks from a file of episodes")
    if page > 1 and (index is not None or agent):
        notice("--page changes nothing with --index or --agent")
    for flag, value in (("--seconds", seconds), ("--jobs", jobs)):
        if value is not None and not (analyse or review):
            notice(f"{flag} changes nothing without --analyse or --review")
    check_outputs([out], deals, Path(source))

    def games() -> Iterator[tuple[int, Episode]]:
        for number, episode in enumerate(read_episodes(source)):
            if only is None or episode.won == (only == "won"):
                yield number, episode

    page_notice = ""
    if agent:
        number = index or 0
        options = flags.pairs("--option", option)
        played = play_one(
            source, agent, number, deals=deals, seed=seed, options=options, output=out
        )
        shown = {number: played}
    elif kind == ".html" and index is None and next(games(), None):
        shown, page_notice = rendering.page_from(games, page)
    else:
        shown = rendering.game_at(games, index or 0)
    first = next(iter(shown.values()))
    if step is not None:
        step = whole_number("--step", step, 0, len(first.actions))

    if kind == ".html":
        analyses = None
        if analyse or review:
            seconds = analysing.DEFAULT_SECONDS if seconds is None else seconds
            losses = analysing.analyse(
                shown.values(), seconds=seconds, review=review, jobs=jobs, restart=True
            )
            analyses = losses.as_dict()["results"]
        rendering.write_page(
            out, shown, analyses, step=step, all_cards=all_cards, page_notice=page_notice
        )
    else:
        from kabale_env.recordings import Recording

        frames = rendering.steps_in(first, steps)
        if kind == ".png":
            frames = frames[-1:] if step is None else range(step, step + 1)
        recording = Recording(first, frames, all_cards, scale or 1.0, fps)
        getattr(recording, f"write_{kind[1:]}")(out)
    print(f"wrote {out}")
    return 1 if agent and first.error else 0
