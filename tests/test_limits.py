"""docs/limits.md states the limits that the code has."""

import re
from pathlib import Path

from jaxmle.networks import dyads, evaluation, formula, parser
from jaxmle.networks.terms import arguments, catalogue, closure, custom, degrees, dyadic
from jaxmle.networks.valued import assembly
from jaxmle.spins import answers, model


def test_the_stated_limits_are_the_real_ones():
    page = (Path(__file__).parent.parent / "docs" / "limits.md").read_text("utf-8")
    stated = [int(x.replace(",", "")) for x in re.findall(r"\| ([\d,]+) \|$", page, re.M)]
    assert stated == [
        *(dyads.MOST_NODES, dyads.MOST_DENSE_NODES, assembly.MOST_NODES, custom.MOST_NODES),
        *(arguments.MOST_STATISTICS, model.MOST_PARAMETERS, answers.MOST_CATEGORIES),
        *(parser.MAX_LENGTH, parser.MAX_DEPTH, parser.MAX_TEXT, evaluation.MAX_RANGE),
        *(formula.MAX_CALLS, catalogue.MOST_FACTORS, dyadic.MOST_LEVELS),
        *(degrees.LARGEST_STAR, closure.LONGEST_CYCLE),
    ]
