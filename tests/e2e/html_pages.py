"""Exports a page, and reads the parts that all its tabs share."""

import json
import re

from browser import PANEL

STATUS = f"{PANEL} [role=status]"


def export(box, profile, *options, format="html"):
    file = box.path / f"page.{format}"
    box.instprof("export", "--format", format, "-o", file, *options, profile)
    return file


def carried(file):
    """The profile that a page carries."""
    return json.loads(re.search(r'/json">(.*?)</script>', file.read_text(), re.DOTALL)[1])


def name_in(cell):
    return cell.removesuffix("distorted")


def calls_by_name(page):
    return {name_in(row[6]): int(row[4].replace(",", "")) for row in page.rows("#functions")}


def selected(page):
    name = page.text("#details h2")
    assert name_in(page.text("#functions tr[aria-current] .name")) == name
    return name


def address_with(page, part):
    page.call("page", "waitForFunction", f"location.hash.includes({json.dumps(part)})")
    return page.evaluate("location.href")


def search_svg(browser, query):
    browser.call("own", "answerPrompt", query)
    browser.click("#search")
    return browser.text("#search")
