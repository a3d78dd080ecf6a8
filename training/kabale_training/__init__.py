"""Training, scoring and the `kabale` command."""

from kabale_env import __version__ as __version__
from kabale_training.analysis.analysing import Losses, analyse
from kabale_training.comparing import compare
from kabale_training.learning import train
from kabale_training.learning.training_run import TrainingRun
from kabale_training.reports.results import Results
from kabale_training.results.outcomes import Outcomes
from kabale_training.scoring.benchmarking import benchmark

__all__ = [
    "Losses",
    "Outcomes",
    "Results",
    "TrainingRun",
    "analyse",
    "benchmark",
    "compare",
    "train",
]
