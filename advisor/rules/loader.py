"""Finds rule files and checks them. Built-in rules load as a team's do."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import pyarrow as pa

from advisor.core.document import Document, read_document
from advisor.core.errors import AdvisorError, did_you_mean
from advisor.knowledge.files import BUILT_IN, BUILT_IN_KNOWLEDGE, built_in_knowledge, extended, holds_knowledge
from advisor.knowledge.model import Knowledge
from advisor.rules.migration import without_clashing_columns
from advisor.rules.model import DEFAULT_ROLE, IDENTIFIER, Rule
from advisor.rules.sql import Query, SqlError, parsed, sandbox_for
from advisor.rules.templates import TemplateProblem, facts_used
from advisor.rules.vocabulary import ROLE_FACTS, RUN_FACTS, STATISTICS

CONFIG_NAMES = ("advisor.yaml", "advisor.yml")


@dataclass
class LoadedRule:
    rule: Rule
    document: Document
    thresholds: dict[str, float]
    checked: Query | None = None

    @property
    def query(self) -> Query:
        """Most built-in rules do not apply to a given program, so they are parsed on demand."""
        return self.checked or parsed(self.rule.match)

    @property
    def id(self) -> str:
        return self.rule.id

    @property
    def built_in(self) -> bool:
        return self.document.path.is_relative_to(BUILT_IN)


@dataclass
class RuleSet:
    rules: dict[str, LoadedRule] = field(default_factory=dict)
    broken: list[tuple[str, str]] = field(default_factory=list)  # the id, or else the file's name, and the error
    knowledge: Knowledge = field(default_factory=built_in_knowledge)
    knowledge_files: list[Path] = field(default_factory=list)  # the team's

    def get(self, rule_id: str) -> LoadedRule:
        if rule_id not in self.rules:
            error = next((error for name, error in self.broken if name == rule_id), None)
            raise AdvisorError(error or f"No rule is named {rule_id}. {did_you_mean(rule_id, self.rules)}")
        return self.rules[rule_id]


def rule_files(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise AdvisorError(f"{path}: no such folder of rules. Check the path, or start one with `advisor rules new`.")
    files = (
        file
        for file in sorted(path.rglob("*"))
        if file.suffix.lower() in (".yaml", ".yml") and file.name not in CONFIG_NAMES
    )
    # Editors and archives leave hidden copies.
    return [file for file in files if not any(part.startswith(".") for part in file.relative_to(path).parts)]


def load_rules(folders: Sequence[Path], *, check_built_in: bool = False) -> RuleSet:
    """The built-in rules and those in `folders`. The tests check the built-in ones in depth; a run does not."""
    loaded = RuleSet()
    for document in _rule_documents([*reversed(folders), BUILT_IN], loaded):
        name = str(document.data.get("id", "")) if isinstance(document.data, dict) else ""
        try:
            trusted = document.path.is_relative_to(BUILT_IN) and not check_built_in
            rule = _built_in_rule(document.path) if trusted else _checked(_load(document))
            _check_frameworks(rule, loaded.knowledge)
            first = loaded.rules.get(rule.id)
            # A checkout of advisor holds the very rules that the installed package does. A team may have had
            # an id before a built-in rule took it.
            if first and not (first.built_in and (first.rule.since > 1 or first.document.lines == document.lines)):
                where = "a built-in rule" if first.built_in else first.document.path
                raise document.error(("id",), f"duplicate id {rule.id}; {where} has it too. Rename this one.")
            loaded.rules[rule.id] = rule
        except AdvisorError as error:
            loaded.broken.append((name or document.path.stem, str(error)))
    return loaded


def load_knowledge(folders: Sequence[Path]) -> Knowledge:
    """For commands that run no rule, and so are not stopped by a broken one."""
    knowledge = built_in_knowledge()
    for path in sorted({file for folder in folders if folder.exists() for file in rule_files(folder)}):
        try:
            document = read_document(path)
        except (AdvisorError, OSError):
            continue
        knowledge = extended(knowledge, document) if holds_knowledge(document) else knowledge
    return knowledge


def _rule_documents(folders: Sequence[Path], loaded: RuleSet) -> list[Document]:
    """The built-in ones come first. Knowledge, and files that cannot be read, go into `loaded`."""
    files = {file.resolve(): file for folder in folders for file in rule_files(folder)}
    documents = []
    for path in sorted(files.values(), key=lambda path: (not path.is_relative_to(BUILT_IN), path)):
        try:
            if path.parent == BUILT_IN_KNOWLEDGE:
                continue
            document = _built_in_rule(path).document if path.is_relative_to(BUILT_IN) else read_document(path)
            if holds_knowledge(document):
                loaded.knowledge = extended(loaded.knowledge, document)
                loaded.knowledge_files.append(path)
            else:
                documents.append(document)
        except (AdvisorError, OSError) as error:
            loaded.broken.append((_likely_id(path), str(error)))
    return documents


def _likely_id(path: Path) -> str:
    """Of a file that is no YAML, so that the configuration can still name its rule."""
    with suppress(OSError), path.open(errors="replace") as file:
        if found := re.search(r"""^\W?id: *["']?([\w-]+)""", file.read(2**16), re.MULTILINE):
            return found[1]
    return path.stem


def _check_frameworks(loaded: LoadedRule, knowledge: Knowledge) -> None:
    known = {"default", *(framework.name for framework in knowledge.frameworks)}
    for name in sorted(loaded.rule.fix.keys() - known):
        raise loaded.document.error(
            ("fix", name), f"unknown framework {name}. {did_you_mean(name, known)}", at_key=True
        )


def _load(document: Document) -> LoadedRule:
    rule = document.as_model(Rule)
    return LoadedRule(rule, document, {name: rule.threshold_value(name) for name in rule.thresholds})


@cache
def _built_in_rule(path: Path) -> LoadedRule:
    return _load(read_document(path))


def _checked(loaded: LoadedRule) -> LoadedRule:
    thresholds = loaded.thresholds
    try:
        query = loaded.query
        for name in sorted(query.parameters - thresholds.keys()):
            raise SqlError(f"unknown threshold ${name}. {did_you_mean(name, thresholds)}", f"${name}")
        loaded.checked = query if loaded.built_in else without_clashing_columns(query, thresholds)
        _Checker(loaded, sandbox_for(0).columns(loaded.checked, thresholds)).check()
    except SqlError as error:
        raise loaded.document.error(("match",), str(error), error.word) from error
    return loaded


class _Checker:
    """Finds, without a trace, names that the query does not provide."""

    def __init__(self, loaded: LoadedRule, schema: pa.Schema) -> None:
        self.rule, self.document, self.schema = loaded.rule, loaded.document, schema
        self.columns = [name.lower() for name in schema.names]
        self.roles = (
            {text for text in loaded.query.texts if re.fullmatch(IDENTIFIER, text)}
            if "role" in self.columns
            else {DEFAULT_ROLE}
        )

    def check(self) -> None:
        rule = self.rule
        for name in {name for name in self.columns if self.columns.count(name) > 1}:
            raise SqlError(f"the query selects two columns named {name}. Rename one with AS.", name)
        if rule.what_if and "id" not in self.columns:
            raise SqlError("a rule with edits must select the `id` of each event.")
        if "id" in self.columns and not pa.types.is_integer(self.schema.types[self.columns.index("id")]):
            raise SqlError("`id` must be the id of an event.", "id")
        for key, known in (("group_by", self.columns), ("evidence", self.roles), ("claims", self.roles)):
            for name in getattr(rule, key):
                self._require(name, known, "column" if key == "group_by" else "role", key)
        for number, edit in enumerate(rule.what_if):
            self._require(edit.role, self.roles, "role", "what_if", number, "role")
            for key, text in edit.amounts():
                if re.fullmatch(IDENTIFIER, text):
                    self._require(text, self.columns, "column", "what_if", number, key)
        for place, source in rule.templates.items():
            try:
                for path in facts_used(source):
                    self._check_fact(path, place)
            except TemplateProblem as error:
                raise self.document.error(place, str(error), error.word) from error

    def _check_fact(self, path: list[str], place: tuple[str, ...]) -> None:
        self._require(path[0], {*self.roles, *RUN_FACTS, *self.rule.thresholds, *self.rule.group_by}, "name", *place)
        if path[0] not in self.roles:
            return
        if len(path) == 1 and path[0] not in (*RUN_FACTS, *self.rule.thresholds, *self.rule.group_by):
            raise self.document.error(
                place, f"{path[0]} is a role. Name one of its facts, such as {path[0]}.count.", path[0]
            )
        for name in path[1:2]:
            self._require(name, {*ROLE_FACTS, *STATISTICS, *self.columns}, "fact", *place)
        for name in path[2:]:
            self._require(name, {"duration_ns", *self.columns}, "column", *place)

    def _require(self, name: str, known: Iterable[str], what: str, *place: str | int) -> None:
        if name not in known:
            raise self.document.error(place, f"unknown {what} {name}. {did_you_mean(name, known)}", name)
