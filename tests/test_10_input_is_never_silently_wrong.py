import datetime
import decimal
import enum

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from cases import ESTIMATORS, assert_same_run, data_for, x4, y4
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import gdlearn as gd

X = np.array([[200, 1], [250, 0], [3, 1], [90, 0], [17, 0], [255, 1]], dtype=float)
y = np.array([1.0, 0, 0, 1, 0, 1])
each_estimator = pytest.mark.parametrize("estimator", ESTIMATORS)


def quick(estimator, **keywords):
    return estimator(**{"max_steps": 5, "random_state": 0} | keywords)


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


FORMS = {
    "list": lambda a: a.tolist(),
    "uint8": lambda a: a.astype(np.uint8),
    "float16": lambda a: a.astype(np.float16),
    "big-endian": lambda a: a.astype(">f8"),
    "objects": lambda a: np.vectorize(decimal.Decimal)(a),
    "Fortran order": np.asfortranarray,
    "strided": lambda a: np.repeat(a, 2, axis=0)[::2],
    "read-only": read_only,
    "nothing masked": np.ma.masked_invalid,
    "pandas": lambda a: pd.DataFrame(a) if a.ndim == 2 else pd.Series(a),
    "pandas nullable": lambda a: (
        pd.DataFrame(a) if a.ndim == 2 else pd.Series(a)
    ).convert_dtypes(),
    "polars": lambda a: pl.DataFrame(a) if a.ndim == 2 else pl.Series(a),
    "arrow": lambda a: pa.table({"a": a[:, 0], "b": a[:, 1]}) if a.ndim == 2 else pa.array(a),
    "saved with an index": lambda a: (
        pa.table(pd.DataFrame(a, index=[9, 4, 7, 1, 0, 3]).add_prefix("x")) if a.ndim == 2 else a
    ),
    "sparse": lambda a: sparse.csr_array(a) if a.ndim == 2 else a,
    "polars vectors": lambda a: pl.DataFrame({"v": a}) if a.ndim == 2 else a,
    "a series of vectors": lambda a: pl.Series("v", a),
    "arrow lists": lambda a: pa.table({"v": a.tolist()}) if a.ndim == 2 else a,
}


@each_estimator
@pytest.mark.parametrize("form", FORMS)
def test_data_in_any_form_gives_the_result_of_clean_data(estimator, form):
    model, clean = quick(estimator).fit(FORMS[form](X), FORMS[form](y)), quick(estimator).fit(X, y)
    assert_same_run(model, clean)
    assert_array_equal(model.predict(FORMS[form](X)).astype(float), clean.predict(X))


@each_estimator
@pytest.mark.parametrize("standardize", [False, True])
def test_a_read_only_memory_map_is_read_where_it_lies(estimator, standardize, tmp_path):
    np.save(tmp_path / "X.npy", X / 255)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    assert_same_run(
        *(quick(estimator, standardize=standardize).fit(a, y) for a in (mapped, X / 255))
    )


def test_a_table_may_mix_whole_numbers_and_booleans():
    columns = {"a": X[:, 0].astype(int), "b": X[:, 1].astype(bool)}
    for table in (pd.DataFrame(columns), pl.DataFrame(columns)):
        assert_same_run(gd.LinearRegression().fit(table, y), gd.LinearRegression().fit(X, y))


@pytest.mark.parametrize("estimator", [gd.LinearRegression, gd.MLPRegressor])
def test_y_as_a_column_is_matched_row_by_row(estimator):
    flat, column = quick(estimator).fit(X, y), quick(estimator).fit(X, y[:, None])
    assert_same_run(flat, column)
    assert (flat.predict(X).shape, column.predict(X).shape) == ((6,), (6, 1))
    r_squared = 1 - np.mean((flat.predict(X) - y) ** 2) / y.var()
    assert flat.score(X, y[:, None]) == column.score(X, y) == pytest.approx(r_squared)


@pytest.mark.parametrize("estimator", [gd.LinearRegression, gd.MLPRegressor])
def test_one_sample_is_predicted_back(estimator):
    assert_allclose(estimator(random_state=0).fit([3], [7]).predict([3]), [7], rtol=1e-3)


@each_estimator
def test_float32_trains_in_float32(estimator):
    model = quick(estimator, optimizer=gd.Adam(0.1), l2=np.float64(0.1)).fit(
        X.astype(np.float32), y
    )
    assert model.trace_.path.dtype == np.float32
    assert_allclose(
        model.trace_.loss,
        quick(estimator, optimizer=gd.Adam(0.1), l2=0.1).fit(X, y).trace_.loss,
        rtol=1e-2,
    )


def test_float32_gives_way_where_it_could_not_hold_the_answer():
    model = gd.LinearRegression().fit(np.float32(x4), 1.7e9 + np.array(y4))
    assert model.intercept_ - 1.7e9 == pytest.approx(2.81, abs=1e-5)
    raw = gd.LinearRegression(standardize=False).fit(np.float32(x4), 1e100 * np.array(y4))
    assert_allclose(raw.coef_, [2.07e100])


Suit = enum.Enum("Suit", "hearts spades")


@pytest.mark.parametrize(
    "pair",
    [
        ("no", "yes"),
        (False, True),
        (-7, 3),
        (1, "1"),
        tuple(Suit),
        (datetime.date.min, datetime.date.max),
    ],
    ids=str,
)
def test_labels_of_any_type_come_back_as_they_went_in(pair):
    labels = [pair[int(label)] for label in y]
    model = gd.MLPClassifier(random_state=0).fit(X, labels)
    assert model.predict(X).tolist() == labels
    assert model.classes_[model.predict_proba(X).argmax(axis=1)].tolist() == labels


NAMED = {
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "arrow": pa.table,
    "arrow batch": pa.record_batch,
    "pandas rows": lambda columns: [row for _, row in pd.DataFrame(columns).iterrows()],
    "named tuples": lambda columns: list(pd.DataFrame(columns).itertuples(index=False)),
    "dicts": lambda columns: pd.DataFrame(columns).to_dict("records"),
    "records": lambda columns: pd.DataFrame(columns).to_records(index=False),
}


@pytest.mark.parametrize("frame", NAMED.values(), ids=NAMED)
def test_columns_are_matched_by_name(frame):
    model = gd.LinearRegression().fit(frame({"size": X[:, 0], "garden": X[:, 1]}), y)
    assert model.feature_names_in_.tolist() == ["size", "garden"]
    assert_array_equal(model.predict(frame({"garden": X[:, 1], "size": X[:, 0]})), model.predict(X))
    with pytest.raises(ValueError, match=r"Missing: \['garden'\]. Unexpected: \['pool'\]"):
        model.predict(frame({"size": X[:, 0], "pool": X[:, 1]}))


def test_each_named_row_may_have_its_own_order_but_not_its_own_names():
    model = gd.LinearRegression().fit(pd.DataFrame(X, columns=["a", "b"]), y)
    rows = [pd.Series({"a": 1, "b": 2}), pd.Series({"b": 2, "a": 1})]
    assert_array_equal(model.predict(rows), model.predict([[1, 2], [1, 2]]))
    with pytest.raises(ValueError, match="Row 2 of X must have the columns"):
        model.predict([*rows, {"a": 1, "c": 2}])
    with pytest.raises(ValueError, match="Row 0 of X must have the columns"):
        model.predict([[1, 2], *rows])


def test_windows_cut_from_a_series_are_read_by_position():
    fibonacci = pd.Series([1, 1, 2, 3, 5, 8, 13, 21])
    model = gd.LinearRegression().fit([fibonacci[i : i + 2] for i in range(6)], fibonacci[2:])
    assert_allclose(model.coef_, [1, 1])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_table_made_from_an_array_is_read_by_position(frame):
    named = pd.DataFrame(X, columns=["size", "garden"])
    for first, second in [(named, frame(X)), (frame(X), named)]:
        model = gd.LinearRegression().fit(first, y)
        assert_array_equal(model.predict(second), model.predict(X))


def test_numbered_columns_and_several_targets_are_matched_by_name_too():
    table, targets = pd.DataFrame(X), pd.DataFrame({"a": X[:, 0], "b": X[:, 1]})
    model = gd.LinearRegression().fit(table, targets)
    assert model.score(table[[1, 0]], targets[["b", "a"]]) == pytest.approx(1)


def with_cell(value):
    rows = X.tolist()
    rows[2][1] = value
    return rows


DAYS = [datetime.date(2020, 1, day) for day in range(1, 7)]
BAD_X = {
    r"X has a missing value \(NaN\) in row 2, column 1. Drop": with_cell(np.nan),
    r"X has a missing value \(None\) in row 2, column 1": with_cell(None),
    "X has infinity in row 2, column 1": with_cell(-np.inf),
    r"X has 1e\+200 in row 2, column 1.*Rescale": with_cell(1e200),
    r"X has text \('1,5'\) in row 2, column 1. Convert": with_cell("1,5"),
    "Complex data not supported: X": with_cell(1j),
    "X has a masked .* row 2, column 0": np.ma.masked_equal(X, 3),
    "masked .* row 2": list(np.ma.masked_equal(X, 3)),
    "missing .* row 2, column 'b'": pd.DataFrame(
        with_cell(None), columns=["a", "b"]
    ).convert_dtypes(),
    "missing .* row 2, column 'c'": pl.DataFrame({"c": [1, 2, None, 4, 5, 6]}),
    r"text in column 'town', 'kind'.*pd.get_dummies\(X, columns=\['town', 'kind'\]": pd.DataFrame(
        {"town": list("abcabc"), "a": y, "kind": pd.Categorical(list("xyxyxy"))}
    ),
    r"text \('\?'\) in row 2, column 'age'": pl.DataFrame({"age": list("12?456")}),
    r"text \('n/a'\) in row 2, column 1": np.array(with_cell("n/a")),
    "numbers as text in column 0, 1": X.astype(str),
    "missing .* row 1, column 'd'": pa.table({"d": pa.array([1, None] * 3).dictionary_encode()}),
    "date .* column 'at'": pa.table({"a": y, "at": DAYS}),
    "date .* column 'day'": pd.DataFrame({"a": y, "day": pd.to_datetime(DAYS)}),
    "date .* column 'when'": pl.DataFrame({"a": y, "when": DAYS}),
    "X is sparse.* 100,000,000 cells": sparse.csr_array((6, 10**8)),
    "X is ragged: row 5": [*X[:5].tolist(), [1]],
    "X is empty": np.empty((0, 2)),
    r"X has shape \(6, 2, 1\)": X[:, :, None],
    "X has 2 rows and y has 6.*transposing": X.T,
    "X must be a list, an array or a table": {"a": y},
    "Column 0 of X is all below": X * 1e-200,
}


@each_estimator
@pytest.mark.parametrize("words", BAD_X)
def test_bad_features_are_named_and_leave_a_fitted_model_as_it_was(estimator, words):
    model = quick(estimator).fit(X, y)
    with pytest.raises((ValueError, TypeError), match=words):
        model.fit(BAD_X[words], y)
    assert_same_run(model, quick(estimator).fit(X, y))


@pytest.mark.parametrize(
    ("model", "targets", "words"),
    [
        (gd.LinearRegression(), [1, 2, np.nan, 4], "y has a missing value .* row 2"),
        (gd.LinearRegression(), list("abab"), "y has text"),
        (gd.LinearRegression(), None, "y is None"),
        (gd.MLPRegressor(output_activation="sigmoid"), y4, 'output_activation="identity"'),
        (gd.LogisticRegression(), ["a"] * 4, "only one class"),
        (gd.LogisticRegression(), y4, "continuous .19.5 in row 3.. Use a regressor"),
        (gd.MLPClassifier(), ["a", "b", np.nan, "a"], "missing label .* row 2"),
        (gd.MLPClassifier(), np.eye(4), "argmax"),
        (gd.MLPClassifier(), np.tri(4), 'multi-label.*output_activation="sigmoid"'),
        (gd.MLPClassifier(), np.eye(4) + 1, "one classifier for each column"),
    ],
)
def test_bad_targets_are_named(model, targets, words):
    with pytest.raises(ValueError, match=words):
        model.fit(x4, targets)


@each_estimator
def test_an_index_in_another_order_is_refused_with_both_fixes(estimator):
    table, targets = pd.DataFrame(X).sort_values(0), pd.Series(y)
    model = quick(estimator).fit(table, targets.loc[table.index])
    for call in [
        lambda: model.fit(table, targets),
        lambda: model.partial_fit(table, targets),
        lambda: model.score(table, targets),
        lambda: model.fit(table, y, sample_weight=targets + 1),
        lambda: model.fit(X, y, X_val=table, y_val=targets),
    ]:
        with pytest.raises(ValueError, match=r"same index labels.*\.loc\[X.*\.to_numpy"):
            call()


def test_a_target_from_the_next_row_is_matched_by_position():
    series = pd.Series(2.0 ** np.arange(6))
    assert_allclose(gd.LinearRegression().fit(series.iloc[:-1], series.iloc[1:]).coef_, [2])


@pytest.mark.parametrize(
    "form",
    [
        np.asarray,
        lambda t: [[int(cell), 0.5] for cell in t],
        lambda t: pd.DataFrame({"a": 0.5, "t": t}),
        lambda t: pl.Series("t", t),
    ],
)
def test_integers_whose_differences_float64_would_lose_are_refused(form):
    start, steps = 1_700_000_000_000_000_000, np.arange(100)
    with pytest.raises(ValueError, match=r"only in its last digits.*Subtract the first value"):
        gd.LinearRegression().fit(form(start + steps), steps)
    with pytest.raises(ValueError, match="of y varies only in its last digits"):
        gd.LinearRegression().fit(steps, form(start + steps))
    seconds = form(start + 10**9 * steps + 1)
    assert gd.LinearRegression().fit(seconds, steps).score(seconds, steps) == pytest.approx(1)


@pytest.mark.parametrize("estimator", [gd.LogisticRegression, gd.MLPClassifier])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_probabilities_far_out_raise_no_floating_point_error(estimator, n_classes):
    model = quick(estimator).fit(X, np.arange(6) % n_classes)
    with np.errstate(all="raise"):
        for far in (X * 1e3, X * -1e100, X * 1e-300):
            assert_allclose(model.predict_proba(far).sum(axis=1), 1)
            assert model.predict_log_proba(far).max() <= 0


def test_a_class_for_every_row_is_refused_before_it_fills_the_memory():
    with pytest.raises(ValueError, match="23,000 classes in 23,000 rows"):
        gd.LogisticRegression().fit(np.arange(23_000), np.arange(23_000))


def test_scoring_against_labels_of_another_kind_is_not_a_silent_zero():
    with pytest.raises(ValueError, match="none of the model's classes"):
        quick(gd.MLPClassifier).fit(X, y).score(X, y.astype(str))


BAD_SETTINGS = {
    "optimizer": ["adam", gd.Adam],
    "l2": [-1, np.nan, "0.1"],
    "standardize": ["no"],
    "init": [[1, 2], [(np.zeros((3, 2)), 0)] * 2, "glorot"],
    "max_steps": [-1, 2.5, True, np.inf],
    "max_epochs": [-1],
    "target_loss": [-1, np.nan],
    "tol": [-1, 1],
    "check_every": [0],
    "validation_fraction": [-0.1, 1, 0.99],
    "patience": [0, 5],
    "warm_start": ["yes"],
    "random_state": [-1, "seed"],
    "progress": ["loud"],
    "hidden_layer_sizes": [(0,), (2.5,), "32", (10**6, 10**6)],
    "fit_intercept": [None],
}


@each_estimator
def test_every_out_of_range_setting_is_named(estimator):
    for name in BAD_SETTINGS.keys() & estimator().get_params():
        for value in BAD_SETTINGS[name]:
            with pytest.raises((ValueError, TypeError), match=name):
                estimator(**{name: value}).fit(X, y)


@pytest.mark.parametrize(
    ("make", "name"),
    [
        (lambda: gd.BatchGD(0), "learning_rate"),
        (lambda: gd.BatchGD(0.1, momentum=1), "momentum"),
        (lambda: gd.BatchGD(0.1, nesterov="yes"), "nesterov"),
        (lambda: gd.MiniBatchGD(0.1, batch_size=0), "batch_size"),
        (lambda: gd.Adam(0.1, betas=(0.9, 1)), "betas"),
        (lambda: gd.Adam(0.1, betas=0.9), "betas"),
        (lambda: gd.RMSProp(0.1, alpha=2), "alpha"),
        (lambda: gd.AdaGrad(0.1, eps=0), "eps"),
        (lambda: gd.Huber(-1), "delta"),
        (lambda: gd.StepDecay(0.1, 2, 10), "factor"),
        (lambda: gd.StepDecay(0.1, 0.5, 0), "every"),
        (lambda: gd.InverseTimeDecay(0.1, -1), "decay"),
        (lambda: gd.CosineDecay(0.1, 10, final=1), "final"),
    ],
)
def test_an_out_of_range_part_is_refused_as_it_is_made(make, name):
    with pytest.raises((ValueError, TypeError), match=f"{name} must be"):
        make()


@pytest.mark.parametrize(
    ("keywords", "valid"),
    [
        ({"loss": "mse"}, "'squared_error', 'absolute_error', 'huber'"),
        ({"reduction": "avg"}, "'mean', 'sum'"),
        ({"activation": "logistic"}, "'sigmoid', 'tanh', 'relu', 'identity'"),
        ({"output_activation": "relu"}, "'identity', 'sigmoid'"),
        (
            {"optimizer": gd.Adam(1), "optimizer__sampling": "shufle"},
            "'shuffle', 'cyclic', 'random'",
        ),
    ],
)
def test_a_misspelt_choice_lists_the_valid_ones(keywords, valid):
    with pytest.raises(ValueError, match=valid):
        gd.MLPRegressor().set_params(**keywords).fit(X, y)


@each_estimator
def test_an_unfitted_model_says_so(estimator):
    with pytest.raises(gd.NotFittedError, match="Call fit"):
        estimator().predict(X)


@each_estimator
@pytest.mark.parametrize("standardize", [False, True])
def test_the_callers_arrays_and_with_a_seed_numpys_global_state_are_never_changed(
    estimator, standardize
):
    data = data_for(estimator)
    before = repr((np.random.get_state(), np.geterr()))  # noqa: NPY002
    estimator(standardize=standardize, max_steps=20, random_state=0).fit(*data)
    assert repr((np.random.get_state(), np.geterr())) == before  # noqa: NPY002
    for used, fresh in zip(data, data_for(estimator), strict=True):
        assert_array_equal(used, fresh)
        assert used.flags.writeable
