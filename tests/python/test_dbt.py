"""`dbt build` on the example project."""

import json
import os
import shutil
import subprocess
from decimal import Decimal
from pathlib import Path

import pytest
import silt

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "dbt"


def run_dbt(project, *words):
    environment = os.environ | {"PYTHONPATH": str(ROOT / "build/python"), "DO_NOT_TRACK": "1"}
    command = [ROOT / "build/dbt/bin/dbt", *words]
    process = subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.slow
def test_it_builds_twice(tmp_path):
    project = shutil.copytree(EXAMPLE, tmp_path / "shop")
    assert "PASS=10 WARN=0 ERROR=0" in run_dbt(project, "build")
    edit(project / "seeds/customers.csv", "Lund", "Umeå")
    later = "paid,5.00,2026-01-04\n13,3,paid,1.10,2026-01-04"
    edit(project / "seeds/orders.csv", "open,5.00,2026-01-03", later)
    assert "PASS=10 WARN=0 ERROR=0" in run_dbt(project, "build")

    sql = silt.connect(project / "warehouse").sql
    assert dict(sql("TABLE shop.revenue")) == {
        "Ada": Decimal("24.90"),
        "Bo": Decimal("7.25"),
        "O'Neil, Cy": Decimal("1.10"),
    }
    [(operation, metrics)] = sql(
        "SELECT operation, operationMetrics FROM (DESCRIBE HISTORY shop.order_facts LIMIT 1)"
    )
    changes = [dict(metrics)[f"numTargetRows{kind}"] for kind in ("Updated", "Inserted")]
    assert (operation, changes) == ("MERGE", ["1", "1"])
    history = "SELECT city, dbt_valid_to IS NULL FROM shop.customer_history WHERE id = 2"
    assert sorted(sql(history)) == [("Lund", False), ("Umeå", True)]

    run_dbt(project, "docs", "generate")
    nodes = json.loads((project / "target/catalog.json").read_text())["nodes"]
    assert nodes["seed.shop.orders"]["columns"]["amount"]["type"] == "decimal(9,2)"
