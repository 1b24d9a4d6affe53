"""Scores Parquet files on Spark: spark-submit score_with_spark.py MODEL IN_FOLDER OUT_FOLDER

The model travels to the executors as its portable bytes, so they need modelkeep and no training library.
Each reads its rows as Arrow batches, in which a null is a missing cell.
"""

import sys
from collections.abc import Iterator

import modelkeep
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema


def with_answers(rows: pa.RecordBatch, model: modelkeep.Model) -> pa.RecordBatch:
    scored = rows
    for method in ("predict", "predict_proba"):
        if method in model.methods:
            answer = model.run(method, rows, threads=1)  # Spark already gives each CPU a task.
            columns = [answer] if answer.ndim == 1 else list(answer.T)
            for name, column in zip(model.output_names(method, len(columns)), columns, strict=True):
                is_text = column.dtype.kind in "OUT"
                values = pa.array(column.tolist(), pa.string()) if is_text else pa.array(column)
                scored = scored.append_column(name, values)
    return scored


def score(table: DataFrame, model: modelkeep.Model) -> DataFrame:
    """The table with columns of answers added."""
    # A batch of no rows gives the answers' names and types, and fails at once if a column is absent.
    no_rows = pa.RecordBatch.from_pylist([], to_arrow_schema(table.schema))
    schema = from_arrow_schema(with_answers(no_rows, model).schema)
    shipped = table.sparkSession.sparkContext.broadcast(model)  # Once for each worker, not for each task.

    def score_batches(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        return (with_answers(batch, shipped.value) for batch in batches)

    return table.mapInArrow(score_batches, schema)


def main(model_path: str, in_folder: str, out_folder: str) -> None:
    with SparkSession.builder.appName("score").getOrCreate() as spark:
        score(spark.read.parquet(in_folder), modelkeep.load(model_path)).write.parquet(out_folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
