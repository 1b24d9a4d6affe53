import numpy as np
import pytest

HOUSES = "street,area,price,age\nElm,50,210,10\nOak,80,310,20\nAsh,65,280,5\nYew,120,450,30\nFir,95,410,0\n"


@pytest.fixture
def houses(tmp_path):
    path = tmp_path / "houses.csv"
    path.write_text(HOUSES)
    return path


def predictions(command, *arguments):
    heading, *lines = command("predict", *arguments).stdout.splitlines()
    return heading, np.loadtxt(lines, delimiter=",")


@pytest.mark.parametrize("name", ["model.bin", "model.safetensors"])
def test_fits_saves_and_predicts(command, houses, tmp_path, name):
    done = command("fit", "linear", houses, "--target", "price", "-o", tmp_path / name)
    assert (
        done.stdout == "price =\n  +4 * area\n  -2 * age\n  +30\nR² 1.0000 on the 5 rows it was fitted to\n"
    )
    assert 'left out column "street": not numbers' in done.stderr
    _, found = predictions(command, tmp_path / name, houses, "--columns", "area,age")
    np.testing.assert_allclose(found, [210, 310, 280, 450, 410], rtol=1e-12)


@pytest.mark.parametrize(
    "options", [["--target", "PRICE"], ["--target", 3], ["--target", 3, "--columns", "Area,4"]]
)
def test_the_model_keeps_the_headings_however_they_were_named(command, houses, tmp_path, options):
    command("fit", "linear", houses, "--target", "price", "-o", tmp_path / "exact.safetensors")
    command("fit", "linear", houses, *options, "-o", tmp_path / "other.safetensors")
    assert (tmp_path / "other.safetensors").read_bytes() == (tmp_path / "exact.safetensors").read_bytes()


def test_positions_do_not_become_names(command, houses, tmp_path):
    model = tmp_path / "model.safetensors"
    houses.write_text("50,10,210\n80,20,310\n65,5,280\n95,0,410\n")
    assert "+4 * column 1" in command("fit", "linear", houses, "--target", 3, "-o", model).stdout
    houses.write_text("10,50\n")
    assert predictions(command, model, houses, "--columns", "2,1") == ("prediction", pytest.approx(210))


def test_a_copied_target_and_its_prediction_have_different_headings(command, houses, tmp_path):
    command("fit", "linear", houses, "--target", "price", "-o", tmp_path / "model.safetensors")
    heading, _ = predictions(command, tmp_path / "model.safetensors", houses, "--id", "price")
    assert heading == "price,predicted_price"


def test_predict_warns_of_columns_given_out_of_order(command, houses, tmp_path):
    model = tmp_path / "model.safetensors"
    command("fit", "linear", houses, "--target", "price", "-o", model)
    assert '"Age" stands in for "area"' in command("predict", model, houses, "--columns", "Age,2").stderr
    assert command("predict", model, houses, "--columns", "2,Age").stderr == ""


@pytest.mark.parametrize(
    ("header", "options", "warns"),
    [
        ("age,area\n", [], True),
        ("x2,x1\n", [], True),
        ("age,area\n", ["--columns", "area,age"], False),
        ("x1,x2\n", [], False),
        ("", [], False),
    ],
)
def test_a_model_without_names_says_which_order_it_takes(command, houses, tmp_path, header, options, warns):
    command("fit", "linear", houses, "--target", "price", "-o", tmp_path / "model.bin")
    done = command("predict", tmp_path / "model.bin", "-", *options, input=header + "10.5,50\n")
    assert (f"takes {header.strip().replace(',', ', ')} in this order" in done.stderr) == warns


def test_a_bin_file_is_rustymls(command, houses, tmp_path):
    command("fit", "linear", houses, "--target", "price", "-o", tmp_path / "model.bin")
    command("verify", tmp_path / "model.bin", "--as", "LinearRegression", "--from", "rustyml:0.14")


@pytest.mark.parametrize("intercept", [True, False])
def test_agrees_with_numpy_on_several_targets(command, tmp_path, intercept):
    table = np.random.default_rng(0).normal(5, 2, (200, 5))
    data, model = tmp_path / "data.csv", tmp_path / "model.safetensors"
    np.savetxt(data, table, delimiter=",", header="a,y,b,z,ignored", comments="")
    flags = [] if intercept else ["--no-intercept"]
    command("fit", "linear", data, "--target", "z,y", "--columns", "b,a", "-o", model, *flags)
    x = np.column_stack([table[:, [0, 2]], np.full(200, float(intercept))])
    heading, found = predictions(command, model, data)
    assert heading == "z,y"
    np.testing.assert_allclose(found, x @ np.linalg.lstsq(x, table[:, [3, 1]])[0], rtol=1e-11)


@pytest.mark.parametrize(
    ("text", "options", "status", "words"),
    [
        (HOUSES, [], 2, ["--target is required"]),
        (HOUSES, ["--target", "price", "--columns", "price"], 2, ['"price" twice']),
        (HOUSES, ["--target", "cost"], 1, ["cost", "price"]),
        (HOUSES, ["--target", "street"], 1, ["row 2", "street", "Elm"]),
        (HOUSES, ["--target", "3", "--columns", "Price"], 2, ['"price" twice']),
        (HOUSES, ["--target", "price", "--columns", "area,2"], 2, ['"area" twice']),
        (HOUSES, ["--target", "price", "--columns", ""], 2, ["--columns", "expected a name"]),
        (HOUSES.replace("65", "#DIV/0!"), ["--target", "price"], 1, ["row 4", "area", "#DIV/0!"]),
        (HOUSES.replace("280", "NA"), ["--target", "price"], 1, ["row 4", "price", "missing"]),
        (HOUSES.replace(",30", ",inf"), ["--target", "price"], 1, ["row 5", "age", "inf"]),
        ("street,price\nElm,1\n", ["--target", "price"], 1, ["no column of numbers"]),
        ("area,price\n", ["--target", "price"], 1, ["no rows"]),
    ],
)
def test_refuses_with_the_cause_and_writes_nothing(command, houses, tmp_path, text, options, status, words):
    houses.write_text(text)
    done = command("fit", "linear", houses, "-o", tmp_path / "model.bin", *options, status=status)
    assert all(word in done.stderr for word in words), done.stderr
    assert not (tmp_path / "model.bin").exists()


def test_never_overwrites_its_data(command, houses):
    command("fit", "linear", houses, "--target", "price", "-o", houses, status=2)
    assert houses.read_text() == HOUSES


def test_the_number_of_threads_does_not_change_the_model(command, houses, tmp_path):
    for name, threads in (("one.bin", 1), ("two.bin", 2)):
        command("fit", "linear", houses, "--target", "price", "-o", tmp_path / name, "--threads", threads)
    assert (tmp_path / "one.bin").read_bytes() == (tmp_path / "two.bin").read_bytes()
