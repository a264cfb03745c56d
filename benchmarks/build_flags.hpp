// How this program was built. CMake writes the definitions.
#pragma once

namespace bench {

extern const char* const build_flags;
extern const char* const built_peers;

}  // namespace bench
