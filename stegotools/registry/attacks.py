"""The tests of steg-detect that need no training by the user."""

from .entries import Attack, Table

_REPLACEMENT = "LSB replacement at about {rate:.2g} bits per sample"
_ONE_LEVEL = "changes by one level, most like {scheme}"
_ATTACKS = {
    "ws": Attack(
        "weighted_stego:weighted_stego",
        "pixel",
        "weighted stego (Ker, Boehme 2008)",
        _REPLACEMENT,
        0.44,
    ),
    "wssequential": Attack(
        "weighted_stego:weighted_stego_sequential",
        "pixel",
        "weighted stego for a message at the start (Ker 2007)",
        f"sequential {_REPLACEMENT}",
        0.2,
    ),
    "wscolumns": Attack(
        "weighted_stego:weighted_stego_columns",
        "pixel",
        "weighted stego for a message in the first columns",
        "LSB replacement in about {columns} columns at the {start}",
        0.07,
    ),
    "wsplanes": Attack(
        "weighted_stego:weighted_stego_planes",
        "pixel",
        "weighted stego for a message in bit plane 1, 2 or 3",
        "replacement of bit plane {plane}",
        0.05,
    ),
    "lowplane": Attack(
        "low_plane:low_plane",
        "pixel",
        "a last bit plane that is constant or padded",
        "a last bit plane that was cleared or padded with {bit}s",
        0.01,
    ),
    "specks": Attack(
        "flat_areas:specks",
        "layers",
        "small changes all over the flat areas of a screenshot or chart",
        "small changes all over the flat areas ({layer})",
        0.04,
    ),
    "noisystart": Attack(
        "flat_areas:noisy_start",
        "layers",
        "random bits in the flat areas of the first rows or columns",
        "random bits in about {pixels} pixels of {place[channels]}, in {place[order]}",
        0.03,
    ),
    "palette": Attack(
        "palette:palette_neighbours",
        "layers",
        "changes to the indices of a palette picture",
        "changes to the last bit of the palette {layer}",
        0.03,
    ),
    "pvd": Attack(
        "difference_steps:difference_steps",
        "pixel",
        "steps in the histogram of differences (Zhang, Wang 2004)",
        "pixel-value differencing (PVD), with pairs along the {pairs}",
        0.03,
        specific=True,
    ),
    "bpcs": Attack(
        "complexity_gap:complexity_gap",
        "pixel",
        "a gap or a step in the complexities of the bit planes",
        "bit-plane complexity segmentation (BPCS) at a threshold of about {threshold}",
        0.03,
        specific=True,
    ),
    "hcf": Attack(
        "centre_of_mass:centre_of_mass",
        "pixel",
        "the histogram's centre of mass (Harmsen, Pearlman 2003; Ker 2005)",
        "added noise, as from LSB matching",
        on_request=True,
    ),
    "spa": Attack(
        "sample_pairs:sample_pairs",
        "pixel",
        "sample pairs (Dumitrescu, Wu, Wang 2003)",
        _REPLACEMENT,
    ),
    "rs": Attack(
        "rs:rs",
        "pixel",
        "regular and singular groups (Fridrich, Goljan, Du 2001)",
        _REPLACEMENT,
    ),
    "chisquare": Attack(
        "chi_square:chi_square",
        "pixel",
        "equalised pairs of values (Westfeld, Pfitzmann 1999)",
        f"sequential {_REPLACEMENT}",
    ),
    "compatibility": Attack(
        "compatibility:compatibility",
        "pixel",
        "changes to a decoded JPEG (Fridrich, Goljan, Du 2001)",
        "a decoded JPEG whose pixels were changed",
        0.1,
    ),
    "colournet": Attack(
        "tile_tests:colour_net",
        "pixel",
        "a network for LSB matching, HILL and Steghide in colour photographs",
        _ONE_LEVEL,
        2,
        model="colour_net.model",
        thorough=True,
    ),
    "greynet": Attack(
        "tile_tests:grey_net",
        "pixel",
        "the same for grey photographs",
        _ONE_LEVEL,
        2,
        model="grey_net.model",
        thorough=True,
    ),
    "jpegscreen": Attack(
        "jpeg_screen:jpeg_screen",
        "jpeg",
        "a trained detector of Steghide, OutGuess, F5, nsF5 and Jsteg",
        "embedding, most like {tool}",
        0.97,
        model="jpeg_screen.model",
    ),
    "jpegnet": Attack(
        "tile_tests:jpeg_net",
        "jpeg",
        "a network for J-UNIWARD, UERD and their like",
        "changed coefficients, most like {scheme}",
        0.25,
        model="jpeg_net.model",
        thorough=True,
    ),
    "rounding": Attack(
        "rounding:rounding_errors",
        "jpeg",
        "rounding errors at qualities 99 and 100 (Butora, Fridrich 2020)",
        "changed coefficients: the busy blocks do not decode to nearly whole numbers",
        3,
        thorough=True,
    ),
    "histogram": Attack(
        "histogram:histogram",
        "jpeg",
        "the histogram attack on Jsteg",
        "Jsteg at about {rate:.2g} bits per non-zero AC coefficient",
        0.03,
    ),
    "ruled": Attack(
        "ruled_lines:ruled_lines",
        "jpeg",
        "changes along the lines in the JPEG of a screenshot or chart",
        "changed coefficients in {odd} blocks of ruled lines",
        0.6,
    ),
    "calibration": Attack(
        "calibration:calibration",
        "jpeg",
        "the calibration attack on F5 (Fridrich, Goljan, Hogea 2002)",
        "F5 at about {rate:.2g} bits per non-zero AC coefficient",
    ),
    "appended": Attack(
        "appended:appended",
        "file",
        "data after the end of the image",
        "{score:.0f} bytes ({looks_like}) after the end of the image",
    ),
}
ATTACKS = Table("attack", _ATTACKS, "attacks")
DEFAULT_FALSE_ALARM = 0.01


def default_attacks() -> dict[str, Attack]:
    """Return the tests that run without -m."""
    return {name: test for name, test in ATTACKS.items() if not test.on_request}
