"""Chromium, driven by Selenium, on pages in local files."""

import contextlib

import pytest

from harness import need_program

OPTIONS = (
    "--headless=new",
    "--no-sandbox",  # it needs privileges that a container lacks
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
)


class Browser:
    def __init__(self, driver, webdriver):
        self.driver = driver
        self.webdriver = webdriver

    def open(self, path, width=1280, scheme="light"):
        media = {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
        screen = {"width": width, "height": 1000, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", media)
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        self.driver.get(path.as_uri())

    def script(self, text, *arguments):
        return self.driver.execute_script(text, *arguments)

    def all(self, selector, text=""):
        """The elements that are laid out, and hold the text."""
        return self.script(
            """return [...document.querySelectorAll(arguments[0])].filter(
                (e) => e.getClientRects().length && e.textContent.includes(arguments[1]))""",
            selector,
            text,
        )

    def texts(self, selector):
        return self.script("return arguments[0].map((e) => e.textContent)", self.all(selector))

    def one(self, selector, text=""):
        """Brought to the middle of the window, clear of the links at its top."""
        (element,) = self.all(selector, text)
        self.script("arguments[0].scrollIntoView({block: 'center'})", element)
        return element

    def pointer(self):
        return self.webdriver.ActionChains(self.driver, duration=0)

    def is_in_view(self, element):
        """Whether a click at its middle would meet it."""
        return self.script(
            """const box = arguments[0].getBoundingClientRect();
            const met = document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
            return arguments[0].contains(met)""",
            element,
        )

    def errors(self):
        return [entry for entry in self.driver.get_log("browser") if entry["level"] == "SEVERE"]


@contextlib.contextmanager
def chromium():
    webdriver = pytest.importorskip("selenium.webdriver")
    options = webdriver.ChromeOptions()
    options.binary_location = need_program("chromium")
    if options.binary_location.startswith("/snap/"):
        pytest.skip("Chromium is a snap, which can't read the tests' files")
    for option in OPTIONS:
        options.add_argument(option)
    service = webdriver.chrome.service.Service(need_program("chromedriver"))
    with webdriver.Chrome(service=service, options=options) as driver:
        yield Browser(driver, webdriver)
