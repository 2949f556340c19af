"""Whether the records of a campaign that was split up are all there."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from benchenv.record.model import NO_RECORD, Finding, Record, Run, Share

_ABSENT = "Look at the job that was to test it, and name its results too. If it is left out on purpose, add --partial."
_NOWHERE = "Correct the config, or add a cell or an install that has it."


def missing_runs(records: Sequence[Record], planned: Sequence[str] | None = None, ran: bool = True) -> list[Run]:
    """A failed run for each planned cell with no record. A record of `build` counts only if `ran` is false.

    With no `planned`, the records say what was. One record of --cell is complete in itself; a shard never is.
    """
    campaigns: dict[object, list[Record]] = {}
    for record in (each for each in records if each.share):
        campaigns.setdefault((_share(record).campaign, record.command == "build"), []).append(record)
    builds = [each for each in records if each.command == "build"]
    absent = []
    if planned is not None:
        absent += _absent(planned, [each for each in records if not ran or each.command != "build"], builds)
    failures = []
    for own in campaigns.values():
        first = _share(own[0])
        several = len({_share(each).own for each in own}) > 1
        if planned is None and (several or any(_share(each).shard for each in own)):
            absent += _absent(first.planned, own, builds)
        if not _absent(first.planned, own, ()):
            nowhere = [text for text in first.elsewhere if all(text in _share(each).elsewhere for each in own)]
            failures += [_failed(text, "no shard has a run of it", "threshold-unmatched", _NOWHERE) for text in nowhere]
    return [
        *(_failed(name, "it was planned, and has no record", "no-record", _ABSENT) for name in dict.fromkeys(absent)),
        *failures,
    ]


def with_builds_joined(records: Sequence[Record]) -> Iterator[Record]:
    """A cell that `build` made and `run` tested is one cell. The entry that says more about its build is kept."""
    tested = {(b.cell, b.recipe_sha256): b for each in records if each.command == "run" for b in each.builds}
    built = {(b.cell, b.recipe_sha256): b for each in records if each.command == "build" for b in each.builds}
    for record in records:
        builds = []
        for build in record.builds:
            key = build.cell, build.recipe_sha256
            ours = key in built and key in tested
            from_build = ours and (built[key].status != "passed" or tested[key].status == "passed")
            superseded = {"run": from_build, "build": ours and not from_build}.get(record.command, False)
            if not superseded or build.status == "failed":
                builds.append(build)
        yield replace(record, builds=tuple(builds))


def _share(record: Record) -> Share:
    assert record.share
    return record.share


def _absent(planned: Sequence[str], records: Sequence[Record], builds: Sequence[Record]) -> list[str]:
    """A cell whose build did not pass is accounted for, though nothing ran it."""
    present = {name for each in records for name in (each.share.own if each.share else ())}
    present |= {build.cell for each in builds for build in each.builds if build.status != "passed"}
    return [name for name in planned if name not in present]


def _failed(name: str, reason: str, cause: str, remedy: str) -> Run:
    finding = Finding(cause, "error", reason, remedy)
    return Run(
        name,
        "",
        NO_RECORD if cause == "no-record" else "(no run)",
        "failed",
        0,
        reason=reason,
        stage="merge",
        nodes=0,
        findings=(finding,),
    )
