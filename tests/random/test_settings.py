"""Random expressions and queries give the same answers under every setting."""

import pytest
from compare import DIFFERENT, SAME, try_expressions, try_queries
from engines import Silt

EXPRESSIONS = range(100)
QUERIES = range(200)


class Remembering(Silt):
    """Answers each question once for all the settings."""

    def __init__(self, folder, preamble):
        super().__init__(folder, preamble)
        self.known = {}

    def ask(self, queries):
        new = [query for query in queries if query not in self.known]
        self.known.update(zip(new, super().ask(new), strict=True))
        return [self.known[query] for query in queries]


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    """It runs plans as they were written, so it reads every file and row."""
    return Remembering(tmp_path_factory.mktemp("random"), "SET silt.optimizer = false;").load()


@pytest.mark.parametrize(
    ("attempt", "seeds"),
    [(try_expressions, EXPRESSIONS), (try_queries, QUERIES)],
    ids=["expressions", "queries"],
)
def test_same_answers(judge, setting, preamble, attempt, seeds):
    if setting == "unoptimized":
        pytest.skip("that is the judge")
    verdicts = list(attempt(Silt(judge.folder, preamble), judge, seeds))
    assert [str(verdict) for verdict in verdicts if verdict.outcome == DIFFERENT] == []
    assert sum(verdict.outcome == SAME for verdict in verdicts) > len(seeds) * 0.8
