# Each target first sets up what it needs under .env/: see scripts/environment.py.
RUN := python3 scripts/environment.py
PYTHON_3_10 := python3.10

.PHONY: demo test test-oldest test-nav2 clean

demo:
	@$(RUN) python -m mmp_planner_ros.demo $(if $(SCENE),"$(SCENE)")

test:
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) mypy
	$(RUN) python -m pytest

test-oldest:
	MMP_OLDEST=1 $(PYTHON_3_10) scripts/environment.py python -m pytest --ignore test/planning/test_sanitizers.py

test-nav2:
	@ros2 pkg prefix nav2_planner >/dev/null 2>&1 || { echo "make test-nav2 needs a sourced ROS 2 with Nav2" >&2; exit 1; }
	$(RUN) python -m pytest test/nav2

clean:
	rm -rf .env
