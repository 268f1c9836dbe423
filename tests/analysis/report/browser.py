"""A page in Chromium or Firefox, used as a person uses it: by mouse, finger and keyboard."""

import json
import os
import shutil

import pytest

webdriver = pytest.importorskip("selenium.webdriver")
from selenium.common import TimeoutException  # noqa: E402
from selenium.webdriver.common.actions.action_builder import ActionBuilder  # noqa: E402
from selenium.webdriver.common.actions.pointer_input import PointerInput  # noqa: E402
from selenium.webdriver.support.select import Select  # noqa: E402
from selenium.webdriver.support.wait import WebDriverWait  # noqa: E402

Keys = webdriver.Keys
PHONE, DESKTOP, HEIGHT = 360, 1280, 800
# Whether the middle of an element's top, or of all of it if it is short, is what the eye meets there.
IS_IN_VIEW = """
const [box] = arguments[0].getClientRects();
const met = document.elementFromPoint(box.left + Math.min(box.width, 20) / 2, box.top + Math.min(box.height, 30) / 2);
return arguments[0].contains(met);
"""
# A control that moves away under the finger is not hit.
WATCH_FOR_CLICK = """
const target = arguments[0];
window.wasHit = null;
window.addEventListener("click", (click) => window.wasHit = target.contains(click.target), {capture: true, once: true});
"""


def program(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"needs {names[0]} on PATH")


def start_chromium(downloads):
    options = webdriver.ChromeOptions()
    options.binary_location, options.enable_bidi = program("chromium", "chromium-browser", "google-chrome"), True
    for flag in ("headless", "disable-gpu", "disable-quic", "disable-background-networking", "hide-scrollbars"):
        options.add_argument(f"--{flag}")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    return webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver")))


def start_firefox(downloads):
    options = webdriver.FirefoxOptions()
    options.binary_location, options.enable_bidi = program("firefox", "firefox-esr"), True
    options.add_argument("-headless")
    options.set_preference("dom.ipc.processPrelaunch.enabled", False)
    options.set_preference("dom.w3c_touch_events.enabled", 1)
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(downloads))
    options.set_preference("browser.download.alwaysOpenPanel", False)
    return webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver")))


class Page:
    """An element is named by a selector and, where several match, by words that it holds or by its place."""

    def __init__(self, driver, downloads):
        self.driver, self.downloads, self.problems, self.width = driver, downloads, [], None
        self.run = driver.execute_script
        driver.script.add_javascript_error_handler(self.problems.append)
        driver.script.add_console_message_handler(self.problems.append)

    def open(self, path, width=DESKTOP):
        self.driver.get("about:blank")
        self.resize(width)
        self.driver.get(path.as_uri())

    def resize(self, width):
        if width != self.width:
            self.width, size = width, {"width": width, "height": HEIGHT}
            self.driver.browsing_context.set_viewport(context=self.driver.current_window_handle, viewport=size)

    def find(self, selector, which=0):
        found = self.driver.find_elements("css selector", selector)
        if isinstance(which, str):
            return found[[which in text for text in self.texts(selector)].index(True)]
        return found[which]

    def texts(self, selector):
        return self.run("return [...document.querySelectorAll(arguments[0])].map(node => node.textContent)", selector)

    def text(self, selector):
        return self.texts(selector)[0]

    def press(self, selector, which=0):
        """A tap on a phone, and else a click. It scrolls first only if a person would have to."""
        target = self.find(selector, which)
        if not self.run(IS_IN_VIEW, target):
            self.run("arguments[0].scrollIntoView({block: 'center'})", target)
        self.run(WATCH_FOR_CLICK, target)
        kind = "touch" if self.width == PHONE else "mouse"
        actions = ActionBuilder(self.driver, mouse=PointerInput(kind, kind), duration=0)
        actions.pointer_action.move_to(target).pointer_down().pointer_up()
        actions.perform()
        self.expect(lambda: self.run("return window.wasHit"), True)

    def keys(self, *keys):
        webdriver.ActionChains(self.driver, duration=0).send_keys(*keys).perform()

    def search(self, words):
        """All at once, as when it is pasted: a driver cannot type every character."""
        script = "arguments[0].value = arguments[1]; arguments[0].dispatchEvent(new Event('input'))"
        self.run(script, self.find("#search"), words)

    def choose(self, selector, words):
        Select(self.find(selector)).select_by_visible_text(words)

    def chosen(self, selector):
        return self.run("return arguments[0].selectedOptions[0].text", self.find(selector))

    def in_view(self, selector, which=0):
        return self.run(IS_IN_VIEW, self.find(selector, which))

    def has_focus(self, selector, which=0):
        return self.driver.switch_to.active_element == self.find(selector, which)

    def top(self, selector, which=0):
        return round(self.run("return arguments[0].getBoundingClientRect().top", self.find(selector, which)))

    def expect(self, read, value):
        """For what the page does a moment later, such as going back."""
        try:
            WebDriverWait(self.driver, 20, 0.05).until(lambda _: read() == value)
        except TimeoutException:
            assert read() == value

    def listed(self):
        return self.texts(".entry .id")

    def status(self):
        return self.text("#status")

    def unfold(self, selector):
        if self.find(selector).get_attribute("open") is None:
            self.press(f"{selector} > summary")

    def load(self, path):
        self.run("document.getElementById('load-outcome').textContent = ''")
        self.find("#file").send_keys(str(path))
        self.expect(lambda: path.name in self.text("#load-outcome"), True)
        return self.text("#load-outcome")

    def download(self, path):
        """The records, which are saved at `path`."""
        self.unfold("#corrections")
        self.press("#download")
        saved = self.downloads / "corrections.jsonl"
        self.expect(lambda: list(self.downloads.iterdir()) == [saved] and saved.stat().st_size > 0, True)
        shutil.move(saved, path)
        return [json.loads(line) for line in path.read_bytes().splitlines()]

    def forget(self):
        """As on another computer."""
        self.run("localStorage.clear(); sessionStorage.clear()")
