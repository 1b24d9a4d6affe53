"""The parts of an echo state network, under the names that the reservoir library rclib gives them."""

from dataclasses import dataclass
from typing import Literal, TypeAlias


@dataclass(frozen=True)
class RandomSparse:
    """A reservoir of leaky tanh neurons, in which the share `sparsity` of connections exists."""

    n_neurons: int = 100
    spectral_radius: float = 0.9
    sparsity: float = 0.1
    leak_rate: float = 1.0
    input_scaling: float = 1.0
    include_bias: bool = False
    seed: int = 42
    spectral_radius_method: Literal["power_iteration", "dense"] = "power_iteration"
    bias_scaling: float = 1.0


@dataclass(frozen=True)
class Nvar:
    """A reservoir of delayed inputs and their products."""

    num_lags: int = 1
    polynomial_order: int = 1


@dataclass(frozen=True)
class Ridge:
    """A readout trained on a whole series at once."""

    alpha: float = 1e-6
    include_bias: bool = True
    solver: Literal[
        "auto", "cholesky", "dual_cholesky", "conjugate_gradient", "conjugate_gradient_implicit"
    ] = "auto"
    tolerance: float = 1e-10


@dataclass(frozen=True)
class Rls:
    """A readout that learns by recursive least squares. `lambda_` is the forgetting factor."""

    lambda_: float = 1.0
    delta: float = 1.0
    include_bias: bool = True
    solver: Literal["rank1_update", "rank_k_update"] = "rank1_update"
    forgetting_method: Literal["exponential", "directional"] = "exponential"


@dataclass(frozen=True)
class Lms:
    """A readout that learns by least mean squares."""

    learning_rate: float = 0.01
    include_bias: bool = True


Reservoir: TypeAlias = RandomSparse | Nvar
Readout: TypeAlias = Ridge | Rls | Lms
