"""`kabale render`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kabale_env.support.files import check_outputs
from kabale_env.support.notices import notice
from kabale_training import rendering

_KINDS = (".gif", ".mp4", ".png", ".txt", ".html")


def render(
    episodes: Annotated[Path, Argument(help="A file of episodes.")],
    out: Annotated[Path, Option(help=f"The file to write: {', '.join(_KINDS)}.")],
    index: Annotated[
        int | None,
        Option(min=0, help="Which episode, from 0. [default: the first; on a page, all]"),
    ] = None,
    step: Annotated[int | None, Option(help="The step that a .png shows. [default: last]")] = None,
    all_cards: Annotated[bool, Option("--all-cards", help="Show the hidden cards too.")] = False,
    analyse: Annotated[
        bool, Option("--analyse", help="Mark on the page where games were lost.")
    ] = False,
    review: Annotated[
        bool, Option("--review", help="As --analyse, and list each game's mistakes.")
    ] = False,
    seconds: Annotated[
        float | None, Option(help="The solver's time limit for each position. [default: 1]")
    ] = None,
    page: Annotated[int, Option(min=1, help="Which page of a long file.")] = 1,
    steps: Annotated[
        str | None, Option(metavar="FIRST:LAST", help="Only these steps, both included.")
    ] = None,
    fps: Annotated[float | None, Option(min=0.1, max=50, help="Steps a second.")] = None,
    scale: Annotated[float | None, Option(min=0.1, max=4, help="Of the picture's size.")] = None,
) -> None:
    """Show episodes as a film, an animation, a picture, text or a web page."""
    kind = out.suffix.lower()
    if kind not in _KINDS:
        raise ValueError(f"--out must end in {', '.join(_KINDS)}, not {out.name!r}")
    for flag, given, kinds in (
        ("--analyse", analyse, [".html"]),
        ("--review", review, [".html"]),
        ("--page", page > 1, [".html"]),
        ("--step", step is not None, [".png"]),
        ("--steps", steps, [".gif", ".mp4", ".txt"]),
        ("--fps", fps, [".gif", ".mp4"]),
        ("--scale", scale, [".gif", ".mp4", ".png"]),
    ):
        if given and kind not in kinds:
            raise ValueError(f"{flag} needs --out to end in {' or '.join(kinds)}")
    if page > 1 and index is not None:
        notice("--page changes nothing with --index, which counts through the whole file")
    if seconds is not None and not (analyse or review):
        notice("--seconds changes nothing without --analyse")
    check_outputs([out], episodes)

    if kind == ".html":
        limit = (1.0 if seconds is None else seconds) if analyse or review else None
        rendering.write_page(episodes, out, index, page, all_cards, limit, review)
    else:
        rendering.write_recording(episodes, out, index or 0, steps, step, all_cards, scale, fps)
    print(f"wrote {out}")
