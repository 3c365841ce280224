import io
import json
import os
import pickle
import pickletools
import zipfile
from pathlib import Path

import numpy as np
import own_parts
import pandas as pd
import pytest
from cases import ESTIMATORS, assert_same_run, data_for, textbook, x4, y4
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import gdlearn as gd

RELEASED = Path(__file__).parent / "saved"


@pytest.fixture
def path(tmp_path):
    gd.save(gd.LinearRegression().fit(x4, y4), tmp_path / "model.npz")
    return tmp_path / "model.npz"


def rewrite(path, header=(), **arrays):
    with np.load(path) as file:
        saved = dict(file)
    text = json.dumps(json.loads(saved["header"].tobytes()) | dict(header))
    np.savez(path, **saved | arrays | {"header": np.frombuffer(text.encode(), np.uint8)})


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_loaded_model_has_the_same_keywords_names_predictions_and_trace(estimator, path):
    X, y = data_for(estimator)
    X = pd.DataFrame(X, columns=["größe", "<b>", "$"])
    y = y if y.dtype.kind == "f" else pd.Series(y).map({0: "no", 1: "yes"})
    model = estimator(optimizer=gd.Adam(gd.StepDecay(0.1, 0.5, 9)), loss=gd.Huber(2), max_steps=9)
    gd.save(model.fit(X, y), path)
    loaded = gd.load(path)
    assert (type(loaded), loaded.get_params()) == (estimator, model.get_params())
    assert_array_equal(loaded.feature_names_in_, X.columns)
    assert_array_equal(loaded.predict(X), model.predict(X))
    assert_same_run(loaded, model)


def test_a_version_1_line_opens_and_finishes_the_articles_run():
    model = gd.load(RELEASED / "v1_line.npz")  # the article's batch run, saved after 100 steps
    assert_allclose(model.trace_.loss[:3], [19.625, 5.12695, 4.91730625])
    assert model.set_params(max_steps=None).fit(x4, y4).trace_.n_steps == 308
    assert_allclose(model.trace_.theta, [2.037090, 3.002130], atol=5e-7)


def test_a_version_1_network_opens_whole():
    model = gd.load(RELEASED / "v1_network.npz")
    recorded = json.loads((RELEASED / "v1_network.json").read_text())  # written when it was saved
    X = pd.DataFrame(recorded["X"], columns=["left", "right"])
    assert model.optimizer_ == gd.Adam(gd.InverseTimeDecay(0.05, 0.01), batch_size=4)
    assert model.classes_.tolist() == ["a", "b", "c"]
    assert_allclose(model.predict_proba(X[["right", "left"]]), recorded["probabilities"])
    assert_allclose(model.fit(X, recorded["y"]).trace_.validation_loss, recorded["resumed"])


VERSION_1 = json.loads((RELEASED / "v1_models.json").read_text())  # written by that release
RECORDED = VERSION_1["models"] | json.loads((RELEASED / "v2_models.json").read_text())


def open_released(name):
    if name.endswith("npz"):
        model = gd.load(RELEASED / name)
    elif name.startswith("v1"):
        model = gd.load_v1_pickle(RELEASED / name)
    else:
        model = pickle.loads((RELEASED / name).read_bytes())
    return model, VERSION_1["X"], VERSION_1["labels" if hasattr(model, "classes_") else "y"]


@pytest.mark.parametrize("name", RECORDED)
def test_a_released_file_or_pickle_opens_whole(name):
    (model, X, _), recorded = open_released(name), RECORDED[name]
    model = pickle.loads(pickle.dumps(model))
    assert_array_equal(model.trace_.loss, recorded["loss"])
    assert_allclose(model.trace_.theta, recorded["theta"], rtol=1e-12)
    assert model.trace_.best_step == recorded["best_step"]
    assert_allclose(getattr(model, "predict_proba", model.predict)(X[:3]), recorded["predicted"])


@pytest.mark.parametrize("name", [name for name in RECORDED if "default" not in name])
def test_a_released_model_with_your_optimizer_goes_on_as_it_would_have(name):
    (model, X, y), recorded = open_released(name), RECORDED[name]
    assert_allclose(model.fit(X, y).trace_.loss, recorded["resumed_loss"], rtol=1e-10)
    assert_allclose(model.trace_.theta, recorded["resumed_theta"], rtol=1e-9)


@pytest.mark.parametrize("name", [name for name in RECORDED if "default" in name])
def test_a_released_model_with_the_default_optimizer_trains_on(name, path):
    model, X, y = open_released(name)
    before = model.trace_
    gd.save(model, path)
    after = gd.load(path).set_params(max_steps=300).fit(X, y).trace_
    assert_array_equal(after.loss[: len(before.loss) - 1], before.loss[:-1])
    assert after.loss[-1] < before.loss[-1]


def test_a_version_1_pickle_may_hold_your_own_class_or_several_things():
    assert type(open_released("v1_own_class.pickle")[0]) is own_parts.MyLine
    things = gd.load_v1_pickle(RELEASED / "v1_nested.pickle")
    assert repr(things["unfitted"]) == repr(gd.MLPRegressor((32,), l2=0.5))
    assert_allclose(things["fitted"][0].coef_, [2.07])
    assert_allclose(things["trace"].path[:, 0], [1, 0.8, 0.64])


def test_a_pickle_names_no_internal_class():
    model = gd.LinearRegression(optimizer=gd.BatchGD(0.1), max_steps=3).fit(x4, y4)
    words = {word for _, word, _ in pickletools.genops(pickle.dumps(model)) if type(word) is str}
    assert {word for word in words if word.startswith("gdlearn")} == {
        "gdlearn.estimators.linear",
        "gdlearn.optimizers",
        "gdlearn.activations",
    }


def test_a_read_only_file_is_not_replaced(path):
    path.chmod(0o444)
    with pytest.raises(PermissionError, match=r"read-only: .*model\.npz"):
        gd.save(gd.LinearRegression().fit(x4, x4), path)
    assert_allclose(gd.load(path).coef_, [2.07])


def test_a_folder_that_refuses_the_file_is_reported_with_your_path(path, monkeypatch):
    def refuse(draft, *_):
        raise PermissionError(13, "Permission denied", os.fspath(draft))

    model = gd.load(path)
    monkeypatch.setattr(Path, "open", refuse)  # as the tests may run with every right
    with pytest.raises(PermissionError) as caught:
        gd.save(model, path)
    assert caught.value.filename == str(path)


def test_the_file_is_plain_npz_under_exactly_the_name_given(tmp_path):
    gd.save(textbook(gd.BatchGD(0.01), max_steps=1).fit(x4, y4), tmp_path / "line")
    assert [file.name for file in tmp_path.iterdir()] == ["line"]
    with np.load(tmp_path / "line", allow_pickle=False) as file:
        assert_allclose(file["theta"], [1.56, 6.065])
        assert json.loads(file["header"].tobytes())["version"] == 2


def test_a_save_that_fails_half_way_leaves_the_good_file(path, monkeypatch):
    def fill_the_disk(file, **arrays):
        file.write(b"PK half a file")
        raise OSError("No space left on device")

    good = path.read_bytes()
    monkeypatch.setattr(np, "savez", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        gd.save(gd.load(path), path)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (good, [path])


def test_saving_over_a_private_file_keeps_it_private(path):
    path.chmod(0o600)
    mode = path.stat().st_mode
    gd.save(gd.load(path), path)
    assert path.stat().st_mode == mode


def warm_up(t):
    return 0.01


class Mine(gd.SquaredError):
    pass


@pytest.mark.parametrize(
    ("keywords", "name"),
    [
        ({"optimizer": gd.BatchGD(warm_up)}, "optimizer.learning_rate = warm_up"),
        ({"loss": Mine()}, "loss = Mine"),
    ],
)
def test_your_own_code_is_refused_by_name(keywords, name, path):
    with pytest.raises(TypeError, match=f"Cannot save {name}"):
        gd.save(gd.LinearRegression(max_steps=1, **keywords).fit(x4, y4), path)
    assert_allclose(gd.load(path).coef_, [2.07])


@settings(max_examples=300)
@given(st.integers(0, 10**6), st.integers(1, 255), st.booleans())
def test_a_damaged_file_is_refused_or_unharmed_and_never_misread(
    tmp_path_factory, at, bits, is_cut
):
    content = bytearray((RELEASED / "v1_line.npz").read_bytes())
    at %= len(content)
    content[at:] = b"" if is_cut else bytes([content[at] ^ bits]) + content[at + 1 :]
    (path := tmp_path_factory.getbasetemp() / "damaged.npz").write_bytes(content)
    try:
        outcome = gd.load(path)
    except ValueError as error:
        outcome = str(error)
    if isinstance(outcome, str):
        assert outcome.startswith("Cannot load")
    else:  # the byte was one that zip does not use, such as a date
        assert_same_run(outcome, gd.load(RELEASED / "v1_line.npz"))


def test_a_foreign_file_is_named_as_such(path):
    np.savez(path, weights=np.ones(3))
    with pytest.raises(ValueError, match="not a gdlearn model"):
        gd.load(path)


def test_a_file_from_a_newer_release_asks_for_an_upgrade(path):
    rewrite(path, {"version": 3})
    with pytest.raises(ValueError, match="version 3, from a newer gdlearn"):
        gd.load(path)


@pytest.mark.parametrize(
    "theta", [np.ones(3), np.array([np.nan, 1]), np.array(["a", "b"])], ids=str
)
def test_weights_that_do_not_fit_the_model_are_damage(path, theta):
    rewrite(path, theta=theta)
    with pytest.raises(ValueError, match="damaged"):
        gd.load(path)


class Trap:
    def __init__(self, marker):
        self.marker = marker

    def __reduce__(self):
        return Path.touch, (self.marker,)


def test_loading_runs_no_code_from_the_file(path):
    rewrite(path, theta=np.array([Trap(marker := path.parent / "ran")]))
    with pytest.raises(ValueError, match="Cannot load"):
        gd.load(path)
    assert not marker.exists()


def test_a_small_file_that_unpacks_to_a_huge_one_is_refused(path):
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("padding.npy", bytes(2**27))
    with pytest.raises(ValueError, match="too large"):
        gd.load(path)


def test_an_array_that_claims_an_absurd_shape_is_refused(path):
    claim = io.BytesIO()
    header = {"descr": "|u1", "fortran_order": False, "shape": (10**15,)}
    np.lib.format.write_array_header_1_0(claim, header)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("header.npy", claim.getvalue())
    with pytest.raises(ValueError, match="damaged"):
        gd.load(path)
