"""Fails if an include points the wrong way between layers, or a public header needs a private one."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# The layers of src/ that each folder may include.
MAY_INCLUDE = {
    "include": set(),
    "src/core": {"core"},
    "src/io": {"core", "io"},
    "src/kernels": {"core", "kernels"},
    "src/models": {"core", "io", "kernels", "models"},
    "src/formats": {"core", "io", "kernels", "models", "formats"},
    "src/api": {"core", "io", "kernels", "models", "formats", "api"},
    "c": set(),
    "cli": set(),
    "python": set(),
    "examples": set[str](),
}
LAYERS = MAY_INCLUDE["src/api"]
INCLUDE = re.compile(r'^\s*#\s*include\s*([<"])([^>"]+)[>"]', re.MULTILINE)


def objection(folder: str, header: str, angled: bool) -> str | None:
    top = header.split("/")[0]
    if top == ".." or (top in LAYERS and top not in MAY_INCLUDE[folder]):
        return f"{folder} may not depend on {top}"
    if top == "hwy" and folder != "src/kernels":
        return "SIMD code belongs in src/kernels"
    is_standard = angled and re.fullmatch(r"[a-z_]+|std(def|int)\.h", header)
    if folder == "include" and top != "modelkeep" and not is_standard:
        return "public headers include only the standard library and each other"
    return None


def violations(root: Path) -> Iterator[str]:
    for folder in MAY_INCLUDE:
        for path in sorted((root / folder).rglob("*")):
            if path.suffix not in {".h", ".c", ".cpp"}:
                continue
            for bracket, header in INCLUDE.findall(path.read_text(encoding="utf-8")):
                if reason := objection(folder, header, bracket == "<"):
                    yield f"{path.relative_to(root)}: includes {header}, but {reason}"


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT)) or None)
