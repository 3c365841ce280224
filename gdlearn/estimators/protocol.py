"""What scikit-learn expects of an estimator, provided without importing it."""

from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any, ClassVar, Self

from gdlearn.support.settings import short_repr


@dataclass(eq=False, repr=False)
class Parameters:
    _kind: ClassVar[str]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The keywords. With `deep`, those of the optimizer too, as `optimizer__momentum`."""
        return _parameters(self, deep)

    def set_params(self, **params: Any) -> Self:
        """Change keywords, nested ones such as `optimizer__learning_rate` included."""
        for name, value in _changes(self, params).items():
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        return short_repr(self)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, RegressorTags, Tags, TargetTags

        is_classifier = self._kind == "classifier"
        return Tags(
            estimator_type=self._kind,
            target_tags=TargetTags(required=True, multi_output=not is_classifier),
            classifier_tags=ClassifierTags() if is_classifier else None,
            regressor_tags=None if is_classifier else RegressorTags(),
        )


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
                f"Invalid parameter {name!r} for {type(owner).__name__}. "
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
