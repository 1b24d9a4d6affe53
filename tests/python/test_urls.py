"""Models and checkpoints at URLs, on fsspec's memory store and on a copy of it that can be made to fail."""

import itertools
import os
import pathlib
import subprocess
import sys

import fsspec
import modelkeep
import numpy as np
import pytest
from fsspec.implementations.memory import MemoryFile, MemoryFileSystem

URL = "watched://bucket/state.safetensors"
RUN = "watched://bucket/run"


class WatchedFile(MemoryFile):
    def write(self, data):
        self.fs.before("write")
        return super().write(data[: len(data) - self.fs.lost_per_write])


class Watched(MemoryFileSystem):
    """Counts the ranges that it serves, and calls `before` ahead of every request."""

    protocol = "watched"
    cachable = False

    @classmethod
    def _strip_protocol(cls, path):
        return super()._strip_protocol(path.removeprefix("watched://"))

    def _open(self, path, mode="rb", **options):
        self.before("open")
        self.store[path] = WatchedFile(self, path)
        return self.store[path]

    def cat_file(self, path, start=None, end=None, **options):
        self.before("read")
        self.served.append(end - start)
        return super().cat_file(path, start, end)


def watch(name):
    def request(self, *arguments, **options):
        self.before(name)
        return getattr(MemoryFileSystem, name)(self, *arguments, **options)

    setattr(Watched, name, request)


for request_name in ("info", "ls", "cp_file", "rm_file"):
    watch(request_name)
fsspec.register_implementation("watched", Watched)


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Watched.store, Watched.pseudo_dirs, Watched.served, Watched.lost_per_write = {}, [""], [], 0
    before_requests(lambda name: None)
    yield Watched.store
    assert not [name for name in os.listdir(tmp_path) if ":" in name]


def before_requests(action):
    Watched.before = staticmethod(action)


def fail_from(number, error=ConnectionError, count=10**9):
    """Makes `count` requests fail, from the one of this number on. The list gathers their names."""
    numbers, failed = itertools.count(), []

    def action(name):
        if number <= next(numbers) < number + count:
            failed.append(name)
            raise error("the link is down")

    before_requests(action)
    return failed


def survives_outage(call, *arguments):
    """False if the call reports the injected failure, under the URL's name."""
    try:
        call(*arguments)
    except OSError as error:
        if "the link is down" in str(error) and error.filename.startswith("watched://bucket/"):
            return False
        raise
    return True


def resumes_from(checkpoints, step):
    assert checkpoints.resume().state["w"][0] == step


def state(value, size=1000):
    return {"w": np.full(size, value, np.float32)}


def value_at(url):
    return modelkeep.load_tensor(url, "w")[0]


@pytest.mark.parametrize(
    "name", ["rclib/v1/conjugate_gradient.rclib", "portable/v1/kmeans.safetensors"], ids=["rclib", "portable"]
)
def test_a_model_saves_and_opens_at_a_url_as_it_does_on_disk(fixtures, tmp_path, name):
    model, local = modelkeep.load(fixtures / name), tmp_path / pathlib.Path(name).name
    url = f"memory://{tmp_path.name}/a [1] b/{local.name}"
    modelkeep.save(model, local)
    modelkeep.save(model, url)
    assert fsspec.filesystem("memory").cat_file(url) == local.read_bytes()
    assert modelkeep.diff(modelkeep.load(url, map=True), model) == []
    assert modelkeep.verify(url) == modelkeep.verify(local)
    assert modelkeep.inspect(url).replace(url, "") == modelkeep.inspect(local).replace(str(local), "")


def test_inspect_and_load_tensor_fetch_only_what_they_need():
    arrays = {f"w{i}": np.full(500_000, i, np.float32) for i in range(20)}
    modelkeep.save(arrays, URL)
    assert "w19" in modelkeep.inspect(URL)
    assert sum(Watched.served) < 20_000
    Watched.served.clear()
    assert (modelkeep.load_tensor(URL, "w7") == 7).all()
    assert sum(Watched.served) < 2_020_000


def test_a_whole_load_reads_ahead_and_fetches_nothing_twice():
    array = np.arange(25_000_000, dtype=np.float32)
    modelkeep.save({"w": array}, URL)
    assert np.array_equal(modelkeep.load(URL, threads=1)["w"], array)
    assert sum(Watched.served) < array.nbytes + 20_000
    assert len(Watched.served) < 40
    assert np.array_equal(modelkeep.load(URL, threads=4)["w"], array)


@pytest.mark.parametrize("count", [1, 10**9], ids=["hiccup", "outage"])
def test_whichever_request_fails_the_url_holds_the_old_file_or_the_new(count):
    for number in itertools.count():
        before_requests(lambda name: None)
        modelkeep.save(state(1), URL)
        failed = fail_from(number, count=count)
        expected = 2 if survives_outage(modelkeep.save, state(2, 3_000_000), URL) else 1
        before_requests(lambda name: None)
        assert value_at(URL) == expected
        if not failed:
            break
    assert number > 5


def test_an_upload_that_arrives_short_replaces_nothing_and_is_cleared(store):
    modelkeep.save(state(1), URL)
    Watched.lost_per_write = 1
    with pytest.raises(OSError, match="bytes arrived"):
        modelkeep.save(state(2), URL)
    assert value_at(URL) == 1
    assert len(store) == 1


def test_ctrl_c_during_an_upload_is_ctrl_c_and_leaves_the_old_file(store):
    modelkeep.save(state(1), URL)

    def interrupt(name):
        if name == "write":
            raise KeyboardInterrupt

    before_requests(interrupt)
    with pytest.raises(KeyboardInterrupt):
        modelkeep.save(state(2), URL)
    assert value_at(URL) == 1
    assert len(store) == 1


def test_a_file_without_checksums_that_is_replaced_while_it_is_read_is_never_a_mixture(store):
    import safetensors.numpy

    old, new = (safetensors.numpy.save(state(value, 2_000_000)) for value in (1, 2))
    for moment in range(4):
        store["/bucket/state.safetensors"] = MemoryFile(None, "", old)
        reads = itertools.count()

        def replace(name, moment=moment, reads=reads):
            if name == "read" and next(reads) == moment:
                store["/bucket/state.safetensors"] = MemoryFile(None, "", new)

        before_requests(replace)
        assert (modelkeep.load_tensor(URL, "w") == 2).all()


def test_a_rustyml_file_at_a_url_is_read_with_its_sidecar_and_never_parted_from_it(fixtures, tmp_path, store):
    model = modelkeep.load(fixtures / "rustyml/0.17.0/MeanShift-0.bin")
    modelkeep.save(model, tmp_path / "m.bin", format="rustyml", version="0.13", tag="mine")
    for name in ("m.bin", "m.bin.version"):
        store[f"/bucket/{name}"] = MemoryFile(None, "", (tmp_path / name).read_bytes())
    assert modelkeep.verify("watched://bucket/m.bin", tag="mine").version == "0.13"
    for url, options in (("watched://bucket/m.bin", {}), ("watched://bucket/new.bin", {"sidecar": True})):
        with pytest.raises(OSError, match="cannot be replaced together"):
            modelkeep.save(model, url, **options)
    assert len(store) == 2


def test_an_export_does_not_replace_a_model_at_a_url(root):
    model = modelkeep.load(root / "examples/data/churn.ubj")
    modelkeep.save(model, "watched://bucket/m.json", format="xgboost")
    with pytest.raises(modelkeep.InvalidInput, match="holds a xgboost model"):
        modelkeep.save(model, "watched://bucket/m.json")


def test_checkpoints_keep_the_last_and_the_best_and_resume_past_a_damaged_one(store):
    with modelkeep.Checkpoints(RUN, keep_last=2) as checkpoints:
        assert checkpoints.resume() is None
        for step, loss in enumerate([5, 1, 4, 3, 2]):
            checkpoints.save_async(state(step), step, loss)
    assert [file.step for file in modelkeep.list_checkpoints(RUN)] == [1, 3, 4]
    assert len(store) == 3
    store["/bucket/run/checkpoint-000000000004.safetensors"].getbuffer()[-1] ^= 1
    with modelkeep.Checkpoints(RUN + "/") as checkpoints:
        with pytest.warns(modelkeep.ModelWarning, match="skipped checkpoint-000000000004"):
            latest = checkpoints.resume()
        assert (latest.step, latest.state["w"][0], value_at(latest.path)) == (3, 3, 3)
        assert checkpoints.best().step == 1


def test_an_outage_is_not_taken_for_damage_or_for_an_empty_folder():
    with modelkeep.Checkpoints(RUN) as checkpoints:
        for step in (1, 2):
            checkpoints.save(state(step), step)
        for number in itertools.count():
            failed = fail_from(number, count=1)
            survives_outage(resumes_from, checkpoints, 2)
            if not failed:
                break
    assert number > 3


@pytest.mark.filterwarnings("ignore::modelkeep.ModelWarning")
def test_whichever_request_of_a_checkpoint_fails_the_run_resumes(store):
    for number in itertools.count():
        before_requests(lambda name: None)
        store.clear()
        with modelkeep.Checkpoints(RUN, keep_last=1) as checkpoints:
            checkpoints.save(state(1), 1)
            failed = fail_from(number)
            expected = 2 if survives_outage(checkpoints.save, state(2), 2) else 1
            before_requests(lambda name: None)
            resumes_from(checkpoints, expected)
            checkpoints.save(state(3), 3)
        assert [file.step for file in modelkeep.list_checkpoints(RUN)] == [3]
        if not failed:
            break


def test_errors_name_the_url_and_the_cause(root):
    with pytest.raises(FileNotFoundError) as absent:
        modelkeep.load(URL)
    assert absent.value.filename == URL
    with pytest.raises(OSError, match=r"Protocol not known: nothing.*needs fsspec"):
        modelkeep.save(state(1), "nothing://bucket/m.safetensors")
    with pytest.raises(OSError, match="pathlib; pass it as a string"):
        modelkeep.Checkpoints(pathlib.Path(RUN))
    modelkeep.save(state(1), URL)
    with pytest.raises(NotADirectoryError):
        modelkeep.Checkpoints(URL)
    fail_from(0, PermissionError)
    with pytest.raises(PermissionError):
        modelkeep.load(URL)


def test_a_file_url_is_the_local_file(tmp_path):
    with modelkeep.Checkpoints(f"file://{tmp_path}/run") as checkpoints:
        checkpoints.save(state(1), 1)
        assert checkpoints.resume().path.parent == tmp_path / "run"
        with pytest.raises(OSError, match="another writer"):
            modelkeep.Checkpoints(tmp_path / "run")


def test_fsspec_is_needed_only_for_a_url(tmp_path):
    program = """
import sys, modelkeep
sys.modules["fsspec"] = None
modelkeep.save({"a": 1}, "a.safetensors")
modelkeep.load("memory://a.safetensors")
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert (tmp_path / "a.safetensors").exists()
    assert "a URL needs fsspec" in done.stderr


@pytest.mark.parametrize(
    "words", [["inspect"], ["verify"], ["checkpoints"], ["convert", "examples/data/waves.rclib"]]
)
def test_the_command_says_that_it_takes_no_urls(command, root, words):
    done = command(*words, "s3://bucket/m.safetensors", status=1, cwd=root)
    assert "the command takes no URLs" in done.stdout + done.stderr
