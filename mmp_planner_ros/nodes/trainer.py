"""The trainer node: grids and demonstrations in, the model out."""

from __future__ import annotations

import logging
import math
import os
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from nav_msgs.msg import Path as PathMessage
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.publisher import Publisher
from rclpy.task import Future
from std_msgs.msg import String
from std_srvs.srv import SetBool, Trigger
from visualization_msgs.msg import MarkerArray

from mmp_planner_ros.msg import Report
from mmp_planner_ros.srv import Forget, ModelFile

from ..codecs.inputs import ASSISTED, DEMONSTRATION, GOAL, GRID, INPUTS, Input
from ..costs.model import Model
from ..demonstrations.demonstration import Demonstration, Verdict
from ..demonstrations.drive import NAV2_DRIVES
from ..demonstrations.intake import NO_GRID, Intake
from ..demonstrations.pairing import Outcome
from ..errors import MmpError
from ..features.inflation import Inflation
from ..files.model_file import load_model, model_to_json
from ..files.priors_file import load_priors
from ..grids import OCCUPANCY, Grid
from ..learning.online import Step
from ..learning.train import METHODS
from ..limits import MAX_QUEUED
from ..store.history import History, described
from ..store.store import Store
from ..store.trips import state_of
from ..words import listed
from .global_costmap import GlobalCostmap
from .health import ERROR, WARN, Problem
from .learner import Learner
from .managed import ManagedNode
from .messages import encode_path
from .running import run
from .settings import TRAINER
from .subscriptions import Subscription
from .trip_view import TripView

log = logging.getLogger(__name__)


class Trainer(ManagedNode):
    def __init__(self) -> None:
        super().__init__("trainer", TRAINER)
        self._paused = self._pressed = False
        self._paths = 0
        self._outcomes: Counter[str] = Counter()
        self._nav2: GlobalCostmap | None = None
        self._nav2_inflation: Inflation | None = None
        self._answered = self.create_guard_condition(lambda: None)

    def set_up(self) -> None:
        self._model_out = self.publisher(String, "mmp/model")
        self._reports = self.publisher(Report, "mmp/report", MAX_QUEUED)
        self._routes = [
            self.publisher(PathMessage, f"mmp/{name}_route") for name in ("teacher", "old", "new")
        ]
        self._shown_trip, self._shown_frame = 0, ""  # of those routes; 0 is none
        self._history = self._open_history()
        self._learner = Learner(self._history, self, self.setting("auto_refit"))
        self.configured.callback(self._close_learner)
        self._view = TripView(self.publisher(MarkerArray, "mmp/trips").publish)
        self.configured.callback(self._view.close)
        self._nav2, self._nav2_inflation = None, None
        if name := self.setting("global_costmap"):
            self._nav2 = GlobalCostmap(self, name)
            self.configured.callback(self._nav2.close)
        self._offer_services()

    def start(self) -> None:
        teaching = self.setting("teach") and not self._paused
        ignored = self.names("ignored_layers")
        self._intake = intake = Intake(teaching, self.setting("base_frame") or None, ignored_layers=ignored)
        self._map: Grid | None = None
        self.active.callback(lambda: self._submit(intake.flush()))
        self.active.callback(self.inputs.drain)
        self.take_grids(self._on_grid, GRID.depth, prompt=False)
        self._subscribed = {self._subscribe(row, topic): row for row in INPUTS for topic in row.topics}
        self.inputs.add(Subscription("joy", ["sensor_msgs/msg/Joy"], self._on_joy, 200))
        self._watch_takeovers()
        self._learner.announce()

    def _open_history(self) -> History:
        given = Inflation(*map(self.setting, ("robot_radius", "inflation_radius", "cost_scaling_factor")))
        priors = load_priors(Path(self.setting("priors")).expanduser()) if self.setting("priors") else None
        first = load_model(Path(self.setting("model")).expanduser()) if self.setting("model") else None
        if (method := self.setting("refit_method")) not in ("", *METHODS):
            raise MmpError(f'refit_method: there is no method "{method}". Choose from: {", ".join(METHODS)}')
        usual = Path(os.environ.get("ROS_HOME") or "~/.ros", "mmp", self.get_namespace().lstrip("/"))
        store = Store(Path(self.setting("store") or usual).expanduser().absolute())
        self.configured.callback(store.folder.close)
        history = History(store, priors, None if given == Inflation() else given, first, method or None)
        log.info("trips are kept in %s: %d so far", store.folder.path, len(history.revision.numbers))
        if first and history.resumed:
            log.warning("the store has a model already, so the model parameter is ignored; load replaces it")
        return history

    def _close_learner(self) -> None:
        self._learner.close()
        if self._learner.unsaved:
            self.exit_status = 1

    # Inputs

    def _submit(self, outcomes: list[Outcome]) -> None:
        for outcome in outcomes:
            if isinstance(outcome, Demonstration):
                outcome = replace(outcome, site=self.setting("site"))
            self._learner.submit(outcome)

    def _subscribe(self, row: Input, topic: str) -> Subscription:
        whole_route = row is DEMONSTRATION
        handle = self._on_path if whole_route else partial(self._on_message, row, topic)
        subscription = Subscription(topic, row.types, handle, row.depth, row.latched, prompt=whole_route)
        self.inputs.add(subscription)
        return subscription

    def _on_message(self, row: Input, topic: str, message: Any) -> None:
        self._submit(row.take(self._intake, topic, message))

    def _on_grid(self, topic: str, message: Any) -> None:
        """Sites are sought in the occupancy map, or else in a grid that stays in place."""
        grid, stamp = GRID.decode(message)
        self._submit(GRID.feed(self._intake, topic, (grid, stamp)))
        fusion = self._intake.fusion
        if OCCUPANCY in grid.layers or OCCUPANCY not in fusion.layers:
            self._map = None if fusion.rolls(topic) and OCCUPANCY not in grid.layers else grid

    def _on_path(self, message: PathMessage) -> None:
        """Unlike other messages, a path gets a verdict even if it cannot be read."""
        self._paths += 1
        name = f"path {self._paths}"
        try:
            if self._paused:
                raise MmpError("the trainer is paused")
            self._submit(self._intake.add_path(DEMONSTRATION.decode(message), name))
        except MmpError as error:
            self._submit([Verdict(name, "rejected", str(error))])

    def _on_joy(self, message: Any) -> None:
        button = self.setting("teach_button")
        if button >= len(message.buttons):
            raise MmpError(f"teach_button is {button}, and the joystick has {len(message.buttons)} buttons")
        was_pressed = self._pressed
        self._pressed = button >= 0 and bool(message.buttons[button])
        if self._pressed and not was_pressed:
            log.info("%s", self._teach(not self._intake.teaching))

    def _watch_takeovers(self) -> None:
        self._submit(self._intake.set_takeovers(self.setting("learn_takeovers") and not self._paused))

    def on_tick(self) -> None:
        self._watch_takeovers()
        self._submit(self._intake.tick())
        for subscription, row in self._subscribed.items():
            if row in (GOAL, ASSISTED) and not subscription.offers:  # a server that died has no goal
                self._submit(row.feed(self._intake, subscription.topic, False))
        self._view.update(self._learner.snapshot, self._map, self.setting("site"))
        if self._nav2:
            self._nav2.poll()
            if (found := self._nav2.inflation) and found != self._nav2_inflation:
                self._nav2_inflation = found
                use = partial(self._history.use_inflation, found)
                self._learner.request(use, lambda _, line: log.info("%s", line))

    # Services

    def _offer_services(self) -> None:
        history = self._history
        at_once: dict[str, tuple[Any, Callable[[Any], str]]] = {
            "teach": (SetBool, lambda request: self._teach(request.data)),
            "pause": (Trigger, lambda _: self._pause(True)),
            "resume": (Trigger, lambda _: self._pause(False)),
        }
        in_turn: dict[str, tuple[Any, Callable[[Any], str]]] = {
            "undo": (Trigger, lambda _: self._learner.undo()),
            "forget": (Forget, lambda request: history.forget(request.number)),
            "reset": (Trigger, lambda _: history.reset()),
            "refit": (Trigger, lambda _: self._learner.refit()),
            "list": (Trigger, lambda _: history.snapshot().describe()),
            "save": (ModelFile, lambda request: history.save(_model_path(request))),
            "load": (ModelFile, lambda request: history.load(_model_path(request))),
        }
        group = ReentrantCallbackGroup()  # so that a request that waits for the learner holds nothing up
        for name, (kind, action) in (at_once | in_turn).items():
            serve = partial(self._serve, action, name in in_turn)
            service = self.create_service(kind, f"~/{name}", serve, callback_group=group)
            self.configured.callback(self.destroy_service, service)

    async def _serve(self, action: Callable[[Any], str], in_turn: bool, request: Any, response: Any) -> Any:
        done = Future()

        def answer(success: bool, message: str) -> None:
            log.info("%s", message)  # `ros2 service call` prints a list's lines as one
            response.success, response.message = success, message
            done.set_result(None)
            self._answered.trigger()

        try:
            if not self.is_active:
                raise MmpError("the trainer is not active")
            self.inputs.drain()
            if in_turn:
                self._learner.request(partial(action, request), answer)
            else:
                answer(True, action(request))
        except MmpError as error:
            answer(False, str(error))
        await done
        return response

    def _teach(self, on: bool) -> str:
        if on and self._paused:
            raise MmpError("the trainer is paused; resume it first")
        self._submit(self._intake.set_teaching(on))
        return f"teach mode is {'on' if on else 'off'}"

    def _pause(self, paused: bool) -> str:
        if paused:
            self._teach(False)
        self._paused = paused
        self._watch_takeovers()
        return "paused: nothing is learned until resume" if paused else "resumed"

    # Outputs, from the learner's thread

    def on_model(self, model: Model) -> None:
        self._model_out.publish(String(data=model_to_json(model)))
        if self._shown_trip and self._shown_trip not in self._history.revision.numbers:
            self._shown_trip = 0
            self._withdraw(*self._routes)

    def _withdraw(self, *routes: Publisher) -> None:
        for publisher in routes:
            publisher.publish(PathMessage(header=self.header(self._shown_frame)))

    def on_verdict(
        self, verdict: Verdict, number: int = 0, slack: float = 0.0, revised: bool = False
    ) -> None:
        if not revised:
            self._outcomes[verdict.outcome] += 1
        elif number == self._shown_trip:
            self._withdraw(self._routes[-1])  # the online step's plan is no longer the model's
        is_expected = verdict.followed or verdict.reason == NAV2_DRIVES
        log.log(logging.INFO if is_expected else logging.WARNING, "revised: %s" if revised else "%s", verdict)
        now = self._learner.snapshot
        report = Report(
            header=self.header(),
            name=verdict.name,
            outcome=verdict.outcome,
            reason=verdict.reason,
            number=number,
            saved=bool(number) and not now.fault,
            slack=float(slack),
            model_steps=now.model.steps % 2**32,
            state=state_of(verdict) if number else "",
            followed=bool(verdict.followed),
            distance=math.nan if verdict.distance is None else float(verdict.distance),
            revised=revised,
        )
        self._reports.publish(report)

    def on_step(self, step: Step, frame: str) -> None:
        self._shown_trip, self._shown_frame = self._history.revision.numbers[-1], frame
        for publisher, route in zip(self._routes, (step.teacher, step.before, step.after)):
            publisher.publish(encode_path(self.header(frame), route))

    # Diagnostics

    def problems(self) -> Iterator[Problem]:
        now = self._learner.snapshot
        if now.fault:
            yield ERROR, f"{now.fault}; learning goes on in memory, and is saved when the disk allows"
        if now.damage:
            yield WARN, listed(now.damage, 1)
        if self._view.site_problem:
            yield WARN, self._view.site_problem
        if (problem := self._intake.problem) and problem != NO_GRID:
            yield WARN, problem
        if self._paused:
            yield WARN, "paused"
        if self._intake.teaching and self._intake.has_goal:
            yield WARN, "Nav2 has a goal, so only a takeover is learned from"
        if self._learner.refit_status.startswith("failed"):
            yield WARN, f"the refit {self._learner.refit_status}"
        if self._learner.review_fault:
            yield WARN, f"the trips' states are out of date: {self._learner.review_fault}"
        if now.has_other_inflation:
            yield WARN, f"the model keeps {described(now.model.recipe.inflation)} until a refit or a reset"

    def summary(self) -> tuple[str, dict[str, object]]:
        now = self._learner.snapshot
        facts: dict[str, object] = {
            "teaching": self._intake.teaching,
            "layers": ", ".join(self._intake.fusion.layers),
            "kept": len(now.revision.numbers),
            "trips": now.tally(),
            "waiting": self._learner.waiting,
            "refit": self._learner.refit_status,
            "store": self._history.store.path,
        }
        facts |= {outcome: self._outcomes[outcome] for outcome in ("used", "trimmed", "rejected")}
        return "teaching" if self._intake.teaching else "ready; teach mode is off", facts


def _model_path(request: Any) -> str:
    if not request.path:
        raise MmpError("give the model file's path")
    return str(Path(request.path).expanduser().absolute())


def main() -> int:
    return run(Trainer)
