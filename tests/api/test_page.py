"""The page at `/`, in a real browser."""

import pytest
from selenium.webdriver.common.by import By

from helpers.pipeline import wait_for
from helpers.texts import MANUALS, NEWS

pytestmark = pytest.mark.server


def test_the_page_asks_for_its_key_and_shows_the_decision_and_the_translation_as_text(new_api, browser, monkeypatch):
    monkeypatch.setenv("PAGE_KEY", "open")
    browser.get(new_api('[api.keys.page]\napi_key_env = "PAGE_KEY"').url)
    text = f"😀 {MANUALS}{MANUALS}<img src=x onerror=alert(1)> {NEWS}".strip()

    def element(name):
        return browser.find_element(By.ID, name)

    browser.execute_script("arguments[0].value = arguments[1]", element("text"), text)
    element("send").click()
    wait_for(lambda: "unauthorized" in element("problem").text, "the request for a key")
    element("key").send_keys("open\n")
    wait_for(lambda: len(element("translation").text) > 10, "the translation")
    assert element("translation").text == text.upper().replace(
        "<IMG SRC=X ONERROR=ALERT(1)>", "<img src=x onerror=alert(1)>"
    )
    assert [element(name).text for name in ("engine", "reason", "language", "problem")] == [
        "manuals",
        "matched",
        "en (detected)",
        "",
    ]
    rows = [
        [cell.text for cell in row.find_elements(By.TAG_NAME, "td")]
        for row in browser.find_elements(By.CSS_SELECTOR, "tbody tr")
    ]
    assert [domain for domain, _ in rows] == 4 * ["manuals"] + 2 * ["news"]
    assert " ".join(sentence for _, sentence in rows) == text
    assert browser.find_elements(By.TAG_NAME, "img") == []
