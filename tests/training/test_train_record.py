"""The record of a training run, and how two methods differ."""

from pathlib import Path

from kabale_env.run_record import RunRecord, differences_in_words, method_differences
from kabale_env.run_record.folder import read_stored_run

STORED = Path(__file__).parent.parent / "stored"
COMMAND = (
    "kabale train VegasDraw3 --draw 3 --passes 3 --policy mlp --steps 512 --seed {seed} "
    "--device cpu --threads {seed} --option reward=vegas --set 'hidden=[64,64],gamma={gamma}' "
    "--out 'my runs/seed-{seed}' --resume"
)


def old_record(seed, gamma=0.9):
    return RunRecord.checked({"seed": seed, "command": COMMAND.format(seed=seed, gamma=gamma)})


def test_the_method_of_an_old_record_comes_from_its_command():
    record = old_record(1)
    assert record.policy == "mlp"
    assert record.settings == {
        "game": "VegasDraw3",
        "draw": 3,
        "passes": 3,
        "steps": 512,
        "options": {"reward": "vegas"},
        "hidden": [64, 64],
        "gamma": 0.9,
    }
    assert RunRecord.checked(record.model_dump()) == record
    assert method_differences(record, old_record(2)) == {}
    assert method_differences(record, old_record(2, gamma=0.5)) == {"gamma": ("0.9", "0.5")}


def test_a_difference_is_named_by_its_key_at_any_depth():
    first = RunRecord(policy=None, settings={"adam": {"rate": 1}}, init_method=old_record(0).method)
    second = RunRecord(policy=None, settings={"x": "a"}, init_method=old_record(1, 0.5).method)
    assert differences_in_words(method_differences(first, second)) == (
        "adam.rate (1 and not set), init.gamma (0.9 and 0.5), x (not set and a)"
    )


def test_the_folders_of_every_release_give_their_records():
    folders = [path.parent for path in STORED.rglob("run.json") if "run-format-2" not in path.parts]
    records = {folder: read_stored_run(folder).record for folder in folders}
    assert all(record.finished and record.curve for record in records.values())
    td = records[STORED / "release-0.4.0/td"]
    assert (td.policy, td.steps, td.settings["steps"]) == ("td", 20880, 20000)
    own = records[STORED / "release-0.4.0/own/seed-1"]
    assert (own.policy, own.seed, own.settings) == (None, 1, {"budget": 256, "rate": 0.1})
