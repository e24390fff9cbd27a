"""Runs the speed suite. Arguments that it does not know, such as -k, go to pytest."""

import argparse
import os
import sys
from pathlib import Path

import pytest

from bench.tables import write_summary


def main() -> int:
    parser = argparse.ArgumentParser("python -m bench", description=__doc__)
    parser.add_argument("--corpora", help="the folder of corpora, or set GPU_TOPICS_CORPORA")
    parser.add_argument("--json", type=Path, default=Path("bench/results/speed.json"))
    arguments, rest = parser.parse_known_args()
    if arguments.corpora:
        os.environ["GPU_TOPICS_CORPORA"] = arguments.corpora
    arguments.json.parent.mkdir(parents=True, exist_ok=True)
    options = [f"--benchmark-json={arguments.json}", "--benchmark-quiet", "-q"]
    status = pytest.main([str(Path(__file__).parent), *options, *rest])
    if arguments.json.exists() and arguments.json.stat().st_size:
        write_summary(arguments.json)
    return status


if __name__ == "__main__":
    sys.exit(main())
