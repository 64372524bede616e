"""Seeded rows for the tests of file formats."""

import datetime
import random
from decimal import Decimal

import pyarrow as pa

EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)


def sample(count):
    """A column of each type, with NULLs at every level, after a rising `id`."""
    rng = random.Random(1)

    def maybe(value):
        return None if rng.random() < 0.2 else value

    def some(make):
        return [maybe(make()) for _ in range(rng.randrange(4))]

    def word():
        return "é" * rng.randrange(9) + str(rng.randrange(50))

    def point():
        return {"x": maybe(rng.randrange(9)), "tags": maybe(some(word))}

    def number(digits, scale):
        return Decimal(
            f"{rng.randrange(-(10**digits) + 1, 10**digits) >> rng.randrange(60)}e-{scale}"
        )

    def moment():
        return EPOCH + datetime.timedelta(microseconds=rng.randrange(-(10**15), 10**15))

    point_type = pa.struct([("x", pa.int32()), ("tags", pa.list_(pa.string()))])
    columns = {
        "flag": (pa.bool_(), lambda: rng.random() < 0.5),
        "tiny": (pa.int8(), lambda: rng.randrange(-128, 128)),
        "small": (pa.int16(), lambda: rng.randrange(-(2**15), 2**15)),
        "big": (pa.int64(), lambda: rng.randrange(-(2**63), 2**63)),
        "single": (pa.float32(), rng.random),
        "wide": (pa.float64(), rng.random),
        "price": (pa.decimal128(18, 2), lambda: number(18, 2)),
        "cents": (pa.decimal128(9, 2), lambda: number(4, 2)),
        "huge": (pa.decimal128(27, 0), lambda: number(26, 0)),
        "total": (pa.decimal128(38, 9), lambda: number(38, 9)),
        "word": (pa.string(), word),
        "blob": (pa.binary(), lambda: rng.randbytes(rng.randrange(20))),
        "day": (pa.date32(), lambda: rng.randrange(-100000, 100000)),
        "moment": (pa.timestamp("us", "UTC"), moment),
        "point": (point_type, point),
        "points": (pa.list_(point_type), lambda: some(point)),
        "counts": (pa.map_(pa.string(), pa.int32()), lambda: [(word(), maybe(1))]),
    }
    arrays = {
        name: pa.array([maybe(make()) for _ in range(count)], kind)
        for name, (kind, make) in columns.items()
    }
    return pa.table({"id": pa.array(range(count), pa.int32()), **arrays})
