"""Rules that hold the package together, and the package to the C++ library."""

import ast
import graphlib

import modelkeep
import numpy as np
import pytest
from modelkeep._importers._comparison import differing


def test_no_modules_import_each_other_in_a_circle(root):
    folder = root / "python"
    imports = {}
    for path in (folder / "modelkeep").rglob("_[a-z]*.py"):
        named = imports[".".join(path.relative_to(folder).with_suffix("").parts)] = set()
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                named |= {node.module} | {f"{node.module}.{alias.name}" for alias in node.names}
    assert "modelkeep._model" in imports["modelkeep._files"]
    graphlib.TopologicalSorter(imports).prepare()


def probes_replay(found, expected, tolerance, path):
    """Whether `verify` passes a model that gives `found`, and whose source gave `expected`."""
    probes = {"rows": found, "tolerance": tolerance, "outputs": {"transform": expected}}
    width = found.shape[1]
    fields = {"feature_count": width, "columns": np.arange(width), "probes": probes}
    modelkeep.save(modelkeep.Model("column_selector", fields), path, durable=False)
    try:
        return modelkeep.verify(path).replayed_rows == len(found)
    except modelkeep.CorruptFile as error:
        if "where its source gave" not in str(error):
            raise
        return False


@pytest.mark.parametrize("tolerance", [0.0, 1e-12, 1e-6, 0.01])
def test_verify_and_the_importers_judge_answers_alike(tolerance, tmp_path):
    random = np.random.default_rng(0)
    verdicts = set()
    for _ in range(100):
        expected = random.normal(size=(2, 3)) * 10.0 ** random.integers(-8, 8, (2, 3))
        found = expected.copy()
        # One answer is moved to just inside or just outside what is allowed.
        allowed = tolerance * (abs(expected[0, 0]) + np.abs(expected).mean())
        found[0, 0] += allowed * random.choice([-1.01, -0.99, 0.99, 1.01])
        if random.random() < 0.4:
            found[1, 2], expected[1, 2] = random.choice([np.nan, np.inf, -np.inf, 0.0, -0.0], 2)
        agrees = not differing(found, expected, tolerance).any()
        assert probes_replay(found, expected, tolerance, tmp_path / "m.safetensors") == agrees, (
            found,
            expected,
        )
        verdicts.add(agrees)
    assert verdicts == {True, False}
