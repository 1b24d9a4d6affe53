"""Scores a partitioned table on Dask workers: python score_with_dask.py MODEL 'parts/*.csv' OUT_FOLDER

The model travels to the workers as its portable bytes, so they need modelkeep and no training library.
"""

import sys

import dask.dataframe as dd
import modelkeep
import pandas as pd
from distributed import Client, LocalCluster


def score_partition(rows: pd.DataFrame, model: modelkeep.Model) -> pd.DataFrame:
    answers = []
    for method in ("predict", "predict_proba"):
        if method in model.methods:
            # Dask already gives each CPU a partition.
            answer = pd.DataFrame(model.run(method, rows, threads=1), index=rows.index)
            answers.append(answer.set_axis(model.output_names(method, answer.shape[1]), axis="columns"))
    return pd.concat(answers, axis="columns")


def score(table: dd.DataFrame, model: modelkeep.Model, client: Client) -> dd.DataFrame:
    shipped = client.scatter(model, broadcast=True)  # Once for each worker, not for each partition.
    return table.map_partitions(score_partition, shipped, meta=score_partition(table.head(0), model))


def main(model_path: str, parts: str, out_folder: str) -> None:
    model = modelkeep.load(model_path)
    types = {
        name: "object" if kind == "text" else "float64"
        for name, kind in model.inputs.columns
        if kind != "unused"
    }
    cluster = LocalCluster(
        processes=True, n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
    with cluster, Client(cluster) as client:
        table = dd.read_csv(parts, dtype=types)
        score(table, model, client).to_csv(f"{out_folder}/scores-*.csv", index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
