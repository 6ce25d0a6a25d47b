"""The page in a real Chromium."""

import re
from itertools import combinations
from urllib.parse import parse_qs, urlencode

import pytest
from playwright.sync_api import expect

from benchmarks.explorer import launch_chromium
from graphstore.evidence.semantic_shift import compare_sources
from graphstore.explorer import serving
from lexistack.cli.messages import translate_message

expect.set_options(timeout=30_000)

CYTOSCAPE = "document.querySelector('#graph > div')._cyreg.cy"
# Records the bounding box of each label in the map's latest frame.
RECORD_LABELS_SCRIPT = """() => {
  const pen = document.getElementById("map").getContext("2d");
  const { fillText, setTransform } = CanvasRenderingContext2D.prototype;
  pen.setTransform = (...values) => { window.labels = {}; setTransform.apply(pen, values); };
  pen.fillText = (text, x, y) => {
    labels[text] = { x, y, width: pen.measureText(text).width, height: 13 };
    fillText.call(pen, text, x, y);
  };
}"""


@pytest.fixture(scope="module")
def tab(url):
    with launch_chromium() as browser:
        page = browser.new_page(reduced_motion="reduce")
        page.goto(url)
        yield page


@pytest.fixture
def page(tab, url):
    """Fail the test on a page error, a policy violation or a request to another origin."""
    errors = []
    listeners = {
        "pageerror": lambda error: errors.append(error),
        "console": lambda line: "Failed to load" in line.text or errors.append(line.text),
        "request": lambda request: (
            request.url.startswith(get_origin()) or errors.append(request.url)
        ),
    }

    def get_origin():
        return tab.url.partition("#")[0]

    for event, listener in listeners.items():
        tab.on(event, listener)
    tab.set_viewport_size({"width": 1100, "height": 700})
    yield tab
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert not errors


def wait_for_render(page):
    page.wait_for_function("() => document.querySelector('main').dataset.address === location.hash")


def open_view(page, view, **params):
    page.evaluate("address => location.hash = address", f"#/{view}?{urlencode(params, doseq=True)}")
    wait_for_render(page)


def read_url_params(page):
    wait_for_render(page)
    return parse_qs(page.evaluate("location.hash").partition("?")[2])


def read_listed_words(page):
    wait_for_render(page)
    return page.locator("table a.word").all_text_contents()


def read_node_boxes(page):
    wait_for_render(page)
    boxes = page.evaluate(
        f"{CYTOSCAPE}.nodes().map(n => [n.data('word'), {{...n.renderedPosition(), "
        "width: n.renderedWidth(), height: n.renderedHeight()}])"
    )
    return dict(boxes)


def find_overlaps(boxes):
    return [
        (first, second)
        for (first, a), (second, b) in combinations(boxes.items(), 2)
        if abs(a["x"] - b["x"]) < (a["width"] + b["width"]) / 2
        and abs(a["y"] - b["y"]) < (a["height"] + b["height"]) / 2
    ]


def test_keyboard_search_and_filters_support_history_navigation(page, sample_store):
    page.reload()
    expect(page.get_by_role("row", name="thesaurus")).to_contain_text("dictionary")
    page.keyboard.press("/")
    page.keyboard.type("CR")
    expect(page.get_by_role("listbox").get_by_role("option")).to_have_text([re.compile("^crow")])
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    unfiltered = [neighbor.word for neighbor in sample_store.neighbors("crow", 15)]
    assert read_listed_words(page) == unfiltered
    assert "dove" in unfiltered
    page.get_by_label("No antonyms").press("Space")
    assert read_listed_words(page)[:14] == [word for word in unfiltered if word != "dove"]
    expect(page.get_by_label("No antonyms")).to_be_focused()
    page.get_by_label("Found in").select_option("shed")
    assert "lark" not in (filtered := read_listed_words(page))
    page.go_back()
    page.go_back()
    assert read_listed_words(page) == unfiltered
    expect(page.get_by_label("No antonyms")).not_to_be_checked()
    page.go_forward()
    page.go_forward()
    page.reload()
    assert read_listed_words(page) == filtered


def test_space_and_word_persist_across_views(page, sample_store):
    open_view(page, "neighbors", word="fig")
    page.locator("#space").select_option("shed-only")
    assert read_listed_words(page) == [
        neighbor.word for neighbor in sample_store.neighbors("fig", 15, space="shed-only")
    ]
    page.get_by_role("link", name="Explain").click()
    assert read_url_params(page) == {"first": ["fig"], "space": ["shed-only"]}
    page.get_by_role("combobox", name="Second word").fill("plum")
    page.keyboard.press("Enter")
    cosine = sample_store.similarity("fig", "plum", space="shed-only")
    expect(page.locator("hgroup")).to_contain_text(f"{cosine:.3f}")


def test_graph_click_expands_node_and_back_collapses_it(page):
    open_view(page, "graph", word="crow")
    before = read_node_boxes(page)
    types = set(page.evaluate(f"{CYTOSCAPE}.edges(':visible').map(edge => edge.data('type'))"))
    assert types == {"CO_OCCURS", "SYNONYM", "ANTONYM", "RELATED", "BROADER", "INFERRED"}
    page.locator("#graph").click(position={axis: before["fig"][axis] for axis in "xy"})
    after = read_node_boxes(page)
    assert read_url_params(page)["open"] == ["fig"]
    assert len(after) > len(before)
    assert not find_overlaps(after)
    page.go_back()
    assert read_node_boxes(page).keys() == before.keys()
    page.get_by_label("INFERRED").uncheck()
    assert read_node_boxes(page).keys() == before.keys() - {"fig"}


def test_graph_supports_keyboard_navigation(page):
    open_view(page, "graph", word="hammer")
    before = read_node_boxes(page)
    page.locator("#k").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowRight")
    word = page.locator("aside h2").text_content()
    assert before[word]["x"] > before["hammer"]["x"]
    expect(page.locator("#announcer")).to_contain_text(f"{word}, closed")
    page.keyboard.press("Enter")
    assert read_url_params(page)["open"] == [word]
    expect(page.locator("#announcer")).to_contain_text(f"{word}, open")
    page.keyboard.press("Enter")
    assert "open" not in read_url_params(page)
    width = read_node_boxes(page)["hammer"]["width"]
    page.keyboard.press("+")
    assert read_node_boxes(page)["hammer"]["width"] > width


def test_map_pans_zooms_and_selects_without_label_overlap(page):
    open_view(page, "map")
    page.evaluate(RECORD_LABELS_SCRIPT)

    def read_labels(*keys):
        for key in keys:
            page.locator("#map").press(key)
        script = "new Promise(done => requestAnimationFrame(() => done(Object.entries(labels))))"
        return dict(page.evaluate(script))

    fitted = read_labels("0")
    zoomed_out = read_labels("-", "-", "-", "-")
    assert 1 < len(zoomed_out) < len(fitted)
    assert not find_overlaps(fitted)
    assert not find_overlaps(zoomed_out)
    word = next(iter(zoomed_out))
    assert read_labels("ArrowLeft")[word]["x"] > zoomed_out[word]["x"]
    assert read_labels("0") == fitted
    frame = page.locator("#map").bounding_box()
    center = (frame["x"] + frame["width"] / 2, frame["y"] + frame["height"] / 2)
    page.mouse.move(*center)
    page.mouse.down()
    page.mouse.move(center[0], center[1] + 20)
    page.mouse.up()
    box = read_labels()[word]
    assert box["y"] == pytest.approx(fitted[word]["y"] + 20)
    page.mouse.click(center[0] + box["x"], center[1] + box["y"])
    page.get_by_role("link", name="Map around it").click()
    assert read_url_params(page) == {"word": [word]}


def test_explain_and_compare_views_show_evidence(page, api, sample_store):
    open_view(page, "explain", first="corbie", second="swan")
    expect(page.locator(".path .word")).to_have_text(["corbie", "crow", "bird", "swan"])
    open_view(page, "explain", first="crow", second="owl")
    explanation = api.get("explain?first=crow&second=owl").json()
    assert explanation["shared"]
    expect(page.locator(".shared .word")).to_have_text(
        [context["word"] for context in explanation["shared"]]
    )
    page.get_by_text("The Cypher behind this view").click()
    expect(page.locator(".recipe")).to_contain_text('first: "crow"')
    page.get_by_role("button", name="Python").click()
    expect(page.locator(".recipe pre")).to_have_text(explanation["recipe"]["python"])
    open_view(page, "compare", min_confidence=0)
    shifts = compare_sources(sample_store, "field", "shed", min_confidence=0).shifts
    assert shifts
    expect(page.locator(".shifts .word")).to_have_text([shift.word for shift in shifts])
    page.get_by_role("combobox", name="Check one word").fill("kite")
    page.keyboard.press("Enter")
    (kite,) = compare_sources(sample_store, "field", "shed", words=["kite"]).shifts
    expect(page.locator(".shifts .first .chip")).to_have_text(kite.first_neighbors)
    expect(page.locator(".shifts .second .chip")).to_have_text(kite.second_neighbors)
    page.get_by_label("Swap the sources").click()
    expect(page.get_by_role("heading")).to_have_text("shed against field")


def test_markup_in_words_is_rendered_as_text(page, markup_words):
    def is_markup_escaped():
        markup = "main img, main script, #search-container img, b:text-is('bold')"
        return not page.locator(markup).count()

    open_view(page, "neighbors", word="canoe", k=100)
    assert set(markup_words) <= set(read_listed_words(page))
    for word in markup_words[:5]:
        page.locator("table").get_by_role("link", name=word, exact=True).click()
        wait_for_render(page)
        assert page.locator("h1").text_content() == word
        assert is_markup_escaped()
    markup = markup_words[0]
    for view in ("graph", "map", "explain"):
        pair = {"first": markup, "second": markup_words[1]}
        open_view(page, view, **pair if view == "explain" else {"word": markup})
        assert markup in page.locator("h1").text_content()
        assert is_markup_escaped()
    open_view(page, "graph", word=markup_words[3], open=markup_words, k=20)
    assert set(markup_words) <= set(read_node_boxes(page))
    open_view(page, "neighbors", word=f"{markup}x")
    page.locator("#search").fill("<")
    expect(page.get_by_role("listbox")).to_contain_text(markup)
    expect(page.get_by_role("alert")).to_contain_text(f"{markup}x")
    assert is_markup_escaped()
    page.keyboard.press("Escape")


@pytest.mark.parametrize(
    ("view", "values", "parameter", "nearest"),
    [
        ("neighbors", {"word": "crwo"}, "word", "crow"),
        ("neighbors", {"word": "fig", "space": "shed-onyl"}, "space", "shed-only"),
        ("graph", {"word": "crow", "open": "hamer"}, "open", "hammer"),
        ("compare", {"first": "feild", "second": "shed"}, "first", "field"),
    ],
)
def test_unknown_name_links_to_suggestion(page, view, values, parameter, nearest):
    open_view(page, view, **values)
    page.get_by_role("alert").get_by_role("link", name=nearest, exact=True).click()
    assert read_url_params(page) == {
        name: [value] for name, value in (values | {parameter: nearest}).items()
    }
    assert not page.get_by_role("alert").count()


def test_slow_response_shows_notice_and_never_replaces_later_view(page):
    pending_routes = []
    page.route("**/api/compare*", lambda route: pending_routes.append(route))
    page.evaluate("location.hash = '#/compare?k=7'")
    expect(page.locator("#loading-status")).to_contain_text("Comparing")
    open_view(page, "neighbors", word="owl")
    page.unroute_all()
    open_view(page, "neighbors", word="owl", k=3)
    assert page.locator("h1").text_content() == "owl"
    expect(page.locator("#loading-status")).to_be_empty()


def test_views_fit_narrow_viewport(page, markup_words):
    page.set_viewport_size({"width": 360, "height": 700})
    values = {"word": markup_words[0], "first": markup_words[0], "second": markup_words[1]}
    for view in ("store", "neighbors", "graph", "map", "explain", "compare"):
        open_view(page, view, **{} if view == "compare" else values)
        assert not page.get_by_role("alert").count()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, view


def test_empty_store_and_stopped_server_show_instructions(tab, other):
    with tab.context.browser.new_page() as page:
        with serving(other, format_message=translate_message) as url:
            page.goto(url)
            for view in ("store", "neighbors", "graph", "map", "explain", "compare"):
                open_view(page, view)
                assert "lexistack stack" in page.locator("main").text_content()
        open_view(page, "store")
        expect(page.get_by_role("alert")).to_contain_text("does not answer")
