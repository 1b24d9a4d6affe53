"""Dates and durations in a sample.

Where scikit-learn takes them at all, it takes the integers that they are stored as. So the sample is given
those numbers in their place, the import goes on as usual, and the model notes each such column's unit.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from modelkeep._errors import InvalidInput, StructureMismatch
from modelkeep._importers._comparison import differing
from modelkeep._importers._part import Estimator, Fields, dense
from modelkeep._model import Model
from modelkeep._tables import is_pandas
from modelkeep._tensors import Array
from modelkeep._times import as_times

# scikit-learn does not know NaT for a missing value, and takes the least integer, which NumPy stores for it.
_NOT_A_TIME = float(np.iinfo(np.int64).min)


class SampleTimes:
    def __init__(self, sample: Any) -> None:
        self._sample = sample
        # The columns of times, by their position in the sample.
        self._times = _columns_of_times(sample)

    def as_numbers(self) -> Any:
        """The sample with the integers of its times, as float64, in their place."""
        counts = {at: times.astype(np.int64).astype(np.float64) for at, times in self._times.items()}
        if not counts:
            return self._sample
        if isinstance(self._sample, np.ndarray):
            return np.column_stack(list(counts.values())).reshape(self._sample.shape)
        frame = self._sample.copy(deep=False) if is_pandas(self._sample) else self._sample.clone()
        for position, column in counts.items():
            if is_pandas(frame):
                frame.isetitem(position, column)
            else:
                own = frame.to_series(position)
                frame.replace_column(position, type(own)(own.name, column))
        return frame

    def noted_in(self, model: Model, positions: Sequence[int | None]) -> Model:
        """The model with the field `times`. `positions` says where each of its inputs is in the sample."""
        types = [column.type for column in model.inputs.columns] or ["number"] * len(positions)
        entries: list[Fields] = []
        for column, position in enumerate(positions):
            if position in self._times and types[column] == "number":
                times = self._times[position]
                # Without an example to prove it by, a missing time is refused.
                missing = {"missing": _NOT_A_TIME} if np.isnat(times).any() else {}
                entries.append({"column": column, "unit": str(times.dtype)} | missing)
        return Model(model.kind, model.fields | {"times": entries}) if entries else model

    def check(self, estimator: Estimator, model: Model) -> None:
        """Proves that the estimator answers the times themselves as it does their numbers."""
        if "times" not in model:
            return
        method = next(name for name in reversed(model.methods) if _is_row_method(estimator, name))
        samples = self._sample, self.as_numbers()
        if model.inputs.names and hasattr(self._sample, "columns"):
            names = [name for name in model.inputs.names if name in self._sample.columns]
            samples = samples[0][names], samples[1][names]
        try:
            found, expected = (dense(getattr(estimator, method)(rows)) for rows in samples)
        except (TypeError, ValueError) as error:
            raise InvalidInput(
                f"sample: scikit-learn does not take its dates or durations: {error}"
            ) from None
        if differing(found, expected, 1e-6 if expected.dtype.kind == found.dtype.kind == "f" else 0).any():
            raise StructureMismatch(
                f"{method} in scikit-learn does not take the sample's dates or durations as the integers "
                "that they are stored as; turn them into numbers before fitting"
            )


def _is_row_method(estimator: Estimator, name: str) -> bool:
    return name not in ("score", "inverse_transform") and hasattr(estimator, name)


def _columns_of_times(sample: Any) -> dict[int, Array]:
    """Only an array and the frames of pandas and polars are searched, as scikit-learn is fitted on those."""
    columns: dict[int, Any] = {}
    if isinstance(sample, np.ndarray) and sample.dtype.kind in "mM" and sample.ndim in (1, 2):
        columns = dict(enumerate(sample.reshape(len(sample), -1).T))
    elif is_pandas(sample) and sample.ndim == 2:
        columns = {at: sample.iloc[:, at] for at, dtype in enumerate(sample.dtypes) if dtype.kind in "mM"}
    elif type(sample).__module__.startswith("polars.") and hasattr(sample, "to_series"):
        temporal = [at for at, dtype in enumerate(sample.dtypes) if dtype.is_temporal()]
        columns = {at: sample.to_series(at).to_numpy() for at in temporal}
    return {
        position: times for position, column in columns.items() if (times := as_times(column)) is not None
    }
