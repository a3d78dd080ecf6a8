"""The lines of text beside the table: the rules, the score and the keys."""

from kabale_agents.human.recorded_game import RecordedGame

_WIDE = 38
_WIDE_KEYS = ["Tab picks up and drops; Esc puts back", "U undo   H hint   G watch   M menu"]
_NARROW_KEYS = [
    "Tab  pick up, drop",
    "Esc  put back",
    "Shift-↑↓ split run",
    "U undo    H hint",
    "G watch   M menu",
]


def panel_lines(recorded: RecordedGame, scoring: str, quick_keys: str, width: int) -> list[str]:
    position = recorded.position
    game = recorded.position.game
    facts = [f"{game.name.capitalize()}, draw {position.options.draw}"]
    facts.append(f"Step {len(recorded.episode.actions)}")
    if position.options.passes:
        facts[-1] += f", pass {position.states['passes_begun'][0]}/{position.options.passes}"
    if scoring in game.scores:
        facts.append(f"{scoring.capitalize()} score {game.scores[scoring](position.states[0])}")
    lines = [". ".join(facts), *_WIDE_KEYS] if width >= _WIDE else [*facts, "", *_NARROW_KEYS]
    if game.quick_keys and quick_keys:
        lines += ["", "Quick-Piles", *game.quick_keys.legend(quick_keys)]
    return lines
