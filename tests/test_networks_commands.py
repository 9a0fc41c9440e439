import json
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from commands import ENVIRONMENT, lines, refusal, sh
from pictures import encoded, photo

from stegotools.io.models import decode_model

pytest.importorskip("torch")

TRAIN = "steg-train -m cnn -j 1 --device cpu --batch 4 --crop 32"
FRESH = f"{TRAIN} --embed lsbm --rate 1 covers"
MAKEFILE = """\
verdicts: $(patsubst covers/%.png,made/%.jsonl,$(wildcard covers/*.png))
made/%.tar: covers/%.png
\tsteg-cost -m hill --stream $< | steg-embed --rate 1 --coder stc --pairs -o $@
made/%.jsonl: made/%.tar
\tsteg-detect --model ../model --device cpu -o $@ $<
"""


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A folder with covers, their stegos in a stream, and a model that learned from these."""
    folder = tmp_path_factory.mktemp("networks")
    for place, seeds in (("covers", range(8)), ("test/covers", (8, 9))):
        (folder / place).mkdir(parents=True)
        for seed in seeds:
            (folder / place / f"{seed}.png").write_bytes(encoded(photo(40, 48 + seed, seed=seed)))
    sh(
        f"cd {folder} && steg-embed -m lsbm --rate 1 --pairs covers > pairs.tar"
        f" && {TRAIN} --epochs 15 --log log pairs.tar > model"
    )
    return folder


def records(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def test_the_log_follows_the_run_and_the_model_knows_its_images(trained):
    log = records(trained / "log")
    assert len(log) == 20
    assert (log[0]["boost"] > 1, log[-1]["boost"], log[-1]["progress"]) == (True, 1, 1)
    assert log[-1]["loss"] < 0.6
    verdicts = lines(f"cd {trained} && steg-detect --model model covers/0.png test/covers")
    assert [verdict["in_training"] for verdict in verdicts] == [True, False, False]


def test_a_folder_xargs_and_make_give_one_result(trained, monkeypatch):
    monkeypatch.chdir(trained / "test")
    Path("Makefile").write_text(MAKEFILE)
    Path("made").mkdir()
    rest = "steg-embed --rate 1 --coder stc --pairs | steg-detect --model ../model --device cpu"
    chains = [
        f"steg-cost -m hill covers | {rest} -j 2",
        f"ls -r covers/* | xargs -n 1 steg-cost -m hill --stream | {rest} -j 1",
        "make -s && cat made/*.jsonl",
    ]
    results = []
    for chain in chains:
        (figures,) = lines(f"{chain} | tee verdicts.jsonl | steg-score")
        scores = {(v["source"], v["label"]): v["score"] for v in records("verdicts.jsonl")}
        results.append((figures, scores))
    assert len(set(results[0][1].values())) == 4
    assert results[0] == results[1] == results[2]


def test_a_killed_run_resumes_to_the_same_model(trained, monkeypatch):
    monkeypatch.chdir(trained)
    command = f"{FRESH} --epochs 6 --checkpoint saved --log resumed.log -o resumed"
    with subprocess.Popen(command.split(), env=ENVIRONMENT) as process:
        while process.poll() is None and not Path("saved").exists():
            time.sleep(0.005)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert decode_model(Path("saved").read_bytes()).settings["state"][2] < 1
    sh(command)
    assert Path("resumed").read_bytes() == sh(f"{FRESH} --epochs 6").stdout
    steps = [record["step"] for record in records("resumed.log")]
    assert steps == sorted(set(steps))


def test_two_torchrun_processes_train_one_model(trained, monkeypatch):
    monkeypatch.chdir(trained)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    sh(
        f"GLOO_SOCKET_IFNAME={socket.if_indextoname(1)} {sys.executable} -m torch.distributed.run"
        f" --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port} --no-python --"
        f" {FRESH} --epochs 16 --log shared.log > shared"
    )
    last = records("shared.log")[-1]
    assert last["step"] == 16 * 7 / (2 * 4)  # Each step takes a batch from both.
    assert last["loss"] < 0.65
    assert decode_model(Path("shared").read_bytes()).learner == "cnn"


def test_colour_folders_train_and_a_later_model_remembers_them(workdir):
    for folder, change in (("plain", 0), ("marked", 1)):
        Path(folder).mkdir()
        for seed in range(4):
            samples = photo(32, 32, 3, seed) // 64 * 8
            samples[::2, ::2] += change
            Path(f"{folder}/{seed}.png").write_bytes(encoded(samples))
    sh(f"{TRAIN} --epochs 8 --cover plain --stego marked > first")
    sh(f"{TRAIN} --epochs 2 --start first --embed lsbm --rate 1 plain > second")
    first, second = (decode_model(Path(name).read_bytes()) for name in ("first", "second"))
    assert (second.settings["channels"], second.settings["plan"]["curriculum"]) == (3, 1)
    assert set(first.arrays["training_hashes"]) == set(second.arrays["training_hashes"])


def test_jpegs_of_odd_sizes_train_a_model_that_refuses_other_images(workdir):
    Path("jpegs").mkdir()
    for seed in range(6):
        flat = np.uint8(photo(37 + seed, 45, 3, seed=seed) // 16 + 100)
        Path(f"jpegs/{seed}.jpg").write_bytes(encoded(flat, "JPEG", quality=95))
    sh(f"{TRAIN} --embed uerd --rate 1.5 --epochs 15 jpegs > model")
    jpeg, png = lines("steg-detect --model model photo.jpg cover.png", 1)
    assert isinstance(jpeg["score"], float)
    assert png["error"] == "the model takes JPEGs only"


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ("-m cnn --embed hill", 2, "needs --rate"),
        ("-m cnn --learners 3", 2, "does not apply to -m cnn"),
        ("--minutes 3", 2, "does not apply to -m ensemble"),
        ("-m cnn --label cover", 1, "no stegos"),
    ],
)
def test_options_that_cannot_work_are_refused(workdir, options, status, cause):
    assert cause in refusal(f"steg-train {options} covers", status)


def test_without_torch_there_is_a_hint_and_help_still_works(trained, tmp_path):
    (tmp_path / "torch.py").write_text("raise ModuleNotFoundError(name='torch')")
    without = f"cd {trained} && PYTHONPATH={tmp_path}:$PYTHONPATH"
    for command in ("steg-train -m cnn pairs.tar", "steg-detect --model model pairs.tar"):
        assert refusal(f"{without} {command}").endswith('pip install ".[torch]"')
    assert b"--minutes" in sh(f"{without} steg-train --help").stdout
