"""The function reference is what the program says of its functions."""

import os

import function_reference


def test_the_page_is_current():
    program = os.environ.get("SILT", function_reference.ROOT / "build" / "silt")
    page = function_reference.PAGE.read_text(encoding="utf-8")
    assert page == function_reference.render(program), "run tools/function_reference.py"
