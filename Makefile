# Each target first sets up what it needs under .env/: see scripts/environment.py.
RUN := python3 scripts/environment.py

.PHONY: demo test test-nav2 clean

demo:
	@$(RUN) python -m mmp_planner_ros.demo $(if $(SCENE),"$(SCENE)")

test:
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) mypy
	$(RUN) python -m pytest

test-nav2:
	@ros2 pkg prefix nav2_planner >/dev/null 2>&1 || { echo "make test-nav2 needs a sourced ROS 2 with Nav2" >&2; exit 1; }
	$(RUN) python -m pytest test/nav2

clean:
	rm -rf .env
