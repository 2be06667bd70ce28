"""Each kind of page opens from disk and draws in Firefox."""

import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait

from support import ROOT, needs

# Firefox may reach nothing but the files: no updates, lists, probes or reports.
OFFLINE = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.normandy.enabled": False,
    "app.update.disabledForTesting": True,
    "browser.region.network.url": "",
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.getAddons.cache.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
}


@pytest.fixture
def firefox(monkeypatch):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    driver = shutil.which("geckodriver") or shutil.which("geckodriver", path=ROOT / ".tools/bin")
    needs(program and driver, "Firefox with geckodriver")
    for name in ("SE_OFFLINE", "SE_AVOID_STATS", "MOZ_REMOTE_SETTINGS_DEVTOOLS"):
        monkeypatch.setenv(name, "true" if name.startswith("SE") else "1")
    options = webdriver.FirefoxOptions()
    options.binary_location = program
    options.add_argument("-headless")
    for name, value in OFFLINE.items():
        options.set_preference(name, value)
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as browser:
        yield browser


def test_every_kind_of_page_draws_from_disk(project, firefox):
    hashes = project.commits(12)
    project.import_history(hashes, {f"k,n={n}": [n] * 6 + [2 * n] * 6 for n in (1, 2)})
    project("build")
    base = (project.root / "site").as_uri() + "/"

    def drawn(path, selector, text=""):
        def found(browser):
            script = "return [...document.querySelectorAll(arguments[0])].find((each) => each.getBoundingClientRect().width && each.textContent.includes(arguments[1]))"
            return browser.execute_script(script, selector, text)

        firefox.get(base + path)
        element = WebDriverWait(firefox, 45, 0.1).until(found, f"{path} has no {selector}")
        assert not firefox.find_elements(By.CSS_SELECTOR, "[role=alert]:not([hidden])"), path
        return element

    drawn("index.html", ".finding .dots")
    drawn("index.html#suite=s&state=open", "[type=reset]")
    drawn("index.html#search=none", "#attention.empty")
    kernel = drawn("index.html#search=k", "#kernels a", "s/k").get_dom_attribute("href")
    drawn(project.json("changes")[0]["page"], "#lead .level")
    drawn(kernel, "#chart .point")
    drawn("history.html", ".commit", "Change 6")
    drawn(f"compare.html#base={hashes[0]}&head={hashes[-1]}", "#rows td", "2.0×")
    drawn(f"commits/{hashes[6]}.html", "#results td", "2.0×")
