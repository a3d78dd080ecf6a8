"""Commands that are printed for people work in this system's shell."""

import json
import shlex
import subprocess
import sys
from pathlib import PureWindowsPath

from hypothesis import given
from hypothesis import strategies as st

from kabale_training.commands import command_line


def test_a_command_has_double_quotes_and_slashes():
    words = ["kabale", "--agent", PureWindowsPath(r"my runs\m"), "--set", "a=[1,2]", "--games", 5]
    assert command_line(words) == 'kabale --agent "my runs/m" --set "a=[1,2]" --games 5'


def test_the_shell_hands_on_each_word_as_it_was():
    words = ["", "a b", "run@policy=m:Net,n=1", "it's", "x&y", "(λ)", "*", "~", "#", r"runs\m"]
    words += ['s={"a":[1,2]}', "$HOME", "ends\\", "5%"]
    program = "import json, sys; print(json.dumps(sys.argv[1:]))"
    line = command_line([sys.executable, "-c", program, *words])
    assert json.loads(subprocess.check_output(line, shell=True)) == words


@given(st.lists(st.text("ab '\"*[]{}=,@é()#~;")))
def test_a_posix_shell_reads_the_shared_spelling(words):
    assert shlex.split(command_line(words)) == words
