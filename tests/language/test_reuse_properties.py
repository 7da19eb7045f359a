"""Rules, cases, messages and pairs, each against what it stands for, on seeded random rubrics."""

import itertools
import json

from hypothesis import given, settings
from hypothesis import strategies as st

from trajrules import load_rubric, parse_rubric

seeded = st.randoms(use_true_random=True)
TOOLS = ["a", "b", "c"]
# `$limit` and `$tool` are a rule's parameters, and `$floor` is its file's own name.
OF_A_RUN = [
    {"query": "length($run.steps[?tool == $tool])", "at_most": {"$query": "$limit"}},
    {"query": "sum($run.steps[?tool == $tool].args.n)", "at_least": {"$query": "$floor"}},
    {"tool_used": {"tool": {"$query": "$tool"}, "max_times": {"$query": "$limit"}}},
    {"tool_order": ["a", {"$query": "$tool"}]},
    {"step_budget": {"$query": "$limit"}},
    {"no_errors": True},
]
OF_A_STEP = [
    {"query": "args.n", "at_most": {"$query": "$limit"}},
    {"query": "$it.args.n", "greater_than": {"$query": "$floor"}},
    {"query": "$before.steps[?tool == $tool && args.n == $it.args.n]", "empty": False},
    {"query": "$after.steps[*].tool", "contains": {"$query": "$tool"}},
]
QUIET = ["dropped-values", "cannot-fail"]


def random_run(rng):
    def step():
        args = {"n": rng.choice([0, 1, 2, 3, 3, "many", None])}
        return {"tool": rng.choice(TOOLS), "args": args, "error": rng.choice([None, None, "no"])}

    metadata = {"limit": rng.randrange(4), "tool": rng.choice(TOOLS)}
    return {"steps": [step() for _ in range(rng.randrange(6))], "metadata": metadata}


def random_assertion(rng, in_loop=False, depth=2):
    shape = rng.choice(["leaf", "leaf", "all", "any", "not", "each", "some"]) if depth else "leaf"
    if shape == "leaf":
        return dict(rng.choice(OF_A_RUN + OF_A_STEP * 2 * in_loop))
    if shape == "not":
        return {"not": random_assertion(rng, in_loop, depth - 1)}
    if shape in ("all", "any"):
        return {shape: [random_assertion(rng, in_loop, depth - 1) for _ in range(2)]}
    extra = rng.choice([{}, {"when": "ok"}, {"if_skipped": "fail"}, {"partial": shape == "each"}])
    items = rng.choice(["$run.steps", "$run.steps[?tool == $tool]"])
    return {shape: items, **extra, "all": [random_assertion(rng, True, depth - 1)]}


def verdicts(rubric, run):
    return [
        (it.name, it.status, it.score, it.weight, it.gating, it.steps)
        for it in rubric.grade(run).results
    ]


def with_files(rubric, **files):
    return parse_rubric(rubric, read_file=lambda path: json.dumps(files[path.name]).encode())


@settings(max_examples=70)
@given(seeded)
def test_a_use_grades_as_its_body_written_out_whatever_the_caller_names(rng):
    in_loop = rng.random() < 0.5
    body, around = random_assertion(rng, in_loop), {"each": "steps"} if in_loop else {}
    params = {"limit": {"type": "integer"}, "tool": {"type": "string", "default": "b"}}
    house = {"let": {"floor": 1}, "rules": {"rule": {"params": params, **body}}}
    given_, lets = rng.choice(
        [
            ({"limit": 2}, {"limit": 2, "tool": "'b'"}),
            ({"limit": 1, "tool": "c"}, {"limit": 1, "tool": "'c'"}),
            (
                {key: {"$query": f"$run.metadata.{key}"} for key in ("limit", "tool")},
                {key: f"$run.metadata.{key}" for key in ("limit", "tool")},
            ),
        ]
    )
    check = {"name": "it", **around, "lint_ignore": QUIET}
    written_out = load_rubric({"let": {"floor": 1, **lets}, "checks": [{**check, "all": [body]}]})
    using = [{**check, "use": "house#rule", "with": given_}]
    callers = [
        with_files({"let": dict.fromkeys(names, 99), "checks": using}, house=house)
        for names in (["floor", "limit", "tool"], ["other", "names"])
    ]
    for run in (random_run(rng) for _ in range(5)):
        for caller in callers:
            assert verdicts(caller, run) == verdicts(written_out, run), (body, run)


@settings(max_examples=40)
@given(seeded)
def test_a_case_grades_and_hashes_as_a_file_that_extends_its_base(rng):
    lets = {"limit": 2, "tool": "'a'", "floor": "sub($limit, `1`)"}
    shared = [{"name": name, **random_assertion(rng)} for name in "xyz"] + [{"no_errors": True}]
    rules = {"rule": random_assertion(rng)}
    base = {"let": lets, "rules": rules, "checks": [*shared, {"use": "rule"}]}
    base |= rng.choice([{}, {"error_when": "args.n == $limit"}])

    def random_case():
        own = [
            {"name": "x", **random_assertion(rng)},
            {"name": "y", "weight": 3, "gating": False},
            {"no_errors": True},
            random_assertion(rng),
        ]
        parts = {
            "let": rng.choice([{"limit": 0}, {"tool": "$run.metadata.tool"}, {"unused": 1}]),
            "disable": rng.sample(["z", "no_errors", "rule"], 2),
            "checks": rng.sample(own, rng.randrange(4)),
        }
        return {key: it for key, it in parts.items() if rng.random() < 0.6}

    cases = {name: random_case() for name in ("one", "two", "*")}
    suite = load_rubric({**base, "cases": cases})
    for name, case in cases.items():
        extending = with_files({"extends": "base", **case}, base=base)
        for run in ({**random_run(rng), "scenario": name.replace("*", "else")} for _ in range(3)):
            assert verdicts(suite, run) == verdicts(extending, run), (base, case)
            assert suite.grade(run).rubric_hash == extending.hash


def with_messages(rng, assertion, in_loop=False):
    in_loop = in_loop or "each" in assertion or "some" in assertion
    holes = ["{length($run.steps)}", "{lower($run.trial)}", "{{plain}}", "{$run.final_state.x}"]
    holes += ["{args.n}", "{abs(args.n)}", "{$before.steps[*].tool}"] * in_loop
    told = {**assertion, "message": f"Say {rng.choice(holes)}."}
    if "not" in told:
        told["not"] = with_messages(rng, told["not"], in_loop)
    for key in {"all", "any"} & told.keys():
        told[key] = [with_messages(rng, part, in_loop) for part in told[key]]
    return told


@settings(max_examples=70)
@given(seeded)
def test_no_message_changes_a_verdict_or_a_hash(rng):
    body, check = random_assertion(rng), random_assertion(rng)
    plain, told = (
        load_rubric(
            {
                "let": {"limit": 2, "tool": "'a'", "floor": 1},
                "rules": {"rule": say(body)},
                "checks": [say(check), say({"use": "rule"})],
            }
        )
        for say in (dict, lambda it: with_messages(rng, it))
    )
    assert told.hash == plain.hash
    for run in (random_run(rng) for _ in range(5)):
        assert verdicts(told, run) == verdicts(plain, run)
        assert all("Say " in it.detail for it in told.grade(run).results if it.status == "fail")


PAIRED = load_rubric(
    {
        "checks": [
            {
                "pair": "metadata.rows",
                "as": "row",
                "among": "steps",
                "when": "get($row, index) != 'skip'",
                "query": "get($row, index)",
                "at_least": 1,
                "partial": True,
            }
        ]
    }
)


@settings(max_examples=400)
@given(seeded)
def test_pair_equals_brute_force(rng):
    """Each cell says how one pair fares: 1 passes, 0 fails, and text cannot be judged."""
    wanted, found = rng.randrange(5), rng.randrange(5)
    rows = [rng.choices([1, 0, "error", "skip"], [4, 4, 1, 1], k=found) for _ in range(wanted)]

    def most(fitting):
        orders = itertools.permutations([*range(found), *[None] * wanted], wanted)
        return max(
            sum(at is not None and row[at] in fitting for row, at in zip(rows, order, strict=True))
            for order in orders
        )

    if not wanted:
        expected = ("skip", None)
    elif most([1]) == wanted:
        expected = ("pass", 1)
    else:
        expected = ("error", 0) if most([1, "error"]) == wanted else ("fail", most([1]) / wanted)
    (result,) = PAIRED.grade({"steps": [{"tool": "a"}] * found, "metadata": {"rows": rows}}).results
    assert (result.status, result.score) == expected, rows
