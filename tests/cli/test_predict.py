import io
import os
import subprocess

import numpy
import pandas
import pytest
import rclib


@pytest.fixture(scope="module")
def waves(root):
    return root / "examples/data/waves.rclib"


@pytest.fixture(scope="module")
def table(root):
    return root / "examples/data/waves.csv"


@pytest.fixture(scope="module")
def levels(table):
    return pandas.read_csv(table)[["level"]].to_numpy()


def numbers(done):
    return pandas.read_csv(io.StringIO(done.stdout)).to_numpy()


def assert_agrees(done, expected):
    numpy.testing.assert_allclose(numbers(done), expected, rtol=0, atol=1e-9)


def test_agrees_with_rclib(command, waves, table, levels):
    done = command("predict", waves, table, "--columns", "level")
    assert done.stdout.startswith("prediction\n")
    assert done.stderr == ""
    assert_agrees(done, rclib.ESN.load(waves).predict(levels))


def test_keep_state_starts_from_the_stored_state(command, waves, table, levels):
    assert_agrees(
        command("predict", waves, table, "--keep-state"), rclib.ESN.load(waves).predict_online(levels)
    )


def test_steps_generates_after_the_table_or_from_the_stored_state(command, waves, table, levels):
    model = rclib.ESN.load(waves)
    assert_agrees(
        command("predict", waves, "--keep-state", "--steps", 4), model.predict_generative(levels[:0], 4)
    )
    model.reset_reservoirs()
    assert_agrees(command("predict", waves, table, "--steps", 7), model.predict_generative(levels, 7))


def test_state_carries_across_the_blocks_of_a_long_table(command, waves, levels):
    series = numpy.resize(levels, (150_000, 1))
    done = command("predict", waves, "-", input="\n".join(map(repr, series[:, 0].tolist())))
    assert_agrees(done, rclib.ESN.load(waves).predict(series))


def test_memory_does_not_grow_with_the_table(build, waves, tmp_path):
    def peak_kib(rows):
        (tmp_path / "long.csv").write_text("note,level\n" + f"{'x' * 150},0.5\n" * rows)
        arguments = [build / "modelkeep", "predict", waves, tmp_path / "long.csv", "-o", os.devnull]
        done = subprocess.run(
            ["/usr/bin/time", "-f", "%M", *arguments], capture_output=True, text=True, check=True
        )
        return int(done.stderr.split()[-1])

    assert peak_kib(400_000) < peak_kib(80_000) + 4096


def test_id_columns_come_first_and_stay_text(command, waves):
    done = command("predict", waves, "-", "--id", "name,level", input="name;level\n=1+1;0,50\n\x1b[2J;1\n")
    rows = [line.rpartition(",")[0] for line in done.stdout.splitlines()]
    assert rows == ["name,level", '\'=1+1,"0,50"', "\\x1b[2J,1"]


def test_several_methods_give_their_columns_side_by_side(command, waves, table):
    both = command("predict", waves, table, "--method", "predict,transform")
    assert both.stdout.startswith("prediction,transform_0,transform_1,")
    assert (numbers(both)[:, :1] == numbers(command("predict", waves, table))).all()


def test_a_failure_leaves_the_old_output_file(command, waves, table, tmp_path):
    output = tmp_path / "out.csv"
    assert command("predict", waves, table, "-o", output).stdout == ""
    written = output.read_text()
    assert written == command("predict", waves, table).stdout

    done = command("predict", waves, "-", "-o", output, input="level\n1\n\n2\nNA\n", status=1)
    assert (
        done.stderr.splitlines()[-1]
        == 'modelkeep: standard input: row 5, column "level": expected a number, found a missing value'
    )
    assert output.read_text() == written
    assert os.listdir(tmp_path) == ["out.csv"]


def test_the_output_may_not_replace_the_model(command, waves, table, tmp_path):
    model = tmp_path / "only-copy.rclib"
    model.write_bytes(waves.read_bytes())
    assert "would overwrite the model" in command("predict", model, table, "-o", model, status=2).stderr
    assert model.read_bytes() == waves.read_bytes()


def test_the_output_may_not_replace_the_data(command, waves, tmp_path):
    data = tmp_path / "data.csv"
    data.write_text("level\n1\n")
    assert "would overwrite the data" in command("predict", waves, data, "-o", data, status=2).stderr
    with data.open() as redirected:
        command("predict", waves, "-", "-o", data, stdin=redirected, status=2)
    assert data.read_text() == "level\n1\n"


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--columns", "depth"], 1, 'no column "depth"; the table has "date" and "level"'),
        (["--columns", "date,level"], 1, "the model takes 1 column, but --columns names 2"),
        (["--method", "predict_proba"], 1, 'no method "predict_proba"; it has predict, transform and score'),
        (["--steps", "-1"], 2, "expected a whole number of 0 or more"),
        (["--steps", "3", "--id", "date"], 2, "takes neither --id nor --method"),
        (["--decimal", ";"], 2, "expected '.' or ','"),
        (["--frobnicate"], 2, "--frobnicate"),
    ],
)
def test_refusals_name_their_cause(command, waves, table, arguments, status, message):
    done = command("predict", waves, table, *arguments, status=status)
    assert message in done.stderr
    assert done.stdout == ""


def test_a_full_output_device_is_an_error(build, waves, table):
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            [build / "modelkeep", "predict", waves, table], stdout=full, stderr=subprocess.PIPE
        )
    assert done.returncode == 1
    assert b"standard output: cannot write: No space left on device" in done.stderr
