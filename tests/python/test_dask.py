import subprocess
import sys

import modelkeep
import numpy as np
import pandas as pd


def test_the_example_scores_partitions_on_worker_processes(root, tmp_path):
    fields = {
        "coefficients": np.array([[1.0, -2.0]]),
        "classes": np.array(["no", "yes"]),
        "probability": "logistic",
        "inputs": np.array(["a", "b"]),
    }
    modelkeep.save(modelkeep.Model("linear_classifier", fields), tmp_path / "model.safetensors")
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 2)), columns=["b", "a"]).assign(note="x")
    for part in range(4):
        table[part * 100 : (part + 1) * 100].to_csv(tmp_path / f"part-{part}.csv", index=False)

    arguments = [tmp_path / "model.safetensors", tmp_path / "part-*.csv", tmp_path / "out"]
    subprocess.run(
        [sys.executable, root / "examples" / "score_with_dask.py", *arguments], check=True, timeout=300
    )

    scored = pd.concat(pd.read_csv(tmp_path / "out" / f"scores-{part}.csv") for part in range(4))
    scores = (table.a - 2 * table.b).to_numpy()
    assert list(scored) == ["prediction", "proba_no", "proba_yes"]
    assert scored.prediction.tolist() == np.where(scores > 0, "yes", "no").tolist()
    np.testing.assert_allclose(scored.proba_yes, 1 / (1 + np.exp(-scores)))
