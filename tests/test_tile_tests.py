"""The shipped networks: their arithmetic, what they find, and their place in triage."""

from pathlib import Path

import numpy as np
import pytest
from pictures import encoded, photo
from skimage import data

import stegotools
from stegotools import colour_net, grey_net, jpeg_net, triage_file
from stegotools.dct import encode
from stegotools.detectors import attacks
from stegotools.detectors.attacks import Inapplicable, tile_tests
from stegotools.detectors.attacks.tile_network import TileNetwork
from stegotools.io.jpeg import JpegImage, compress
from stegotools.model import Model
from stegotools.triage.battery import default_shares


@pytest.fixture(autouse=True)
def experiments(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "experiments")


@pytest.mark.parametrize("kind", ["jpeg", "colour", "grey"])
def test_numpy_computes_what_torch_trained(kind):
    torch = pytest.importorskip("torch")
    from shipped_network import TileNetwork as Trained

    # The maps of the last stage are 7x9, which Winograd's squares do not fill.
    tile, table = np.atleast_3d(photo(56, 72, 3 if kind == "colour" else None)), np.ones((8, 8))
    if kind == "jpeg":
        image = compress(tile[..., 0], 80)
        tile, table = image.coefficients[0][..., None], image.tables[0]
    torch.manual_seed(0)
    trained = Trained(kind, 2).requires_grad_(False).eval()
    for name, values in trained.state_dict().items():
        if name == "gates.weight":  # These start as zeros.
            values += 0.1 * torch.randn_like(values)
        if values.ndim == 1:
            values += 0.2 * (torch.rand_like if "var" in name else torch.randn_like)(values)
    inputs = (torch.tensor(part[None].astype("f")) for part in (tile, table.ravel()))
    network = TileNetwork(Model("tiles", {"tools": ["a", "b"]}, trained.exported()))
    ours = (
        network.of_coefficients(tile[..., 0], table) if kind == "jpeg" else network.of_pixels(tile)
    )
    np.testing.assert_allclose(ours, trained(*inputs).odds[0], atol=1e-3)


@pytest.mark.parametrize(
    ("picture", "scheme", "test"),
    [
        (data.chelsea, "lsbm", "colournet"),
        (data.chelsea, "hill", "colournet"),
        (data.camera, "lsbm", "greynet"),
    ],
)
def test_triage_finds_what_the_quick_tests_miss(picture, scheme, test):
    from shipped_pairs import stego_of

    cover = encoded(picture(), "BMP")
    stego = encoded(stego_of(picture(), None, scheme, 0.6, np.random.default_rng(0)), "BMP")
    assert triage_file(cover)["verdict"] == "cover"
    assert test in triage_file(stego)["reason"]
    assert test not in triage_file(stego, quick=True)["tests"]


@pytest.mark.parametrize("scheme", ["juniward", "uerd"])
def test_a_jpeg_stego_has_evidence_against_it_and_its_cover_less(scheme):
    from shipped_pairs import stego_of

    image = JpegImage(cover := encoded(data.coffee(), "JPEG", quality=75))
    plane = stego_of(image.coefficients[0], image.tables[0], scheme, 0.6, np.random.default_rng(0))
    verdicts = [
        triage_file(file, attack="jpegnet", false_alarm=0.2)["verdict"]
        for file in (cover, image.encode([plane]))
    ]
    assert verdicts == ["cover", "stego"]


def test_the_shares_add_up_whichever_thorough_tests_fit():
    for domain, fitting in [
        ("pixel", ["greynet"]),
        ("pixel", ["colournet"]),
        ("jpeg", ["jpegnet"]),
        ("jpeg", ["jpegnet", "rounding"]),
    ]:
        shares, quick = (default_shares(domain, "photograph", names) for names in (fitting, ()))
        assert shares.keys() - quick.keys() == set(fitting)
        assert sum(shares.values()) == pytest.approx(1)


@pytest.mark.parametrize("shape", [(48, 48), (339, 510), (384, 383), (55, 9000), (3000, 4000)])
def test_tiles_are_disjoint_and_leave_out_little(shape):
    uses = np.zeros(shape, np.uint8)
    for tile in (tiles := tile_tests._tiles(uses)):
        tile += 1
    assert uses.max() == 1 and uses.mean() > 0.84
    (size,) = {tile.shape for tile in tiles}
    assert all(side % 8 == 0 and side < 384 for side in size)


def test_a_grey_picture_scores_the_same_in_rgb_and_on_threads(request):
    grey = data.camera()[:256]
    alone = grey_net(grey)
    request.addfinalizer(lambda: stegotools.set_threads(None))
    stegotools.set_threads(2)
    assert grey_net(np.dstack([grey] * 3)) == alone


def test_each_says_why_it_cannot_judge():
    flat = compress(np.zeros((64, 64), np.uint8), 75)
    cliff = np.where(np.add.outer(range(8), range(8)) < 5, 6, 30)
    cases = {
        "is grey": lambda: colour_net(np.dstack([photo()] * 3)),
        "in colour": lambda: grey_net(photo(64, 64, 3)),
        "more than 8 bits": lambda: grey_net(photo().astype(np.uint16)),
        "under 48 pixels": lambda: grey_net(photo(40, 400)),
        "over 4-fold": lambda: jpeg_net([encode(data.camera(), cliff)], [cliff]),
        "fewer than 200": lambda: jpeg_net(flat.coefficients, flat.tables),
    }
    for reason, call in cases.items():
        with pytest.raises(Inapplicable, match=reason):
            call()


def test_the_weights_stay_under_ten_megabytes():
    sizes = [path.stat().st_size for path in Path(attacks.__file__).parent.glob("*.model")]
    assert len(sizes) == 4 and sum(sizes) < 10e6
