"""Reads YAML or a Python mapping as plain containers of text, and keeps the line that each value came from."""

import inspect
import re
from collections.abc import Callable, Iterator, Mapping, Set
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import yaml

from cmx_report.config.values import UNPRINTABLE
from cmx_report.support import limits
from cmx_report.support.errors import Error, quoted

# The keys and list positions that lead to a value.
Location = tuple[str | int, ...]
# Each problem is where it is, and a message that says what to do about it.
Problems = Iterator[tuple[Location, str]]

# Text copied from a web page can hold these where YAML needs a space: in an indent, or after a key's colon.
_NO_BREAK_SPACE = re.compile(r"^ *+(?:- *+)?(?:[\w.-]++:)?\xa0", re.MULTILINE)
_YAML_TAG = "tag:yaml.org,2002:"
_SHORTHAND_KEYS = {"datasets": "path", "gates": "check", "slices": "column"}
_PARAMETER_CHARACTERS = 80
_PARAMETER_DEPTH = 5


class Verbatim(str):
    """Text in which ${NAME} is not expanded."""


def verbatim(mapping: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the config with all its text marked as `Verbatim`."""

    def marked(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: marked(item) for key, item in value.items()}
        if isinstance(value, list):
            return [marked(item) for item in value]
        return None if value is None else Verbatim(value)

    return dict(marked(Document.from_mapping(mapping).tree))


class _ShallowLoader(yaml.SafeLoader):
    """A YAML loader that stops at the limit of nesting, before recursion or memory gives out."""

    depth = 0

    def compose_node(self, parent: yaml.Node | None, index: Any) -> Any:
        self.depth += 1
        if self.depth > limits.CONFIG_DEPTH:
            problem = f"nested more than {limits.CONFIG_DEPTH} levels deep"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=self.get_mark())
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node


@dataclass
class Document:
    """A config before validation: a tree of text, with the origin of each value."""

    name: str
    tree: Any = None
    origins: dict[Location, str] = field(default_factory=dict)
    _values: int = 0

    @classmethod
    def from_yaml(cls, source: str, name: str) -> "Document":
        document = cls(name)
        document.tree = document._from_node(_compose(source, name), ())
        return document

    @classmethod
    def from_mapping(cls, mapping: Mapping[str, Any]) -> "Document":
        document = cls("config")
        document.tree = document._from_python(mapping, ())
        return document

    def describe(self, location: Location, problem: str) -> str:
        """Puts the file, line and key of `location` before a problem."""
        known = (location[:length] for length in range(len(location), 0, -1))
        origin = next((self.origins[prefix] for prefix in known if prefix in self.origins), self.name)
        path = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in location).lstrip(".")
        return ": ".join(part for part in (origin, path[:200], problem) if part)

    def override(self, assignment: str) -> None:
        """Applies one `--set KEY=VALUE`."""
        path, equals, typed = assignment.partition("=")
        if not equals or not path.strip():
            raise Error(f"--set {quoted(assignment)}: write KEY=VALUE, as in datasets.test=week12.csv.")
        origin = f"--set {path}"
        parent, location = self._reach(re.sub(r"\[(\d+)\]", r".\1", path.strip()), origin)
        self.origins = {at: line for at, line in self.origins.items() if at[: len(location)] != location}
        self.origins[location] = origin
        # Only brackets and quotes ask for YAML, so `title=Week 3: #12` needs no quoting.
        if typed.startswith(("[", "{", '"', "'")) or typed in ("", "null"):
            parent[location[-1]] = Document(origin)._from_node(_compose(typed, origin), ())
        else:
            parent[location[-1]] = typed

    def _reach(self, path: str, origin: str) -> tuple[Any, Location]:
        parent, location = self.tree, list[str | int]()
        while True:
            # The longest key that is there wins, since names such as `v2.4` hold dots.
            present = [str(key) for key in (parent if isinstance(parent, dict) else range(len(parent)))]
            fitting = [key for key in present if f"{path}.".startswith(f"{key}.")]
            if isinstance(parent, list) and not fitting:
                raise Error(f"{origin}: that list has {len(parent)} items, numbered from 0.")
            name = max(fitting, key=len, default=path.partition(".")[0])
            key, path = int(name) if isinstance(parent, list) else name, path[len(name) + 1 :]
            location.append(key)
            if not path:
                return parent, tuple(location)
            child = parent[key] if fitting else None
            if isinstance(child, str) and len(location) == 2 and location[0] in _SHORTHAND_KEYS:
                child = {_SHORTHAND_KEYS[str(location[0])]: child}
            if isinstance(child, str):
                raise Error(f"{origin}: {quoted(name)} is a single value and has no keys.")
            self.origins.setdefault(tuple(location), origin)
            parent[key] = {} if child is None else child
            parent = parent[key]

    def _count(self, location: Location) -> None:
        self._values += 1
        if self._values > limits.CONFIG_VALUES or len(location) > limits.CONFIG_DEPTH:
            raise Error(
                f"{self.name}: with its aliases expanded, the config is over the limit of "
                f"{limits.CONFIG_VALUES:,} values or {limits.CONFIG_DEPTH} levels."
            )

    def _from_node(self, node: yaml.Node | None, location: Location) -> Any:
        self._count(location)
        if node is None or node.tag == _YAML_TAG + "null":
            return None
        self.origins.setdefault(location, self._line(node))
        if not node.tag.startswith(_YAML_TAG) or "python/" in node.tag:
            raise Error(self.describe(location, f"the tag {quoted(node.tag)} has no meaning here. Quote the value."))
        if isinstance(node, yaml.SequenceNode):
            return [self._from_node(item, (*location, index)) for index, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            mapping = {}
            for key, (key_node, value_node) in self._entries(node, location, 0).items():
                self.origins[(*location, key)] = self._line(key_node)
                mapping[key] = self._from_node(value_node, (*location, key))
            return mapping
        return node.value

    def _entries(self, node: yaml.Node, location: Location, merges: int) -> dict[str, tuple[yaml.Node, yaml.Node]]:
        self._count((*location, *range(merges)))
        if not isinstance(node, yaml.MappingNode):
            raise Error(f"{self._line(node)}: `<<` takes a mapping.")
        own: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        merged: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise Error(f"{self._line(key)}: a key must be a plain name. Quote a value that holds braces.")
            if key.tag == _YAML_TAG + "merge":
                for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    merged = self._entries(source, location, merges + 1) | merged
            elif key.value in own:
                first = own[key.value][0].start_mark.line + 1
                raise Error(f"{self._line(key)}: {quoted(key.value)} is already given on line {first}. Keep one.")
            else:
                own[key.value] = (key, value)
        return merged | own

    def _line(self, node: yaml.Node) -> str:
        return f"{self.name}, line {node.start_mark.line + 1}"

    def _from_python(self, value: Any, location: Location) -> Any:
        self._count(location)
        if isinstance(value, Verbatim):
            return value
        if len(location) == 4 and location[0] == "models" and location[2] == "about":
            text = _parameter_text(value)
            return str(text) if isinstance(value, str) else Verbatim(text)
        if hasattr(value, "tolist"):
            value = value.tolist()
        if isinstance(value, Mapping):
            return {str(key): self._from_python(item, (*location, str(key))) for key, item in value.items()}
        if isinstance(value, list | tuple | range):
            return [self._from_python(item, (*location, index)) for index, item in enumerate(value)]
        return None if value is None else str(value)


def _compose(source: str, name: str) -> yaml.Node | None:
    try:
        node: yaml.Node | None = yaml.compose(source, _ShallowLoader)
    except yaml.MarkedYAMLError as error:
        # The line's text is left out of the message, since it may hold a password.
        line = error.problem_mark.line if error.problem_mark else 0
        hint = "Check the indentation, and quote values that hold `: `, `#`, `>`, brackets or ${...}."
        if "\\t" in (error.problem or ""):
            hint = "Indent with spaces, not tabs."
        elif "double-quoted" in (error.context or ""):
            hint = "Put a path with backslashes in single quotes."
        elif source.startswith("```", error.problem_mark.index if error.problem_mark else 0):
            hint = "Remove the lines of ``` that Markdown puts around code."
        elif (space := _NO_BREAK_SPACE.search(source)) and (first := source.count("\n", 0, space.end())) <= line:
            # It may be harmless, as in a block of text, so the parser's own line and the usual hint stay.
            hint = f"YAML takes the no-break space on line {first + 1} for a letter. Type a plain one. {hint}"
        problem = " ".join(filter(None, [error.context, error.problem]))
        raise Error(f"{name}, line {line + 1}: not valid YAML ({problem}). {hint}") from None
    except (yaml.YAMLError, ValueError, OverflowError):
        raise Error(f"{name}: holds a character that YAML does not allow. Save it as UTF-8 text.") from None
    return node


def _parameter_text(value: Any) -> str:
    """Writes a value of an estimator's `get_params()` as text that is the same in every process.

    Visible text is kept as it is. Anything else becomes one short line.
    """
    if isinstance(value, str) and value.strip() and not UNPRINTABLE.search(value):
        return value
    text = UNPRINTABLE.sub("?", _described(value, _PARAMETER_DEPTH))
    return text if len(text) <= _PARAMETER_CHARACTERS else text[: _PARAMETER_CHARACTERS - 3] + "..."


def _described(value: Any, depth: int) -> str:
    """Returns text like `repr`, but with no memory addresses, and with sets and mappings sorted."""
    if isinstance(value, str):
        return repr(str(value))
    if callable(value) and hasattr(value, "__name__"):
        return str(value.__name__)
    if not depth:
        return "..."
    inner = partial(_described, depth=depth - 1)
    if isinstance(value, partial):
        keywords = (f"{key}={inner(item)}" for key, item in sorted(value.keywords.items()))
        return f"{inner(value.func)}({', '.join([*map(inner, value.args), *keywords])})"
    if isinstance(value, Mapping):
        return "{" + ", ".join(sorted(f"{inner(key)}: {inner(item)}" for key, item in value.items())) + "}"
    if isinstance(value, Set):
        return "{" + ", ".join(sorted(map(inner, value))) + "}"
    if isinstance(value, list | tuple):
        items = ", ".join(map(inner, value[:_PARAMETER_CHARACTERS]))
        if isinstance(value, list):
            return f"[{items}]"
        return f"({items},)" if len(value) == 1 else f"({items})"
    if hasattr(value, "get_params"):
        return f"{type(value).__name__}({', '.join(_changed_parameters(value, inner))})"
    if isinstance(shape := getattr(value, "shape", None), tuple) and shape:
        is_vector = len(shape) == 1 and hasattr(value, "tolist")
        return _described(value.tolist(), depth) if is_vector else f"{type(value).__name__} of shape {tuple(shape)}"
    text = re.sub(r"<(?:\S+\.)?(\w+) object at 0x[0-9a-fA-F]+>", r"\1", str(value))
    return " ".join(re.sub(r" at 0x[0-9a-fA-F]+", "", text).split()) or type(value).__name__


def _changed_parameters(estimator: Any, describe: Callable[[Any], str]) -> list[str]:
    """Gives `name=value` for each of an estimator's own parameters that is not at its default."""
    declared = inspect.signature(type(estimator).__init__).parameters
    return [
        f"{name}={text}"
        for name, value in sorted(estimator.get_params().items())
        if name in declared and (text := describe(value)) != describe(declared[name].default)
    ]
