"""The magic, the HTML and the charts."""

import os
import queue
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from silt import notebook

TOUR = Path(__file__).parents[2] / "examples" / "tour.ipynb"


def execute(document, monkeypatch, tmp_path):
    """The outputs of each cell of code."""
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    NotebookClient(document, timeout=120, resources={"metadata": {"path": tmp_path}}).execute()
    return [cell.outputs for cell in document.cells if cell.cell_type == "code"]


@pytest.mark.slow
def test_the_tour_runs(monkeypatch, tmp_path):
    cells = execute(nbformat.read(TOUR, 4), monkeypatch, tmp_path)
    shown = [output.get("data", {}) for outputs in cells for output in outputs]
    assert sum("image/png" in data for data in shown) == 2
    tables = "".join(data.get("text/html", "") for data in shown)
    assert "<td>700</td><td>2100</td>" in tables
    assert "<td>1</td><td>2100</td>" in tables


@pytest.mark.slow
def test_the_magic_binds_values_and_shows_progress(monkeypatch, tmp_path):
    sources = [
        '%load_ext silt\nname = "\'; DROP"',
        "%sql SELECT :name AS bound, '$name {name}' AS plain",
        """from silt import _magic
_magic.QUIET_SECONDS, shown = 0, []
def stop(bar, **options):
    shown.append(bar.data)
    raise KeyboardInterrupt
_magic.display = stop
try:
    %sql SELECT max(hash(id)) FROM range(1000000000000000)
except KeyboardInterrupt:
    print(shown)""",
    ]
    document = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    _, [bound], [progress] = execute(document, monkeypatch, tmp_path)
    assert "<td>&#x27;; DROP</td><td>$name {name}</td>" in bound.data["text/html"]
    assert "<progress" in progress.text


def test_html_is_escaped_and_uses_up_no_row(connection):
    result = connection.sql("SELECT '<script>' AS `<b>`, id FROM range(5000000)")
    shown = result._repr_html_()
    assert "<script>" not in shown and "<b>" not in shown
    assert shown.count("<td>&lt;script&gt;</td>") == 20
    assert len(result.to_arrow()) == 5_000_000


def test_text_shows_no_control_character(connection):
    assert "\x1b" not in repr(connection.sql("SELECT char(27) || '[2J' AS text"))


def test_charts_draw_the_rows(connection):
    sql = r"SELECT * FROM VALUES ('$\\bad{$', 1.5, 4), (NULL, 2.5, 3) AS v(name, _low, high)"
    [axes] = (figure := notebook.chart(connection.sql(sql), "bar")).axes
    assert [bar.get_height() for bar in axes.patches] == [1.5, 2.5, 4, 3]
    assert figure._repr_png_().startswith(b"\x89PNG")
    [axes] = notebook.chart(connection.sql(sql), x="high", y=["_low"]).axes
    assert axes.lines[0].get_xydata().tolist() == [[4, 1.5], [3, 2.5]]
    with pytest.raises(ValueError, match="no numbers"):
        notebook.chart(connection.sql(sql), x="high")


def test_a_live_chart_follows_commits(connection, monkeypatch):
    class Output(queue.Queue):
        update = queue.Queue.put

    output = Output()
    monkeypatch.setattr(notebook, "display", lambda image, **_: output.put(image) or output)
    connection.sql("CREATE TABLE t AS SELECT 1 AS x, 1 AS y")
    live = notebook.LiveChart(connection, "t", "TABLE t", "bar", interval=0.01)
    first = output.get_nowait()
    connection.sql("INSERT INTO t VALUES (2, 5)")
    assert output.get(timeout=60).data != first.data
    live.stop()
    assert (live.version, output.empty()) == (1, True)
