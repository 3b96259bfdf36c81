"""`mmp eval`: a model's routes against those that people took."""

from __future__ import annotations

import json
from argparse import Namespace
from typing import Any

from ..demonstrations.demonstration import Verdict
from ..evaluation.evaluate import Errors, Evaluation, evaluate, overall
from ..files.atomic import write_atomically
from ..files.model_file import load_model
from . import console, sources
from .outputs import check_outputs
from .scene import naming

_FAILURES_SHOWN = 3


def run(arguments: Namespace) -> None:
    if arguments.report:
        check_outputs(arguments, arguments.report)
    sources.require_present(arguments.sources)
    model = load_model(arguments.model)
    rejected: list[Verdict] = []
    results = {}
    for source in arguments.sources:
        with naming(source):
            results[str(source)] = evaluate(
                model, sources.demonstrations([source], arguments, rejected, "evaluating")
            )
    rejected += [verdict for result in results.values() for verdict in result.left_out]
    if arguments.report:
        from ..evaluation.report.page import render_report  # only a report needs the template engine

        console.doing("drawing the report")
        write_atomically(arguments.report, render_report(model, arguments.model.name, results))
    if arguments.json:
        console.say(*json.dumps(_document(results, rejected), indent=2).splitlines())
        return
    console.say(*_table(results, arguments.verbose), *_remarks(results, rejected, arguments.verbose))
    if arguments.report:
        console.say(f"wrote {arguments.report}")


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
    return ["Mean distance from the teacher's routes, in metres:", *console.table(rows, "<>>>>")]


def _remarks(results: dict[str, Evaluation], rejected: list[Verdict], verbose: bool) -> list[str]:
    lines = []
    if failures := [route for result in results.values() for route in result.failures]:
        lines.append(f"{console.counted(len(failures), 'route')} had no plan, which counts as not moving:")
        lines += [
            f"  {route.name}: {route.failure}" for route in failures[: None if verbose else _FAILURES_SHOWN]
        ]
    if rejected:
        lines += [
            f"Left out {console.counted(len(rejected), 'demonstration')}:",
            *sources.reasons(rejected, verbose),
        ]
    if not any(result.held_out for result in results.values()):
        lines.append(
            "The model was taught all of these routes, which flatters it. Give others, with --paths or a bag."
        )
    return lines
