"""Models and checkpoints on a real S3 server, through s3fs, with failures injected on the way."""

import contextlib
import itertools
import json
import os
import signal
import subprocess
import sys
import threading

import fsspec
import modelkeep
import numpy as np
import pytest
import s3_server

pytestmark = pytest.mark.slow

# s3fs uploads 50 MiB at a time, so this many floats take two parts.
LARGE = 14_000_000


@pytest.fixture(scope="module")
def server(build, tmp_path_factory):
    program = os.environ.get("MODELKEEP_WEED", build / "seaweedfs/bin/weed")
    with s3_server.seaweedfs(program, tmp_path_factory.mktemp("s3")) as port:
        relay = s3_server.Relay(port)
        yield relay
        relay.shutdown()


@pytest.fixture
def relay(server, monkeypatch):
    # A new SeaweedFS adds no volume for 15 seconds, which is just as long as s3fs would wait.
    settings = {"retries": {"max_attempts": 0}, "read_timeout": 60}
    options = {"endpoint_url": server.url, "anon": True, "config_kwargs": settings}
    monkeypatch.setitem(fsspec.config.conf, "s3", options)
    monkeypatch.setenv("FSSPEC_S3", json.dumps(options))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setattr(fsspec.get_filesystem_class("s3"), "retries", 1)
    server.reset()
    return server


@pytest.fixture
def folder(relay, tmp_path):
    return f"s3://models/{tmp_path.name}"


def state(value, size=1000):
    return {"w": np.full(size, value, np.float32)}


def value_at(url):
    return modelkeep.load_tensor(url, "w")[-1]


def unfinished_uploads(folder):
    uploads = fsspec.filesystem("s3").list_multipart_uploads("models")
    return [upload for upload in uploads if f"s3://models/{upload['Key']}".startswith(folder + "/")]


def test_a_large_state_comes_back_and_a_part_of_it_costs_only_that_part(relay, folder):
    url = f"{folder}/a [1] b/state.safetensors"
    arrays = {f"w{i}": np.random.default_rng(i).random(1_000_000, np.float32) for i in range(30)}
    modelkeep.save(arrays, url)
    assert fsspec.filesystem("s3").cat_file(url) == modelkeep.dumps(arrays)
    assert modelkeep.diff(modelkeep.load(url), arrays) == []
    relay.reset()
    assert "w29" in modelkeep.inspect(url)
    assert relay.fetched < 20_000
    relay.reset()
    assert np.array_equal(modelkeep.load_tensor(url, "w7"), arrays["w7"])
    assert relay.fetched < 4_020_000


def test_a_file_that_another_process_replaced_is_not_remembered(folder):
    url = f"{folder}/state.safetensors"
    modelkeep.save(state(1), url)
    fsspec.filesystem("s3").ls(folder)
    fsspec.filesystem("s3", skip_instance_cache=True).pipe_file(url, modelkeep.dumps(state(2, 5000)))
    assert value_at(url) == 2


@pytest.mark.parametrize("fault", ["refuse", "hang up"])
def test_whichever_request_of_an_upload_fails_the_old_file_stays(relay, folder, fault):
    url = f"{folder}/state.safetensors"
    modelkeep.save(state(1), url)
    for failing in itertools.count():
        numbers = itertools.count()
        relay.fault = lambda method, path: (
            fault if method != "DELETE" and next(numbers) >= failing else None  # noqa: B023
        )
        with contextlib.suppress(OSError):
            modelkeep.save(state(2, LARGE), url)
            break
        relay.reset()
        assert value_at(url) == 1
        assert unfinished_uploads(folder) == []
    relay.reset()
    assert failing >= 4
    assert value_at(url) == 2


def test_a_kill_during_an_upload_leaves_the_old_file(relay, folder):
    url = f"{folder}/state.safetensors"
    modelkeep.save(state(1), url)
    second_part = threading.Event()
    relay.fault = lambda method, path: (second_part.set() or "hang up") if "partNumber=2" in path else None
    program = f"import modelkeep, numpy; modelkeep.save(dict(w=numpy.zeros({LARGE})), {url!r})"
    with subprocess.Popen([sys.executable, "-c", program]) as child:
        assert second_part.wait(120)
        child.kill()
    assert child.returncode == -signal.SIGKILL
    assert value_at(url) == 1


def test_resuming_falls_back_past_a_bad_checkpoint_but_not_past_a_bad_connection(relay, folder):
    with modelkeep.Checkpoints(folder, keep_last=2) as checkpoints:
        assert checkpoints.resume() is None
        for step, loss in enumerate([5, 1, 4, 3, 2]):
            checkpoints.save_async(state(step, 100_000), step, loss)
    listed = modelkeep.list_checkpoints(folder)
    assert [file.step for file in listed] == [1, 3, 4]
    with modelkeep.Checkpoints(folder) as checkpoints:
        for fault in ("refuse", "hang up", "cut"):
            relay.fault = lambda method, path, fault=fault: fault if "000004" in path else None
            with pytest.raises(OSError, match="checkpoint-000000000004"):
                checkpoints.resume()
        relay.reset()
        files = fsspec.filesystem("s3")
        files.pipe_file(listed[-1].path, files.cat_file(listed[-1].path)[:-1] + b"x")
        with pytest.warns(modelkeep.ModelWarning, match="skipped checkpoint-000000000004"):
            assert checkpoints.resume().state["w"][0] == 3


def test_a_save_that_is_pending_at_exit_is_finished(relay, folder, monkeypatch):
    # A host name is looked up on one of Python's executors, which stop before the functions of `atexit` run.
    options = json.loads(os.environ["FSSPEC_S3"]) | {
        "endpoint_url": relay.url.replace("127.0.0.1", "localhost")
    }
    options["config_kwargs"]["connector_args"] = {
        "use_dns_cache": False,
        "force_close": True,
        "keepalive_timeout": None,
    }
    monkeypatch.setenv("FSSPEC_S3", json.dumps(options))
    program = f"""
import modelkeep, numpy
checkpoints = modelkeep.Checkpoints({folder!r})
checkpoints.save_async(dict(w=numpy.ones({LARGE}, "f4")), 7)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert done.stderr == ""
    assert [(file.step, file.problem) for file in modelkeep.list_checkpoints(folder)] == [(7, "")]


def test_a_bucket_that_does_not_exist_is_not_made(relay):
    with pytest.raises(FileNotFoundError):
        modelkeep.load("s3://absent/state.safetensors")
    assert not fsspec.filesystem("s3").exists("absent")
