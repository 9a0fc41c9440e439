"""What all tools promise: inputs, outputs, errors and exit status."""

import io
import os
import pty
import runpy
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from commands import ENVIRONMENT, lines, refusal, sh, unpack
from pictures import encoded, photo

import stegotools
from stegotools.cli import TOOLS

pytestmark = pytest.mark.usefixtures("workdir")
ROOT = Path(__file__).parent.parent
PER_IMAGE = ["steg-cost", "steg-embed --rate 0.2", "steg-features -m spam"]


@pytest.mark.parametrize("tool", TOOLS)
def test_help_version_and_list_need_no_numpy(tool):
    done = sh(f"PYTHONPROFILEIMPORTTIME=1 steg-{tool} --help")
    assert b"examples:" in done.stdout
    assert b"numpy" not in done.stderr
    assert sh(f"steg-{tool} --version").stdout == f"steg-{tool} {stegotools.__version__}\n".encode()
    assert sh(f"steg-{tool} --list").stdout
    refusal(f"steg-{tool} --no-such-option", status=2)


def test_man_pages_and_completions_are_up_to_date():
    for path, text in runpy.run_path(str(ROOT / "man/generate.py"))["generated"]().items():
        assert path.read_text() == text, "run `make generated`"


def test_each_tool_completes_its_own_options():
    script = f"""for file in {ROOT}/completions/bash/*; do . $file; done
    COMP_WORDS=(steg-cost -m w); COMP_CWORD=2; $(complete -p steg-cost | grep -o '_shtab[a-z_]*')
    echo ${{COMPREPLY[@]}}"""
    assert sh(script).stdout == b"wow\n"


@pytest.mark.skipif(not shutil.which("zsh"), reason="needs zsh")
def test_zsh_reads_its_completions():
    assert not sh(f"for file in {ROOT}/completions/zsh/*; do zsh -n $file || exit; done").stderr


@pytest.mark.parametrize("command", PER_IMAGE)
def test_the_way_in_and_the_number_of_jobs_change_nothing(command):
    def products(line):
        items = unpack(sh(line).stdout)
        return [(item["source"], item["members"]) for item in items]

    expected = products(f"{command} -j 1 covers")
    assert [source for source, _ in expected] == [f"{number:02}" for number in range(12)]
    assert products(f"{command} -j 3 covers/*") == expected
    assert products(f"tar -cC covers --sort=name . | {command}") == expected
    assert products(f"printf '%s\\0' covers/* | {command} --files-from - -0") == expected
    shards = [product for i in (1, 2, 3) for product in products(f"{command} --shard {i}/3 covers")]
    assert sorted(shards, key=lambda product: product[0]) == expected
    assert sh(f"{command} < covers/03.png").stdout in expected[3][1].values()


def test_subsets_part_the_sources():
    def sources(options):
        return {item["source"] for item in unpack(sh(f"steg-cost {options} covers").stdout)}

    train, test = sources("--subset train"), sources("--subset test")
    assert train and test and not train & test and len(train | test) == 12
    assert sources("--subset train --split-seed 1") != train
    assert not sources("--subset test --train-fraction 1")


@pytest.mark.parametrize("command", PER_IMAGE)
def test_bad_files_get_a_line_each_and_the_rest_is_done(command):
    Path("covers/text.jpg").write_text("hello")
    Path("covers/empty.png").touch()
    Path("covers/cut.png").write_bytes(Path("cover.png").read_bytes()[:900])
    Path("covers/.DS_Store").write_bytes(b"\0\0\0\1Bud1")
    Path("covers/notes.txt").write_text("hello")
    errors = sh(f"{command} covers -o out/", status=1).stderr.decode().splitlines()
    assert [line.split(": ")[1] for line in errors] == [
        f"covers/{name}" for name in ("cut.png", "empty.png", "text.jpg")
    ]
    assert len(os.listdir("out")) == 12
    assert sum(bool(i["error"]) for i in unpack(sh(f"{command} covers", status=1).stdout)) == 3
    assert "covers/cut.png: " in refusal(f"{command} covers/cut.png -o result")
    assert "absent.png: No such file" in refusal(f"{command} absent.png")
    assert not Path("result").exists()


@pytest.mark.parametrize("command", PER_IMAGE)
def test_odd_names_give_the_same_results_and_never_collide(command):
    os.mkdir("odd")
    jpeg, png = Path("photo.jpg").read_bytes(), Path("cover.png").read_bytes()
    files = {b"a.png": png, b"a.jpg": jpeg, b"really-jpeg.png": jpeg, b"B.JPG": jpeg}
    files |= {
        b"two words.v1.2.png": png,
        b"new\nline.png": png,
        b"caf\xe9.png": png,
        b"-x.png": png,
    }
    for name, data in files.items():
        Path("odd", os.fsdecode(name)).write_bytes(data)
    sh(f"{command} odd -o out/")
    plain = {data: sh(command, stdin=data).stdout for data in (jpeg, png)}
    results = sorted(path.read_bytes() for path in Path("out").iterdir())
    assert results == sorted(plain[data] for data in files.values())


def test_a_name_cannot_break_its_error_line():
    Path("covers/a\nb\x1b[2J.png").touch()
    errors = sh("steg-cost covers", status=1).stderr
    assert errors == b"steg-cost: covers/a\\nb\\x1b[2J.png: the file is empty\n"


@pytest.mark.parametrize("command", ["steg-cost", "steg-features -m spam"])
def test_the_container_does_not_matter(command):
    formats = ("PNG", "PPM", "BMP", "TIFF")
    assert len({sh(command, stdin=encoded(photo(), format)).stdout for format in formats}) == 1


def test_no_output_replaces_an_input():
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    os.link("cover.png", "link.png")
    hide = "steg-embed --message note.txt --key-file key"
    for line in ("cover.png -o cover.png", "cover.png -o link.png", "-o cover.png < cover.png"):
        assert "would replace an input" in refusal(f"{hide} {line}", status=2)
    for target in ("key", "note.txt"):
        assert "would replace an input" in refusal(f"{hide} cover.png -o {target}", status=2)
    assert sh("steg-embed --rate 0.1 covers -o covers/", 1).stderr.count(b"replace an input") == 12
    assert all(path.read_bytes() == data for path, data in before.items())


def test_two_items_cannot_share_an_output():
    shutil.copy("cover.png", "covers/cover.png")
    assert "two outputs" in refusal("steg-cost cover.png covers/cover.png -o out/")


def test_no_name_in_a_stream_leads_out_of_the_folder():
    stream = sh("steg-cost --stream cover.png").stdout.replace(
        b'"stem": "cover"', b'"stem": "../up"'
    )
    assert "leads out" in refusal("steg-embed --rate 0.1 -o out/", stdin=stream)


def test_a_failed_run_keeps_the_old_file_and_leaves_nothing_else():
    Path("out.tar").write_text("old")
    before = set(os.listdir())
    stream = sh("steg-cost covers").stdout
    assert "stdin: the stream is cut" in refusal("steg-cost -o out.tar", stdin=stream[:200_000])
    assert Path("out.tar").read_text() == "old"
    assert set(os.listdir()) == before


def test_binary_never_goes_to_a_terminal():
    _, terminal = pty.openpty()
    for operand in ("cover.png", "covers"):
        done = subprocess.run(
            ["steg-cost", operand], stdout=terminal, stderr=subprocess.PIPE, env=ENVIRONMENT
        )
        assert (done.returncode, b"binary" in done.stderr) == (2, True)


def test_progress_and_errors_share_a_terminal():
    Path("covers/zz.png").touch()
    reader, terminal = pty.openpty()
    line = "tar -cC covers --sort=name . | steg-cost -o out/"
    done = subprocess.run(line, shell=True, stderr=terminal, env=ENVIRONMENT)
    assert done.returncode == 1
    assert os.read(reader, 9999).rstrip(b" \r\n").endswith(b"steg-cost: zz.png: the file is empty")


def test_joined_plain_files_are_not_taken_for_one():
    for command in ("steg-embed --rate 0.1 cover.png", "steg-embed --rate 0.1 photo.jpg"):
        assert "use --stream" in refusal(f"({command}; {command}) | steg-features -m spam")
    assert "empty" in refusal("steg-features -m spam")


def test_a_matrix_has_a_row_for_each_input_or_is_not_written():
    sh("steg-features -m spam covers -o all.npy")
    row = np.load(io.BytesIO(sh("steg-features -m spam covers/05.png").stdout))
    assert np.load("all.npy").shape == (12, 686)
    np.testing.assert_array_equal(np.load("all.npy")[5], row)
    Path("covers/bad.png").touch()
    sh("steg-features -m spam covers -o some.npy", status=1)
    assert not Path("some.npy").exists()


def test_a_name_that_misleads_and_a_folder_for_one_file_are_refused():
    for line in ("cover.png -o x.npz", "cover.png -o x.png", "covers -o x.npy"):
        assert ": x." in refusal(f"steg-cost {line}", status=2)
    assert "not a folder" in refusal("steg-embed --capacity cover.png -o x/", status=2)
    assert not list(Path().glob("x*"))


def test_nothing_to_do_is_not_a_success():
    assert "holds nothing" in refusal("tar -c note.txt | steg-cost -o out/")
    assert "not in this subset" in refusal("steg-cost --subset test --train-fraction 1 cover.png")
    assert "compressed" in refusal("tar -cz covers | steg-cost")
    assert "--costs is empty" in refusal('steg-embed --rate 0.1 --costs "" cover.png', status=2)
    assert "must be open" in refusal("steg-cost <&-")


def test_operands_of_one_source_keep_their_suffixes():
    shutil.copy("photo.jpg", "cover.jpg")
    sh("steg-cost cover.png cover.jpg -o out/")
    assert sorted(os.listdir("out")) == ["cover.jpg.npy", "cover.png.npy"]


def test_capacity_lines_name_failures_too():
    Path("bad.png").touch()
    good, bad = lines("steg-embed --capacity cover.png bad.png", status=1)
    assert good["max_bytes"] > good["bytes_at_rate"]["0.4"] > good["bytes_at_rate"]["0.1"] > 0
    assert bad == {"name": "bad.png", "error": "the file is empty"}
