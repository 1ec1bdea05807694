// The library's version. CMake and the Python package read it from here.

#pragma once

// NOLINTBEGIN(*-macro-to-enum): a program tests these with #if.
#define VOXAUG_VERSION_MAJOR 0
#define VOXAUG_VERSION_MINOR 2
#define VOXAUG_VERSION_PATCH 0
// NOLINTEND(*-macro-to-enum)

/// For `#if VOXAUG_VERSION_AT_LEAST(0, 2, 0)`.
#define VOXAUG_VERSION_AT_LEAST(major, minor, patch)                                          \
  ((VOXAUG_VERSION_MAJOR * 1000000) + (VOXAUG_VERSION_MINOR * 1000) + VOXAUG_VERSION_PATCH >= \
   ((major) * 1000000) + ((minor) * 1000) + (patch))

/// The version as a string literal, such as "1.2.3".
#define VOXAUG_VERSION \
  VOXAUG_DETAIL_DOTTED(VOXAUG_VERSION_MAJOR, VOXAUG_VERSION_MINOR, VOXAUG_VERSION_PATCH)

// The outer macro expands its arguments, so that the inner one quotes numbers and not names.
#define VOXAUG_DETAIL_DOTTED(...) VOXAUG_DETAIL_QUOTED(__VA_ARGS__)
#define VOXAUG_DETAIL_QUOTED(major, minor, patch) #major "." #minor "." #patch
