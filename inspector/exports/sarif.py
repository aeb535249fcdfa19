"""Findings as SARIF 2.1.0, which code-scanning services read."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec
from msgspec.structs import replace

from inspector.ir.names import demangle
from inspector.known.baseline import match, parse_baseline
from inspector.known.files import read_known
from inspector.known.fingerprints import Fingerprints, digest
from inspector.model.cause import Fix
from inspector.model.finding import Finding
from inspector.model.known import LinePrint
from inspector.model.location import Location
from inspector.model.verdict import Assessment, Gap, Verdict
from inspector.trace.files import atomic_write

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_ROOT = "SRCROOT"
_WHOLE_PROJECT = Location(".")  # services refuse a result that has no place


def write_sarif(result: Assessment, sources: Mapping[str, str], path: Path) -> None:
    """Files under the working folder are named relative to it, as such services expect."""
    _write(_log(result, sources, Path.cwd()), path)


def set_accepted(finding: Finding, sources: Mapping[str, str], path: Path, is_accepted: bool) -> None:
    """Adds it to a baseline, which need not exist yet, or takes it out. All else in the file is kept."""
    new = _log(Assessment([replace(finding, accepted_by=())]), sources, path.absolute().parent.resolve())
    if not path.exists():
        return _write(new, path) if is_accepted else None
    entries = [*parse_baseline(data := read_known(path), path)]  # this refuses any other file
    log, (own,) = msgspec.json.decode(data), new["runs"]
    if not is_accepted:
        sharing, _ = next(match([Fingerprints(sources).of(finding)], entries))
        lines = {entry.lines for entry in sharing}
        for run in log["runs"]:
            results = run.get("results", ())
            run["results"] = [each for each in results if _lines_of(each) not in lines]
    elif log["runs"]:
        run = log["runs"][0]
        rules = run.setdefault("tool", {}).setdefault("driver", {}).setdefault("rules", [])
        rules += (rule for rule in own["tool"]["driver"]["rules"] if rule not in rules)
        run.setdefault("results", []).extend(own["results"])
    else:
        log["runs"] = [own]
    return _write(log, path)


def _lines_of(result: Mapping[str, Any]) -> tuple[LinePrint, ...]:
    return msgspec.convert(result["properties"]["lines"], tuple[LinePrint, ...])


def _write(log: object, path: Path) -> None:
    with atomic_write(path) as file:
        file.write(msgspec.json.format(msgspec.json.encode(log)) + b"\n")


def _log(result: Assessment, sources: Mapping[str, str], root: Path) -> dict[str, Any]:
    findings = result.findings + result.accepted
    kinds = sorted({finding.kind for finding in findings})
    rules = [
        {"id": kind, "shortDescription": {"text": kind.replace("-", " ").capitalize()}} for kind in kinds
    ]
    run = {
        "tool": {"driver": {"name": "IR Inspector", "version": version("ir-inspector"), "rules": rules}},
        "originalUriBaseIds": {_ROOT: {"uri": root.as_uri().rstrip("/") + "/"}},
        "results": [*_results(findings, Fingerprints(sources), root)],
        "invocations": [
            {
                "executionSuccessful": result.verdict is not Verdict.INCOMPLETE,
                "toolExecutionNotifications": [_notification(gap, root) for gap in result.coverage],
            }
        ],
        "properties": {"verdict": result.verdict, "stale": [*map(str, result.stale)]},
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _results(findings: Sequence[Finding], prints: Fingerprints, root: Path) -> Iterator[dict[str, Any]]:
    times = Counter[str]()
    for finding in findings:
        lines = prints.of(finding)
        name = digest(*sorted({line.key for line in lines}))
        times[name] += 1
        result = _result(finding, lines, root)
        result["partialFingerprints"] = {"sourceLines/v1": f"{name}:{times[name]}"}
        if finding.accepted_by:
            result["suppressions"] = [
                {"kind": "external", "status": "accepted", "justification": str(each)}
                for each in finding.accepted_by
            ]
        yield result


def _result(finding: Finding, lines: Sequence[LinePrint], root: Path) -> dict[str, Any]:
    places = [_location(location, root) for location in finding.locations or [_WHOLE_PROJECT]]
    asides = [str(evidence) for evidence in finding.evidence if not evidence.stack]
    stacks = {(str(e), e.stack, e.thread): e for e in finding.evidence if e.stack}
    memory = finding.memory
    if memory and memory.allocated_at:
        origin = _message(f"The origin of {memory.name or 'the memory'}")
        places.append({**_location(memory.allocated_at, root), "message": origin})
    return {
        "ruleId": finding.kind,
        "level": finding.severity,
        "message": _message("\n".join([finding.message, *asides])),
        "locations": places[:1],
        "relatedLocations": [{"id": number, **place} for number, place in enumerate(places[1:], 1)],
        "stacks": [
            {
                "message": _message(text),
                "frames": [
                    {"location": _location(frame, root), **({} if thread is None else {"threadId": thread})}
                    for frame in stack
                ],
                **_properties(iteration=evidence.iteration or None, value=evidence.value),
            }
            for (text, stack, thread), evidence in stacks.items()
        ],
        **({"fixes": [_fix(each, root) for each in finding.fixes]} if finding.fixes else {}),
        **_properties(
            lines=lines,
            memory=memory and {"name": memory.name, "index": memory.index, "size": memory.size},
            cause=finding.cause and finding.cause.kind,
        ),
    }


def _fix(fix: Fix, root: Path) -> dict[str, Any]:
    by_file = defaultdict(list)
    for each in fix.replacements:
        region = {"startLine": each.start.line, "startColumn": each.start.column}
        region |= {"endLine": each.end.line, "endColumn": each.end.column}
        by_file[each.start.file].append({"deletedRegion": region, "insertedContent": {"text": each.text}})
    changes = [
        {**_location(Location(file), root)["physicalLocation"], "replacements": replacements}
        for file, replacements in by_file.items()
    ]
    return {
        "description": _message(fix.description),
        "artifactChanges": changes,
        **_properties(patch=fix.patch),
    }


def _properties(**values: object) -> dict[str, Any]:
    known = {name: value for name, value in values.items() if value is not None}
    return {"properties": known} if known else {}


def _notification(gap: Gap, root: Path) -> dict[str, Any]:
    return {
        "level": "error" if gap.incomplete else "note",
        "message": _message(gap.message),
        "locations": [_location(location, root) for location in gap.locations],
    }


def _message(text: str) -> dict[str, str]:
    """Braces would be placeholders, and `[text](target)` a link."""
    return {"text": text.replace("{", "{{").replace("}", "}}").replace("](", "\\](")}


def _relative(path: Path, root: Path) -> Path | None:
    """`root` has no links in it, but the compiler may have reached it through one."""
    for part in (path.parent, path, *path.parents[1:]):
        if (real := Path(os.path.realpath(part)) / path.relative_to(part)).is_relative_to(
            root
        ) and ".." not in real.parts:
            return real.relative_to(root)
    return None


def _location(location: Location, root: Path) -> dict[str, Any]:
    result: dict[str, Any] = {}
    if location.file:
        path = root / location.file
        inside = _relative(path, root)
        artifact = {"uri": quote(bytes(inside)), "uriBaseId": _ROOT} if inside else {"uri": path.as_uri()}
        result["physicalLocation"] = {"artifactLocation": artifact}
        if location.line:
            column = {"startColumn": location.column} if location.column else {}
            result["physicalLocation"]["region"] = {"startLine": location.line, **column}
    if location.function:
        result["logicalLocations"] = [{"fullyQualifiedName": demangle(location.function), "kind": "function"}]
    return result
