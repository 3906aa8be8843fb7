"""What users stored with a released version must open whole in this one."""

import json

import pytest

from tests.traces import EXAMPLE, FIXTURES

pytestmark = pytest.mark.parametrize("folder", sorted((FIXTURES / "formats").iterdir()), ids=lambda folder: folder.name)


def holds(now, stored):
    if isinstance(stored, dict):
        # A verdict that was left empty is filled in.
        return all(
            key in now and holds(now[key], value) for key, value in stored.items() if (key, value) != ("verdict", "")
        )
    return len(now) == len(stored) and all(map(holds, now, stored)) if isinstance(stored, list) else now == stored


def test_a_report(run_advisor, folder):
    stored = folder / "report.json"
    assert holds(json.loads(run_advisor("explain", stored, "--format", "json").stdout), json.loads(stored.read_text()))
    assert "Saves     about 21 ms a step" in run_advisor("explain", stored).stdout
    assert run_advisor("compare", stored, EXAMPLE).exit_code == 0


def test_rules_and_their_configuration(run_advisor, folder):
    assert run_advisor("rules", "test", folder / "rules").exit_code == 0
    report = json.loads(run_advisor("explain", EXAMPLE, "--config", folder / "advisor.yaml", "--format", "json").stdout)
    assert (report["broken"], len(report["waived"])) == ([], 1)


def test_tables_keep_their_columns_and_types(run_advisor, folder):
    now = {
        ",".join([row["table"], row["column"], row["type"]])
        for row in json.loads(run_advisor("query", "--tables", "--format", "json").stdout)
    }
    assert set((folder / "columns.csv").read_text().split()) <= now
