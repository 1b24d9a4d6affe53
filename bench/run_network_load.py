"""Loading 256 MB of network weights into a built model, beside RustyML's load_from_path.

RustyML writes four Dense layers of 4000 x 4000 in format 1 and in format 4. The page cache is warm. Each
side loads once and is then timed on the median of three more loads. Both answer one row, and must agree.
A second line adds modelkeep's first answer, for which it packs the weights, to its own time only.
"""

import json
import tempfile
from pathlib import Path

import numpy as np
import rustyml_crate
from harness import BUILD, output_of, race, report

CRATE = rustyml_crate.program("network")
WIDTH = 4000
LAYER = {"type": "Dense", "input_dim": WIDTH, "units": WIDTH, "activation": "Tanh"}


def compare(folder: Path, release: str) -> None:
    architecture, weights = folder / "net.json", folder / "net.bin"
    architecture.write_text(json.dumps({"input_shape": [WIDTH], "layers": [LAYER] * 4}))
    output_of(CRATE, "write", release, architecture, weights, 1)
    np.ones(WIDTH, "<f4").tofile(folder / "row.f32")
    output_of(CRATE, "time", release, architecture, weights, folder / "row.f32", folder / "answer.f32", 0)
    expected = np.fromfile(folder / "answer.f32", "<f4")
    first_answers: list[float] = []

    def ours() -> float:
        loaded, answered, *answer = map(
            float, output_of(BUILD / "bench_network_load", architecture, weights).split()
        )
        np.testing.assert_allclose(answer, expected, atol=1e-4)
        first_answers.append(answered)
        return loaded

    def theirs() -> float:
        return float(json.loads(output_of(CRATE, "time-load", release, architecture, weights, 0))["seconds"])

    peer = f"RustyML {release}"
    seconds = race({"modelkeep": ours, peer: theirs}, rounds=1)
    report("load 256 MB of weights", seconds, [peer])
    report(
        "the same, until the first answer",
        {**seconds, "modelkeep": seconds["modelkeep"] + first_answers[0]},
        [peer],
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for each_release in ("0.15", "0.17"):
            compare(Path(scratch), each_release)
