"""predict on a real pipe. tests/io/csv/pipe_test.cpp has the many ways in which a table can arrive."""

import select
import subprocess

import pytest


@pytest.fixture
def started(build, root):
    arguments = [build / "modelkeep", "predict", root / "examples/data/waves.rclib", "-"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(arguments, bufsize=0, **pipes) as process:
        yield process
        process.kill()


def next_line(pipe):
    assert select.select([pipe], [], [], 60)[0], "nothing came"
    return pipe.readline().decode()


def test_each_row_is_answered_before_the_next_is_sent(started, command, root):
    rows = [f"{step / 7}\n" for step in range(1100)]
    started.stdin.write(f"level\n{rows[0]}".encode())
    answers = [next_line(started.stdout), next_line(started.stdout)]
    for row in rows[1:]:
        started.stdin.write(row.encode())
        answers.append(next_line(started.stdout))
    started.stdin.close()
    assert (started.wait(), started.stdout.read(), started.stderr.read()) == (0, b"", b"")
    whole = command("predict", root / "examples/data/waves.rclib", "-", input="level\n" + "".join(rows))
    assert "".join(answers) == whole.stdout


def test_a_writer_is_told_why_its_row_is_not_answered_yet(started):
    started.stdin.write(b"day;level\nMon;1.250\n")
    warning = next_line(started.stderr)
    assert "standard input: waiting for more rows before it answers: row 2" in warning
    assert "--decimal" in warning
    started.stdin.write(b"Tue;0.5\n")
    assert next_line(started.stdout) == "prediction\n"


def test_a_bad_row_ends_the_command_while_the_pipe_is_open(started):
    started.stdin.write(b"level\n0.5\n")
    assert next_line(started.stdout) == "prediction\n"
    started.stdin.write(b"0.5x\n")
    assert started.wait(60) == 1
    assert b'row 3, column "level": expected a number, found "0.5x"' in started.stderr.read()
