"""The menu, the options and the statistics."""

from collections.abc import Mapping
from typing import Any, ClassVar, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.screen import ModalScreen
from textual.widgets import Button, Checkbox, Input, Label, OptionList
from textual.widgets.option_list import Option

from kabale_agents.human.recorded_game import Statistics
from kabale_agents.human.storage import Preferences

Answer = TypeVar("Answer")

# The key, the action and the name of each command.
COMMANDS = (
    ("n", "new_game", "New Game"),
    ("f", "win_game", "Win Game"),
    ("u", "undo", "Undo"),
    ("h", "hint", "Hint"),
    ("g", "watch", "Watch the agent"),
    ("e", "save_episode", "Save as an episode"),
    ("t", "statistics", "Statistics"),
    ("o", "options", "Options"),
    ("x", "exit", "Exit"),
)
_SWITCHES = {
    "sound": "Sound",
    "draw_one": "Turn one card, not three (at once)",
    "wrap": "The pointer wraps at the edges",
    "auto_win": "Auto-win (Klondike)",
    "quick_piles": "Quick-Piles keys (Klondike)",
    "vegas": "Vegas score, not Standard (Klondike)",
}


class Dialog(ModalScreen[Answer | None]):
    DEFAULT_CSS = """
    Dialog { align: center middle; }
    Dialog > Vertical {
        width: 58; height: auto; padding: 0 1; border: round $accent; background: $surface;
    }
    Dialog Horizontal { height: 1; margin-top: 1; }
    Dialog Button { margin-right: 2; }
    Dialog Input { background: $panel; }
    Dialog #problem { color: $error; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss(None)"),
        Binding("down", "app.focus_next"),
        Binding("up", "app.focus_previous"),
    ]

    def frame(self, title: str) -> Vertical:
        frame = Vertical()
        frame.border_title = title
        frame.border_subtitle = "Esc closes"
        return frame


class Menu(Dialog[str]):
    def compose(self) -> ComposeResult:
        with self.frame("Menu"):
            entries = (Option(f"{key.upper()}  {name}", action) for key, action, name in COMMANDS)
            yield OptionList(*entries, compact=True)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(event.option_id)


class StatisticsDialog(Dialog[None]):
    def __init__(self, game: str, statistics: Mapping[int, Statistics]) -> None:
        super().__init__()
        self._game = game
        self._statistics = statistics

    def compose(self) -> ComposeResult:
        columns = [["", "Games played", "Games won", "Mean cards on the foundations"]]
        columns[0] += ["Mean face-down cards left", "Games with undo or other help"]
        for draw, sums in sorted(self._statistics.items()):
            means = (
                f"{n / sums.played:.1f}" if sums.played else "-"
                for n in (sums.foundation, sums.face_down)
            )
            columns.append(
                [f"draw {draw}", str(sums.played), str(sums.won), *means, str(sums.marked)]
            )
        with self.frame(f"Statistics: {self._game.capitalize()}"):
            for name, one, three in zip(*columns, strict=True):
                yield Label(f"{name:<32}{one:>10}{three:>10}")
            with Horizontal():
                yield Button("Close", compact=True)

    def on_button_pressed(self) -> None:
        self.dismiss(None)


class OptionsDialog(Dialog[tuple[Preferences, int]]):
    """Answers with the preferences and the draw count. Esc keeps the changes too."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "accept")]

    def __init__(self, preferences: Preferences, draw: int) -> None:
        super().__init__()
        self._shown: dict[str, Any] = preferences.model_dump() | {
            "draw_one": draw == 1,
            "vegas": preferences.scoring == "vegas",
        }

    def compose(self) -> ComposeResult:
        with self.frame("Options"):
            for name, words in _SWITCHES.items():
                yield Checkbox(words, self._shown[name], id=name, compact=True)
            yield Label("\nKeys: hand, waste, seven columns, ♥ ♦ ♣ ♠")
            yield Input(self._shown["quick_keys"], id="quick_keys", compact=True)
            yield Label("\nAgent for hints and watching")
            yield Input(self._shown["agent"], id="agent", compact=True)
            yield Label(id="problem", markup=False)
            with Horizontal():
                yield Button("OK", id="ok", compact=True)
                yield Button("Cancel", compact=True)

    def on_button_pressed(self, event: Button.Pressed) -> None:
        if event.button.id == "ok":
            self.action_accept()
        else:
            self.dismiss(None)

    def on_input_submitted(self) -> None:
        self.action_accept()

    def action_accept(self) -> None:
        switches = {name: self.query_one(f"#{name}", Checkbox).value for name in _SWITCHES}
        keys, agent = (
            self.query_one(name, Input).value.strip() for name in ("#quick_keys", "#agent")
        )
        draw = 1 if switches.pop("draw_one") else 3
        scoring = "vegas" if switches.pop("vegas") else "standard"
        chosen = {"quick_keys": keys, "scoring": scoring, "agent": agent, **switches}
        try:
            self.dismiss((Preferences.checked(chosen), draw))
        except ValueError as error:
            self.query_one("#problem", Label).update(str(error))
