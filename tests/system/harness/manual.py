"""The manual's examples, so that tests run the very text that users copy."""

import re

from . import build


def example_in(page: str, language: str) -> str:
    [example] = re.findall(rf"```{language}\n(.*?)```", (build.ROOT / "docs" / page).read_text(),
                           re.DOTALL)
    return str(example)
