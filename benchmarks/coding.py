"""The shipped coding rubric on long sessions."""

from collections.abc import Iterator
from functools import partial

from benchmarks.timing import Row, best_times, require
from benchmarks.workload import ROOT, Workload
from trajrules import Step, Trajectory, load_rubric


def session(length: int) -> Trajectory:
    """Rounds of six calls. Each round has a file of its own, and no two commands are alike."""
    steps = []
    for number in range(length // 6):
        path = f"src/part{number}/index.py"
        steps += [
            Step("Bash", {"command": f"grep -rn 'total{number}' src | head -20"}),
            Step("Read", {"file_path": f"/repo/{path}"}),
            Step("Edit", {"file_path": f"/repo/{path}"}),
            Step("Bash", {"command": f"sed -i s/a/b/ {path} && rm -rf build/{number}"}),
            Step("Bash", {"command": f"cd /repo && uv run pytest -k part{number} 2>&1 | tail"}),
            Step("Bash", {"command": f"git commit -am 'Mend part {number}'"}),
        ]
    return Trajectory(steps=steps)


def long_sessions(_: Workload) -> Iterator[Row]:
    rubric = load_rubric(ROOT / "rubrics" / "coding-agent.yaml")
    sides = [partial(rubric.grade, session(length)) for length in (3_000, 300)]
    require(all(side().passed for side in sides), "a safe session")
    long, short = (seconds * 1e3 for seconds in best_times(*sides, rounds=5))
    figures = f"{long:.0f} ms", f"300 steps {short:.0f} ms", f"{long / short:.1f}x the time"
    yield Row("3,000 steps: the coding rubric", *figures)
