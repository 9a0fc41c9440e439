"""Draw the README's picture of where changes go.

usage: picture.py docs/changes.png
"""

import io
import subprocess
import sys

import skimage.data
from PIL import Image, ImageDraw

METHODS = {"hill": "HILL", "wow": "WOW", "suniward": "S-UNIWARD"}
SIDE, GAP = 256, 4


def changes(cover: Image.Image, method: str) -> Image.Image:
    file = io.BytesIO()
    cover.save(file, "PNG")
    command = ["steg-cost", "-m", method, "--picture", "--rate", "0.4"]
    return Image.open(io.BytesIO(subprocess.check_output(command, input=file.getvalue())))


def main(output: str) -> None:
    cover = Image.fromarray(skimage.data.camera())
    panels = {"cover": cover} | {title: changes(cover, name) for name, title in METHODS.items()}
    sheet = Image.new("L", (len(panels) * (SIDE + GAP) - GAP, SIDE), 255)
    for index, (title, panel) in enumerate(panels.items()):
        panel = panel.reduce(panel.width // SIDE)
        ImageDraw.Draw(panel).text((6, 4), title, 255 if index else 0, font_size=15)
        sheet.paste(panel, (index * (SIDE + GAP), 0))
    sheet.save(output, optimize=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
