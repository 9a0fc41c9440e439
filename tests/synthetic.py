"""Seeded pictures that no camera took: each function of KINDS returns uint8 (H, W, 3)."""

import io

import numpy as np
from pictures import photo
from PIL import Image, ImageDraw, ImageFont

SIZES = [
    (256, 256),
    (300, 400),
    (480, 640),
    (512, 512),
    (600, 800),
    (768, 1024),
    (800, 450),
    (1080, 1920),
]


def synthetic(kind, seed, inset=None):
    """Return a picture of a kind, grey (H, W) for a quarter of the seeds.

    `inset` is a photograph, which is shrunk and pasted over 4% to 16% of the picture.
    """
    rng = np.random.default_rng([seed, list(KINDS).index(kind)])
    height, width = SIZES[rng.integers(len(SIZES))]
    picture = Image.fromarray(KINDS[kind](rng, height, width))
    if inset is not None:
        share = rng.uniform(0.2, 0.4)
        small = Image.fromarray(inset).resize((int(share * width), int(share * height)))
        picture.paste(small, (rng.integers(width // 2), rng.integers(height // 2)))
    return np.array(picture.convert("L") if rng.random() < 0.25 else picture)


def collection(seeds):
    """Yield (kind, picture) for every kind and seed. Every third has a small photo inside."""
    for seed in seeds:
        for kind in KINDS:
            yield kind, synthetic(kind, seed, None if seed % 3 else photo(160, 200, 3, seed))


def flat(rng, height, width):
    picture = Image.new("RGB", (width, height), _background(rng))
    draw = ImageDraw.Draw(picture)
    for _ in range(rng.choice([0, 0, 1, 4, 12])):
        shape = draw.ellipse if rng.random() < 0.5 else draw.rectangle
        shape(_box(rng, height, width), _colour(rng))
    return np.array(picture)


def gradient(rng, height, width):
    rows, columns = np.mgrid[:height, :width]
    angle = rng.choice([0, np.pi / 2, rng.uniform(0, np.pi)])
    ramp = rows * np.sin(angle) + columns * np.cos(angle)
    if rng.random() < 0.3:
        ramp = np.hypot(rows - rng.uniform(0, height), columns - rng.uniform(0, width))
    ramp = (ramp - ramp.min()) / np.ptp(ramp)
    stops = rng.integers(256, size=(3, rng.integers(2, 4)))
    planes = [np.interp(ramp, np.linspace(0, 1, len(levels)), levels) for levels in stops]
    return np.dstack(planes).round().astype(np.uint8)


def text(rng, height, width):
    picture = Image.new("RGB", (width, height), _background(rng))
    margin = rng.integers(2, width // 8)
    _write(picture, rng, (margin, margin, width - margin, height - margin))
    return np.array(picture)


def screenshot(rng, height, width):
    desktop = gradient if rng.random() < 0.4 else flat
    picture = Image.fromarray(desktop(rng, height, width))
    draw = ImageDraw.Draw(picture)
    for _ in range(rng.integers(1, 5)):
        left, top, right, bottom = _box(rng, height, width)
        draw.rounded_rectangle((left, top, right, bottom), 6, _background(rng), _colour(rng))
        draw.rectangle((left, top, right, top + 20), _colour(rng))
        for x in range(left + 6, right - 16, int(rng.integers(20, 90))):
            draw.ellipse((x, top + 4, x + 12, top + 16), _colour(rng))
        _write(picture, rng, (left + 6, top + 26, right - 6, bottom - 6))
    draw.rectangle((0, height - 28, width, height), _colour(rng))
    return np.array(picture)


def chart(rng, height, width):
    from matplotlib import style
    from matplotlib.figure import Figure

    styles = ["default", "ggplot", "dark_background", "bmh", "Solarize_Light2"]
    with style.context(str(rng.choice(styles))):
        figure = Figure((width / 100, height / 100), dpi=100)
        axes = figure.subplots()
        series = rng.standard_normal((rng.integers(20, 400), rng.integers(2, 6))).cumsum(axis=0)
        plots = [
            lambda: axes.plot(series),
            lambda: axes.scatter(*series.T[:2], c=series[:, 0], alpha=0.6),
            lambda: axes.hist(series),
            lambda: axes.pie(abs(series[0])),
            lambda: axes.stackplot(range(len(series)), abs(series.T)),
            lambda: axes.contourf(series[:20]),
            lambda: axes.imshow(series[:12], aspect="auto"),
        ]
        plots[rng.integers(len(plots))]()
        axes.set_title(_words(rng, 3))
        axes.grid(rng.random() < 0.5)
        buffer = io.BytesIO()
        figure.savefig(buffer, format="tiff")
    return np.array(Image.open(buffer).convert("RGB"))


KINDS = {make.__name__: make for make in (flat, gradient, text, screenshot, chart)}


def _colour(rng):
    return tuple(rng.integers(256, size=3).tolist())


def _background(rng):
    usual = [(255, 255, 255), (255, 255, 255), (0, 0, 0), (240, 240, 240), (30, 30, 34)]
    return [*usual, _colour(rng)][rng.integers(len(usual) + 1)]


def _box(rng, height, width):
    left, top = int(rng.integers(width // 2)), int(rng.integers(height // 2))
    return left, top, int(rng.integers(left + 80, width)), int(rng.integers(top + 60, height))


def _words(rng, count):
    letters = list("eeettaaooiinnsshhrdlcumwfgypbvkT1,")
    return " ".join("".join(rng.choice(letters, rng.integers(1, 10))) for _ in range(count))


def _write(picture, rng, box):
    """Fill a box with lines of text, in an ink that shows on what is there."""
    page = picture.crop(box)
    draw, size = ImageDraw.Draw(page), int(rng.integers(9, 24))
    draw.fontmode = "L" if rng.random() < 0.8 else "1"
    ink = "black" if sum(page.getpixel((0, 0))) > 380 else "white"
    lines = [_words(rng, int(page.width / size / rng.uniform(2.5, 5)) + 1) for _ in range(12)]
    font = ImageFont.load_default(size)
    for top in range(0, page.height, int(size * rng.uniform(1.15, 1.8))):
        draw.text((0, top), lines[rng.integers(len(lines))], ink, font)
    picture.paste(page, box[:2])
