"""Has RustyML write files that are easy to misread into a new folder: freeze_rustyml_odd.py FOLDER"""

import sys
from pathlib import Path

import rustyml_crate

POINTS = [[0.0, 1.0], [4.0, 0.5], [8.0, 2.0], [0.5, 0.0], [4.5, 2.0], [8.5, 0.25]]
TREE = {"algorithm": "CART", "is_classifier": True}
FAILED_FITS = {
    "LDA-too-many-components": ("LDA", {"n_components": 5}, [0, 1, 2] * 2),
    "DecisionTree-bad-labels": ("DecisionTree", TREE, [0.5, 1.0, -2.0] * 2),
}
OPTION_LABELS = {
    "KNN-option-small": ("KNN:Option<u8>", [1, None, 7]),
    "KNN-option-letters": ("KNN:Option<u8>", [65, None, 66]),
    "KNN-option-wide": ("KNN:Option<i64>", [-300, None, 2]),
}


def freeze(folder: Path) -> None:
    folder.mkdir(parents=True)
    for release in ("0.13", "0.17"):
        for name, (type_name, settings, labels) in FAILED_FITS.items():
            job = {"release": release, "type": type_name, "settings": settings, "x": POINTS, "y": labels}
            rustyml_crate.run(job | {"fit_fails": True, "path": folder / f"{name}-{release}.bin"})
    for name, (type_name, labels) in OPTION_LABELS.items():
        job = {"release": "0.14", "type": type_name, "settings": {"k": 1}, "x": POINTS, "y": labels * 2}
        result = rustyml_crate.run(job | {"rows": POINTS[:3], "path": folder / f"{name}.bin"})
        assert result["answers"]["predict"] == labels


if __name__ == "__main__":
    freeze(Path(sys.argv[1]))
