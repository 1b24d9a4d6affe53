"""Runs libFuzzer on each target, starting from the fixtures: run.py BUILD SECONDS [TARGET...].

The corpus stays in BUILD, so a second run goes on from the first. To make a find a test, copy it to
tests/fixtures/fuzz/TARGET/NAME.input.
"""

import json
import os
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

FIXTURES = Path(__file__).resolve().parent.parent / "fixtures"
LONGEST = 16_384
TABLES = [
    'x,y,"a ""b"""\n1,2.5,"c\nd"\n-3e2,NA,=1\n',
    "\ufeffTitle\r\n\r\ndate;level;rate\r\n2020-01-31;1,5;2\r\n;;\r\n31.01.2021;1.234,5;inf\r\n",
    "1\t2\n3\t4\n",
    '"a" "b"\n"1" 1e-400 "say \\"hi\\""\n"2" \\N t\n',
    "sep=|\na|b\ntrue|1,000\n",
]
INDEX_DESCRIPTION = (
    b'{"version":1,"kind":"record","shards":["0000000000000001","0000000000000002"],"arrays":2,'
    b'"metadata":{"k":"v"},"fields":[["a",{"tensor":"a"}],["b",[{"bytes":"b"},{"metadata":"k"}]]]}'
)


def files(pattern: str) -> Iterator[bytes]:
    return (path.read_bytes() for path in sorted(FIXTURES.glob(pattern)))


def architectures() -> Iterator[bytes]:
    for weights in sorted([*FIXTURES.glob("rustyml_network/[0-9]/*.bin"), *FIXTURES.glob("grx/*/*.grx")]):
        described = json.loads(weights.with_suffix(".json").read_text())
        kept = {
            key: described[key] for key in ("input_shape", "layers", "nodes", "outputs") if key in described
        }
        yield f"{weights.relative_to(FIXTURES)}\n{json.dumps(kept)}".encode()
    for release in ("0.11", "0.13"):
        for case in json.loads((FIXTURES / "rustyml_old" / release / "cases.json").read_text()):
            if "layers" in case:
                kept = {key: case[key] for key in ("input_shape", "layers")}
                yield f"rustyml_old/{release}/{case['file']}\n{json.dumps(kept)}".encode()


def catboost_documents() -> Iterator[bytes]:
    """Without the white space and the training parameters, which would not fit."""
    for path in sorted(FIXTURES.glob("catboost/*/*.json")):
        document = json.loads(path.read_text())
        if "model_info" in document:
            info = document["model_info"]
            document["model_info"] = {
                "class_params": info.get("class_params", ""),
                "params": {"loss_function": info["params"]["loss_function"]},
            }
            yield json.dumps(document, separators=(",", ":")).encode()


def forgeries() -> Iterator[bytes]:
    for path in sorted(FIXTURES.glob("portable/*/*.safetensors")):
        yield f"{path.relative_to(FIXTURES / 'portable')}\n".encode() + bytes(range(1, 24))


def pickles() -> Iterator[bytes]:
    for path in sorted(FIXTURES.glob("pytorch/*/*")):
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                yield from (archive.read(name) for name in archive.namelist() if name.endswith("/data.pkl"))


def arrays() -> Iterator[bytes]:
    for path in sorted(FIXTURES.glob("numpy/*/stored.npz")):
        with zipfile.ZipFile(path) as archive:
            yield from map(archive.read, archive.namelist())


SEEDS = {
    "rclib": files("rclib/*/*.rclib"),
    "rustyml": (*files("rustyml/*/*.bin"), *files("rustyml_odd/*.bin")),
    "rustyml_json": files("rustyml_old/*/*-*.json"),
    "rustyml_network": (*files("rustyml_network/*/*.bin"), *files("rustyml_old/0.13/*.bin")),
    "grx": files("grx/*/*.grx"),
    "catboost_cbm": files("catboost/*/*.cbm"),
    "catboost_json": catboost_documents(),
    "xgboost_binary": (
        *files("xgboost/*/*.model"),
        *files("xgboost/*/*.deprecated"),
        *files("xgboost/1.*/*.snapshot"),
    ),
    "xgboost_json": (file for file in files("xgboost/*/*.json") if file.startswith(b"{")),
    "xgboost_ubjson": (*files("xgboost/*/*.ubj"), *files("xgboost/3.*/*.snapshot")),
    "lightgbm": files("lightgbm/*/*.txt"),
    "safetensors": files("portable/*/*.safetensors"),
    "pickle": pickles(),
    "pytorch_zip": (file for file in files("pytorch/*/*") if file.startswith(b"PK")),
    "pytorch_legacy": (file for file in files("pytorch/*/*") if file.startswith(b"\x80")),
    "npy": arrays(),
    "npz": files("numpy/*/*.npz"),
    "shard_index": (*files("shards/*/*.index.json"), INDEX_DESCRIPTION),
    "architecture": architectures(),
    "csv": (table.encode() for table in TABLES),
    "documents": (text.encode() for text in [*TABLES, "text\nΟΔΌΣ' İz ﬁné 한 x²\n\n# a  b\n"]),  # noqa: RUF001
    "time": iter([b"2024-02-29T12:30:00.5+01:00", b"-1 days +23:00:00.25", b"1 day, 0:30:00"]),
    "arrow": (bytes([layout, 4, 1]) + bytes(range(64)) for layout in range(16)),
    "fields": forgeries(),
}


def command_for(build: Path, target: str) -> list[str]:
    corpus = build / "corpus" / target
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate([*SEEDS[target], *files(f"fuzz/{target}/*.input")]):
        (corpus / f"seed-{number}").write_bytes(seed)
    limits = [f"-max_len={LONGEST}", "-malloc_limit_mb=512", "-timeout=60"]
    return [str(build / "fuzzer"), *limits, f"-artifact_prefix={build / target}-", str(corpus)]


def fuzz(build: Path, seconds: str, target: str) -> bool:
    command = [*command_for(build, target), f"-max_total_time={seconds}"]
    log = build / f"{target}.log"
    with log.open("w") as output:
        done = subprocess.run(command, env={**os.environ, "FUZZ_TARGET": target}, stderr=output, check=False)
    print(f"{target}: {'no find' if done.returncode == 0 else f'FAILED, see {log}'}", flush=True)
    return done.returncode == 0


def main(build: str, seconds: str, *targets: str) -> int:
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(lambda target: fuzz(Path(build), seconds, target), targets or SEEDS))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
