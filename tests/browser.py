"""Headless Chromium, used as a reader would use it. Any error, console message, dialog or request
for another resource fails the step that caused it."""

from __future__ import annotations

import contextlib
import json
import shutil
import subprocess
from pathlib import Path
from typing import Any, Iterator

DRIVER = Path(__file__).with_name("browser_driver.mjs")
# Of the flame graphs and the timeline.
ROW_HEIGHT = 20


class Browser:
    def __init__(self, driver: subprocess.Popen[str]) -> None:
        self.driver = driver

    def call(self, target: str, method: str, *parameters: Any) -> Any:
        """A Playwright method of `page`, `keyboard`, `mouse`, or else the selector's locator."""
        assert self.driver.stdin and self.driver.stdout
        request = {"target": target, "method": method, "parameters": parameters}
        print(json.dumps(request), file=self.driver.stdin, flush=True)
        answer = json.loads(self.driver.stdout.readline())
        assert not answer["faults"], answer["faults"]
        return answer["result"]

    def act(self, target: str, method: str, *parameters: Any) -> float:
        """call(), then wait for the drawing. Returns the milliseconds since the page opened."""
        self.call(target, method, *parameters)
        return float(self.call("own", "drawn"))

    def open(self, file: Path) -> float:
        return self.act("page", "goto", file.as_uri())

    def click(self, selector: str) -> None:
        self.act(selector, "click")

    def press(self, *keys: str) -> None:
        for key in keys:
            self.act("keyboard", "press", key)

    def text(self, selector: str) -> str:
        return str(self.call(selector, "textContent"))

    def texts(self, selector: str) -> list[str]:
        return list(self.call(selector, "allTextContents"))

    def evaluate(self, expression: str) -> Any:
        return self.call("page", "evaluate", expression)

    def rows(self, table: str) -> list[list[str]]:
        """The cells of a table's body."""
        selector = json.dumps(f"{table} tbody tr")
        return list(self.evaluate(f"""[...document.querySelectorAll({selector})]
            .map((row) => [...row.cells].map((cell) => cell.textContent))"""))

    def point_at(self, row: int, across: float, method: str = "click") -> None:
        """Use the mouse on the canvas in view, at a fraction of its width."""
        box = self.call("canvas:visible", "boundingBox")
        x, y = box["x"] + across * box["width"], box["y"] + (row + 0.5) * ROW_HEIGHT
        self.act("mouse", method, x, y)


@contextlib.contextmanager
def start_browser() -> Iterator[Browser]:
    command = ["node", str(DRIVER), str(shutil.which("chromium"))]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          encoding="utf-8") as driver:
        yield Browser(driver)
