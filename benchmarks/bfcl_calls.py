"""Calls made from BFCL's answers, and the ways in which a model might get them wrong."""

import json
from copy import deepcopy

STRANGERS = [None, True, False, 0, 1, 7, 2.5, "", "other", [], ["other"], [1], {}, {"other": 1}]


def right_calls(answers, functions, random):
    """For each answer a `[name, arguments]`, with one of the options for each argument."""
    calls = []
    for answer in answers:
        ((name, options),) = answer.items()
        spec = next(it["parameters"] for it in functions if it["name"] == name)
        calls.append([name, _choose(options, random, spec["required"])])
    return calls


def _choose(answer, random, required=()):
    if type(answer) is list:
        return [_choose(item, random) for item in answer]
    if type(answer) is not dict or any(type(it) is not list for it in answer.values()):
        return deepcopy(answer)
    chosen = {
        key: random.choice([it for it in options if it != "" or key not in required] or [""])
        for key, options in answer.items()
    }
    return {key: _choose(option, random) for key, option in chosen.items() if option != ""}


def _spots(holder):
    """Every `(list or dict, index or key)` inside, at any depth."""
    for key in list(holder) if type(holder) is dict else range(len(holder)):
        yield holder, key
        if type(holder[key]) in (list, dict):
            yield from _spots(holder[key])


def _value(types, change):
    """The mutation that changes one value of those types, or of any."""

    def mutate(calls, functions, random):
        spots = [spot for _, arguments in calls for spot in _spots(arguments)]
        if spots := [(it, key) for it, key in spots if not types or type(it[key]) in types]:
            holder, key = random.choice(spots)
            holder[key] = change(holder[key], random)

    return mutate


def _call(change):
    """The mutation that changes the name or the arguments of one call."""

    def mutate(calls, functions, random):
        if calls:
            call = random.choice(calls)
            call[:] = change(*call, functions, random)

    return mutate


def _inserted(text, marks, random):
    at = random.randint(0, len(text))
    return text[:at] + random.choice(marks) + text[at:]


def _without_one(holder, random):
    if type(holder) is list:
        return holder[:-1]
    dropped = holder and random.choice(list(holder))
    return {key: value for key, value in holder.items() if key != dropped}


def _with_optional(name, arguments, functions, random):
    specs = [it["parameters"]["properties"] for it in functions if it["name"] == name]
    if unused := [(key, it) for spec in specs for key, it in spec.items() if key not in arguments]:
        key, declared = random.choice(unused)
        value = random.choice([declared.get("default"), random.choice(STRANGERS)])
        return name, {**arguments, key: deepcopy(value)}
    return name, arguments


def _drop_call(calls, functions, random):
    calls[:] = random.sample(calls, max(len(calls) - 1, 0))


def _repeat_call(calls, functions, random):
    calls += deepcopy(calls[:1])


def _repeat_in_place_of_another(calls, functions, random):
    calls[-1:] = deepcopy(calls[:1])


def _add_call(calls, functions, random):
    calls.append([random.choice(functions)["name"], {}])


def _reorder_calls(calls, functions, random):
    random.shuffle(calls)


def _swap_between_calls(calls, functions, random):
    if len(calls) > 1:
        (_, one), (_, other) = random.sample(calls, 2)
        if shared := [key for key in one if key in other]:
            key = random.choice(shared)
            one[key], other[key] = other[key], one[key]


MUTATIONS = {
    "wrong value": _value((), lambda it, random: deepcopy(random.choice(STRANGERS))),
    "wrong number": _value((int, float), lambda it, random: it + random.choice([1, -1, 0.5])),
    "flipped boolean": _value((bool,), lambda it, random: not it),
    "int for float": _value((float,), lambda it, random: int(it)),
    "float for int": _value((int,), lambda it, random: float(it)),
    "int for boolean": _value((bool,), lambda it, random: int(it)),
    "value as text": _value((int, float, bool, list, dict), lambda it, random: json.dumps(it)),
    "value in a list": _value((), lambda it, random: [it]),
    "case": _value((str,), lambda it, random: random.choice([it.upper(), it.swapcase()])),
    "spacing": _value((str,), lambda it, random: _inserted(it, "  \t\n", random)),
    "punctuation": _value((str,), lambda it, random: _inserted(it, ",./-_*^!?:(+'\"", random)),
    "quotes": _value((str,), lambda it, random: it.replace("'", '"')),
    "shorter text": _value((str,), lambda it, random: it[:-1]),
    "reordered list": _value((list,), lambda it, random: random.sample(it, len(it))),
    "longer list": _value((list,), lambda it, random: it + deepcopy(it[:1] or ["other"])),
    "missing item or key": _value((list, dict), _without_one),
    "extra key": _value((dict,), lambda it, random: {**it, "other": 1}),
    "missing argument": _call(lambda name, args, _, random: (name, _without_one(args, random))),
    "extra argument": _call(lambda name, args, *_: (name, {**args, "other": 1})),
    "optional argument": _call(_with_optional),
    "other function": _call(
        lambda _, args, offered, random: (random.choice(offered)["name"], args)
    ),
    "name in capitals": _call(lambda name, args, *_: (name.upper(), args)),
    "name without its module": _call(lambda name, args, *_: (name.rpartition(".")[2], args)),
    "underscores for dots": _call(lambda name, args, *_: (name.replace(".", "_"), args)),
    "dot for an underscore": _call(lambda name, args, *_: (name.replace("_", ".", 1), args)),
    "missing call": _drop_call,
    "extra call": _add_call,
    "repeated call": _repeat_call,
    "call repeated in place of another": _repeat_in_place_of_another,
    "reordered calls": _reorder_calls,
    "values swapped between calls": _swap_between_calls,
}
