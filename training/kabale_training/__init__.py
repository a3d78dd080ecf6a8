"""Training, scoring and the `kabale` command."""

from kabale_env import __version__ as __version__
from kabale_env.support.moved import keep_importing
from kabale_training.ppo import train
from kabale_training.scoring.analysing import Losses, analyse
from kabale_training.scoring.benchmarking import benchmark
from kabale_training.scoring.comparing import compare
from kabale_training.scoring.results import Results
from kabale_training.scoring.summary import Outcomes

__all__ = ["Losses", "Outcomes", "Results", "analyse", "benchmark", "compare", "train"]

keep_importing("kabale_training.analysing", Losses=Losses, analyse=analyse)
keep_importing("kabale_training.benchmarking", benchmark=benchmark)
