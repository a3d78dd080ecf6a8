"""Fine-tune a small language model on the games of `td`, go on with GRPO, and score it.

pip install ".[llm]" trl "transformers[serving]"
python docs/examples/grpo.py OUT
"""

import functools
import re
import statistics
import subprocess
import sys
from pathlib import Path

import torch
from datasets import load_dataset
from transformers import AutoModelForCausalLM, AutoTokenizer
from trl import GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer

from kabale_agents import move_values
from kabale_env import from_text, parse_action
from kabale_env.text import read_reply

TASK = "KlondikeDraw3"
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
OUT = Path(sys.argv[1])
EXAMPLES = 800
GRPO_STEPS = 40
UNSEEN = 300
COMMON = {"use_cpu": not torch.cuda.is_available(), "gradient_checkpointing": False}
COMMON |= {"save_strategy": "no", "report_to": "none", "logging_steps": 10}


def kabale(*words):
    subprocess.run([sys.executable, "-m", "kabale_training", *map(str, words)], check=True)


def chats(seed, count):
    """About one decision from each of `count` games. Game n is dealt from `seed + n`."""
    file = OUT / f"chats-{seed}.jsonl"
    kabale("dataset", TASK, "--agent", "td", "--games", count, "--seed", seed, "--chat", file)
    data = load_dataset("json", data_files=str(file), split="train").shuffle(0).take(count)
    # In this form TRL learns from the reply alone.
    split = lambda row: {"prompt": row["messages"][:1], "completion": row["messages"][1:]}  # noqa: E731
    return data.map(split, remove_columns="messages")


@functools.cache
def costs(question):
    """The chance of winning that each legal move gives away, by action."""
    position, moves = re.search(r"\n\n(.*)\nLegal moves: (.*?)\n", question, re.S).groups()
    values = move_values(TASK, from_text(TASK, position))
    legal = [parse_action(TASK, name) for name in moves.split(", ")]
    return {action: max(values[move] for move in legal) - values[action] for action in legal}


def cost_of(question, reply):
    """None if the reply is unusable."""
    return costs(question).get(read_reply(TASK, reply, costs(question)).action)


def reward(prompts, completions, **_):
    pairs = zip(prompts, completions, strict=True)
    found = (cost_of(question["content"], reply["content"]) for [question], [reply] in pairs)
    return [-1.0 if cost is None else -cost for cost in found]


def points(values):
    margin = 1.96 * statistics.stdev(values) / len(values) ** 0.5 if values[1:] else float("nan")
    return f"{100 * sum(values) / max(len(values), 1):+.2f} ± {100 * margin:.2f} points"


def replies_to(prompts):
    """The likeliest ones."""
    inputs = tokenizer.apply_chat_template(
        prompts, add_generation_prompt=True, padding=True, return_tensors="pt", return_dict=True
    ).to(model.device)
    with torch.autocast(model.device.type, torch.bfloat16):
        tokens = model.eval().generate(**inputs, max_new_tokens=12, do_sample=False, use_cache=True)
    return tokenizer.batch_decode(tokens[:, inputs["input_ids"].shape[1] :], True)


def evaluate(stage):
    """In the unseen positions, beside a random legal move there."""
    own = []
    gaps = []
    replies = [reply for batch in unseen.iter(10) for reply in replies_to(batch["prompt"])]
    for [question], reply in zip(unseen["prompt"], replies, strict=True):
        if (cost := cost_of(question["content"], reply)) is not None:
            own.append(cost)
            gaps.append(cost - statistics.mean(costs(question["content"]).values()))
    print(f"{stage}: {len(own)} of {UNSEEN} replies usable; they give away {points(own)},")
    print(f"which is {points(gaps)} more than a random move", flush=True)


model = AutoModelForCausalLM.from_pretrained(MODEL, dtype="float32")
model.requires_grad_(False)
model.model.layers[-15:].requires_grad_(True)  # the upper half, which a CPU can afford
tokenizer = AutoTokenizer.from_pretrained(MODEL, padding_side="left")
unseen = chats(2_000_000, UNSEEN)
evaluate("untrained")

settings = SFTConfig(
    OUT, num_train_epochs=1, per_device_train_batch_size=4, learning_rate=4e-4, **COMMON
)
SFTTrainer(model, settings, train_dataset=chats(0, EXAMPLES), processing_class=tokenizer).train()
evaluate("fine-tuned")
model.save_pretrained(OUT / "fine-tuned")

settings = GRPOConfig(
    OUT,
    max_steps=GRPO_STEPS,
    num_generations=4,
    per_device_train_batch_size=4,
    gradient_accumulation_steps=2,
    max_completion_length=12,
    learning_rate=5e-5,
    scale_rewards="batch",  # so that a costly decision counts for more than a trivial one
    **COMMON,
)
prompts = chats(1_000_000, 2 * GRPO_STEPS).remove_columns("completion")
trainer = GRPOTrainer(model, reward, settings, prompts, processing_class=tokenizer)
trainer.train()
trainer.save_model(OUT / "model")
evaluate("after GRPO")

serve = [Path(sys.executable).with_name("transformers"), "serve", "--host", "127.0.0.1"]
with subprocess.Popen([*serve, "--port", "8765"], stderr=subprocess.DEVNULL) as server:
    try:
        keys = f"model={OUT / 'model'},url=http://127.0.0.1:8765/v1,requests=1,temperature=0"
        agents = "--agent", "random", "--agent", f"llm@{keys},max_tokens=12"
        kabale("benchmark", TASK, "--seed", "validation", "--games", 10, *agents, "--restart")
    finally:
        server.terminate()
