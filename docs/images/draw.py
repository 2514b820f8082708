"""Draw the images in this folder again: ``python docs/images/draw.py``."""

import ast
import contextlib
import re
import tempfile
from pathlib import Path

import me314 as md

HERE = Path(__file__).resolve().parent


def draw_jack() -> None:
    """Draw the README's picture."""
    jack = md.examples.jack_in_a_box()
    _, _, theta_jack, x_box, _, _ = jack.equations.q
    plots = {"spin of the jack (rad/s)": theta_jack.diff(md.t), "travel of the box (m)": x_box}
    jack.animate(jack.simulate(), plots=plots, size=(400, 340)).save(HERE / "jack.svg")


def draw_manual() -> None:
    """Run the manual's examples, and save the last value of each that an image follows."""
    page, names = (HERE.parent / "pictures.md").read_text(encoding="utf-8"), {}
    for code, image in re.findall(
        r"```python\n(.*?)```(?:\s*!\[.*?\]\(images/(.*?)\))?", page, re.S
    ):
        exec(code, names)
        if image.endswith(".svg"):
            eval(ast.unparse(ast.parse(code).body[-1]), names).save(HERE / image)
        elif image:
            names["ax"].figure.savefig(HERE / image, dpi=120)


if __name__ == "__main__":
    # The examples save files of their own.
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        draw_jack()
        draw_manual()
