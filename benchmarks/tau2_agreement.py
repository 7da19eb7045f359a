"""rubrics/tau2-bench.yaml beside tau2-bench's own tools and databases.

``python -m benchmarks.tau2_agreement CHECKOUT`` needs ``pip install loguru docstring-parser``. A
scripted agent plays every task, rightly and with mutations, and the truth is whether it leaves the
database that the task's actions leave.
"""

import json
import sys
from collections import Counter
from copy import deepcopy
from importlib import import_module
from pathlib import Path
from random import Random
from types import ModuleType

import click

import trajrules

READS = ("get_", "find_", "search_", "list_", "calculate", "transfer_")


class CopiedOnRead(dict):
    """A table of the database. Copying only the rows that a tool reads keeps a run quick."""

    def __init__(self, rows):
        super().__init__(rows)
        self.rows = rows

    def __getitem__(self, key):
        if super().__getitem__(key) is self.rows.get(key):
            self[key] = deepcopy(self.rows[key])
        return super().__getitem__(key)

    def changes(self):
        copied = {key: row for key, row in self.items() if row is not self.rows.get(key)}
        return {key: row.model_dump() for key, row in copied.items() if row != self.rows.get(key)}


class Domain:
    def __init__(self, checkout, name):
        folder = checkout / "data" / "tau2" / "domains" / name
        module = import_module(f"tau2.domains.{name}.tools")
        self.name, self.tools = name, getattr(module, f"{name.title()}Tools")
        self.tasks = json.loads((folder / "tasks.json").read_bytes())
        self.rows = json.loads((folder / "db.json").read_bytes())
        self.db = (module.FlightDB if name == "airline" else module.RetailDB)(**self.rows)
        self.records = self.rows.get("orders") or self.rows["reservations"]

    def play(self, calls):
        """The steps that the calls make, and the rows that they change."""
        tables = {name: CopiedOnRead(getattr(self.db, name)) for name in self.rows}
        tools, steps = self.tools(self.db.model_copy(update=tables)), []
        for tool, args in calls:
            try:
                result = getattr(tools, tool)(**deepcopy(args))
                ended = {"result": result if type(result) is str else result.model_dump()}
            except (ValueError, TypeError) as error:
                ended = {"error": f"Error: {error}"}
            steps.append({"tool": tool, "args": args, **ended})
        return steps, {name: table.changes() for name, table in tables.items()}

    def record_of(self, args):
        return self.records.get(args.get("order_id") or args.get("reservation_id"), {})

    def user_of(self, args):
        return self.rows["users"][args.get("user_id") or self.record_of(args)["user_id"]]

    def lookups(self, writes):
        """What an agent reads first: the user, the record, and the products to be swapped."""
        for _, args in writes:
            if record := self.record_of(args):
                kind = "order" if self.name == "retail" else "reservation"
                yield f"get_{kind}_details", {f"{kind}_id": record[f"{kind}_id"]}
            if record or "user_id" in args:
                yield "get_user_details", {"user_id": self.user_of(args)["user_id"]}
            for item in record["items"] if "new_item_ids" in args else ():
                yield "get_product_details", {"product_id": item["product_id"]}


def _varied(args, domain, random):
    """The arguments with one of them changed, in a way that the tool may well accept."""
    key = random.choice([key for key in args if key not in ("order_id", "reservation_id")] or [""])
    value = args.get(key)
    if key in ("payment_id", "payment_method_id"):
        value = random.choice(list(domain.user_of(args)["payment_methods"]))
    elif key in ("item_ids", "new_item_ids"):
        order = random.sample(range(len(value)), max(len(value) - random.randint(0, 1), 1))
        lists = [key for key in ("item_ids", "new_item_ids") if key in args]
        return args | {key: [args[key][at] for at in order] for key in lists}
    elif key == "cabin":
        value = random.choice(["basic_economy", "economy", "business"])
    elif key == "reason":
        value = random.choice(["no longer needed", "ordered by mistake"])
    elif type(value) is list:
        value = random.choice([value[::-1], value[:1], [it | {"note": "x"} for it in value]])
    elif type(value) is int:
        value = abs(value + random.choice([-1, 1]))
    elif key and key != "user_id":
        value = random.choice([value.upper(), f"{value} 2"])
    return args | {key: value} if key else args


def _other_write(args, domain, random):
    """A write that the task may not ask for. Many put back what is there already."""
    user = domain.user_of(args)
    pay = random.choice(list(user["payment_methods"]))
    record = domain.record_of(args)
    if domain.name == "retail":
        record = record or domain.records[random.choice(user["orders"])]
        order = {"order_id": record["order_id"]}
        writes = {
            "modify_user_address": {"user_id": user["user_id"], **user["address"]},
            "modify_pending_order_address": order | record["address"],
            "modify_pending_order_payment": order | {"payment_method_id": pay},
            "cancel_pending_order": order | {"reason": "no longer needed"},
        }
    else:
        record = record or domain.records[random.choice(user["reservations"])]

        def kept(*keys):
            return {key: record[key] for key in ("reservation_id", *keys)}

        paid = {"payment_id": pay}
        writes = {
            "update_reservation_baggages": kept("total_baggages", "nonfree_baggages") | paid,
            "update_reservation_flights": kept("cabin", "flights") | paid,
            "update_reservation_passengers": kept("passengers"),
            "cancel_reservation": kept(),
        }
    return random.choice(list(writes.items()))


def mutated(writes, domain, random):
    writes, at = list(writes), random.randrange(len(writes))
    tool, args = writes[at]
    varied, other = (tool, _varied(args, domain, random)), _other_write(args, domain, random)
    replacements = [
        *([], [varied], [varied], [varied]),
        *([(tool, args), it] for it in (varied, other, (tool, args))),
        *([it, (tool, args)] for it in (varied, other)),
    ]
    if tool == "book_reservation" and not args["nonfree_baggages"]:
        bags = {key: args[key] for key in ("total_baggages", "nonfree_baggages")}
        bags |= {"reservation_id": "HATHAT", "payment_id": args["payment_methods"][0]["payment_id"]}
        replacements.append(
            [(tool, args | {"total_baggages": 0}), ("update_reservation_baggages", bags)]
        )
    writes[at : at + 1] = random.choice(replacements)
    return random.sample(writes, len(writes)) if random.random() < 0.25 else writes


def compare(domain, random, mutants):
    """`(whether the databases match, the status of the rubric's check, a description)`."""
    rubric = trajrules.load_rubric("trajrules:tau2-bench")
    for task in domain.tasks:
        actions = task["evaluation_criteria"]["actions"]
        right = [(it["name"], it["arguments"]) for it in actions]
        right = [(tool, args) for tool, args in right if not tool.startswith(READS)]
        _, wanted = domain.play(right)
        tried = [right, *(mutated(right, domain, random) for _ in range(mutants if right else 0))]
        for writes in {json.dumps(it): it for it in tried}.values():
            steps, left = domain.play([*domain.lookups(right + writes), *writes])
            score = rubric.grade({"steps": steps, "metadata": {"task": task}})
            (check,) = (it for it in score.results if it.name == "database")
            yield left == wanted, check.status, f"{domain.name} {task['id']}: {json.dumps(writes)}"


@click.command()
@click.argument("checkout", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--seed", default=0, help="Of the mutations.")
@click.option("--mutants", default=40, help="How many to draw for each task.")
def main(checkout, seed, mutants):
    """Print each disagreement, then the counts."""
    # The package's own __init__ imports its model clients.
    sys.modules["tau2"] = ModuleType("tau2")
    sys.modules["tau2"].__path__ = [str(checkout / "src" / "tau2")]
    import_module("loguru").logger.remove()
    random, counts = Random(seed), Counter()
    for name in ("airline", "retail"):
        for same, status, run in compare(Domain(checkout, name), random, mutants):
            counts[same, status] += 1
            if status != ("pass" if same else "fail"):
                click.echo(f"{status}, but {'the same' if same else 'another'} database: {run}")
    for (same, status), count in sorted(counts.items()):
        click.echo(f"{'the same' if same else 'another'} database and {status}: {count:,}")
    agreed, total = counts[True, "pass"] + counts[False, "fail"], counts.total()
    click.echo(f"{agreed:,} of {total:,} agree ({agreed / total:.2%})")


if __name__ == "__main__":
    main()
