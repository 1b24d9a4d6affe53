import gzip
import io
import os
import pickle

import modelkeep
import numpy as np
import pytest
import safetensors.numpy

STATE = {"weights": np.arange(6, dtype=np.float32).reshape(2, 3), "bias": np.ones(3), "epoch": 3}


@pytest.fixture
def saved(tmp_path):
    path = tmp_path / "état 状態.safetensors"
    modelkeep.save(STATE, path, durable=False)
    return path


def test_paths_bytes_and_file_objects_agree(saved):
    buffer = io.BytesIO()
    modelkeep.save(STATE, buffer)
    assert buffer.getvalue() == saved.read_bytes() == modelkeep.dumps(STATE)
    buffer.seek(0)
    expected = modelkeep.Model("record", STATE)
    assert modelkeep.load(buffer) == modelkeep.load(str(saved)) == modelkeep.load(saved, map=True) == expected


def test_a_compressed_stream_is_a_file_object(tmp_path):
    with gzip.open(tmp_path / "state.gz", "wb") as file:
        modelkeep.save(STATE, file)
    with gzip.open(tmp_path / "state.gz") as file:
        assert modelkeep.load(file)["epoch"] == 3


def test_short_writes_are_continued():
    class Trickle(io.RawIOBase):
        taken = b""

        def write(self, data):
            self.taken += bytes(data[:7])
            return len(data[:7])

    file = Trickle()
    modelkeep.save(STATE, file)
    assert file.taken == modelkeep.dumps(STATE)


def test_a_model_from_bytes_owns_its_data():
    data = bytearray(modelkeep.dumps(STATE))
    model = modelkeep.loads(data, map=True)
    data[:] = bytes(len(data))
    assert model == modelkeep.Model("record", STATE)


def test_the_real_safetensors_reads_our_arrays_and_we_read_its(saved, tmp_path):
    arrays = safetensors.numpy.load_file(saved)
    assert np.array_equal(arrays["weights"], STATE["weights"])
    safetensors.numpy.save_file(arrays, tmp_path / "plain.safetensors")
    assert np.array_equal(modelkeep.load(tmp_path / "plain.safetensors")["tensors"]["bias"], STATE["bias"])
    assert not modelkeep.verify(tmp_path / "plain.safetensors").checksummed


def test_the_system_s_refusals_are_its_own_exceptions(tmp_path):
    missing = tmp_path / os.fsdecode(b"missing\xff") / "model.safetensors"
    for call in (modelkeep.load, modelkeep.verify, lambda path: modelkeep.save(STATE, path)):
        with pytest.raises(FileNotFoundError) as raised:
            call(missing)
        assert raised.value.filename == str(missing)
    with pytest.raises(IsADirectoryError):
        modelkeep.load(tmp_path)


def test_damage_is_named_and_the_error_survives_pickling(saved):
    saved.write_bytes(saved.read_bytes()[:-1] + b"\xff")
    with pytest.raises(modelkeep.CorruptFile, match="checksum") as raised:
        modelkeep.load(saved)
    error = pickle.loads(pickle.dumps(raised.value))
    assert (type(error), error.file) == (modelkeep.CorruptFile, str(saved))
    assert str(error) == f"{error.file}: byte {error.offset}: {error.field}: {error.problem}"


def test_a_pickle_is_refused_unread():
    with pytest.raises(modelkeep.UnsupportedFormat, match="pickle"):
        modelkeep.loads(pickle.dumps(STATE))


@pytest.mark.parametrize(
    ("state", "options", "error"),
    [
        ({"open": open}, {}, modelkeep.InvalidInput),
        (STATE, {"format": "rclib"}, modelkeep.UnsupportedFormat),
        (STATE, {"threads": -1}, modelkeep.InvalidInput),
        ([1, 2], {}, TypeError),
    ],
)
def test_a_refused_save_leaves_the_old_file(saved, state, options, error):
    before = saved.read_bytes()
    with pytest.raises(error):
        modelkeep.save(state, saved, **options)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_wrong_kinds_of_file_are_explained(saved):
    with pytest.raises(TypeError, match="loads reads bytes"):
        modelkeep.load(saved.read_bytes())
    with pytest.raises(TypeError, match="binary file"):
        modelkeep.save(STATE, io.StringIO())
    with pytest.raises(modelkeep.InvalidInput, match="needs a path"):
        modelkeep.save(STATE, io.BytesIO(), sidecar=True)


def test_a_nul_in_a_path_names_no_other_file(saved):
    before = saved.read_bytes()
    with pytest.raises(ValueError, match="NUL"):
        modelkeep.save({}, f"{saved}\0.safetensors")
    with pytest.raises(ValueError, match="NUL"):
        modelkeep.load(f"{saved}\0.safetensors")
    assert saved.read_bytes() == before


def test_verify_and_inspect_describe_the_file(saved):
    assert modelkeep.verify(saved) == modelkeep.Verification("safetensors", "1", "record", True, 0)
    assert "weights" in modelkeep.inspect(saved, stats=True)


def test_one_tensor_is_read_without_the_others(saved):
    saved.write_bytes(saved.read_bytes()[:-1] + b"\xff")
    assert modelkeep.load_tensor(saved, "bias").tolist() == [1, 1, 1]
    with pytest.raises(modelkeep.CorruptFile):
        modelkeep.load_tensor(saved, "weights")
    with pytest.raises(modelkeep.StructureMismatch, match="gamma"):
        modelkeep.load_tensor(saved, "gamma")


def test_diff_names_the_fields_beyond_the_tolerance(saved):
    changed = STATE | {"bias": np.array([1, 1.25, 1])}
    [difference] = modelkeep.diff(modelkeep.load(saved), changed)
    assert (difference.field, difference.largest) == ("bias", 0.25)
    assert modelkeep.diff(STATE, changed, atol=0.25) == []


def test_messages_name_the_option_to_give(fixtures):
    with pytest.warns(modelkeep.ModelWarning, match="`version` option of load"):
        modelkeep.load(fixtures / "rustyml/0.14.0/SVC-0.bin")
    with pytest.raises(modelkeep.StructureMismatch, match=r'`version` option of load, as "0.13"'):
        modelkeep.load(fixtures / "rustyml/0.13.0/KMeans-0.bin", version="0.14")
    with pytest.raises(modelkeep.StructureMismatch, match="`type` option of load"):
        modelkeep.load(fixtures / "rustyml/0.14.0/KMeans-0.bin", type="PCA")
    with pytest.raises(modelkeep.StructureMismatch, match="`tag` option of load"):
        modelkeep.load(fixtures / "rustyml/0.14.0/KMeans-0.bin", tag="v2")
    with pytest.raises(modelkeep.InvalidInput, match="`architecture` option"):
        modelkeep.load(fixtures / "rustyml_network/4/mlp.bin").predict([[0.0]])


def test_dumps_takes_the_formats_that_save_does(saved):
    assert modelkeep.dumps(STATE, format=None) == saved.read_bytes()


def test_a_mistaken_argument_is_answered_with_what_to_pass(saved):
    esn = modelkeep.Esn(modelkeep.Esn.Nvar())
    for call, advice in [
        (lambda: modelkeep.save(saved, STATE), "takes the path second"),
        (lambda: modelkeep.dumps(saved), "modelkeep.load opens a path"),
        (lambda: modelkeep.save(esn, saved), r"pass its model\(\)"),
        (lambda: modelkeep.Esn(str(saved)), "open it with modelkeep.load"),
        (lambda: modelkeep.load(saved, arch="net.json"), "unknown option 'arch'.* architecture,"),
    ]:
        with pytest.raises(TypeError, match=advice):
            call()
