"""convert, diff, verify and inspect --stats on files that are larger than the memory they may use."""

import filecmp
import json
import os
import pty
import resource
import shutil
import signal
import struct
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import modelkeep
import numpy as np
import pytest
from safetensors import safe_open

MIB = 1 << 20
BLOCK = np.random.default_rng(0).normal(size=MIB)
SMALL = np.arange(6, dtype=np.float32)


def plain_header(values):
    """A giant tensor of doubles and a small one, named as GRX would name them."""
    end = 8 * values
    entries = {
        "0": {"dtype": "F64", "shape": [values // 1024, 1024], "data_offsets": [0, end]},
        "1": {"dtype": "F32", "shape": [6], "data_offsets": [end, end + SMALL.nbytes]},
    }
    text = json.dumps(entries).encode()
    return struct.pack("<Q", len(text)) + text


@dataclass
class Giant:
    """A plain safetensors file whose first tensor is BLOCK, BLOCK + 1, BLOCK + 2 and so on."""

    path: Path
    blocks: int
    memory: int

    def cap(self):
        resource.setrlimit(resource.RLIMIT_DATA, (self.memory, self.memory))


@pytest.fixture(
    scope="module",
    params=[(128, 96), pytest.param((4096, 256), marks=pytest.mark.slow)],
    ids=lambda sizes: "{}MiB-in-{}MiB".format(*sizes),
)
def giant(request, tmp_path_factory):
    size, memory = request.param
    folder = tmp_path_factory.mktemp("giant")
    made = Giant(folder / "giant.safetensors", size * MIB // BLOCK.nbytes, memory * MIB)
    with made.path.open("wb") as file:
        file.write(plain_header(made.blocks * BLOCK.size))
        for number in range(made.blocks):
            file.write(BLOCK + number)
        file.write(SMALL)
    yield made
    shutil.rmtree(folder)


@pytest.fixture
def capped(command, giant, tmp_path):
    """Runs the command in an empty folder. Each thread's stack counts as memory, so there are only two."""
    yield lambda *arguments, **options: command(
        *arguments, "--threads", 2, cwd=tmp_path, preexec_fn=giant.cap, **options
    )
    shutil.rmtree(tmp_path)


def overwrite(path, from_end, data):
    with path.open("r+b") as file:
        file.seek(-from_end, os.SEEK_END)
        file.write(data)


def test_the_cap_stops_what_loads_the_file(giant, capped):
    assert "not enough memory" in capped("convert", giant.path, "all.json", status=1).stderr


def test_a_portable_copy_is_written_checked_and_compared(build, giant, capped, tmp_path):
    copy = tmp_path / "copy.safetensors"
    capped("convert", giant.path, copy)
    with safe_open(copy, "np") as opened:
        rows = opened.get_slice("0")
        assert np.array_equal(rows[(giant.blocks - 1) * 1024 :].ravel(), BLOCK + (giant.blocks - 1))
        assert np.array_equal(opened.get_tensor("1"), SMALL)
    assert "checksums verified" in capped("verify", copy).stdout
    assert capped("diff", giant.path, copy).stdout == "no differences\n"

    to_pipe = [build / "modelkeep", "convert", giant.path, "-", "--to", "safetensors", "--threads", "2"]
    with subprocess.Popen(to_pipe, stdout=subprocess.PIPE, preexec_fn=giant.cap) as piped:
        subprocess.run(["cmp", "-", copy], stdin=piped.stdout, check=True)
    assert piped.returncode == 0

    overwrite(copy, SMALL.nbytes + 8, struct.pack("<d", 0.25))
    for output in ("out.safetensors", "out.grx"):
        assert 'tensor "0": damaged' in capped("convert", copy, output, status=1).stderr
    assert list(tmp_path.iterdir()) == [copy]


def test_grx_goes_out_and_in(giant, capped, tmp_path):
    capped("convert", giant.path, "giant.grx")
    assert "structure valid" in capped("verify", "giant.grx").stdout
    capped("convert", "giant.grx", "back.safetensors")
    widened = "tensors.1: f32 [6] and f64 [6]; the values agree\n"
    assert capped("diff", giant.path, "back.safetensors", status=1).stdout == widened

    last = float(BLOCK[-1] + (giant.blocks - 1))
    small_in_grx = 2 + 4 + 8 + 8 * SMALL.size
    overwrite(tmp_path / "giant.grx", small_in_grx + 8, struct.pack("<d", last + 2))
    assert capped("diff", "back.safetensors", "giant.grx", status=1).stdout == (
        f"tensors.0: 1 of {giant.blocks * BLOCK.size} values differs, by up to 2 "
        f"at [{giant.blocks * 1024 - 1}, 1023]: {last} and {last + 2}\n"
    )


def test_shards_go_out_and_in(giant, capped):
    capped("convert", giant.path, "shards", "--shard-size", "10MB")
    assert capped("diff", "shards", giant.path).stdout == "no differences\n"


def test_a_compressed_numpy_archive_is_inflated_in_pieces(giant, capped, tmp_path):
    row = np.arange(4096, dtype=np.float32)
    rows = np.broadcast_to(row, (giant.blocks * BLOCK.nbytes // row.nbytes, row.size))
    np.savez_compressed(tmp_path / "rows.npz", w=rows)
    capped("convert", "rows.npz", "rows.safetensors")
    assert capped("diff", "rows.npz", "rows.safetensors").stdout == "no differences\n"
    assert "min 0, max 4095, mean 2047.5" in capped("inspect", "rows.safetensors", "--stats").stdout


def test_statistics_are_numpys(giant, capped):
    found = json.loads(capped("inspect", giant.path, "--stats", "--json").stdout)["fields"]["tensors"]["0"]
    limits = BLOCK.min(), BLOCK.max() + (giant.blocks - 1)
    assert (found["min"], found["max"]) == limits
    assert found["mean"] == pytest.approx(BLOCK.mean() + (giant.blocks - 1) / 2, rel=1e-12)
    ordered, edges = np.sort(BLOCK), np.linspace(*limits, 17)[1:-1]
    below = sum(np.searchsorted(ordered + number, edges) for number in range(giant.blocks))
    assert found["histogram"] == np.diff([0, *below, giant.blocks * BLOCK.size]).tolist()


def test_python_converts_and_compares_in_as_little_memory(giant, capped, tmp_path):
    script = f"""
import resource, modelkeep
used = next(int(line.split()[1]) << 10 for line in open("/proc/self/status") if line.startswith("VmData"))
resource.setrlimit(resource.RLIMIT_DATA, (used + {giant.memory},) * 2)
modelkeep.convert({str(giant.path)!r}, "python.safetensors", durable=False, threads=2)
assert modelkeep.diff({str(giant.path)!r}, "python.safetensors", threads=2) == []
"""
    package = str(Path(modelkeep.__file__).parent.parent)
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env={"PYTHONPATH": package}, check=True)
    capped("convert", giant.path, "command.safetensors")
    assert filecmp.cmp(tmp_path / "python.safetensors", tmp_path / "command.safetensors", shallow=False)


def test_a_large_text_file_is_named_as_one(giant, capped, tmp_path):
    with (tmp_path / "rows.csv").open("w") as file:
        file.write("a,b\n1,2\n" * 1000)
        file.truncate(giant.path.stat().st_size)
    assert "this is a text file, not a model" in capped("inspect", "rows.csv", status=1).stderr


@pytest.fixture
def endless(tmp_path):
    """A sparse file of 256 GiB, which no command gets through before it is interrupted."""
    path, values = tmp_path / "endless.safetensors", 1 << 35
    with path.open("wb") as file:
        file.write(plain_header(values))
        file.truncate(file.tell() + 8 * values + SMALL.nbytes)
    yield path
    path.unlink()


@pytest.mark.parametrize(
    "arguments", ["convert F /dev/null --to safetensors", "diff F F", "verify F", "inspect F --stats"]
)
def test_a_terminal_shows_progress_and_ctrl_c_ends_the_command(build, endless, arguments):
    screen, terminal = pty.openpty()
    words = [endless if word == "F" else word for word in arguments.split()]
    with subprocess.Popen(
        [build / "modelkeep", *words],
        stderr=terminal,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as running:
        os.close(terminal)
        shown = os.read(screen, 100)
        running.send_signal(signal.SIGINT)
    os.close(screen)
    assert b"%" in shown
    assert running.returncode == -signal.SIGINT


@pytest.mark.parametrize(
    "call",
    [
        lambda path: modelkeep.convert(path, os.devnull, format="safetensors"),
        lambda path: modelkeep.diff(path, path),
        lambda path: modelkeep.inspect(path, stats=True),
    ],
    ids=["convert", "diff", "inspect"],
)
def test_ctrl_c_ends_the_call_in_python(endless, call):
    previous = signal.signal(signal.SIGPROF, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_PROF, 0.1)
        with pytest.raises(KeyboardInterrupt) as raised:
            call(endless)
    finally:
        signal.signal(signal.SIGPROF, previous)
    assert raised.value.__context__ is None
