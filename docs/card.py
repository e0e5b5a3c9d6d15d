"""Takes the README's picture from `medic demo --web spike`. Run it with `make picture`."""

import sys
from io import BytesIO
from pathlib import Path
from threading import Thread

from PIL import Image

from benchmarks import chromium
from medic.cli.demo.stories import named
from medic.cli.demo.web.mailbox import Mailbox, StopRequest
from medic.cli.demo.web.runner import StoryRunner
from medic.cli.demo.web.server import serve

PICTURE = Path(__file__).with_suffix(".png")
WIDTH = 680


def photograph(url: str) -> bytes:
    """Returns a picture of the card, from its top to its first row of buttons."""
    with chromium.launched() as browser:
        page = browser.new_page(viewport={"width": WIDTH, "height": 1400}, device_scale_factor=2)
        page.goto(url)
        page.locator("#pace .asking").wait_for(timeout=120_000)
        top = page.locator("article").first.bounding_box()["y"] + 1  # Under the rule.
        row = page.locator("article .actions").first.bounding_box()
        height = row["y"] + row["height"] + 9 - top
        return page.screenshot(clip={"x": 0, "y": top, "width": WIDTH, "height": height})


if __name__ == "__main__":
    if chromium.PATH is None:
        sys.exit("The picture needs Chromium.")
    mailbox = Mailbox()
    runner = Thread(target=StoryRunner(mailbox, tick_seconds=0).run, args=[[named("spike")]])
    runner.start()
    try:
        with serve(mailbox, 0) as url:
            shot = Image.open(BytesIO(photograph(url))).convert("RGB")
        shot.quantize(method=Image.Quantize.MAXCOVERAGE).save(PICTURE, optimize=True)
    finally:
        mailbox.requests.put(StopRequest())
        runner.join()
