"""The pages in a real browser, opened from disk with the network off."""

import shutil

import pandas as pd
import pytest
from fabricated import AWKWARD, fabricate, fabricate_sweep

from forecaster.compare.command import summarise_sweep
from forecaster.report.page import write_report

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="chromium is not on PATH")


@pytest.fixture(scope="module")
def browser():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


@pytest.fixture
def page(browser):
    page, problems = browser.new_page(offline=True, timezone_id="America/Lima"), []
    page.on("pageerror", problems.append)
    page.on("requestfailed", problems.append)
    page.on("console", lambda message: problems.append(message.text) if message.type == "error" else None)
    yield page
    page.close()
    assert problems == []


def open_report(page, run):
    write_report(run)
    page.goto((run.path / "report.html").as_uri())
    page.wait_for_selector("#time:not(:empty)")


def test_choosing_reading_and_zooming(page, tmp_path):
    start = pd.Timestamp("2024-03-01", tz="Asia/Shanghai")
    run = fabricate(tmp_path / "run", targets=AWKWARD, series=AWKWARD[::-1], source="<i>.csv", start=start)
    open_report(page, run)
    assert page.locator("#target option").all_text_contents() == AWKWARD
    assert set(AWKWARD) <= set(page.locator("td").all_text_contents())
    assert page.locator("b, .context i").count() == 0 and page.locator("script").count() == 2
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 1000)")

    for name, index in (("series", 2), ("target", 3), ("step", 1)):
        page.select_option(f"#{name}", index=index)
    page.hover("#chart")
    time = pd.Timestamp(page.text_content("#time"), tz=start.tz)
    rows = run.predictions().set_index(["series", "target", "step", "time"])
    row = rows.loc[AWKWARD[-3], AWKWARD[3], 2, time]
    shown = [
        page.text_content("#actual"),
        page.text_content("#forecast"),
        *page.text_content("#interval").split(" to "),
    ]
    expected = row[["actual", "forecast", "lower", "upper"]].tolist()
    assert [float(text.replace(",", "")) for text in shown] == pytest.approx(expected, abs=0.002)

    box = page.locator("#chart").bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"] + 0.75 * box["width"], box["y"] + 50)
    page.mouse.up()
    page.mouse.move(0, 0)
    first, last = map(pd.Timestamp, page.text_content("#time").split(" to "))
    assert 45 < (last - first) / pd.Timedelta("1h") < 60
    page.click("#reset")
    assert page.text_content("#time") == "2024-03-01 02:00 to 2024-03-09 09:00"


def test_row_numbers_as_times(page, tmp_path):
    open_report(page, fabricate(tmp_path / "run", horizon=1, windows=40, start=100, trials=1, attention=False))
    assert page.text_content("#time") == "101 to 140"
    for _ in range(6):
        page.click("#zoom-in")
    assert page.text_content("#time") == "118 to 123"
    assert not page.is_visible("#series")


def test_a_comparison_links_to_its_runs_after_being_moved(page, tmp_path):
    runs = fabricate_sweep(tmp_path / "sweep", [{"model": name, "targets": ["</script>"]} for name in AWKWARD[:3]])
    (runs[1].path / "report.html").write_text("<title>second</title>")
    summarise_sweep(tmp_path / "sweep", quiet=True)
    page.goto(((tmp_path / "sweep").rename(tmp_path / "moved #1") / "comparison.html").as_uri())
    assert set(AWKWARD[:3]) <= set(page.locator("td").all_text_contents()) and page.locator("b, script").count() == 0
    page.get_by_role("link", name="1", exact=True).click()
    page.wait_for_url("**/1/report.html")
    assert page.title() == "second"
