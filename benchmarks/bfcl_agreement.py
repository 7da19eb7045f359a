"""rubrics/bfcl.yaml beside bfcl-eval's own checker: ``python -m benchmarks.bfcl_agreement``.

It needs ``pip install --no-deps bfcl-eval``.
"""

import json
import keyword
import sys
import tempfile
from collections import Counter
from importlib import metadata, resources
from itertools import permutations
from pathlib import Path
from random import Random
from types import SimpleNamespace

import click

import trajrules
from benchmarks.bfcl_calls import MUTATIONS, right_calls

CATEGORIES = [
    *("simple_python", "multiple", "parallel", "parallel_multiple"),
    *("live_simple", "live_multiple", "live_parallel", "live_parallel_multiple"),
]


def load_checker():
    """The checker reads one flag from the table of models, which imports every provider's SDK."""
    models = {"calling": SimpleNamespace(underscore_to_dot=True)}
    models["prompted"] = SimpleNamespace(underscore_to_dot=False)
    sys.modules["bfcl_eval.constants.model_config"] = SimpleNamespace(MODEL_CONFIG_MAPPING=models)
    from bfcl_eval.constants.enums import Language
    from bfcl_eval.eval_checker.ast_eval.ast_checker import ast_checker

    def accepts(task, calls, model):
        given = [{name: arguments} for name, arguments in calls]
        functions, answers = task["function"], task["ground_truth"]
        try:
            return ast_checker(functions, given, answers, Language.PYTHON, task["id"], model)[
                "valid"
            ]
        except (AttributeError, TypeError):  # on some values of the wrong type
            return False

    return accepts


def replies(task, random):
    """`(mutation, model, calls)`: the right calls, each mutation that changes them, and pairs."""
    pairs = [random.sample(list(MUTATIONS), 2) for _ in range(3)]
    for names in [[], *([name] for name in MUTATIONS), *pairs]:
        calls = right_calls(task["ground_truth"], task["function"], random)
        before = repr(calls)
        for name in names:
            MUTATIONS[name](calls, task["function"], random)
        if names and repr(calls) == before:
            continue
        keys = [key for _, arguments in calls for key in arguments]
        is_python = all(key.isidentifier() and not keyword.iskeyword(key) for key in keys)
        model = random.choice(["calling", "prompted"]) if is_python else "calling"
        if model == "calling":
            offered = {it["name"]: it["name"].replace(".", "_") for it in task["function"]}
            calls = [[offered.get(name, name), arguments] for name, arguments in calls]
        yield " + ".join(names) or "none", model, calls


def as_result(calls, model):
    """The `result` that BFCL writes for a function-calling model, or for a prompted one."""
    if model == "calling":
        return [{name: json.dumps(arguments)} for name, arguments in calls]
    written = (
        f"{name}({', '.join(f'{key}={value!r}' for key, value in arguments.items())})"
        for name, arguments in calls
    )
    return f"[{', '.join(written)}]"


def compare(category, accepts, random, scratch):
    """`(bfcl-eval's verdict, the rubric's status, a description)` for each reply."""
    data = resources.files("bfcl_eval") / "data"
    files = [data / f"BFCL_v4_{category}.json", data / f"possible_answer/BFCL_v4_{category}.json"]
    rows = (map(json.loads, file.read_text("utf-8").splitlines()) for file in files)
    tasks = [task | answer for task, answer in zip(*rows, strict=True)]
    made = [(task, *reply) for task in tasks for reply in replies(task, random)]
    results = scratch / f"BFCL_v4_{category}_result.json"
    lines = (
        {"id": task["id"], "result": as_result(calls, model)} for task, _, model, calls in made
    )
    results.write_text("\n".join(map(json.dumps, lines)), "utf-8")
    rubric = trajrules.load_rubric("trajrules:bfcl")
    runs = trajrules.load_runs(results, join=files, join_key="id")
    for (task, mutation, model, calls), run in zip(made, runs, strict=True):
        theirs, ours = accepts(task, calls, model), rubric.grade(run).status
        if ours == "pass" and not theirs:
            in_any_order = any(accepts(task, order, model) for order in permutations(calls))
            mutation += ", accepted in another order" * in_any_order
        yield theirs, ours, f"{task['id']} ({mutation}): {as_result(calls, model)}"


@click.command()
@click.option("--seed", default=0, help="Of the choice of options and mutations.")
def main(seed):
    """Print each disagreement, then the counts."""
    accepts, random, counts = load_checker(), Random(seed), Counter()
    with tempfile.TemporaryDirectory() as scratch:
        for category in CATEGORIES:
            for theirs, ours, reply in compare(category, accepts, random, Path(scratch)):
                counts[theirs, ours] += 1
                if ours != ("pass" if theirs else "fail"):
                    click.echo(f"{ours}, but {'valid' if theirs else 'invalid'}: {reply}")
    click.echo(f"\nbfcl-eval {metadata.version('bfcl-eval')}, {len(MUTATIONS)} mutations")
    for (theirs, ours), count in sorted(counts.items()):
        click.echo(f"{'valid' if theirs else 'invalid'} and {ours}: {count:,}")
    agreed, total = counts[True, "pass"] + counts[False, "fail"], counts.total()
    click.echo(f"{agreed:,} of {total:,} agree ({agreed / total:.3%})")


if __name__ == "__main__":
    main()
