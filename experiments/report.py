"""Sum up steg-score's results as a Markdown table or a plot.

usage: report.py OUTPUT.md|OUTPUT.svg|OUTPUT.png|OUTPUT.pdf SCHEME/RATE/DETECTOR/SPLIT.json...
"""

import json
import statistics
import sys
from collections.abc import Iterable
from pathlib import Path

# P_E on each split, by scheme, rate and detector.
Errors = dict[tuple[str, float, str], list[float]]


def read(paths: Iterable[Path]) -> Errors:
    errors: Errors = {}
    for path in paths:
        scheme, rate, detector, _ = path.parts[-4:]
        figures = json.loads(path.read_text())
        errors.setdefault((scheme, float(rate), detector), []).append(figures["pe"])
    return errors


def axes_of(errors: Errors) -> tuple[list[str], list[float], list[str]]:
    """Return the schemes and detectors in their given order, and the rates in rising order."""
    schemes, rates, detectors = (list(dict.fromkeys(axis)) for axis in zip(*errors, strict=True))
    return schemes, sorted(rates), detectors


def summary(splits: list[float]) -> str:
    """Return the mean, and the standard deviation if there are several splits."""
    spread = f" ± {statistics.stdev(splits):.3f}" if len(splits) > 1 else ""
    return f"{statistics.mean(splits):.3f}{spread}"


def markdown(header: list[str], rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))


def table(errors: Errors) -> str:
    schemes, rates, detectors = axes_of(errors)
    rows = [
        [detector, scheme, *(summary(errors[scheme, rate, detector]) for rate in rates)]
        for detector in detectors
        for scheme in schemes
    ]
    return markdown(["detector", "scheme", *(f"P_E at {rate:g}" for rate in rates)], rows)


def plot(errors: Errors, path: Path, published: Errors | None = None) -> None:
    """Draw a panel for each detector. Bars span the splits, and crosses are published figures."""
    import matplotlib
    from matplotlib.figure import Figure

    schemes, rates, detectors = axes_of(errors)
    figure = Figure(figsize=(1.6 + 3.4 * len(detectors), 3.6), layout="constrained")
    panels = figure.subplots(ncols=len(detectors), sharey=True, squeeze=False)[0]
    for panel, detector in zip(panels, detectors, strict=True):
        panel.set(title=detector, xlabel="Rate", xticks=rates, ylim=(0, 0.52))
        panel.grid(color="0.9")
        for index, scheme in enumerate(schemes):
            splits = [errors[scheme, rate, detector] for rate in rates]
            colour = f"C{index}"
            panel.plot(rates, list(map(statistics.mean, splits)), ".-", color=colour, label=scheme)
            panel.vlines(rates, list(map(min, splits)), list(map(max, splits)), color=colour)
            for rate in rates:
                for error in (published or {}).get((scheme, rate, detector), []):
                    panel.plot(rate, error, "x", color=colour)
    panels[0].set_ylabel("$P_E$")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right upper")
    # The same results give the same SVG, so that it can be kept under version control.
    with matplotlib.rc_context({"svg.hashsalt": "", "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)


if __name__ == "__main__":
    output, *scores = map(Path, sys.argv[1:])
    if output.suffix == ".md":
        output.write_text(table(read(scores)), encoding="utf-8")
    else:
        plot(read(scores), output)
