"""A finding's line: found in the working tree, linked, and never read from outside."""

import json
import subprocess

import pytest

from advisor.report.model import Location
from advisor.repository.tree import WorkingTree
from tests.programs import require
from tests.pytorch_traces import TorchTrace

CODE = "import torch\n\n\ndef step(batch):\n    loss = model(batch)\n    return loss.item()\n"
AT = Location(file="train.py", line=6, function="step")
GITHUB = {"GITHUB_SERVER_URL": "https://git.example", "GITHUB_REPOSITORY": "team/model"}


class Repository:
    def __init__(self, root):
        self.root = root
        root.mkdir(exist_ok=True)
        self.git("init", "-q")

    def git(self, *arguments):
        command = [require("git"), "-c", "user.name=test", "-c", "user.email=test@example.com", *arguments]
        return subprocess.run(command, cwd=self.root, check=True, capture_output=True, text=True).stdout.strip()

    def commit(self, file, text):
        (self.root / file).parent.mkdir(parents=True, exist_ok=True)
        (self.root / file).write_bytes(text.encode())
        self.git("add", "-A")
        self.git("commit", "-qm", "change")
        return self.git("rev-parse", "HEAD")

    def locate(self, recorded, location=AT, **environment):
        return WorkingTree(self.root, environment).locate(location, recorded)


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path / "repository")


@pytest.mark.parametrize("recorded", ["/home/someone/job/src/train.py", "train.py", "C:\\job\\src\\train.py"])
@pytest.mark.parametrize("saved", [CODE, "\ufeff" + CODE.replace("\n", "\r\n")], ids=["plain", "windows"])
def test_the_path_is_from_the_root_and_the_line_is_shown(repository, recorded, saved):
    repository.commit("src/train.py", saved)
    found = WorkingTree(repository.root / "src", {}).locate(AT, recorded)
    assert (found.file, found.source, found.url, found.changed) == ("src/train.py", "return loss.item()", "", None)


def test_a_folder_without_git_is_the_tree(tmp_path):
    (tmp_path / "train.py").write_text(CODE)
    assert WorkingTree(tmp_path, {}).locate(AT, "/scratch/run/train.py").source == "return loss.item()"


def test_namesakes_are_told_apart_by_their_folder_or_not_at_all(repository):
    repository.commit("vision/train.py", CODE)
    repository.commit("speech/train.py", CODE)
    assert repository.locate("/job/speech/train.py").file == "speech/train.py"
    assert repository.locate("train.py") == AT


def test_a_file_that_was_edited_since_shows_no_wrong_line(repository):
    repository.commit("train.py", "\n" * 10 + CODE)
    assert repository.locate("train.py") == AT


@pytest.mark.parametrize("is_repository", [True, False])
def test_nothing_outside_the_tree_is_read(tmp_path, is_repository):
    (outside := tmp_path / "train.py").write_text(CODE)
    (root := tmp_path / "tree").mkdir()
    (root / "link.py").symlink_to(outside)
    (root / "notes.txt").write_text(CODE)
    if is_repository:
        Repository(root).commit("other.py", "")
    named = [str(outside), "../train.py", "link.py", "notes.txt", "a\0.py"]
    assert [WorkingTree(root, {}).locate(AT, path) for path in named] == [AT] * len(named)


def test_an_ignored_file_is_not_quoted(repository):
    repository.commit(".gitignore", "train.py\n")
    (repository.root / "train.py").write_text(CODE)
    assert repository.locate("train.py") == AT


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
    assert markdown.index("**Fix:**") < markdown.index("<details>") < markdown.index("**Step:**")
    assert f'href="{link}"' in page
    assert annotations.startswith("::warning file=src/model.py,line=12,title=The GPU waits")
    assert json.loads(saved)["findings"][0]["location"].items() >= {"file": "src/model.py", "line": 12}.items()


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
