"""A conversion that writes over its own input loses nothing, however the two paths are spelled."""

import shutil

import modelkeep
import numpy as np
import pytest

ARRAYS = {"w": np.ones(100, "f4"), "v": np.zeros(100, "f4")}
STATE = ARRAYS | {"epoch": 3}


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def assert_refused(folder, message, *paths, **options):
    before = files_in(folder)
    with pytest.raises(modelkeep.InvalidInput, match=message):
        modelkeep.convert(*paths, **options)
    assert files_in(folder) == before


@pytest.mark.parametrize("source", ["run", "run/model.safetensors", "link"])
@pytest.mark.parametrize("target", ["run", "run/", "run/../run", "run/model.safetensors.index.json"])
def test_plain_shards_do_not_replace_the_only_copy_of_a_value(tmp_path, source, target):
    modelkeep.save(STATE, tmp_path / "run", shard_size="1GB")
    (tmp_path / "link").symlink_to("run/model.safetensors")
    paths = tmp_path / source, f"{tmp_path}/{target}"
    assert_refused(tmp_path / "run", 'would lose "epoch"', *paths, plain=True, shard_size=400)
    modelkeep.convert(*paths, shard_size=400)
    assert modelkeep.diff(tmp_path / "run", STATE) == []


@pytest.mark.parametrize("end", ["", "/", "/model.safetensors.index.json"])
def test_the_same_holds_at_a_url(tmp_path, end):
    folder = f"memory:/{tmp_path}"
    modelkeep.save(STATE, f"{folder}/model.safetensors")
    with pytest.raises(modelkeep.InvalidInput, match='would lose "epoch"'):
        modelkeep.convert(folder, folder + end, plain=True, shard_size=400)
    assert modelkeep.load(folder)["epoch"] == 3


def test_plain_shards_may_go_beside_an_input_that_stays(tmp_path):
    modelkeep.save(STATE, tmp_path / "last.safetensors")
    with pytest.warns(modelkeep.ModelWarning, match="epoch"):
        modelkeep.convert(tmp_path / "last.safetensors", tmp_path, plain=True, shard_size=400)
    assert modelkeep.diff(tmp_path, ARRAYS) == modelkeep.diff(tmp_path / "last.safetensors", STATE) == []


def test_one_shard_and_its_model_do_not_replace_each_other(tmp_path):
    modelkeep.save(STATE, tmp_path, shard_size=400)
    shard = tmp_path / "model-00001-of-00002.safetensors"
    assert_refused(tmp_path, "the others would be removed", shard, tmp_path, shard_size=400)
    assert_refused(tmp_path, "a shard of the input", tmp_path, shard)
    assert_refused(tmp_path, "a shard of the input", tmp_path, shard, plain=True)


@pytest.mark.parametrize("name", ["model", "model.ckpt"])
@pytest.mark.parametrize("export", ["json", "csv"])
def test_an_export_does_not_replace_its_model(tmp_path, name, export):
    modelkeep.save(STATE, tmp_path / name, format="safetensors")
    assert_refused(tmp_path, "would lose the model", tmp_path / name, tmp_path / name, format=export)


@pytest.mark.parametrize(
    ("name", "format"), [("pytorch/2.16/pytorch_model.bin", None), ("numpy/2.4/stored.npz", "safetensors")]
)
def test_a_file_that_cannot_be_written_again_stays(fixtures, tmp_path, name, format):
    path = shutil.copy(fixtures / name, tmp_path)
    assert_refused(tmp_path, "cannot write again", path, path, format=format)
    modelkeep.convert(path, tmp_path, shard_size="1GB")
    assert modelkeep.diff(path, tmp_path) == []


@pytest.mark.parametrize(
    "name",
    [
        "catboost/1.2.10/multiclass.cbm",
        "lightgbm/2.2.3/forest_binary.txt",
        "xgboost/2.1.4/stopped.deprecated",
    ],
)
def test_a_booster_that_cannot_be_written_again_stays(fixtures, tmp_path, name):
    path = shutil.copy(fixtures / name, tmp_path / "model.bin")
    assert_refused(tmp_path, "cannot write again", path, path)
    assert_refused(tmp_path, "cannot write again", path, path, format="safetensors")


def test_a_checkpoint_stays_one(tmp_path):
    with modelkeep.Checkpoints(tmp_path) as checkpoints:
        checkpoints.save(ARRAYS, 5, metric=0.5)
        path = checkpoints.resume().path
        assert_refused(tmp_path, "the checkpoint's step", path, path, plain=True)
        modelkeep.convert(path, path, version=2)
        last = checkpoints.resume()
    assert (last.step, last.metric, modelkeep.verify(path).version) == (5, 0.5, "2")
    assert modelkeep.diff(last.state, ARRAYS) == []


def test_a_plain_file_does_not_replace_text(tmp_path):
    path = tmp_path / "labels.safetensors"
    modelkeep.save({"labels": np.array(["cat", "dog"], object)}, path)
    assert_refused(tmp_path, 'the type of "labels"', path, path, plain=True)
