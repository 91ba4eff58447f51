"""Every regular expression in the source, and for each the texts that could make it backtrack.

PYTHONPATH=tests .venv/bin/python -m support.patterns
"""

import ast
import builtins
import contextlib
import importlib
import itertools
import re
import signal
import time
from re import _constants as codes
from re import _parser as parser
from typing import NamedTuple

from support.shared import ROOT

_FLAGS_AT = {"compile": 1, "match": 2, "fullmatch": 2, "search": 2, "findall": 2, "finditer": 2}
_CALLS = {*_FLAGS_AT, "sub", "subn", "split"}
_ANCHORED = {"match", "fullmatch"}
_SHORT = 1500  # characters
_GIVES_UP = 4  # seconds
_SAMPLES = "a0 \n_-./:é"


class Use(NamedTuple):
    place: str
    pattern: re.Pattern
    method: str  # "match", "fullmatch", or "findall" for all that search


class _Word(str):
    def __getattr__(self, name):
        return self


class _Anything(dict):
    """A module's names. A function's own stand for some plain word."""

    def __missing__(self, name):
        return getattr(builtins, name, _Word("word"))


class _WithoutEscapes(ast.NodeTransformer):
    """So does whatever is escaped."""

    def visit_Call(self, node):
        is_escape = ast.unparse(node.func) == "re.escape"
        return (
            ast.copy_location(ast.Constant("word"), node) if is_escape else self.generic_visit(node)
        )


def uses():
    for file in sorted([*ROOT.glob("daemon/**/*.py"), *ROOT.glob("cli/**/*.py")]):
        if re.search(rf"\bre\.({'|'.join(_CALLS)})\(", source := file.read_text()):
            parts = file.relative_to(ROOT).with_suffix("").parts[1:]
            module = importlib.import_module(".".join(parts).removesuffix(".__init__"))
            yield from _uses_in(
                file.relative_to(ROOT),
                _WithoutEscapes().visit(ast.parse(source)),
                _Anything(vars(module)),
            )


def _uses_in(file, tree, names):
    def value(node):
        return eval(compile(ast.Expression(node), "", "eval"), dict(names), names)

    nodes = list(ast.walk(tree))
    named = {id(one.value): ast.unparse(one.targets[0]) for one in nodes if type(one) is ast.Assign}
    for call in nodes:
        method = ast.unparse(call.func).removeprefix("re.") if isinstance(call, ast.Call) else None
        if method not in _CALLS or not ast.unparse(call.func).startswith("re."):
            continue
        flags = [one.value for one in call.keywords if one.arg == "flags"]
        flags += call.args[_FLAGS_AT.get(method, 9) :]
        pattern = re.compile(value(call.args[0]), *map(value, flags[:1]))
        methods = {method}
        if name := method == "compile" and named.get(id(call)):
            mentions = [one for one in nodes if type(one) is ast.Name and one.id == name]
            calls = [o.attr for o in nodes if type(o) is ast.Attribute and o.value in mentions]
            if calls and len(calls) == len(mentions) - 1:
                methods = set(calls) - {"pattern"}
        for one in {one if one in _ANCHORED else "findall" for one in methods}:
            yield Use(f"{file}:{call.lineno}", pattern, one)


def recipes(pattern):
    """Pairs of a start and a unit to repeat: the way to each repetition, and what feeds it."""
    ways = set(_ways(parser.parse(pattern.pattern, pattern.flags), ""))
    for start, unit in sorted(ways):
        yield start, unit
        yield "", start + unit  # so that a search begins anew at each
        if start:
            yield "", start
            yield start, start + unit
    units = sorted({unit for _, unit in ways if len(unit) == 1})[:12]
    starts = sorted({start for start, _ in ways}, key=lambda start: (len(start), start))[:3]
    for start, pair in itertools.product(starts, itertools.permutations(units, 2)):
        yield start, "".join(pair)


def _ways(items, start):
    for code, argument in items:
        if (
            code in (codes.MAX_REPEAT, codes.MIN_REPEAT, codes.POSSESSIVE_REPEAT)
            and argument[1] > 1
        ):
            yield from ((start, unit) for unit in _texts(argument[2], least=1) if unit)
        for inner in _inside(code, argument):
            yield from _ways(inner, start)
        start += _texts([(code, argument)])[0]


def _inside(code, argument):
    if code is codes.BRANCH:
        return argument[1]
    if code is codes.ATOMIC_GROUP:
        return [argument]
    is_nested = isinstance(argument, tuple) and isinstance(argument[-1], parser.SubPattern)
    return [argument[-1]] if is_nested else []


def _texts(items, least=0):
    """Some short texts that these items match. Each repetition is taken at least so often."""
    texts = [""]
    for code, argument in items:
        inner = _inside(code, argument)
        if code in (codes.ASSERT, codes.ASSERT_NOT):
            continue
        options = [text for one in inner for text in _texts(one, least)] or _letters(code, argument)
        if "REPEAT" in str(code):
            options = [text * max(least, argument[0]) for text in options]
        texts = list(dict.fromkeys(text + more for text in texts for more in options))[:12]
    return texts


def _letters(code, argument):
    if code is codes.LITERAL:
        return [chr(argument)]
    if code not in (codes.IN, codes.ANY, codes.NOT_LITERAL):
        return [""]
    members = argument if code is codes.IN else ()
    named = [it if kind is codes.LITERAL else it[0] for kind, it in members if _is_letter(kind)]
    state = parser.State()
    state.flags = re.UNICODE
    own = re._compiler.compile(parser.SubPattern(state, [(code, argument)]))
    return list(filter(own.match, dict.fromkeys([*map(chr, named), *_SAMPLES]))) or ["x"]


def _is_letter(kind):
    return kind in (codes.LITERAL, codes.RANGE)


class _TooLong(Exception):
    pass


def work(use, start, unit, size):
    """Seconds of this thread's own CPU, which other load does not change."""

    def give_up(*_):
        raise _TooLong

    text = start + unit * (size // len(unit)) + "\0a!"
    if isinstance(use.pattern.pattern, bytes):
        text = text.encode("latin-1", "replace")
    signal.signal(signal.SIGVTALRM, give_up)
    began = time.thread_time()
    with contextlib.suppress(_TooLong):
        signal.setitimer(signal.ITIMER_VIRTUAL, _GIVES_UP)
        getattr(use.pattern, use.method)(text)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return time.thread_time() - began


def text_that_backtracks(use):
    """A start and a unit for which 16 times the text takes far more than 16 times the work."""
    costs = {}
    for recipe in dict.fromkeys(recipes(use.pattern)):
        costs[recipe] = work(use, *recipe, _SHORT)
        if costs[recipe] > _GIVES_UP / 2:
            return recipe
    for recipe in sorted(costs, key=costs.get)[-4:]:
        limit = min(_GIVES_UP / 2, 0.002 + 64 * work(use, *recipe, _SHORT))
        if all(work(use, *recipe, 16 * _SHORT) > limit for _ in range(3)):
            return recipe
    return None


if __name__ == "__main__":
    for one in uses():
        if found := text_that_backtracks(one):
            print(one.place, one.method, ascii(found), ascii(one.pattern.pattern)[:200], flush=True)
