"""A validated document's assertions to checked ones.

Parts that broke the schema are passed over, so that the mistakes in the rest are found too.
"""

from __future__ import annotations

from functools import reduce
from operator import truediv
from typing import Any, Literal

from trajrules.comparators.operands import operand_mistakes
from trajrules.comparators.table import COMPARATORS
from trajrules.diagnostics import Finding
from trajrules.language.shorthands import OPTIONS, SHORTHANDS, WORDING, Passed
from trajrules.places import Place
from trajrules.query.checked import BUILT_IN_NAMES, Constant, Definition, Loop, Query, QueryText
from trajrules.query.errors import QueryMistake
from trajrules.query.scope import Scope
from trajrules.rules.assertions import (
    Assertion,
    Comparison,
    Group,
    Quantifier,
    ShorthandUse,
    Test,
    Wording,
    WrittenMatcher,
)
from trajrules.values import Json

_QUANTIFIERS: tuple[Literal["each", "some"], ...] = ("each", "some")
_GROUPS: tuple[Literal["all", "any", "not"], ...] = ("all", "any", "not")


def definitions(written: Json, place: Place, findings: list[Finding]) -> dict[str, Definition]:
    """The names of a `let`."""
    found: dict[str, Definition] = {}
    for name, value in written.items() if type(written) is dict else ():
        where = place / name
        if name in BUILT_IN_NAMES:  # the schema refuses it
            continue
        if not where.is_sound:
            found[name] = Constant(None, where)
        elif isinstance(value, str):
            found[name] = QueryText(value, where)
        elif type(value) is dict and list(value) == ["$literal"]:
            found[name] = Constant(value["$literal"], where)
        else:
            found[name] = Constant(value, where)
            if type(value) is dict and list(value) == ["$query"]:
                message = "under 'let' a mapping is a constant, so this $query would not run"
                hint = f"write the query as a string: {name}: ..."
                findings.append(where.finding("bad-value", message, hint))
    return found


class AssertionChecker:
    def __init__(self, findings: list[Finding]) -> None:
        self.findings = findings

    def assertion(self, written: Json, place: Place, scope: Scope) -> Assertion:
        given = place.sound_keys(written, nesting=(*_GROUPS, "let"))
        lets = definitions(given.get("let"), place / "let", self.findings)
        quantifier = None
        if kind := next(
            (it for it in _QUANTIFIERS if type(written) is dict and it in written), None
        ):
            alias, share = given.get("as"), kind == "each" and given.get("partial", False)
            # A faulty list still gives its item to the queries under it.
            ahead = scope.ahead_of_loop(lets, alias)
            items = self._query(given.get(kind, "`[]`"), place / kind, ahead)
            quantifier = Quantifier(kind, items, Loop(scope.item), alias, share)
            scope = scope.in_loop(quantifier.loop, alias)
        scope = scope.with_names(lets)
        partial = given.get("partial", False) and not (quantifier and quantifier.partial)
        return Assertion(
            self._body(given, place, scope, partial),
            place,
            as_language(given),
            scope,
            quantifier,
            self._query(given["when"], place / "when", scope) if "when" in given else None,
            scope.variables(self.findings) if lets else (),
            given.get("if_skipped"),
        )

    def _query(self, text: str, place: Place, scope: Scope) -> Query:
        return scope.check(QueryText(text, place), self.findings)

    def _body(
        self, given: dict[str, Json], place: Place, scope: Scope, partial: bool
    ) -> Test | Group | ShorthandUse | None:
        if "query" in given:
            return self._test(given, place, scope, partial)
        for kind in _GROUPS:
            if kind == "not" and kind in given:
                return Group(kind, (self.assertion(given[kind], place / kind, scope),))
            if type(given.get(kind)) is list:
                parts = enumerate(given[kind])
                return Group(
                    kind, tuple(self.assertion(it, place / kind / at, scope) for at, it in parts)
                )
        name = next((key for key in given if key in SHORTHANDS), None)
        return self._shorthand(name, given[name], place / name, scope, partial) if name else None

    def _test(self, given: dict[str, Json], place: Place, scope: Scope, partial: bool) -> Test:
        wording = given.get(WORDING, Wording())
        compared = (key for key in given if key in COMPARATORS)
        test = Test(
            self._query(given["query"], place / "query", scope),
            tuple(self._comparison(key, given[key], place / key, scope) for key in compared),
            {name: as_language(given[name]) for name in OPTIONS if name in given},
            given.get("zero_at"),
            partial,
            wording,
            self._query(wording.blame, place, scope) if wording.blame else None,
        )
        self.findings += operand_mistakes(test, place)
        return test

    def _shorthand(
        self, name: str, operand: Json, place: Place, scope: Scope, partial: bool
    ) -> ShorthandUse | None:
        try:
            lowered = SHORTHANDS[name].lower(operand)
        except QueryMistake as mistake:
            self.findings.append(mistake.at(place.location()))
            return None
        if partial and SHORTHANDS[name].takes_partial:
            lowered["partial"] = True
        return ShorthandUse(name, operand, (self.assertion(lowered, place.pin(), scope),))

    def _comparison(self, name: str, operand: Json, place: Place, scope: Scope) -> Comparison:
        operand, place = _unwrapped(operand, place)
        return Comparison(name, self._operand(operand, place, scope, name == "schema"), place)

    def _operand(self, written: Json, place: Place, scope: Scope, is_schema: bool) -> Any:
        """A JSON Schema has `$` keys of its own, so in one only `$query` and `$literal` count."""
        written, place = _unwrapped(written, place)
        if type(written) is list:
            return [
                self._operand(it, place / at, scope, is_schema) for at, it in enumerate(written)
            ]
        if type(written) is not dict:
            return written
        if list(written) == ["$literal"]:
            return written["$literal"]
        if len(written) == 1 and type(written.get("$query")) is str:
            return self._query(written["$query"], place / "$query", scope)
        special = [key for key in written if key.startswith("$")]
        if is_schema or not special:
            return {k: self._operand(it, place / k, scope, is_schema) for k, it in written.items()}
        if special == list(written) and all(key[1:] in COMPARATORS for key in special):
            parts = (self._comparison(key[1:], written[key], place / key, scope) for key in special)
            return WrittenMatcher(tuple(parts))
        alone = next((key for key in special if key[1:] not in COMPARATORS), special[0])
        other = next(
            key
            for key in written
            if key != alone and (alone[1:] not in COMPARATORS or key not in special)
        )
        message = f"'{alone}' cannot share a mapping with '{other}'"
        hint = "give it a mapping of its own; for data with such keys, write {$literal: ...}"
        self.findings.append((place / alone).key_finding("mixed-keys", message, hint))
        return None


def _unwrapped(value: Json, place: Place) -> tuple[Json, Place]:
    if not isinstance(value, Passed):
        return value, place
    return value.value, reduce(truediv, value.path, Place(place.document, place.path))


def as_language(lowered: Json) -> Json:
    """A lowered assertion as a rubric would spell it."""
    if isinstance(lowered, Passed):
        return lowered.value
    if type(lowered) is dict:
        return {k: as_language(v) for k, v in lowered.items() if not isinstance(v, Wording)}
    return list(map(as_language, lowered)) if type(lowered) is list else lowered
