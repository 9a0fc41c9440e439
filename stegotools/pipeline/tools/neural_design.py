"""What steg-design does for a neural cost: reads the covers, trains, and reports on the way."""

import json
import sys
import zlib
from typing import Any

from tqdm import tqdm

from ...costs.learned import encode_parameters
from ...errors import StegError, about
from ...io.images import decode_image
from ...operations.neural_design import Training, covers_of, train_model
from ..inputs import read_input
from ..runner import Run, write_line
from .design import (
    chosen_covers,
    digest,
    finds_checkpoint,
    open_trace,
    resumed,
    save_checkpoint,
    theta_in,
)


def train(job: Run) -> bytes:
    """Return the file of parameters."""
    args, covers = job.args, []
    resumes, theta = finds_checkpoint(job), theta_in(args.start, args.method)
    for item in chosen_covers(job):
        with about(item.name):
            image = decode_image(item.loaded().data("image"))
            covers += covers_of(image, args.method, args.rate, chroma=args.chroma)
    settings: dict[str, Any] = {"rate": args.rate, "steps": args.steps, "seed": args.seed}
    settings["covers"] = digest([zlib.crc32(cover.elements.tobytes()) for cover in covers])
    first = 0
    if theta is not None:
        settings["start"], first = digest(theta.tolist()), 1
    if resumes:
        theta = theta_in(args.checkpoint, args.method)
        settings, first = resumed(args.checkpoint, settings), _next_round(args.checkpoint)

    def encoded(next_round: int) -> bytes:
        assert theta is not None
        data = encode_parameters(args.method, theta, settings | {"next_round": next_round})
        if args.checkpoint:
            save_checkpoint(args.checkpoint, data)
        return data

    trace = open_trace(job)
    training = Training(*(vars(args)[name] for name in Training._fields))
    reports = train_model(covers, args.method, training, start=theta, first_round=first)
    total, hidden = 10 * (args.rounds + 1 - first), args.quiet or not sys.stderr.isatty()
    for progress in tqdm(reports, "steg-design", total, leave=False, disable=hidden):
        theta = progress.theta
        encoded(progress.round)
        if trace:
            write_line(trace, {"round": progress.round, "loss": progress.loss})
    return encoded(max(first, args.rounds + 1))


def _next_round(path: str) -> int:
    match json.loads(read_input(path)):
        case {"design": {"next_round": int(number)}} if number >= 0:
            return number
    raise StegError(f"{path}: not a checkpoint of this training: give it as --start")
