"""Named queries that rules, and `advisor query`, read as they read tables."""

from dataclasses import dataclass, field, replace
from functools import cache, cached_property

from advisor.core.document import Document, read_document
from advisor.knowledge.files import BUILT_IN
from advisor.rules.amounts import Threshold
from advisor.rules.model import View
from advisor.rules.sql import Query, SqlError, parsed

BUILT_IN_VIEWS = BUILT_IN / "views"


def holds_a_view(document: Document) -> bool:
    return isinstance(document.data, dict) and "view" in document.data


@dataclass(frozen=True)
class Views:
    built_in: dict[str, View]
    of_the_team: dict[str, View] = field(default_factory=dict)

    @cached_property
    def by_name(self) -> dict[str, View]:
        return self.built_in | self.of_the_team

    def expand(self, sql: str, *given: str) -> tuple[Query, dict[str, Threshold]]:
        """The query with the views that it reads written in, and their thresholds. `given` are further names."""
        query, definitions = parsed(sql, frozenset({*self.by_name, *given})), dict[str, Query]()
        for name in (name for name in query.views if name not in given):
            self._define(name, definitions, ())
        thresholds = {key: one for name in definitions for key, one in self.by_name[name].thresholds.items()}
        return query.reading(definitions), thresholds

    def _define(self, name: str, definitions: dict[str, Query], readers: tuple[str, ...]) -> None:
        if name in readers:
            raise SqlError(f"the view {name} reads itself, through {', '.join(readers)}.", name)
        if name not in definitions:
            query = parsed(self.by_name[name].sql, frozenset(self.by_name))
            for other in query.views:
                self._define(other, definitions, (*readers, name))
            # The built-in views make do without stacks, shapes and the like.
            definitions[name] = query if name in self.of_the_team else replace(query, tested=frozenset())


@cache
def built_in_views() -> Views:
    views = (read_document(path).as_model(View) for path in sorted(BUILT_IN_VIEWS.glob("*.yaml")))
    return Views({view.view: view for view in views})
