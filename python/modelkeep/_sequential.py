"""A neural network whose layers are described first and then given their weights."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike

from modelkeep import _native, _state
from modelkeep._arguments import FilePath, checked_path, count
from modelkeep._errors import InvalidInput
from modelkeep._files import save
from modelkeep._model import Model, handle_of, wrap
from modelkeep._options import Reading, encoded_architecture, load_options
from modelkeep._rows import Rows
from modelkeep._tensors import Array

Weights = Model | Mapping[str, ArrayLike]


@dataclass(frozen=True)
class LoadReport:
    """What a partial load did. Each entry names a tensor, as in "0.bias" or "2.up.kernel".

    applied: the network's tensors that were replaced.
    missing: the network's tensors that the file had no match for. They keep their values, if they had any.
    unused: the file's tensors that matched nothing.
    """

    applied: list[str]
    missing: list[str]
    unused: list[str]


class Sequential:
    """A network that is built with `add`, from an architecture, or from a Model of kind network or graph.

    Layers start with no weights; nothing is initialised at random. A call that raises changes nothing.

    source: the shape of one sample, without the batch axis, or a Model. It may be left out if the first
        layer shows that shape.
    options: with a shape, an architecture's `conventions` and `linear_layout`.
    """

    __slots__ = ("__weakref__", "_handle")
    _handle: _native.Sequential

    def __init__(self, source: Sequence[int] | Model | None = None, **options: str) -> None:
        if options and (source is None or isinstance(source, Model)):
            raise TypeError(f"{next(iter(options))} goes with the shape of a sample")
        if isinstance(source, Model):
            self._attach(_native.Sequential.from_model(source._handle))
        elif isinstance(source, int | str | os.PathLike | Mapping):
            raise TypeError(
                f"expected a shape such as [4], or a Model, found {type(source).__name__}; "
                "Sequential.from_architecture reads an architecture"
            )
        else:
            shape = None if source is None else [count("input_shape", extent) for extent in source]
            self._attach(_native.Sequential.empty(shape, _state.encode_fields(options)))

    def _attach(self, handle: _native.Sequential) -> Self:
        self._handle = handle
        return self

    @classmethod
    def from_architecture(cls, architecture: FilePath | Mapping[str, Any]) -> Self:
        """The layers of a chain or a graph, from a path, JSON text or a dict."""
        handle = _native.Sequential.from_architecture(encoded_architecture(architecture))
        return cls.__new__(cls)._attach(handle)

    def add(self, type: str, /, **settings: Any) -> Self:
        """Appends a layer, with the type and settings that it would have in an architecture file."""
        self._handle.add(type, _state.encode_fields(settings))
        return self

    def __len__(self) -> int:
        return self._handle.size()

    def _position(self, layer: int) -> int:
        if isinstance(layer, int | np.integer) and -len(self) <= layer < 0:
            return int(layer) + len(self)
        return count("layer", layer)

    def weights(self, layer: int) -> dict[str, Array]:
        """A layer's tensors by name, as read-only arrays; empty until they are loaded or set.

        A negative position counts from the end. A sublayer's tensors have names such as "up.kernel".
        """
        tensors: dict[str, Array] = _state.decode(self._handle.weights(self._position(layer)))
        return tensors

    @overload
    def set_weights(self, layer: int, weights: Mapping[str, ArrayLike], /) -> None: ...
    @overload
    def set_weights(self, weights: Weights, /) -> None: ...
    def set_weights(self, target: int | Weights, weights: Mapping[str, ArrayLike] | None = None, /) -> None:
        """Copies in all tensors of one layer, or of every layer from a Model or a dict of arrays.

        All of a network's weights are float32, or all are float64.
        """
        if isinstance(target, Model | Mapping):
            if weights is not None:
                raise TypeError("expected a layer's position and then its weights")
            self._handle.set_weights(_handle_of_weights(target))
        elif weights is None:
            raise TypeError("expected a Model, a dict of arrays, or a layer's position and then its weights")
        else:
            tree = _state.encode_fields(_arrays(weights))
            self._handle.set_layer_weights(self._position(target), tree)

    def set_partial_weights(self, weights: Weights) -> LoadReport:
        """Takes only the tensors that fit. Each layer must state its sizes, or already have weights."""
        return LoadReport(*self._handle.set_partial_weights(_handle_of_weights(weights)))

    def load_weights(self, path: FilePath, **options: Unpack[Reading]) -> None:
        """`set_weights` from a RustyML, GRX or safetensors file, with the options of `modelkeep.load`."""
        self._handle.load_weights(checked_path(path), load_options(**options))

    def load_partial_weights(self, path: FilePath, **options: Unpack[Reading]) -> LoadReport:
        """`set_partial_weights` from such a file."""
        return LoadReport(*self._handle.load_partial_weights(checked_path(path), load_options(**options)))

    def save_weights(self, path: FilePath, **options: Any) -> None:
        """Saves `model()` with the options of `modelkeep.save`. A portable file keeps the layers too."""
        save(self.model(), path, **options)

    def model(self) -> Model:
        """The network as it stands. Raises StructureMismatch if a layer still lacks weights."""
        return wrap(self._handle.model())

    def predict(self, rows: Rows, *, threads: int = 0) -> Array:
        return self.model().predict(rows, threads=threads)

    def __copy__(self) -> Self:
        return type(self).__new__(type(self))._attach(self._handle.copy())

    def __deepcopy__(self, memo: object) -> Self:
        return self.__copy__()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.model(),)

    def __repr__(self) -> str:
        return f"<modelkeep.Sequential layers={len(self)}>"


def _arrays(weights: Mapping[str, ArrayLike]) -> dict[str, Array]:
    if not isinstance(weights, Mapping):
        raise TypeError(f"expected a dict of arrays by name, found {type(weights).__name__}")
    try:
        return {name: np.asanyarray(values) for name, values in weights.items()}
    except ValueError as error:
        raise InvalidInput(f"expected a dict of arrays by name: {error}") from error


def _handle_of_weights(weights: Weights) -> _native.Model:
    return handle_of(weights if isinstance(weights, Model) else _arrays(weights), borrow=False)
