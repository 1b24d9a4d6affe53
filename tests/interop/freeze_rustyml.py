"""Has RustyML write the fixtures of one release into a new folder: freeze_rustyml.py RELEASE FOLDER"""

import json
import sys
from pathlib import Path

import rustyml_cases
import rustyml_crate


def freeze(release: str, folder: Path) -> None:
    folder.mkdir(parents=True)
    cases = []
    for name in rustyml_cases.types_of(release):
        for number, job in enumerate(rustyml_cases.every_variant(release, name)):
            path = folder / f"{name}-{number}.bin"
            answers = rustyml_crate.run(job | {"path": path})["answers"]
            described = {key: job[key] for key in ("type", "settings", "rows", "targets") if key in job}
            cases.append({"file": path.name, **described, "answers": answers})
            if number < 3:
                path = folder / f"{name}-{number}-unfitted.bin"
                unfitted = {"type": job["type"], "settings": job["settings"]}
                rustyml_crate.run(unfitted | {"release": release, "path": path})
                cases.append({"file": path.name, **unfitted})
    lines = ",\n".join(json.dumps(case, separators=(",", ":"), ensure_ascii=False) for case in cases)
    (folder / "cases.json").write_text(f"[\n{lines}\n]\n", encoding="utf-8")


if __name__ == "__main__":
    freeze(sys.argv[1], Path(sys.argv[2]))
