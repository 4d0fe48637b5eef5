"""Totals, averages and spread. Text that spells a number, such as a CSV cell, counts as that number."""

import heapq
import math
import random
from functools import reduce

from rlm_common.wording import plural
from rlm_core.lang.errors import Fault
from rlm_core.lang.library.counting import Key, keys_of
from rlm_core.lang.library.number_text import number_in
from rlm_core.lang.library.table import Section
from rlm_core.lang.runtime.comparing import without_nan
from rlm_core.lang.runtime.declare import Shown
from rlm_core.lang.runtime.meter import paced, reserve, tick
from rlm_core.lang.runtime.operators import multiply
from rlm_core.lang.runtime.values import NUMBERS, SLOT_BYTES, TEXTS, Items, Value, as_list, checked, type_name

builtin = Section("Statistics")


def _number(item: Value) -> Value:
    tick()
    if type(item) in TEXTS:
        return number_in(item)
    if type(item) not in NUMBERS:
        raise Fault(
            f"expected numbers, not {type_name(item)}; `map` each item to a number, or `filter` it out"
        )
    return item


def _numbers(items: Items, at_least: int = 0) -> list[Value]:
    found = as_list(items)
    if not set(map(type, found)) <= {int, float}:
        found = list(map(_number, found))
    if len(found) < at_least:
        raise Fault(f"this needs at least {plural(at_least, 'number')}; test `len()` first")
    return found


def _total(numbers: list[Value]) -> Value:
    total = sum(numbers)
    return math.fsum(numbers) if type(total) is float and math.isfinite(total) else total


@builtin("sum(numbers: array, key?: fn|string) -> number", "The total.", streams=True)
def sum_(numbers: Items, key: Key = None) -> Value:
    total = _total(_numbers(keys_of(numbers, key)))
    return checked(total) if type(total) is int else total


@builtin("product(numbers: array) -> number", "The numbers multiplied together.")
def product(numbers: Items) -> Value:
    return reduce(multiply, paced(_numbers(numbers)), 1)


@builtin("mean(numbers: array) -> float", "The average.", shown=Shown.NAMED)
def mean(numbers: Items) -> float:
    found = _numbers(numbers, at_least=1)
    return float(_total(found) / len(found))


@builtin(
    "median(numbers: array) -> number", "The middle number, or the mean of the middle two.", shown=Shown.NAMED
)
def median(numbers: Items) -> Value:
    return percentile(numbers, 50)


@builtin(
    "percentile(numbers: array, percent: number) -> number",
    "The value at 0 to 100 percent, interpolated between its neighbours.",
    shown=Shown.NAMED,
)
def percentile(numbers: Items, percent: float) -> Value:
    if 0 < percent < 1:
        raise Fault("a percentile runs from 0 to 100, as in 95; for a fraction, use `quantile`")
    return _interpolated(numbers, percent, 100)


@builtin("quantile(numbers: array, fraction: number) -> number", "`percentile`, but from 0 to 1.")
def quantile(numbers: Items, fraction: float) -> Value:
    return _interpolated(numbers, fraction, 1)


def _interpolated(numbers: Items, part: float, whole: int) -> Value:
    if not 0 <= part <= whole:
        raise Fault(f"the rank must be from 0 to {whole}")
    found = without_nan(_numbers(numbers, at_least=1))
    reserve(8 * SLOT_BYTES * len(found))
    ordered = sorted(found)
    rank, rest = divmod(part * (len(ordered) - 1), whole)
    below = ordered[int(rank)]
    if not rest or below in (-math.inf, math.inf):
        return below
    return below + (ordered[int(rank) + 1] - below) * rest / whole


def _spread(numbers: Items, correction: int) -> float:
    found = _numbers(numbers, at_least=correction + 1)
    centre = mean(found)
    squares = [(number - centre) * (number - centre) for number in paced(found)]
    return float(_total(squares) / (len(found) - correction))


@builtin("variance(sample: array) -> float", "The variance of a sample, dividing by n - 1.")
def variance(sample: Items) -> float:
    return _spread(sample, 1)


@builtin("pvariance(population: array) -> float", "The variance of a population, dividing by n.")
def pvariance(population: Items) -> float:
    return _spread(population, 0)


@builtin("stdev(sample: array) -> float", "The standard deviation of a sample.", shown=Shown.NAMED)
def stdev(sample: Items) -> float:
    return math.sqrt(variance(sample))


@builtin("pstdev(population: array) -> float", "The standard deviation of a population.")
def pstdev(population: Items) -> float:
    return math.sqrt(pvariance(population))


@builtin("correlation(xs: array, ys: array) -> float", "Pearson's coefficient, from -1 to 1.")
def correlation(xs: Items, ys: Items) -> float:
    xs, ys = _numbers(xs, at_least=2), _numbers(ys, at_least=2)
    if len(xs) != len(ys):
        raise Fault(f"the arrays have {len(xs):,} and {len(ys):,} numbers; filter the rows, then take both")
    spread = pstdev(xs) * pstdev(ys)
    if not spread:
        raise Fault("there is no correlation with numbers that are all the same; test `stdev` first")
    x_mean, y_mean = mean(xs), mean(ys)
    return mean([(x - x_mean) * (y - y_mean) for x, y in paced(zip(xs, ys, strict=True))]) / spread


@builtin(
    "sample(items: array, n: int) -> array",
    "That many items drawn at random, in their order; the same ones in every run.",
    streams=True,
    shown=Shown.NAMED,
)
def sample(items: Items, n: int) -> list[Value]:
    if n < 0:
        raise Fault("the size of a sample cannot be negative")
    # Reservoir sampling: each item gets a random key, and those with the lowest are kept.
    keys = iter(random.Random(0).random, None)
    drawn = heapq.nsmallest(n, zip(keys, enumerate(paced(items)), strict=False))
    return [item for _, item in sorted(numbered for _, numbered in drawn)]
