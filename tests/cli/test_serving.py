"""predict --jsonl as another program's child process."""

import json
import os
import random
import select
import subprocess

import modelkeep
import numpy as np
import pytest

PATIENCE = 120


@pytest.fixture
def child(build):
    children = []

    def start(model, *arguments):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        children.append(
            subprocess.Popen([build / "modelkeep", "predict", model, *arguments], bufsize=0, **pipes)
        )
        return children[-1]

    yield start
    for process in children:
        with process:
            process.kill()


def next_line(stream):
    assert select.select([stream], [], [], PATIENCE)[0], "nothing came"
    return stream.readline().decode()


def test_each_line_is_answered_while_the_pipe_stays_open(child, root):
    path = root / "examples/data/churn.ubj"
    row = {"plan": "pro", "months": 3, "spend": None}
    line = json.dumps(row).encode() + b"\n"
    server = child(path, "-", "--jsonl")
    # The second request is cut in two, and its first half must not hold up the answer before it.
    for sent, is_good in [(line + line[:9], True), (line[9:], True), (b"\n", False), (line, True)]:
        server.stdin.write(sent)
        answer = json.loads(next_line(server.stdout))
        assert (
            list(answer.values()) == modelkeep.load(path).predict(row).tolist()
            if is_good
            else answer["error"]
        )
    assert server.communicate(timeout=PATIENCE) == (b"", b"modelkeep: 1 line was answered with an error\n")
    assert server.returncode == 1


def test_named_pipes_serve_too(child, root, tmp_path):
    requests, answers = tmp_path / "requests", tmp_path / "answers"
    os.mkfifo(requests)
    os.mkfifo(answers)
    child(root / "examples/data/waves.rclib", requests, "--jsonl", "-o", answers)
    with (
        open(os.open(requests, os.O_RDWR), "wb", 0) as out,
        open(os.open(answers, os.O_RDWR), "rb", 0) as back,
    ):
        for line, key in [(b"oops\n", "error"), (b"[0.5]\n", "prediction")]:
            out.write(line)
            assert list(json.loads(next_line(back))) == [key]


def test_a_line_past_the_limit_is_refused_once_and_the_next_is_served(command, root):
    longest = "[0.5" + " " * (2**26 - 5) + "]"
    lines = f"{longest}\n{longest} \n{longest}{' ' * 2**22}\n[0.5]"
    done = command("predict", root / "examples/data/waves.rclib", "-", "--jsonl", input=lines, status=1)
    errors = [json.loads(line).get("error") for line in done.stdout.splitlines()]
    assert errors == [None, *(f"line {number}: the line is longer than 64 MiB" for number in (2, 3)), None]


@pytest.mark.parametrize(
    ("methods", "share"), [("predict", 0.01), ("predict", 0.6), ("transform,predict", 0.001)]
)
def test_bad_lines_do_not_move_a_reservoir(command, root, methods, share):
    def answers(lines, status):
        arguments = ["predict", root / "examples/data/waves.rclib", "-", "--jsonl", "--method", methods]
        return command(*arguments, input="\n".join(lines) + "\n", status=status).stdout.splitlines()

    draw = random.Random(2)
    bad = ["[null]", "[Infinity]", '["1"]', "[1, 2]", "[0.5", ""]
    lines = [draw.choice(bad) if draw.random() < share else f"[{draw.random():.2f}]" for _ in range(4000)]
    mixed = answers(lines, 1)
    refused = [answer.startswith(f'{{"error":"line {number}') for number, answer in enumerate(mixed, 1)]
    assert refused == [line in bad for line in lines]
    good = answers([line for line in lines if line not in bad], 0)
    assert [answer for answer, is_bad in zip(mixed, refused, strict=True) if not is_bad] == good


def test_an_unseen_category_is_named_at_once_and_counted_at_the_end(child, tmp_path):
    book = {"categories": np.array(["a"]), "codes": np.array([0.0]), "unknown": -1.0}
    number = {"categories": np.array([1.0]), "codes": np.array([0.0])}
    fields = {"columns": [book, number], "inputs": np.array(["kind", "size"])}
    modelkeep.save(modelkeep.Model("ordinal_encoder", fields), tmp_path / "model.safetensors", durable=False)
    server = child(tmp_path / "model.safetensors", "-", "--jsonl")
    server.stdin.write(b'["b", 1]\n')
    assert 'column "kind": "b" was not seen in training' in next_line(server.stderr)
    _, complaints = server.communicate((b'["c",1]\n' * 4999 + b'["c",2]\n') * 2, timeout=PATIENCE)
    assert complaints.decode().splitlines() == [
        'modelkeep: warning: column "kind": 9999 of 9999 rows had a category not seen in training, '
        'such as "b"',
        "modelkeep: 2 lines were answered with an error",
    ]


def test_the_example_in_node_gets_pythons_answers(build, root, tmp_path):
    path = root / "examples/data/churn.ubj"
    rows = [{"plan": ["basic", "pro"][i % 2], "months": i, "spend": i * 2.5 or None} for i in range(49)]
    (tmp_path / "rows.jsonl").write_text("\n".join(json.dumps(row) for row in [*rows, {"plan": "pro"}]))
    done = subprocess.run(
        [
            "node",
            root / "examples/serve_from_node.mjs",
            path,
            tmp_path / "rows.jsonl",
            "--method",
            "predict_proba",
        ],
        env=os.environ | {"PATH": f"{build}{os.pathsep}{os.environ['PATH']}"},
        stdout=subprocess.PIPE,
        check=True,
    )
    answers = [json.loads(line) for line in done.stdout.splitlines()[:-1]]
    assert len(answers) == 10_000
    assert all("lacks the keys" in answer["refused"] for answer in answers[49::50])
    expected = np.tile(modelkeep.load(path).predict_proba(rows), (200, 1))
    found = [list(answer.values()) for answer in answers if "refused" not in answer]
    np.testing.assert_array_equal(np.array(found, expected.dtype), expected)
