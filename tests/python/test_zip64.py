"""Damage to zip64's wide fields, in which any archive over 4 GiB keeps its sizes and offsets."""

import io
import zipfile

import modelkeep
import numpy as np

ARRAYS = {"first": np.arange(300.0), "small": np.ones(1, "i1"), "last": np.arange(500, dtype="u2")}


def test_damage_to_the_directory_is_refused_or_harmless(monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 0)
    file = io.BytesIO()
    np.savez(file, **ARRAYS)
    whole = file.getvalue()
    assert modelkeep.diff(modelkeep.loads(whole), ARRAYS) == []
    for at in range(whole.index(b"PK\1\2"), whole.index(b"PK\6\6")):
        try:
            model = modelkeep.loads(whole[:at] + bytes([whole[at] ^ 0x81]) + whole[at + 1 :])
        except (modelkeep.CorruptFile, modelkeep.UnsupportedFormat):
            continue
        assert modelkeep.diff(model, ARRAYS) == [], at
