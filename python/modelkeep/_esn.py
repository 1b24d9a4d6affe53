"""An echo state network as it runs and learns."""

import os
from collections.abc import Iterable
from numbers import Integral
from typing import Any, Literal, Self, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike

from modelkeep import _esn_settings, _native, _rows
from modelkeep._arguments import count, number
from modelkeep._errors import InvalidInput
from modelkeep._esn_settings import Readout, Reservoir
from modelkeep._model import Model, target_names, wrap
from modelkeep._rows import Inputs, Rows
from modelkeep._tables import as_table
from modelkeep._tensors import Array


def _may_have_labels(row: Rows) -> bool:
    """A quick test that spares a loop over plain rows the search for labels."""
    return row.dtype.names is not None if type(row) is np.ndarray else type(row) not in (list, tuple, float)


def _only_row(values: Array) -> Array:
    return values.ravel() if values.ndim == 2 and len(values) == 1 else values


class Esn:
    """A Model of kind "esn" whose state can change. Series have a row for each time step.

    Inputs are used as they are, so they should lie roughly between -1 and 1. To forecast a series in its own
    units, start with `modelkeep.fit_esn`, which scales it and searches for good settings.

    A call that raises leaves the network as it was. It takes one call at a time; copies are independent.
    """

    RandomSparse: TypeAlias = _esn_settings.RandomSparse
    Nvar: TypeAlias = _esn_settings.Nvar
    Ridge: TypeAlias = _esn_settings.Ridge
    Rls: TypeAlias = _esn_settings.Rls
    Lms: TypeAlias = _esn_settings.Lms
    RewardReservoir: TypeAlias = _esn_settings.RewardReservoir
    RewardReadout: TypeAlias = _esn_settings.RewardReadout
    NoReadout: TypeAlias = _esn_settings.NoReadout

    @overload
    def __init__(self, model: Model, /) -> None: ...

    @overload
    def __init__(
        self,
        reservoirs: Reservoir | Iterable[Reservoir],
        /,
        readout: Readout = ...,
        connection: Literal["serial", "parallel"] = ...,
        *,
        threads: int = ...,
    ) -> None: ...

    def __init__(
        self,
        source: Model | Reservoir | Iterable[Reservoir],
        /,
        readout: Readout | None = None,
        connection: str | None = None,
        *,
        threads: int = 0,
    ) -> None:
        """Continues from a model's stored state, or draws a new network, by default with a Ridge readout."""
        if isinstance(source, Model):
            if readout is not None or connection is not None:
                raise TypeError("a model has its own readout and connection; see set_readout")
            self._handle = _native.Esn(source._handle)
            self._inputs = source.inputs
            self._target_names = target_names(source)
        elif isinstance(source, str | os.PathLike):
            raise TypeError("expected a Model or reservoirs, found a path; open it with modelkeep.load")
        else:
            reservoirs = list(source) if isinstance(source, Iterable) else [source]
            self._handle = _native.Esn(
                reservoirs, readout or Esn.Ridge(), connection or "serial", count("threads", threads)
            )
            self._inputs = Inputs()
            self._target_names = []

    def _targets(self, targets: Rows, *, may_widen: bool = False) -> Array:
        # The names no longer hold once the network has been fitted to another number of targets.
        names = self._target_names if len(self._target_names) == self.output_width else []
        return _rows.targets_by_name(targets, names, may_widen=may_widen)

    def model(self) -> Model:
        """A snapshot of everything that later calls depend on, for `save` or Checkpoints."""
        return wrap(self._handle.model())

    @property
    def input_width(self) -> int:
        """Values in an input row; 0 until data or `prepare` has fixed it."""
        return self._handle.input_width()

    @property
    def output_width(self) -> int:
        return self._handle.output_width()

    def reset(self) -> None:
        """Zeroes the reservoirs' state. Weights stay."""
        self._handle.reset()

    def predict(self, inputs: Rows, *, threads: int = 0) -> Array:
        """Resets, then gives an output row for each input row."""
        return self._handle.predict(_rows.prepare(inputs, self._inputs), count("threads", threads))

    def predict_online(self, inputs: Rows, *, threads: int = 0) -> Array:
        """The same from the current state."""
        return self._handle.predict_online(_rows.prepare(inputs, self._inputs), count("threads", threads))

    def transform_online(self, inputs: Rows, *, threads: int = 0) -> Array:
        """Runs the inputs from the current state and gives the features that the readout sees."""
        return self._handle.transform_online(_rows.prepare(inputs, self._inputs), count("threads", threads))

    def predict_generative(self, prime: Rows | None, steps: int, *, threads: int = 0) -> Array:
        """Runs `prime`, if any, then gives `steps` outputs, each fed back as the next input."""
        rows = np.empty(0) if prime is None else _rows.prepare(prime, self._inputs)
        return self._handle.predict_generative(rows, count("steps", steps), count("threads", threads))

    def fit(self, inputs: Rows, targets: ArrayLike, washout: int = 0, *, threads: int = 0) -> Self:
        """Resets, runs the inputs and trains the readout afresh on all rows but the first `washout`."""
        rows = _rows.prepare(inputs, self._inputs)
        self._handle.fit(
            rows, self._targets(targets, may_widen=True), count("washout", washout), count("threads", threads)
        )
        return self

    def fit_sequences(
        self, sequences: Iterable[tuple[Rows, ArrayLike]], washout: int = 0, *, threads: int = 0
    ) -> Self:
        """The same on pairs of inputs and targets, with a reset and a washout for each."""
        pairs = [
            (_rows.as_matrix(inputs, self._inputs), self._targets(targets, may_widen=True))
            for inputs, targets in sequences
        ]
        self._handle.fit_sequences(pairs, count("washout", washout), count("threads", threads))
        return self

    def partial_fit(self, inputs: Rows, targets: ArrayLike, *, threads: int = 0) -> Self:
        """Runs the inputs from the current state and updates an Rls or Lms readout with the whole batch."""
        self._handle.partial_fit(
            _rows.prepare(inputs, self._inputs), self._targets(targets), count("threads", threads)
        )
        return self

    def set_readout(self, readout: Readout) -> None:
        """Changes how the network learns from now on, as from Ridge to Rls. Trained weights are kept.

        Give Rls a `delta` far above the sum of a row's squared features, or its first updates undo them.
        """
        self._handle.set_readout(readout)

    def prepare(self, input_width: int, output_width: int) -> None:
        """Fixes a new network's widths and starts its readout (not Ridge) at zero, so `step` can begin."""
        self._handle.prepare(count("input_width", input_width), count("output_width", output_width))

    def step(self, row: Rows) -> Array:
        """The output of one time step."""
        if _may_have_labels(row) and (names := self._inputs.names) and as_table(row, names):
            row = _only_row(_rows.as_matrix(row, self._inputs))
        return self._handle.step(np.asarray(row, dtype=np.float64))

    def learn(self, target: Rows) -> None:
        """Updates an Rls or Lms readout towards `target` from the current state."""
        if _may_have_labels(target) and self._target_names:
            target = _only_row(self._targets(target))
        self._handle.learn(np.asarray(target, dtype=np.float64))

    def act(self, inputs: Rows, explore: bool = True, *, threads: int = 0) -> Array:
        """Runs the inputs from the current state and gives an action for each row, to be rewarded.

        With `explore`, each RewardReservoir and RewardReadout adds noise and records what `reinforce` needs.
        Without it, this shows what has been learned so far.
        """
        return self._handle.act(_rows.prepare(inputs, self._inputs), bool(explore), count("threads", threads))

    def reinforce(
        self, reward: float, key: int = 0, baseline: float | None = None, *, threads: int = 0
    ) -> None:
        """Learns from the `reward` for the latest actions; higher is better.

        Each `key` has its own baseline, the reward that is expected. A given `baseline` is used instead.
        """
        if not isinstance(key, Integral) or not -(2**31) <= int(key) < 2**31:
            raise InvalidInput(f"key: expected a whole number that fits in 32 bits, found {key!r}")
        expected = None if baseline is None else number("baseline", baseline)
        self._handle.reinforce(number("reward", reward), int(key), expected, count("threads", threads))

    def modulate(self, modulator: float, *, threads: int = 0) -> None:
        """Like `reinforce`, given how much better than expected the reward was."""
        self._handle.modulate(number("modulator", modulator), count("threads", threads))

    def clear_eligibility(self) -> None:
        """Forgets what `act` has recorded, as when a trial is abandoned. `reset` does not."""
        self._handle.clear_eligibility()

    def __reduce__(self) -> tuple[Any, ...]:
        return Esn, (self.model(),)

    def __repr__(self) -> str:
        fields = self.model().fields
        reservoirs = ", ".join(reservoir["type"] for reservoir in fields["reservoirs"])
        readout = (fields.get("readout") or {}).get("type")
        widths = f"inputs={self.input_width} outputs={self.output_width}"
        return f"<modelkeep.Esn reservoirs=[{reservoirs}] readout={readout} {widths}>"
