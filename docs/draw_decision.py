"""Draw images/decision.png, one deal in the plain and the direct game: make docs."""

from pathlib import Path

import gymnasium as gym
from matplotlib.figure import Figure

from kabale_env import legal_moves

PICTURE = Path(__file__).with_name("images") / "decision.png"
SEED = 2
ENVS = {
    "The plain game, which is scored": "kabale_env:Klondike-v0",
    "The direct game, which the agent is shown": "kabale_env:KlondikeDraw3-v0",
}
EMPTY_ROWS = slice(325, 590)  # of pixels, under the columns of a fresh deal


def draw(path: Path) -> None:
    figure = Figure(figsize=(9, 3.5), dpi=130, layout="constrained")
    for axes, (title, env_id) in zip(figure.subplots(1, 2), ENVS.items(), strict=True):
        env = gym.make(env_id, render_mode="rgb_array")
        observation, info = env.reset(seed=SEED)
        moves = legal_moves("klondike", observation, info["action_mask"])
        rows = list(env.render())
        del rows[EMPTY_ROWS]
        axes.imshow(rows)
        axes.set(xticks=[], yticks=[], anchor="N")
        axes.set_title(title, fontsize="medium")
        axes.set_xlabel("legal: " + ",  ".join(move.name for move in moves))
    figure.savefig(path)


if __name__ == "__main__":
    draw(PICTURE)
