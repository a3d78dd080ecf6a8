"""The compiling of kernels, and their cache."""

import os
import platform
import shutil
from pathlib import Path

import pytest

import kabale_env
from helpers import python

RUN = "from toy.caller import call; print(call())"


@pytest.fixture
def toy(tmp_path, monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    package = tmp_path / "toy"
    package.mkdir()
    (package / "__init__.py").touch()
    (package / "callee.py").write_text(
        "from kabale_env.jit import compiled\n@compiled\ndef answer():\n    return 1\n"
    )
    (package / "caller.py").write_text(
        "from kabale_env.jit import kernel\nfrom toy.callee import answer\n"
        "@kernel\ndef call():\n    return answer()\n"
    )
    return package


@pytest.mark.slow
def test_an_edit_to_a_callee_is_noticed(toy):
    first, second = (python(RUN, cwd=toy.parent) for _ in range(2))
    assert (first.stdout, second.stdout) == ("1\n", "1\n")
    assert "compiling" in first.stderr
    assert second.stderr == ""
    (toy / "callee.py").write_text((toy / "callee.py").read_text("utf-8").replace("1", "22"))
    assert python(RUN, cwd=toy.parent).stdout == "22\n"


def test_a_kernel_calls_no_helper_that_was_left_unoptimised(toy):
    """A helper has no machine code of its own, so the kernel must hold a private copy."""
    too_long_to_inline = "    x = x * x ^ x >> 7\n" * 100
    (toy / "callee.py").write_text(
        f"from kabale_env.jit import compiled\n@compiled\ndef answer(x):\n{too_long_to_inline}"
        "    return x\n"
    )
    (toy / "caller.py").write_text(
        "from kabale_env.jit import kernel\nfrom toy.callee import answer\n"
        "@kernel\ndef call(x):\n    return answer(answer(x))\n"
    )
    code = "from toy.caller import call; call(1); print(*call.inspect_llvm().values())"
    lines = python(code, cwd=toy.parent).stdout.splitlines()
    [helper] = [line for line in lines if line.startswith("define") and "callee" in line]
    assert helper.startswith("define internal")


def test_no_writable_folder_means_no_cache(toy):
    (toy / "__pycache__").touch()
    nowhere = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), f"{os.devnull}/x")
    assert python(RUN, cwd=toy.parent, env=os.environ | nowhere).stdout == "1\n"


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="names x86 processors")
@pytest.mark.parametrize("processor", ["generic", "haswell", "skylake-avx512"])
@pytest.mark.slow
def test_the_vector_instructions_compile_for_other_processors(processor):
    """LLVM takes another path for each vector width, and aborts the process where it has none."""
    code = (
        "import numba, numpy\n"
        "from kabale_env.jit.instructions import bits_of, copy_where, weighted_sum\n"
        "@numba.njit('i8(i1[::1], i1[::1], i8, f4[::1], i8[::1])')\n"
        "def use_all(target, source, bits, floats, rows):\n"
        "    weighted_sum(floats, floats, rows, floats)\n"
        "    copy_where(target, source, bits)\n"
        "    return bits_of(source)\n"
        "from kabale_env.jit.instructions import interleave\n"
        "for count in (1, 3):\n"
        "    record = numba.from_dtype(numpy.dtype([('sets', 'i8', (count,))]))\n"
        "    numba.njit((numba.i1[::1], record))(lambda mask, r: interleave(mask, r.sets))\n"
    )
    chosen = {"NUMBA_CPU_NAME": processor, "NUMBA_CPU_FEATURES": ""}
    result = python(code, env=os.environ | chosen)
    assert result.returncode == 0, result.stderr


@pytest.mark.slow
def test_an_edit_to_a_constant_in_a_plain_module_is_noticed(toy):
    (toy / "callee.py").write_text(
        "from kabale_env.jit import compiled\nfrom toy.plain import ANSWER\n"
        "@compiled\ndef answer():\n    return ANSWER\n"
    )
    for answer in ("1", "22"):
        (toy / "plain.py").write_text(f"ANSWER = {answer}\n")
        assert python(RUN, cwd=toy.parent).stdout == f"{answer}\n"


DAMAGES = {
    "empty": lambda whole: b"",
    "cut": lambda whole: whole[: len(whole) // 2],
    "altered": lambda whole: whole[:-200] + bytes(100) + whole[-100:],
}


@pytest.mark.parametrize("suffix", ["nbc", "nbi"])
@pytest.mark.slow
def test_a_damaged_cache_heals(toy, suffix):
    python(RUN, cwd=toy.parent)
    [file] = toy.glob(f"__pycache__/*.{suffix}")
    for damage in DAMAGES.values():
        file.write_bytes(damage(file.read_bytes()))
        healing = python(RUN, cwd=toy.parent)
        assert (healing.stdout, "compiling" in healing.stderr) == ("1\n", True)
    assert python(RUN, cwd=toy.parent).stderr == ""


def test_numba_disable_jit_is_for_the_users_code_alone(toy):
    (toy / "callee.py").write_text(
        "from kabale_env.jit import compiled\nfrom kabale_env.jit.instructions import count_of\n"
        "@compiled\ndef answer():\n    return count_of(7)\n"
    )
    code = f"{RUN}; import numba; print(type(numba.njit(lambda: 0)).__name__)"
    result = python(code, cwd=toy.parent, env=os.environ | {"NUMBA_DISABLE_JIT": "1"})
    assert result.stdout == "3\nfunction\n", result.stderr


@pytest.mark.slow
def test_a_new_folder_is_a_new_game_with_rules_of_its_own(tmp_path):
    """A copy of Kabale has the very same fields and spaces. This one's rows take nothing."""
    package = shutil.copytree(
        Path(kabale_env.__file__).parent,
        tmp_path / "kabale_env",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    for path in shutil.copytree(package / "games/kabale", package / "games/stuck").glob("*.py"):
        source = path.read_text("utf-8").replace("games.kabale", "games.stuck")
        source = source.replace('"kabale"', '"stuck"').replace("Kabale-v0", "Stuck-v0")
        path.write_text(source.replace("stock_cards) & fitting,", "stock_cards) & 0,"), "utf-8")
    code = """
import gymnasium as gym
from kabale_env.env import game_of
env = gym.make("Stuck-v0", stock="direct", draw=1, render_mode="rgb_array")
print(env.reset(seed=0)[1]["action_mask"].sum(), env.render().ndim)
print(game_of(env.observation_space, env.action_space).name)
"""
    result = python(code, cwd=tmp_path)
    assert result.stdout == "1 3\nstuck\n", result.stderr


@pytest.mark.slow
def test_an_edit_after_import_files_no_old_code_under_the_new_key(toy):
    edited = (toy / "callee.py").read_text("utf-8").replace("1", "22")
    edit = f"import pathlib; pathlib.Path('toy/callee.py').write_text({edited!r})"
    assert python(f"import toy.caller; {edit}; {RUN}", cwd=toy.parent).stdout == "1\n"
    assert python(RUN, cwd=toy.parent).stdout == "22\n"


STOCK = """
import sys
from kabale_training import benchmark
results = benchmark("kabale", AGENTS, games=6, jobs=0, episodes=True)
print([game.actions for game in results.episodes()])
print(*(n for n in ("cache", "compilers", "tuned") if f"kabale_env.jit.{n}" in sys.modules))
"""


@pytest.mark.parametrize(
    "agents",
    [["random"], ["ppo", "search@budget=3000"]],
    ids=str,
)
@pytest.mark.slow
def test_stock_numba_plays_the_same_games_without_our_subclasses(agents, folder):
    tuned, stock = (
        python(f"AGENTS = {agents}{STOCK}", env=os.environ | switch, timeout=1200).stdout.split(
            "\n"
        )
        for switch in ({}, {"KABALE_STOCK_NUMBA": "1"})
    )
    assert (stock[0], stock[1], tuned[1]) == (tuned[0], "", "cache compilers tuned")
