"""What a user does with a new install. It ends by printing the files that it has mapped."""

import io
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import modelkeep
import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def command(*arguments):
    program = Path(sys.executable).with_name("modelkeep")
    return subprocess.run([program, *arguments], capture_output=True, text=True, check=False)


random = np.random.default_rng(0)
rows = pd.DataFrame(
    {
        "age": random.integers(18, 90, 400).astype(float),
        "city": random.choice(["Oslo", "Málaga", "京都"], 400),
        "remark": [" ".join(random.choice(["Très", "late", "GOOD", "naïve"], 3)) for _ in range(400)],
    }
)
labels = np.where((rows["age"] > 50) ^ rows["remark"].str.contains("Très"), "stays", "leaves")
rows.loc[::17, "age"] = np.nan
columns = make_column_transformer(
    (StandardScaler(), ["age"]),
    (OneHotEncoder(), ["city"]),
    (TfidfVectorizer(strip_accents="unicode", token_pattern=r"[^\W\d]{2,}"), "remark"),
    sparse_threshold=0,
)
pipeline = make_pipeline(columns, HistGradientBoostingClassifier(max_iter=10)).fit(rows, labels)

modelkeep.save(modelkeep.from_sklearn(pipeline, sample=rows[:200]), "churn.safetensors")
modelkeep.verify("churn.safetensors")
model = modelkeep.load("churn.safetensors")
np.testing.assert_allclose(model.predict_proba(rows), pipeline.predict_proba(rows), rtol=1e-12)

rows.to_csv("rows.csv", index=False)
assert command("verify", "churn.safetensors").returncode == 0
printed = pd.read_csv(io.StringIO(command("predict", "churn.safetensors", "rows.csv").stdout))
assert printed["prediction"].tolist() == pipeline.predict(rows).tolist()

# A compressed archive takes minizip, zlib and libdeflate.
weights = random.normal(size=(300, 300))
np.savez_compressed("weights.npz", weights=weights)
assert zipfile.ZipFile("weights.npz").infolist()[0].compress_type == zipfile.ZIP_DEFLATED
assert np.array_equal(modelkeep.load("weights.npz")["weights"], weights)

# An error has to cross the C++ runtime that the wheel carries.
damaged = bytearray(Path("churn.safetensors").read_bytes())
damaged[-1] ^= 1
Path("damaged.safetensors").write_bytes(damaged)
assert "checksum" in command("predict", "damaged.safetensors", "rows.csv").stderr
try:
    modelkeep.load("damaged.safetensors")
except modelkeep.CorruptFile:
    print(json.dumps(Path("/proc/self/maps").read_text()))
