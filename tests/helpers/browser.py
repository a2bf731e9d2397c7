"""Headless Chromium."""

import os

from selenium import webdriver

from helpers.needs import program

QUIET = (
    "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync"
)


def new_browser():
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    for flag in [*QUIET.split(), *["no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(f"--{flag}")
    return webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver")))
