"""No record of a CSV file is dropped, added, shifted or misread without a word."""

import io

import modelkeep
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression


def weighted(names):
    """Gives the first input, plus ten times the second, and so on. A missing cell counts as 7."""
    width = len(names)
    fill = {"kind": "imputer", "fields": {"fill": np.full(width, 7.0), "columns": np.arange(width)}}
    add = {"kind": "linear_regressor", "fields": {"coefficients": 10.0 ** np.arange(width)}}
    return modelkeep.Model("pipeline", {"steps": [fill, add], "inputs": np.array(names)})


def coded(categories, **codes):
    """Gives a category's position, and -1 for an unseen one."""
    book = {
        "categories": np.array(categories),
        "codes": np.arange(len(categories), dtype=float),
        "unknown": -1.0,
    }
    return modelkeep.Model("ordinal_encoder", {"columns": [book | codes], "inputs": np.array(["kind"])})


@pytest.fixture
def predict(command, tmp_path):
    def run(model, table, *options, status=0):
        modelkeep.save(model, tmp_path / "model.safetensors", durable=False)
        done = command("predict", tmp_path / "model.safetensors", "-", *options, input=table, status=status)
        return [float(line.rpartition(",")[2]) for line in done.stdout.splitlines()[1:]], done.stderr

    return run


@pytest.mark.parametrize(
    ("table", "answers"),
    [
        ("a,b\n1,t\n2,f\n", [11, 2]),
        ("a\tb\n1\t\\N\n\\N\t2\n", [71, 27]),
        ("a,b\n1e-400,1\n-0.001E-999,2\n", [10, 20]),
        ('a,b,note\n1,2,"a \\"big\\", old one"\n3,4,"5\\""\n5,6,"C:\\\\"\n', [21, 43, 65]),
        ('a,b,note\n1,2,"C:\\dir\\"\n3,4,"say \\""hi"\n', [21, 43]),
        ('"a" "note" "b"\n1 "Ely, UK" 2\n3 "Rye, UK" 4\n', [21, 43]),
        ("a note b\n1 Ely 2\n3 Rye 4\n", [21, 43]),
        pytest.param('note,a,b\n"' + "words; more\n" * 50_000 + '",1,2\nx,3,4\n', [21, 43], id="long cell"),
    ],
)
def test_the_exports_of_other_programs_read_in_silence(predict, table, answers):
    assert predict(weighted(["a", "b"]), table) == (answers, "")


@pytest.mark.parametrize(
    ("table", "answers", "warning"),
    [
        ("id,a,b,note\nx,1,2,k\n# 12,3,4,\n", [21], 'row 3 and others that start with "# "'),
        ("a,b\n1,2\n,\n", [21], "skipped row 3 and other empty rows"),
        (",\n1.5,2\n", [21.5], "skipped row 1 and other empty rows"),
        ('"a" "b"\n"1" 1 2\n"2" 3 4\n', [21, 43], "one cell more than the header"),
        ('"a","b"\n"1",1,\n"2",3,\n', [71, 73], "one cell more than the header"),
        ("a;b\n1;2;9\n3;4;9\n", [92, 94], "one cell more than the header"),
        ("x,y\na,b\n1,2\n", [21], "took what stands above row 2 for a title"),
    ],
)
def test_a_guess_about_a_record_is_told(predict, table, answers, warning):
    found, told = predict(weighted(["a", "b"]), table)
    assert found == answers
    assert warning in told


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("a;b\n1;2;9\n1;4;9\n", "row 2: expected 2 cells, found 3"),
        ('a,b,note\n1,2,"5\\", tall"\n', "backslash before a quote"),
        ('a,b,note\n1,2,"5\\""\n3,4,x\n', "backslash before a quote"),
        ("a:b\n1:2\n", "give their separator with --separator"),
        ("a,b\n1e999,1\n", 'expected a number, found "1e999"'),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(predict, table, message):
    assert message in predict(weighted(["a", "b"]), table, status=1)[1]


def test_a_header_of_whole_numbers_is_found_by_name_and_is_otherwise_told_of(predict):
    assert predict(weighted(["0", "5", "10"]), "10,0,5\n1,2,3\n")[0] == [132]
    assert predict(weighted(["1", "2"]), "2,1\n3,4\n")[0] == [34]
    unnamed = modelkeep.Model("linear_regressor", {"coefficients": np.ones(3)})
    assert "took row 1 for data; give --header" in predict(unnamed, "10,0,5\n1,2,3\n")[1]
    assert predict(unnamed, "10,0,5\n1,2,3\n", "--header")[0] == [6]


def test_a_models_names_are_never_positions_and_never_share_a_column(predict):
    assert 'no column "1"' in predict(weighted(["1", "2"]), "x,y\n3,4\n", status=1)[1]
    assert predict(weighted(["1", "2"]), "x,y\n3,4\n", "--columns", "y,x")[0] == [34]
    assert 'no column "Size"' in predict(weighted(["size", "Size"]), "size,x\n3,4\n", status=1)[1]
    assert 'no column "size"' in predict(weighted(["size", "Size"]), "SIZE,x\n3,4\n", status=1)[1]


@pytest.mark.parametrize("header", [",a,b", ",2023,2024"])
def test_a_model_fitted_with_an_unheaded_index_scores_its_own_file(predict, header):
    table = header + "\n0,1,1\n1,2,0\n2,3,4\n3,5,2\n4,0,7\n"
    frame = pd.read_csv(io.StringIO(table))
    model = modelkeep.from_sklearn(LinearRegression().fit(frame, frame @ [1, 2, 3]), sample=frame)
    np.testing.assert_allclose(predict(model, table)[0], frame @ [1, 2, 3])
    assert predict(weighted(["", "b", "a"]), ",a,b\n1,2,3\n")[0] == [231]


def test_a_category_that_the_model_holds_wins_over_a_spelling_of_missing(predict):
    model = coded(["NA", "None", "EU", " EU"], missing=9.0)
    table = 'id,kind\n1,NA\n2,"None"\n3,null\n4,\n5,EU\n6, EU\n7,?\n'
    assert predict(model, table)[0] == [0, 1, 9, 9, 2, 3, -1]
    assert predict(model, table, "--missing", "?,NA")[0] == [0, 1, -1, 9, 2, 3, 9]
    assert predict(model, table.replace("kind", "sort"), "--columns", "sort")[0][:2] == [0, 1]
    assert "if R wrote it for a missing value" in predict(model, '"id","kind"\n1,"NA"\n2,NA\n')[1]


def test_spaces_that_could_make_another_category_are_told_of(predict):
    answers, told = predict(coded(["EU"]), 'id,kind\n1, EU\n2," EU"\n')
    assert answers == [0, -1]
    assert 'row 2, column "kind": dropped the spaces' in told
    assert predict(coded(["EU"]), "id, kind\n1, EU\n") == ([0], "")


def test_an_empty_cell_is_the_empty_category_unless_the_model_tells_the_two_apart(predict):
    table = 'id,kind\n1,\n2,""\n'
    assert predict(coded(["", "a"]), table)[0] == [0, 0]
    assert predict(coded(["", "a"], missing=9.0), table)[0] == [9, 0]


def test_missing_replaces_the_usual_spellings_among_numbers(predict):
    model = weighted(["a", "b"])
    assert predict(model, "a,b\n?,-999\n,1\n", "--missing", "?,-999") == ([77, 17], "")
    assert (
        'expected a number, found "NA"' in predict(model, "a,b\n1,2\nNA,1\n", "--missing", "?", status=1)[1]
    )


def test_unseen_categories_are_counted_once_over_all_blocks(predict):
    answers, told = predict(coded(["a"]), "kind\n" + "a\nb\n" * 150_000)
    assert len(answers) == 300_000
    assert told.splitlines() == [
        'modelkeep: warning: column "kind": 150000 of 300000 rows '
        'had a category not seen in training, such as "b"'
    ]


def test_raw_text_leaves_ids_as_they_were(command, tmp_path):
    modelkeep.save(weighted(["a"]), tmp_path / "model.safetensors")
    arguments = "predict", tmp_path / "model.safetensors", "-", "--id", "id"
    table = "id,a\n-Nq7,1\n+44 20,2\n-,3\n"
    assert command(*arguments, input=table).stdout == "id,prediction\n'-Nq7,1\n'+44 20,2\n'-,3\n"
    command(*arguments, "--raw-text", "-o", tmp_path / "out.csv", input=table)
    raw = command(*arguments, "--raw-text", input=table).stdout
    assert raw == (tmp_path / "out.csv").read_text() == table.replace("id,a", "id,prediction")


def test_a_forecast_beside_an_id_says_which_row_it_is_for(command, root, tmp_path):
    table, model = root / "examples/data/waves.csv", tmp_path / "model.safetensors"
    command("fit", "esn", table, "--columns", "level", "--neurons", "20", "--horizon", "3", "-o", model)
    assert (
        "a forecast for 3 rows after the one that --id names"
        in command("predict", model, table, "--id", "date").stderr
    )
    assert command("predict", model, table).stderr == ""


@pytest.mark.parametrize(
    ("table", "message", "status"),
    [
        ('"a" "b" "c"\n"1" 1  3\n"2" 4  6\n', "hide an empty cell", 1),
        ("a b c\n1 1 2 \n2 4 5 \n", "hide an empty cell", 1),
        ('"a"\t"b"\t"c"\n"7"\t2\t3\t\n"9"\t5\t6\t\n', "if the rows start with R's row names", 0),
        ('a,b,c\n1,2,3\n# old, "was\n4,5,6\n# to here"\n', "row 3: this comment has a quote", 1),
        ("id,a,b,c\nx,1,2,3\n# 1,1,2,3,4\n", "for comments", 0),
        ("id,a,b,c\nx,1,2,3\n# 1,1,2\n", "for comments", 0),
    ],
)
def test_what_could_shift_or_swallow_a_record_is_told(predict, table, message, status):
    assert message in predict(weighted(["a", "b", "c"]), table, status=status)[1]


@pytest.mark.parametrize("first", ["10,5,5", "2021.0,2022.0,2023.0", "0.5,1.5,2.5", '"1.5","0.5","0.5"'])
def test_a_first_row_that_could_be_labels_is_told_of(predict, first):
    unnamed = modelkeep.Model("linear_regressor", {"coefficients": np.ones(3)})
    assert "took row 1 for data" in predict(unnamed, first + "\n3.5,2.5,3.5\n")[1]
    assert predict(unnamed, "0.5,2.5,1.5\n3.5,2.5,3.5\n") == ([4.5, 9.5], "")


def test_rare_records_in_narrow_or_numbered_tables(predict):
    assert "give --separator ' '" in predict(weighted(["a"]), "a\n1 100\n2 200\n")[1]
    assert predict(weighted(["a"]), '""\n1.5\n')[0] == [7, 1.5]
    assert "equal the header" in predict(weighted(["2021", "2022"]), "2022,2021\n1,2\n2022,2021\n1,2\n")[1]


@pytest.mark.parametrize("header", [",Unnamed: 0,a", "a,b,a", "a,a,a", ",Unnamed: 0.1,Unnamed: 0"])
def test_the_names_that_pandas_makes_up_find_their_columns(predict, header):
    table = header + "\n1,2,3\n"
    assert predict(weighted(list(pd.read_csv(io.StringIO(table)).columns)), table) == ([321], "")
