"""The labs run unsolved, their solutions are graded right, and likely mistakes are graded wrong."""

import json
import re

import matplotlib.pyplot as plt
import numpy as np
import pytest
import solve
from grading import Lab, expect, pair, predicted

each_lab = pytest.mark.parametrize("lab", solve.labs(), ids=lambda path: path.stem)

# For each exercise, mistakes that a student might make: (text of the solution, its replacement).
MISTAKES = {
    "1_four_samples": {
        1: [("np.sum", "np.mean"), ("return ", "")],
        2: [("error * x", "error"), ("np.array", "2 * np.array")],
        3: [("1.56", "0.44"), ("1.56", "1,56")],
        4: [
            ("theta - rate", "theta + rate"),
            ("theta, steps", "theta, steps + 1"),
            ("theta, steps", "theta"),
        ],
        5: [("4 * 308", "308"), ("about the same", "much less"), ("about the same", "equal")],
        6: [("rng.permutation(n)", "np.arange(n)"), ("rng.permutation(n)", "rng.choice(n, n)")],
        7: [(".max()", ".min()"), ("np.linalg.eigvalsh(H)", "np.diag(H)")],
        8: [("100", "10")],
    },
    "2_valleys": {
        1: [("X.std(axis=0)", "X.var(axis=0)"), ("axis=0", "")],
        2: [("0.45 * 4", "0.45 * 2")],
        3: [('self.beta * memory["v"]', "self.beta * g")],
        4: [("(1 + 0.9)", "(1 - 0.9)")],
        5: [("(a + b)) ** 2", "(a + b))")],
        6: [("t + 1", "t + 2"), ("* m_hat", '* memory["m"]')],
        7: [("Adam", "neither")],
        8: [("(g @ g) /", "1 /")],
        9: [("= 6", "= 7")],
    },
    "3_backpropagation": {
        1: [("[3, 0]", "[3, -1]")],
        2: [("2 * 3 * 0", "2 * 3"), ("[[8, 0], [4, 0]]", "[[8, 4], [0, 0]]")],
        3: [("o * (1 - o)", "h * (1 - h)"), ("np.exp(-h)", "np.exp(h)")],
        4: [(" + b", ""), ("return o", "return o[1:]")],
        5: [("all near 0", "all near 0.5")],
        6: [("y_pred * (1 - y_pred)", "error * (1 - error)"), ("delta2 @ W2.T", "delta2 @ W2")],
        7: [('0.9 * memory["last"]', "0.9 * g")],
        8: [(" * o[l + 1] * (1 - o[l + 1])", ""), ("delta.sum", "delta.mean")],
    },
    "4_digits": {
        1: [(" - logits.max(axis=1, keepdims=True)", ""), ("max(axis=1, keepdims=True)", "max()")],
        2: [("np.log(10)", "1")],
        3: [("softmax(y_pred) - y_true", "y_pred - y_true"), ("-y_true *", "y_true *")],
        4: [("cross_entropy", "tie")],
        5: [("0.1", "0.9")],
        6: [("= 10_000", "= 100")],
        7: [("np.sqrt(2 / m)", "2 / m"), ("2 / m", "2 / n")],
        8: [("(100,)", "(2,)"), ("gd.Adam(0.01)", "None")],
    },
    "5_overfitting": {
        1: [("rng.permutation(n)", "np.arange(n)"), ("order[n_val:]", "order[:-n_val]")],
        2: [("= 3", "= 10")],
        3: [(">= patience", "> patience")],
        4: [("error.mean()", "error.mean() + l2 * b"), (" / len(X)", "")],
        5: [("falls, then rises", "falls")],
        6: [("np.maximum(np.abs(w) - amount, 0)", "(np.abs(w) - amount)")],
        7: [('"none"', '"some"')],
        8: [(" / (1 - share)", ""), (">=", "<"), ("o.shape", "(len(o), 1)")],
        9: [("0.01", "1.0")],
    },
}


@pytest.fixture(autouse=True)
def notebook_like_figures(monkeypatch):
    """`plt.show()` closes the figures, and a lab's style does not outlive its test."""
    monkeypatch.setattr(plt, "show", lambda: plt.close("all"))
    with plt.rc_context():
        yield
    plt.close("all")


def cells(notebook, kind="code"):
    return ["".join(cell["source"]) for cell in notebook["cells"] if cell["cell_type"] == kind]


def read(lab):
    return json.loads(lab.read_text("utf-8"))


def grades_after(code, names):
    for cell in code:
        exec(cell, names)
    return names["lab"].grades


@each_lab
def test_an_unsolved_lab_runs_to_its_end_and_says_that_each_exercise_is_open(lab, capsys):
    names = {}
    numbers = list(MISTAKES[lab.stem])
    assert grades_after(cells(read(lab)), names) == dict.fromkeys(numbers, "open")
    assert re.findall(r"Exercise (\d+) is open", capsys.readouterr().out) == [*map(str, numbers)]
    assert repr(names["lab"]).endswith(f"Open: {', '.join(map(str, numbers))}")


@each_lab
def test_each_mistake_is_graded_wrong_and_then_the_solution_right(lab):
    names, code = {}, iter(cells(solve.solved(lab)))
    for cell in code:
        if not (answer := re.match(r"# Exercise (\d+)\n", cell)):
            exec(cell, names)
            continue
        number, check = int(answer[1]), next(code)
        for right, wrong in MISTAKES[lab.stem][number]:
            with np.errstate(all="ignore"):  # a mistake may overflow
                grades = grades_after([cell.replace(right, wrong), check], names)
            assert grades[number] == "wrong", (number, wrong)
        assert grades_after([cell, check], names)[number] == "right", number
    assert names["lab"].grades == dict.fromkeys(MISTAKES[lab.stem], "right")


@each_lab
def test_a_lab_is_stored_without_outputs_and_its_links_lead_somewhere(lab):
    notebook = read(lab)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook["cells"])
    targets = re.findall(r"\]\(([^)#]+)", "\n".join(cells(notebook, "markdown")))
    assert targets
    assert [target for target in targets if not (lab.parent / target).exists()] == []


def test_an_error_in_an_answer_keeps_its_traceback_and_is_graded_wrong():
    lab = Lab(n_exercises=2)
    with pytest.raises(ZeroDivisionError), lab.exercise(2):
        expect(1 / 0, 1, "")
    assert repr(lab) == "0 of 2 are right.\nNot right yet: 2\nOpen: 1"


@pytest.mark.parametrize(
    ("yours", "words"),
    [(None, "return"), ("2", "in numbers"), ([2, 2], "shape"), (np.nan, "nan"), (2.1, "2.1")],
)
def test_an_answer_of_the_wrong_kind_is_named_and_never_broadcast(yours, words):
    with pytest.raises(AssertionError, match=words):
        expect(yours, 2.0, "")


def test_an_open_exercise_names_the_earlier_part_that_it_lacks(capsys):
    def loss():
        raise NotImplementedError

    def descend():
        return loss()

    with Lab(n_exercises=1).exercise(1):
        descend()
    assert "loss() is not written yet" in capsys.readouterr().out


def test_a_prediction_of_zero_counts_as_made():
    lab = Lab(n_exercises=1)
    with lab.exercise(1):
        predicted(0)
    assert lab.grades == {1: "right"}


@pytest.mark.parametrize(
    ("check", "words"),
    [
        (lambda: expect(np.ones(4), 2.0, ""), "should be one number"),
        (lambda: expect([(1, 56), 6.1], [1.56, 6.1], ""), "decimal needs a point"),
        (lambda: expect((1, 56), 1.56, ""), "decimal needs a point"),
        (lambda: pair(np.ones(2), "theta, steps", (1, 0)), "`return theta, steps`"),
        (lambda: pair((9, np.ones(2)), "theta, steps", (1, 0)), "`return theta, steps`"),
        (lambda: pair(None, "theta, steps", (1, 0)), "`return theta, steps`"),
    ],
)
def test_an_answer_in_the_wrong_form_is_told_so(check, words):
    with pytest.raises(AssertionError, match=words):
        check()
