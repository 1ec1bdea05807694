# Finds Eigen, zlib, libdeflate and nlohmann-json. A pip build brings both header libraries with it.

find_package(Threads REQUIRED)

find_path(VOXAUG_EIGEN_INCLUDE_DIR Eigen/Core
          PATH_SUFFIXES eigen3 include/eigen3 cmeel.prefix/include/eigen3)
if(NOT VOXAUG_EIGEN_INCLUDE_DIR)
  message(FATAL_ERROR "Eigen was not found. On Debian or Ubuntu: apt-get install libeigen3-dev")
endif()

# libdeflate is faster, but only zlib can stop within a stream.
find_package(ZLIB)
if(NOT ZLIB_FOUND)
  message(FATAL_ERROR "zlib was not found. On Debian or Ubuntu: apt-get install zlib1g-dev libdeflate-dev")
endif()
find_path(VOXAUG_LIBDEFLATE_INCLUDE_DIR libdeflate.h)
find_library(VOXAUG_LIBDEFLATE_LIBRARY deflate)
option(VOXAUG_LIBDEFLATE "Use libdeflate for gzip where it is installed; zlib otherwise" ON)
if(VOXAUG_LIBDEFLATE AND VOXAUG_LIBDEFLATE_INCLUDE_DIR AND VOXAUG_LIBDEFLATE_LIBRARY)
  set(VOXAUG_GZIP_SUMMARY libdeflate)
else()
  set(VOXAUG_GZIP_SUMMARY zlib)
endif()

find_path(VOXAUG_JSON_INCLUDE_DIR nlohmann/json.hpp PATH_SUFFIXES nlohmann_json/include)
if(NOT VOXAUG_JSON_INCLUDE_DIR)
  message(FATAL_ERROR "nlohmann-json was not found. On Debian or Ubuntu: apt-get install nlohmann-json3-dev")
endif()
