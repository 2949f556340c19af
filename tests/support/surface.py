"""Print as JSON what programs can rely on in the benchenv that Python finds: commands, options, names and types."""

import dataclasses
import inspect
import json
import typing

import click

import benchenv
from benchenv.cli import benchenv as group


def commands(command, path="benchenv"):
    context = click.Context(command)
    for each in command.params:
        for spelling in [*each.opts, *each.secondary_opts] if isinstance(each, click.Option) else ["ARGUMENT"]:
            yield f"{path} {spelling}" + (" (flag)" if getattr(each, "is_flag", False) else "")
            yield from [f"{path} {spelling} (repeated)"] if each.multiple or each.nargs == -1 else []
            yield from (f"{path} {spelling} {choice}" for choice in getattr(each.type, "choices", ()))
            yield from [] if each.required else [f"{path} {spelling} (optional)"]
    for name in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield f"{path} {name}"
        yield from commands(command.get_command(context, name), f"{path} {name}")


def parameters(name, function):
    listed = inspect.signature(function).parameters.values()
    required = [each.name for each in listed if each.default is each.empty and each.kind is not each.VAR_POSITIONAL]
    yield from (f"{name} needs at most {number} arguments" for number in range(len(required), 20))
    for position, each in enumerate(listed):
        if each.kind in (each.POSITIONAL_OR_KEYWORD, each.VAR_POSITIONAL):
            yield f"{name}: argument {position} is {each.name}"
        if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY):
            yield f"{name}({each.name}=...)"
        if isinstance(each.default, bool | int | float | str | None):
            yield f"{name}({each.name}={each.default!r}) by default"


def attributes(name, cls):
    fields = [each.name for each in dataclasses.fields(cls)] if dataclasses.is_dataclass(cls) else []
    return (f"{name}.{each}" for each in [*fields, *dir(cls)] if not each.startswith("_"))


def names():
    for name in [*benchenv.__all__, "__version__"]:
        yield name
        if inspect.isclass(value := getattr(benchenv, name)):
            yield from attributes(name, value)
        if callable(value):
            yield from parameters(name, value)
        if inspect.isfunction(value):
            result = typing.get_type_hints(value)["return"]
            for cls in filter(inspect.isclass, typing.get_args(result) or [result]):
                yield from attributes(f"{name}()", cls)


if __name__ == "__main__":
    print(json.dumps([*commands(group), *names()]))
