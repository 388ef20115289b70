"""`yodelctl doctor` on a namespace or a guest."""

import json
from collections.abc import Sequence
from typing import Any

from .build import program
from .host import Argument, Host


class Doctor:
    """`yodelctl` is a command that ends in that program, for another user or another copy."""

    def __init__(self, host: Host, name: str, yodelctl: Sequence[Argument] = ()) -> None:
        self._host = host
        self._command = [*(yodelctl or [program("yodelctl")]), "doctor", name]

    def text(self) -> str:
        return self._host.run(*self._command).stdout

    def report(self) -> dict[str, Any]:
        return dict(json.loads(self._host.run(*self._command, "--json").stdout))

    def checks(self) -> dict[str, dict[str, Any]]:
        return {check["name"]: check for check in self.report()["checks"]}

    def runs(self, mode: str) -> bool | None:
        verdict: bool | None = self.report()["modes"][mode]["runs"]
        return verdict

    def cure(self, *names: str, result: str = "failed") -> None:
        """Each check has that result until its command has been run, and then passes."""
        before = self.checks()
        for name in names:
            assert before[name]["result"] == result, before[name]
            self._host.run("sh", "-c", before[name]["command"])
        after = self.checks()
        for name in names:
            assert after[name]["result"] == "ok", after[name]
