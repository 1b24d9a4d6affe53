"""For each fuzz target, the source files that are its own and how much it is given."""

import re
from pathlib import Path
from typing import NamedTuple

SOURCES = Path(__file__).resolve().parents[2] / "src"


class Plan(NamedTuple):
    # Patterns under src, without the extension. Those after a minus are left out: writers, and other parsers.
    files: str
    # The most bytes in an input. A longer seed serves only the stage that runs.
    longest: int
    # The inputs of each stage, for each 1,000,000 that are asked for.
    parsed: int = 1_000_000
    run: int = 5_000

    def sources(self) -> list[Path]:
        found: set[Path] = set()
        for pattern in self.files.split():
            matches = set(SOURCES.glob(f"{pattern.lstrip('-')}.cpp"))
            if not matches:
                raise FileNotFoundError(pattern)
            found = found - matches if pattern.startswith("-") else found | matches
        return sorted(found)

    def words(self) -> list[str]:
        """The dictionary: each string without spaces in the target's source files."""
        code = "".join(re.sub(r"(?m)^#include.*", "", path.read_text()) for path in self.sources())
        return sorted(set(re.findall(r'"([\w:./<>|+-]{2,40})"', code, re.ASCII)))


XGBOOST = "formats/xgboost/to_model formats/xgboost/objectives"
XGBOOST_DOCUMENT = f"{XGBOOST} formats/xgboost/document formats/xgboost/wrapper"
CATBOOST = "formats/catboost/*"
RUSTYML = "formats/rustyml/* -formats/rustyml/sidecar* -formats/rustyml/write_model"
ZIP = "io/zip_archive io/file_part"

PLANS = {
    "xgboost_binary": Plan(f"{XGBOOST} formats/xgboost/old_binary", 2048),
    "xgboost_json": Plan(f"{XGBOOST_DOCUMENT} io/json_document*", 2560),
    "xgboost_ubjson": Plan(f"{XGBOOST_DOCUMENT} formats/xgboost/ubjson", 3072),
    "lightgbm": Plan("formats/lightgbm/*", 3072),
    "catboost_cbm": Plan(f"{CATBOOST} -formats/catboost/json_reader", 3072),
    "catboost_json": Plan(f"{CATBOOST} -formats/catboost/cbm_reader -formats/catboost/flat_buffer", 3072),
    "pickle": Plan(
        "formats/pickle/* formats/pytorch/* formats/numpy/pickled_arrays -formats/pytorch/*_form*", 1024
    ),
    "pytorch_zip": Plan(f"formats/pytorch/zip_form {ZIP}", 2048),
    "pytorch_legacy": Plan("formats/pytorch/legacy_form formats/pytorch/storages", 1024),
    "npy": Plan("formats/numpy/header formats/numpy/array_type", 512),
    "npz": Plan(f"formats/numpy/numpy_format {ZIP}", 1024),
    "safetensors": Plan(
        " ".join(
            f"formats/safetensors/{name}" for name in ("header", "description", "reader", "recovery", "data")
        ),
        2304,
    ),
    "shard_index": Plan("formats/shards/index formats/shards/shard_name", 1024, run=2_000),
    "rclib": Plan("formats/rclib/reader models/reservoir/validate*", 1280),
    "grx": Plan("formats/grx/reader", 640),
    # The format tries every type on its bytes, and most fail at once. So each type is also read by itself.
    "rustyml": Plan("formats/rustyml/recognition", 512, run=2_000),
    "rustyml_types": Plan(
        f"{RUSTYML} -formats/rustyml/recognition -formats/rustyml/rustyml_format", 768, run=0
    ),
    "rustyml_json": Plan("formats/rustyml_json/*", 1536),
    "rustyml_network": Plan("formats/rustyml_network/*", 768),
    "sidecar": Plan("formats/rustyml/sidecar_text", 64, run=2_000),
    "architecture": Plan(
        "models/network/architecture models/network/layers/* models/network/dialects/*", 768
    ),
    "fields": Plan(
        "models/**/* -models/reservoir/* -models/linear/fit -models/linear/least_squares", 128, 0, 100_000
    ),
    "csv": Plan("io/csv/* -io/csv/writer -io/csv/early_reading -io/csv/recording", 256),
    "csv_pipe": Plan("io/csv/early_reading io/csv/recording", 96, run=0),
    "json_lines": Plan("io/json_lines/*", 192, run=0),
    "arrow": Plan("io/arrow/*", 256, run=0),
    "time": Plan("core/times", 48, run=0),
    "token_pattern": Plan("models/text/token_pattern", 64, run=0),
    "documents": Plan("models/text/* -models/text/token_pattern", 96),
}
