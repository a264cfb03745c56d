"""Prints character_runs.hpp. It needs: pip install unicodedata2==16.0.0"""
import textwrap

import unicodedata2

# The property White_Space, which is the separators and these.
CONTROL_SPACES = "\t\n\v\f\r\x85"


def class_of(character):
    category = "Z" if character in CONTROL_SPACES else unicodedata2.category(character)[0]
    return {"L": 1, "N": 2, "Z": 3}.get(category, 0)


classes = [class_of(chr(code)) for code in range(0x110000)]
runs = [code * 4 + kind for code, kind in enumerate(classes) if code == 0 or kind != classes[code - 1]]
rows = textwrap.fill(" ".join(f"{run:#x}," for run in runs), 100, initial_indent="    ",
                     subsequent_indent="    ")
print(f"""// The letters, numbers and spaces of Unicode {unicodedata2.unidata_version}. \
Made by make_character_runs.py.
#pragma once

#include <cstdint>

namespace gpt2 {{

enum class character_class {{ other, letter, number, space }};

/// For each run of one class, four times its first code point, plus the class.
// clang-format off
inline constexpr std::uint32_t character_runs[] = {{
{rows}
}};
// clang-format on

}}  // namespace gpt2""")
