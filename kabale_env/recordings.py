"""An episode as a film, an animation, a picture or a transcript."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice
from pathlib import Path

from PIL import Image, ImageOps

from kabale_env.episodes import Episode
from kabale_env.games import find_game
from kabale_env.options import change_in_words
from kabale_env.position import Position
from kabale_env.rendering import RENDER_FPS
from kabale_env.rendering.picture import draw_table
from kabale_env.rendering.text import write_table
from kabale_env.support.extras import needs_extra
from kabale_env.support.files import replacing
from kabale_env.support.notices import printable

# How long a GIF shows the position before a move, before a turn of the hand, and at the end.
_MOVE_MS = 400
_TURN_MS = 120
_END_MS = 2500
_GIF_COLOURS = 96
_NAME_WIDTH = 70  # letters in a line of the caption


@dataclass(frozen=True)
class Recording:
    episode: Episode
    steps: range
    reveal: bool = False
    scale: float = 1.0
    fps: float | None = None

    def _moments(self) -> Iterator[tuple[int, Position]]:
        return islice(enumerate(self.episode.replay()), self.steps.start, self.steps.stop)

    def _status(self, step: int, position: Position) -> str:
        last = len(self.episode.actions)
        ending = f" - {self.episode.outcome}" if step == last else ""
        cards = f"foundation {position.foundation}, face down {position.face_down}"
        return f"step {step} of {last}{printable(ending)} - {cards}"

    def _frames(self) -> Iterator[Image.Image]:
        for step, position in self._moments():
            moved = self.episode.actions[step - 1] // position.game.targets if step else None
            name = textwrap.fill(printable(self.episode.agent), _NAME_WIDTH, max_lines=3)
            caption = f"{name}\n{self._status(step, position)}"
            frame = draw_table(position.table(self.reveal), moved, caption)
            yield ImageOps.scale(frame, self.scale, Image.Resampling.LANCZOS)

    def write_png(self, path: Path) -> None:
        with replacing(path, "wb") as file:
            next(self._frames()).save(file, "PNG")

    def write_gif(self, path: Path) -> None:
        """Unless `fps` is set, turns pass quickly and the last frame lingers."""
        # One palette for all frames lets each store only what changed.
        all_cards = draw_table(next(self.episode.replay()).table(reveal=True), caption="")
        palette = all_cards.quantize(_GIF_COLOURS)
        first, *rest = (
            frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in self._frames()
        )
        turn = find_game(self.episode.env).turn
        actions = self.episode.actions
        pauses = [_TURN_MS if actions[step] == turn else _MOVE_MS for step in self.steps[:-1]]
        duration = 1000 / self.fps if self.fps else [*pauses, _END_MS]
        with replacing(path, "wb") as file:
            first.save(file, "GIF", save_all=True, append_images=rest, duration=duration, loop=0)

    def write_mp4(self, path: Path) -> None:
        with needs_extra("video"):
            import av
        rate = Fraction(self.fps or RENDER_FPS).limit_denominator(1000)
        with replacing(path, "wb") as file, av.open(file, "w", format="mp4") as film:
            stream = film.add_stream("h264", rate=rate)
            stream.pix_fmt = "yuv420p"  # what every player shows; it needs even sizes
            width, height = next(self._frames()).size
            stream.width = width - width % 2
            stream.height = height - height % 2
            for frame in self._frames():
                even = frame.crop((0, 0, stream.width, stream.height))
                film.mux(stream.encode(av.VideoFrame.from_image(even)))  # type: ignore[no-untyped-call]
            film.mux(stream.encode())

    def write_txt(self, path: Path) -> None:
        episode = self.episode
        with replacing(path) as file:
            file.write(f"{episode.env} {episode.options}, played by {printable(episode.agent)}\n")
            for step, position in self._moments():
                table = write_table(position.table(self.reveal))
                file.write(f"\n{self._status(step, position)}\n{table}\n")
                for change in episode.changes:
                    if change["step"] == step:
                        file.write(f"\n{change_in_words(change)}\n")
                if step < len(episode.actions):
                    file.write(f"\n> {position.describe(episode.actions[step])}\n")
