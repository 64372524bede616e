"""Random expressions and queries give Spark's values, types and error classes.

tests/random/README.md says what counts as a try, and how to choose the seeds."""

import os
from collections import Counter
from pathlib import Path

import pytest
from compare import COUNTED, DIFFERENT, try_expressions, try_queries
from engines import SUSPECT_RULES, Silt, Spark

pytestmark = pytest.mark.slow

FIRST_SEED = int(os.environ.get("RANDOM_SEED", "0"))
TRIES = int(os.environ.get("RANDOM_TRIES", "10000"))
QUERIES = -(-TRIES // 3)
CACHE = Path(os.environ.get("RANDOM_CACHE", "build/spark-answers.sqlite"))
STEP = 100


@pytest.fixture(scope="module")
def engines(request, tmp_path_factory):
    silt = Silt(tmp_path_factory.mktemp("random")).load()
    return silt, Spark(lambda: request.getfixturevalue("spark"), CACHE)


def check(attempt, wanted, capsys):
    verdicts, outcomes = [], Counter()
    while (missing := wanted - sum(outcomes[outcome] for outcome in COUNTED)) > 0:
        start = FIRST_SEED + len(verdicts)
        verdicts += attempt(range(start, start + min(missing, STEP)))
        outcomes = Counter(verdict.outcome for verdict in verdicts)
        assert len(verdicts) <= wanted * 1.05 + STEP, f"too many are set apart: {outcomes}"
    with capsys.disabled():
        print("", *(verdict for verdict in verdicts if verdict.outcome not in COUNTED), sep="\n")
        print(f"{len(verdicts)} seeds from {FIRST_SEED}: {dict(outcomes)}")
    differences = [str(verdict) for verdict in verdicts if verdict.outcome == DIFFERENT]
    assert not differences, "\n".join(differences)


def test_expressions(engines, capsys):
    check(lambda seeds: try_expressions(*engines, seeds), TRIES - QUERIES, capsys)


def test_queries(engines, capsys):
    check(lambda seeds: try_queries(*engines, seeds, SUSPECT_RULES), QUERIES, capsys)
