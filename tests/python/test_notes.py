"""The user's notes go wherever the model goes, and change nothing else."""

import json
import pickle

import modelkeep
import numpy as np
import pytest

NOTES = {"author": "Adélie", "metrics": {"inertia": 3.0, "folds": 5}, "tags": ["toy", True]}
WEIGHTS = {"a": np.ones(8), "b": np.zeros(8)}
SAVEABLE = {
    "model": modelkeep.Model("kmeans", {"centers": np.eye(4), "inputs": np.array(list("abcd"))}),
    "tensors": modelkeep.Model("tensors", {"tensors": WEIGHTS}),
    "state": WEIGHTS | {"notes": "a field of my own"},
    "empty state": {},
}


def exactly(value):
    """Tells 3.0 from 3, and True from 1."""
    return json.dumps(value)


@pytest.mark.parametrize("options", [{}, {"version": 2}, {"shard_size": 64}], ids=str)
@pytest.mark.parametrize("name", SAVEABLE)
def test_notes_survive_every_way_of_keeping_a_model(name, options, tmp_path):
    first, second = (
        tmp_path / ("shards" if "shard_size" in options else "a.safetensors"),
        tmp_path / "b.safetensors",
    )
    modelkeep.save(SAVEABLE[name], first, notes=NOTES, **options)
    modelkeep.convert(first, second)
    model = modelkeep.load(second)
    with modelkeep.Checkpoints(tmp_path / "run") as checkpoints:
        checkpoints.save(model, 1)
    [checkpoint] = modelkeep.list_checkpoints(tmp_path / "run")
    for copy in (modelkeep.load(first), pickle.loads(pickle.dumps(model)), modelkeep.load(checkpoint.path)):
        assert exactly(copy.notes) == exactly(NOTES)
        assert copy == model
    without = dict.fromkeys(NOTES)
    assert modelkeep.dumps(model, notes=without) == modelkeep.dumps(SAVEABLE[name])
    assert "  author   Adélie\n" in modelkeep.inspect(first)


def test_the_frozen_file_has_its_notes_and_the_same_model(fixtures):
    noted, plain = (
        modelkeep.load(fixtures / f"portable/v1/kmeans{end}.safetensors") for end in ("-notes", "")
    )
    assert exactly(noted.notes) == exactly(NOTES)
    assert modelkeep.Model(noted.kind, noted.fields) == plain != noted


@pytest.mark.parametrize("name", ["model", "tensors", "state"])
def test_the_first_release_sees_the_file_without_them(name):
    """It reads a name that is an object by its key `hex` alone."""

    def as_it_reads(data):
        metadata = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])["__metadata__"]
        del metadata["modelkeep.checksum"]
        names = lambda found: bytes.fromhex(found["hex"]).decode() if "hex" in found else found  # noqa: E731
        return metadata | {"modelkeep": json.loads(metadata["modelkeep"], object_hook=names)}

    assert as_it_reads(modelkeep.dumps(SAVEABLE[name], notes=NOTES)) == as_it_reads(
        modelkeep.dumps(SAVEABLE[name])
    )


def test_a_changed_note_fails_the_checksum():
    data = modelkeep.dumps(SAVEABLE["model"], notes={"author": "Ada"})
    with pytest.raises(modelkeep.CorruptFile, match="checksum"):
        modelkeep.loads(data.replace(b"Ada", b"Eve"))


@pytest.mark.filterwarnings("ignore:ignoring the architecture")
def test_options_that_remake_the_model_keep_the_notes(root, fixtures):
    trees = modelkeep.dumps(modelkeep.load(root / "examples/data/churn.ubj"), notes=NOTES)
    assert modelkeep.loads(trees, rounds=2).notes == NOTES
    weights = modelkeep.dumps(modelkeep.load(fixtures / "grx/1/xor_mlp.grx"), notes=NOTES)
    assert modelkeep.loads(weights, architecture=fixtures / "grx/1/xor_mlp.json").notes == NOTES


def test_the_command_sets_replaces_and_removes_notes_in_place(command, tmp_path):
    before, after = tmp_path / "before.safetensors", tmp_path / "after.safetensors"
    for path in (before, after):
        modelkeep.save(SAVEABLE["state"], path, notes=NOTES)
    command("convert", "--note", "author=[Ada, Grace]", after, after, "--note", "tags=", "--note", "rule=a=b")
    assert modelkeep.load(after).notes == {
        "author": "[Ada, Grace]",
        "metrics": NOTES["metrics"],
        "rule": "a=b",
    }
    assert command("diff", before, after, status=1).stdout.splitlines() == [
        'notes.author: "Adélie" and "[Ada, Grace]"',
        "notes.tags: only in the first: a list of 2 values",
        'notes.rule: only in the second: "a=b"',
    ]
    for wrong in ("author", "=Ada"):
        assert "KEY=TEXT" in command("convert", after, after, "--note", wrong, status=2).stderr


@pytest.mark.parametrize(
    ("source", "options"),
    [
        ("rclib/v1/lms.rclib", {"format": "rclib"}),
        ("grx/1/xor_mlp.grx", {"format": "grx"}),
        ("grx/1/xor_mlp.grx", {"plain": True}),
        ("grx/1/xor_mlp.grx", {"format": "csv"}),
    ],
)
def test_a_format_that_cannot_hold_notes_warns_and_never_replaces_them(source, options, fixtures, tmp_path):
    model, path = modelkeep.load(fixtures / source), tmp_path / "model"
    with pytest.warns(match="notes"):
        assert modelkeep.dumps(model, notes=NOTES, **options) == modelkeep.dumps(model, **options)
    modelkeep.save(model, path, format="safetensors", notes=NOTES)
    with pytest.warns(match="notes"):
        modelkeep.convert(path, tmp_path / "other", **{"format": "safetensors"} | options)
    with pytest.raises(modelkeep.InvalidInput, match="in its place would lose"):
        modelkeep.convert(path, path, **{"format": "safetensors"} | options)


def test_the_json_export_has_them():
    assert json.loads(modelkeep.dumps(SAVEABLE["model"], format="json", notes=NOTES))["notes"] == NOTES


def test_numpy_metrics_become_plain_numbers():
    notes = {"f1": np.float32(0.5), "folds": np.array([1, 2]), "shape": (2, 3), "loss": np.float64("inf")}
    found = modelkeep.loads(modelkeep.dumps({}, notes=notes)).notes
    assert exactly(found) == exactly({"f1": 0.5, "folds": [1, 2], "shape": [2, 3], "loss": float("inf")})


def test_what_is_no_note_is_refused_by_name():
    endless = []
    endless.append(endless)
    for value in (b"raw", {1: 2}, 2**64, endless, object(), np.datetime64(0, "ns")):
        with pytest.raises(modelkeep.InvalidInput, match="the note 'odd'"):
            modelkeep.dumps({}, notes={"odd": value})
