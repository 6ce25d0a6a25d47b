"""Latency of the explorer's views in Chromium, from a URL change to the painted view."""

import random
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median
from urllib.parse import urlencode

import httpx
from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks.bench import Bench, print_table
from graphstore import WordStore
from graphstore.explorer import serving

_OFFLINE_FLAGS = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
)
_ROUNDS = 10
# Both scripts end with a task after the next frame, when that frame has been painted.
_VIEW_TIMER_SCRIPT = """async (address) => {
  const main = document.querySelector("main"), start = performance.now();
  await new Promise((done) => {
    new MutationObserver((_, self) => done(self.disconnect()))
      .observe(main, { attributeFilter: ["data-address"] });
    location.hash = address;
  });
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const failure = main.querySelector("[role=alert]");
  if (failure) throw new Error(`${address}: ${failure.textContent}`);
  return performance.now() - start;
}"""
_SEARCH_TIMER_SCRIPT = """async (text) => {
  const input = document.getElementById("search"), start = performance.now();
  await new Promise((done) => {
    new MutationObserver((_, self) => done(self.disconnect()))
      .observe(document.getElementById("search-list"), { childList: true });
    input.value = text;
    input.dispatchEvent(new Event("input"));
  });
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  input.dispatchEvent(new Event("blur"));
  return performance.now() - start;
}"""


@contextmanager
def launch_chromium() -> Iterator[Browser]:
    program = shutil.which("chromium")
    if program is None:
        raise RuntimeError("There is no `chromium` on PATH. Install the package of that name.")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program, args=_OFFLINE_FLAGS) as browser,
    ):
        yield browser


def measure_views(bench: Bench, store: WordStore) -> None:
    """Time each view of a store with two or more corpora, on words not queried before."""
    start = time.perf_counter()
    with serving(store) as url, launch_chromium() as browser:
        while httpx.get(f"{url}api/store", trust_env=False, timeout=60).json()["preparing"]:
            time.sleep(0.25)
        prepared = time.perf_counter() - start
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        start = time.perf_counter()
        page.goto(url)
        page.wait_for_selector("main[data-address]")
        loaded = time.perf_counter() - start
        times = _time_views(page, store)
    rows = {
        view: {
            "first": round(samples[0]),
            "median": round(median(samples)),
            "most": round(max(samples)),
        }
        for view, samples in times.items()
    }
    print_table(f"Explorer, milliseconds in {_ROUNDS} rounds", rows)
    start_up = {"Preparing, in the background": prepared, "Loading the page": loaded}
    print_table(
        "Explorer's start", {step: {"seconds": seconds} for step, seconds in start_up.items()}
    )


def _time_views(page: Page, store: WordStore) -> dict[str, list[float]]:
    first, second, *_ = store.catalog.corpora
    common = store.vectors().words[:20_000]
    words = iter(random.Random(0).sample(common, 8 * _ROUNDS))
    times: dict[str, list[float]] = {}

    def time_view(title: str, view: str, **values: object) -> None:
        elapsed = page.evaluate(_VIEW_TIMER_SCRIPT, f"#/{view}?{urlencode(values)}")
        times.setdefault(title, []).append(elapsed)

    for index in range(_ROUNDS):
        for title, text in (
            ("Search", next(words)[:3]),
            ("Search, misspelled", f"q{next(words)}q"),
        ):
            times.setdefault(title, []).append(page.evaluate(_SEARCH_TIMER_SCRIPT, text))
        time_view("Neighbors", "neighbors", word=next(words))
        time_view(
            "Neighbors, filtered", "neighbors", word=next(words), within=first, min_count=9 + index
        )
        time_view("Graph", "graph", word=(word := next(words)))
        leaf = page.locator("aside .chip").first.inner_text()
        time_view("Graph, a word opened", "graph", word=word, open=leaf)
        time_view("Map of the space", "map")
        time_view("Map around a word", "map", word=next(words))
        time_view("Explain", "explain", first=next(words), second=next(words))
        time_view("Compare", "compare", first=first, second=second)
        time_view(
            "Compare, one word", "compare", first=first, second=second, word=common[100 + index]
        )
        time_view("Store", "store")
    return times
