"""Make up the demo's table, two tides and some noise, and have the real rclib learn to forecast it."""

import datetime
from pathlib import Path

import numpy as np
from rclib import ESN, readouts, reservoirs

DATA = Path(__file__).resolve().parents[3] / "examples" / "data"
TRAINING_DAYS = 1532
TABLE_DAYS = 365


def main() -> None:
    days = np.arange(TRAINING_DAYS + TABLE_DAYS)
    level = 0.8 * np.sin(2 * np.pi * days / 14.8) + 0.3 * np.sin(2 * np.pi * days / 27.6)
    level = np.round(level + np.random.default_rng(1).normal(0, 0.01, len(days)), 3)[:, None]

    model = ESN()
    model.add_reservoir(reservoirs.RandomSparse(60, 0.8, 0.1, 0.8, 0.3, include_bias=True, seed=1))
    model.set_readout(readouts.Ridge(1e-1, include_bias=True))
    model.fit(level[:TRAINING_DAYS], level[1 : TRAINING_DAYS + 1])
    model.save(DATA / "waves.rclib")

    first = datetime.date(2025, 1, 1)
    rows = [
        f"{first + datetime.timedelta(day)},{value:.3f}" for day, value in enumerate(level[TRAINING_DAYS:, 0])
    ]
    (DATA / "waves.csv").write_text("\n".join(["date,level", *rows]) + "\n")


if __name__ == "__main__":
    main()
