"""The lines of text beside the table: the rules, the score and the keys."""

from kabale_agents.human.sitting import Sitting

_KABALE_KEYS = ["Tab picks up and drops; Esc puts back", "U undo   H hint   G watch   M menu"]
_KLONDIKE_KEYS = [
    "Tab  pick up, drop",
    "Esc  put back",
    "Shift-↑↓ split run",
    "U undo    H hint",
    "G watch   M menu",
]


def panel_lines(sitting: Sitting, scoring: str, quick_keys: str) -> list[str]:
    position = sitting.position
    rules = f"{position.game.name.capitalize()}, draw {position.options.draw}"
    step = f"step {len(sitting.episode.actions)}"
    if position.options.passes:
        step += f", pass {position.states['passes_begun'][0]}/{position.options.passes}"
    if position.game.name == "kabale":
        return [f"{rules}, {step}", *_KABALE_KEYS]
    score = f"{scoring.capitalize()} score {sitting.score(scoring)}"
    return [rules, step.capitalize(), score, "", *_KLONDIKE_KEYS, "", *_quick_piles(quick_keys)]


def _quick_piles(keys: str) -> list[str]:
    if not keys:
        return []
    hand, waste, columns = keys[0], keys[1], keys[2:9]
    back = " ".join(key + sign for key, sign in zip(keys[9:], "♥♦♣♠", strict=True))
    return ["Quick-Piles", f"{hand} hand   {waste} waste", f"{columns} columns", f"{back} back"]
