#!/usr/bin/env python3
"""Whether runs' reports open in headless Chromium with no error and no request.

Each page is opened from its file: wide, at a phone's width, in dark mode, without script, and for
print. It must log nothing, ask for nothing but itself, show every picture and need no sideways
scrolling, and each column of its table must sort. Needs Debian's chromium, and PyPI's playwright.
"""

import argparse
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from playwright.sync_api import sync_playwright


@dataclass(frozen=True)
class View:
    name: str
    width: int
    dark: bool = False
    script: bool = True


VIEWS = [
    View("wide", 1200),
    View("narrow", 375),
    View("dark", 1200, dark=True),
    View("scriptless", 800, script=False),
]

BROKEN_PICTURES = """async () => {
  const urls = [...document.querySelectorAll("img, image")]
    .map((each) => each.getAttribute("src") ?? each.getAttribute("href"));
  const loads = urls.map((src) => Object.assign(new Image(), { src }).decode());
  return (await Promise.allSettled(loads)).filter((each) => each.status === "rejected").length;
}"""

CLICK_AND_READ = """(column) => {
  document.querySelectorAll(".sortable button")[column].click();
  return [...document.querySelectorAll(".sortable tbody tr")]
    .map((row) => row.cells[column].textContent.trim());
}"""


def numbers_in(cells: list[str]) -> list[float]:
    """Those of a column, or none if it holds words."""
    try:
        return [float(cell.replace(",", "").split()[0]) for cell in cells if cell != "\N{EN DASH}"]
    except (ValueError, IndexError):
        return []


def sorting_faults(page: Any) -> list[str]:
    faults = []
    headers = page.locator(".sortable thead th").count()
    if page.locator(".sortable button").count() != headers:
        return ["the table cannot be sorted"]
    for column in range(headers):
        for descending in (False, True):
            numbers = numbers_in(page.evaluate(CLICK_AND_READ, column))
            if numbers != sorted(numbers, reverse=descending):
                faults.append(f"column {column + 1} does not sort")
    return faults


def faults_in(browser: Any, file: Path, view: View, pictures: Path | None) -> list[str]:
    context = browser.new_context(
        viewport={"width": view.width, "height": 900},
        color_scheme="dark" if view.dark else "light",
        java_script_enabled=view.script,
        offline=True,
    )
    page = context.new_page()
    faults: list[str] = []
    requests: list[str] = []
    page.on("console", lambda message: faults.append(f"console: {message.text}"))
    page.on("pageerror", lambda error: faults.append(f"script: {error}"))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(file.as_uri())

    if page.evaluate("document.documentElement.scrollWidth") > view.width:
        faults.append("the page is wider than the window")
    if pictures:
        stem = pictures / file.parent.name
        page.screenshot(path=f"{stem}-{view.name}.png", full_page=True)
        if view is VIEWS[0]:
            page.pdf(path=f"{stem}.pdf", format="A4")
    if view is VIEWS[0]:
        if broken := page.evaluate(BROKEN_PICTURES):
            faults.append(f"{broken} pictures do not load")
        faults += sorting_faults(page)
    context.close()
    faults += [f"request: {url}" for url in requests[1:] if not url.startswith("data:")]
    return [f"{view.name}: {fault}" for fault in faults]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path, help="run folders")
    parser.add_argument("--pictures", type=Path, help="a folder for screenshots and a PDF of each")
    parser.add_argument("--views", nargs="+", choices=[view.name for view in VIEWS])
    arguments = parser.parse_args()
    chromium = shutil.which("chromium")
    if chromium is None:
        parser.error("chromium is not installed")
    if arguments.pictures:
        arguments.pictures.mkdir(parents=True, exist_ok=True)
    views = [view for view in VIEWS if not arguments.views or view.name in arguments.views]

    failed = False
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        for run in arguments.runs:
            file = (run / "report.html").resolve()
            faults = [
                f for view in views for f in faults_in(browser, file, view, arguments.pictures)
            ]
            print(f"{'FAIL' if faults else 'pass'}  {file.stat().st_size / 1e3:6.0f} kB  {run}")
            for fault in faults:
                print(f"      {fault}")
            failed = failed or bool(faults)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
