# The everyday commands. CMakeLists.txt describes the build itself.
#
#   make               build/silt
#   make demo          play examples/demo.sql
#   make install       the program, its manual page and the library; PREFIX=/usr/local
#   make wheel         a Python wheel in dist/, tried in a clean environment
#   make test          all the tests
#   make quick         those that take under a minute
#   make test-threads  those that use threads, under ThreadSanitizer
#   make test-stores   those in MinIO, Azurite and a mock of GCS; needs micromamba and npm
#   make simulate      100,000 runs of racing writers under faults, and every single failure
#   make kills         1,000 kills of a writer
#   make fuzz          libFuzzer on each parser; FUZZ_SECONDS=600 FUZZ_TARGETS='sql log …'
#   make coverage      the share of the lines that the tests run
#   make test-arm64    the SQL tests, cross-compiled and under qemu; on Debian or Ubuntu
#   make test-cluster  the Spark data source, on two executors
#   make interop       play each table feature both ways with Spark; INTEROP='-m "not slow"' plays one
#   make lint          the formatters, the linters and the order of the layers
#   make bench-remote  time a scan in MinIO, 30 ms away, beside delta-rs
#   make bench-streams time a pipeline beside Spark and a loop over delta-rs
#   make bench         time silt beside its peers; BENCH='--help' lists the options
#   make bench-scaling the same work on more threads and more data
#   make bench-sizes   very large statements, and a table of a million files
#   make bench-wide    one query on a wide table in six layouts
#   make bench-arrow   a table into Arrow from Python, beside delta-rs
#   make bench-spark   the workloads of `make bench`, beside Spark
#
# In a clean tree, CC=clang chooses the compiler.
# All but `make` and `make install` install the system packages that they lack, on Debian and Ubuntu.

VENV := build/venv
JUDGE := build/judge
STORES := build/stores
DBT := build/dbt
PYTHON := $(VENV)/bin/python
PREFIX ?= /usr/local
CONFORMANCE ?= ../shared/conformance
FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?= sql parquet avro orc csv json log checkpoint deletion_vector variant time_zone replies
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)

C_FILES = $(shell find adbc bench examples include python src shell tests -name '*.[ch]' -o -path 'src/*.inc')
PYTEST = $(PYTHON) -m pytest -q --numprocesses $(JOBS) --dist loadgroup
CTEST = ctest --output-on-failure --no-tests=error --parallel $(JOBS) --test-dir

# ThreadSanitizer cannot map its memory where the kernel spreads addresses widely.
FIXED_ADDRESSES = $(shell setarch -R true 2>/dev/null && echo setarch -R)

# $(call configure,FOLDER,OPTIONS)
configure = test -f $(1)/build.ninja || cmake -S . -B $(1) -G Ninja $(2)
SANITIZE_OPTIONS := -DSILT_TESTS=ON -DSILT_SANITIZE=address,undefined
PYTHON_OPTIONS = -DSILT_PYTHON=ON -DPython_EXECUTABLE=$$(command -v python3)
COVERAGE_PATH := tests/interop tests/sql tools build/coverage/python
FUZZ_OPTIONS := -DSILT_SANITIZE=address,undefined,fuzzer-no-link

.NOTPARALLEL:
.PHONY: all demo test quick test-threads test-stores interop lint bench bench-remote bench-streams clean
.PHONY: simulate install wheel python test-cluster bench-arrow bench-scaling bench-sizes bench-wide bench-spark
.PHONY: kills fuzz coverage test-arm64 packages-fuzz packages-arm64
.PHONY: sanitized threads-sanitized unit-tests conformance test-stores-sanitized
.PHONY: packages-build packages-test packages-lint packages-interop packages-stores

all:
	@tools/packages.sh check build
	@$(call configure,build)
	@cmake --build build --parallel $(JOBS)

install: all
	cmake --install build --prefix $(PREFIX) --strip

# The package, in build/python.
python: packages-test
	@cmake -S . -B build -G Ninja $(PYTHON_OPTIONS) >/dev/null
	@cmake --build build --parallel $(JOBS)

wheel: packages-test
	python3 tools/check_packages.py

demo: packages-build all
	@rm -rf build/demo
	build/silt --warehouse build/demo --file examples/demo.sql

test: python unit-tests $(VENV)/ready $(DBT)/ready
	SILT=$(CURDIR)/build/silt $(PYTEST)
	SILT=$(CURDIR)/build/sanitize/silt $(PYTEST) tests/sql -k defaults
	@$(MAKE) --no-print-directory conformance

quick: UNIT_OPTIONS := --label-exclude slow
quick: python unit-tests $(VENV)/ready
	SILT=$(CURDIR)/build/silt $(PYTEST) -m 'not slow and not threads'

sanitized:
	@$(call configure,build/sanitize,$(SANITIZE_OPTIONS))
	@cmake --build build/sanitize --parallel $(JOBS)

threads-sanitized:
	@$(call configure,build/threads,-DSILT_TESTS=ON -DSILT_SANITIZE=thread)
	@cmake --build build/threads --parallel $(JOBS)

unit-tests: sanitized
	$(CTEST) build/sanitize $(UNIT_OPTIONS)

conformance: $(VENV)/ready
	SILT=$(CURDIR)/build/silt $(PYTHON) tools/check_conformance.py $(CONFORMANCE)

# The evaluator's tests start no thread, and would take the longest.
test-threads: packages-test threads-sanitized $(VENV)/ready
	$(FIXED_ADDRESSES) $(CTEST) build/threads --exclude-regex evaluator
	SILT=$(CURDIR)/build/threads/silt $(FIXED_ADDRESSES) $(PYTEST) -m threads

test-stores: packages-stores all $(VENV)/ready $(STORES)/ready
	SILT=$(CURDIR)/build/silt $(PYTEST) tests/stores

test-stores-sanitized: packages-stores sanitized threads-sanitized $(VENV)/ready $(STORES)/ready
	SILT=$(CURDIR)/build/sanitize/silt $(PYTEST) tests/stores -m threads
	SILT=$(CURDIR)/build/threads/silt $(FIXED_ADDRESSES) $(PYTEST) tests/stores -m threads

simulate: packages-build all
	@cmake --build build --parallel $(JOBS) --target simulate sweep
	build/tests/simulation/sweep
	seq 0 10000 90000 | xargs -P $(JOBS) -I FIRST build/tests/simulation/simulate FIRST 10000

kills: packages-test all $(VENV)/ready
	KILLS=1000 SILT=$(CURDIR)/build/silt $(PYTEST) -rP tests/interop/test_kills.py

# With so many edges, the default schedule takes more time than the targets do.
fuzz: packages-fuzz all $(VENV)/ready
	@$(call configure,build/fuzz,-DCMAKE_C_COMPILER=clang $(FUZZ_OPTIONS))
	@cmake --build build/fuzz --parallel $(JOBS) --target fuzz
	PYTHONPATH=tests/interop:tests/sql $(PYTHON) tests/fuzz/seeds.py build/fuzz/corpus
	cd build/fuzz && printf '%s\n' $(FUZZ_TARGETS) | xargs -P $(JOBS) -I NAME tests/fuzz/fuzz \
	    --target=NAME -max_total_time=$(FUZZ_SECONDS) -timeout=30 -entropic=0 \
	    -dict=corpus/NAME.dict -artifact_prefix=NAME- corpus/NAME

coverage: packages-test $(VENV)/ready
	@$(call configure,build/coverage,-DSILT_TESTS=ON -DSILT_COVERAGE=ON $(PYTHON_OPTIONS))
	@cmake --build build/coverage --parallel $(JOBS)
	@find build/coverage -name '*.gcda' -delete
	$(CTEST) build/coverage
	SILT=$(CURDIR)/build/coverage/silt $(PYTEST) -o pythonpath='$(COVERAGE_PATH)' \
	    tests/sql tests/interop tests/stored $(addprefix tests/python/test_,frames.py splits.py)
	$(PYTHON) tools/check_coverage.py build/coverage

test-arm64: packages-arm64 $(VENV)/ready
	tools/build_arm64.sh build/arm64
	$(CTEST) build/arm64 --label-exclude slow
	SILT=$(CURDIR)/build/arm64/emulated $(PYTEST) tests/sql tests/stored

test-cluster: packages-interop python $(JUDGE)/ready
	$(JUDGE)/bin/python -m pytest -q tests/cluster

interop: packages-interop all $(JUDGE)/ready
	SILT=$(CURDIR)/build/silt DELTA_JARS=$(JUDGE)/jars KAFKA_JARS=$(JUDGE)/kafka \
	    $(JUDGE)/bin/python -m pytest -q tests/judge $(INTEROP)

lint: packages-lint python $(VENV)/ready
	$(PYTHON) tools/check_layers.py
	@clang-format --dry-run --Werror $(C_FILES)
	$(PYTHON) -m ruff format --check
	$(PYTHON) -m ruff check
	$(PYTHON) -m mypy
	@cmake -S . -B build/sanitize -G Ninja $(SANITIZE_OPTIONS)
	@printf '%s\n' $(filter-out python/%,$(filter %.c,$(C_FILES))) | \
	    xargs -P $(JOBS) -n 4 clang-tidy --quiet -p build/sanitize
	clang-tidy --quiet -p build python/native.c

bench: packages-test all
	python3 bench/run.py $(BENCH)

bench-scaling bench-sizes bench-wide: packages-test all
	python3 bench/$(@:bench-%=%).py $(BENCH)

bench-arrow: python $(VENV)/ready
	PYTHONPATH=build/python $(PYTHON) bench/into_arrow.py $(BENCH)

bench-spark: packages-interop all $(JUDGE)/ready
	python3 bench/run.py --peers spark --runs 1 $(BENCH)

bench-remote: packages-stores all $(VENV)/ready $(STORES)/ready
	SILT=$(CURDIR)/build/silt $(PYTHON) bench/remote.py $(BENCH)

bench-streams: packages-interop all $(JUDGE)/ready
	$(JUDGE)/bin/python -m pip install --quiet --disable-pip-version-check -r bench/requirements.txt
	SILT=$(CURDIR)/build/silt DELTA_JARS=$(JUDGE)/jars $(JUDGE)/bin/python bench/streams.py $(BENCH)

packages-build packages-test packages-lint packages-interop packages-stores packages-fuzz \
packages-arm64:
	@tools/packages.sh install $(@:packages-%=%)

$(VENV)/ready: tests/requirements.txt
	python3 -m venv $(VENV)
	$(PYTHON) -m pip install --quiet --disable-pip-version-check -r $<
	@touch $@

$(DBT)/ready: tests/python/requirements-dbt.txt
	python3 -m venv $(DBT)
	$(DBT)/bin/python -m pip install --quiet --disable-pip-version-check -r $<
	@touch $@

$(JUDGE)/ready: tests/judge/requirements.txt tests/judge/pom.xml tests/judge/kafka/pom.xml
	python3 -m venv $(JUDGE)
	$(JUDGE)/bin/python -m pip install --quiet --disable-pip-version-check -r $<
	mvn --batch-mode --quiet --file tests/judge/pom.xml dependency:copy-dependencies \
	    -DincludeGroupIds=io.delta,io.unitycatalog -DoutputDirectory=$(CURDIR)/$(JUDGE)/jars
	mvn --batch-mode --quiet --file tests/judge/kafka/pom.xml dependency:copy-dependencies \
	    -DoutputDirectory=$(CURDIR)/$(JUDGE)/kafka
	@touch $@

$(STORES)/ready:
	@command -v micromamba >/dev/null || \
	    { echo "MinIO is installed by micromamba, which is not on the PATH." >&2; exit 1; }
	rm -rf $(STORES)
	micromamba create --quiet --yes --prefix $(CURDIR)/$(STORES)/minio --channel conda-forge \
	    minio-server=2025.01.20
	npm install --silent --no-audit --no-fund --prefix $(STORES)/azurite azurite@3.35.0
	@touch $@

clean:
	rm -rf build
