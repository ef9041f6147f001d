"""Plays a short session with the real binary in tmux, and writes a picture of the screen.

usage: screenshot.py BINARY OUTPUT.png [--theme dark|light] [--size COLUMNSxROWS] [--then KEY...]

Needs tmux, the DejaVu fonts, and the Python packages pillow and rich.
"""

import argparse
import os
import subprocess
import time

from model import Reply, call, call_delta, delta, end, say
from PIL import Image, ImageDraw, ImageFont
from rich.cells import cell_len
from rich.console import Console
from rich.terminal_theme import DEFAULT_TERMINAL_THEME, MONOKAI
from rich.text import Text
from world import World, wait_for

CELL_WIDTH, CELL_HEIGHT = 12, 24
PAPER = {"dark": ((216, 222, 230), (24, 27, 32)), "light": ((35, 40, 47), (252, 252, 252))}
SOURCE = "/// The sum, in cents.\npub fn total(prices: &[i64]) -> i64 {\n    prices.iter().sum()\n}\n"
TESTS = "for name in empty refund mixed; do echo test cart::$name ... ok; done"
ANSWER = """`total` now skips **negative** prices, and the tests pass.

| Cart | Before | After |
|---|--:|--:|
| empty | 0 | 0 |
| with a refund | 700 | 1200 |

Refunds could get a function of their own:

```rust
pub fn refunds(prices: &[i64]) -> i64 {
    prices.iter().filter(|price| **price < 0).sum() // never above 0
}
```
"""


def script() -> list[Reply]:
    thought = delta({"reasoning_content": "Refunds are negative prices. I should look at the sum first."})
    change = {"oldText": "iter().sum()", "newText": "iter().filter(|price| **price > 0).sum()"}
    return [
        Reply([thought, call_delta(0, "a", "read", {"path": "src/cart.rs"}), *end("tool_calls")]),
        call("edit", {"path": "src/cart.rs", "edits": [change]}, "b"),
        call("bash", {"command": TESTS}, "c"),
        say(ANSWER),
    ]


def capture(binary: str, theme: str, columns: int, rows: int, keys: list[str]) -> str:
    with World(binary) as w:
        w.use(name="m", reasoning=True, contextWindow=200_000, cost={"input": 3, "output": 15})
        w.file("src/cart.rs", SOURCE)
        w.file(".git/HEAD", "ref: refs/heads/main\n")
        w.model.script = script()

        def tmux(*args: str) -> str:
            command = ["tmux", "-u", "-S", str(w.root / "tmux"), *args]
            return subprocess.check_output(command, cwd=w.cwd, env={**w.env, "COLORTERM": "truecolor"}, text=True)

        tmux("new", "-d", "-x", str(columns), "-y", str(rows), *w.command("--use-theme", theme))
        try:
            wait_for(lambda: "% of" in tmux("capture-pane", "-p"), "the footer")
            tmux("send-keys", "Leave refunds out of the cart's total", "Enter")
            wait_for(lambda: "never above" in tmux("capture-pane", "-p"), "the answer")
            for key in [*keys, ""]:
                tmux("send-keys", key)
                time.sleep(0.3)
            return tmux("capture-pane", "-p", "-e", "-N")
        finally:
            tmux("kill-server")


def paint(screen: str, is_light: bool, columns: int, rows: int) -> Image.Image:
    ink, paper = PAPER["light" if is_light else "dark"]
    palette = DEFAULT_TERMINAL_THEME if is_light else MONOKAI
    picture = Image.new("RGB", ((columns + 2) * CELL_WIDTH, (rows + 1) * CELL_HEIGHT), paper)
    draw, console = ImageDraw.Draw(picture), Console()
    faces = [ImageFont.truetype(f"DejaVuSansMono{face}.ttf", 20) for face in ("", "-Bold", "-Oblique", "-BoldOblique")]
    for row, line in enumerate(Text.from_ansi(screen).split("\n")):
        x, y = CELL_WIDTH, row * CELL_HEIGHT + CELL_HEIGHT // 2
        for offset, character in enumerate(line.plain):
            style, width = line.get_style_at_offset(console, offset), cell_len(character) * CELL_WIDTH
            front, back = (
                usual if colour is None or colour.is_default else tuple(colour.get_truecolor(palette))
                for colour, usual in ((style.color, ink), (style.bgcolor, paper))
            )
            front = tuple((a + b) // 2 for a, b in zip(front, back, strict=True)) if style.dim else front
            front, back = (back, front) if style.reverse else (front, back)
            draw.rectangle((x, y, x + width, y + CELL_HEIGHT - 1), back)
            draw.text((x, y), character, front, faces[bool(style.bold) + 2 * bool(style.italic)])
            x += width
    return picture


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("binary", type=os.path.abspath)
    parser.add_argument("output")
    parser.add_argument("--theme", default="dark")
    parser.add_argument("--size", default="80x40")
    parser.add_argument("--then", nargs="*", default=[])
    args = parser.parse_args()
    columns, rows = map(int, args.size.split("x"))
    screen = capture(args.binary, args.theme, columns, rows, args.then)
    paint(screen, args.theme == "light", columns, rows).save(args.output, optimize=True)


if __name__ == "__main__":
    main()
