from advisor.report.store import read_report
from tests.traces import explained


def test_a_report_saved_without_a_verdict_gets_one_as_it_loads(tmp_path):
    report = explained("healthy_training.fixed")
    (tmp_path / "old.json").write_text(report.model_dump_json(exclude={"verdict", "healthy", "commit"}))
    loaded = read_report(tmp_path / "old.json")
    assert (loaded.healthy, loaded.verdict) == (True, report.verdict)
