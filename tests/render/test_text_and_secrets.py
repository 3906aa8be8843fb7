import json
import os
import re
import shlex
import subprocess
import sys

import pytest
from markdown_it import MarkdownIt

from advisor.render.markdown import render_markdown
from advisor.render.markup import MAX_CHARACTERS, inline
from advisor.render.terminal import plain_text
from tests.exports import Export
from tests.traces import EXAMPLE, explained

HOSTILE = [
    "\x1b[2J\x1b]0;owned\x07\x9b",
    "[bold red]x[/bold red][/]",
    "`@octocat` #1 | [a](http://x.test)",
    "</details><script>alert(1)</script>",
    "{{ 7 * 7 }}{% raw %}",
    "$(touch owned); 'x\n/merge",
]


def hostile_export(tmp_path, name):
    export = Export(tmp_path / (re.sub(r"[/\n]", "", name) + ".sqlite")).command("./app", name)
    for start in range(0, 60, 10):
        export.range(f"{name} step", start, start + 10).range(name, start, start + 1.08)
        export.kernel(start + 1.1, start + 9.99, name).call("cudaDeviceSynchronize", start + 1.1, start + 10)
    return export


@pytest.mark.parametrize("name", HOSTILE)
def test_names_stay_text(tmp_path, name):
    report = hostile_export(tmp_path, name).explain()
    kernel, stall = report.findings
    assert {name} == {stall.subject.range, kernel.subject.kernel}
    text = plain_text(report)
    assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]|\b49\b", text.replace(str(tmp_path), ""))
    if name.isprintable() and "`" not in name:
        assert name in " ".join(text.split())
    page = MarkdownIt("commonmark").enable("table").render(render_markdown(report, show_command=True))
    outside_code = re.sub(r"<code.*?</code>", "", page, flags=re.DOTALL)
    assert not re.search(r"<script|<a |@octocat|#1|\n/merge", outside_code)
    assert outside_code.count("<details>") == outside_code.count("</details>")
    assert (page.count("<td"), page.count("<h4")) == (0, len(report.findings))
    assert shlex.split(kernel.ncu)[-2] == "./app"


@pytest.mark.parametrize(
    "text", ["@team and #12 and !3", "*a* _b_ <i> [c](d) ~~e~~ `", "https://x.test www.x.test :tada:"]
)
def test_a_rules_own_words_stay_text(text):
    page = MarkdownIt("commonmark").enable("strikethrough").renderInline(inline(text))
    assert page.replace("\u200b", "").replace("&lt;", "<").replace("&gt;", ">") == text
    assert not re.search(r"[@#!]\w|://\w|www\.\w|:\w+:", page)


def test_long_names_are_short_for_reading_and_whole_in_json(export):
    name = "transform<" + "very::long::Argument, " * 40 + "int>"
    report = export.kernel(0, 10, name).explain()
    assert report.findings[0].subject.kernel == name
    assert "Argument" not in plain_text(report)


@pytest.mark.parametrize("output_format", ["text", "markdown", "json", "html", "prometheus"])
def test_secrets_stay_in(run_advisor, tmp_path, output_format):
    (tmp_path / "home-of-ada").mkdir()
    export = Export(tmp_path / "home-of-ada" / "report.sqlite").kernel(0, 10)
    export.command(
        "/home/home-of-ada/app", "--data=private-argument", "--auth", "planted-token", "API_KEY=planted-inline"
    )
    export.setting("PROCESS_0:ENVIRONMENT_VARIABLE", 'HF_TOKEN="planted-token"').setting(
        "PROCESS_0:WORKING_DIR", "/planted"
    )
    export.add("TARGET_INFO_SYSTEM_ENV", name="DeviceEnvironment", value="A=planted-value;RANK=planted-rank")
    export.add("TARGET_INFO_SYSTEM_ENV", name="Hostname", value="planted-host").string("planted-output")
    export.add(
        "DIAGNOSTIC_EVENT", severity=3, text="Some events were lost in /planted. Lower the sampling rate", globalPid=0
    )
    plain, asked = (
        run_advisor("explain", export.write(), "--format", output_format, *flag).stdout
        for flag in ([], ["--show-command"])
    )
    assert "planted" not in plain + asked
    assert "private-argument" not in plain
    assert ("home-of-ada" in plain) == (output_format in ("text", "json"))
    assert ("private-argument" in asked) == (output_format != "prometheus")


@pytest.mark.parametrize(
    "name", ["three_at_once.slow", "mpi_straggler.slow", "hot_kernel.slow", "healthy_training.fixed"]
)
def test_only_commands_are_wider_than_80_columns(name):
    lines = plain_text(explained(name)).splitlines()
    assert [line for line in lines if len(line) > 80 and not re.search(r"ncu --|advisor compare", line)] == []


@pytest.mark.parametrize(
    ("settings", "coloured"),
    [({}, False), ({"FORCE_COLOR": "1"}, True), ({"FORCE_COLOR": "1", "NO_COLOR": "1"}, False)],
)
def test_colour_only_where_it_is_wanted(settings, coloured):
    environment = {name: value for name, value in os.environ.items() if "COLOR" not in name} | {
        "TERM": "xterm",
        **settings,
    }
    output = subprocess.check_output([sys.executable, "-m", "advisor", "explain", EXAMPLE], env=environment)
    assert bool(re.search(rb"\x1b\[[0-9;]*3[0-7]m", output)) == coloured


def test_markdown_drops_whole_findings_to_fit_and_says_so():
    report = explained("three_at_once.slow")
    text = render_markdown(report.model_copy(update={"findings": report.findings * 100}))
    kept = text.count("\n#### ")
    assert MAX_CHARACTERS - 2000 < len(text) <= MAX_CHARACTERS
    assert f"the last {300 - kept} findings" in text


def test_json_has_the_fields_that_scripts_read(run_advisor):
    report = json.loads(run_advisor("explain", EXAMPLE, "--format", "json").stdout)
    finding = report["findings"][1]
    assert (report["schema"], finding["rule"], finding["ncu"]) == (1, "input-preparation", None)
    assert (
        finding["subject"].items() >= {"range": "parse_input", "function": None, "kernel": None, "rank": None}.items()
    )
    assert finding["saving"].keys() >= {"estimate_ns", "low_ns", "high_ns", "observed_only_ns"}
    assert finding["evidence"][0].keys() >= {"start_ns", "end_ns", "label"}
    assert report["not_checked"][0].keys() >= {"rule", "why"}
