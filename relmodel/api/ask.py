"""`relc ask`: the answer to a question about a picture."""

from pathlib import Path

from datagen.core.pictures import read_picture
from relmodel.api.load import choose_run, load_any
from relmodel.api.picture_files import require_other_picture, save_picture
from relmodel.core.calls import public_call


@public_call
def ask(
    image: str | Path,
    question: str,
    *,
    draw: str | Path | None = None,
    run: str | Path | None = None,
    model: str | None = None,
    device: str = "auto",
) -> dict[str, str]:
    """Returns {"question", "answer"}. The arguments are the options of `relc ask`."""
    pixels = read_picture(Path(image))
    if draw:
        require_other_picture("--draw", Path(draw), Path(image))
    answerer = load_any(choose_run("ask", run, model, device), device)
    answer = answerer.ask(pixels, question)
    if draw:
        save_picture(Path(draw), answerer.draw_answer(pixels, question))
    return {"question": question, "answer": answer}
