"""Writes random queries that have one right answer, over the tables t0 to t3.

Their expressions raise no errors, and whatever depends on an order gets one without ties."""

from dataclasses import dataclass, replace
from itertools import count

from expressions import Writer
from tables import NARROW

COLUMNS = [("id", "small"), *NARROW.items()]
JOINS = ["INNER", "LEFT", "RIGHT", "FULL", "LEFT SEMI", "LEFT ANTI", "CROSS"]

# The kind of an argument, and the calls on it with the kinds of their results. U is any kind.
AGGREGATES = {
    "U": [
        ("count(*)", "long"),
        ("count(<<|DISTINCT >>@)", "long"),
        ("<<min|max>>(@)", "U"),
        ("<<min|max>>(@)", "U"),
    ],
    "small": [
        ("<<sum|try_sum>>(<<|DISTINCT >>@)", "long"),
        ("<<avg|mean|try_avg>>(<<|DISTINCT >>@)", "double"),
        ("<<bit_and|bit_or|bit_xor>>(@)", "int"),
        ("approx_count_distinct(@)", "long"),
        ("<<median(@)|percentile(@, 0.25)>>", "double"),
        ("<<percentile_approx|approx_percentile>>(@, <<0.0|0.5|1.0>>)", "small"),
        ("mode(@, true)", "small"),
    ],
    "bool": [("<<bool_and|bool_or|every|any|some>>(@)", "bool"), ("count_if(@)", "long")],
    "money": [("<<sum|avg>>(<<|DISTINCT >>@)", "money")],
}
# These do not fit the pattern `call FILTER (…) OVER (…)`.
WHOLE_AGGREGATES = [
    ("sort_array(<<collect_list|collect_set|array_agg>>({int}))", "int[]"),
    ("sort_array(collect_list(DISTINCT {str}))", "str[]"),
    ("percentile_<<cont|disc>>(0.5) WITHIN GROUP (ORDER BY {small}<<| DESC>>)", "double"),
    ("count(DISTINCT {small}, {str})", "long"),
]
INEXACT_AGGREGATES = [
    "<<stddev|std|stddev_samp|stddev_pop|variance|var_samp|var_pop>>({small})",
    "<<covar_pop|covar_samp|regr_slope|regr_intercept|regr_r2|regr_count>>({small}, {small})",
    "<<skewness|kurtosis>>({small})",
]
GENERATORS = [
    ("explode<<|_outer>>({int[]})", ["int"]),
    ("explode<<|_outer>>({map})", ["str", "int"]),
    ("posexplode<<|_outer>>({int[]})", ["small", "int"]),
    ("posexplode<<|_outer>>({map})", ["small", "str", "int"]),
    ("inline<<|_outer>>(array({pair}, {pair}))", ["int", "str"]),
    ("stack(2, {small}, {str}, {small})", ["small", "str"]),
    ("json_tuple(to_json({pair}), 'a', 'b')", ["str", "str"]),
]


@dataclass
class Rows:
    """A query or an item of FROM, and its columns as (name, kind)."""

    sql: str
    columns: list
    ordered: bool = False
    inexact: bool = False


def listed(items):
    return ", ".join(items)


def names(columns):
    return [name for name, _ in columns]


def comparable(scope):
    return [column for column in scope if column[1] != "map"]


class QueryWriter(Writer):
    """`outer` is the scope of the query around a correlated one. No name is given twice."""

    def __init__(self, seed):
        super().__init__(seed)
        self.serial = count(1)
        self.common_tables = []
        self.correlated_limits = 0

    def name(self, prefix):
        return f"{prefix}{next(self.serial)}"

    def new_columns(self, kinds):
        return [(self.name("v"), kind) for kind in kinds]

    def form(self, form, scope):
        return self.fill(form, {}, scope, self.pick(1, 1, 2), 0).sql

    def column(self, scope):
        keys = [column for column in scope if column[1] == "small"]
        return self.pick(*(keys if keys and self.chance(0.4) else comparable(scope)))

    def value(self, scope, kind=None):
        name, own_kind = self.column(scope)
        if kind in (None, own_kind) and self.chance(0.7):
            return name, own_kind
        kind = kind or own_kind
        return self.expression(kind, scope, self.pick(0, 1, 1)).sql, kind

    def select(self, items, rest, distinct=""):
        columns = self.new_columns(kind for _, kind in items)
        named = (f"{sql} AS {name}" for (sql, _), name in zip(items, names(columns), strict=True))
        return Rows(f"SELECT {distinct}{listed(named)} {rest}".strip(), columns)

    def order(self, keys):
        ways = "<<|| DESC| NULLS LAST| DESC NULLS FIRST>>"
        return listed(key + self.choose_texts(ways) for key in keys)

    # Conditions and subqueries

    def link(self, left, right):
        """A condition on a column of each side."""
        pairs = [(a, b) for a in comparable(left) for b in right if a[1] == b[1]]
        keys = [pair for pair in pairs if pair[0][1] == "small"]
        if not pairs:
            return f"({self.column(left)[0]} IS NULL) = ({self.column(right)[0]} IS NULL)"
        (a, kind), (b, _) = self.pick(*(keys if keys and self.chance(0.6) else pairs))
        offset = self.pick("", "", "", " + 1") if kind == "small" else ""
        operator = self.pick("=", "=", "=", "=", "<=>", "<", ">=", "<>")
        # Spark misplaces a LIMIT over `inner = outer + 1` (docs/queries.md).
        return (
            f"{a}{offset} {operator} {b}"
            if self.correlated_limits
            else f"{a} {operator} {b}{offset}"
        )

    def test(self, scope):
        name, kind = self.column(scope)
        literal = self.leaf(kind, [])
        return self.pick(
            self.form(f"{name} {{@compare}} {literal}", []),
            f"{name} {self.pick('<>', '>=', '<=')} {literal}",
            f"{name} {self.pick('IN', 'NOT IN')} ({literal}, {self.leaf(kind, [])})",
            f"{name} IS {self.pick('', 'NOT ', 'NOT ')}NULL",
            self.link(scope, scope),
            self.expression("bool", scope, 2).sql,
        )

    def condition(self, scope, depth=0):
        first = self.subquery_test(scope, depth - 1) if depth > 0 else self.test(scope)
        if self.chance(0.6):
            return first
        negation, operator = self.pick("", "", "NOT "), self.pick("AND", "OR", "OR")
        return f"{negation}({first} {operator} {self.test(scope)})"

    def where(self, scope, depth, outer):
        parts = [self.link(scope, outer)] if outer else []
        if outer and self.chance(0.25):
            other = self.pick(self.link(scope, outer), self.test(outer), self.test(scope))
            parts = [f"({parts[0]} {self.pick('AND', 'OR')} {other})"]
        if self.chance(0.35):
            parts.append(self.condition(scope, depth if self.chance(0.5) else 0))
        return f" WHERE {' AND '.join(parts)}" if parts else ""

    def correlation(self, scope):
        return comparable(scope) if self.chance(0.8) else []

    def scalar_subquery(self, scope, depth):
        outer = self.correlation(scope)
        if self.chance(0.25):
            rows = self.narrowed(self.under_limit(depth, outer), 1)
            [(name, kind)] = rows.columns
            return f"({rows.sql} ORDER BY {self.order([name])} LIMIT 1)", kind
        source = self.source(depth, outer)
        call, kind = self.aggregate(source.columns)
        having = self.pick("", "", "", " HAVING count(*) <> 1", " HAVING count(*) = 0")
        call = self.pick(call, call, f"coalesce({call}, {self.leaf(kind, [])})")
        return f"(SELECT {call} FROM {source.sql}{having})", kind

    def subquery_test(self, scope, depth):
        negation = self.pick("", "NOT ")
        if self.chance(0.25):
            sql, kind = self.scalar_subquery(scope, depth)
            return f"{self.value(scope, kind)[0]} {self.pick('=', '<', '>=', '<=>')} {sql}"
        rows = self.query(depth, self.correlation(scope))
        if self.chance(0.5):
            return f"{negation}EXISTS ({rows.sql})"
        rows = self.narrowed(rows, self.pick(1, 1, 2))
        values = listed(self.value(scope, kind)[0] for _, kind in rows.columns)
        return f"({values}) {negation}IN ({rows.sql})"

    def narrowed(self, rows, most):
        return self.select(self.some(rows.columns, most), f"FROM ({rows.sql})")

    # Items of FROM

    def aliased(self, sql, columns):
        alias = self.name("r")
        return Rows(f"{sql} AS {alias}", [(f"{alias}.{name}", kind) for name, kind in columns])

    def table(self):
        return self.aliased("t0" if self.chance(0.03) else self.pick("t1", "t2", "t3"), COLUMNS)

    def derived(self, rows):
        return self.aliased(f"({rows.sql})", rows.columns)

    def primary(self, depth):
        if self.common_tables and self.chance(0.6):
            return self.aliased(*self.pick(*self.common_tables))
        return (
            self.derived(self.query(depth - 1)) if depth > 0 and self.chance(0.4) else self.table()
        )

    def join(self, depth):
        left = self.join(0) if depth > 0 and self.chance(0.25) else self.primary(depth)
        right, kind = self.primary(depth), self.pick(*JOINS)
        both = left.columns + right.columns
        on = self.link(left.columns, right.columns)
        if self.chance(0.4):
            other = self.pick(self.test(both), self.link(left.columns, right.columns))
            on += f" {self.pick('AND', 'AND', 'OR')} {other}"
        sql = f"{left.sql} {kind} JOIN {right.sql}" + ("" if kind == "CROSS" else f" ON {on}")
        return Rows(sql, left.columns if kind in ("LEFT SEMI", "LEFT ANTI") else both)

    def join_using(self, _):
        keys = self.some(comparable(COLUMNS[:3] + COLUMNS[6:9]), 2)
        sides = [self.new_columns(["small"]) for _ in range(2)]
        left, right = (
            f"(SELECT {listed(names(keys))}, id AS {own} FROM {self.pick('t1', 't2', 't3')})"
            for [(own, _)] in sides
        )
        join = f"{self.pick(*JOINS[:4])} JOIN {right}"
        join = self.pick(f"NATURAL {join}", f"{join} USING ({listed(names(keys))})")
        return self.aliased(f"(SELECT * FROM {left} {join})", keys + sides[0] + sides[1])

    def lateral(self, depth):
        left = self.primary(0)
        right = self.derived(self.query(depth - 1, comparable(left.columns)))
        kind = self.pick("INNER", "LEFT", "CROSS")
        on = self.pick("", f" ON {self.link(left.columns, right.columns)}") * (kind != "CROSS")
        return Rows(f"{left.sql} {kind} JOIN LATERAL {right.sql}{on}", left.columns + right.columns)

    def generated(self, depth):
        left = self.primary(depth)
        form, kinds = self.pick(*GENERATORS)
        call, columns = self.form(form, left.columns), self.new_columns(kinds)
        alias, given = self.name("g"), listed(names(columns))
        kept = self.some(comparable(left.columns), 2)
        view = f"FROM {left.sql} LATERAL VIEW {self.pick('', 'OUTER ')}{call} {alias} AS {given}"
        joined = f"FROM {left.sql}, LATERAL {call} AS {alias}({given})"
        if self.chance(0.7):
            return self.derived(self.select(kept + columns, self.pick(view, joined)))
        rows = self.select(kept, "")
        sql = f"{rows.sql}, {call} AS ({given}) FROM {left.sql}"
        return self.derived(Rows(sql, rows.columns + columns))

    def pivot(self, depth):
        source = self.primary(depth)
        items = [self.column(source.columns), self.value(source.columns, "small")]
        rows = self.select([*items, self.value(source.columns, "small")], f"FROM {source.sql}")
        group, key, value = rows.columns
        call, kind = self.pick(
            ("sum", "long"), ("max", "small"), ("count", "long"), ("avg", "double")
        )
        columns = self.new_columns([kind] * self.number(1, 3))
        keys = self.random.sample(["-1", "0", "1", "2", "NULL"], len(columns))
        values = listed(f"{key} AS {name}" for key, name in zip(keys, names(columns), strict=True))
        clause = f"PIVOT ({call}({value[0]}) FOR {key[0]} IN ({values}))"
        return self.aliased(f"(SELECT * FROM ({rows.sql}) {clause})", [group, *columns])

    def unpivot(self, depth):
        source = self.primary(depth)
        _, kind = self.column(source.columns)
        items = [self.column(source.columns)] + [self.value(source.columns, kind) for _ in range(2)]
        rows = self.select(items, f"FROM {source.sql}")
        label, value = self.new_columns(["str", kind])
        clause = f"({value[0]} FOR {label[0]} IN ({listed(names(rows.columns[1:]))}))"
        sql = f"(SELECT * FROM ({rows.sql}) UNPIVOT {self.pick('', 'INCLUDE NULLS ')}{clause})"
        return self.aliased(sql, [rows.columns[0], label, value])

    def source(self, depth, outer):
        """What follows FROM, with its WHERE."""
        if outer and depth > 0 and self.chance(0.3):
            rows, outer = self.derived(self.query(depth - 1, outer)), []
        elif depth > 0:
            ways = [self.primary] * 4 + [self.join] * 6 + [self.lateral, self.generated] * 2
            rows = self.pick(*ways, self.join_using, self.pivot, self.unpivot)(depth)
        else:
            rows = self.join(0) if self.chance(0.15) else self.primary(0)
        return replace(rows, sql=rows.sql + self.where(rows.columns, depth, outer))

    # Queries

    def plain(self, depth, outer):
        source = self.source(depth, outer)
        scope = source.columns + (outer if outer and self.chance(0.2) else [])
        items = [self.value(scope) for _ in range(self.number(1, 3))]
        return self.select(items, f"FROM {source.sql}", self.pick("", "", "", "DISTINCT "))

    def with_subquery(self, depth, outer):
        source = self.source(0, outer)
        items = [self.column(source.columns), self.column(source.columns)]
        if self.chance(0.4):
            rows = self.select(items, f"FROM {source.sql}")
            return replace(
                rows, sql=f"SELECT * FROM ({rows.sql}) WHERE {self.condition(rows.columns, depth)}"
            )
        if self.chance(0.6):
            items.append(self.scalar_subquery(source.columns, depth - 1))
        else:
            # As a value, Spark's IN is false where it should be NULL (docs/queries.md).
            items.append((f"if({self.subquery_test(source.columns, depth - 1)}, 1, 0)", "small"))
        return self.select(items, f"FROM {source.sql}")

    def simple_aggregate(self, scope):
        argument, kind = self.value(scope)
        call, result = self.pick(*AGGREGATES["U"], *AGGREGATES.get(kind, []))
        return self.choose_texts(call).replace("@", argument), kind if result == "U" else result

    def aggregate(self, scope):
        if self.chance(0.12):
            form, kind = self.pick(*WHOLE_AGGREGATES)
            return self.form(form, scope), kind
        if self.chance(0.08):
            key, kind = self.column(scope)
            if kind == "str":
                return f"listagg({key}, '-') WITHIN GROUP (ORDER BY {self.order([key])})", "str"
            return f"{self.pick('min_by', 'max_by')}({key}, {key})", kind
        call, kind = self.simple_aggregate(scope)
        return call + (f" FILTER (WHERE {self.test(scope)})" if self.chance(0.2) else ""), kind

    def grouping(self, keys):
        subsets = [f"({listed(self.some(keys))})" for _ in range(self.number(1, 2))]
        sets = listed([f"({listed(keys)})", *subsets, *self.pick([], ["()"])])
        return self.pick(
            f"ROLLUP ({listed(keys)})",
            f"CUBE ({listed(keys)})",
            f"{listed(keys)} WITH ROLLUP",
            f"GROUPING SETS ({sets})",
            f"{keys[0]}, ROLLUP ({listed(keys[1:] or keys)})",
        )

    def grouped(self, depth, outer, inexact=False):
        source = self.source(depth, outer)
        scope = source.columns
        keys = list(dict.fromkeys(self.column(scope) for _ in range(self.pick(0, 1, 1, 2, 2))))
        items = keys + [self.aggregate(scope) for _ in range(self.number(1, 3))]
        if inexact:
            items.append((self.form(self.pick(*INEXACT_AGGREGATES), scope), "double"))
        rest = f"FROM {source.sql}"
        if keys and not outer and self.chance(0.4):
            rest += f" GROUP BY {self.grouping(names(keys))}"
            items.append(self.pick((f"grouping({keys[0][0]})", "tiny"), ("grouping_id()", "long")))
        elif keys:
            ordinals = listed(str(index + 1) for index in range(len(keys)))
            rest += (
                f" GROUP BY {self.pick(listed(names(keys)), listed(names(keys)), ordinals, 'ALL')}"
            )
        if self.chance(0.25):
            rest += (
                f" HAVING {self.pick('count(*) > 1', self.test([self.simple_aggregate(scope)]))}"
            )
        return replace(self.select(items, rest), inexact=inexact)

    def frame(self, unit, distances):
        bounds = [f"{distance} PRECEDING" for distance in ["UNBOUNDED", *reversed(distances)]]
        bounds += ["CURRENT ROW"] + [
            f"{distance} FOLLOWING" for distance in [*distances, "UNBOUNDED"]
        ]
        start = self.number(0, len(bounds) - 2)
        end = self.number(max(start, 1), len(bounds) - 1)
        return f"{unit} BETWEEN {bounds[start]} AND {bounds[end]}"

    def window_call(self, scope, unique):
        partition = self.pick("", f"PARTITION BY {self.column(scope)[0]} ")
        key, key_kind = self.column(scope)
        tied = f"{partition}ORDER BY {self.order([key])}"
        total = f"{partition}ORDER BY {self.order(dict.fromkeys([key, *unique]))}"
        rows = f"{total} {self.frame('ROWS', [1, 3])}"
        distances = {"small": [1, 2], "money": [1, 2.5], "double": [0.5, 2], "date": [1, 400]}
        ranged = f"{tied} {self.frame('RANGE', distances.get(key_kind, []))}"
        call, result = self.simple_aggregate(scope)
        call = call.replace("(DISTINCT ", "(", 1)
        value, kind = self.value(scope)
        nulls = self.pick("", " IGNORE NULLS")
        shift = self.pick("", ", 2", ", 0", ", -1", f", 1, {self.leaf(kind, [])}")
        form, window, kind = self.pick(
            (call, rows, result),
            (call, ranged, result),
            (call, self.pick(partition, tied), result),
            (f"{self.pick('rank', 'dense_rank')}()", tied, "small"),
            (f"{self.pick('percent_rank', 'cume_dist')}()", tied, "double"),
            (self.pick("row_number()", "ntile(3)"), total, "small"),
            (f"{self.pick('lag', 'lead')}({value}{shift}){nulls}", total, kind),
            (f"{self.pick('first', 'last_value', 'any_value')}({value}){nulls}", rows, kind),
            (f"nth_value({value}, 2){nulls}", self.pick(total, rows), kind),
        )
        return f"{form} OVER ({window.strip()})", kind

    def windowed(self, depth, outer):
        if depth > 0 and self.chance(0.4):
            rows = self.query(depth - 1)
            source = self.aliased(f"(SELECT DISTINCT * FROM ({rows.sql}))", rows.columns)
            unique = source.columns
        else:
            source = self.table()
            unique = source.columns[:1]
        calls = [self.window_call(source.columns, names(unique)) for _ in range(self.number(1, 3))]
        where = self.where(source.columns, 0, [])
        rows = self.select(unique[:2] + calls, f"FROM {source.sql}{where}")
        if outer or self.chance(0.25):
            rows.sql = f"SELECT * FROM ({rows.sql}){self.where(rows.columns, 0, outer)}"
        return rows

    def combined(self, depth, outer):
        left = self.query(depth - 1, outer)
        source = self.source(0, outer if self.chance(0.5) else [])
        right = self.select(
            [self.value(source.columns, kind) for _, kind in left.columns], f"FROM {source.sql}"
        )
        operators = ["UNION"] if outer else ["UNION", "INTERSECT", "EXCEPT"]
        operator = self.pick(*operators) + self.pick("", " ALL")
        return Rows(f"SELECT * FROM (({left.sql}) {operator} ({right.sql}))", left.columns)

    def sorted(self, rows, limit):
        keys = self.random.sample(names(rows.columns), len(rows.columns))
        return Rows(f"{rows.sql} ORDER BY {self.order(keys)}{limit}", rows.columns, ordered=True)

    def limit(self):
        return f" LIMIT {self.pick(0, 1, 1, 2, 3, 3, 7, 7)}{self.pick('', '', ' OFFSET 1')}"

    def under_limit(self, depth, outer):
        self.correlated_limits += bool(outer)
        rows = self.query(depth, outer)
        self.correlated_limits -= bool(outer)
        return rows

    def limited(self, depth, outer):
        rows = self.sorted(self.under_limit(depth - 1, outer), self.limit())
        return Rows(f"SELECT * FROM ({rows.sql})", rows.columns)

    def query(self, depth, outer=()):
        ways = [self.plain] * 4 + [self.grouped] * 3 + [self.windowed]
        if depth > 0:
            ways += [self.with_subquery] * 4 + [self.combined] * 2 + [self.windowed] * 2
            ways += [self.limited]
        return self.pick(*ways)(depth, list(outer))

    def recursive_table(self, name):
        columns = self.new_columns(["small", "small"])
        level, node = names(columns)
        start, step = self.table(), self.table()
        anchor = f"SELECT 0, {start.columns[1][0]} FROM {start.sql} WHERE {start.columns[0][0]} < 3"
        on = f"{node} = {self.pick(*step.columns[:2])[0]}"
        join = f"{name} {self.pick('INNER', 'LEFT')} JOIN {step.sql} ON {on}"
        where = f"WHERE {level} < {self.number(1, 2)}"
        more = f"SELECT {level} + 1, {step.columns[2][0]} FROM {join} {where}"
        return f"RECURSIVE {name}({level}, {node}) AS ({anchor} UNION ALL {more})", columns

    def statement(self):
        prefix, depth = "", self.pick(1, 1, 1, 2)
        if self.chance(0.12):
            name, depth = self.name("w"), 1
            if self.chance(0.3):
                definition, columns = self.recursive_table(name)
            else:
                rows = self.query(self.number(0, 1))
                definition, columns = f"{name} AS ({rows.sql})", rows.columns
            self.common_tables.append((name, columns))
            prefix = f"WITH {definition} "
        if self.chance(0.04):
            rows = self.grouped(depth, [], inexact=True)
        else:
            rows = self.query(depth)
            if self.chance(0.2):
                rows = self.sorted(rows, self.pick("", self.limit()))
        return replace(rows, sql=prefix + rows.sql)


def random_query(seed):
    return QueryWriter(f"query {seed}").statement()
