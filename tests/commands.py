"""Running the installed tools as a user's shell would."""

import io
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import time

ENVIRONMENT = {
    **{name: value for name, value in os.environ.items() if name != "STEG_KEY"},
    "PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"],
}


def sh(command, status=0, stdin=b""):
    """Run a pipeline with no terminal, and check its status (None: any)."""
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command],
        input=stdin,
        capture_output=True,
        env=ENVIRONMENT,
        start_new_session=True,
        timeout=120,
    )
    assert b"Traceback" not in done.stderr, done.stderr.decode()
    assert b"internal error" not in done.stderr, done.stderr.decode()
    assert status in (None, done.returncode), done.stderr.decode(errors="replace")
    return done


def start(command):
    """Start one command as the leader of a process group, with its output in a pipe."""
    return subprocess.Popen(
        ["bash", "-c", f"exec {command}"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=ENVIRONMENT,
        start_new_session=True,
        bufsize=0,
    )


def until(condition):
    for _ in range(3000):
        if value := condition():
            return value
        time.sleep(0.02)
    raise AssertionError("it never happened")


def refusal(command, status=1, stdin=b""):
    """Return the one line of a command that must fail and write nothing."""
    done = sh(command, status, stdin)
    assert done.stdout == b""
    (line,) = done.stderr.decode().splitlines()
    return line


def lines(command, status=0):
    return [json.loads(line) for line in sh(command, status).stdout.splitlines()]


def unpack(stream):
    """Read a stream with nothing but tarfile: each item's description, with its members' bytes."""
    with tarfile.open(fileobj=io.BytesIO(stream)) as archive:
        files = {member.name: archive.extractfile(member).read() for member in archive}
    items = [json.loads(data) for name, data in files.items() if name.endswith(".item.json")]
    for item in items:
        item["members"] = {name.split(".")[1]: files[name] for name in item["members"]}
    return items


def check_crashes(options):
    """Of the images that a worker dies on, only one that does it again may fail."""
    for name in ("05-bomb", "08-fuse"):
        shutil.copy("cover.png", f"covers/{name}.png")
    tool = f"{sys.executable} {os.path.dirname(__file__)}/crashing_tool.py"
    done = sh(f"{tool} -m spam {options} covers covers covers", status=1)
    reason = "its worker died twice (Segmentation fault)"
    assert done.stderr.decode() == f"steg-features: covers/05-bomb.png: {reason}\n" * 3
    assert os.path.exists("burnt")
    expected = unpack(sh("steg-features -m spam -j 1 covers").stdout) * 3
    for item, twin in zip(unpack(done.stdout), expected, strict=True):
        assert item["error"] == reason if "bomb" in twin["name"] else item == twin
