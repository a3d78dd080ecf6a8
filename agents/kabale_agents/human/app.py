"""The terminal app."""

import threading
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, ClassVar

from textual import events
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.message import Message
from textual.widgets import Button, Label

from kabale_agents.human import helpers
from kabale_agents.human.board import FELT, Board
from kabale_agents.human.dialogs import COMMANDS, Menu, OptionsDialog, StatisticsDialog
from kabale_agents.human.panel import panel_lines
from kabale_agents.human.pointer import Pointer, drop_anywhere, drop_on, movable_cards
from kabale_agents.human.recorded_game import AGENT, HINT, SOLVER, RecordedGame, Statistics
from kabale_agents.human.sprites import WIDTH, Sprite, scene_of
from kabale_agents.human.storage import Preferences, SavedGame, Storage
from kabale_env.games import find_game
from kabale_env.games.table import HAND, Spot
from kabale_env.position import Position
from kabale_env.support.notices import printable

_BAR = {
    "new_game": "New Game",
    "win_game": "Win Game",
    "undo": "Undo",
    "hint": "Hint",
    "statistics": "Statistics",
    "options": "Options",
    "menu": "Menu",
    "exit": "Exit",
}
_ARROWS = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}
_ENDINGS = ("", "You won!", "No card can move any more.", "Too many steps without progress.")
_WATCH_SECONDS = 0.5
_WATCH_TURN_SECONDS = 0.15


class Helped(Message):
    """Something for the app's own thread to do, unless the helper has been stopped since."""

    def __init__(self, stop: threading.Event, effect: Callable[[], None]) -> None:
        super().__init__()
        self.stop_requested = stop
        self.effect = effect


class PlayApp(App[None]):
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False  # a drag moves cards, and must not select text
    AUTO_FOCUS = "Checkbox, OptionList, Dialog Button"
    CSS = f"""
    #bar {{ height: 1; background: $panel; }}
    #bar Button {{ min-width: 0; background: $panel; }}
    Board {{ height: 1fr; background: {FELT}; }}
    #status {{ height: 1; width: 100%; padding: 0 1; background: $panel; }}
    """
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c,ctrl+q", "exit", priority=True)]

    def __init__(
        self, game: str, storage: Storage, deals: Iterator[str], passes: int | None = None
    ) -> None:
        super().__init__()
        self.game = game
        self.storage = storage
        self._deals = deals
        self._passes = passes
        self.preferences = self._stored = storage.load_preferences()
        storage.claim(game)
        loaded = storage.load_game(game)
        self.is_resumed = loaded is not None
        self.saved = loaded or SavedGame(
            self._new_game(3), Pointer(game), 3, {1: Statistics(), 3: Statistics()}
        )
        self.message = (
            " ".join(storage.warnings) or "Arrows point, Tab picks up and drops, M opens the menu."
        )
        self.board = Board(self._press, self._release)
        self._status = Label(id="status", markup=False)
        self._helper: threading.Event | None = None
        self._held_before_press: int | None = None

    @property
    def position(self) -> Position:
        return self.saved.recorded.position

    @property
    def pointer(self) -> Pointer:
        return self.saved.pointer

    @property
    def _quick_keys(self) -> str:
        is_on = self.position.game.quick_keys and self.preferences.quick_piles
        return self.preferences.quick_keys if is_on else ""

    def compose(self) -> ComposeResult:
        with Horizontal(id="bar"):
            for action, name in _BAR.items():
                button = Button(name, id=action, compact=True, action=f"app.{action}")
                button.can_focus = False
                yield button
        yield self.board
        yield self._status

    def on_mount(self) -> None:
        self._show(self.message)

    def on_unmount(self) -> None:
        self.storage.release()

    def _show(self, message: str = "") -> None:
        """Paint, and save: the file always holds what the screen shows."""
        table = self.position.table()
        ending = _ENDINGS[self.position.end]
        try:
            self.storage.save_game(self.saved)
        except OSError as error:
            message = f"Not saved: {error}"
        self.message = message or (ending and f"{ending} N deals a new game; U undoes.")
        self._status.update(printable(self.message))
        selected = self.pointer.selection(table) if self.pointer.held is None else ()
        keys = self._quick_keys
        quick = self.position.game.quick_keys
        scene = scene_of(table, dict(zip(quick.spots, keys, strict=False)) if quick else {})
        room = WIDTH - scene.panel[0]
        panel = panel_lines(self.saved.recorded, self.preferences.scoring, keys, room)
        self.board.show(scene, self.pointer.spot, selected, self.pointer.lifted(table), panel)

    def _ring(self) -> None:
        if self.preferences.sound:
            self.bell()

    def _play(self, action: int | None, helper: str | None = None, message: str = "") -> None:
        self.pointer.held = None
        self.pointer.split = 0
        if action is None or self.position.end or not self.position.mask[action]:
            self._ring()
            self._show("" if self.position.end else "That move is not possible.")
            return
        self.saved.recorded.play([action], helper)
        if self.position.end:
            self._ring()
        self._show("" if self.position.end else message)

    async def on_key(self, event: events.Key) -> None:
        if len(self.screen_stack) > 1:
            return
        event.prevent_default()
        was_helping = self._stop_helper()
        typed = (event.character or "").lower()
        commands = {key: action for key, action, _ in COMMANDS} | {"m": "menu", "f10": "menu"}
        command = commands.get(typed or event.key)
        quick = self.position.game.quick_keys
        if quick and typed and typed in self._quick_keys.lower():
            actions = quick.actions(self.position.table(), self.position.mask)
            self._play(actions[self._quick_keys.lower().index(typed)])
        elif command and not (was_helping and command == "watch"):
            await self.run_action(command)
        elif event.key in ("tab", "enter", "space"):
            self._pick_up_or_drop()
        else:
            self._steer(event.key)

    def _steer(self, key: str) -> None:
        if key in _ARROWS:
            self.pointer.move(*_ARROWS[key], self.preferences.wrap)
        elif key in ("shift+up", "shift+down"):
            self.pointer.resize(self.position.table(), 1 if key == "shift+down" else -1)
        elif key == "escape":
            self.pointer.held = None
        self._show()

    def _pick_up_or_drop(self) -> None:
        table = self.position.table()
        mask = self.position.mask
        pointer = self.pointer
        if pointer.held is not None:
            action = drop_on(table, mask, pointer.held, pointer.spot)
            self._play(drop_anywhere(table, mask, pointer.held) if action is None else action)
        elif pointer.spot == HAND:
            self._play(self.position.game.turn)
        else:
            pointer.held = next(iter(pointer.selection(table)), None)
            self._show()

    def _press(self, sprite: Sprite) -> None:
        self._stop_helper()
        table = self.position.table()
        mask = self.position.mask
        held = self.pointer.held
        self.pointer.jump_to(sprite.spot)
        self._held_before_press = held
        if sprite.spot == HAND:
            self._play(self.position.game.turn)
        elif held is not None and (action := drop_on(table, mask, held, sprite.spot)) is not None:
            self._play(action)
        else:
            can_be_held = sprite.card in movable_cards(table, sprite.spot)
            self.pointer.held = sprite.card if can_be_held else None
            self._show()

    def _release(self, spot: Spot | None, dragged: bool) -> None:
        """A drag drops where it ends. A click picks up, and a second one finds the best place."""
        table = self.position.table()
        mask = self.position.mask
        card = self.pointer.held
        if card is not None and dragged:
            self._play(spot and drop_on(table, mask, card, spot))
        elif card is not None and card == self._held_before_press:
            self._play(drop_anywhere(table, mask, card))

    def _new_game(self, draw: int) -> RecordedGame:
        options = {"draw": draw, "passes": self._passes, **self._auto_win()}
        return RecordedGame.new(self.game, next(self._deals), options)

    def _auto_win(self) -> dict[str, Any]:
        has_it = find_game(self.game).has_option("auto_win")
        return {"auto_win": self.preferences.auto_win} if has_it else {}

    def _statistics_with_this_game(self) -> dict[int, Statistics]:
        statistics = self.saved.statistics
        draw = self.position.options.draw
        if not self.saved.recorded.episode.actions:
            return statistics
        return statistics | {draw: statistics[draw].counting(self.saved.recorded)}

    def deal_again(self) -> None:
        draw = self.saved.draw
        self.saved = SavedGame(
            self._new_game(draw), Pointer(self.game), draw, self._statistics_with_this_game()
        )

    def prefer_for_now(self, **given: str | None) -> None:
        """These hold in this window, and are not saved."""
        changes = {name: value for name, value in given.items() if value}
        self.preferences = self.preferences.model_copy(update=changes)

    def set_draw(self, draw: int) -> None:
        self.saved.draw = draw
        self.pointer.held = None
        self.saved.recorded.change_options(draw=draw, **self._auto_win())

    def action_new_game(self, message: str = "") -> None:
        self._stop_helper()
        self.deal_again()
        self._show(f"{message} A new game.".strip())

    def action_undo(self) -> None:
        self._stop_helper()
        self.pointer.held = None
        self._show("" if self.saved.recorded.undo() else "There is nothing to undo.")

    def action_save_episode(self) -> None:
        try:
            path = self.storage.save_episode(self.game, self.saved.recorded.episode)
        except OSError as error:
            self._show(f"Not saved: {error}")
        else:
            self.notify(str(path), title="Saved as an episode", markup=False)

    def action_menu(self) -> None:
        self._stop_helper()
        self.push_screen(Menu(), self._run_choice)

    def _run_choice(self, action: str | None) -> None:
        if action:
            self.call_later(self.run_action, action)

    def action_statistics(self) -> None:
        statistics = (
            self._statistics_with_this_game() if self.position.end else self.saved.statistics
        )
        statistics = self.storage.with_other_windows(self.game, statistics)
        self.push_screen(StatisticsDialog(self.game, statistics))

    def action_options(self) -> None:
        self._stop_helper()
        self.push_screen(OptionsDialog(self.preferences, self.saved.draw), self._apply_options)

    def _apply_options(self, answer: tuple[Preferences, int] | None) -> None:
        if answer:
            shown = dict(self.preferences)
            self.preferences, draw = answer
            changes = {name: value for name, value in self.preferences if value != shown[name]}
            self._stored = self._stored.model_copy(update=changes)
            self.set_draw(draw)
            try:
                self.storage.save_preferences(self._stored)
            except OSError as error:
                return self._show(f"Not saved: {error}")
        return self._show()

    def action_exit(self) -> None:
        self._stop_helper()
        self.exit()

    def _start_helper(
        self,
        message: str,
        work: Callable[[Position, threading.Event], Iterator[Callable[[], None]]],
    ) -> None:
        """Run `work` on a copy of the game, off the app's thread. Any input stops it."""
        self._stop_helper()
        self._show(message)
        stop = self._helper = threading.Event()
        position = self.position.copy()

        def run() -> None:
            try:
                for effect in work(position, stop):
                    if stop.is_set():
                        return
                    self.post_message(Helped(stop, effect))
            except Exception as error:  # a user's agent may raise anything
                words = f"The agent failed: {error}"
                self.post_message(Helped(stop, lambda: self._show(words)))
            self.post_message(Helped(stop, stop.set))

        threading.Thread(target=run, daemon=True).start()

    def _stop_helper(self) -> bool:
        """Returns whether one was at work."""
        was_helping = self.is_helping
        if self._helper:
            self._helper.set()
        return was_helping

    @property
    def is_helping(self) -> bool:
        return self._helper is not None and not self._helper.is_set()

    def on_helped(self, message: Helped) -> None:
        if not message.stop_requested.is_set():
            message.effect()

    def action_hint(self) -> None:
        def work(position: Position, _stop: threading.Event) -> Iterator[Callable[[], None]]:
            words = helpers.hint(self.preferences.agent, position)
            yield lambda: self.saved.recorded.episode.mark(HINT)
            yield lambda: self._show(words)

        if not self.position.end:
            self._start_helper(f"Asking {self.preferences.agent}…", work)

    def action_watch(self) -> None:
        name = self.preferences.agent

        def work(position: Position, stop: threading.Event) -> Iterator[Callable[[], None]]:
            for action in helpers.agent_moves(name, position):
                words = f"{name}: {position.describe(action)}. Any key stops."
                yield partial(self._play, action, AGENT, words)
                stop.wait(_WATCH_TURN_SECONDS if action == position.game.turn else _WATCH_SECONDS)
            yield lambda: self._show("" if position.end else f"{name} gives up.")

        self._start_helper(f"Asking {name}…", work)

    def action_win_game(self) -> None:
        def work(position: Position, _stop: threading.Event) -> Iterator[Callable[[], None]]:
            yield partial(finish, *helpers.finishing_moves(position))

        def finish(actions: tuple[int, ...], words: str) -> None:
            self.saved.recorded.play(actions, SOLVER if actions else None)
            self.action_new_game(words)

        self._start_helper("Looking for a win…", work)
