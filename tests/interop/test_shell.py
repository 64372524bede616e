"""The silt command: options, statuses, formats, the prompt on a terminal, and signals."""

import csv
import fcntl
import io
import json
import os
import pty
import re
import resource
import select
import signal
import struct
import subprocess
import termios
import unicodedata
from pathlib import Path

import pyarrow.parquet as pq
import pytest

ROOT = Path(__file__).resolve().parents[2]
SILT = str(Path(os.environ.get("SILT", ROOT / "build/silt")).resolve())
PATIENCE = 60  # Seconds; only a failing test waits so long.
ENDLESS = "SELECT max(id % 7) FROM range(100000000000000)"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SILT_WAREHOUSE", raising=False)
    monkeypatch.setenv("SILT_HISTORY", str(tmp_path / "history"))
    monkeypatch.setenv("TERM", "xterm")


def run(*arguments, status=0, **options):
    options.setdefault("stdout", subprocess.PIPE)
    options.setdefault("input", "")
    done = subprocess.run(
        [SILT, *arguments], stderr=subprocess.PIPE, encoding="utf-8", timeout=PATIENCE, **options
    )
    assert done.returncode == status, done.stderr
    return done


def start(*arguments):
    pipe = subprocess.PIPE
    return subprocess.Popen([SILT, *arguments], stdin=pipe, stdout=pipe, stderr=pipe, text=True)


def display_width(line):
    return sum(2 if unicodedata.east_asian_width(letter) == "W" else 1 for letter in line)


def test_help_and_version():
    assert "--fail-on-rows" in run("--help").stdout
    assert re.fullmatch(r"silt \d+\.\d+\.\d+\n", run("--version").stdout)


@pytest.mark.parametrize(
    "arguments",
    [
        ["--colour"],
        ["-c"],
        ["SELECT 1"],
        ["--format", "xml"],
        ["--threads", "many"],
        ["--memory-limit", "lots"],
        ["--param", "x"],
        ["-f", "absent.sql"],
    ],
)
def test_a_wrong_call_runs_nothing(arguments):
    assert run("-c", "CREATE TABLE t (x INT)", *arguments, status=2).stderr
    assert not Path("warehouse").exists()


def test_scripts_run_in_order():
    Path("script.sql").write_text("\ufeffSELECT ';' AS b; -- one; two\n/* ; */ SELECT 3 AS c")
    arguments = ["-c", "SELECT 1 AS a;;", "-f", "script.sql", "-f", "-", "--format", "csv"]
    assert run(*arguments, input="SELECT 4 AS d").stdout.split() == list("a1b;c3d4")


def test_standard_input_is_answered_as_it_comes():
    with start("--format", "jsonl") as process:
        for number in range(3):
            print(f"SELECT\n{number} AS n;", file=process.stdin, flush=True)
            assert json.loads(process.stdout.readline()) == {"n": number}
    assert process.returncode == 0


def test_an_error_stops_the_script_and_points_at_its_place():
    Path("script.sql").write_text(
        "SELECT 1;\nSELECT '東京',\n\t'é', amout FROM (SELECT 1 AS amount);\nCREATE TABLE t (x INT)"
    )
    lines = run("-f", "script.sql", status=1).stderr.splitlines()
    assert lines[0].startswith("Error [UNRESOLVED_COLUMN")
    assert lines[1] == "In script.sql, line 3:"
    assert lines[3].index("^") == lines[2].index("amout")
    assert "`amount`" in lines[4]
    assert not Path("warehouse").exists()


def test_an_unclosed_comment_is_an_error():
    assert "UNCLOSED" in run("-c", "SELECT 1; /* SELECT 2;", status=1).stderr


def test_formats():
    sql = r"""SELECT 1 AS n, 'a,"b"\n|' AS s, NULL AS z"""
    text = 'a,"b"\n|'

    def output(name):
        return run("-c", sql, "--format", name).stdout

    for name, separator in [("csv", ","), ("tsv", "\t")]:
        rows = list(csv.reader(io.StringIO(output(name)), delimiter=separator))
        assert rows == [["n", "s", "z"], ["1", text, ""]]
    assert json.loads(output("jsonl")) == {"n": 1, "s": text, "z": None}
    assert json.loads(output("json")) == [{"n": 1, "s": text, "z": None}]
    assert output("markdown").splitlines() == [
        "| n | s           | z    |",
        "|--:|-------------|------|",
        r'| 1 | a,"b"<br>\| | NULL |',
    ]


def test_a_table_is_aligned_and_shows_no_control_character():
    sql = r"SELECT * FROM VALUES (5, '東京'), (1000, 'a\tb\u001b[0m\nc') AS t (n, s)"
    assert run("-c", sql).stdout.splitlines() == [
        "┌──────┬─────────────┐",
        "│    n │ s           │",
        "├──────┼─────────────┤",
        "│    5 │ 東京        │",
        r"│ 1000 │ a\tb\x1B[0m │",
        "│      │ c           │",
        "└──────┴─────────────┘",
        "2 rows",
    ]


@pytest.mark.threads
def test_a_long_table_keeps_every_row():
    output = run("-c", "SELECT id FROM range(300000)", "--threads", "2").stdout
    assert re.findall(r"│ +(\d+) │", output) == [str(number) for number in range(300000)]


def test_only_the_last_result_goes_to_the_output_file():
    done = run("-c", "SELECT 1; SELECT 2 AS n; -- end", "-c", " ", "-o", "out.parquet")
    assert done.stdout == ""
    assert pq.read_table("out.parquet").to_pylist() == [{"n": 2}]
    run("-o", "out.csv", input="SELECT 1; SELECT 3 AS n;\n")
    assert Path("out.csv").read_text() == "n\n3\n"
    run("-c", "SELECT 1 / (id - 9999) FROM range(10000)", "-o", "out.csv", status=1)
    assert Path("out.csv").read_text() == "n\n3\n"


def test_a_parameter_stays_text():
    value = "x'; DROP TABLE t; --=1"
    done = run("-c", "SELECT :name AS v", "--param", f"name={value}", "--format", "jsonl")
    assert json.loads(done.stdout) == {"v": value}


@pytest.mark.parametrize("output", [[], ["--format", "csv"], ["-o", "out.parquet"]])
def test_fail_on_rows(output):
    run("--fail-on-rows", "-c", "SELECT 1; SELECT 1 WHERE false", *output)
    run("--fail-on-rows", "-c", "SELECT 1 WHERE false; SELECT 1", *output, status=1)


def test_the_warehouse(monkeypatch):
    monkeypatch.setenv("SILT_WAREHOUSE", "first")
    run("-c", "CREATE TABLE a (x INT)")
    assert "Time:" in run("-w", "second", "--timer", "-c", "CREATE TABLE b (x INT)").stderr
    assert Path("first/a/_delta_log").is_dir() and Path("second/b/_delta_log").is_dir()


@pytest.mark.parametrize("name", ["table", "csv"])
def test_a_closed_pipe_ends_the_run_quietly(name):
    with start("-c", "SELECT * FROM range(100000000000000)", "--format", name) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.wait(PATIENCE) == 1
        assert process.stderr.read() == ""


def test_a_full_disk_is_an_error():
    with open("/dev/full", "w") as full:
        assert "Error [DISK_FULL]" in run("-c", "SELECT 1", stdout=full, status=1).stderr

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    sql = "SELECT * FROM range(100000)"
    assert "Error [" in run("-c", sql, "-o", "big.csv", preexec_fn=limit_files, status=1).stderr
    assert not list(Path().iterdir())


@pytest.mark.threads
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_cancels_a_write(number):
    run("-c", "CREATE TABLE t AS SELECT * FROM range(3)")
    with start("-c", f"SELECT 1; INSERT OVERWRITE t {ENDLESS}; DROP TABLE t") as process:
        process.stdout.readline()
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.2)
        process.send_signal(number)
        assert process.wait(PATIENCE) == 1
        assert "Error [OPERATION_CANCELED]" in process.stderr.read()
    assert run("-c", "SELECT count(*) AS n FROM t", "--format", "csv").stdout == "n\n3\n"


def test_the_demo():
    output = run("-w", str(Path("demo").resolve()), "-f", "examples/demo.sql", cwd=ROOT).stdout
    assert re.search(r"Tomato +│ +84\.5 │ +112\.0", output)


class Terminal:
    """The prompt, on a terminal of its own."""

    def __init__(self, columns=80):
        self.master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
        self.process = subprocess.Popen(
            [SILT],
            stdin=slave,
            stdout=slave,
            stderr=slave,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(slave)
        self.unread = b""

    def __enter__(self):
        self.wait_for_prompt()
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.wait()
        os.close(self.master)

    def type(self, keys):
        os.write(self.master, keys.encode())

    def read_until(self, text):
        while text.encode() not in self.unread:
            assert select.select([self.master], [], [], PATIENCE)[0], self.unread
            self.unread += os.read(self.master, 65536)
        before, _, self.unread = self.unread.partition(text.encode())
        return before.decode()

    def wait_for_prompt(self, prompt="silt> "):
        """The prompt is drawn just before the editor takes over the keys."""
        before = self.read_until(prompt)
        while termios.tcgetattr(self.master)[3] & termios.ICANON:
            select.select([], [], [], 0.01)
        return before

    def enter(self, keys):
        self.type(keys + "\r")
        self.read_until("\n")
        return self.wait_for_prompt()


def test_the_history_file_holds_no_secret():
    with Terminal() as terminal:
        terminal.enter("SET fs.s3a.secret.key = hunter;")
        terminal.type("\x1b[A")
        terminal.read_until("hunter")
    saved = Path("history").read_text()
    assert "fs.s3a.secret.key" in saved
    assert "hunter" not in saved


def test_bad_mounts_do_not_stay_set():
    with Terminal() as terminal:
        terminal.enter("SET silt.mounts = dbfs:/a=/good;")
        assert "INVALID_CONF_VALUE" in terminal.enter("SET silt.mounts = dbfs:/b;")
        assert "dbfs:/a=/good" in terminal.enter("SET silt.mounts;")


def test_the_prompt_edits_lines_and_remembers_statements():
    with Terminal() as terminal:
        assert "│ ab東 │" in terminal.enter("ELECT 'a東' AS s;\x01S" + "\x1b[C" * 8 + "b")
        assert "Error [" in terminal.enter("SELECT nothing;")
        terminal.type("SELECT 6 -- six;\r")
        terminal.wait_for_prompt("-> ")
        terminal.type("/* a comment;\r")
        terminal.wait_for_prompt("-> ")
        assert "│ 42 │" in terminal.enter("*/ * 7 AS n;")
        terminal.type("\x04")
        assert terminal.process.wait(PATIENCE) == 0
    with Terminal() as terminal:
        terminal.type("\x1b[A\r")
        terminal.read_until("│ 42 │")
        terminal.wait_for_prompt()
        terminal.type("exit\r")
        assert terminal.process.wait(PATIENCE) == 0


def test_the_prompt_completes_words():
    run("-c", "CREATE TABLE harvests AS SELECT 12 AS kilograms, 3 AS kilometres")
    with Terminal() as terminal:
        assert "12" in terminal.enter("SELE\t * FROM harv\t;")
        terminal.type("SELECT kil\t\t")
        assert "kilograms" in terminal.read_until("kilometres")
        terminal.wait_for_prompt()
        assert "│ 3 │" in terminal.enter("m\t AS n FROM harvests;")


def test_tables_fit_the_terminal():
    wide = ", ".join(f"repeat('東{n}', 30) AS c{n}" for n in range(6))
    with Terminal(columns=60) as terminal:
        for rows, footer in [(1, "1 row"), (5000, "first 1000 of 5000 rows, first 2 of 6 columns")]:
            output = terminal.enter(f"SELECT {wide} FROM range({rows});")
            lines = [line for line in output.splitlines() if line.startswith("│")]
            assert {display_width(line) for line in lines} <= {59, 60}
            assert footer in output
            assert ("…" in output) == (rows > 1)


@pytest.mark.threads
@pytest.mark.parametrize("form", ["table", "markdown", "csv", "tsv", "json", "jsonl"])
def test_no_format_sends_control_characters_to_a_terminal(form):
    sql = r"SELECT '\u001B]0;title\u0007\u009B2J\r\u202E' AS `\x1b[31m`, raise_error('\u001B[2J')"
    sql = sql.replace(r"\x1b", "\x1b")
    master, slave = pty.openpty()
    script = f"{sql.rpartition(',')[0]}; {sql}"
    subprocess.run([SILT, "--format", form, "-c", script], stdout=slave, stderr=slave, check=False)
    os.write(slave, b"end")
    shown = b""
    while not shown.endswith(b"end"):
        shown += os.read(master, 65536)
    os.close(master)
    os.close(slave)
    assert b"title" in shown and b"USER_RAISED_EXCEPTION" in shown
    assert not re.search("[\x1b\x07\x9b\u202e]|\r(?!\n)", shown.decode())


def test_control_c_ends_only_the_statement():
    with Terminal() as terminal:
        terminal.type(ENDLESS + ";\r")
        terminal.read_until(" s\x1b[K")  # The progress bar.
        terminal.type("\x03")
        assert "Error [OPERATION_CANCELED]" in terminal.wait_for_prompt()
        terminal.type("SELECT 'dropped\r")
        terminal.wait_for_prompt("-> ")
        terminal.process.send_signal(signal.SIGINT)
        terminal.wait_for_prompt()
        assert "│ 1 │" in terminal.enter("SELECT 1 AS n;")
        terminal.process.terminate()
        assert terminal.process.wait(PATIENCE) == 1
