"""The C++ library's layers, as its #include lines show them."""

import re
from pathlib import Path

LIBRARY = Path(__file__).resolve().parents[2] / "transforms" / "voxaug"
LAYERS = ["core", "kernels", "backend", "plan", "sample", "formats", "pipeline", "primitives"]
"""Each sees only those before it. Any other folder is a family of transforms, and comes next."""

SOURCES = {
    path.relative_to(LIBRARY): path.read_text()
    for path in LIBRARY.rglob("*")
    if path.suffix in (".h", ".cpp")
}
INCLUDES = [
    (source, Path(header))
    for source, text in SOURCES.items()
    for header in re.findall(r'#include ["<]voxaug/(.*)[">]', text)
]


def level(path):
    if str(path) == "config.h":
        return LAYERS.index("pipeline")
    if len(path.parts) == 1:  # Such as voxaug.h, which gathers all the rest.
        return len(LAYERS) + 1
    if path.parts[0] == "loader":  # It finds the transforms that it needs by their names.
        return len(LAYERS) - 0.5
    return LAYERS.index(path.parts[0]) if path.parts[0] in LAYERS else len(LAYERS)


def offenders(is_wrong):
    assert len(INCLUDES) > 500
    return [
        f"{source} includes {header}" for source, header in INCLUDES if is_wrong(source, header)
    ]


def test_no_layer_includes_a_later_one():
    assert offenders(lambda source, header: level(header) > level(source)) == []


def test_no_family_includes_another():
    def crosses(source, header):
        return level(source) == level(header) == len(LAYERS) and source.parts[0] != header.parts[0]

    assert offenders(crosses) == []


def test_no_source_includes_an_old_path():
    assert offenders(lambda _, header: header not in SOURCES) == []


def test_only_its_own_folder_needs_itk():
    itk = Path("formats", "itk")
    assert offenders(lambda source, header: header.parent == itk != source.parent) == []


def test_no_step_knows_pythons_arrays():
    inside = re.compile(r"Carrier::(Framework|Wrapper)::|carrier\.(framework|wrapper|read_only)")
    knowing = [source for source, text in SOURCES.items() if inside.search(text)]
    assert set(knowing) == {Path("sample", "object_model.h"), Path("sample", "object_model.cpp")}
