import asyncio
import base64
import json
import os
import re
import shutil
import signal
import time
import uuid
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
import pytest

import relmodel
from datagen.core.pictures import encode, read_picture, resize, write_picture
from datagen.layouts.files import read_layouts
from support.commands import finish, refusal, start, wait_until
from support.squares import squares

httpx = pytest.importorskip("httpx")
gradio = pytest.importorskip("gradio")
CLEVR = "pretrained:clevr"
QUEUED, DIRECT = "/gradio_api/queue/join", "/gradio_api/run/predict"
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
def server(tmp_path_factory):
    data = squares(tmp_path_factory.mktemp("squares"), {"train": 4, "test": 26}, boxes=True)
    folder = tmp_path_factory.mktemp("served")
    (folder / "private.txt").write_text("private")
    with serving("--data", data.path, cwd=folder) as (address, process):
        yield address, process, folder


@pytest.fixture(scope="module")
def model():
    return relmodel.load(CLEVR, "cpu")


@pytest.fixture
def client(server):
    with httpx.Client(base_url=server[0], timeout=300, trust_env=False) as connection:
        yield connection


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("There is no chromium on PATH.")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture(scope="module", params=[1200, 390], ids=["desktop", "phone"])
def opened(browser, server, request):
    """One visit for each width, since loading the page is costly. It may ask nothing of another host.

    Nor may it use Gradio's queue, which now and then loses a result.
    """
    page, faults = browser.new_page(viewport={"width": request.param, "height": 850}, reduced_motion="reduce"), []
    page.set_default_timeout(180_000)
    page.route(lambda url: not url.startswith(server[0]), lambda way: (faults.append(way.request.url), way.abort()))
    page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
    page.on("request", lambda request: "/queue/" in request.url and faults.append(request.url))
    page.goto(server[0])
    yield page
    page.close()
    assert not faults


@pytest.fixture
def page(opened):
    choose(opened, "Model", CLEVR)
    opened.locator("#words").get_by_text("cube, sphere").wait_for()
    return opened


def look(page, name):
    """Nothing may reach beyond the window, and no flag may show. RELC_SCREENSHOTS names a folder for a picture."""
    width = page.viewport_size["width"]
    if folder := os.environ.get("RELC_SCREENSHOTS"):
        page.wait_for_timeout(500)
        page.screenshot(path=Path(folder) / f"{name}-{width}.png", full_page=True)
    controls = page.locator(":is(button, input, textarea, select, a, figure, p, li):visible:not([aria-hidden] *)")
    assert max(controls.evaluate_all("all => all.map(each => each.getBoundingClientRect().right)")) <= width
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert not re.search("--[a-z]", page.locator("body").inner_text())


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def open_tab(page, *names):
    for name in names:
        page.get_by_role("tab", name=name, exact=True).click()


def choose(page, label, value):
    if (field := page.get_by_label(label, exact=True)).input_value() != value:
        field.click()
        page.get_by_role("option", name=value, exact=True).click()


def generate(page, text, count):
    open_tab(page, "Generate")
    page.get_by_label("Description", exact=True).fill(text)
    page.get_by_label("Pictures", exact=True).fill(str(count))
    press(page, "Generate")


def upload(page, name, pixels):
    open_tab(page, "Your picture")
    write_picture(Path(name), pixels)
    page.locator("#chooser input[type=file]").set_input_files(name)
    page.locator("#preview").get_by_text(name).wait_for()


def saved(page, link):
    with page.expect_download() as download:
        link.click()
    download.value.save_as(path := Path(download.value.suggested_filename).resolve())
    return path


def called(client, name, *values, route=QUEUED):
    number = next(each["id"] for each in client.get("/config").json()["dependencies"] if each["api_name"] == name)
    session = {"session_hash": uuid.uuid4().hex}
    reply = client.post(route, json={"data": values, "fn_index": number, **session})
    return client.get("/gradio_api/queue/data", params=session) if reply.is_success and route == QUEUED else reply


def test_generating_and_saving_pictures_and_layouts(page, model):
    generate(page, "A big red block is to the left of a tiny blue ball.", 4)
    page.get_by_text(f"Read as: {TEXT}").wait_for()
    assert page.locator("#generated .holds").all_inner_texts() == [f"✓ {TEXT}"] * 4
    assert page.locator("#generated h3").inner_text() == "All 4 pictures meet the description."
    look(page, "generate")
    picture = saved(page, page.get_by_role("link", name="Save", exact=True).nth(1))
    assert np.abs(read_picture(picture).astype(int) - model.generate(TEXT, seed=1)[0]).mean() < 0.5
    layouts = read_layouts(saved(page, page.get_by_role("link", name="Save the layouts")))
    assert [len(each.objects) for each in layouts] == [2] * 4

    page.get_by_role("button", name="Use", exact=True).nth(1).click()
    page.locator("#preview").get_by_text(picture.name).wait_for()
    generate(page, "a ${7*7} <b>cube", 1)
    assert "Unknown word '$'" in page.locator("#generated [role=alert]").inner_text()


def test_pinning_by_a_click(page):
    generate(page, "a red cube left of a blue sphere", 1)
    page.get_by_text("The picture meets the description.").wait_for()

    def pin(name, x, y):
        page.get_by_label("Object to pin").select_option(name)
        box = (picture := page.locator("#generated img")).bounding_box()
        picture.click(position={"x": x * box["width"], "y": y * box["height"]})

    pin("the blue sphere", 0.7, 0.5)
    page.get_by_text("Unpin the blue sphere").wait_for()
    _, sphere = json.loads(saved(page, page.get_by_role("link", name="Save the layouts")).read_text())["objects"]
    assert np.reshape(sphere["box"], (2, 2)).mean(0) == pytest.approx([0.7, 0.5], abs=0.05)
    pin("the red cube", 0.9, 0.5)
    assert "and the pins do not" in page.locator("#generated [role=alert]").inner_text()
    assert page.locator("#generated .pin").count() == 1
    look(page, "pin")
    press(page, "Unpin the blue sphere")
    page.locator("#generated .pin").wait_for(state="detached")


def test_rendering_a_layout(page, blender):
    if page.viewport_size["width"] < 1000:
        pytest.skip("One render is enough.")
    generate(page, "a green cylinder", 1)
    page.get_by_text("Read as: a green cylinder").wait_for()
    press(page, "Render")
    card = page.locator("#generated figure", has_text="rendered with Cycles")
    pixels = read_picture(saved(page, card.get_by_role("link", name="Save"))).astype(int)
    assert pixels.shape == (512, 512, 3)
    assert (pixels[..., 1] > pixels[..., 0] + 20).mean() > 0.002
    look(page, "render")


def test_words_and_examples_follow_the_model(page):
    generate(page, "a sofa behind a stool", 1)
    page.get_by_text("Choose pretrained:igibson as the model.").wait_for()
    choose(page, "Model", "pretrained:igibson")
    page.locator("#words").get_by_text("sofa").first.wait_for()
    page.locator("#generated [role=alert]").wait_for(state="detached")
    assert page.get_by_label("Description", exact=True).input_value() == "a sofa behind a stool"
    look(page, "igibson")

    choose(page, "Model", "pretrained:blocks")
    page.wait_for_function("document.querySelector('#description textarea').value.includes('cube')")
    (example := page.locator("#examples button:visible").last).click()
    page.locator("#generated figure").wait_for()
    assert page.get_by_label("Description", exact=True).input_value() == example.inner_text()
    look(page, "blocks")


def test_what_is_typed_while_a_model_loads_stays(page):
    open_tab(page, "Generate")
    (description := page.get_by_label("Description", exact=True)).fill("a cylinder")
    held = []
    page.route(f"**{DIRECT}*", lambda way: held.append(way), times=1)
    choose(page, "Model", "pretrained:igibson")
    wait_until(lambda: page.wait_for_timeout(10) or held)  # Playwright runs handlers only within its own calls.
    assert "a cylinder" in held[0].request.post_data
    description.fill("a stool behind a sofa")
    held[0].continue_()
    page.locator("#words").get_by_text("sofa").first.wait_for()
    press(page, "Generate")
    page.get_by_text("Read as: a stool behind a sofa").wait_for()
    assert description.input_value() == "a stool behind a sofa"


def test_editing_ranking_parsing_and_asking(page, model):
    upload(page, "scene.png", resize(model.generate(TEXT)[0], (1100, 1100)))
    open_tab(page, "Edit")
    page.get_by_label("What should hold").fill(flipped := TEXT.replace("left", "right"))
    press(page, "Edit")
    page.get_by_text("The edit passes every check.").wait_for()
    assert page.locator("#answer figcaption b").all_inner_texts() == ["✗", "✓", "✓"]
    edited = saved(page, page.locator("#answer").get_by_role("link", name="Save"))
    assert (edited.name, read_picture(edited).shape) == ("scene-edited.png", (1100, 1100, 3))
    look(page, "edit")

    open_tab(page, "Rank")
    page.get_by_label("Descriptions to rank").fill(f"{flipped} and a cylinder\n\n{TEXT}")
    press(page, "Rank")
    assert page.locator("#answer li").first.inner_text().startswith(TEXT)
    assert page.locator("#answer .statements .score").count() == 2
    assert "The best wins by" in page.locator("#answer h3").inner_text()
    look(page, "rank")

    open_tab(page, "Scene graph")
    press(page, "Find the scene graph")
    page.get_by_text("Found 2 objects.").wait_for()
    assert re.search("large red .*cube", page.locator("#answer .remark").inner_text())
    look(page, "graph")

    open_tab(page, "Ask")
    page.get_by_label("Question").fill("What color is the cube?")
    press(page, "Ask")
    page.get_by_text("Answer: red").wait_for()
    look(page, "ask")


def test_another_upload_clears_the_results_and_an_unfamiliar_one_is_not_ticked(page, model):
    tinted = (model.generate(TEXT)[0] * [1, 0.8, 0.5]).astype(np.uint8)
    upload(page, "tinted.png", tinted)
    open_tab(page, "Edit")
    page.get_by_label("What should hold").fill("a red cube")
    press(page, "Edit")
    page.get_by_text(f"unlike those that {CLEVR} learned from").wait_for()
    assert page.locator("#answer figcaption b").all_inner_texts() == ["✗", "?"]
    look(page, "unfamiliar")
    upload(page, "second.png", tinted[:50])
    assert page.locator("#answer").get_by_role("figure").count() == 0
    assert page.locator("a[href*='file=']").count() == 0


def test_a_bad_upload_gets_a_message(page):
    open_tab(page, "Your picture", "Scene graph")
    Path("notes.png").write_text("no picture")
    page.locator("#chooser input[type=file]").set_input_files("notes.png")
    assert "not an image that can be read" in page.locator("#preview [role=alert]").inner_text()
    press(page, "Find the scene graph")
    page.get_by_text("Drop in a picture first").wait_for()
    Path("large.png").write_bytes(bytes(27_000_000))
    page.locator("#chooser input[type=file]").set_input_files("large.png")
    page.get_by_text(re.compile("exceed.*size of 25")).first.wait_for()
    upload(page, "small.png", np.zeros((8, 8, 3), np.uint8))


def test_paging_stays_within_the_data_set(page):
    open_tab(page, "Data set")
    page.get_by_text("Page 1 of 1").wait_for()
    page.get_by_label("test", exact=True).check()
    page.get_by_text("Page 1 of 3").wait_for()
    assert page.get_by_role("button", name="Previous").is_disabled()
    press(page, "Next")
    page.get_by_text("Page 2 of 3").wait_for()
    assert page.locator("#scenes figcaption").first.inner_text().startswith("12: ")
    page.get_by_label("Page", exact=True).fill("99")
    page.get_by_text("Page 3 of 3").wait_for()
    assert page.get_by_role("button", name="Next").is_disabled()
    assert page.locator("#scenes .legend").all_inner_texts() == ["0 red square", "1 blue square"] * 2
    look(page, "data")
    page.get_by_label("train", exact=True).check()
    page.get_by_text("Page 1 of 1").wait_for()


def test_the_endpoints_keep_their_names_and_arguments(client, model):
    (path,) = client.post("/gradio_api/upload", files={"files": ("a.png", encode(model.generate(TEXT)[0]))}).json()
    file = {"path": path, "meta": {"_type": "gradio.FileData"}}
    assert "passes every check" in called(client, "edit", CLEVR, file, TEXT.replace("left", "right"), 0).text
    assert "The best wins" in called(client, "rank", CLEVR, file, f"{TEXT}\na cylinder").text
    assert "Found 2 objects" in called(client, "graph", file).text
    assert "Page 2 of 3" in called(client, "browse", "test", 2).text
    assert "between 1 and 3" in called(client, "browse", "test", 4).text


def test_ten_requests_at_once_each_get_their_own_answer(client, model):
    texts = [f"a {color} {shape}" for color in ("red", "blue", "green", "cyan", "gray") for shape in ("cube", "sphere")]

    def ask(seed):
        return called(client, "generate", CLEVR, texts[seed], 1, seed, route=(QUEUED, DIRECT)[seed % 2])

    with ThreadPoolExecutor(10) as threads:
        replies = list(threads.map(ask, range(10)))
    for seed, reply in enumerate(replies):
        (content,) = re.findall(r"base64,([\w+/=]+)", reply.text)
        difference = read_picture(base64.b64decode(content)).astype(int) - model.generate(texts[seed], seed=seed)[0]
        assert np.abs(difference).mean() < 0.1


def test_requests_take_turns_in_order():
    from relc.playground.tabs.events import SerialBlocks, connect

    log = []

    def work(number):
        log.append(number)
        time.sleep(0.05)
        log.append(number)

    with SerialBlocks(analytics_enabled=False) as blocks:
        field = gradio.Number()
        connect([field.change], work, [field], [field])

    async def ask_at_once():
        await asyncio.gather(*(blocks.process_api(0, [number]) for number in range(3)))

    with ThreadPoolExecutor(1) as thread:  # Playwright's loop may be running in this one.
        thread.submit(asyncio.run, ask_at_once()).result()
    assert log == [0, 0, 1, 1, 2, 2]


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
    for route in (QUEUED, DIRECT):
        for path in (f"{folder}/private.txt", f"{address}/config"):
            file = {"path": path, "meta": {"_type": "gradio.FileData"}}
            assert called(client, "graph", file, route=route).status_code == 400
        assert called(client, "generate", CLEVR, "a " * 10**6, 1, 0, route=route).status_code == 413
    assert client.post("/gradio_api/upload", files={"files": ("a.png", bytes(27_000_000))}).status_code == 413


def test_ctrl_c_among_waiting_requests_prints_no_traceback():
    with ThreadPoolExecutor(12) as threads, serving() as (address, _):
        client = httpx.Client(base_url=address, timeout=300, trust_env=False)
        replies = [threads.submit(called, client, "generate", CLEVR, TEXT, 16, 0, route=DIRECT) for _ in range(12)]
        assert next(as_completed(replies)).result().is_success
    client.close()


def test_a_port_that_is_taken(server):
    assert "Choose another --port" in refusal("serve", "--port", server[0].rpartition(":")[2], "--device", "cpu")
