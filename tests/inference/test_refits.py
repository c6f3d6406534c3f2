import numpy as np
import pytest

from hepsift.analysis.inference.refits import Curvature


def landscape(formula, limit=10):
    import ROOT

    variables = {name: ROOT.RooRealVar(name, name, 0, -limit, limit) for name in "ab"}
    return ROOT.RooFormulaVar("nll", formula, list(variables.values())), variables


def test_a_rough_curvature_leads_to_the_true_minimum():
    nll, variables = landscape("exp(a - 1) - a + (b - a / 2) * (b - a / 2)")
    assert Curvature(["b", "unused", "a"], np.diag([1.0, 5, 3])).refit(nll, variables)
    assert [v.getVal() for v in variables.values()] == pytest.approx([1, 0.5], abs=3e-3)


@pytest.mark.parametrize(
    ("formula", "limit"),
    [
        ("a * a / 2 + cos(b)", 10),
        ("(a - 2) * (a - 2) / 2 + b * b / 2", 1),
        ("a * a / 2 + 0 * b", 10),
    ],
    ids=["saddle", "limit", "flat"],
)
def test_doubtful_minima_are_left_to_minuit(formula, limit):
    assert not Curvature(["a", "b"], np.eye(2)).refit(*landscape(formula, limit))
