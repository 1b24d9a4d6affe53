"""The inputs from which each fuzz target starts. Most are fixtures, without what only makes them long."""

import io
import json
import pickle
import re
import struct
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from pickled_values import VALUES
from pickles import legacy_form, plain, record, storage, tensor, zip_form, zipped
from plans import PLANS

FIXTURES = Path(__file__).resolve().parent.parent / "fixtures"
TABLES = [
    'x,y,"a ""b"""\n1,2.5,"c\nd"\n-3e2,NA,=1\n',
    "\ufeffTitle\r\n\r\ndate;level;rate\r\n2020-01-31;1,5;2\r\n;;\r\n31.01.2021;1.234,5;inf\r\n",
    "1\t2\n3\t4\n",
    '"a" "b"\n"1" 1e-400 "say \\"hi\\""\n"2" \\N t\n',
    "sep=|\na|b\ntrue|1,000\n",
    "# note\n,x,X \r0,1%,$2\r1,9007199254740993,-\r",
    "text\nΟΔΌΣ' İz ﬁné 한 x²\n\n# a  b\n",  # noqa: RUF001
]
JSON_LINES = [
    '{"a": 1.5, "b": "x\\u00e9", "id": 7}\n{"id": {"o": [NaN, 1e999]}, "B": null, "a": -Infinity}\r\n',
    '{"a": "2024-03-01", "b": 123456789012345678}\n\n',
    '{"a": 1, "b": 123456789012345678901234}\n[true, NaN]\n',
]
TIMES = ["2024-02-29T12:30:00.5+01:00", "1970-01-01 00:00Z", "-1 days +23:00:00.25", "1 day, 0:30:00", "NaT"]
PATTERNS = [r"\b\w\w+\b", r"(?i)[a-c]+(?:'[^ ]{1,2})?", r"(?<=a)(b*?)|$", r"(?>a|)(?!b)\K.", "(*ACCEPT)(?R)?"]
INDEXES = [
    '{"metadata":{"total_size":8},"weight_map":{"a":"m-00001-of-00002.safetensors","b":"n.safetensors"}}',
    '{"weight_map":{"a":"m-00001-of-00001.0123456789abcdef.safetensors"}}',
    '{"version":1,"kind":"record","shards":["0000000000000001","0000000000000002"],"arrays":2,'
    '"metadata":{"k":"v"},"fields":[["a",{"tensor":"a"}],["b",[{"bytes":"b"},{"metadata":"k"}]]]}',
]
FOUR = np.arange(4, dtype="f4")


def paths(*patterns: str) -> list[Path]:
    return sorted(path for pattern in patterns for path in FIXTURES.glob(pattern))


def files(*patterns: str) -> list[bytes]:
    return [path.read_bytes() for path in paths(*patterns)]


def texts(items: Iterable[str]) -> list[bytes]:
    return [item.encode() for item in items]


def compact(document: object) -> bytes:
    return json.dumps(document, separators=(",", ":")).encode()


def shortened(text: bytes) -> bytes:
    """With one decimal in each number."""
    return re.sub(rb"(\d\.\d)\d{3,}", rb"\1", text)


def titled(path: Path, rest: bytes) -> bytes:
    return f"{path.relative_to(FIXTURES)}\n".encode() + rest


def architectures() -> Iterator[bytes]:
    keys = ("conventions", "input_shape", "layers", "nodes", "outputs")
    for weights in paths("rustyml_network/[0-9]/*.bin", "grx/*/*.grx"):
        described = json.loads(weights.with_suffix(".json").read_text())
        yield titled(weights, compact({key: described[key] for key in keys if key in described}))
    for listing in paths("rustyml_old/0.1[13]/cases.json"):
        for case in json.loads(listing.read_text()):
            if "layers" in case:
                yield titled(
                    listing.parent / case["file"], compact({key: case[key] for key in keys if key in case})
                )


def rustyml_types() -> Iterator[bytes]:
    for listing in paths("rustyml/*/cases.json"):
        for case in json.loads(listing.read_text()):
            yield (
                f"{case['type']} {listing.parent.name}\n".encode()
                + (listing.parent / case["file"]).read_bytes()
            )
    for content in files("rustyml_odd/KNN*.bin"):
        yield from (
            f"KNN{label} 0.17\n".encode() + content for label in ("", ":Option<i8>", ":Option<String>")
        )


def lightgbm_models() -> Iterator[bytes]:
    """Each with its first round alone, and without the lines that change no answer."""
    for text in files("lightgbm/*/*.txt"):
        start, *trees = text.split(b"\nTree=")
        if not trees:
            continue
        classes = int(re.findall(rb"num_class=(\d+)", start)[0])
        bodies = [tree.partition(b"\n\n")[0] + b"\n\n" for tree in trees]
        text = b"\nTree=".join([start, *bodies[:classes]]) + trees[-1].partition(b"\n\n")[2]
        text = re.sub(rb"(?m)^(tree_sizes=|\[(?!categorical_feature|linear_tree)\w+: ).*\n", b"", text)
        yield shortened(text)


def catboost_documents() -> Iterator[bytes]:
    for document in map(json.loads, files("catboost/*/*.json")):
        if "model_info" in document:
            info = document["model_info"]
            info["params"] = {"loss_function": info["params"]["loss_function"]}
            document["model_info"] = {key: info[key] for key in ("class_params", "params") if key in info}
            for key in {"trees", "oblivious_trees"} & set(document):
                del document[key][1:]
            yield shortened(compact(document))


def pickles() -> Iterator[bytes]:
    for number, value in enumerate(VALUES):
        yield from (pickle.dumps({"a": value}, protocol) for protocol in (2, [0, 1, 4, 5][number % 4]))
    for path in paths("pytorch/*/module.pth", "pytorch/*/suspect.ckpt"):
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                yield from (archive.read(name) for name in archive.namelist() if name.endswith("/data.pkl"))
    yield pickle.dumps([None, True, -1, 300, 70_000, 2**70, 0.5, "é\n", (), (1, 2, 3, 4)], 0)
    yield b"\x80\x02](S'a\\x41\\n'\nU\x01bT\x01\0\0\0c(ia\nb\n(ca\nb\noN20(1\x8b\x01\0\0\0\xffe."


def pytorch_archives() -> Iterator[bytes]:
    view = record(a=tensor(storage(4), 1, [1, 2], [1, 2]))
    yield zip_form(plain({"a": 1}))
    yield zip_form(view, FOUR, byteorder=b"big")
    yield zip_form(view, FOUR, compression=zipfile.ZIP_DEFLATED)
    yield zipped({"a/version": b"3", "a/": b"", "a/data.pkl": b"}."})
    yield from files("pytorch/2.16/small.pt", "pytorch/1.6/*.jit")


def arrays() -> Iterator[bytes]:
    yield from files("numpy/*/*.npy")
    dtypes = ["?", ">i2", "f2", "c16", ">c8", "g", "U2", "S2", "V2", "M8[3s]", "m8[ms]", "O", "i1,f4"]
    for number, dtype in enumerate(dtypes):
        stream = io.BytesIO()
        array = np.zeros([(), (3,), (2, 2), (2, 1, 2)][number % 4], dtype, order="F")
        with warnings.catch_warnings(action="ignore"):
            np.lib.format.write_array(stream, array, version=(1 + number % 3, 0))
        yield stream.getvalue()


def array_archives() -> Iterator[bytes]:
    for number, array in enumerate(arrays()):
        yield zipped(
            {"a.npy": array, **({"b": b"x"} if number % 3 == 0 else {})}, zipfile.ZIP_DEFLATED * (number % 2)
        )
    # The sizes of this one stand in zip64 fields.
    entry = zipfile.ZipInfo("a.npy")
    content = next(arrays())
    entry.extra = struct.pack("<HHQQ", 1, 16, len(content), len(content))
    yield zipped({entry: content}).replace(struct.pack("<II", len(content), len(content)), b"\xff" * 8)


def safetensors_files() -> Iterator[bytes]:
    yield from (
        file for file in files("portable/*/*.safetensors", "shards/*/*.safetensors") if len(file) < 1000
    )
    yield from files("portable/v?/record*.safetensors")
    for metadata in ({}, {"format": "pt"}, {"modelkeep": "{}"}):
        arrays = {"a": ("F16", [1, 2], [0, 4]), "é\n": ("BOOL", [], [4, 5]), "c": ("F4", [2], [5, 6])}
        header = {
            name: dict(zip(("dtype", "shape", "data_offsets"), entry, strict=True))
            for name, entry in arrays.items()
        }
        text = compact({"__metadata__": metadata, **header})
        yield struct.pack("<Q", len(text)) + text + bytes(6)


def forgeries() -> Iterator[bytes]:
    models = (
        "portable/*/*.safetensors",
        "xgboost/3.4.1/*.ubj",
        "lightgbm/4.7.0/*.txt",
        "catboost/1.2.10/*.cbm",
    )
    return (titled(path, b"") for path in paths(*models))


SEEDS = {
    "xgboost_binary": lambda: files("xgboost/*/*.model", "xgboost/*/*.deprecated", "xgboost/1.*/*.snapshot"),
    "xgboost_json": lambda: [
        shortened(compact(json.loads(file))) for file in files("xgboost/*/binary_logistic.json")
    ],
    "xgboost_ubjson": lambda: files("xgboost/*/*.ubj", "xgboost/3.*/*.snapshot"),
    "lightgbm": lightgbm_models,
    "catboost_cbm": lambda: files("catboost/*/*.cbm"),
    "catboost_json": catboost_documents,
    "pickle": pickles,
    "pytorch_zip": pytorch_archives,
    "pytorch_legacy": lambda: [legacy_form(storage(4), FOUR), *files("pytorch/1.0/module.pth")],
    "npy": arrays,
    "npz": array_archives,
    "safetensors": safetensors_files,
    "shard_index": lambda: texts(INDEXES) + [compact(json.loads(file)) for file in files("shards/*/*.json")],
    "rclib": lambda: files("rclib/*/*.rclib"),
    "grx": lambda: files("grx/*/*.grx"),
    "rustyml": lambda: files("rustyml/*/*.bin", "rustyml_odd/*.bin"),
    "rustyml_types": rustyml_types,
    "rustyml_json": lambda: [
        shortened(compact(json.loads(file))) for file in files("rustyml_old/*/*-*.json")
    ],
    "rustyml_network": lambda: files("rustyml_network/*/*.bin", "rustyml_old/0.13/*.bin"),
    "sidecar": lambda: texts(["rustyml-0.14", " rustyml-0.17.0 schema\r\n", "rustyml-0.13/ a b"]),
    "architecture": architectures,
    "fields": forgeries,
    "csv": lambda: texts(TABLES),
    "csv_pipe": lambda: texts(table[: PLANS["csv_pipe"].longest] for table in TABLES),
    "json_lines": lambda: texts(lines + " " * spaces for lines in JSON_LINES for spaces in range(4)),
    "arrow": lambda: [
        bytes([wish, 0, layout, layout, 4 * wish, 5, 1, *range(1, 40)])
        for layout in range(28)
        for wish in range(6)
    ],
    "time": lambda: texts(TIMES),
    "token_pattern": lambda: texts(f"{pattern}\nab a'b bba" for pattern in PATTERNS),
    "documents": lambda: texts(TABLES),
}


def seeds_of(target: str) -> list[bytes]:
    return [*SEEDS[target](), *files(f"fuzz/{target}/*.input")]
