"""The command as one part of a shell script: with redirected descriptors, and ended by signals."""

import signal
import subprocess
import time

import modelkeep
import numpy as np
import pytest


def test_standard_input_and_output_keep_their_place(build, tmp_path):
    saved = modelkeep.dumps({"step": 3})
    (tmp_path / "in").write_bytes(b"skipped" + saved)
    with open(tmp_path / "in", "rb", buffering=0) as source, open(tmp_path / "out", "wb", buffering=0) as out:
        source.seek(len(b"skipped"))
        out.write(b"before")
        convert = [build / "modelkeep", "convert", "/dev/stdin", "/dev/stdout", "--to", "safetensors"]
        subprocess.run(convert, stdin=source, stdout=out, check=True)
        out.write(b"after")
    assert (tmp_path / "out").read_bytes() == b"before" + saved + b"after"


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_temporary_file(build, tmp_path, ending):
    modelkeep.save({"w": np.ones(10**6)}, tmp_path / "a.safetensors", durable=False)
    for _ in range(50):
        convert = subprocess.Popen(
            [build / "modelkeep", "convert", "a.safetensors", "b.safetensors"],
            cwd=tmp_path,
            preexec_fn=lambda: signal.signal(ending, signal.SIG_DFL),
        )
        while convert.poll() is None and not any(tmp_path.glob(".*.modelkeep-tmp")):
            time.sleep(0.0001)
        convert.send_signal(ending)
        assert convert.wait() in (0, -ending)
        assert not any(tmp_path.glob(".*"))
        if convert.returncode == -ending:
            return
    pytest.skip("this disk syncs too fast to catch a save at work")
