// The release of these headers. CMake reads its version from here.
#pragma once

#define BERTH_VERSION_MAJOR 1
#define BERTH_VERSION_MINOR 0
#define BERTH_VERSION_PATCH 0

/// Release 1.2.3 is 10203.
#define BERTH_VERSION \
  (BERTH_VERSION_MAJOR * 10000 + BERTH_VERSION_MINOR * 100 + BERTH_VERSION_PATCH)

namespace berth {

// As a variable, it would make -Wshadow warn about every local of this name.
enum : int { version = BERTH_VERSION };

}  // namespace berth
