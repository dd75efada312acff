"""What `./build.sh install` gives builds C and C++ programs, which agree with Python."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from outside import ROOT, accuracy, cmake, examples_in, run
from support.resume import outcomes, restored
from twins import twins

import headrace as hr

PAGE = (ROOT / "docs" / "c.md").read_text()

MORE_TARGETS = """
add_executable(relay relay.c)
add_executable(twins twins.cpp)
target_link_libraries(relay PRIVATE headrace::headrace)
target_link_libraries(twins PRIVATE headrace::headrace)
"""


@pytest.fixture(scope="module")
def programs(prefix, tmp_path_factory):
    project = examples_in(tmp_path_factory.mktemp("project"))
    for name in ("relay.c", "twins.cpp"):
        shutil.copy(Path(__file__).with_name(name), project)
    with open(project / "CMakeLists.txt", "a") as lists:
        lists.write(MORE_TARGETS)
    return cmake(project, prefix)


@pytest.fixture(autouse=True)
def among_samples(samples, monkeypatch):
    monkeypatch.chdir(samples)


@pytest.fixture(scope="module")
def cpp_plans(programs, samples):
    return dict(line.split(" ", 1) for line in run(programs / "twins", cwd=samples).splitlines())


def test_only_the_installed_library_has_a_soname(prefix, programs):
    assert "[libheadrace.so.1]" in run("readelf", "--dynamic", programs / "train_c")
    assert f"{prefix}/lib/libheadrace.so.1" in run("ldd", programs / "train_c")
    pythons = Path(hr.__file__).with_name("libheadrace.so")
    assert "SONAME" not in run("readelf", "--dynamic", pythons)


def test_the_package_refuses_a_later_version(prefix, tmp_path):
    lists = (
        "cmake_minimum_required(VERSION 3.18)\nproject(p NONE)\nfind_package(headrace 99 REQUIRED)"
    )
    (tmp_path / "CMakeLists.txt").write_text(lists)
    command = ["cmake", "-S", tmp_path, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}"]
    refusal = subprocess.run(command, capture_output=True, text=True).stderr
    assert f"version: {hr.__version__}" in refusal


@pytest.mark.parametrize("trainer", ["train_c", "train_cpp"])
def test_a_trainer_learns_the_digits(trainer, programs, digits):
    assert accuracy(run(programs / trainer, digits, "0")) < 30
    assert accuracy(run(programs / trainer, digits, "4")) > 85


def hexadecimal(batch):
    return (batch["x"].tobytes() + batch["y"].tobytes()).hex()


def test_three_languages_give_the_same_bytes_and_take_each_others_states(programs):
    def python(state, count):
        dataset = twins()["images"]
        dataset.set_epoch(2)
        iterator = restored(dataset, state) if state else iter(dataset)
        lines = [hexadecimal(next(iterator)) for _ in range(count)]
        return [*lines, json.dumps(iterator.state_dict())]

    def c(state, count):
        options = f'{{"state": {state}}}' if state else '{"epoch": 2}'
        plan = twins()["images"].to_json()
        return run(programs / "relay", plan, options, str(count)).splitlines()

    def cpp(state, count):
        return run(programs / "twins", state, str(count)).splitlines()

    expected = python("", 8)[:-1]
    assert len(set(expected)) == 8
    assert c("", 8)[:-1] == cpp("", 8)[:-1] == expected

    seen, state = [], ""
    for language in (python, c, cpp, python, cpp, c, python, python):
        batch, state = language(state, 1)
        seen.append(batch)
    assert seen == expected


def test_each_step_of_the_builder_is_pythons(cpp_plans, samples):
    assert set(cpp_plans) == set(twins())
    for name, dataset in twins().items():
        iterator = iter(dataset)
        next(iterator)
        state = json.dumps(iterator.state_dict())
        expected = list(outcomes(iterator))
        # Python anchors the paths that it is given, and some sources yield theirs.
        plan = re.sub(r'"(photos|sounds|sales/|train/)', rf'"{samples}/\1', cpp_plans[name])
        assert expected, name
        assert list(outcomes(restored(hr.Dataset.from_json(plan), state))) == expected, name


def offered(*steps):
    """Return the names that the engine offers in place of one that it does not know."""
    with pytest.raises(hr.PlanError) as refusal:
        hr.Dataset.from_json(json.dumps({"version": 1, "steps": steps}))
    listed = re.search(r"(?:use one of|there are) ([\w, ]+)", str(refusal.value))
    return set(listed[1].split(", "))


def test_the_builder_has_every_step_and_expression(cpp_plans):
    source = {"op": "range", "stop": 1}
    steps = (offered({"op": "?"}) | offered(source, {"op": "?"})) & {*dir(hr), *dir(hr.Dataset)}
    expressions = offered(source, {"op": "map", "expressions": {"op": "?"}})
    built = set(re.findall(r'"op":"(\w+)"', "".join(cpp_plans.values())))
    # A plan cannot hold these, so tests/c/wrapper.cpp runs them.
    built |= {"from_arrow", "from_generator", "from_sequence"}
    built |= {"flat_map", "group_by_window", "interleave", "random_map", "scan"}
    # Their methods run them at once, so tests/c has these too.
    built |= {"describe", "write_parquet", "write_tokens", "write_webdataset"}
    assert len(steps) > 35 and len(expressions) > 45
    assert (steps | expressions) - built <= {"on_ray"}


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```$", PAGE, re.MULTILINE | re.DOTALL)


def opening_example(header):
    text = (ROOT / "include" / header).read_text()
    indented = re.search(r"(^( \*|//)   .*\n)+", text, re.MULTILINE)[0]
    return "\n".join(line[2:] for line in indented.splitlines())


def test_the_manuals_cpp_builds_with_its_cmake_file(prefix, tmp_path):
    prelude = "#include <sys/mman.h>\n#include <cassert>\n#include <headrace.hpp>\n"
    prelude += "namespace hr = headrace;\nvoid step(hr::View<uint8_t>, hr::View<int64_t>) {}\n"
    body = f"{{\n{opening_example('headrace.hpp')}\n}}\n{''.join(blocks('cpp'))}"
    (tmp_path / "trainer.cpp").write_text(f"{prelude}int main() {{\n{body}}}\n")
    (tmp_path / "CMakeLists.txt").write_text(*blocks("cmake"))
    assert len(blocks("cpp")) >= 5
    assert run(cmake(tmp_path, prefix) / "trainer")


HEADERS_EXAMPLE = """#include <headrace.h>
#define fail(message) return 1
#define train(values, count) rows += count
int main(void) { int rows = 0; %s return rows != 10; }
"""


@pytest.mark.parametrize(
    "program",
    [*blocks("c"), HEADERS_EXAMPLE % opening_example("headrace.h")],
    ids=["manual", "header"],
)
def test_the_c_examples_build_with_the_manuals_pkg_config_line(program, prefix, tmp_path):
    (tmp_path / "trainer.c").write_text(program)
    (line,) = (block.strip() for block in blocks("sh") if "pkg-config" in block)
    strictly = f"{line} -std=c99 -Wall -Wextra -Wpedantic -Werror"
    run("sh", "-c", strictly, cwd=tmp_path, PKG_CONFIG_PATH=prefix / "lib" / "pkgconfig")
    run(tmp_path / "trainer")
