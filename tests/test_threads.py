"""One large image on several threads: the same bits, and never more threads than allowed."""

import multiprocessing
import threading
from contextlib import closing

import numpy as np
import pytest
import skimage.data
from threadpoolctl import threadpool_info, threadpool_limits

import stegotools
from stegotools import dct, threads
from stegotools.costs import learned
from stegotools.features import phases, srm_counts
from stegotools.parallel.forks import Forks
from stegotools.threads import LARGE, map_pieces, per_thread, set_threads, thread_count


@pytest.fixture(autouse=True)
def three_threads():
    set_threads(3)
    yield
    set_threads(None)


def test_pieces_run_side_by_side_and_return_in_order():
    barrier, own = threading.Barrier(3, timeout=60), per_thread(object)

    def work(piece):
        barrier.wait()
        return piece, own(), thread_count()

    before = threading.active_count()
    pieces, scratches, nested = zip(*map_pieces(work, range(9), samples=LARGE), strict=True)
    assert pieces == tuple(range(9)) and len(set(scratches)) == 3 and set(nested) == {1}
    assert threading.active_count() == before


def test_a_small_image_starts_no_thread():
    idents = map_pieces(lambda _: threading.get_ident(), range(4), samples=LARGE - 1)
    assert set(idents) == {threading.get_ident()}


def test_pieces_keep_numpys_error_state_and_pass_errors_on():
    with np.errstate(divide="raise"), pytest.raises(FloatingPointError):
        map_pieces(np.log, [1.0, 0.0], samples=LARGE)


def test_blas_starts_no_threads_inside_pieces():
    def blas(_):
        return max(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")

    with threadpool_limits(2, "blas"):
        assert map_pieces(blas, range(2), samples=LARGE, uses_blas=True) == [1, 1]
        assert blas(None) == 2


@pytest.mark.parametrize(("allowed", "jobs", "each"), [(2, 2, 1), (2, 3, 1), (7, 2, 3)])
def test_forked_workers_share_the_threads(allowed, jobs, each):
    set_threads(allowed)
    with closing(Forks(thread_count, jobs)) as pool:
        assert pool.map_all([LARGE] * jobs) == [each] * jobs


def test_a_programs_default_follows_its_environment(monkeypatch):
    set_threads(None)
    monkeypatch.setattr(threads, "usable_cores", lambda: 8)
    monkeypatch.setenv("OMP_NUM_THREADS", "5")
    assert thread_count() == 5
    monkeypatch.delenv("OMP_NUM_THREADS")
    monkeypatch.setattr(multiprocessing, "parent_process", lambda: None)
    assert thread_count() == 8
    monkeypatch.undo()
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(thread_count) == 1


def outputs(pixels, coefficients, table):
    costs = stegotools.hill(pixels)
    return [
        costs,
        stegotools.hugo(pixels),
        stegotools.mipod(pixels, rate=0.4),
        stegotools.juniward(coefficients, table=table),
        stegotools.learned_costs(coefficients, model="juniwardtuned", table=table),
        stegotools.simulate(pixels, costs, 0.4 * pixels.size, rng=0),
        stegotools.dctr(coefficients, table=table),
        stegotools.gfr(coefficients, table=table),
        stegotools.srm(pixels),
    ]


def test_any_number_of_threads_gives_the_same_bits(monkeypatch):
    pixels = skimage.data.astronaut()[:304, :272].copy()
    table = np.full((8, 8), 6)
    inputs = pixels, dct.encode(pixels[..., 1], table), table
    uncut = outputs(*inputs)
    for module in threads, phases:
        monkeypatch.setattr(module, "LARGE", 1 << 14)
    monkeypatch.setattr(srm_counts, "_RUN", 2)
    monkeypatch.setattr(learned, "_STRIP_ELEMENTS", 1 << 14)
    several = outputs(*inputs)
    set_threads(1)
    for results in zip(uncut, several, outputs(*inputs), strict=True):
        assert len({result.tobytes() for result in results}) == 1
