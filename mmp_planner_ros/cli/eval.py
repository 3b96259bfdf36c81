"""`mmp eval`: a model's routes against those that people took."""

from __future__ import annotations

import json
import logging
from argparse import Namespace
from pathlib import Path
from typing import Any

from ..costs.model import Model
from ..demonstrations.demonstration import Verdict
from ..errors import MissingLayerError, concerning
from ..evaluation.changes import Change, changes
from ..evaluation.evaluate import Errors, Evaluation, evaluate, overall, speed_error
from ..files.atomic import write_atomically
from ..files.model_file import load_model
from ..words import counted, table
from . import console, sources
from .outputs import check_outputs

_FAILURES_SHOWN, _CHANGES_SHOWN = 3, 20

_log = logging.getLogger(__name__)


def run(arguments: Namespace) -> None:
    if arguments.report:
        check_outputs(arguments, arguments.report)
    sources.require_present(arguments.sources)
    model, rejected = load_model(arguments.model), list[Verdict]()
    other = arguments.against and load_model(arguments.against)
    results = _evaluated(model, arguments.model, arguments, rejected)
    others = _evaluated(other, arguments.against, arguments, []) if other else {}
    changed = {source: changes(results[source], result) for source, result in others.items()}
    rejected += [verdict for result in results.values() for verdict in result.left_out]
    if arguments.report:
        from ..evaluation.report.page import render_report  # only a report needs the template engine

        console.doing("drawing the report")
        against = arguments.against.name if other else ""
        write_atomically(
            arguments.report, render_report(model, arguments.model.name, results, against, changed)
        )
    if arguments.json:
        document = _document(results, rejected)
        for entry in document["sources"] if other else ():
            entry["changes"] = [change.to_dict() for change in changed[entry["source"]]]
        console.say(*json.dumps(document, indent=2).splitlines())
        return
    console.say(
        *_lead(results), *_table(results, arguments.verbose), *_remarks(results, rejected, arguments.verbose)
    )
    for source, found in changed.items():
        console.say("", *_changes(found, len(results[source].routes), source, arguments))
    if arguments.report:
        console.say(f"wrote {arguments.report}")


def _evaluated(
    model: Model, name: Path, arguments: Namespace, rejected: list[Verdict]
) -> dict[str, Evaluation]:
    results = {}
    for source in arguments.sources:
        with concerning(source, MissingLayerError):
            result = evaluate(model, sources.demonstrations([source], arguments, rejected, "evaluating"))
        if result.site_problem:
            _log.warning("%s on %s: %s", name, source, result.site_problem)
        results[str(source)] = result
    return results


def _lead(results: dict[str, Evaluation]) -> list[str]:
    lines = []
    for held_out, kind in (True, "held-out route"), (False, "taught route"):
        count, errors = overall(results.values(), held_out)
        followed = sum(
            route.followed for each in results.values() for route in each.routes if route.held_out == held_out
        )
        if errors:
            lines.append(f"{errors.verdict}, on {counted(count, kind)}; {followed:,} followed")
        if (off := speed_error(results.values(), held_out)) is not None:
            lines.append(
                f"Along the {kind}s, the learned speed is {off:.2f} m/s from the teacher's on average"
            )
    return [*lines, ""]


def _changes(found: list[Change], routes: int, source: str, arguments: Namespace) -> list[str]:
    shown, more = console.cut_short(found, _CHANGES_SHOWN, arguments.verbose)
    rows = [
        [
            each.route.name,
            each.how,
            f"{each.other.errors.learned:.2f}",
            f"{each.route.errors.learned:.2f}",
            f"{each.longer:+.1f}",
        ]
        for each in shown
    ]
    heading = ["route", "change", "error before", "error now", "length, m"]
    return [
        f"Against {arguments.against}, {len(found):,} of the {routes:,} plans for {source} change",
        *(table([heading, *rows], "<<>>>") if rows else ()),
        *more,
    ]


def _document(results: dict[str, Evaluation], rejected: list[Verdict]) -> dict[str, Any]:
    def means(evaluations: list[Evaluation]) -> dict[str, Any]:
        summary: dict[str, Any] = {}
        for key, held_out in (("held_out", True), ("taught", False)):
            count, errors = overall(evaluations, held_out)
            summary[key] = errors and {"routes": count, **errors._asdict()}
        return {**summary, "failures": sum(len(evaluation.failures) for evaluation in evaluations)}

    each = [
        {"source": source, **means([result]), "routes": [route.to_dict() for route in result.routes]}
        for source, result in results.items()
    ]
    return {**means(list(results.values())), "sources": each, "left_out": list(map(str, rejected))}


def _table(results: dict[str, Evaluation], verbose: bool) -> list[str]:
    def row(label: str, held_out: bool, count: int, errors: Errors) -> list[str]:
        return [
            label,
            f"{count:,} {'held out' if held_out else 'taught'}",
            *(f"{error:.3f}" for error in errors),
        ]

    groups = [(source, [result]) for source, result in results.items()]
    if len(groups) > 1:
        groups.append(("mean of sources", list(results.values())))
    rows = [["source", "routes", "learned", "untrained", "shortest"]]
    for label, evaluations in groups:
        for held_out in (True, False):
            count, errors = overall(evaluations, held_out)
            if errors:
                rows.append(row(label, held_out, count, errors))
        if verbose and label in results:
            rows += [
                row(f"  {route.name}", route.held_out, 1, route.errors) for route in results[label].routes
            ]
    return ["Mean distance from the teacher's routes, in metres:", *table(rows, "<>>>>")]


def _remarks(results: dict[str, Evaluation], rejected: list[Verdict], verbose: bool) -> list[str]:
    lines = []
    if failures := [route for result in results.values() for route in result.failures]:
        lines.append(f"{counted(len(failures), 'route')} had no plan, which counts as not moving:")
        shown, more = console.cut_short(failures, _FAILURES_SHOWN, verbose)
        lines += [*(f"  {route.name}: {route.failure}" for route in shown), *more]
    if rejected:
        lines += [
            f"Left out {counted(len(rejected), 'demonstration')}:",
            *sources.reasons(rejected, verbose),
        ]
    if not any(result.held_out for result in results.values()):
        lines.append(
            "The model was taught all of these routes, which flatters it. Give others, with --paths or a bag."
        )
    return lines
