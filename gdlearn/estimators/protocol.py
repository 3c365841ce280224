"""What scikit-learn expects of an estimator, provided without importing it."""

from copy import deepcopy
from dataclasses import dataclass, fields, is_dataclass, replace
from inspect import signature
from typing import TYPE_CHECKING, Any, ClassVar, Self

from gdlearn.support.settings import short_repr

# scikit-learn's keywords and attributes, each with what does its job here.
COUNTERPARTS = {
    "max_iter": "max_epochs, or max_steps",
    "alpha": "l2, or l1. Ridge's alpha is l2 times the number of rows",
    "C": "l2 = 1 / (C * rows)",
    "penalty": "l2 and l1",
    "l1_ratio": "l1 = alpha * l1_ratio and l2 = alpha * (1 - l1_ratio)",
    "solver": "optimizer, as in optimizer=gdlearn.Adam() or gdlearn.LBFGS()",
    **dict.fromkeys(
        ["learning_rate", "learning_rate_init", "eta0", "momentum", "batch_size"],
        "an optimizer, as in optimizer=gdlearn.MiniBatchGD(learning_rate=0.01, momentum=0.9, "
        "batch_size=32). In a grid, write optimizer__learning_rate",
    ),
    "nesterovs_momentum": "optimizer=gdlearn.MiniBatchGD(0.01, momentum=0.9, nesterov=True)",
    "power_t": "a schedule as the optimizer's rate, such as gdlearn.InverseTimeDecay",
    "shuffle": 'the optimizer\'s sampling="shuffle" or "cyclic"',
    **dict.fromkeys(["beta_1", "beta_2"], "optimizer=gdlearn.Adam(betas=(0.9, 0.999))"),
    "epsilon": "loss=gdlearn.Huber(delta), or optimizer=gdlearn.Adam(eps=1e-8)",
    **dict.fromkeys(["early_stopping", "n_iter_no_change"], "validation_fraction with patience"),
    "verbose": "progress=True, or fit(X, y, callback=...)",
    **dict.fromkeys(["loss_curve_", "loss_", "best_loss_"], "trace_.loss"),
    **dict.fromkeys(["validation_scores_", "best_validation_score_"], "trace_.validation_loss"),
    "t_": "trace_.n_gradients",
    "coef_": "coefs_, with one W for each layer",
    "intercept_": "intercepts_, with one b for each layer",
}


@dataclass(eq=False, repr=False)
class Parameters:
    _kind: ClassVar[str]

    def __new__(cls, *args: Any, **keywords: Any) -> Self:
        for name in keywords.keys() & COUNTERPARTS:
            try:
                signature(cls.__init__).bind_partial(**{name: None})  # a subclass may take it
            except TypeError:
                raise TypeError(f"{cls.__name__} has no keyword {name}.{_advice(name)}") from None
        return super().__new__(cls)

    if not TYPE_CHECKING:  # or type checkers would accept any attribute

        def __getattr__(self, name):
            if name in COUNTERPARTS and not hasattr(type(self), name):
                raise AttributeError(f"{type(self).__name__} has no {name}.{_advice(name)}")
            return object.__getattribute__(self, name)  # raises the lookup's own error

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The keywords. With `deep`, those of the optimizer too, as `optimizer__momentum`."""
        return _parameters(self, deep)

    def set_params(self, **params: Any) -> Self:
        """Change keywords, nested ones such as `optimizer__learning_rate` included."""
        for name, value in _changes(self, params).items():
            setattr(self, name, value)
        return self

    def get_metadata_routing(self) -> Any:
        """Which further arguments of each method a scikit-learn pipeline should pass on."""
        from sklearn.utils.metadata_routing import MetadataRequest

        if "_metadata_request" in vars(self):  # scikit-learn's clone copies this attribute
            return deepcopy(self._metadata_request)
        request = MetadataRequest(owner=type(self).__name__)
        for method in ("fit", "partial_fit", "score"):
            for name in signature(getattr(self, method)).parameters.keys() - {"X", "y"}:
                getattr(request, method).add_request(param=name, alias=None)
        return request

    def set_fit_request(self, **aliases: bool | str | None) -> Self:
        """Ask scikit-learn's metadata routing for an argument, as in `sample_weight=True`."""
        return self._request("fit", aliases)

    def set_partial_fit_request(self, **aliases: bool | str | None) -> Self:
        return self._request("partial_fit", aliases)

    def set_score_request(self, **aliases: bool | str | None) -> Self:
        return self._request("score", aliases)

    def _request(self, method: str, aliases: dict[str, Any]) -> Self:
        signature(getattr(self, method)).bind_partial(**aliases)
        request = self.get_metadata_routing()
        for name, alias in aliases.items():
            getattr(request, method).add_request(param=name, alias=alias)
        self._metadata_request: Any = request
        return self

    def __repr__(self) -> str:
        return short_repr(self)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, RegressorTags, Tags, TargetTags

        is_classifier = self._kind == "classifier"
        return Tags(
            estimator_type=self._kind,
            target_tags=TargetTags(required=True, multi_output=not is_classifier),
            input_tags=InputTags(sparse=True),
            classifier_tags=ClassifierTags() if is_classifier else None,
            regressor_tags=None if is_classifier else RegressorTags(),
        )


def _advice(name: str) -> str:
    return f" gdlearn's counterpart is {COUNTERPARTS[name]}." if name in COUNTERPARTS else ""


def _has_parameters(value: Any) -> bool:
    return is_dataclass(value) and not isinstance(value, type)


def _parameters(owner: Any, deep: bool) -> dict[str, Any]:
    found = {field.name: getattr(owner, field.name) for field in fields(owner) if field.init}
    for name, value in list(found.items()):
        if deep and _has_parameters(value):
            found |= {f"{name}__{key}": x for key, x in _parameters(value, deep).items()}
    return found


def _changes(owner: Any, params: dict[str, Any]) -> dict[str, Any]:
    """The new values of `owner`'s own keywords. Frozen ones with nested changes are rebuilt."""
    current = _parameters(owner, deep=False)
    changes: dict[str, Any] = {}
    nested: dict[str, dict[str, Any]] = {}
    for key, value in params.items():
        name, _, rest = key.partition("__")
        if name not in current:
            raise ValueError(
                f"Invalid parameter {name!r} for {type(owner).__name__}."
                f"{_advice(name) if isinstance(owner, Parameters) else ''} "
                f"Valid parameters are: {', '.join(current)}."
            )
        if rest:
            nested.setdefault(name, {})[rest] = value
        else:
            changes[name] = value
    for name, inner in nested.items():
        value = changes.get(name, current[name])
        if not _has_parameters(value):
            raise ValueError(
                f"{name} is {value!r}, which has no {next(iter(inner))} to set. Give the model an "
                "object first, as in optimizer=gdlearn.BatchGD(0.1) or loss=gdlearn.Huber()."
            )
        changes[name] = replace(value, **_changes(value, inner))
    return changes
