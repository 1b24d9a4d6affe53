"""How modelkeep behaves in a process that forks, exits or is interrupted around it."""

import os
import signal
import socket
import subprocess
import sys
import textwrap
import threading
import time

import modelkeep
import numpy as np
import pytest


def run(script, folder):
    """What a Python program prints. It must succeed and complain of nothing."""
    program = folder / "program.py"
    program.write_text("import modelkeep, numpy as np, os, threading, time\n" + textwrap.dedent(script))
    done = subprocess.run([sys.executable, program], cwd=folder, capture_output=True, text=True, timeout=100)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_python_exits_cleanly_while_daemon_threads_are_inside_calls(tmp_path):
    script = """
        import warnings
        warnings.simplefilter("ignore")
        rows = np.random.default_rng(0).random((5000, 40))
        knn = modelkeep.Model("knn_regressor", {"points": rows, "values": rows[:, 0], "neighbors": 3})
        kmeans = modelkeep.Model("kmeans", {"centers": rows[:1]})
        by_column = np.asfortranarray(np.tile(rows, (4, 1)))
        checkpoints = modelkeep.Checkpoints("run")
        checkpoints.save({}, 9)
        calls = [
            lambda: knn.predict(rows),
            lambda: kmeans.predict(by_column),
            lambda: modelkeep.loads(modelkeep.dumps(kmeans)),
            lambda: modelkeep.load(f"/dev/fd/{os.pipe()[0]}"),
            lambda: checkpoints.save_async({"rows": rows}, 1),
            lambda: modelkeep.list_checkpoints("run"),
        ]
        def repeat(call):
            while True:
                call()
        for call in calls:
            threading.Thread(target=repeat, args=[call], daemon=True).start()
        time.sleep(0.2)
    """
    run(script, tmp_path)
    assert all(not file.problem for file in modelkeep.list_checkpoints(tmp_path / "run"))


def test_a_process_forked_during_the_first_background_save_can_save(tmp_path):
    script = """
        import signal, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        def in_child(work, *arguments):
            if (child := os.fork()) == 0:
                work(*arguments)
                os._exit(0)
            assert os.waitpid(child, 0)[1] == 0
        def save(state):
            signal.alarm(30)
            modelkeep.dumps(state)
        def fork_while_saving(microseconds):
            state = {"w": np.ones(3)}
            checkpoints = modelkeep.Checkpoints(str(microseconds))
            checkpoints.save_async(state, 1)
            time.sleep(microseconds / 1e6)
            in_child(save, state)
        if __name__ == "__main__":
            for microseconds in range(300):
                in_child(fork_while_saving, microseconds)
    """
    run(script, tmp_path)


def test_a_pending_save_is_finished_when_a_worker_ends(tmp_path):
    script = """
        import multiprocessing
        def train(folder):
            global checkpoints
            checkpoints = modelkeep.Checkpoints(folder)
            checkpoints.save_async({"w": np.ones(10**6)}, 5)
        if __name__ == "__main__":
            train("parent")
            for method in ("fork", "forkserver", "spawn"):
                worker = multiprocessing.get_context(method).Process(target=train, args=[method])
                worker.start()
                worker.join()
    """
    run(script, tmp_path)
    for folder in ("parent", "fork", "forkserver", "spawn"):
        assert [file.step for file in modelkeep.list_checkpoints(tmp_path / folder)] == [5]


def test_a_forked_child_leaves_its_parents_checkpoints_in_silence(tmp_path):
    script = """
        import warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        unclosed = modelkeep.Checkpoints("other")
        with modelkeep.Checkpoints("run") as checkpoints:
            checkpoints.save_async({"w": np.ones(10**5)}, 1)
            if os.fork() == 0:
                raise SystemExit
            print(os.wait()[1], checkpoints.resume().step)
    """
    assert run(script, tmp_path) == "0 1\n"


def test_a_model_crosses_a_socket_by_its_descriptor():
    sending, receiving = socket.socketpair()
    with sending, receiving:
        modelkeep.save({"step": 3}, f"/dev/fd/{sending.fileno()}", format="safetensors")
        sending.shutdown(socket.SHUT_WR)
        assert modelkeep.load(f"/dev/fd/{receiving.fileno()}")["step"] == 3


@pytest.mark.parametrize("call", ["load", "save", "draw", "dense", "sequence"])
def test_ctrl_c_stops_a_call_that_would_take_minutes_or_for_ever(call, tmp_path):
    pipe = tmp_path / "pipe.safetensors"
    os.mkfifo(pipe)
    sparse = modelkeep.Esn.RandomSparse
    lstm = modelkeep.Sequential([6, 1]).add("LSTM", units=256, activation="Tanh")
    shapes = {"kernel": (1, 1024), "recurrent_kernel": (256, 1024), "bias": (1, 1024)}
    lstm.set_weights(0, {name: np.zeros(shape, np.float32) for name, shape in shapes.items()})
    calls = {
        "load": lambda: modelkeep.load(pipe),
        "save": lambda: modelkeep.save({}, pipe),
        "draw": lambda: modelkeep.Esn(sparse(n_neurons=30_000)),
        "dense": lambda: modelkeep.Esn(sparse(n_neurons=4000, spectral_radius_method="dense")),
        "sequence": lambda: lstm.predict(np.zeros((1, 10**6, 1), np.float32)),
    }
    timer = threading.Timer(0.15, signal.pthread_kill, [threading.get_ident(), signal.SIGINT])
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    started = time.process_time()
    try:
        with pytest.raises(KeyboardInterrupt):  # noqa: PT012 (the signal may come at once)
            timer.start()
            calls[call]()
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)
    # Python would raise the same once the call had run to its end, so the work done is checked too.
    assert time.process_time() - started < 3


def test_a_signal_handler_may_save_a_checkpoint_while_the_program_waits_for_one(tmp_path):
    script = """
        import signal
        with modelkeep.Checkpoints("run") as checkpoints:
            signal.signal(signal.SIGALRM, lambda *_: checkpoints.save({}, 2))
            checkpoints.save_async({"w": np.ones(2 * 10**7)}, 1)
            signal.setitimer(signal.ITIMER_REAL, 0.01)
            checkpoints.wait()
            time.sleep(0.05)
            print(checkpoints.resume().step)
    """
    assert run(script, tmp_path) == "2\n"


def test_a_tiny_file_that_describes_a_million_columns_is_cheap_to_load_and_show(tmp_path):
    wide = modelkeep.Model("column_selector", {"feature_count": 10**6, "columns": np.array([2, 0])})
    modelkeep.save(wide, tmp_path / "wide.safetensors")
    script = """
        def peak_mib():
            with open("/proc/self/status") as status:
                return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) >> 10
        before = peak_mib()
        model = modelkeep.load("wide.safetensors")
        print(peak_mib() - before)
        repr(model)
        print(peak_mib() - before)
    """
    loaded, shown = map(int, run(script, tmp_path).split())
    assert loaded < 40
    assert shown < 120
