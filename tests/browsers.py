"""Real Chromium and Firefox, without a screen."""

import os

from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver.support.wait import WebDriverWait

NAMES = "chromium", "firefox"
PATIENCE_SECONDS = 120  # A first training waits for numba to compile.


def start(name, program, downloads=None, allowed=True, **environment):
    """Return a browser, which is ``allowed`` the microphone. ``program`` finds one on PATH."""
    environment = {**os.environ, **environment}
    if name == "chromium":
        options = webdriver.ChromeOptions()
        options.binary_location = program("chromium")
        flags = ["--headless", "--disable-gpu", "--disable-component-update", "--mute-audio"]
        flags += ["--no-sandbox"] * (os.geteuid() == 0)  # It will not start as root otherwise.
        for flag in *flags, f"--use-fake-ui-for-media-stream{'' if allowed else '=deny'}":
            options.add_argument(flag)
        if downloads:
            options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
        service = webdriver.ChromeService(program("chromedriver"), env=environment)
        return webdriver.Chrome(options, service)
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr")
    options.add_argument("-headless")
    options.enable_bidi = True  # For `resize`.
    options.set_preference("permissions.default.microphone", 1 if allowed else 2)
    if downloads:
        options.set_preference("browser.download.folderList", 2)
        options.set_preference("browser.download.dir", str(downloads))
    service = webdriver.FirefoxService(program("geckodriver"), env=environment)
    return webdriver.Firefox(options, service)


def resize(browser, width, height):
    """Set the size of the page itself. No window is as narrow as a phone."""
    if browser.name == "firefox":
        size = {"width": width, "height": height}
        browser.browsing_context.set_viewport(context=browser.current_window_handle, viewport=size)
    else:
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)


def until(browser, condition, message=""):
    """Wait for a function of no arguments to return something true, and return that."""
    wait = WebDriverWait(browser, PATIENCE_SECONDS, 0.05, [StaleElementReferenceException])
    return wait.until(lambda _: condition(), message)
