"""A short run of each target, from its seeds and with a fixed random seed."""

import os
import subprocess
import tempfile
from pathlib import Path

import pytest

from fuzzing import BUILD, FUZZER, SEEDS, fuzz

# These start no server for each input.
QUICK = ("client", "frame", "control", "values", "record", "static", "scanners", "dtls")
# Operands that the fuzzer would learn from comparisons include addresses, which differ each time.
REPEATABLE = ("-seed=1", "-use_cmp=0", "-use_memmem=0")


@pytest.mark.parametrize("target", SEEDS)
def test_no_input_breaks(target: str) -> None:
    runs = 10000 if target in QUICK else 150
    with tempfile.TemporaryDirectory() as corpus:
        outcome = fuzz(target, Path(corpus), BUILD / "suite" / target, *REPEATABLE,
                       f"-runs={runs}")
    if not outcome.passed:
        pytest.fail(outcome.report, pytrace=False)
    assert outcome.runs >= runs


def test_every_target_has_seeds() -> None:
    refusal = subprocess.run([FUZZER], env=os.environ | {"FUZZ_TARGET": ""}, capture_output=True,
                             text=True)
    assert set(refusal.stderr.partition("one of:")[2].split()) == SEEDS.keys()
