"""Builds the steps that send columns to other steps, and finds the columns that a Model encodes."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from modelkeep._importers._part import Columns, Fields, Part, i64, step, text_positions
from modelkeep._model import Model
from modelkeep._tensors import Array


def text_columns(columns: Columns) -> Fields:
    positions = text_positions(columns)
    return {"text_columns": positions} if len(positions) > 0 else {}


def selection(columns: Columns, kept: Array | None = None) -> Part:
    """Keeps those columns, or all."""
    kept = np.arange(len(columns)) if kept is None else kept
    fields = {"feature_count": len(columns), "columns": i64(kept)} | text_columns(columns)
    return step("column_selector", fields, [columns[position] for position in kept])


def side_by_side(width: int, parts: Sequence[tuple[str, Part, Any, float]]) -> Part:
    """Each of `parts` is a name, a part, the columns it takes and the weight of its output."""
    entries = [
        part.entry(name) | {"columns": i64(taken)} | ({} if weight == 1 else {"weight": float(weight)})
        for name, part, taken, weight in parts
    ]
    inner = [part for _, part, _, _ in parts]
    fields: Fields = {"feature_count": width, "parts": entries}
    if any("weight" in entry for entry in entries):
        fields["precision"] = "rows"
    return step("column_transformer", fields, inner=inner)


def note_categories(model: Model, columns: Columns) -> list[int]:
    """Tells the proof which inputs are categories, and returns their positions."""
    categories = dict(_encoded_columns(model.fields)) if model.kind == "pipeline" else {}
    is_text = [column.type == "text" for column in model.inputs.columns]
    positions = sorted({*categories, *np.flatnonzero(is_text).tolist()})
    for position in positions:
        if (source := columns[position]) and position in categories:
            source.is_text, source.categories = is_text[position], categories[position]
    return positions


def _encoded_columns(pipeline: Any) -> Iterator[tuple[int, list[Any]]]:
    """The position and the categories of each input that the pipeline's first step encodes by name."""
    first = pipeline["steps"][0]
    for entry in first["fields"].get("parts", [first]):
        if entry["kind"] == "ordinal_encoder":
            codebooks = entry["fields"]["columns"]
            for position, codebook in zip(
                entry.get("columns", range(len(codebooks))), codebooks, strict=True
            ):
                yield int(position), codebook["categories"].tolist()
