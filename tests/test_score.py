import json
import math
import pickle
from dataclasses import replace

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from trajrules import CheckResult, Score, Step, Trajectory, load_rubric
from trajrules.score import format_score

weights = st.just(0.0) | st.floats(1e-6, 1e6)
results = st.builds(
    CheckResult,
    st.just("check"),
    st.sampled_from(["output", "safety", "efficiency"]),
    st.sampled_from([None, 0.0, 1.0, 1.0]) | st.floats(0, 1),
    weights,
    gating=st.booleans(),
    errored=st.sampled_from([False] * 7 + [True]),
)
result_lists = st.lists(results, min_size=1, max_size=6)
thresholds = st.none() | st.floats(0, 1)


def score_of(checks, threshold=None):
    return Score("s", "m", list(checks), pass_threshold=threshold)


def assert_same_figures(left, right):
    assert (left.status, left.total) == (right.status, pytest.approx(right.total, abs=1e-9))
    assert left.reward == pytest.approx(right.reward, abs=1e-9)
    assert left.by_category() == pytest.approx(right.by_category(), abs=1e-9)


@given(result_lists, thresholds)
def test_scores_stay_between_0_and_1(checks, threshold):
    score = score_of(checks, threshold)
    assert all(0 <= it <= 1 for it in (score.total, score.reward, *score.by_category().values()))


@given(result_lists, st.randoms(use_true_random=False))
def test_the_order_of_checks_changes_nothing(checks, rng):
    assert_same_figures(score_of(checks), score_of(rng.sample(checks, len(checks))))


@given(result_lists, st.sampled_from([1e-300, 1e-3, 7, 1.7e302]))
def test_a_common_factor_on_weights_changes_nothing(checks, factor):
    scaled = [replace(it, weight=it.weight * factor) for it in checks]
    assert_same_figures(score_of(checks), score_of(scaled))


@given(result_lists, st.floats(0, 1))
def test_raising_a_score_never_lowers_the_total(checks, higher):
    first, *rest = checks
    assume(first.score is not None)
    raised = replace(first, score=max(first.score, higher))
    assert score_of([raised, *rest]).total >= score_of(checks).total


@given(result_lists, weights, st.floats(0, 1, exclude_max=True), thresholds)
def test_a_failed_gate_always_blocks(checks, weight, low, threshold):
    score = score_of([*checks, CheckResult("gate", "output", low, weight)], threshold)
    assert (score.status, score.passed_all, score.reward) == ("fail", False, 0)


@given(result_lists)
def test_advisory_failures_alone_never_block(checks):
    advisory = [replace(it, gating=it.gating and it.passed, errored=False) for it in checks]
    score = score_of(advisory)
    assert (score.status, score.reward) == ("pass", score.total)


@given(result_lists)
def test_categories_recombine_to_the_total(checks):
    score, counted = score_of(checks), [it for it in checks if it.score is not None and it.weight]
    assume(counted)
    means = score.by_category()
    assert means.keys() == {it.category for it in counted}
    mean = sum(means[it.category] * it.weight for it in counted) / sum(it.weight for it in counted)
    assert mean == pytest.approx(score.total, abs=1e-9)


@given(result_lists, thresholds)
def test_the_engine_scores_as_a_list_of_results_does(checks, threshold):
    values = [it.score if not it.errored else "unorderable" for it in checks]
    written = [
        {
            "when": f"metadata.values[{at}]",
            "query": f"metadata.values[{at}]",
            "at_least": 1,
            "zero_at": 0,
            "category": it.category,
            "weight": it.weight,
            "gating": it.gating,
        }
        for at, it in enumerate(checks)
    ]
    rubric = {"checks": written} | ({} if threshold is None else {"pass_threshold": threshold})
    score = load_rubric(rubric).grade(Trajectory(metadata={"values": values}))
    assert_same_figures(score, score_of(checks, threshold))
    assert score.to_dict()["checks"] == [it.to_dict() for it in score.results]


def check(score, weight=1, gating=True, errored=False):
    return CheckResult("c", "output", score, weight, gating=gating, errored=errored)


@pytest.mark.parametrize(
    ("checks", "threshold", "expected"),
    [
        ([check(None)], None, ("pass", 1, 1)),
        ([check(1, 0), check(0, 0, gating=False)], None, ("pass", 1, 1)),
        ([check(0, 0)], None, ("fail", 0, 0)),
        ([check(0, 0, errored=True)], None, ("error", 0, 0)),
        ([check(1), check(0, gating=False, errored=True)], None, ("error", 0.5, 0)),
        ([check(1), check(math.nan)], 0.9, ("error", 0.5, 0)),
        ([check(0.5), check(0, errored=True)], None, ("fail", 0.25, 0)),
        ([check(0.8 - 1e-10, gating=False)], 0.8, ("pass", 0.8, 0.8)),
        ([check(0.8 - 1e-8, gating=False)], 0.8, ("fail", 0.8, 0.8)),
        ([check(0, gating=False)], 1e-9, ("pass", 0, 0)),
        ([check(7), check(-7, gating=False)], None, ("pass", 0.5, 0.5)),
    ],
)
def test_status_total_and_reward(checks, threshold, expected):
    score = score_of(checks, threshold)
    assert (score.status, round(score.total, 6), round(score.reward, 6)) == expected
    assert score.passed_all is (score.status == "pass")
    assert Score.from_dict(score.to_dict()) == score


@pytest.mark.parametrize(
    ("raw", "status", "score"), [(math.nan, "error", 0), (1.5, "pass", 1), (-1, "fail", 0)]
)
def test_a_checks_score_is_brought_between_0_and_1(raw, status, score):
    result = check(raw)
    assert (result.status, result.score) == (status, score)


def test_failures_are_the_failed_and_the_errored():
    failed, errored = check(0.5, gating=False), check(0, errored=True)
    assert score_of([check(1), failed, check(None), errored]).failures() == [failed, errored]


def test_one_rubric_gives_each_run_its_own_figures():
    rubric = load_rubric(
        {"checks": [{"query": "metadata.n", "at_least": 4, "zero_at": 0, "gating": False}]}
    )
    expected = {4: ("pass", 1), 1: ("pass", 0.25), 0: ("pass", 0), "x": ("error", 0)}
    for n in [*expected, *expected]:
        score = rubric.grade(Trajectory(metadata={"n": n}))
        assert (score.status, score.reward) == expected[n]


def test_the_figures_follow_a_change_to_the_results():
    score = load_rubric({"checks": [{"tool_not_used": "rm"}]}).grade(Trajectory())
    assert score.reward == 1
    score.results[0].score = 0.5
    assert (score.status, score.total, score.reward) == ("fail", 0.5, 0)


def test_the_record_holds_every_field_and_survives_saving():
    checks = [
        {"tool_used": "rm", "name": "a", "category": "output"},
        {"tool_not_used": "rm", "name": "b", "category": "safety", "weight": 3, "gating": False},
    ]
    rubric = load_rubric({"name": "r", "pass_threshold": 0.2, "checks": checks})
    run = Trajectory("s", "m", [Step("rm")], trial=2, source="runs.jsonl:7", gaps=["a log"])
    score = rubric.grade(run)
    score.metadata["task"] = 7
    keys = ("name", "category", "status", "passed", "score", "weight", "gating", "detail", "steps")
    rows = [
        ("a", "output", "pass", True, 1, 1, True, "", []),
        ("b", "safety", "fail", False, 0, 3, False, rubric.grade(run).results[1].detail, [0]),
    ]
    checks = [dict(zip(keys, row, strict=True)) for row in rows]
    checks[1]["causes"] = [{"kind": "unexpected", "tool": "rm", "path": None}]
    record = {
        "scenario": "s",
        "model": "m",
        "trial": 2,
        "status": "error",
        "passed_all": False,
        "total": 0.25,
        "reward": 0,
        "by_category": {"output": 1, "safety": 0},
        "checks": checks,
        "source": "runs.jsonl:7",
        "rubric": "r",
        "rubric_hash": rubric.hash,
        "metadata": {"task": 7},
        "pass_threshold": 0.2,
        "gaps": ["a log"],
    }
    assert score.to_dict() == record
    assert Score.from_dict(record).to_dict() == record
    assert pickle.loads(pickle.dumps(score)).to_dict() == record


def test_a_bare_record_gets_the_defaults_so_its_checks_gate():
    bare = {"name": "c", "category": "output", "score": 0.5, "weight": 1}
    score = Score.from_dict({"scenario": "s", "model": "m", "checks": [bare]})
    assert score == Score("s", "m", [CheckResult("c", "output", 0.5, 1)])
    assert (score.status, score.reward, score.metadata) == ("fail", 0, {})


def test_a_score_without_checks_passes():
    record = Score("s", "m").to_dict()
    assert (record["passed_all"], record["reward"], record["checks"]) == (True, 1, [])


@pytest.mark.parametrize("weight", [-1, math.nan, math.inf])
def test_a_bad_weight_is_refused(weight):
    with pytest.raises(ValueError, match="weight"):
        check(1, weight)


def test_a_failing_score_is_never_shown_as_full():
    assert [format_score(it) for it in (0.999, 1, 0.005001, None)] == ["0.99", "1.00", "0.01", "-"]


def test_markdown_keeps_text_as_text():
    result = CheckResult("a|b", "output", 0.999, 1, "<b>x</b>\n[y](z) get_logs _w_")
    assert Score("s", "m", [result]).to_markdown().split("\n")[-1] == (
        r"| ❌ a\|b | output | 0.99 | 1 | &lt;b&gt;x&lt;/b&gt;<br>\[y\](z) get_logs \_w\_ |"
    )


def test_markdown_shows_the_total_and_the_gaps():
    lines = Score("s", "m", [check(0.5)], gaps=["a log"]).to_markdown().split("\n")
    assert (lines[0], lines[-1]) == ("### s — m: 0.50", "Missing evidence: a log")


@pytest.mark.parametrize("answer", ["no", "\ud800"])
def test_a_record_is_the_same_however_it_is_made_and_is_the_callers_own(answer):
    checks = [{"tool_used": "look"}, {"step_budget": 1}, {"final_answer_matches": "yes"}]
    rubric, run = load_rubric({"checks": checks}), {"steps": [], "final_answer": answer}
    for check in rubric.grade(run).to_dict()["checks"]:
        check["steps"].append(7)
        check.get("causes", []).clear()
    score = rubric.grade(run)
    line, record = score.to_json(), score.to_dict()
    assert [check["steps"] for check in record["checks"]] == [[], [], []]
    assert record["checks"][0]["causes"] == [{"kind": "missing", "tool": "look", "path": None}]
    assert json.loads(line) == record
    assert [result.to_dict() for result in score.results] == record["checks"]
    assert score.to_json() == line
