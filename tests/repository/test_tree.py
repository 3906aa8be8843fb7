"""A finding's line: quoted from the commit, and only if it is the line that ran."""

import json
import os
import subprocess
from datetime import UTC, datetime

import pytest

from advisor.report.model import Location
from advisor.repository.tree import WorkingTree
from tests.programs import require
from tests.pytorch_traces import TorchTrace

CODE = "import torch\n\n\ndef step(batch):\n    loss = model(batch)\n    return loss.item()\n"
AT = Location(file="train.py", line=6, function="step")
GITHUB = {"GITHUB_SERVER_URL": "https://git.example", "GITHUB_REPOSITORY": "team/model"}
BEFORE, RECORDED, AFTER = (datetime(2020, 1, day, tzinfo=UTC) for day in (1, 2, 3))
EDITED = CODE.replace("loss.item()", "another_call(loss)")


class Repository:
    """What is done to it happens at the time `now`."""

    def __init__(self, root, now=BEFORE):
        self.root, self.now = root, now
        root.mkdir(exist_ok=True, parents=True)
        self.git("init", "-q")

    def git(self, *arguments):
        command = [require("git"), "-c", "user.name=test", "-c", "user.email=test@example.com", *arguments]
        environment = os.environ | {"GIT_COMMITTER_DATE": self.now.isoformat()}
        done = subprocess.run(command, cwd=self.root, env=environment, check=True, capture_output=True, text=True)
        return done.stdout.strip()

    def write(self, file, text):
        (self.root / file).parent.mkdir(parents=True, exist_ok=True)
        (self.root / file).write_bytes(text.encode())
        os.utime(self.root / file, (self.now.timestamp(),) * 2)

    def commit(self, file, text):
        self.write(file, text)
        self.git("add", "-A")
        self.git("commit", "-qm", "change")
        return self.git("rev-parse", "HEAD")

    def clone(self, root):
        clone = Repository(root, AFTER)
        clone.git("pull", "-q", "--depth=1", self.root.as_uri())
        return clone

    def locate(self, recorded, location=AT, others=(), recorded_at=RECORDED, **environment):
        locator = WorkingTree(self.root, environment).locator([str(recorded), *others], recorded_at)
        return locator.locate(location, str(recorded))


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path / "repository")


@pytest.mark.parametrize("recorded", ["/home/someone/job/src/train.py", "train.py", "C:\\job\\src\\train.py"])
@pytest.mark.parametrize("saved", [CODE, "\ufeff" + CODE.replace("\n", "\r\n")], ids=["plain", "windows"])
def test_the_path_is_from_the_root_and_the_line_is_shown(repository, recorded, saved):
    repository.commit("src/train.py", saved)
    found = WorkingTree(repository.root / "src", {}).locator([recorded], RECORDED).locate(AT, recorded)
    assert (found.file, found.source, found.url, found.changed) == ("src/train.py", "return loss.item()", "", None)


def test_namesakes_are_told_apart_by_their_folder_or_not_at_all(repository):
    repository.commit("vision/train.py", CODE)
    repository.commit("speech/train.py", CODE)
    assert repository.locate("/job/speech/train.py").file == "speech/train.py"
    assert repository.locate("train.py") == AT


@pytest.mark.parametrize("how", ["untracked", "staged", "ignored", "edited", "link", "link out", "no git", "git fails"])
def test_only_what_is_known_to_be_committed_is_quoted(repository, tmp_path, monkeypatch, how):
    repository.commit(".gitignore", "private/\n" + ("train.py" if how == "ignored" else ""))
    if how.startswith("link"):
        repository.write(target := "private/keys.py" if how == "link" else "../keys.py", CODE)
        (repository.root / "train.py").symlink_to(target)
        repository.commit("other.py", "")
    else:
        if how in ("edited", "no git", "git fails"):
            repository.commit("train.py", EDITED if how == "edited" else CODE)
        repository.write("train.py", CODE)
    if how == "staged":
        repository.git("add", "train.py")
    if how == "no git":
        monkeypatch.setenv("PATH", str(tmp_path))
    if how == "git fails":
        (repository.root / ".git/config").write_text("[")
    named = ["train.py", repository.root / "train.py", "/job/train.py"]
    assert [repository.locate(path) for path in named] == [AT] * len(named)


def test_a_path_that_is_no_python_file_of_the_tree_is_not_quoted(repository):
    repository.commit("train.py", CODE)
    repository.commit("notes.txt", CODE)
    named = ["../train.py", "notes.txt", "a\0.py", "/a\0/train.py", "<string>", "", "x" * 5000 + ".py"]
    assert [repository.locate(path) for path in named] == [AT] * len(named)


def test_a_link_to_a_committed_file_means_that_file(repository, tmp_path):
    (repository.root / "train.py").symlink_to("src/real.py")
    repository.commit("src/real.py", CODE)
    (tmp_path / "shortcut").symlink_to(repository.root)
    named = ["train.py", tmp_path / "shortcut/train.py", "/job/train.py"]
    assert {repository.locate(path).file for path in named} == {"src/real.py"}


@pytest.mark.parametrize("namesake", ["train.py", "src/train.py"])
def test_a_file_of_a_submodule_is_neither_quoted_nor_taken_for_its_namesake(repository, tmp_path, namesake):
    Repository(repository.root / "vendor/yolo").commit("train.py", CODE)
    repository.commit(namesake, EDITED)
    named = [repository.root / "vendor/yolo/train.py", "/job/vendor/yolo/train.py", "yolo/train.py", "train.py"]
    assert [repository.locate(path) for path in named] == [AT] * len(named)
    assert repository.clone(tmp_path / "clone").locate("/job/vendor/yolo/train.py") == AT


def test_an_uncommitted_namesake_is_a_rival_unless_it_is_a_copy_or_lacks_the_function(repository):
    repository.commit("model/train.py", CODE)
    found = []
    for installed in (EDITED, CODE, ""):
        repository.write(".venv/lib/site-packages/model/train.py", installed)
        found.append(repository.locate("model/train.py").in_tree)
    assert found == [False, True, True]


def test_a_file_elsewhere_on_this_machine_counts_only_if_it_is_the_same(repository, tmp_path):
    repository.commit("train.py", CODE)
    repository.write("../same/train.py", CODE)
    repository.write("../other/train.py", EDITED)
    assert [repository.locate(tmp_path / name / "train.py").in_tree for name in ("same", "other")] == [True, False]


def test_the_other_frames_say_where_the_checkout_was(repository):
    for file in ("train.py", "src/data.py", "src/main.py"):
        repository.commit(file, CODE)
    others = ["/job/src/data.py", "/job/src/main.py"]
    named = ["/job/train.py", "/job/scratch/train.py", "/opt/tool/train.py"]
    assert [repository.locate(path, others=others).in_tree for path in named] == [True, False, False]
    assert repository.locate("/opt/tool/data.py") == AT
    assert repository.locate("/opt/tool/train.py", others=[str(repository.root / "src/main.py")]) == AT


@pytest.mark.parametrize("edited", [EDITED, "\n" * 10 + CODE], ids=["in place", "moved"])
@pytest.mark.parametrize("is_committed", [True, False])
def test_a_file_that_was_edited_since_the_recording_is_not_quoted(repository, tmp_path, edited, is_committed):
    repository.commit("train.py", CODE)
    repository.now = AFTER
    (repository.commit if is_committed else repository.write)("train.py", edited)
    begins = AT.model_copy(update={"line": 4, "function_only": True})
    for path in ("train.py", repository.root / "train.py", "/job/train.py"):
        assert [repository.locate(path, place) for place in (AT, begins)] == [AT, begins]
    assert repository.clone(tmp_path / "clone").locate("/job/train.py").in_tree == (not is_committed)


def test_a_namesake_does_not_stand_in_for_a_file_that_was_edited(repository):
    repository.commit("vision/train.py", CODE)
    repository.commit("speech/train.py", EDITED)
    repository.write("vision/train.py", "\n" * 10 + CODE)
    assert repository.locate("train.py") == AT


def test_an_edit_that_ran_counts_once_it_is_committed_and_not_if_it_is_dropped(repository):
    repository.commit("train.py", EDITED)
    repository.write("train.py", CODE)
    repository.now = AFTER
    repository.git("commit", "-qam", "change")
    assert repository.locate("train.py").source == "return loss.item()"
    repository.git("reset", "-q", "--hard", "HEAD~")
    assert repository.locate("train.py") == AT


def test_a_later_checkout_at_another_path_quotes_an_older_commit(repository, tmp_path):
    repository.commit("src/train.py", CODE)
    clone = repository.clone(tmp_path / "clone")
    named = ["train.py", "/job/src/train.py", repository.root / "src/train.py", clone.root / "src/train.py"]
    assert {clone.locate(path).source for path in named} == {"return loss.item()"}


def test_a_recording_without_a_date_gets_only_the_first_line_of_a_function(repository):
    repository.commit("train.py", CODE)
    places = [AT, *(AT.model_copy(update={"line": line, "function_only": True}) for line in (4, 5))]
    assert [repository.locate("train.py", at, recorded_at=None).in_tree for at in places] == [False, True, False]


def test_a_merged_results_pipeline_is_not_blamed_for_the_target_branch(repository):
    forked = {"CI_MERGE_REQUEST_DIFF_BASE_SHA": repository.commit("train.py", EDITED)}
    target = repository.commit("train.py", CODE)
    repository.commit("other.py", "")
    found = [repository.locate("train.py", **forked, CI_MERGE_REQUEST_TARGET_BRANCH_SHA=sha) for sha in (target, "")]
    assert [place.changed for place in found] == [False, True]


@pytest.mark.parametrize("recorded", ["model.py", "/opt/lib/python3.12/site-packages/src/model.py"])
def test_no_format_shows_a_private_line_or_a_namesake(tmp_path, run_advisor, monkeypatch, recorded):
    repository = Repository(tmp_path)
    code = "\n" * 11 + "def tokenize(token='planted'):\n    pass\n"
    repository.commit("other.py", "")
    (repository.write if recorded == "model.py" else repository.commit)("src/model.py", code)
    for name, value in GITHUB.items():
        monkeypatch.setenv(name, value)
    trace = TorchTrace(tmp_path / "trace.json").stalled_steps()
    trace.write(trace.text.replace("model.py", recorded))
    for name in ("text", "markdown", "html", "github", "json"):
        shown = run_advisor("explain", trace.path, "--format", name).stdout
        assert "The GPU waits" in shown
        assert [word for word in ("planted", "git.example", "src/model.py") if word in shown] == []


@pytest.mark.parametrize(
    ("environment", "files"),
    [
        (GITHUB, "https://git.example/team/model/blob"),
        ({**GITHUB, "GITHUB_API_URL": "https://git.example/api/v1"}, "https://git.example/team/model/src/commit"),
        ({"CI_PROJECT_URL": "https://git.example/team/model"}, "https://git.example/team/model/-/blob"),
    ],
)
def test_the_link_leads_to_that_line_at_that_commit(repository, environment, files):
    commit = repository.commit("my (own) code/train.py", CODE)
    assert repository.locate("train.py", **environment).url == f"{files}/{commit}/my%20%28own%29%20code/train.py#L6"


def test_it_says_whether_the_pull_request_changed_the_line(repository):
    base = {"ADVISOR_BASE_COMMIT": repository.commit("train.py", CODE.replace(".item()", ""))}
    repository.commit("train.py", CODE)
    places = [AT, AT.model_copy(update={"line": 5}), AT.model_copy(update={"line": 4, "function_only": True})]
    assert [repository.locate("train.py", place, **base).changed for place in places] == [True, False, True]
    assert repository.locate("train.py", ADVISOR_BASE_COMMIT="0" * 40).changed is None


def test_each_format_points_at_the_line(tmp_path, run_advisor, monkeypatch):
    commit = Repository(tmp_path).commit("src/model.py", "\n" * 11 + "def tokenize(text):\n    pass\n")
    for name, value in GITHUB.items():
        monkeypatch.setenv(name, value)
    trace = TorchTrace(tmp_path / "trace.json").stalled_steps().write()
    text, markdown, page, annotations, saved = (
        run_advisor("explain", trace, "--format", name).stdout
        for name in ("text", "markdown", "html", "github", "json")
    )
    link = f"https://git.example/team/model/blob/{commit}/src/model.py#L12"
    assert "src/model.py:12, where `tokenize` begins" in text
    assert "12 | def tokenize(text):" in text
    assert f"[`src/model.py:12`]({link})" in markdown
    assert markdown.index("**Next:**") < markdown.index("<details>") < markdown.index("**Step:**")
    assert f'href="{link}"' in page
    assert annotations.startswith("::warning file=src/model.py,line=12,title=The GPU waits")
    assert json.loads(saved)["findings"][0]["location"].items() >= {"file": "src/model.py", "line": 12}.items()


def test_two_recorded_files_with_one_label_are_not_mistaken_for_each_other(tmp_path, run_advisor):
    repository = Repository(tmp_path)
    for folder in ("slow", "quick"):
        repository.commit(f"{folder}/model.py", "\n" * 11 + "def tokenize(text):\n    pass\n")
    trace = TorchTrace(tmp_path / "trace.json").stalled_steps()
    text = trace.text.replace("model.py", "slow/model.py")
    found = []
    for recorded in (text, "quick/model.py".join(text.rsplit("slow/model.py", 1))):
        trace.write(recorded)
        report = json.loads(run_advisor("explain", trace.path, "--format", "json").stdout)
        found.append(report["findings"][0]["location"]["file"])
    assert found == ["slow/model.py", "model.py"]


def test_outside_the_tree_only_the_name_of_the_file_is_given(tmp_path, run_advisor):
    trace = TorchTrace(tmp_path / "trace.json").stalled_steps()
    trace.write(trace.text.replace("model.py", "/home/someone/model.py"))
    saved = run_advisor("explain", trace.path, "--format", "json").stdout
    assert (json.loads(saved)["findings"][0]["location"]["file"], "someone" in saved) == ("model.py", False)


@pytest.mark.parametrize(
    ("function", "line", "found"), [("<module>", 2, True), ("<module>", 1, False), ("<lambda>", 2, False)]
)
def test_code_without_a_name_must_be_of_its_kind(repository, function, line, found):
    repository.commit("train.py", "RATE = 3\nfit(RATE)\n")
    assert repository.locate("train.py", Location(file="train.py", line=line, function=function)).in_tree == found


def test_a_deleted_line_changes_its_function(repository):
    base = repository.commit("train.py", CODE.replace("    return", "    log(loss)\n    return"))
    repository.commit("train.py", CODE)
    whole = AT.model_copy(update={"line": 4, "function_only": True})
    assert [repository.locate("train.py", place, ADVISOR_BASE_COMMIT=base).changed for place in (AT, whole)] == [
        False,
        True,
    ]


PADDED = """def encode(texts):
    # We had padding="max_length" here, and say so: 'padding="max_length"'.
    return tokenizer(
        texts,
        padding = 'max_length',
        no_padding="max_length",
    )
"""


def setting_in(repository, settings=None):
    locator = WorkingTree(repository.root, {}).locator(["train.py"], RECORDED)
    return locator.find(settings or {"padding": "max_length"}, [locator.locate(AT, "train.py")])


def test_a_setting_is_found_as_code_however_it_is_typed(repository):
    repository.commit("train.py", CODE + PADDED)
    found = setting_in(repository)
    assert (found.line, found.function, found.source, found.to_change) == (
        11,
        "encode",
        "padding = 'max_length',",
        True,
    )


def test_a_setting_may_be_an_assignment_or_a_call_at_the_top_level(repository):
    repository.commit(
        "train.py", CODE + "torch.backends.cudnn.enabled=False\ntorch.autograd.set_detect_anomaly(True)\n"
    )
    found = [setting_in(repository, code) for code in ({"cudnn.enabled": "False"}, {"set_detect_anomaly": "True"})]
    assert [(one.line, one.function) for one in found] == [(7, "<module>"), (8, "<module>")]


def test_a_setting_in_doubt_has_no_line(repository):
    repository.commit("train.py", CODE)
    repository.commit("other.py", PADDED)
    assert setting_in(repository) is None
    repository.commit("train.py", CODE + PADDED + PADDED)
    assert setting_in(repository) is None
    repository.commit("train.py", CODE + PADDED)
    repository.write("train.py", CODE)
    assert setting_in(repository) is None
    repository.commit("train.py", CODE + PADDED + "encode(padding=options.padding)\n")
    assert setting_in(repository) is None


def test_other_code_does_not_disturb_the_search_for_a_setting(repository):
    others = f"total = {' + '.join(['1'] * 400)}\nmask = 0x{'f' * 4000}\nencode(padding=True)\n"
    repository.commit("train.py", CODE + PADDED + others)
    assert setting_in(repository).line == 11
