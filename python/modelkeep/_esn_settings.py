"""The parts of an echo state network, under the names that the reservoir library rclib gives them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, TypeAlias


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


@dataclass(frozen=True)
class RewardRule:
    """How a network learns from rewards: it acts with noise, and keeps the noise that was rewarded.

    Start from one of the four presets. Each takes the learning rate, and any other setting as a keyword.
    """

    learning_rate: float = 0.01
    noise_distribution: Literal["uniform", "gaussian"] = "uniform"
    noise_amplitude: float = 0.1
    noise_probability: float = 1.0
    noise_seed: int = 0
    post: Literal["noise", "high_pass", "potential"] = "high_pass"
    post_decay: float = 0.0
    eligibility_power: float = 1.0
    update: Literal["online", "trial"] = "online"
    trace_decay: float = 0.0
    modulator: Literal["difference", "heaviside"] = "difference"
    baseline: Literal["ema", "window", "none"] = "ema"
    baseline_decay: float = 0.8
    baseline_window: int = 50
    learning_rate_decay_steps: float | None = None
    max_update: float | None = None
    decorrelation: float | None = None

    @classmethod
    def legenstein2010(cls, learning_rate: float, **changes: Any) -> Self:
        """After Legenstein and others (2010): learns from a reward at every row."""
        return replace(cls(learning_rate, post_decay=0.8), **changes)

    @classmethod
    def hoerzer2014(cls, learning_rate: float, **changes: Any) -> Self:
        """After Hoerzer and others (2014): the same, using only whether the reward was above average."""
        return replace(cls(learning_rate, noise_amplitude=0.2, modulator="heaviside"), **changes)

    @classmethod
    def miconi2017(cls, learning_rate: float, **changes: Any) -> Self:
        """After Miconi (2017): trains a reservoir's own weights from one reward at the end of each trial."""
        preset = cls(
            learning_rate,
            noise_amplitude=0.5,
            noise_probability=0.003,
            post_decay=0.05,
            eligibility_power=3.0,
            update="trial",
            baseline_decay=0.33,
            max_update=1e-4,
        )
        return replace(preset, **changes)

    @classmethod
    def burms2015(cls, learning_rate: float, **changes: Any) -> Self:
        """After Burms and others (2015): learns by trials, and decorrelates the inputs."""
        preset = cls(
            learning_rate,
            noise_distribution="gaussian",
            noise_amplitude=0.05,
            post="noise",
            update="trial",
            baseline="window",
            decorrelation=1.0,
        )
        return replace(preset, **changes)


@dataclass(frozen=True)
class RewardReservoir:
    """A sparse reservoir, drawn as `initial` says, whose own connections learn from rewards.

    A connection learns only if it leads from a neuron in the first list to one in the second. None means all.
    """

    initial: RandomSparse = RandomSparse()
    rule: RewardRule = RewardRule()
    plastic_presynaptic: Sequence[int] | None = None
    plastic_postsynaptic: Sequence[int] | None = None


@dataclass(frozen=True)
class RewardReadout:
    """A readout that starts with zero weights and learns from rewards."""

    n_outputs: int = 1
    rule: RewardRule = RewardRule()
    include_bias: bool = True


@dataclass(frozen=True)
class NoReadout:
    """Makes a network whose output, from `act`, is its reservoirs' state."""


Reservoir: TypeAlias = RandomSparse | Nvar | RewardReservoir
Readout: TypeAlias = Ridge | Rls | Lms | RewardReadout | NoReadout
