"""Holds the headers against tests/api/names.txt, and that list against tests/api/*_pins.hpp.

The pins are compiled as one program, and must use each name. docs/compatibility.md says more.
"""

import argparse
import ctypes.util
import functools
import os
import pathlib
import re
import sys
import tempfile

sys.dont_write_bytecode = True
import api_scan
import libclang

ROOT = pathlib.Path(__file__).resolve().parents[2]
STORED = ROOT / "tests/api/names.txt"
HEADER = re.compile(r"<(berth/[a-z0-9_/]+\.hpp)>")


def public_headers():
    section = (ROOT / "docs/api.md").read_text().split("\n## Headers\n")[1].split("\n## ")[0]
    rows = [line for line in section.splitlines() if line.startswith("|")]
    return HEADER.findall("".join(rows))


@functools.cache
def reached_from(file):
    """A file and all that it includes from this project."""
    found = {str(file)}
    for system, local in re.findall(r'^#include (?:<(berth/.*)>|"(api/.*)")', file.read_text(), re.M):
        found |= reached_from(ROOT / "include" / system if system else ROOT / "tests" / local)
    return found


def macros(headers):
    found = set()
    for file in set().union(*(reached_from(ROOT / "include" / header) for header in headers)):
        # Raw strings hold the macros of generated code.
        code = re.sub(r'R"(\w*)\(.*?\)\1"', "", pathlib.Path(file).read_text(), flags=re.S)
        found |= set(re.findall(r"^\s*#\s*define (?!BERTH_DETAIL_)(\w+)", code, re.M))
    return found


def uses_of_internals(headers, pins):
    """Programs named berth-* are the library's own, and two pages are for those who change it."""
    examples = [file for file in sorted(ROOT.glob("examples/**/*.[ch]pp"))
                if not file.relative_to(ROOT).parts[1].startswith("berth-")]
    pages = [file for file in sorted(ROOT.glob("docs/*.md")) if file.stem not in ("architecture", "development")]
    for file in examples + pages + pins + [ROOT / "README.md"]:
        words = file.read_text()
        for name in sorted(set(re.findall(r"detail::\w+", words))):
            yield f"{file.relative_to(ROOT)} uses {name}, which is not public"
        for header in sorted(set(HEADER.findall(words)) - set(headers)):
            yield f"{file.relative_to(ROOT)} names <{header}>, which is not among the headers of docs/api.md"


def unpinned(names, defined, clang, program, pins):
    used = set()
    for file, places in api_scan.references(clang, program, map(str, pins)).items():
        # The program has every header, so a use counts only if its own file includes the name.
        used |= {place for place in places if place[0] in reached_from(pathlib.Path(file))}
    words = "".join(file.read_text() for file in pins)
    for name in sorted(defined):
        if not re.search(rf"\b{name}\b", words):
            yield name
    for name, places in sorted(names.items()):
        if name.startswith("(kernel"):
            # Nothing in a generic lambda is resolved, so there the spelling must do.
            member = name.split("::")[1]
            if not member.startswith("operator") and not re.search(rf"(\.|::){member}\b", words):
                yield name
        elif not places & used:
            yield name


def skip(reason):
    print(f"berth skipped: the public names ({reason})")
    sys.exit(1 if os.environ.get("CI") else 0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="add the new names to the stored list")
    parser.add_argument("--mpi-headers", help="the folders of mpi.h, with commas between them",
                        default=",".join(map(str, pathlib.Path("/usr/lib").glob("*/openmpi/include"))))
    options = parser.parse_args()
    library = ctypes.util.find_library("clang-16") or ctypes.util.find_library("clang")
    if not library or not options.mpi_headers:
        skip("MPI was not found" if library else "libclang was not found")

    headers = public_headers()
    pins = sorted(ROOT.glob("tests/api/*_pins.hpp"))
    flags = ["-std=c++20", "-Wno-unused", "-DOMPI_SKIP_MPICXX", "-DMPICH_SKIP_MPICXX",
             f"-I{ROOT}/include", f"-I{ROOT}/tests"]
    flags += ["-isystem" + folder for folder in options.mpi_headers.split(",")]
    clang = libclang.Clang(library)
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as source:
        source.writelines(f"#include <{file}>\n" for file in headers + pins)
        source.flush()
        program = clang.parse(source.name, flags)
    if program is None:
        sys.exit("The pins do not compile, so programs that were written for a release would not")

    names = api_scan.Names(clang, program).places
    defined = macros(headers)
    found = names.keys() | defined
    stored = set(STORED.read_text().splitlines())
    if options.write:
        stored |= found
        STORED.write_text("".join(name + "\n" for name in sorted(stored)))

    faults = [f"{name} is lost. A released name is kept for good" for name in sorted(stored - found)]
    faults += [f"{name} is new. Hide it, or document it, pin it and list it with --write"
               for name in sorted(found - stored)]
    faults += [f"{name} has no use in a pin that includes its header"
               for name in unpinned(names, defined, clang, program, pins)]
    faults += uses_of_internals(headers, pins)
    print("\n".join(faults) or f"{len(found)} names in {len(headers)} headers are listed and pinned")
    sys.exit(1 if faults else 0)


main()
