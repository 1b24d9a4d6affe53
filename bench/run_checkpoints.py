"""Saves and loads a training state, beside torch.save and torch.load. Arguments choose states: large, many.

Every file is in the page cache when it is read. A ratio is the peer's time divided by modelkeep's.
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import modelkeep
import safetensors.torch
import torch
from harness import BUILD, race, report
from torch import nn

State = dict[str, Any]


def trained(layers: int, width: int) -> State:
    """A stack of linear layers after one step of AdamW, which keeps three tensors for each parameter."""
    torch.manual_seed(0)
    model = nn.Sequential(*(nn.Linear(width, width) for _ in range(layers)))
    optimizer = torch.optim.AdamW(model.parameters())
    for parameter in model.parameters():
        parameter.grad = torch.randn_like(parameter)
    optimizer.step()
    return {"model": model.state_dict(), "optimizer": optimizer.state_dict()}


def tensors_of(state: State) -> Iterator[tuple[str, torch.Tensor]]:
    for name, tensor in state["model"].items():
        yield f"model.{name}", tensor
    for index, moments in state["optimizer"]["state"].items():
        for name, tensor in moments.items():
            yield f"optimizer.state.{index}.{name}", tensor


def assert_same(found: dict[str, torch.Tensor], state: State) -> None:
    assert all(torch.equal(found[name], tensor) for name, tensor in tensors_of(state))


def timed_between(work: Callable[[], object], after: Callable[[], object]) -> Callable[[], float]:
    """Times `work` alone. Freeing its result, and `after`, which lets the disk catch up, are not counted."""

    def contender() -> float:
        start = time.perf_counter()
        result = work()
        seconds = time.perf_counter() - start
        del result
        after()
        return seconds

    return contender


def sync(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())


def torch_save_and_sync(state: State, path: Path) -> None:
    torch.save(state, path)
    sync(path)


def write_and_sync(state: State, path: Path) -> None:
    """The tensors' bytes and nothing else, which shows how much of a save is the disk."""
    with path.open("wb") as file:
        for _, tensor in tensors_of(state):
            file.write(tensor.numpy().data)
    sync(path)


def race_saves(title: str, state: State, folder: Path) -> None:
    path = folder / "new.safetensors"
    contenders = {
        "modelkeep": timed_between(lambda: modelkeep.save(state, path), path.unlink),
        "torch.save + fsync": timed_between(lambda: torch_save_and_sync(state, path), path.unlink),
        "write + fsync": timed_between(lambda: write_and_sync(state, path), path.unlink),
    }
    report(f"{title}: durable `save`", race(contenders), list(contenders)[1:])


def race_pauses(title: str, state: State, checkpoints: modelkeep.Checkpoints) -> None:
    tensors = [tensor for _, tensor in tensors_of(state)]
    contenders = {
        "modelkeep": timed_between(lambda: checkpoints.save_async(state, 1), checkpoints.wait),
        "clone of each tensor": timed_between(lambda: [tensor.clone() for tensor in tensors], lambda: None),
    }
    report(f"{title}: the pause of `save_async`", race(contenders), ["clone of each tensor"])


def race_loads(title: str, state: State, checkpoints: modelkeep.Checkpoints, pickled: Path) -> None:
    path = checkpoints.resume().path
    ways = {
        "`resume()`": lambda: checkpoints.resume().state,
        "`load(path, map=True).fields`": lambda: modelkeep.load(path, map=True).fields,
        "`load(path).fields`": lambda: modelkeep.load(path).fields,
        "torch.load": lambda: torch.load(pickled),
    }
    for load in ways.values():
        assert_same(dict(tensors_of(load())), state)
    seconds = race({way: timed_between(load, lambda: None) for way, load in ways.items()})
    for way in list(ways)[:-1]:
        report(f"{title}: verified {way}", seconds | {"modelkeep": seconds[way]}, ["torch.load"])


def race_conversions(title: str, state: State, pickled: Path) -> None:
    converted = pickled.with_suffix(".safetensors")

    def with_torch(durable: bool) -> None:
        safetensors.torch.save_file(dict(tensors_of(torch.load(pickled))), converted)
        if durable:
            sync(converted)

    modelkeep.convert(pickled, converted, durable=False)
    assert_same(safetensors.torch.load_file(converted), state)
    converted.unlink()
    for durable, peer in ((False, "torch.load + save_file"), (True, "torch.load + save_file + fsync")):
        ours = partial(modelkeep.convert, pickled, converted, durable=durable)
        contenders = {
            "modelkeep": timed_between(ours, converted.unlink),
            peer: timed_between(partial(with_torch, durable), converted.unlink),
        }
        report(f"{title}: `convert` of a .pt, durable={durable}", race(contenders), [peer])


def main() -> None:
    states = {"large": ("1 GiB", 86, 1024), "many": ("20,000 small tensors", 2500, 32)}
    for choice in sys.argv[1:] or states:
        title, layers, width = states[choice]
        state = trained(layers, width)
        with tempfile.TemporaryDirectory(dir=BUILD) as name, modelkeep.Checkpoints(name) as checkpoints:
            folder = Path(name)
            race_saves(title, state, folder)
            race_pauses(title, state, checkpoints)
            torch_save_and_sync(state, folder / "state.pt")
            race_loads(title, state, checkpoints, folder / "state.pt")
            race_conversions(title, state, folder / "state.pt")


if __name__ == "__main__":
    main()
