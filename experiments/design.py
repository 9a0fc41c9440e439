"""Rerun the claims of Filler and Fridrich (2011), and print the tables of docs/results/design.md.

usage: python experiments/design.py PIXELS OTHER JPEGS OUT [PART]...

Searches and criteria see only the covers of `--subset train`. Detectors see only the others: they
are trained on each half of them and tested on the other half. OTHER holds pixel covers of another
source, which only detectors see. Results are kept in OUT.
"""

import hashlib
import json
import subprocess
import sys
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
from scipy.stats import ttest_1samp

from stegotools import learned_costs, read_image, simulate
from stegotools.costs.learned import cost_model, decode_parameters, encode_parameters, shipped
from stegotools.design.criteria import margin, mmd
from stegotools.embedding.coefficients import rate_basis
from stegotools.embedding.layers import embed_bits
from stegotools.metrics import compare, evaluate
from stegotools.operations.features import feature_set
from stegotools.registry import COST_MODELS, COSTS, LEARNERS, SCHEMES
from stegotools.splits import fraction_of

PIXELS, OTHER, JPEGS, OUT = map(Path, sys.argv[1:5])
FOLDERS = {"pixel": PIXELS, "other": OTHER, "jpeg": JPEGS}
SVM_COVERS = 800  # Its grid search is the slowest step.
STARTS = 8  # Of each search in figure 2.


@cache
def covers(kind, subset):
    """Return (elements, table) of a subset's covers, in a random order."""
    places = {fraction_of("split", 0, path.stem): path for path in FOLDERS[kind].iterdir()}
    share = 0 if kind == "other" else 0.5
    paths = [places[place] for place in sorted(places) if (place < share) == (subset == "train")]
    return [
        (image.samples, None) if kind != "jpeg" else (image.coefficients[0], image.tables[0])
        for image in map(read_image, map(str, paths))
    ]


def stegos(images, method, rate, theta=None, stc=False):
    for seed, (cover, table) in enumerate(images):
        rng = np.random.default_rng([seed, 1])
        bits = rate * rate_basis(cover, table)
        if method in SCHEMES:
            yield SCHEMES[method](cover, bits, rng), table
            continue
        if theta is None:
            costs = COSTS[method](cover, table=table)
        else:
            costs = learned_costs(cover, model=method, theta=theta, table=table)
        if stc:
            message = rng.integers(2, size=round(bits), dtype=np.uint8)
            yield embed_bits(cover, costs, message, seed=rng.bytes(32), height=10).stego, table
        else:
            yield simulate(cover, costs, bits, rng), table


def features(images, word):
    describe = feature_set(word).of_elements
    return np.array([describe(*image) for image in images])


@cache
def test_features(kind, word, count):
    return features(covers(kind, "test")[:count], word)


def halves(method, rate, word="cdf", *, theta=None, stc=False, kind=None):
    """Return each half's scores: from the Gaussian SVM for small sets, else ridge regression."""
    if theta is None and method in COST_MODELS:
        theta = shipped(method)
    kind = kind or (COSTS | SCHEMES)[method].takes
    key = repr((method, rate, word, stc, kind, None if theta is None else theta.tolist()))
    path = OUT / f"{method}-{rate}-{hashlib.sha256(key.encode()).hexdigest()[:12]}-scores.json"
    if not path.exists():
        learner, count = ("svm", SVM_COVERS) if word.startswith("cdf") else ("linear", None)
        changed = features(stegos(covers(kind, "test")[:count], method, rate, theta, stc), word)
        vectors = np.concatenate([test_features(kind, word, count), changed])
        labels, sources = np.divmod(np.arange(len(vectors)), len(changed))
        labels, folds = labels.astype(bool), []
        for half in (sources % 2 == 0, sources % 2 == 1):
            model = LEARNERS[learner](vectors[half], labels[half], sources[half], seed=0)
            scores = np.array(list(map(LEARNERS[learner].load("scorer")(model), vectors[~half])))
            folds.append([part.tolist() for part in (scores, labels[~half], sources[~half])])
        path.write_text(json.dumps(folds))
    return json.loads(path.read_text())


def error(*embedding, **keywords):
    """Return P_E as text, for the arguments of `halves`."""
    figures = [evaluate(*half) for half in halves(*embedding, **keywords)]
    # The halves' ends are averaged, not narrowed: their bias is the same, and does not cancel.
    pe, low, high = np.mean([[fold["pe"], *fold["pe_ci"]] for fold in figures], axis=0)
    return f"{pe:.3f} ({low:.3f} to {high:.3f})"


def mean_error(folds):
    return np.mean([evaluate(*half)["pe"] for half in folds])


def gain(baseline, other):
    """Return by how much the other's P_E is higher, from paired tests on the two `halves`."""
    tests = list(map(compare, baseline, other))
    mean = np.mean([test["difference"] for test in tests])
    reach = np.linalg.norm([np.ptp(test["difference_ci"]) / 2 for test in tests]) / 2
    return f"{mean:+.3f} ({mean - reach:+.3f} to {mean + reach:+.3f})"


def design(name, model, options, rate=0.5):
    """Run steg-design, and return theta and the record of its search."""
    path = OUT / f"{name}.json"
    if not path.exists():
        folder = FOLDERS[COST_MODELS[model].takes]
        command = f"steg-design -m {model} --rate {rate} --subset train {options}".split()
        subprocess.run([*command, folder, "--trace", OUT / f"{name}.jsonl", "-o", path], check=True)
    return decode_parameters(path.read_bytes())[1], json.loads(path.read_text())["design"]


def table(*titles):
    print()
    row(*titles)
    row(*["---"] * len(titles))


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def parameters():
    """Learn what is shipped: OUT/MODEL.json goes into stegotools/costs/parameters."""
    recipes = Path(__file__).with_name("design-parameters.txt").read_text().splitlines()
    table("model", "options", "validation margin")
    for model, options in (line.split(maxsplit=1) for line in recipes):
        row(f"`{model}`", f"`{options}`", f"{design(model, model, options)[1]['validation']:.2f}")


def figure1():
    images = covers("pixel", "train")[:80]
    plain = features(images, "cdf")
    table("theta", "margin, 40 covers", "margin, 80", "MMD x 1000, 80", "P_E")
    for theta in np.array([[0], [0.1], [1], [10], [100]]):
        changed = features(stegos(images, "inverse", 0.5, theta), "cdf")
        margins = (f"{margin(plain[:n], changed[:n])[0]:.3f}" for n in (40, 80))
        distance = f"{1000 * mmd(plain, changed)[0]:.2f}"
        row(f"{theta[0]:g}", *margins, distance, error("inverse", 0.5, theta=theta))


def figure2():
    """Each criterion with the paper's search for it, from several random starts."""
    table("seed", "criterion", "evaluations", "at first", "halfway", "at the end", "P_E", "gain")
    gains = []
    for seed in range(STARTS):
        baseline = None
        for criterion, search in ("mmd", "descent"), ("margin", "neldermead"):
            name = f"diff1-{criterion}-{seed}"
            options = f"--features spam --images 80 --validation 0 --evaluations 250 --seed {seed}"
            theta, _ = design(name, "diff1", f"{options} --criterion {criterion} --search {search}")
            points = list(map(json.loads, (OUT / f"{name}.jsonl").read_text().splitlines()))
            lows = np.minimum.accumulate([point["training"] for point in points])
            values = (f"{low:.3g}" for low in lows[[0, len(lows) // 2, -1]])
            scores = halves("diff1", 0.5, theta=theta)
            figures = error("diff1", 0.5, theta=theta), gain(baseline, scores) if baseline else ""
            row(seed, criterion, len(points), *values, *figures)
            gains += [mean_error(scores) - mean_error(baseline)] if baseline else []
            baseline = scores
    low, high = ttest_1samp(gains, 0).confidence_interval()
    print(f"\nThe mean gain over the starts is {np.mean(gains):+.3f} ({low:+.3f} to {high:+.3f}).")


def figure3():
    """Costs that were learned on PIXELS at several rates, against HUGO on both sources."""
    options = "--features spam --images 160 --evaluations 36"
    learned = {r: design(f"diff3-at-{r}", "diff3", options, r)[0] for r in (0.2, 0.5, 0.8)}
    table("tested on", "costs", "learned at", "P_E at 0.8", "gain")
    for kind in "pixel", "other":
        row(FOLDERS[kind].name, "`hugo`", "", error("hugo", 0.8, kind=kind), "")
        for rate, theta in learned.items():
            ahead = gain(
                halves("hugo", 0.8, kind=kind), halves("diff3", 0.8, theta=theta, kind=kind)
            )
            row("", "`diff3`", rate, error("diff3", 0.8, theta=theta, kind=kind), ahead)


def searches():
    """All begin at the same point, with the same budget."""
    names = "probes", "neldermead", "descent"
    table("model", "covers", "evaluations", "start", *(f"`{name}`" for name in names))
    for (images, budget), model in product([(80, 200), (300, 90)], ["interonly", "diff2", "diff3"]):
        start = OUT / f"{model}-start.json"
        start.write_bytes(encode_parameters(model, cost_model(model).start(), {}))
        options = f"--images {images} --validation 0.5 --evaluations {budget} --start {start}"
        records = [
            design(f"{model}-{images}-{n}", model, f"{options} --search {n}")[1] for n in names
        ]
        first = json.loads((OUT / f"{model}-{images}-probes.jsonl").read_text().splitlines()[0])
        margins = (f"{record['validation']:.2f}" for record in (first, *records))
        row(f"`{model}`", images, budget, *margins)


def pixels():
    table("costs", "CDF at 0.5", "CDF at 0.8", "SRM at 0.4")
    for method in "hugo", "hill", "diff2", "diff3":
        row(f"`{method}`", error(method, 0.5), error(method, 0.8), error(method, 0.4, "srm"))
    row("`diff3` with STC", error("diff3", 0.5, stc=True), "", "")


def jpegs():
    table("method", "rate", "CDF", "CDF, 2x4 crop")
    for rate in 0.1, 0.15, 0.2:
        row("`nsf5`", rate, error("nsf5", rate), error("nsf5", rate, "cdf:2x4"))
    for rate in 0.2, 0.4:
        row("`interblock`", rate, error("interblock", rate), error("interblock", rate, "cdf:2x4"))
    row("`interblock` with STC", 0.4, error("interblock", 0.4, stc=True), "")
    for method in "interonly", "interafter", "frequency":
        row(f"`{method}`", 0.4, error(method, 0.4), "")


def dctr():
    table("costs", "DCTR at 0.4", "GFR at 0.4")
    for method in "juniward", *(name for name, m in COST_MODELS.items() if m.takes == "jpeg"):
        gfr = error(method, 0.4, "gfr") if method.startswith("juniward") else ""
        row(f"`{method}`", error(method, 0.4, "dctr"), gfr)


if __name__ == "__main__":
    OUT.mkdir(parents=True, exist_ok=True)
    parts = [parameters, figure1, figure2, figure3, searches, pixels, jpegs, dctr]
    for part in parts:
        if part.__name__ in sys.argv[5:] or not sys.argv[5:]:
            part()
