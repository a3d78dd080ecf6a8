"""Print api.md, the reference of the public names, from their docstrings: make docs."""

import ast
import importlib
import inspect
import re
import textwrap
from collections.abc import Iterator
from typing import Any

MODULES = (
    "kabale_env",
    "kabale_env.wrappers",
    "kabale_env.sb3",
    "kabale_env.jax",
    "kabale_agents",
    "kabale_agents.cards",
    "kabale_training",
    "kabale_training.policy",
)
# These serve the package itself, and may change.
INTERNAL = {"from_states", "restart", "table", "starting", "finish", "from_record"}
INTERNAL |= {"cards_on", "best_pile", "slot_of", "status", "close"}
INTERNAL |= {"step_uncounted", "replay_actions"}
SHARED = ("EnvSettings", "BatchSettings")  # private bases with public members


def decorators_of(node: ast.FunctionDef) -> str:
    return " ".join(map(ast.unparse, node.decorator_list))


def signature(name: str, node: ast.FunctionDef) -> str:
    if "property" in decorators_of(node):
        return name
    for argument in ast.walk(node.args):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    arguments = re.sub(r"^(self|cls)(, )?", "", ast.unparse(node.args))
    glued = re.sub(r"(?<!,) ", "\0", f"{name}({arguments})")  # breaks only after commas
    lines = textwrap.fill(
        glued, 96, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False
    )
    return lines.replace("\0", " ")


def prose(node: Any, name: str) -> str:
    if not (text := ast.get_docstring(node)):
        raise ValueError(f"{name} has no docstring")
    return re.sub(r"^    (\w+): ", r"- `\1`: ", text.replace("Attributes:\n", ""), flags=re.M)


def entry(name: str, thing: Any) -> Iterator[str]:
    node: Any = ast.parse(inspect.getsource(thing)).body[0]
    ours = [base for base in getattr(thing, "__mro__", ())[1:] if base.__name__ in SHARED]
    body = [part for base in ours for part in ast.parse(inspect.getsource(base)).body[0].body]
    functions = [part for part in (*node.body, *body) if isinstance(part, ast.FunctionDef)]
    members = {part.name: part for part in functions if "setter" not in decorators_of(part)}
    call = node if inspect.isfunction(thing) else members.get("__init__")
    yield f"### {name}"
    if call:
        yield f"```\n{signature(name, call)}\n```"
    yield prose(node, name)
    lines = [
        f"- `{' '.join(signature(member, part).split())}`: "
        + re.sub(r"\n+", "\n  ", prose(part, member))
        for member, part in (members.items() if inspect.isclass(thing) else ())
        if not member.startswith("_") and member not in INTERNAL and ast.get_docstring(part)
    ]
    yield from filter(None, ["\n".join(lines)])


def reference() -> str:
    parts = [
        "# API reference",
        "`make docs` builds this page from the docstrings. `help()` has the types.",
    ]
    parts.append(
        "`Array` is a NumPy array. `size` and `actions` are 282 and 157 in\n"
        "[Klondike](klondike.md), and 281 and 53 in [Kabale](kabale.md)."
    )
    for module in map(importlib.import_module, MODULES):
        parts.append(f"## {module.__name__}")
        for name in module.__all__:
            parts += entry(name, getattr(module, name))
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    print(reference(), end="")
