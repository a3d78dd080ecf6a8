"""Results files of any release, checked as far as they can be."""

import json
from itertools import islice
from pathlib import Path
from typing import Any

from kabale_env.options import rules_in_words, rules_of
from kabale_env.run_record import RunRecord
from kabale_env.support.files import numbered_lines
from kabale_env.tasks import find_task
from kabale_training.results.migration import migrated
from kabale_training.results.model import DEAL_VERDICTS, Entry, Scores, Setting, Totals
from kabale_training.results.outcomes import unpack, unpack_luck, unpack_outcomes

# Packed outcomes could fill the memory. Real ones take far more than a tenth of a byte each.
_MOST_GAMES = 1_000_000
_MOST_GAMES_PER_BYTE = 10


def read_results(path: Path) -> Scores | None:
    """None if it is a file of episodes."""
    lines = (line for _, line in numbered_lines(path) if line.strip()[:1] not in ("", "#"))
    head = list(islice(lines, 2))  # the first may be a title
    if any('"actions"' in line for line in head):
        return None
    text = "\n".join([*head, *lines])
    try:
        return scores_in(text)
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"{path} holds neither results nor episodes: {error}") from None
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError(
            f"{path} is not a results file from benchmark --json: "
            f"a key is missing or wrong ({error})"
        ) from None
    except (ValueError, OSError) as error:
        raise ValueError(f"{path}: {error}") from None


def scores_in(text: str) -> Scores:
    record = migrated(json.loads(text))
    games = max(record["games"], sum(result["games"] for result in record["results"]))
    if games > max(_MOST_GAMES, _MOST_GAMES_PER_BYTE * len(text)):
        raise ValueError(
            f"it claims {games:,} games, but a file may hold {_MOST_GAMES:,}, "
            f"or {_MOST_GAMES_PER_BYTE} for each of its bytes"
        )
    setting = checked_setting(record)
    scores = Scores(setting)
    for result in record["results"]:
        entry = _entry(result, setting)
        scores.entries[entry.agent] = entry
    for group in record.get("groups", ()):
        scores.groups[str(group["label"])] = [scores.entries[run].agent for run in group["agents"]]
    for label, runs in record.get("unscored", {}).items():
        scores.unscored[label] = [RunRecord.checked(run) for run in runs]
    if "verdicts" in record.get("ceiling", {}):
        scores.verdicts = _verdicts(record["ceiling"], setting)
    return scores


def _verdicts(ceiling: dict[str, Any], setting: Setting) -> list[str]:
    """A ceiling that came from the shipped results ends with the task's last deal."""
    solved = sum(ceiling[verdict] for verdict in DEAL_VERDICTS)
    if not 0 < solved <= setting.games:
        raise ValueError(f"its ceiling counts {solved:,} deals, of {setting.games:,}")
    verdicts = unpack(ceiling["verdicts"], solved)
    if not set(verdicts) <= set(DEAL_VERDICTS):
        raise ValueError("its ceiling has an unknown verdict")
    return verdicts


def checked_setting(given: dict[str, Any]) -> Setting:
    """A task that it names must have its rules."""
    setting = Setting.checked(given)
    rules = rules_of(setting.game, None, None, setting.options)
    setting.game, setting.options = rules
    if setting.task:
        task = find_task(setting.task)
        if not task or rules_of(task.name, None, None, setting.options) != rules:
            raise ValueError(f"{setting.task!r} is no task with the rules {rules_in_words(*rules)}")
        setting.task = task.name
    return setting


def _entry(result: dict[str, Any], setting: Setting) -> Entry:
    """The totals are computed anew from the outcomes. Only `compare` says `replayed`."""
    claimed = Totals.checked(result)
    left_out = ("outcomes", "luck", "replayed")
    facts = {key: value for key, value in result.items() if key not in left_out}
    entry = Entry.checked(facts | {"totals": claimed})
    if "outcomes" in result:
        entry.outcomes = unpack_outcomes(result["outcomes"], claimed.games)
        entry.totals = Totals.of(entry.outcomes, setting)
        if "luck" in result:
            entry.luck = unpack_luck(result["luck"], claimed.games)
    is_rate_wrong = abs(claimed.win_rate - claimed.won / claimed.games) > 1e-3
    if claimed.won != entry.totals.won or is_rate_wrong:
        raise ValueError(
            f"{entry.agent} claims {claimed.won} wins and {claimed.win_rate:.1%}, "
            f"but lists {entry.totals.won} in {claimed.games} games"
        )
    return entry
