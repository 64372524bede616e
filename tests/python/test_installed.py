"""What `make install` gives."""

import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "c"

# A release may add to these, but none may ever go.
SYMBOLS = """
    AdbcDriverInit silt_bind silt_bind_stream silt_bind_text silt_cancel silt_changed_rows
    silt_close silt_column_count silt_column_name silt_column_type silt_error_class silt_error_hint
    silt_error_message silt_error_position silt_execute silt_export silt_export_file silt_finalize
    silt_next_statement silt_on_wait silt_on_warning silt_open silt_parameter_count silt_prepare
    silt_progress silt_query silt_redact silt_register silt_result_rows silt_row_count
    silt_run_pipeline silt_set silt_text silt_version"""

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("installed")]


def output(*command, **options):
    return subprocess.check_output(command, text=True, **options)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    output("cmake", "--install", ROOT / "build", "--prefix", folder)
    return folder


def test_only_the_public_symbols_are_exported(prefix):
    [library] = prefix.rglob("libsilt.so")
    listed = output("nm", "--dynamic", "--defined-only", "--just-symbols", library)
    assert sorted(listed.split()) == SYMBOLS.split()


def test_the_example_builds_by_pkg_config(prefix, tmp_path):
    [description] = prefix.rglob("silt.pc")
    environment = os.environ | {"PKG_CONFIG_PATH": str(description.parent)}
    flags = output("pkg-config", "--cflags", "--libs", "silt", env=environment).split()
    program, search = tmp_path / "totals", f"-Wl,-rpath,{description.parents[1]}"
    output(
        "cc",
        "-std=c99",
        "-pedantic",
        "-Werror",
        EXAMPLE / "totals.c",
        *flags,
        search,
        "-o",
        program,
    )
    assert output(program, tmp_path) == "Lund 4\nOslo 8\n"
    count = "SELECT count(*) AS n FROM sales"
    assert output(prefix / "bin/silt", "-w", tmp_path, "--format=csv", "-c", count) == "n\n3\n"


def test_the_example_builds_by_cmake(prefix, tmp_path):
    output("cmake", "-S", EXAMPLE, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    output("cmake", "--build", tmp_path)
    assert output(tmp_path / "totals", tmp_path / "warehouse") == "Lund 4\nOslo 8\n"


def test_the_manual_page_has_every_option(prefix):
    page = (prefix / "share/man/man1/silt.1").read_text().replace("\\-", "-")
    options = set(re.findall(r"--[a-z-]+", output(prefix / "bin/silt", "--help")))
    assert options == set(re.findall(r"--[a-z-]+", page))
