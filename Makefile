# A thin front over the CMake presets. Each target installs what it lacks, and says so first.
.PHONY: all demo test lint format sanitize races interop releases installs aarch64 conda-forge wheel bench fuzz clean develop crate clang

LLVM := 22
LIBRARIES := libhwy-dev libeigen3-dev libxxhash-dev libsimdjson-dev libfmt-dev libminizip-dev zlib1g-dev \
	libdeflate-dev libutf8proc-dev libpcre2-dev libcli11-dev libgmock-dev
BUILD_PACKAGES := g++ cmake ninja-build pkg-config $(LIBRARIES)
# Only glibc is pinned, to the wheel's, so that the two builds can share compiled files.
CONDA_PACKAGES := gxx_linux-64 sysroot_linux-64=2.17 cmake ninja pkg-config libhwy eigen xxhash simdjson fmt \
	minizip zlib libdeflate libutf8proc pcre2 cli11 gtest gmock
IN_CONDA := micromamba run -p $(CURDIR)/build/conda-forge/environment
JOBS := $(shell nproc)
VENV := $(CURDIR)/.venv
PYTHON := PYTHONPATH=$(CURDIR)/build/python:$(CURDIR)/tests/interop $(VENV)/bin/python
# The tests of the import also run on the oldest scikit-learn that it takes.
OLDEST_VENV := $(CURDIR)/build/venv-oldest
IMPORT_TESTS = $(wildcard tests/python/test_sklearn_*.py) tests/python/test_differential.py
CPP_FILES = $(shell find include src c cli python examples bench tests -name '*.[ch]' -o -name '*.cpp')
FUZZ_INPUTS := 1000000

all:
	@scripts/need-packages $(BUILD_PACKAGES)
	@test -f build/build.ninja || cmake --preset release
	cmake --build build -j $(JOBS) --target modelkeep_command modelkeep_c

demo: all
	build/modelkeep inspect examples/data/waves.rclib
	build/modelkeep convert examples/data/waves.rclib build/waves.safetensors
	build/modelkeep verify examples/data/waves.rclib build/waves.safetensors
	build/modelkeep predict build/waves.safetensors examples/data/waves.csv --columns level --steps 5

test: develop
	@command -v chromium >/dev/null || scripts/need-packages chromium fonts-dejavu-core
	@command -v node >/dev/null || scripts/need-packages nodejs
	cmake --build build -j $(JOBS) --target modelkeep_command modelkeep_python examples interop tests
	ctest --test-dir build -j $(JOBS) --output-on-failure
	$(PYTHON) -m pytest -q -m "not rust and not slow"

lint: develop
	@scripts/need-packages clang-format-$(LLVM) clang-tidy-$(LLVM)
	@clang-format-$(LLVM) --dry-run --Werror $(CPP_FILES)
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m ruff check .
	$(PYTHON) -m mypy
	$(PYTHON) scripts/check_includes.py
	$(PYTHON) scripts/tidy.py clang-tidy-$(LLVM) build

format: $(VENV)/tests.installed
	@scripts/need-packages clang-format-$(LLVM)
	@clang-format-$(LLVM) -i $(CPP_FILES)
	$(PYTHON) -m ruff format .

# The C++ tests under AddressSanitizer and UndefinedBehaviorSanitizer.
sanitize: clang
	cmake --preset sanitize -DCMAKE_CXX_COMPILER=clang++-$(LLVM)
	cmake --build build-sanitize -j $(JOBS) --target tests
	ctest --test-dir build-sanitize -j $(JOBS) --output-on-failure

# The tests that share models between threads, under ThreadSanitizer.
races: clang
	cmake --preset races -DCMAKE_CXX_COMPILER=clang++-$(LLVM)
	cmake --build build-races -j $(JOBS) --target test_threads
	build-races/test_threads

fuzz: clang $(VENV)/tests.installed
	cmake --preset fuzz -DCMAKE_CXX_COMPILER=clang++-$(LLVM)
	cmake --build build-fuzz -j $(JOBS) --target fuzzer
	PYTHONPATH=tests/python $(VENV)/bin/python tests/fuzz/run.py --inputs $(FUZZ_INPUTS) --llvm $(LLVM) build-fuzz $(FUZZ_TARGETS)

interop: develop crate $(VENV)/tests/interop.installed $(OLDEST_VENV)/installed build/seaweedfs/bin/weed
	cmake --build build -j $(JOBS) --target modelkeep_command modelkeep_python examples interop test_api
	build/test_api --gtest_also_run_disabled_tests --gtest_filter='Load.*'
	$(PYTHON) -m pytest -q tests/interop
	PYTHONPATH=$(CURDIR)/build/python $(OLDEST_VENV)/bin/python -m pytest -q $(IMPORT_TESTS)

# The last release beside today's code: its programs, its tests and its files.
releases: develop
	cmake --build build -j $(JOBS)
	$(PYTHON) -m pytest -q tests/releases

# These compile the library many times over, so they share a cache.
installs aarch64 conda-forge wheel: export CMAKE_CXX_COMPILER_LAUNCHER := ccache
installs aarch64 conda-forge wheel: export CCACHE_BASEDIR := $(CURDIR)
installs aarch64 conda-forge wheel: export CMAKE_BUILD_PARALLEL_LEVEL := $(JOBS)

# ONLY=word runs the tests that have the word in their name.
installs: develop languages $(VENV)/tests/install.installed
	@scripts/need-packages ccache
	cmake --build build --target modelkeep_command modelkeep_python modelkeep_c
	$(PYTHON) -m pytest -q tests/install -k "$(ONLY)"

aarch64:
	@scripts/need-packages cmake ninja-build pkg-config ccache locales g++-aarch64-linux-gnu qemu-user
	@scripts/arm64-libraries build/aarch64 $(LIBRARIES)
	cmake --preset aarch64
	cmake --build build/aarch64/build --target modelkeep_command tests
	ctest --test-dir build/aarch64/build -j $(JOBS) --output-on-failure

conda-forge:
	@scripts/need-packages ccache locales
	@scripts/conda-environment build/conda-forge/environment $(CONDA_PACKAGES)
	$(IN_CONDA) cmake --preset conda-forge
	$(IN_CONDA) cmake --build build/conda-forge/build --target modelkeep_command tests
	$(IN_CONDA) ctest --test-dir build/conda-forge/build -j $(JOBS) --output-on-failure

wheel:
	@scripts/need-packages ccache python3 libhwy-dev libminizip-dev
	python3 scripts/build_wheels.py

# The OpenBLAS variables would hold the peers to a slower kernel than the CPU allows.
bench: develop crate $(VENV)/bench.installed
	@command -v node >/dev/null || scripts/need-packages nodejs
	cmake --build build -j $(JOBS) --target modelkeep_command modelkeep_python benchmarks interop
	set -e; unset OPENBLAS_CORETYPE OPENBLAS_L2_SIZE; for script in bench/run_*.py; do $(PYTHON) $$script; done

clean:
	rm -rf build build-sanitize build-races build-fuzz

develop: $(VENV)/tests.installed
	@scripts/need-packages $(BUILD_PACKAGES) time locales
	cmake --preset release -DMODELKEEP_PYTHON=ON -DPython_EXECUTABLE=$(VENV)/bin/python

clang:
	@scripts/need-packages $(BUILD_PACKAGES) clang-$(LLVM) libclang-rt-$(LLVM)-dev llvm-$(LLVM)

crate:
	@command -v cargo >/dev/null || { echo "This needs Rust 1.89 or later: see https://rustup.rs" >&2; exit 1; }
	cargo build --release --locked --manifest-path tests/interop/rustyml/Cargo.toml
	cargo build --locked --manifest-path tests/interop/rustyml_old/Cargo.toml

# For the examples of the C API, and for Spark.
.PHONY: languages
languages:
	@command -v go >/dev/null || { echo "This needs Go 1.21 or later: see https://go.dev/dl" >&2; exit 1; }
	@command -v rustc >/dev/null || { echo "This needs Rust 1.89 or later: see https://rustup.rs" >&2; exit 1; }
	@command -v java >/dev/null || scripts/need-packages default-jre-headless

# The S3 server of the tests of object stores.
build/seaweedfs/bin/weed:
	@command -v micromamba >/dev/null || { echo "This needs micromamba: see https://mamba.readthedocs.io" >&2; exit 1; }
	@echo "Installing SeaweedFS from conda-forge into build/seaweedfs"
	@micromamba create -q -y -p $(CURDIR)/build/seaweedfs -c conda-forge seaweedfs=4.18

$(OLDEST_VENV)/installed: tests/interop/oldest-requirements.txt
	@echo "Installing $< into build/venv-oldest"
	@python3 -m venv $(OLDEST_VENV)
	@$(OLDEST_VENV)/bin/pip install -q -r $<
	@touch $@

$(VENV)/%.installed: %/requirements.txt
	@scripts/need-packages python3-venv python3-dev
	@echo "Installing $< into .venv"
	@test -d $(VENV) || python3 -m venv $(VENV)
	@$(VENV)/bin/pip install -q -r $<
	@mkdir -p $(@D) && touch $@
