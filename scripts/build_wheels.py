"""Builds the manylinux wheels into dist/. Run it as `make wheel`.

conda-forge supplies a current compiler that links to an old glibc, and libraries built the same way.
auditwheel then copies those libraries into each wheel, and refuses if anything needs a later system than
PLATFORM. Everything else that this makes stays in build/wheel, so a second run compiles only what changed.
"""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "build/wheel"
ENVIRONMENT = WORK / "environment"
FROM_DEBIAN = WORK / "debian"
DEBIAN_LIBRARIES = FROM_DEBIAN / "lib/x86_64-linux-gnu"

# Dividing 128-bit integers needs the runtime of GCC 7, which earlier platforms lack.
PLATFORM = "manylinux_2_27_x86_64"
# Each Python that builds a wheel, with its settings. nanobind reaches the stable ABI from 3.12, so the
# second wheel serves every later Python too.
PYTHONS = {"3.11": [], "3.12": ["-Cwheel.py-api=cp312"]}
# The packages of conda-forge whose code ends up in a wheel, and whose terms are in the usual place.
CARRIED = ["cli11", "eigen", "fmt", "libdeflate", "libutf8proc", "simdjson", "xxhash"]


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True)


def install_environment() -> None:
    lines = (ROOT / "scripts/wheel-packages.txt").read_text().splitlines()
    packages = [line for line in lines if line and not line.startswith("#")]
    run(ROOT / "scripts/conda-environment", ENVIRONMENT, *packages)


def install_python(version: str) -> Path:
    """Returns the folder of this Python's programs."""
    folder = WORK / f"python-{version}"
    run(ROOT / "scripts/conda-environment", folder, f"python={version}", "pip")
    requirements = ROOT / "scripts/wheel-requirements.txt"
    run(folder / "bin/python", "-m", "pip", "install", "-q", "--root-user-action=ignore", "-r", requirements)
    return folder / "bin"


def copy_debian_libraries() -> None:
    """Takes two libraries from Debian, into a folder that keeps the rest of /usr out of the build's reach.

    conda-forge's minizip would bring OpenSSL and four more libraries along, and its Highway needs the
    runtime of GCC 12, which would rule out RHEL 8 and 9.
    """
    system = Path("/usr/lib/x86_64-linux-gnu")
    for name in ("hwy", "minizip"):
        shutil.copytree(f"/usr/include/{name}", FROM_DEBIAN / "include" / name, dirs_exist_ok=True)
    shutil.copytree(system / "cmake/hwy", DEBIAN_LIBRARIES / "cmake/hwy", dirs_exist_ok=True)
    for library in [*system.glob("libhwy*.so*"), system / "libminizip.a"]:
        shutil.copy2(library, DEBIAN_LIBRARIES)
    (DEBIAN_LIBRARIES / "minizip.pc").write_text(
        "Name: minizip\nDescription: minizip\nVersion: 1\n"
        f"Cflags: -I{FROM_DEBIAN}/include\nLibs: -L{DEBIAN_LIBRARIES} -lminizip\n"
    )


def compile_wheel(version: str, tools: Path, scratch: Path) -> Path:
    settings = [
        *PYTHONS[version],
        f"-Cbuild-dir={WORK}/build-{version}",
        "-Ccmake.define.CMAKE_COMPILE_WARNING_AS_ERROR=ON",
        "-Ccmake.define.MODELKEEP_BUNDLE=OFF",
        f"-Ccmake.define.hwy_DIR={DEBIAN_LIBRARIES}/cmake/hwy",
    ]
    # Our own code needs a later C++ runtime than the platform has, so it carries one. There is no search
    # path, so that auditwheel looks for libraries only where it is told to.
    link_flags = (
        f"-static-libstdc++ -Wl,--as-needed,--gc-sections,-z,relro,-z,now,-rpath-link,{ENVIRONMENT}/lib"
    )
    variables = [f"LDFLAGS={link_flags}", f"PKG_CONFIG_PATH={DEBIAN_LIBRARIES}"]
    build = [tools / "python", "-m", "pip", "wheel", "-v", "--no-deps", "--no-build-isolation", *settings]
    run("micromamba", "run", "-p", ENVIRONMENT, "env", *variables, *build, "-w", scratch / "plain", ROOT)
    return next(scratch.glob("plain/*.whl"))


def repair(wheel: Path, tools: Path, scratch: Path) -> Path:
    """Returns the folder of the unpacked result."""
    variables = [
        f"PATH={tools}:{os.environ['PATH']}",
        f"AUDITWHEEL_LD_LIBRARY_PATH={DEBIAN_LIBRARIES}:{ENVIRONMENT}/lib",
    ]
    options = ["--plat", PLATFORM, "--only-plat", "--strip", "-z", "0", "-w", scratch / "repaired"]
    run("env", *variables, tools / "auditwheel", "repair", *options, wheel)
    run(tools / "wheel", "unpack", "-d", scratch / "unpacked", *scratch.glob("repaired/*.whl"))
    return next(scratch.glob("unpacked/*"))


def restore_native_command(contents: Path, tools: Path) -> None:
    """auditwheel puts a Python script in the command's place, which would start Python for every call.

    The way from the scripts folder to the package differs between installs, so the command gets its own
    copies of the libraries. Its first search path holds once it is installed, the second inside the wheel.
    """
    data = next(contents.glob("*.data"))
    command = (contents / "modelkeep.scripts/modelkeep").replace(data / "scripts/modelkeep")
    (contents / "modelkeep.scripts").rmdir()
    shutil.copytree(contents / "modelkeep.libs", data / "data/lib/modelkeep")
    search_path = "$ORIGIN/../lib/modelkeep:$ORIGIN/../data/lib/modelkeep"
    run(tools / "patchelf", "--force-rpath", "--set-rpath", search_path, command)


def add_licences(contents: Path) -> None:
    terms = {
        "gcc-runtime": ENVIRONMENT / "share/licenses/gcc/RUNTIME.LIBRARY.EXCEPTION",
        "gpl-3": Path("/usr/share/common-licenses/GPL-3"),
        "hwy": Path("/usr/share/doc/libhwy-dev/copyright"),
        "apache-2.0": Path("/usr/share/common-licenses/Apache-2.0"),
        "minizip": Path("/usr/share/doc/libminizip-dev/copyright"),
        "pcre2": ENVIRONMENT / "share/doc/pcre2/LICENCE.md",
    }
    for name in CARRIED:
        (record,) = ENVIRONMENT.glob(f"conda-meta/{name}-[0-9]*.json")
        package = Path(json.loads(record.read_text())["extracted_package_dir"])
        (terms[name.removeprefix("lib")],) = package.glob("info/licenses/*")
    for name, source in terms.items():
        shutil.copyfile(source, next(contents.glob("*.dist-info")) / f"licenses/{name}.txt")


def main() -> None:
    install_environment()
    copy_debian_libraries()
    (ROOT / "dist").mkdir(exist_ok=True)
    for version in PYTHONS:
        tools = install_python(version)
        with tempfile.TemporaryDirectory() as folder:
            scratch = Path(folder)
            contents = repair(compile_wheel(version, tools, scratch), tools, scratch)
            restore_native_command(contents, tools)
            add_licences(contents)
            run(tools / "wheel", "pack", "-d", ROOT / "dist", contents)


if __name__ == "__main__":
    main()
