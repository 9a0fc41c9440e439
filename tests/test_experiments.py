import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from pictures import encoded, photo

MAKEFILE = Path(__file__).parents[1] / "experiments/Makefile"
pytestmark = pytest.mark.skipif(not shutil.which("make"), reason="needs GNU Make")


@pytest.fixture
def make(tmp_path):
    (tmp_path / "covers").mkdir()
    for seed in range(16):
        (tmp_path / f"covers/{seed}.png").write_bytes(encoded(photo(32, 40, seed=seed)))
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    usual = ["COVERS=covers", "RATES=0.4", "DETECTORS=spam", "SPLITS=0", f"PYTHON={sys.executable}"]

    def run(*arguments):
        command = ["make", "-j2", "-f", MAKEFILE, *usual, *arguments]
        environment = os.environ | {"PATH": path, "MAKEFLAGS": ""}
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    return run


def test_an_experiment_gives_a_table_and_a_plot_and_resumes(make, tmp_path):
    pytest.importorskip("matplotlib")
    lists = "SCHEMES=lsbm hill+stc", "SPLITS=0 1"
    done = make(*lists)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("steg-features") == 3  # The covers' features serve both schemes.
    scores = sorted(tmp_path.glob("output/scores/hill+stc/0.4/spam/*.json"))
    first, second = (json.loads(path.read_text()) for path in scores)
    assert list(first["variants"]) == ["hill-0.4-stc10"]
    assert first["covers"] == first["stegos"] < 16
    row = f"| spam | hill+stc | {(first['pe'] + second['pe']) / 2:.3f} ± "
    assert row in (tmp_path / "output/table.md").read_text()
    assert "hill+stc" in (tmp_path / "output/plot.svg").read_text()

    scores[0].unlink()
    again = make("scores", *lists).stdout
    assert [again.count(tool) for tool in ("steg-embed", "steg-features", "steg-train")] == [
        0,
        0,
        1,
    ]
    assert json.loads(scores[0].read_text()) == first


def test_a_damaged_cover_stops_the_run_and_removing_it_starts_anew(make, tmp_path):
    (tmp_path / "covers/cut.png").write_bytes(encoded(photo())[:200])
    arguments = "scores", "SCHEMES=siuniward", "PREPARE=--crop 32", "DETECTORS=spam+linear"
    assert make(*arguments).returncode != 0
    assert [path.name for path in (tmp_path / "output").iterdir()] == ["covers.txt"]
    (tmp_path / "covers/cut.png").unlink()
    done = make(*arguments)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("steg-features") == 1  # This scheme brings its own covers.
    (tmp_path / "covers/0.png").unlink()
    assert "steg-prepare" in make("output/covers.tar", *arguments[1:]).stdout


def test_an_unknown_modifier_is_refused(make):
    assert "+sct stands for no options" in make("scores", "SCHEMES=hill+sct").stderr
