"""What programs that are already built need of libmodelkeep_c. abi.c lists it."""

import re
import subprocess
from pathlib import Path

import pytest

ABI = Path(__file__).with_name("abi.c")
STRICT = ["-pedantic-errors", "-Wall", "-Wextra", "-Wconversion", "-Wundef", "-Werror"]


def output_of(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


@pytest.mark.parametrize("compiler", ["cc -std=c99 -Wstrict-prototypes", "c++ -x c++ -std=c++11"])
def test_the_header_keeps_its_values_layouts_and_signatures(compiler, root, build, tmp_path):
    library = [f"-I{root}/include", f"-L{build}", f"-Wl,-rpath,{build}", "-lmodelkeep_c"]
    output_of(*compiler.split(), *STRICT, ABI, *library, "-o", tmp_path / "abi")
    output_of(tmp_path / "abi")


def test_the_library_exports_the_functions_of_the_header_and_nothing_else(root, build):
    pinned = set(re.findall(r"^FUNCTION\([^,]+,\s+(\w+)", ABI.read_text(), re.MULTILINE))
    assert pinned == set(re.findall(r"(modelkeep_\w+)\(", (root / "include/modelkeep/c.h").read_text()))
    exported = output_of("nm", "-D", "--defined-only", "--format=just-symbols", build / "libmodelkeep_c.so")
    assert set(exported.split()) - {"MODELKEEP_1"} == {f"{name}@@MODELKEEP_1" for name in pinned}


def test_the_soname_stays_and_the_library_is_never_unloaded(build):
    entries = output_of("readelf", "--dynamic", build / "libmodelkeep_c.so")
    assert "[libmodelkeep_c.so.1]" in entries
    assert "NODELETE" in entries


def test_every_constant_and_member_of_the_header_is_pinned(root):
    header = re.sub(r"/\*.*?\*/", "", (root / "include/modelkeep/c.h").read_text(), flags=re.DOTALL)
    names = [f"{name} ==" for name in re.findall(r"(MODELKEEP_\w+) =", header)]
    for struct, members in re.findall(r"typedef struct (\w+) \{(.*?)\}", header, re.DOTALL):
        names += [f"AT({struct}, {member}," for member in re.findall(r"(\w+);", members)]
    assert len(names) > 40
    assert [name for name in names if name not in ABI.read_text()] == []
