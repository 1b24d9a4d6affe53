"""Builds an outside project against each way of taking the C++ library, and runs the main job with it."""

import re
import shutil
import subprocess

import pytest

pytestmark = pytest.mark.slow


def run(*command):
    return subprocess.run(
        [str(part) for part in command], stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def configure_and_build(source, folder, *settings):
    run("cmake", "-S", source, "-B", folder, "-G", "Ninja", *settings)
    run("cmake", "--build", folder)


def forecast_with_consumer(root, folder, setting):
    project = shutil.copytree(root / "tests/install/consumer", folder / "consumer")
    shutil.copy(root / "examples/forecast.cpp", project)
    configure_and_build(project, project / "build", setting)
    data = root / "examples/data"
    output = run(
        project / "build/forecast", data / "waves.rclib", data / "waves.csv", folder / "copy.safetensors"
    )
    return float(output.split()[-1])


@pytest.fixture(scope="module")
def rclib_forecast(root):
    import pandas
    import rclib

    levels = pandas.read_csv(root / "examples/data/waves.csv")[["level"]].to_numpy()
    return pytest.approx(rclib.ESN.load(root / "examples/data/waves.rclib").predict(levels)[-1, 0], rel=1e-5)


def assert_exports_only_public_symbols(library, headers):
    public = set(re.findall(r"\w+", "".join(path.read_text() for path in headers.rglob("*.h"))))
    symbols = run("nm", "-DC", "--defined-only", "--format=just-symbols", library).splitlines()
    assert len(symbols) > 100
    for symbol in symbols:
        name = re.match(r"(?:(?:typeinfo|typeinfo name|vtable) for |\w+ )?modelkeep::([\w:]+)", symbol)
        assert name, symbol
        assert set(name[1].split("::")) - {""} <= public, symbol


def test_find_package_static_and_shared(root, source, tmp_path, rclib_forecast):
    prefixes = {shared: tmp_path / f"shared-{shared}" for shared in ("OFF", "ON")}
    for shared, prefix in prefixes.items():
        configure_and_build(source, source / "build", f"-DBUILD_SHARED_LIBS={shared}")
        run("cmake", "--install", source / "build", "--prefix", prefix)
    shutil.rmtree(source)

    for prefix in prefixes.values():
        assert forecast_with_consumer(root, prefix, f"-DCMAKE_PREFIX_PATH={prefix}") == rclib_forecast
        assert "esn" in run(prefix / "bin/modelkeep", "inspect", prefix / "copy.safetensors")
    assert_exports_only_public_symbols(
        next(prefixes["ON"].rglob("libmodelkeep.so")), prefixes["ON"] / "include"
    )


def test_add_subdirectory(root, tmp_path, rclib_forecast):
    assert forecast_with_consumer(root, tmp_path, f"-DMODELKEEP_SOURCE={root}") == rclib_forecast
