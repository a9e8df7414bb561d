import base64
import os
import re
import shutil
import signal
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
import pytest

import relmodel
from datagen.core.pictures import read_picture, write_picture
from support.commands import finish, refusal, start

httpx = pytest.importorskip("httpx")
pytest.importorskip("gradio")
TEXT = "a large red cube left of a small blue sphere"


@contextmanager
def serving(*options, **more):
    process = start("serve", "--port", 0, "--device", "cpu", *options, **more)
    try:
        line = next(line for line in process.stderr if "playground is at" in line)
        yield re.search(r"http://[\d.:]+\d", line)[0], process
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in finish(process)[1]
    finally:
        process.kill()


@pytest.fixture(scope="module")
def server(judged, tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    (folder / "private.txt").write_text("private")
    with serving("--data", judged.path, cwd=folder) as (address, process):
        yield address, process, folder


@pytest.fixture
def client(server):
    with httpx.Client(base_url=server[0], timeout=300, trust_env=False) as connection:
        yield connection


@pytest.fixture
def page(server):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("There is no chromium on PATH.")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])
        opened, foreign = browser.new_page(viewport={"width": 1200, "height": 900}), []
        opened.set_default_timeout(180_000)
        opened.route(
            lambda url: not url.startswith(server[0]), lambda way: (foreign.append(way.request.url), way.abort())
        )
        opened.on("console", lambda said: "Content Security Policy" in said.text and foreign.append(said.text))
        opened.goto(server[0])
        yield opened
        browser.close()
    assert not foreign


def photograph(page, name):
    if folder := os.environ.get("RELC_SCREENSHOTS"):
        page.wait_for_timeout(700)
        page.screenshot(path=Path(folder) / f"{name}.png", full_page=True)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def called(client, name, *values):
    number = next(each["id"] for each in client.get("/config").json()["dependencies"] if each["api_name"] == name)
    session = {"session_hash": uuid.uuid4().hex}
    joined = client.post("/gradio_api/queue/join", json={"data": values, "fn_index": number, **session})
    return client.get("/gradio_api/queue/data", params=session) if joined.is_success else joined


def test_a_visit(page):
    page.get_by_label("Description", exact=True).fill(TEXT)
    press(page, "Generate")
    page.locator("#generated figure").nth(3).wait_for()
    assert page.locator("#generated .holds").all_inner_texts() == [f"✓ {TEXT}"] * 4
    photograph(page, "generate")
    page.get_by_label("Description", exact=True).fill("a ${7*7} <b>cube")
    press(page, "Generate")
    assert "Unknown word '$'" in page.locator("#generated [role=alert]").inner_text()

    page.get_by_role("tab", name="Your picture").click()
    write_picture(Path("scene.png"), relmodel.load("pretrained:clevr", "cpu").generate(TEXT)[0])
    page.locator("input[type=file]").set_input_files("scene.png")
    page.get_by_label("scene.png", exact=True).wait_for()
    page.get_by_label("What should hold").fill(flipped := TEXT.replace("left", "right"))
    press(page, "Edit")
    page.get_by_alt_text("After").wait_for()
    assert page.locator("#answer figcaption b").all_inner_texts() == ["✗", "✓"]
    photograph(page, "edit")
    page.get_by_label("What should hold").fill(f"{flipped}\n\n{TEXT}")
    press(page, "Rank")
    assert page.locator("#answer li").first.inner_text().endswith(TEXT)
    photograph(page, "rank")
    press(page, "Scene graph")
    page.locator("#answer .wide").wait_for()
    assert re.search("large red .*cube", page.locator("#answer .remark").inner_text())
    photograph(page, "graph")

    page.get_by_role("tab", name="Data set").click()
    page.get_by_text("Page 1 of 1").wait_for()
    page.get_by_label("test", exact=True).check()
    page.get_by_text("Page 1 of 5").wait_for()
    press(page, "Next")
    page.get_by_text("Page 2 of 5").wait_for()
    assert page.locator("#scenes figcaption").first.inner_text().startswith("12: ")
    photograph(page, "data")


def test_a_bad_upload_gets_a_message(page):
    page.get_by_role("tab", name="Your picture").click()
    press(page, "Scene graph")
    page.get_by_text("Drop in a picture first").wait_for()
    Path("large.png").write_bytes(bytes(27_000_000))
    page.locator("input[type=file]").set_input_files("large.png")
    page.get_by_text(re.compile("exceed.*size of 25")).first.wait_for()
    photograph(page, "large")
    page.reload()
    page.get_by_role("tab", name="Your picture").click()
    Path("notes.png").write_text("no picture")
    page.locator("input[type=file]").set_input_files("notes.png")
    page.get_by_label("notes.png", exact=True).wait_for()
    press(page, "Scene graph")
    assert "not an image that can be read" in page.locator("#answer [role=alert]").inner_text()


def test_ten_requests_at_once_each_get_their_own_answer(client):
    texts = [f"a {color} {shape}" for color in ("red", "blue", "green", "cyan", "gray") for shape in ("cube", "sphere")]
    with ThreadPoolExecutor(10) as threads:
        replies = list(
            threads.map(lambda seed: called(client, "generate", "pretrained:clevr", texts[seed], 1, seed), range(10))
        )
    model = relmodel.load("pretrained:clevr", "cpu")
    for seed, reply in enumerate(replies):
        (content,) = re.findall(r"base64,([\w+/=]+)", reply.text)
        difference = read_picture(base64.b64decode(content)).astype(int) - model.generate(texts[seed], seed=seed)[0]
        assert np.abs(difference).mean() < 0.1


def test_it_listens_on_loopback_and_serves_no_file(server, client):
    address, process, folder = server
    assert {each.laddr.ip for each in psutil.Process(process.pid).net_connections()} == {"127.0.0.1"}
    assert client.get("/config").json()["analytics_enabled"] is False
    assert client.get("/", headers={"Host": "elsewhere.invalid"}).status_code == 400
    for route in (
        f"/gradio_api/file={folder}/private.txt",
        "/gradio_api/file=private.txt",
        f"/gradio_api/file={address}",
    ):
        assert client.get(route).status_code == 404
    for path in (f"{folder}/private.txt", f"{address}/config"):
        assert called(client, "graph", {"path": path, "meta": {"_type": "gradio.FileData"}}).status_code == 400
    assert client.post("/gradio_api/upload", files={"files": ("a.png", bytes(27_000_000))}).status_code == 413
    assert called(client, "generate", "pretrained:clevr", "a " * 10**6, 1, 0).status_code == 413


def test_a_port_that_is_taken(server):
    assert "Choose another --port" in refusal("serve", "--port", server[0].rpartition(":")[2], "--device", "cpu")
