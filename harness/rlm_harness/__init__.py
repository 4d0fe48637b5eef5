"""Measures whether a model is right on a golden set, and what that costs."""

from rlm_harness.arms import ARMS
from rlm_harness.cases import Case, select
from rlm_harness.comparison import Comparison, compare
from rlm_harness.golden import load_golden
from rlm_harness.labelling import LabelledSample, LabellingScore, measure_labelling, read_labelled
from rlm_harness.report import Attempt, Report, Summary
from rlm_harness.runner import Evaluation, Plan
from rlm_harness.scorers import Check
from rlm_harness.sets import SETS, generate

__all__ = [
    "ARMS",
    "SETS",
    "Attempt",
    "Case",
    "Check",
    "Comparison",
    "Evaluation",
    "LabelledSample",
    "LabellingScore",
    "Plan",
    "Report",
    "Summary",
    "compare",
    "generate",
    "load_golden",
    "measure_labelling",
    "read_labelled",
    "select",
]
