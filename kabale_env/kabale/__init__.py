"""Kabale: four stacks, and four rows that take only the ranks of the row above."""

from kabale_env.game import Game
from kabale_env.kabale import rules, view

KABALE = Game(
    name="kabale",
    env_id="Kabale-v0",
    state=rules.Kabale,
    observation=rules.KabaleObservation,
    targets=1,
    rewards=("progress", "win"),
    has_auto_win=False,
    action_name=view.action_name,
    describe=view.describe,
    foundations=view.foundations,
    arrange=view.arrange,
    write=view.write,
)
