"""The state of PyTorch's modules, optimisers and schedulers goes on after a load as if nothing happened."""

import inspect
import re
import signal
import subprocess
import sys

import modelkeep
import pytest

pytest.importorskip("torch")

import torch
from torch import nn, optim
from torch.optim import lr_scheduler, swa_utils
from torch_states import TiedNetwork, counting, exactly

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning", "ignore::FutureWarning"),
]


def saved_and_loaded(state):
    found = modelkeep.loads(modelkeep.dumps(state)).fields
    assert exactly(found) == exactly(state)
    return found


def public_subclasses(module, base):
    classes = inspect.getmembers(module, inspect.isclass)
    return [name for name, kind in classes if issubclass(kind, base) and kind is not base and name[0] != "_"]


def assert_resumes_exactly(build, step):
    """`build` gives a dict of objects that have a state_dict, and `step` trains them a little."""
    torch.manual_seed(0)
    original, resumed = build(), build()
    for _ in range(3):
        step(**original)
    state = saved_and_loaded({name: part.state_dict() for name, part in original.items()})
    for name, part in resumed.items():
        part.load_state_dict(state[name])
    for _ in range(5):
        step(**original)
        step(**resumed)
    for name, part in resumed.items():
        assert exactly(part.state_dict()) == exactly(original[name].state_dict()), name


def descend(model, optimizer, inputs):
    def loss():
        optimizer.zero_grad()
        value = (model(inputs) - 1).square().mean()
        value.backward()
        return value

    optimizer.step(loss)


@pytest.mark.parametrize("name", [*public_subclasses(optim, optim.Optimizer), "sparse SGD"])
def test_every_optimiser_resumes_exactly(name):
    options = {"momentum": 0.9} if name.endswith(("SGD", "RMSprop")) and name != "ASGD" else {}

    def build():
        model = nn.Embedding(4, 3, sparse=name.lower().startswith("sparse"))
        return {"model": model, "optimizer": getattr(optim, name.split()[-1])(model.parameters(), **options)}

    assert_resumes_exactly(build, lambda **parts: descend(**parts, inputs=torch.tensor([0, 2, 2])))


def test_a_fused_optimiser_of_a_channels_last_network_resumes_exactly():
    def build():
        model = nn.Conv2d(3, 4, 2).to(memory_format=torch.channels_last)
        return {"model": model, "optimizer": optim.AdamW(model.parameters(), fused=True)}

    assert_resumes_exactly(build, lambda **parts: descend(**parts, inputs=counting(2, 3, 3, 3)))


def two_schedulers(optimizer):
    return [lr_scheduler.MultiStepLR(optimizer, [1, 5]), lr_scheduler.ExponentialLR(optimizer, 0.9)]


SCHEDULER_ARGUMENTS = {
    "ChainedScheduler": None,
    "ConstantLR": (),
    "CosineAnnealingLR": (6,),
    "CosineAnnealingWarmRestarts": (2, 2),
    "CyclicLR": (0.01, 0.1, 2),
    "ExponentialLR": (0.9,),
    "LambdaLR": (lambda epoch: 0.9**epoch,),
    "LinearLR": (),
    "MultiStepLR": ([2, 5, 5],),
    "MultiplicativeLR": (lambda epoch: 0.9,),
    "OneCycleLR": (0.1, 20),
    "PolynomialLR": (),
    "ReduceLROnPlateau": ("min", 0.5, 1),
    "SequentialLR": None,
    "StepLR": (2,),
}


def scheduler_named(name, optimizer):
    if name == "ChainedScheduler":
        return lr_scheduler.ChainedScheduler(two_schedulers(optimizer))
    if name == "SequentialLR":
        return lr_scheduler.SequentialLR(optimizer, two_schedulers(optimizer), [4])
    if name == "SWALR":
        return swa_utils.SWALR(optimizer, 0.05)
    return getattr(lr_scheduler, name)(optimizer, *SCHEDULER_ARGUMENTS[name])


@pytest.mark.parametrize("name", [*public_subclasses(lr_scheduler, lr_scheduler.LRScheduler), "SWALR"])
def test_every_scheduler_resumes_exactly(name):
    def build():
        model = nn.Linear(2, 2)
        optimizer = optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
        return {"model": model, "scheduler": scheduler_named(name, optimizer), "optimizer": optimizer}

    def step(model, optimizer, scheduler):
        descend(model, optimizer, counting(3, 2))
        scheduler.step(*([1.0] if name == "ReduceLROnPlateau" else []))

    assert_resumes_exactly(build, step)


def test_a_gradient_scaler_and_an_averaged_model_resume_exactly():
    def build():
        model = nn.Linear(2, 2)
        return {
            "model": model,
            "optimizer": optim.Adam(model.named_parameters()),
            "scaler": torch.amp.GradScaler("cpu", growth_interval=2),
            "average": swa_utils.AveragedModel(model),
        }

    def step(model, optimizer, scaler, average):
        optimizer.zero_grad()
        scaler.scale(model(counting(3, 2)).square().mean()).backward()
        scaler.step(optimizer)
        scaler.update()
        average.update_parameters(model)

    assert_resumes_exactly(build, step)


@pytest.mark.parametrize(
    "build",
    [
        TiedNetwork,
        lambda: nn.LSTM(2, 3, 2, bidirectional=True),
        lambda: nn.Transformer(4, 2, 1, 1, 8).bfloat16(),
        lambda: nn.utils.spectral_norm(nn.Linear(2, 3)),
        lambda: nn.utils.parametrizations.weight_norm(nn.Conv1d(2, 3, 2)),
        lambda: nn.Sequential(nn.InstanceNorm1d(2, track_running_stats=True)),
        lambda: torch.ao.quantization.quantize_dynamic(nn.Sequential(nn.Linear(2, 3))),
        lambda: torch.ao.quantization.PerChannelMinMaxObserver(),
    ],
)
def test_a_modules_state_dict_loads_strictly(build):
    state, fresh = build().state_dict(), build()
    fresh.load_state_dict(saved_and_loaded(state))
    assert exactly(fresh.state_dict()) == exactly(state)


def test_the_example_is_killed_and_resumes_bit_for_bit(root, tmp_path):
    def start(folder):
        command = [sys.executable, root / "examples" / "train_pytorch.py", tmp_path / folder]
        return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)

    with start("killed") as run:
        for line in run.stdout:
            if line.startswith("step 60:"):
                run.kill()
    assert run.returncode == -signal.SIGKILL
    resumed, whole = (start(folder).communicate()[0].splitlines() for folder in ("killed", "whole"))

    assert whole[0] == "starting after step 0"
    assert 40 <= int(resumed[0].removeprefix("starting after step ")) < 400
    assert resumed[1:] == whole[1 - len(resumed) :]
    last = [modelkeep.list_checkpoints(tmp_path / folder)[-1] for folder in ("killed", "whole")]
    assert last[0].step == 400
    assert last[0].path.read_bytes() == last[1].path.read_bytes()


def test_the_guides_pytorch_examples_run(root, tmp_path, monkeypatch):
    # The manual marks them `py`, so that `make test`, which has no PyTorch, leaves them alone.
    blocks = re.findall(r"^```py\n(.*?)^```$", (root / "docs" / "checkpoints.md").read_text(), re.M | re.S)
    monkeypatch.chdir(tmp_path)
    for _ in ("a fresh start", "resumed"):
        exec("".join(blocks), {})
    assert modelkeep.list_checkpoints("run")[-1].step == 100
