import pytest

from hf_ted.analysis.reasons import SIGNALS
from tests.analysis.fakes import WordEmotion, WordEnding, analyze, install
from tests.analysis.topics.subjects import install_embedder


@pytest.fixture(scope="package", params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    from tests.analysis.report import browser

    downloads = tmp_path_factory.mktemp("downloads")
    with getattr(browser, f"start_{request.param}")(downloads) as driver:
        yield browser.Page(driver, downloads)


@pytest.fixture
def opened(browser, tmp_path, monkeypatch):
    """Opens the report of some conversations, made in `folder`. Any error in the page fails the test."""

    def open_report(conversations, *flags, width=1280, support=True, folder="", topics=False, **models):
        if support:
            fakes = {"emotion": WordEmotion(signals=tuple(SIGNALS)), "quality": WordEnding(), "starter": "support"}
            flags, models = (*flags, "--quality-model", "endings"), fakes | models
        install(monkeypatch, **models)
        if topics:
            install_embedder(monkeypatch)
        (tmp_path / folder).mkdir(exist_ok=True)
        assert analyze(tmp_path / folder, conversations, *map(str, flags)) == 0
        browser.open(tmp_path / folder / "out" / "report.html", width)
        return browser

    browser.problems.clear()
    yield open_report
    assert browser.run("return performance.getEntriesByType('resource').length") == 0
    browser.forget()
    assert browser.problems == []
