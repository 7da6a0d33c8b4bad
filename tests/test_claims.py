import numpy as np
import pandas as pd
import pytest

from aqlib.claims import assign_verdicts, compute_implied_variance
from aqlib.param_files import load_param_file


@pytest.mark.parametrize(
    ("claim", "verdict", "persistence_too"),
    [
        ({"printed": 0.914, "persistence": 0.88}, "reproduced", False),
        ({"printed": 0.914, "persistence": 0.91}, "reproduced", True),
        ({"printed": 0.925, "persistence": 0.93}, "close", False),
        ({"printed": 0.85}, "not reproduced", False),
        ({"printed": 0.92, "metric": "mae", "persistence": 0.5}, "reproduced", True),
        ({"printed": 0.92, "metric": "mae", "persistence": 1.0}, "reproduced", False),
        ({"printed": 0.9, "conflict": "reason"}, "inconsistent in the paper", False),
        ({"printed": 0.9, "ours": np.nan}, "not testable here", False),
        ({"holds": [0.5, 1]}, "reproduced", False),
        ({"holds": [0.905, 1]}, "close", False),
        ({"holds": [0.95, 1]}, "not reproduced", False),
    ],
)
def test_assign_verdicts(claim, verdict, persistence_too):
    defaults = dict.fromkeys(["printed", "persistence", "holds", "conflict", "untestable"], np.nan)
    defaults |= {"metric": "r2", "ours": 0.9, "low": 0.89, "high": 0.91}
    tolerance = load_param_file("claims")["tolerance"]
    result = assign_verdicts(pd.DataFrame([defaults | claim]), tolerance).iloc[0]
    assert (result["verdict"], result["persistence_too"]) == (verdict, persistence_too)


def test_implied_variance_allows_for_rounding_of_r2():
    result = compute_implied_variance(pd.Series([6.0]), pd.Series([0.995])).iloc[0]
    assert list(result) == pytest.approx([1200, 1000, 1500])


def test_each_note_matches_one_printed_figure():
    paper = load_param_file("printed_alsabagh")
    notes = pd.DataFrame(paper["notes"])
    figures = pd.DataFrame(paper["figures"], columns=paper["columns"])
    assert len(notes.merge(figures, validate="1:m")) == len(notes) > 0
