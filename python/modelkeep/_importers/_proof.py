"""Proves that a converted model gives its source's answers on the sample, on hard rows and on probes."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from modelkeep._errors import InvalidInput, StructureMismatch, warn
from modelkeep._importers._cells import Cells, Form
from modelkeep._importers._comparison import Answers, Comparison, differing
from modelkeep._importers._frames import copy_of, take_rows
from modelkeep._importers._hard_rows import HardRows, hard_rows
from modelkeep._importers._part import Arithmetic, Estimator, Fields, Part, f64
from modelkeep._importers._probes import make_up, stored_rows
from modelkeep._importers._rounding import excuse_rounding
from modelkeep._importers._sample import Sample, naming_the_sample
from modelkeep._importers._source import Source
from modelkeep._importers._substitution import excuse_inner_rounding
from modelkeep._importers._wide_answers import expect_same_entries
from modelkeep._model import Model
from modelkeep._sparse import is_scipy
from modelkeep._tables import is_pandas
from modelkeep._tensors import Array

# How often one set of hard rows may be tried in parts, to find the rows that both sides answer.
_MAX_TRIES = 48
# The most cells of a sparse `transform` that are made dense to be compared one by one.
_MAX_ANSWER_CELLS = 1 << 21
# The float in which NumPy's functions work on each narrow integer.
_FLOAT_OF_INTEGER = dict.fromkeys(("bool", "boolean", "int8", "uint8"), "float16") | dict.fromkeys(
    ("int16", "uint16"), "float32"
)


def proved(model: Model, part: Part, steps: list[Estimator], estimator: Estimator, sample: Sample) -> Model:
    """`model` with its probes, once it has given the answers of `estimator`, whose `steps` are laid flat."""
    needs_labels = any(one.kind == "column_transformer" for one in part.walk())
    with naming_the_sample():
        rows, cells, form = sample.for_model(model.inputs, needs_labels=needs_labels)
    proof = Proof(Source(estimator, steps, part, model.methods), part, model, cells, form)
    proof.check_sample(rows)
    fields = model.fields
    if "targets" in fields:
        _check_target_count(model, rows, len(fields["targets"]))
    proof.check_hard_rows()
    probes = proof.make_probes()
    return Model(model.kind, fields | {"probes": probes}) if probes else model


def _check_target_count(model: Model, rows: Any, names: int) -> None:
    """Catches the targets themselves in place of their name, which would put them all in the file."""
    with _quietly():
        first = take_rows(rows, np.arange(rows.shape[0]) == 0)
        outputs = model.predict(first).size if "predict" in model.methods else 0
    if names != outputs:
        raise InvalidInput(f"target: expected a name for each predicted column ({outputs}), found {names}")


class _Outcome(NamedTuple):
    """What a comparison that found no fault leaves behind."""

    # These two mark the rows that were left out: for their neighbours, and for a rounding error elsewhere.
    tied: Array
    rounded: Array
    # scikit-learn's answers for the other rows.
    answers: Answers


@contextmanager
def _quietly() -> Iterator[None]:
    """Either side's warnings about the rows, such as of unseen categories, say nothing about the import."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        warnings.simplefilter("ignore", RuntimeWarning)
        yield


class Proof:
    def __init__(self, source: Source, part: Part, model: Model, sample: Cells, form: Form) -> None:
        self._source, self._part, self._model, self._sample, self._form = source, part, model, sample, form
        self._arithmetic = part.least_exact()
        self._holds_float32 = any(one.is_single for one in part.walk())
        self._calls_function = any(one.calls_function for one in part.walk())
        self._least_tolerance = max(one.tolerance for one in part.walk())
        # These two are learned from the sample.
        self._answer_width, self._stays_sparse = 0, False
        self._unused = np.zeros(sample.width, dtype=bool)
        if model.inputs.columns:
            self._unused = np.array([column.type == "unused" for column in model.inputs.columns])

    def check_sample(self, rows: Any) -> None:
        count = rows.shape[0]
        if count == 0:
            raise InvalidInput("sample: every row has missing text that scikit-learn would not fill")
        with _quietly():
            self._learn_widths(take_rows(rows, np.arange(count) == 0))
            rows = self._check_sparse_output(rows)
            outcome = self._compare(rows, "the sample")
            kept = ~(outcome.tied | outcome.rounded)
            if outcome.tied.all():
                raise InvalidInput(
                    "every row of the sample is tied between neighbours, so none can be compared"
                )
            if not kept.any():
                raise InvalidInput(
                    "a rounding error decides every row of the sample, so none can be compared"
                )
            if self._source.has_score:
                self._compare_score(take_rows(rows, kept), outcome.answers)
        for left_out, cause in (
            (outcome.tied, "a tie or a rounding error decides their neighbours or their scores"),
            (outcome.rounded, "they lie so near a threshold that the last bit of a sum decides"),
        ):
            if left_out.any():
                warn(
                    f"{left_out.sum()} of {count} sample rows were left out of the comparison: {cause}, "
                    "so modelkeep may answer differently"
                )

    def _learn_widths(self, row: Any) -> None:
        if "transform" in self._model.methods:
            self._answer_width = self._model.transform(row).size
        if len(self._source.steps) > 1:
            self._stays_sparse = is_scipy(self._source.before_last_step(row))

    def _check_sparse_output(self, rows: Any) -> Any:
        """Compares a `transform` that is sparse and large, and returns the rows that are left to compare."""
        few = max(_MAX_ANSWER_CELLS // max(self._answer_width, 1), 4)
        if rows.shape[0] <= few or not set(self._model.methods) <= {"transform", "inverse_transform"}:
            return rows
        first = take_rows(rows, np.arange(rows.shape[0]) < few)
        if not is_scipy(self._source.estimator.transform(copy_of(first))):
            return rows
        theirs = self._source.estimator.transform(copy_of(rows))
        if np.isinf(theirs.tocsr().data).any():
            return rows
        expect_same_entries(self._model, self._part, rows, theirs, self._tolerance(rows))
        return first

    def check_hard_rows(self) -> None:
        parts = self._part.walk()
        between = [] if self._stays_sparse else [one.output_width or 0 for one in parts]
        widest = max(self._sample.width, self._answer_width, *between)
        normalizes = any(one.depends_on_row_size for one in parts)
        with _quietly():
            for hard in hard_rows(
                self._sample, self._form, self._unused, widest_row=widest, normalizes=normalizes
            ):
                is_made_sparse = hard.form.library == "scipy" != self._form.library
                if not (is_made_sparse and self._calls_function):
                    self._compare_where_answered(hard)
            self._check_reordered()

    def make_probes(self) -> Fields | None:
        made = make_up(
            self._sample,
            list(self._form.inputs),
            self._unused,
            answer_width=self._answer_width,
            is_sparse=self._form.library == "scipy",
        )
        made = made.take(self._form.can_hold(made))
        if len(made) == 0:
            return None
        try:
            with _quietly():
                return self._probes_of(made)
        except StructureMismatch:
            raise
        except (ValueError, TypeError) as error:
            warn(f"the model has no probes, since it does not take made-up rows: {error}")
            return None

    def _probes_of(self, made: Cells) -> Fields | None:
        """`verify` replays probes as dense float64, so scikit-learn answers them so too, if it can."""
        library = "numpy" if self._form.library == "scipy" else self._form.library
        dtypes = [np.dtype(np.float64) if dtype.kind == "f" else dtype for dtype in self._form.dtypes]
        replayed = replace(self._form, library=library, dtypes=dtypes)
        rows = replayed.build(made)
        try:
            outcome = self._compare(rows, "made-up rows")
        except StructureMismatch:
            raise
        except (ValueError, TypeError, AttributeError):
            # KMeans takes only the dtype that it was fitted with, and a function may need a sparse matrix.
            rows = self._form.build(made)
            outcome = self._compare(rows, "made-up rows")
        made, tolerance = made.take(~(outcome.tied | outcome.rounded)), self._tolerance(rows)
        if len(made) == 0:
            return None
        replay = Comparison(
            self._model, replayed.build(made), outcome.answers, tolerance, source="", where=""
        )
        kept = ~replay.wrong_rows()
        outputs = {method: answers[kept] for method, answers in outcome.answers.items()}
        return (
            stored_rows(made.take(kept)) | {"outputs": outputs, "tolerance": tolerance}
            if kept.any()
            else None
        )

    def _compare(self, rows: Any, where: str) -> _Outcome:
        """Raises StructureMismatch for a wrong answer, and passes on either side's refusal of a row."""
        tolerance = self._tolerance(rows)
        is_single = tolerance >= 1e-4
        tied = self._source.tied_neighbors(rows, is_single)
        rounded = np.zeros_like(tied)
        if tied.all():
            return _Outcome(tied, rounded, {})
        rows = take_rows(rows, ~tied)
        expected = self._source.answers(rows)
        comparison = Comparison(self._model, rows, expected, tolerance, source=self._source.name, where=where)
        differed = comparison.wrong_rows()
        if differed.any():
            excuse_rounding(comparison, self._source, self._part, rows, tolerance, is_single=is_single)
        if comparison.wrong_rows().any():
            excuse_inner_rounding(comparison, self._source, self._part, rows, tolerance)
            comparison.expect_agreement()
        rounded[~tied] = differed
        return _Outcome(tied, rounded, {method: answers[~differed] for method, answers in expected.items()})

    def _tolerance(self, rows: Any) -> float:
        if self._arithmetic > Arithmetic.FLOAT64_SUMS:
            dtypes = {str(dtype) for dtype in (set(rows.dtypes) if is_pandas(rows) else _dtypes_of(rows))}
            if self._calls_function:
                dtypes |= {_FLOAT_OF_INTEGER.get(dtype.lower(), dtype) for dtype in dtypes}
            if "float16" in dtypes:
                return 1e-2
            if self._holds_float32 or dtypes & {"float32", "Float32", "float"}:
                return 1e-4
        return max(self._least_tolerance, 1e-6 if self._arithmetic == Arithmetic.CANCELLING_SUMS else 1e-9)

    def _compare_where_answered(self, hard: HardRows) -> None:
        """One row that is refused spoils a whole call, so a set that fails is tried again in halves."""
        pending = [np.arange(len(hard.cells))]
        for _ in range(_MAX_TRIES if hard.form is self._form else 1):
            if not pending:
                return
            chosen = pending.pop(0)
            try:
                rows = hard.form.build(hard.cells.take(chosen))
                # modelkeep goes first, since it refuses far more quickly.
                self._model.run(self._model.methods[0], rows)
                if rows.shape[0] > 0:
                    self._compare(rows, hard.description)
            except StructureMismatch:
                raise
            except Exception:  # An estimator may refuse a row with any error at all
                pending += np.array_split(chosen, 2) if len(chosen) > 1 else []

    def _check_reordered(self) -> None:
        """scikit-learn refuses columns in another order, so the model's two answers are compared instead."""
        names = self._model.inputs.names
        if len(names) < 2:
            return
        first = self._sample.take(np.arange(min(len(self._sample), 8)))
        # One record is far quicker to read than a column for each of very many names.
        numbers = first.numbers.T if first.texts else first.numbers[0].tolist()
        columns = {name: first.texts.get(index, numbers[index]) for index, name in enumerate(names)}
        method = self._model.methods[0]
        with suppress(InvalidInput):
            expected = {method: self._model.run(method, columns)}
            backwards = dict(reversed(columns.items()))
            where = "rows with their columns reordered"
            Comparison(
                self._model, backwards, expected, 1e-12, source="itself", where=where
            ).expect_agreement()

    def _compare_score(self, rows: Any, expected: Answers) -> None:
        from sklearn.metrics import r2_score

        if "score" not in self._model.methods or "predict" not in expected or rows.shape[0] < 2:
            return
        predicted = expected["predict"]
        if self._model.classes is None and _is_clusterer(self._source.steps[-1]):
            ours, theirs = self._model.score(rows), self._source.estimator.score(copy_of(rows))
        else:
            # The sample has no targets, so each row takes those predicted for the one before it.
            targets = np.roll(predicted, 1, axis=0)
            ours = self._model.score(rows, targets)
            if self._model.classes is not None or predicted.dtype.kind != "f":
                theirs = (predicted == targets).reshape(len(targets), -1).all(axis=1).mean()
            elif (np.std(predicted, axis=0) > 0.01 * np.abs(predicted).max()).all():
                # R² is compared only where the predictions vary enough that rounding cannot swamp it. It is
                # moved away from 0, near which a relative tolerance would allow nothing.
                ours, theirs = 2 - ours, 2 - r2_score(f64(targets), f64(predicted))
            else:
                return
        if differing(np.array(ours), np.array(theirs), min(100 * self._tolerance(rows), 1e-2)).any():
            raise StructureMismatch("score differs from scikit-learn on the sample")


def _is_clusterer(estimator: Estimator) -> bool:
    from sklearn.base import BaseEstimator, is_clusterer

    return isinstance(estimator, BaseEstimator) and is_clusterer(estimator)


def _dtypes_of(rows: Any) -> list[Any]:
    """The dtypes of an array, or of a table of polars or pyarrow, where float32 is "Float32" or "float"."""
    if hasattr(rows, "dtype"):
        return [rows.dtype]
    return list(rows.dtypes if hasattr(rows, "dtypes") else rows.schema.types)
