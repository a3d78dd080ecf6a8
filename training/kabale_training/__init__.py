"""Training, scoring and the `kabale` command."""

from kabale_env import __version__ as __version__
from kabale_training.learning import train
from kabale_training.scoring.analysing import Losses, analyse
from kabale_training.scoring.benchmarking import benchmark
from kabale_training.scoring.comparing import compare
from kabale_training.scoring.results import Results
from kabale_training.scoring.summary import Outcomes

__all__ = ["Losses", "Outcomes", "Results", "analyse", "benchmark", "compare", "train"]
