"""Klondike: seven columns built down in alternating colours, and four foundations."""

from kabale_env.game import Game
from kabale_env.klondike import rules, view

KLONDIKE = Game(
    name="klondike",
    env_id="Klondike-v0",
    state=rules.Klondike,
    observation=rules.KlondikeObservation,
    targets=rules.TARGETS,
    rewards=("progress", "win", "standard", "vegas"),
    has_auto_win=True,
    action_name=view.action_name,
    describe=view.describe,
    foundations=view.foundations,
    arrange=view.arrange,
    write=view.write,
)
