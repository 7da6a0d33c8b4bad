"""The one YAML loader, for `params/*.yml` and for users' files."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml

from aqlib.errors import InputError
from aqlib.paths import get_project_directory


class _Loader(yaml.CSafeLoader):
    """Rejects a repeated key, which PyYAML would let replace the first."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        keys = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in keys:
                    raise yaml.YAMLError(
                        f"the key {key.value!r} is repeated on line {key.start_mark.line + 1}"
                    )
                keys.add(key.value)
        return super().construct_mapping(node, deep)


class _TextLoader(_Loader):
    """Leaves scalars as text, since YAML 1.1 reads `NO` as false and `010` as 8."""

    yaml_implicit_resolvers = {
        prefix: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for prefix, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


def load_yaml(path: Path, *, as_text: bool = False) -> dict[str, Any]:
    """Load a YAML mapping. With `as_text`, scalars stay strings for pydantic to convert."""
    try:
        content = yaml.load(path.read_bytes(), _TextLoader if as_text else _Loader)
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"Cannot read {path}: {error}") from None
    if not isinstance(content, dict):
        raise InputError(f"{path} must contain a mapping, as lines of `name: value`.")
    return content


def load_param_file(name: str, *, as_text: bool = False) -> dict[str, Any]:
    """Load `params/<name>.yml` from the enclosing project, or else aqlib's own.

    Parameters
    ----------
    name
        The file's name, without `.yml`.
    as_text
        Leave scalars as strings.

    Returns
    -------
    dict
        The file's top-level mapping.

    Examples
    --------
    >>> load_param_file("printed_alsabagh")["learning_rates"]
    [0.001, 0.003, 0.005, 0.01]
    """
    return load_yaml(get_project_directory() / "params" / f"{name}.yml", as_text=as_text)
