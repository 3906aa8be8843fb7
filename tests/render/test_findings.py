import pytest

from advisor.api.explaining import Explanation
from advisor.render.html import render_html
from advisor.render.markdown import render_markdown
from advisor.render.terminal import plain_text
from tests.traces import explained

FORMATS = [plain_text, render_markdown, render_html]


@pytest.fixture
def risky():
    report = explained("three_at_once.slow").model_copy(deep=True)
    first = report.findings[0]
    first.alternatives = [first.model_copy(update={"fix": "Use-a-graph.", "risk": "Needs-static-shapes."})]
    first.fix, first.risk = "Use-float16.", "Changes-numerics."
    return report


@pytest.mark.parametrize("render", FORMATS)
def test_each_fix_is_followed_by_its_risk(risky, render):
    text = render(risky)
    places = [text.index(said) for said in ("Use-float16", "Changes-numerics", "Use-a-graph", "Needs-static-shapes")]
    assert places == sorted(places)


def test_a_notebook_has_the_risk(risky):
    assert Explanation(risky, [], "auto", None).findings["risk"][0] == "Changes-numerics."
