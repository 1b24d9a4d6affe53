"""Gathers the steps that do not import, so that one error can list them all."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from modelkeep._errors import Error, InvalidInput, UnsupportedFormat
from modelkeep._importers._part import Estimator, class_name


def refuse_class(estimator: Estimator) -> NoReturn:
    advice = "describe it with modelkeep.register_importer"
    if type(estimator).__module__.startswith("sklearn."):
        advice = f"use one of the estimators that the manual's page on scikit-learn lists, or {advice}"
    raise UnsupportedFormat(f"cannot import {class_name(estimator)}; {advice}")


class Refusals:
    def __init__(self) -> None:
        # By their text, since the members of an ensemble are often refused for the same reason.
        self._errors: dict[str, UnsupportedFormat] = {}

    @contextmanager
    def of_step(self, name: str) -> Iterator[None]:
        """Keeps a refusal of the step `name` for later, and names the innermost step in other errors."""
        try:
            yield
        except UnsupportedFormat as error:
            _name_step(error, name)
            self._errors.setdefault(str(error), error)
        except Exception as error:
            # After a refusal the converters work from guesses, so their other errors mean nothing.
            if self._errors:
                return
            if isinstance(error, InvalidInput):
                _name_step(error, name)
            raise

    def raise_any(self) -> None:
        if len(self._errors) == 1:
            raise next(iter(self._errors.values()))
        if self._errors:
            raise UnsupportedFormat("\n  ".join([f"{len(self._errors)} steps do not import:", *self._errors]))


def _name_step(error: Error, name: str) -> None:
    if name and error.field is None:
        error.problem, error.field = str(error), f"step {name!r}"
        error.args = (f"{error.field}: {error.problem}",)
