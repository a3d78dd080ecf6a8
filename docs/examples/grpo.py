"""Train a small language model with TRL's GRPO, rewarded by what its move is worth.

pip install trl
python docs/examples/grpo.py OUT [STEPS]
"""

import sys

import gymnasium as gym
from datasets import Dataset
from transformers import AutoModelForCausalLM
from trl import GRPOConfig, GRPOTrainer

from kabale_agents import load_agent, move_values
from kabale_env import action_name
from kabale_env.wrappers import TextGame

TASK, MODEL = "KlondikeDraw3", "HuggingFaceTB/SmolLM2-135M-Instruct"
ASK = 'Choose one of the legal moves. End your reply with "Move:" and that move.'  # as llm asks

env, saved = TextGame(gym.make(f"kabale_env:{TASK}-v0")), []


def prompts(count):
    """Positions from the games of `heuristic`. The seeds of `reset` never give a scored deal."""
    player = load_agent("heuristic", TASK)
    for seed in range(count):
        text, info = env.reset(seed=seed)
        player.reset(seed)
        for _ in range(seed % 20):
            action = player.act(env.unwrapped.snapshot().observation, info["action_mask"])
            if action is None or info["end"]:
                break
            text, *_, info = env.step(action_name(TASK, action))
        if len(info["moves"]) > 1:
            saved.append(env.unwrapped.snapshot())
            message = {"role": "user", "content": f"{text}\n\n{ASK}"}
            yield {"prompt": [message], "number": len(saved) - 1}


def worth(completions, number, **_):
    """The chance of winning that a move gives away, as a loss. A reply with no legal move is -1."""
    rewards = []
    for [reply], position in zip(completions, (saved[n] for n in number), strict=True):
        values = move_values(TASK, position.observation, budget=32_768)
        by_name = {action_name(TASK, action): value for action, value in values.items()}
        env.unwrapped.restore(position)
        move = env.step(reply["content"])[-1]["move"]
        rewards.append(by_name[move] - max(by_name.values()) if move else -1.0)
    return rewards


out, steps = sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 30
model = AutoModelForCausalLM.from_pretrained(MODEL, dtype="float32")
model.requires_grad_(False)
model.model.layers[-6:].requires_grad_(True)  # the top fifth, which a CPU can afford
settings = GRPOConfig(
    out,
    max_steps=steps,
    num_generations=4,
    per_device_train_batch_size=4,
    max_completion_length=12,
    learning_rate=2e-4,
    gradient_checkpointing=False,
    bf16=False,
    use_cpu=True,
    save_strategy="no",
    report_to="none",
)
trainer = GRPOTrainer(model, worth, settings, Dataset.from_list(list(prompts(2 * steps))))
trainer.train()
trainer.save_model()
