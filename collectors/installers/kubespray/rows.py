"""What the rows of the mapping come to under one host's variables."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from collectors.installers.kubespray import mapping
from collectors.installers.kubespray.doubts import EARLIER_RELEASE
from collectors.installers.kubespray.mapping import DEFAULTS, FOLDERS, Row
from collectors.installers.kubespray.variables import Variables
from collectors.kubeadm.fields import PLACEHOLDER, Field, unresolved
from schemas import versions
from schemas.records import Json

BOOLEANS = dict.fromkeys(("true", "yes", "on"), True) | dict.fromkeys(("false", "no", "off"), False)


class Written(NamedTuple):
    row: Row
    variable: str
    field: Field  # with the row's value


def written_rows(component: str, variables: Variables, control_plane: bool) -> Iterator[Written]:
    """The rows that apply, and for which the inventory writes something."""
    version = variables[mapping.VERSION].text() if mapping.VERSION in variables else ""
    minor = versions.minor(version)
    earlier = control_plane and (unresolved(version) or (minor is not None and minor < mapping.CHANGED_SINCE))
    for row in mapping.ROWS[component]:
        own = [name for name in row.variables if name in variables and name not in FOLDERS]
        switches = _leading_switches(row, variables)
        verdicts = [_holds(condition, variables) for condition in row.when]
        if not (own or switches) or False in verdicts:
            continue
        if (value := _value(row, variables)) is None or (row.variables and value in ("", '""', [], {})):
            continue
        if None in verdicts:
            value = PLACEHOLDER
        elif earlier and row.form == "changed":
            value = EARLIER_RELEASE
        variable = (own or switches)[0]
        yield Written(row, variable, replace(variables[variable], value=value))


def _leading_switches(row: Row, variables: Variables) -> list[str]:
    """Those of the first condition that are written, and so can stand for a value that is Kubespray's own."""
    names = [name for name in row._replace(when=row.when[:1]).switches if name in variables]
    return [name for name in names if not row.variables or _truth(variables[name].value) is not False]


def _value(row: Row, variables: Variables) -> Json:
    values = {name: _variable(name, variables) for name in row.variables}
    if len(values) == 1 and row.template == f"{{{row.variables[0]}}}":
        return values[row.variables[0]]
    return None if None in values.values() else row.template.format_map(values)


def _variable(name: str, variables: Variables) -> Json:
    default = DEFAULTS.get(name)
    if name in variables and not _restates(variables[name], default):
        return variables[name].value
    return _value(Row("", default), variables) if isinstance(default, str) else default


def _restates(field: Field, default: Json) -> bool:
    """The sample inventory repeats Kubespray's own definition of some paths, letter for letter."""
    if not isinstance(default, str) or not isinstance(field.document.value, dict) or len(field.keys) != 1:
        return False
    text = str(field.document.value.get(str(field.keys[0])))
    return text.replace(" ", "") == default.replace("{", "{{").replace("}", "}}")


def _holds(condition: str, variables: Variables) -> bool | None:
    """None where a placeholder decides."""
    verdicts = []
    for term in condition.split("|"):
        name, equals, wanted = term.lstrip("!").partition("=")
        value = _variable(name, variables)
        truth = _truth(value)
        truth = value == wanted if equals and truth is not None else truth
        verdicts.append(truth if truth is None else truth != term.startswith("!"))
    return True if True in verdicts else None if None in verdicts else False


def _truth(value: Json) -> bool | None:
    if isinstance(value, str):
        return None if unresolved(value) else BOOLEANS.get(value.lower(), value not in ("", "0"))
    return bool(value)
