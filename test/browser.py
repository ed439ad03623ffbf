"""The viewer's page in a real Chromium."""

import base64
import io
import re
import shutil
from contextlib import contextmanager

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

CHROMIUM = (
    shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
)
FLAGS = [
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",
    "--disable-background-networking",
]
# A frame takes seconds to draw in software, so meshes are drawn only for the frames looked at.
SPARING = """const gl = WebGL2RenderingContext.prototype, draw = gl.drawElements;
gl.drawElements = function (...given) { if (window.looking) draw.apply(this, given); };"""
CANVAS = """async () => {
    await new Promise(requestAnimationFrame);
    window.looking = true;
    await new Promise(requestAnimationFrame);
    window.looking = false;
    const copy = Object.assign(document.createElement("canvas"), {width: 1000, height: 500});
    const pen = copy.getContext("2d");
    pen.fillStyle = "white";
    pen.fillRect(0, 0, 1000, 500);
    pen.drawImage(document.querySelector("canvas[data-engine]"), 0, 0, 1000, 500);
    return copy.toDataURL();
}"""


needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on the PATH")


@contextmanager
def page_of(process):
    """The page that `process` serves, 1000 by 500. It must raise and fetch nothing else."""
    process.wait_for_log("Open http://127.0.0.1")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)
        page = browser.new_page(viewport={"width": 1000, "height": 500}, device_scale_factor=0.5)
        page.add_init_script(SPARING)
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(re.search(r"Open (\S+)", process.log)[1])
        yield page
        browser.close()
    assert not errors and all("//127.0.0.1:" in url for url in requests if url.startswith("http"))


def picture(page):
    """(500, 1000, 3): the 3D view."""
    content = base64.b64decode(page.evaluate(CANVAS).partition(",")[2])
    return np.array(Image.open(io.BytesIO(content)).convert("RGB"), int)
