"""Fixtures of the end-to-end tests; support.py has what they offer."""

from __future__ import annotations

from pathlib import Path
from typing import Iterator

import pytest

pytest.register_assert_rewrite("attach_sessions", "builds", "html_pages", "known_answers",
                               "support")

from browser import ENGINES, Browser, start_browser  # noqa: E402
from support import BUILD, ROOT, Box  # noqa: E402

# Sanitizers watch only the export, which one browser is enough to check. The groups keep each
# browser, and the profiles that these tests share, to one worker.
BROWSERS = ["chromium"] if "sanitized" in BUILD.parts else list(ENGINES)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--all", action="store_true", help="also run the tests marked slow")


def is_slow(item: pytest.Item) -> bool:
    callspec = getattr(item, "callspec", None)
    if callspec and callspec.params.get("browser") == "firefox-esr":
        return True
    return item.get_closest_marker("slow") is not None


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if not config.getoption("--all"):
        config.hook.pytest_deselected(items=list(filter(is_slow, items)))
        items[:] = [item for item in items if not is_slow(item)]


@pytest.fixture
def box(tmp_path: Path) -> Box:
    return Box(tmp_path)


@pytest.fixture(scope="module")
def module_box(tmp_path_factory: pytest.TempPathFactory) -> Box:
    """For programs and profiles that a file's tests share."""
    return Box(tmp_path_factory.mktemp("module"))


@pytest.fixture(scope="session")
def refuse_perf(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A launcher that runs its arguments as Docker would, with perf_event_open() refused."""
    box = Box(tmp_path_factory.mktemp("launcher"))
    box.run("gcc", ROOT / "tests/programs/refuse_perf.c", "-o", "refuse_perf")
    return box.path / "refuse_perf"


@pytest.fixture(params=["gcc", "clang"])
def compiler(request: pytest.FixtureRequest) -> str:
    return str(request.param)


@pytest.fixture(params=["direct", "record"])
def launcher(request: pytest.FixtureRequest) -> str:
    """The name of a method of Box: `getattr(box, launcher)(program)`."""
    return str(request.param)


@pytest.fixture(scope="session", params=[pytest.param(name, marks=pytest.mark.xdist_group(name))
                                         for name in BROWSERS])
def browser(request: pytest.FixtureRequest) -> Iterator[Browser]:
    with start_browser(request.param) as browser:
        yield browser
