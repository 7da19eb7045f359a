"""What the page may ask. Each question is a request's body, and none of them names a file."""

from __future__ import annotations

from typing import Annotated

from msgspec import Meta, Struct

from trajrules.builder.evaluate_dialog import try_command
from trajrules.builder.forms import FieldError, read_form
from trajrules.builder.pages import render_form
from trajrules.builder.palette import form_for
from trajrules.builder.query_box import try_query
from trajrules.builder.workbench import Answer, Workbench

Index = Annotated[int, Meta(ge=0)]


class Question(Struct, forbid_unknown_fields=True):
    def answer(self, bench: Workbench) -> Answer:
        raise NotImplementedError


class Open(Question):
    def answer(self, bench: Workbench) -> Answer:
        return bench.opening()


class File(Question):
    def answer(self, bench: Workbench) -> Answer:
        return vars(bench.file.read())


class Save(Question):
    text: str
    revision: str

    def answer(self, bench: Workbench) -> Answer:
        # Unfinished work may be saved, so errors are told and not refused.
        valid = bench.compile(self.text)["checks"] is not None
        return {"revision": bench.file.save(self.text, self.revision), "valid": valid}


class Compile(Question):
    text: str

    def answer(self, bench: Workbench) -> Answer:
        return bench.compile(self.text)


class Grade(Question):
    text: str
    start: Index = 0

    def answer(self, bench: Workbench) -> Answer:
        return bench.grade(self.text, self.start)


class Review(Question):
    text: str

    def answer(self, bench: Workbench) -> Answer:
        return bench.review(self.text)


class Run(Question):
    """`text` is None until the page has had a valid rubric."""

    text: str | None
    run: Index

    def answer(self, bench: Workbench) -> Answer:
        return bench.show_run(self.text, self.run)


class Query(Run):
    query: str
    each: str = ""

    def answer(self, bench: Workbench) -> Answer:
        rubric = None if self.text is None else bench.rubric(self.text)
        return try_query(self.query, self.each, rubric, bench.run(self.run))


class Form(Question):
    form: str

    def answer(self, bench: Workbench) -> Answer:
        return {"html": render_form(form_for(self.form))}


class Draft(Form):
    typed: dict[str, list[str]]
    text: str

    def answer(self, bench: Workbench) -> Answer:
        try:
            check = read_form(form_for(self.form), self.typed)
        except FieldError as error:
            return {"error": str(error), "field": error.field, "missing": error.missing}
        return bench.draft(self.text, check)


class Evaluate(Question):
    trajectory: str
    rubric: str

    def answer(self, bench: Workbench) -> Answer:
        return try_command(self.trajectory, self.rubric)


QUESTIONS: dict[str, type[Question]] = {
    kind.__name__.lower(): kind
    for kind in (Open, File, Save, Compile, Grade, Review, Run, Query, Form, Draft, Evaluate)
}
