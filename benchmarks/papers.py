"""The experiments of both papers, on generated data: `python benchmarks/papers.py [--figures FOLDER]`.

It needs `pip install scikit-learn clarabel`.
"""

from __future__ import annotations

import argparse
from pathlib import Path

import papers_convergence
import papers_gridworld
import papers_imagery

EXPERIMENTS = {
    "two-teachers": papers_imagery.two_teachers,
    "baselines": papers_imagery.baselines,
    "step-rules": papers_convergence.step_rules,
    "online-regret": papers_convergence.online_regret,
    "apprenticeship": papers_gridworld.apprenticeship,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--figures", type=Path, default=Path("build/figures"), help="default: %(default)s")
    parser.add_argument("--only", choices=EXPERIMENTS, action="append", help="may be repeated")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    arguments.figures.mkdir(parents=True, exist_ok=True)
    for name in arguments.only or EXPERIMENTS:
        print(f"\n## {name}\n", flush=True)
        figure = EXPERIMENTS[name](arguments.seed)
        path = arguments.figures / f"{name}.{'jpg' if name == 'two-teachers' else 'png'}"
        figure.savefig(path, dpi=100)
        print(f"\nFigure: {path}")


if __name__ == "__main__":
    main()
