"""Releases of XGBoost and LightGBM train with random settings, and modelkeep must give their answers."""

import json
import os
import random
import warnings

import boosting_releases as releases
import modelkeep
import numpy as np
import pytest
from boosting_checks import cases_in, check_case, load_quietly

pytestmark = pytest.mark.slow
SEED = int(os.environ.get("MODELKEEP_SEED", random.randrange(2**31)))
EVERY = [(library, release) for library, listed in releases.RELEASES.items() for release in listed]


@pytest.fixture(scope="module")
def cases_of(tmp_path_factory):
    base = tmp_path_factory.mktemp("boosting")

    def make(library, release):
        print(f"MODELKEEP_SEED={SEED}")
        folder = base / f"{library}-{release}"
        if not folder.exists():
            releases.make_cases(library, release, folder, SEED, 200)
        return cases_in(folder)

    return make


@pytest.mark.parametrize(("library", "release"), EVERY)
def test_files_give_the_answers_of_the_release_that_saved_them(cases_of, library, release):
    cases = cases_of(library, release)
    assert len(cases) > 10
    for path, case in cases:
        check_case(path, case)


def written_files(cases, folder):
    """For each case, what XGBoost needs to run the converted file, and what it should answer."""
    for number, (path, case) in enumerate(cases):
        model = load_quietly(path, **case.get("options", {}))
        written = folder / f"{number}-{path.stem}{'.json' if number % 2 else '.ubj'}"
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            modelkeep.save(model, written, format="xgboost", durable=False)
        if any("answers can differ" in str(one.message) for one in caught):
            # Only the first two rows are sure to have ordinary codes.
            case = {
                key: value[:2] if key in ("rows", "raw", "answers") else value for key, value in case.items()
            }
        job = {key: case[key] for key in ("rows", "table") if key in case}
        job.update(file=str(written), missing=model.fields.get("missing_value", np.nan))
        yield job, case, model


@pytest.mark.parametrize("release", releases.RELEASES["xgboost"])
def test_the_newest_xgboost_gives_the_same_answers_for_a_converted_file(cases_of, release, tmp_path):
    written = list(written_files(cases_of("xgboost", release), tmp_path))
    newest = releases.XGBOOST[-1]
    (tmp_path / "jobs").write_text(json.dumps([job for job, _, _ in written]))
    releases.run("xgboost", newest, "xgboost_replay.py", tmp_path / "jobs", tmp_path / "answers")
    for (job, case, model), found in zip(
        written, json.loads((tmp_path / "answers").read_text()), strict=True
    ):
        # The oldest releases added the margin last, and XGBoost now adds it first.
        tolerance = 2e-6 if model.fields.get("baseline_last") else 0
        np.testing.assert_allclose(
            np.ravel(found["raw"]), np.ravel(case["raw"]), tolerance, tolerance, err_msg=job["file"]
        )
        if np.size(case.get("answers")) == np.size(found["answers"]):
            np.testing.assert_allclose(
                np.ravel(found["answers"]), np.ravel(case["answers"]), 4e-6, 4e-6, err_msg=job["file"]
            )
        if "round_ends" in model.fields:
            assert found["rounds"] == model.fields.get("rounds", len(model.fields["round_ends"]))


def test_the_guide_makes_the_bundled_model(root, tmp_path):
    script = (root / "docs/boosted-trees.md").read_text().split("```py\n")[1].split("```")[0]
    (tmp_path / "examples").symlink_to(root / "examples")
    (tmp_path / "guide.py").write_text(f"import os\nos.chdir({str(tmp_path)!r})\n{script}")
    releases.run("xgboost", "3.2.0", tmp_path / "guide.py")
    assert modelkeep.load(tmp_path / "churn.ubj") == modelkeep.load(root / "examples/data/churn.ubj")
