"""A line of JSON gets the answer that Python gives for the same dict, or an error that names it."""

import json
import math
import random

import modelkeep
import numpy as np
import pandas as pd
import pytest


def adding(names, **fields):
    """Gives the first input, plus ten times the second, and so on. A missing value counts as 7."""
    width = names if isinstance(names, int) else len(names)
    fill = {"kind": "imputer", "fields": {"fill": np.full(width, 7.0), "columns": np.arange(width)}}
    add = {"kind": "linear_regressor", "fields": {"coefficients": 10.0 ** np.arange(width)}}
    named = {} if isinstance(names, int) else {"inputs": np.array(names)}
    return modelkeep.Model("pipeline", {"steps": [fill, add]} | named | fields)


def passing(names, **fields):
    """Gives its inputs back."""
    keep = {"feature_count": len(names), "columns": np.arange(len(names)), "inputs": np.array(names)}
    return modelkeep.Model("column_selector", keep | fields)


def strict_json(text):
    def refuse(word):
        raise AssertionError(f"{word} is not JSON")

    return [json.loads(line, parse_constant=refuse) for line in text.splitlines()]


@pytest.fixture
def run(command, tmp_path):
    """Runs predict in a scratch folder on a model, which may be a path."""

    def run(model, *arguments, **options):
        if isinstance(model, modelkeep.Model):
            modelkeep.save(model, tmp_path / "model.safetensors", durable=False)
            model = "model.safetensors"
        return command("predict", model, *arguments, cwd=tmp_path, errors="surrogateescape", **options)

    return run


@pytest.fixture
def piped(run):
    def piped(model, lines, *options, status=0):
        answers = strict_json(
            run(model, "-", "--jsonl", *options, input="\n".join(lines) + "\n", status=status).stdout
        )
        assert len(answers) == len(lines)
        return answers

    return piped


def values_of(answers):
    return [answer.get("error", answer.get("prediction")) for answer in answers]


VALUES = [
    *["1", "-0", "-0.0", "2.5", "1E2", "1e-400", "0.1000000000000000055511151231257827", "true", "false"],
    *["9007199254740993", "-9223372036854775808", "18446744073709551615", "-123456789012345678901234567890"],
    *["null", "NaN", "Infinity", "-Infinity", "1e999", "-1e999"],
    *[
        '"1"',
        '"2.5"',
        '""',
        '"NA"',
        '"basic"',
        '" basic"',
        '"b\\u0061sic"',
        '"größe 😀"',
        '{"x": 1}',
        "[1, 2]",
    ],
    *['"2024-03-01"', '"2024-03-01T12:30:00+01:00"', '"NaT"'],
]


def models_to_compare(root, fixtures):
    def coded(categories):
        codes = np.arange(len(categories), dtype=float)
        book = {"categories": np.array(categories), "codes": codes, "unknown": -1.0, "missing": -2.0}
        return modelkeep.Model("ordinal_encoder", {"columns": [book], "inputs": np.array(["a"])})

    day = {"column": 0, "unit": "datetime64[D]"}
    return {
        "numbers": passing(["a", "b"]),
        "text categories": coded(["basic", "1", "", "NA", "größe 😀"]),
        "number categories": coded([1.0, 2.5, 2.0**53]),
        "dates": passing(["a"], times=[day]),
        "dates or none": passing(["a"], times=[day | {"missing": -5.0}]),
        "xgboost": modelkeep.load(root / "examples/data/churn.ubj"),
        "catboost": modelkeep.load(fixtures / "catboost/1.2.10/binary.cbm"),
        "documents": modelkeep.load(fixtures / "portable/v1/combination-text.safetensors"),
    }


def pythons_answer(model, method, line):
    row = json.loads(line)
    if "times" in model and isinstance(row["a"], int | float) and row["a"] == row["a"]:
        return None  # Only Python takes a number for a date.
    try:
        answer = getattr(model, method)(row)
    except modelkeep.Error:
        return None
    return answer.ravel() if len(answer) == 1 else None


@pytest.mark.filterwarnings("ignore")
def test_any_value_under_any_key_gives_what_python_gives(piped, root, fixtures):
    for name, model in models_to_compare(root, fixtures).items():
        method = next(one for one in ("predict_proba", "transform", "predict") if one in model.methods)
        usual = {
            column.name or "text": '"basic"' if column.type == "text" else "3"
            for column in model.inputs.columns
        }
        rows = [usual] + [usual | {key: value} for key in usual for value in VALUES]
        lines = ["{" + ", ".join(f'"{key}": {value}' for key, value in row.items()) + "}" for row in rows]
        for line, answer in zip(lines, piped(model, lines, "--method", method, status=1), strict=True):
            expected = pythons_answer(model, method, line)
            assert ("error" in answer) == (expected is None), (name, line, answer, expected)
            if expected is not None:
                found = np.array(list(answer.values()), float).astype(expected.dtype)
                np.testing.assert_array_equal(found, expected, f"{name}: {line}")


@pytest.mark.parametrize(
    ("unit", "text", "advice"),
    [
        ("datetime64[D]", "1970-01-03T00:00:00.000", 'date_format="iso"'),
        ("timedelta64[D]", "2 days", "a duration"),
    ],
)
def test_a_time_as_the_milliseconds_that_pandas_writes_is_refused(piped, unit, text, advice):
    model = passing(["a"], times=[{"column": 0, "unit": unit}])
    counted, spelled = piped(model, ['{"a": 172800000}', json.dumps({"a": text})], status=1)
    assert advice in counted["error"]
    assert "found the number 172800000" in counted["error"]
    assert list(spelled.values()) == [2]


def test_a_large_file_with_keys_in_any_order_gives_pythons_answers(run, root, tmp_path):
    model = modelkeep.load(root / "examples/data/churn.ubj")
    customers = pd.read_csv(root / "examples/data/customers.csv").to_dict("records")
    draw = random.Random(1)
    rows = []
    for number in range(20_000):
        items = [
            *draw.choice(customers).items(),
            ("id", number),
            *[("tags", [{"spend": math.nan}])][: number % 2],
        ]
        rows.append(dict(draw.sample(items, len(items)) if number > 10_000 else items))
    (tmp_path / "rows.JSONL").write_text("".join(json.dumps(row) + "\n" for row in rows))
    printed = run(model, "rows.JSONL", "--id", "id", "--method", "predict,predict_proba").stdout
    answers = pd.DataFrame(strict_json(printed))
    assert answers.pop("id").tolist() == list(range(20_000))
    assert answers.iloc[:, 0].tolist() == model.predict(rows).tolist()
    expected = model.predict_proba(rows)
    np.testing.assert_array_equal(answers.iloc[:, 1:].to_numpy().astype(expected.dtype), expected)
    alone = run(model, "rows.JSONL", "--id", "id", "--method", "predict,predict_proba", "--threads", 1)
    assert alone.stdout == printed


LINES = {
    '{"b": 2, "a": 1, "other": {"a": [NaN, 1e999]}, "other": 0}': 21,
    '\ufeff {"A ": 1, "b": null}\r': 71,
    '{"\\u0061": 1, "A": 5, "b": NaN, "note": "NaN, \\"Infinity\\\\"}': 71,
    "[1, NaN]": 71,
    '{"a": 1, "bb": 2}': 'lacks the key "b"; it has "a" and "bb"; write null',
    "{}": 'lacks the keys "a" and "b"; it has no keys',
    '{"a": 1, "b": 2, "a": 3}': 'has the key "a" more than once',
    '{"a": "1", "b": 2}': 'key "a": expected a number, found the string "1"',
    '{"a": 1, "b": Infinity}': 'key "b": expected a finite number',
    "[1, 2, 3]": "expected 2 values, found 3",
    '[{"a": 1, "b": 2}]': "a JSON array of rows",
    "": "found a blank line",
    "1,2": 'expected a JSON object, found "1,2"',
    "{": "each record must be on one line",
    '{"a": 1, "b": 2} {"a": 1, "b": 2}': "not valid JSON",
    '{"a": 1, "b": 2,}': "no comma may follow",
    '{"a": 1, "b": 2}\r{"a": 1, "b": 2}': "not in CR alone",
    "{'a': 1, 'b': 2}": "double quotes",
    '{"a": 1, "b": 2, "c": nan}': "not valid JSON",
    '{"a": 1, "b": 2, "c": 0123456789012345678901234567890}': "not valid JSON",
    '{"a": 1, "b": 2, "c": "\udce9"}': "not UTF-8",
    '{"a": 1, "b": 2, "c": "\\ud83d"}': "half of a surrogate pair",
    '{"a": 1, "b": 2, "c": "\x1b[2J"}': "control character",
    '{"a": 1, "b": 2, "c": ' + "[" * 999 + "0" + "]" * 999 + "}": 21,
    '{"a": 1, "b": 2, "c": ' + "[" * 1000 + "0" + "]" * 1000 + "}": "more than 1000 levels",
    '{"a": 1, "b": 2' + ',"":0' * 999_999 + "}": "more than 1,000,000 values",
    '{"a": 3, "b": 4}': 43,
}


def test_each_line_of_a_pipe_gets_its_own_answer_or_error(piped):
    answers = values_of(piped(adding(["a", "b"]), list(LINES), status=1))
    for number, (answer, expected) in enumerate(zip(answers, LINES.values(), strict=True), 1):
        if isinstance(expected, str):
            assert answer.startswith((f"line {number}:", f"line {number},"))
            assert expected in answer
        else:
            assert answer == expected


@pytest.mark.parametrize("bad", ['{"a": 1}', '{"a": Infinity, "b": 1}'])
def test_a_file_stops_at_its_first_bad_line_and_leaves_the_old_output(run, tmp_path, bad):
    (tmp_path / "rows.jsonl").write_text('{"a": 1, "b": 2}\n\n' * 9000 + bad + "\nworse\n")
    (tmp_path / "out.jsonl").write_text("old")
    done = run(adding(["a", "b"]), "rows.jsonl", "-o", "out.jsonl", status=1)
    assert done.stderr.startswith("modelkeep: rows.jsonl: line 18001")
    assert (tmp_path / "out.jsonl").read_text() == "old"


def test_a_file_may_come_from_windows_and_lack_its_last_line_feed(run, tmp_path):
    (tmp_path / "rows.ndjson").write_bytes(b'\xef\xbb\xbf{"a": 1}\r\n \r\n\r\n{"a": 2}')
    done = run(adding(["a"]), "rows.ndjson")
    assert (done.stdout, done.stderr) == ('{"prediction":1.0}\n{"prediction":2.0}\n', "")


def test_an_empty_file_has_no_answers_and_says_so(run, tmp_path):
    (tmp_path / "rows.jsonl").write_text("\n")
    done = run(adding(2), "rows.jsonl")
    assert (done.stdout, done.stderr) == ("", "modelkeep: warning: rows.jsonl: there are no rows\n")


def test_ids_come_back_as_they_were_sent(run):
    ids = ["7", '"7"', "-7", "1.10", "true", "null", "9007199254740993", "1" * 30, '{"$oid":["a b",1e999]}']
    ids += ['"=1"', '"é\\u2028\\u009b\\u000a"', '["\\u2029"]']
    lines = "".join(f'{{"x": [1, {{"y": 2}}], "id": {one} , "a": 1}}\n' for one in ids)
    done = run(adding(["a"]), "-", "--jsonl", "--id", "id", input=lines.replace("\\u2029", "\u2029"))
    assert done.stdout.splitlines() == [f'{{"id":{one},"prediction":1.0}}' for one in ids]


def test_an_error_carries_the_ids_that_could_be_read(piped):
    lines = ['{"id": 1, "a": "x"}', '{"id": "two"}', '{"id": 3, "a": Infinity}', '{"a": 4}', '{"id": 5']
    answers = piped(adding(["a"]), lines, "--id", "id", status=1)
    assert [(answer.get("id"), "error" in answer) for answer in answers] == [
        (one, True) for one in (1, "two", 3, None, None)
    ]


def test_an_answer_never_repeats_a_key_or_looks_like_an_error(piped):
    fields = {"coefficients": np.eye(3), "targets": np.array(["error", "a", "a.1"])}
    [answer] = piped(
        modelkeep.Model("linear_regressor", fields), ["[1, 2, 3]"], "--method", "predict,predict"
    )
    assert answer == {"error.1": 1, "a": 2, "a.1": 3, "error.2": 1, "a.2": 2, "a.1.1": 3}


@pytest.mark.parametrize("classes", [["=no", 'y"és\n'], [-3, 2**53 + 1], [False, True], [0.5, 2.0]])
def test_labels_keep_their_type(piped, classes):
    fields = {"coefficients": np.array([[1.0]]), "classes": np.array(classes), "probability": "logistic"}
    found = values_of(piped(modelkeep.Model("linear_classifier", fields), ["[-1]", "[1]"]))
    assert (found, [type(label) for label in found]) == (classes, [type(label) for label in classes])


def test_a_model_without_names_follows_the_first_good_line(run):
    lines = ['{"x": 1}', '{"u": Infinity, "v": 1}', '{"y": 1, "x": 2}', '{"x": 2, "y": 1}', "[1, 2]"]
    lines += ['{"y": 1, "z": 2}', '{"y": 1, "x": 2, "z": 3}']
    done = run(adding(2), "-", "--jsonl", input="\n".join(lines), status=1)
    found = values_of(strict_json(done.stdout))
    assert found[2:5] == [21, 21, 21]
    assert 'takes 2 values, but the line has "x"' in found[0]
    assert 'key "u"' in found[1]
    assert 'lacks the key "x" of the first line' in found[5]
    assert 'the first line had no key "z"' in found[6]
    assert done.stderr.splitlines() == [
        'modelkeep: warning: the model has no column names, so it takes "y" and "x" in this order; '
        "--columns sets the order",
        "modelkeep: 4 lines were answered with an error",
    ]


@pytest.mark.parametrize("names", [2, ["a", "b"]])
def test_columns_names_the_keys_to_read(piped, names):
    found = values_of(
        piped(adding(names), ['{"y": 1, "z": "", "x": 2}', "[1, 2]"], "--columns", "x,y", status=1)
    )
    assert found[0] == 12
    assert "expected an object" in found[1]


def test_an_id_is_no_input_of_a_model_without_names(piped):
    assert piped(adding(2), ['{"x": 1, "id": 9, "y": 2}'], "--id", "id") == [{"id": 9, "prediction": 21}]


def test_inverse_transform_outlives_a_first_line_of_the_wrong_width(piped, fixtures):
    model = modelkeep.load(fixtures / "portable/v1/min_max_scaler.safetensors")
    row = [0.5] * model.inputs.width
    bad, good = piped(
        model, [json.dumps([*row, 1]), json.dumps(row)], "--method", "inverse_transform", status=1
    )
    assert "error" in bad
    assert list(good.values()) == model.inverse_transform(row).ravel().tolist()


@pytest.mark.parametrize(
    ("arguments", "written"),
    [
        (["rows.jsonl", "-o", "out.txt"], '{"id":7,"prediction":1.0}\n{"id":"=b","prediction":2.0}\n'),
        (["rows.jsonl", "-o", "out.CSV"], "id,prediction\n7,1\n'=b,2\n"),
        (["rows.jsonl", "--raw-text", "--jsonl", "-o", "out.csv"], "id,prediction\n7,1\n=b,2\n"),
        (["rows.csv", "-o", "out.jsonl"], '{"id":"7","prediction":1.0}\n{"id":"=b","prediction":2.0}\n'),
        (["rows.csv", "--jsonl", "-o", "out"], '{"id":"7","prediction":1.0}\n{"id":"=b","prediction":2.0}\n'),
    ],
)
def test_each_files_extension_settles_its_form(run, tmp_path, arguments, written):
    (tmp_path / "rows.jsonl").write_text('{"id": 7, "a": 1}\n{"id": "=b", "a": 2}\n')
    (tmp_path / "rows.csv").write_text("id,a\n7,1\n=b,2\n")
    run(adding(["a"]), *arguments, "--id", "id")
    assert (tmp_path / arguments[-1]).read_text() == written


@pytest.mark.parametrize("flag", ["--separator=;", "--decimal=,", "--missing=NA", "--header", "--no-header"])
def test_the_flags_of_csv_are_refused_by_name(run, flag):
    done = run(adding(["a"]), "-", "--jsonl", flag, input="", status=2)
    assert f"{flag.partition('=')[0]} is for CSV" in done.stderr


def test_steps_follow_the_lines(run, root):
    model = root / "examples/data/waves.rclib"
    expected = run(model, "-", "--steps", 3, input="level\n0.5\n0.25\n").stdout.split()[1:]
    done = run(model, "-", "--jsonl", "--steps", 3, input='{"level": 0.5}\n{"level": 0.25}\n')
    assert values_of(strict_json(done.stdout)) == [float(value) for value in expected]
