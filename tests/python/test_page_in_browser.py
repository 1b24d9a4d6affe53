"""The pages as Chromium shows them."""

import itertools
import shutil

import modelkeep
import numpy as np
import pytest

HOSTILE = '"\'><img src=x onerror="document.title=1"><script>document.title=1</script></pre></svg>&amp;{}$x$'
RECTANGLES = "all => all.map(one => one.getBoundingClientRect()).map(r => [r.left, r.top, r.right, r.bottom])"


@pytest.fixture(scope="module")
def browser():
    driver = pytest.importorskip("playwright.sync_api")
    program = shutil.which("chromium") or pytest.skip("needs chromium on the PATH")
    with driver.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, timeout=0)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page from a file, and fails the test if it asks for anything else or breaks its own policy."""
    tab = browser.new_page(viewport={"width": 1100, "height": 800})
    tab.set_default_timeout(300_000)
    path, events = tmp_path / "page.html", []
    tab.on("request", lambda request: request.url == path.as_uri() or events.append(request.url))
    tab.on("console", lambda message: events.append(message.text))

    def open_page(text):
        path.write_text(text, "utf-8")
        tab.goto(path.as_uri())
        return tab

    open_page.events = events
    yield open_page
    tab.close()
    assert events == []


def hostile_models():
    names = np.array([HOSTILE, "plain"])
    book = {"categories": names, "codes": np.arange(2.0), "width": 2}
    tree = {
        "feature_count": 2,
        "roots": np.zeros(1, "i4"),
        "feature": np.array([0, -1, -1], "i4"),
        "threshold": np.full(3, 0.5),
        "left": np.array([1, -1, -1], "i4"),
        "right": np.array([2, -1, -1], "i4"),
        "leaf_values": np.eye(2),
        "classes": names,
    }
    for kind, fields in [
        ("tree_classifier", tree),
        ("linear_classifier", {"coefficients": np.eye(2), "classes": names}),
    ]:
        steps = [
            {"kind": "one_hot_encoder", "fields": {"columns": [book], "training": {"estimator": HOSTILE}}},
            {"kind": kind, "fields": fields, "name": HOSTILE},
        ]
        yield modelkeep.Model(
            "pipeline", {"steps": steps, "inputs": names[:1], "training": {"producer": HOSTILE}}
        )
    yield {HOSTILE: np.array([np.nan, 1])}
    yield {f"{HOSTILE}{i}": np.ones(1) for i in range(1001)}


def assert_is_text(tab):
    assert tab.locator("img, script, [onerror]").count() == 0
    assert HOSTILE in tab.locator("body").text_content()


def test_text_from_a_file_stays_text(show, tmp_path):
    path = tmp_path / '<b onerror="x">.safetensors'
    for model in hostile_models():
        modelkeep.save(
            model, path, notes={HOSTILE: f"{HOSTILE}\n\x1b\u202e\udcff", "list": [{HOSTILE: HOSTILE}]}
        )
        tab = show(modelkeep.inspect(path, html=True))
        assert_is_text(tab)
        assert tab.title() == str(path)
        assert r"\x1b\xe2\x80\xae\xff" in tab.locator("body").text_content()
        assert_is_text(show("<meta charset=utf-8>" + modelkeep.load(path)._repr_html_()))


def test_the_policy_would_stop_a_script_that_got_in(show, root):
    page = modelkeep.inspect(root / "examples/data/churn.ubj", html=True)
    tab = show(page.replace("<h1>", "<script>document.title = 'ran'</script><h1>"))
    assert tab.title() != "ran"
    assert "Content Security Policy" in show.events.pop()


@pytest.mark.parametrize(
    "name",
    [
        "pipeline",
        "combination-calibrated",
        "graph-towers",
        "network-block",
        "esn-parallel",
        "isolation_forest",
    ],
)
def test_boxes_lie_within_their_diagram_and_never_overlap(show, fixtures, name):
    tab = show(modelkeep.inspect(fixtures / f"portable/v1/{name}.safetensors", html=True))
    diagrams = tab.locator(".diagram").all()
    assert diagrams
    for diagram in diagrams:
        [(left, top, right, bottom)] = diagram.evaluate_all(RECTANGLES)
        boxes = diagram.locator(".box").evaluate_all(RECTANGLES)
        assert all(left <= a < c <= right and top <= b < d <= bottom for a, b, c, d in boxes)
        for one, other in itertools.combinations(boxes, 2):
            assert one[2] <= other[0] or other[2] <= one[0] or one[3] <= other[1] or other[3] <= one[1]
    assert tab.evaluate("document.documentElement.scrollWidth") == 1100


def test_the_page_follows_a_dark_screen_and_fits_a_narrow_one(show, root):
    tab = show(modelkeep.inspect(root / "examples/data/churn.ubj", html=True))
    colours = set()
    for scheme in ("light", "dark"):
        tab.emulate_media(color_scheme=scheme)
        colours.add(tab.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(colours) == 2
    tab.set_viewport_size({"width": 380, "height": 700})
    assert tab.evaluate("document.documentElement.scrollWidth") == 380


def test_a_hundred_thousand_tensors_make_a_small_document(show, tmp_path):
    values = np.arange(8, dtype="f4")
    modelkeep.save({f"layers.{i}.weight": values for i in range(100_000)}, tmp_path / "many.safetensors")
    page = modelkeep.inspect(tmp_path / "many.safetensors", html=True)
    assert len(page.encode()) < 16 << 20
    tab = show(page)
    assert tab.locator("*").count() < 2000
    last = tab.locator("details").last
    last.locator("summary").click()
    assert "layers.99999.weight  f32 [8]  min 0, max 7, mean 3.5, 0 non-finite  |█" in last.inner_text()


def centre(tab, selector):
    [(left, top, right, bottom)] = tab.locator(selector).evaluate_all(RECTANGLES)
    return pytest.approx(((left + right) / 2, (top + bottom) / 2), abs=0.5)


def test_checkpoints_are_marked_best_latest_and_damaged(show, command, tmp_path):
    folder = tmp_path / "<img>"
    with modelkeep.Checkpoints(folder, keep_last=9) as checkpoints:
        for step, metric in enumerate([0.9, 0.3, None, 0.5, 0.1]):
            checkpoints.save({"w": np.ones(4)}, step, metric)
    lowest = sorted(folder.glob("checkpoint-*"))[-1]
    lowest.write_bytes(lowest.read_bytes()[:-1] + b"x")
    for options, best in [((), 1), (("--best", "highest"), 0)]:
        tab = show(command("checkpoints", folder, "--html", *options).stdout)
        dots = [centre(tab, f".dot >> nth={step}").expected for step in range(4)]
        assert dots[best] == centre(tab, "g.best circle")
        assert dots[3] == centre(tab, "g.latest circle")
        assert dots[0][1] < dots[3][1] < dots[1][1] < centre(tab, "g.damaged").expected[1] < dots[2][1]
        assert tab.locator("img").count() == 0


@pytest.mark.parametrize(
    "metrics", [[], [None], [2.0], [-1.7e308, 1.7e308], [5e-324, 0.0], [np.nan, np.inf, 1.0]], ids=str
)
def test_any_metrics_can_be_plotted(show, command, tmp_path, metrics):
    with modelkeep.Checkpoints(tmp_path / "run") as checkpoints:
        for step, metric in enumerate(metrics):
            checkpoints.save({}, 2**64 - 3 + step, metric)
    # Chromium reports any coordinate that is no number.
    assert show(command("checkpoints", tmp_path / "run", "--html").stdout).locator(".dot").count() == len(
        metrics
    )
