"""The Spark example, on a real Spark with two local workers."""

import os
import subprocess
import sys

import modelkeep
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from orchard import save_pipeline, trees

pytestmark = pytest.mark.slow

SETTINGS = {
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.sql.execution.arrow.maxRecordsPerBatch": "700",
}


def test_spark_gives_the_answers_of_one_process(root, tmp_path):
    pipeline = save_pipeline(tmp_path / "fruit.safetensors")
    frame = trees(10_000, ["clay", "loam", "löss", "", "peat", "NA", "clay\0"])
    # One file has only nulls in each column that the model reads.
    frame.iloc[:2500] = np.nan
    others = {"id": range(len(frame)), "tags": [["a", None]] * len(frame)}
    table = pa.table(others | {"height": frame.height, "soil": pa.array(frame.soil, pa.string())})
    assert min(table["soil"].null_count, table["height"].null_count) > 3000
    (tmp_path / "in").mkdir()
    for part in range(4):
        pq.write_table(table.slice(part * 2500, 2500), tmp_path / "in" / f"{part}.parquet")

    settings = " ".join(f"--conf {name}={value}" for name, value in SETTINGS.items())
    environment = os.environ | {
        "PYSPARK_SUBMIT_ARGS": f"--master local[2] {settings} pyspark-shell",
        "PYSPARK_PYTHON": sys.executable,
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_HOSTNAME": "localhost",
    }
    command = [sys.executable, root / "examples/score_with_spark.py", "fruit.safetensors", "in", "out"]
    subprocess.run(command, cwd=tmp_path, env=environment, check=True, timeout=900)

    assert len(list((tmp_path / "out").glob("*.parquet"))) > 1
    scored = pq.read_table(tmp_path / "out").sort_by("id")
    chances = [f"proba_{name}" for name in pipeline.classes_]
    assert scored.column_names == [*table.column_names, "fruit", *chances]
    assert scored.select(table.column_names).to_pydict() == table.to_pydict()
    found = np.column_stack([scored[name] for name in chances])
    with pytest.warns(modelkeep.ModelWarning, match="not seen in training"):
        assert np.array_equal(found, modelkeep.load(tmp_path / "fruit.safetensors").predict_proba(table))
    np.testing.assert_allclose(found, pipeline.predict_proba(frame), 1e-12)
    assert scored["fruit"].to_pylist() == pipeline.predict(frame).tolist()
