"""Running the installed tools as a user's shell would."""

import io
import json
import os
import subprocess
import sysconfig
import tarfile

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
