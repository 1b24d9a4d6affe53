import subprocess
import sys

import modelkeep
import numpy as np
import pytest


def steps_in(folder):
    return [file.step for file in modelkeep.list_checkpoints(folder)]


def train(folder, until):
    with modelkeep.Checkpoints(folder) as checkpoints:
        last = checkpoints.resume()
        state = last.state if last else {"weights": {0: np.zeros(4)}, "generator": np.random.default_rng(5)}
        for step in range(last.step + 1 if last else 0, until):
            state["weights"][0] += state["generator"].normal(size=4)
            checkpoints.save_async(state, step)
    return state["weights"][0].tolist()


def test_resumed_training_ends_where_unbroken_training_does(tmp_path):
    train(tmp_path / "broken", 2)
    assert train(tmp_path / "broken", 5) == train(tmp_path / "whole", 5)


def test_the_last_and_the_best_are_kept(tmp_path):
    with modelkeep.Checkpoints(tmp_path, keep_last=2, best="highest") as checkpoints:
        assert checkpoints.resume() is None
        for step, metric in enumerate([0.1, np.float32(0.75), 0.3, 0.2, None]):
            checkpoints.save({"step": step}, np.int64(step), metric)
        best = checkpoints.best()
    assert (best.state, best.step, best.metric) == ({"step": 1}, 1, 0.75)
    assert steps_in(tmp_path) == [1, 3, 4]


def test_save_async_captures_arrays_before_it_returns(tmp_path):
    weights = np.ones(1_000_000)
    with modelkeep.Checkpoints(tmp_path) as checkpoints:
        checkpoints.save_async({"weights": weights}, 1)
        weights[:] = 2
        assert (checkpoints.resume().state["weights"] == 1).all()


def test_resume_passes_over_damage_and_says_so(tmp_path):
    model = modelkeep.Model("kmeans", {"centers": np.eye(2)})
    with modelkeep.Checkpoints(tmp_path) as checkpoints:
        checkpoints.save(model, 1)
        checkpoints.save(model, 2)
        newest = checkpoints.resume().path
        newest.write_bytes(newest.read_bytes()[:-1])
        with pytest.warns(modelkeep.ModelWarning, match=newest.name) as warned:
            resumed = checkpoints.resume()
    assert warned[0].filename == __file__
    assert (resumed.state, resumed.step) == (model, 1)
    assert [(file.path, file.step, bool(file.problem)) for file in resumed.skipped] == [(newest, 2, True)]


def test_a_folder_has_one_writer_until_it_is_closed(tmp_path):
    first = modelkeep.Checkpoints(tmp_path)
    with pytest.raises(OSError, match="writer"):
        modelkeep.Checkpoints(tmp_path)
    first.close()
    modelkeep.Checkpoints(tmp_path).save({}, 1)
    modelkeep.Checkpoints(tmp_path).close()
    with pytest.raises(modelkeep.InvalidInput, match="closed"):
        first.save({}, 2)


def test_a_pending_save_is_finished_at_exit(tmp_path):
    script = (
        "import modelkeep, sys; c = modelkeep.Checkpoints(sys.argv[1]); c.save_async({'a': bytes(9**7)}, 4)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)
    assert steps_in(tmp_path) == [4]


def test_wrong_settings_are_named(tmp_path):
    with pytest.raises(modelkeep.InvalidInput, match="best"):
        modelkeep.Checkpoints(tmp_path, best="max")
    with pytest.raises(modelkeep.InvalidInput, match="keep_last"):
        modelkeep.Checkpoints(tmp_path, keep_last=0)
    with pytest.raises(modelkeep.InvalidInput, match="step"):
        modelkeep.Checkpoints(tmp_path).save({}, -1)


def test_a_step_may_be_an_integer_array_of_no_axes(tmp_path):
    with modelkeep.Checkpoints(tmp_path) as checkpoints:
        checkpoints.save({}, np.array(7))
        assert checkpoints.resume().step == 7
        with pytest.raises(modelkeep.InvalidInput, match="step: expected a whole number"):
            checkpoints.save({}, np.array(7.5))
