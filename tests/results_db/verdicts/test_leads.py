import pytest

from results_db.model.records import Case
from results_db.verdicts.baselines.leads import Speedup, leads


def said(*cases):
    found = [
        Speedup(Case("s", "k", params), value, *(more or (0, False)))
        for params, value, *more in cases
    ]
    return {lead.label: lead.sentence for lead in leads("np", found)}


@pytest.mark.parametrize(
    ("values", "sentence"),
    [
        ([0.5, 0.5, 2, 4], "slower than np up to n=100 (0.500×); faster than it from n=1,000 on (2.00× to 4.00×); the lead changes near n=320"),
        ([2, 1.01, 0.5, 0.5], "faster than np at n=10 (2.00×); level with it at n=100 (1.01×); slower than it from n=1,000 on (0.500×); the lead changes near n=100"),
        ([2, 3, 3, 3], "faster than np from n=10 to 10,000 (2.00× to 3.00×)"),
        ([0.5, 2, 2, 0.5], "slower than np at n=10 (0.500×); faster than it from n=100 to 1,000 (2.00×); slower than it at n=10,000 (0.500×)"),
    ],
)  # fmt: skip
def test_who_leads_at_which_size(values, sentence):
    assert said(*((f"n={10 ** (i + 1)}", x) for i, x in enumerate(values))) == {"": sentence}


def test_noise_and_doubt_give_no_lead():
    assert said(("n=1", 1.2, 0.15, False), ("n=2", 9, 0, True)) == {
        "": "too noisy to tell from np at n=1 (1.20×); 1 doubtful left out"
    }


def test_sizes_that_grow_together_are_one_line_and_others_are_not():
    assert list(said(*((f"m={n};n={2 * n}", 2) for n in (1, 2, 4)))) == [""]
    grid = [(f"k={k};n={n};threads={t}", 2) for k in (1, 2) for n in (1, 2, 4) for t in (1, 8)]
    assert list(said(*grid)) == ["k=1 threads=1", "k=1 threads=8", "k=2 threads=1", "k=2 threads=8"]
    assert said(("kind=a", 2), ("kind=b", 0.5)) == {
        "kind=a": "faster than np (2.00×)",
        "kind=b": "slower than np (0.500×)",
    }
