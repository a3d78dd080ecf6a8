"""Klondike: seven columns built down in alternating colours, and four foundations."""

from kabale_env.games.game import Game
from kabale_env.games.klondike import deal_formats, notation, quick_piles, rules, view

GAME = Game(
    name="klondike",
    env_id="Klondike-v0",
    state=rules.Klondike,
    observation=rules.KlondikeObservation,
    targets=rules.TARGETS,
    rewards=("progress", "win", "standard", "vegas"),
    action_name=view.action_name,
    describe=view.describe,
    destination=view.destination,
    foundations=view.foundations,
    layout=view.LAYOUT,
    write=view.write,
    notation=notation.NOTATION,
    scores={
        "standard": lambda state: int(state["standard_score"]),
        "vegas": lambda state: rules.vegas_score(int(state["foundation"]).bit_count()),
    },
    reward_spans={"standard": 700, "vegas": 260},
    stakes={"vegas": -rules.vegas_score(0)},
    deal_formats=deal_formats.FORMATS,
    quick_keys=quick_piles.QUICK_KEYS,
)
