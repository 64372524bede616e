"""Writes typed random expressions from the forms in forms.txt."""

import random
import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from tables import KINDS, WIDE, words

INTEGRAL = words("tiny short int long")
DECIMAL = words("money fine huge")
NUMBER = [*INTEGRAL, *DECIMAL, "float", "double"]
ORDERED = NUMBER + words("bool small str str bin date ts ntz months span int[] str[] pair")
FAMILIES = {
    "integral": INTEGRAL,
    "decimal": DECIMAL,
    "exact": INTEGRAL + DECIMAL,
    "real": ["float", "double"],
    "number": NUMBER,
    "castable": [*NUMBER, "digits", "digits", "bool"],
    "text": words("str str digits when json url"),
    "day": words("date date ts ntz"),
    "time": words("date ts ntz"),
    "hashable": [*ORDERED, "double[]"],
}
VARIABLES = {"T": [*ORDERED, "map", "double[]"], "U": [*ORDERED, "double[]"], "N": NUMBER}
HOLE = re.compile(r"(?<!\\p)\{(\??)([@\w\[\]]+)((?: \w:\w+)*)\}")


def read_forms():
    forms = defaultdict(list)
    for line in Path(__file__).with_name("forms.txt").read_text().splitlines():
        if heading := re.fullmatch(r"\[(\S+)\]", line):
            kind = heading[1]
        elif line and not line.startswith("#"):
            forms[kind] += line.split("; ")
    return dict(forms)


FORMS = read_forms()
ROOTS = [
    form
    for kind, forms in FORMS.items()
    if kind[0] != "@"
    for form in forms
    for _ in range(1 + form.count("|"))
]


@dataclass
class Expression:
    sql: str
    mark: str = ""
    operands: list = field(default_factory=list)  # Those that an engine may compute on any row.

    def parts(self):
        for operand in self.operands:
            yield operand
            yield from operand.parts()


def forms_of(kind):
    """Each form that gives `kind`, with what that makes of its variables."""
    own = [(form, {}) for form in FORMS.get(kind, [])]
    general = []
    for variable, kinds in VARIABLES.items():
        if kind in kinds:
            general += [(form, {variable: kind}) for form in FORMS[variable]]
        if kind.endswith("[]") and kind[:-2] in kinds:
            general += [(form, {variable: kind[:-2]}) for form in FORMS.get(f"{variable}[]", [])]
    return own * 3 + general


class Dice:
    def __init__(self, seed):
        self.random = random.Random(seed)

    def pick(self, *choices):
        return self.random.choice(choices)

    def some(self, choices, most=3):
        return self.random.sample(choices, self.number(1, min(most, len(choices))))

    def number(self, low, high):
        return self.random.randint(low, high)

    def chance(self, share):
        return self.random.random() < share


class Writer(Dice):
    """A scope, in these methods, is a list of (name, kind)."""

    def choose_texts(self, form):
        while choice := re.search(r"<<((?:(?!<<).)*?)>>", form):
            form = form[: choice.start()] + self.pick(*choice[1].split("|")) + form[choice.end() :]
        return form

    def leaf(self, kind, scope):
        names = [name for name, other in scope if other == kind]
        if names and self.chance(0.8):
            parameters = [name for name in names if name in ("x", "y", "z", "i")]
            return self.pick(*(parameters or names))
        if kind == "variant":
            return f"try_parse_json({self.leaf('json', scope)})"
        if kind not in KINDS:
            elements = [self.leaf(kind[:-2], scope) for _ in range(self.number(1, 3))]
            return f"array({', '.join(elements)})"
        type_name, literals = KINDS[kind]
        return f"CAST(NULL AS {type_name})" if self.chance(0.06) else self.pick(*literals)

    def fill(self, form, variables, scope, depth, risk):
        mark = form[0] if form[0] in "!~$" else ""
        operands = []

        def resolve(kind):
            if kind[0] in VARIABLES:
                return variables.setdefault(kind[0], self.pick(*VARIABLES[kind[0]])) + kind[1:]
            return self.pick(*FAMILIES.get(kind, [kind]))

        def fill_hole(hole):
            guarded, kind, parameters = hole.groups()
            if kind[0] == "@":
                return self.pick(*FORMS[kind])
            bound = {text[0]: resolve(text[2:]) for text in parameters.split()}
            inner = [column for column in scope if column[0] not in bound] + list(bound.items())
            if bound:
                return self.expression(resolve(kind), inner, max(depth - 1, 1), 0).sql
            operand = self.expression(
                resolve(kind), inner, depth - 1, 0.5 if guarded and risk else risk
            )
            if not guarded:
                operands.append(operand)
            return operand.sql

        sql = HOLE.sub(fill_hole, self.choose_texts(form.removeprefix(mark)))
        return Expression(sql, mark, operands)

    def expression(self, kind, scope, depth, risk=0):
        """`risk` is the chance that a part of it may be one that raises errors."""
        barred = "~$" if self.chance(risk) else "~$!"
        forms = [choice for choice in forms_of(kind) if choice[0][0] not in barred]
        if depth <= 0 or not forms or self.chance(0.3):
            return Expression(self.leaf(kind, scope))
        return self.fill(*self.pick(*forms), scope, depth, risk)


def random_expression(seed):
    """An expression over the table `wide`. A form with more choices is its root more often."""
    writer = Writer(f"expression {seed}")
    form = writer.pick(*ROOTS)
    return writer.fill(form, {}, list(WIDE.items()), writer.pick(1, 1, 2, 2, 3), 0.05)
