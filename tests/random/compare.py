"""Puts random tries to an engine and to its judge, and gives a verdict on each."""

import ctypes
import math
import random
import re
from dataclasses import dataclass

from engines import NO_CLASS, Answer
from expressions import random_expression
from queries import random_query
from tables import TABLES

SAME = "same"
SAME_ERROR = "same, with an error"
DIFFERENT = "different"
COUNTED = (SAME, SAME_ERROR, DIFFERENT)
# These say nothing about the engine, so they are not counted as tries.
UNSUPPORTED = "apart: the judge refuses it or fails"
ORDER = "apart: an error depends on the order of evaluation"
OPTIMIZER = "apart: the judge's optimizer changes its answer"
KNOWN = "apart: a documented difference"
BY_SEVERITY = [SAME, SAME_ERROR, KNOWN, ORDER, UNSUPPORTED, DIFFERENT]

REFUSALS = re.compile(r"UNSUPPORTED_\w+|INVALID_WINDOW_SPEC_FOR_AGGREGATION_FUNC|INTERNAL_ERROR")
CRASHES = re.compile(r"java\.\w+\.(NoSuchElementException|NullPointerException|AssertionError)")
ROW_IDS = range(TABLES["wide"][1])
ROWS_TRIED_ALONE = 8
EXPRESSIONS_PER_QUERY = 10
FLOAT = re.compile(r"(-?\d+\.\d+(?:E-?\d+)?)")


@dataclass
class Verdict:
    seed: int
    outcome: str
    detail: str = ""

    def __str__(self):
        return f"seed {self.seed}, {self.outcome}: {self.detail}"


def gives_up(answer):
    return bool(
        answer.error and (REFUSALS.fullmatch(answer.error) or CRASHES.match(answer.message))
    )


def shortest_floats(cell, signed_zeros):
    """Java before 19 spells some floats with needless digits, so floats compare by value."""
    type_name, text = cell
    if text is None or not re.search("float|double", type_name):
        return cell

    def respell(number):
        value = float(number[0])
        if "double" not in type_name:
            value = ctypes.c_float(value).value
        return repr(value if signed_zeros else value + 0.0).upper()

    return type_name, FLOAT.sub(respell, text)


def is_close(ours, theirs):
    if ours[0] != "double" or theirs[0] != "double" or None in (ours[1], theirs[1]):
        return False
    return math.isclose(float(ours[1]), float(theirs[1]), rel_tol=1e-12, abs_tol=1e-13)


def difference(ours, theirs, inexact=False, ordered=False, signed_zeros=True):
    """Says how two answers differ, or nothing."""
    if ours.error or theirs.error:
        sides = (answer.message or f"{len(answer.rows)} rows" for answer in (ours, theirs))
        # Some of Spark's errors have no class to compare.
        is_same = ours.error and theirs.error in (ours.error, NO_CLASS)
        return "" if is_same else "ours: {}\n  theirs: {}".format(*sides)
    tables = [
        [[shortest_floats(cell, signed_zeros) for cell in row] for row in answer.rows]
        for answer in (ours, theirs)
    ]
    if not ordered:
        # The last digits of an inexact column must not decide the order.
        for table in tables:
            table.sort(key=lambda row: repr([rounded(cell) for cell in row] if inexact else row))
    counts = f"{len(ours.rows)} and {len(theirs.rows)} rows"
    for left, right in zip(*tables, strict=False):
        if any(
            a != b and not (inexact and is_close(a, b)) for a, b in zip(left, right, strict=True)
        ):
            return f"{counts}\n  ours:   {left}\n  theirs: {right}"
    return "" if len(ours.rows) == len(theirs.rows) else counts


def rounded(cell):
    return round(float(cell[1]), 6) + 0.0 if cell[0] == "double" and cell[1] else cell


def on_row(sql, row):
    return f"SELECT {sql} FROM wide WHERE id = {row}", 1


def on_all_rows(*texts):
    return f"SELECT id, {', '.join(texts)} FROM wide", 1 + len(texts)


def ask_together(engine, texts):
    """The answer to each expression over all rows. They share a query unless one of them fails."""
    [answer] = engine.ask([on_all_rows(*texts)])
    if not answer.error:
        return [
            Answer(rows=[[row[0], row[1 + i]] for row in answer.rows]) for i in range(len(texts))
        ]
    return engine.ask([on_all_rows(text) for text in texts]) if len(texts) > 1 else [answer]


def needless_casts(engine, expression, row):
    """Text beside a number, and the seconds of a time, are cast though a NULL decides all."""
    for node in [expression, *expression.parts()]:
        answers = engine.ask([on_row(operand.sql, row) for operand in node.operands])
        cells = [answer.rows[0][0] for answer in answers if not answer.error]
        if node.sql.startswith(("make_", "try_make_")) and any(text is None for _, text in cells):
            yield f"CAST({node.operands[-1].sql} AS DECIMAL(16, 6))"
        if len(node.operands) == len(cells) == 2 and node.mark == "!":
            for operand, own, other in zip(node.operands, cells, reversed(cells), strict=True):
                if own[0] == "string" != other[0] and other[1] is None:
                    yield f"coalesce({operand.sql}, CAST(NULL AS {other[0]}))"


def judge_row(engine, judge, expression, row):
    """The outcome on one row, where only the order of operands can decide which error comes."""
    [ours], [theirs] = (side.ask([on_row(expression.sql, row)]) for side in (engine, judge))
    found = difference(ours, theirs, inexact=expression.mark == "~")
    if not found:
        return (SAME_ERROR if ours.error else SAME), ""
    detail = f"{on_row(expression.sql, row)[0]}\n  {found}"
    if gives_up(theirs):
        return UNSUPPORTED, detail
    # The error must be one that both raise for an operand alone, which the other then skipped.
    if ours.error or theirs.error:
        texts = [part.sql for part in expression.parts()]
        parts = [on_row(text, row) for text in (*texts, *needless_casts(engine, expression, row))]
        pairs = zip(parts, engine.ask(parts), strict=True)
        shared = {a.error for part, a in pairs if a.error and not difference(a, *judge.ask([part]))}
        if (ours.error or theirs.error) in shared or (theirs.error == NO_CLASS and shared):
            return ORDER, detail
    elif expression.mark == "$":
        type_name = "float" if re.search(r"float|\dF", expression.sql) else "double"
        texts = [answer.rows[0][0][1] for answer in (ours, theirs)]
        if expression.sql.startswith("format_number") and all(texts):
            texts = [f"{text.replace(',', '')} in {len(text)} characters" for text in texts]
        if len({shortest_floats((type_name, text), True) for text in texts}) == 1:
            return KNOWN, detail
    return DIFFERENT, detail


def first_failing_row(engine, text):
    rows = ROW_IDS
    while len(rows) > 1:
        half = rows[: len(rows) // 2]
        sql = f"SELECT {text} FROM wide WHERE id BETWEEN {half[0]} AND {half[-1]}"
        rows = half if engine.ask([(sql, 1)])[0].error else rows[len(half) :]
    return rows[0]


def without_failing_rows(engine, seed, text):
    """An error hides all values. This narrows `text` to rows without one, and gives a row with."""
    rows = random.Random(seed).sample(ROW_IDS, ROWS_TRIED_ALONE)
    answers = engine.ask([on_row(text, row) for row in rows])
    failing = [row for row, answer in zip(rows, answers, strict=True) if answer.error]
    passing = ", ".join(str(row) for row in rows if row not in failing)
    narrowed = f"CASE WHEN id IN ({passing}) THEN {text} END" if passing else "0"
    return narrowed, failing[0] if failing else first_failing_row(engine, text)


def judge_rows(engine, judge, expression, text, ours, theirs):
    """The outcome on each row where two answers to `text`, over all rows, part."""
    inexact = expression.mark == "~"
    found = difference(ours, theirs, inexact)
    if not found:
        return
    if ours.error or theirs.error:
        rows = [first_failing_row(engine if ours.error else judge, text)]
    else:
        singles = ([Answer(rows=[row]) for row in sorted(side.rows)] for side in (ours, theirs))
        pairs = zip(*singles, strict=True)
        rows = [int(a.rows[0][0][1]) for a, b in pairs if difference(a, b, inexact)]
    for row in rows:
        outcome, detail = judge_row(engine, judge, expression, row)
        if outcome in (SAME, SAME_ERROR):
            outcome, detail = DIFFERENT, f"only among other rows: {text}\n  {found}"
        yield outcome, detail
        if outcome == DIFFERENT:
            return


def try_expression_group(engine, judge, seeds):
    expressions = [random_expression(seed) for seed in seeds]
    texts = [expression.sql for expression in expressions]
    outcomes = [[(SAME, "")] for _ in seeds]
    for i, answer in enumerate(engine.ask([on_all_rows(text) for text in texts])):
        if answer.error:
            texts[i], row = without_failing_rows(engine, seeds[i], texts[i])
            outcomes[i].append(judge_row(engine, judge, expressions[i], row))
    ours, theirs = ask_together(engine, texts), ask_together(judge, texts)
    for i, seed in enumerate(seeds):
        outcomes[i] += judge_rows(engine, judge, expressions[i], texts[i], ours[i], theirs[i])
        yield Verdict(seed, *max(outcomes[i], key=lambda pair: BY_SEVERITY.index(pair[0])))


def try_expressions(engine, judge, seeds):
    for start in range(0, len(seeds), EXPRESSIONS_PER_QUERY):
        yield from try_expression_group(engine, judge, seeds[start : start + EXPRESSIONS_PER_QUERY])


def try_queries(engine, judge, seeds, suspect_rules=()):
    """`suspect_rules` are those of Spark's optimizer to exclude, in turn, when answers differ."""
    queries = [random_query(seed) for seed in seeds]
    asked = [(query.sql, len(query.columns)) for query in queries]
    answers = zip(engine.ask(asked), judge.ask(asked), strict=True)
    for seed, query, text, (ours, theirs) in zip(seeds, queries, asked, answers, strict=True):
        # Which of the equal values 0.0 and -0.0 stands for a group is open.
        manner = {"inexact": query.inexact, "ordered": query.ordered, "signed_zeros": False}
        found = difference(ours, theirs, **manner)
        if gives_up(theirs):
            outcome = UNSUPPORTED
        elif not found:
            outcome = SAME_ERROR if ours.error else SAME
        elif any(
            not difference(ours, judge.answer(text, rule), **manner) for rule in suspect_rules
        ):
            outcome = OPTIMIZER
        else:
            outcome = DIFFERENT
        yield Verdict(seed, outcome, f"{query.sql}\n  {found or theirs.message}")
