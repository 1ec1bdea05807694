# Finds Eigen, zlib, libdeflate, c-blosc2 and nlohmann-json. A pip build brings c-blosc2 and both
# header libraries with it.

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

# The static library in PyPI's blosc2 holds its codecs too. Any other installation is linked shared.
find_path(VOXAUG_BLOSC_INCLUDE_DIR b2nd.h PATH_SUFFIXES blosc2/include)
if(VOXAUG_BLOSC_INCLUDE_DIR MATCHES "/blosc2/include$")
  find_library(VOXAUG_BLOSC_LIBRARY libblosc2.a HINTS ${VOXAUG_BLOSC_INCLUDE_DIR}/.. PATH_SUFFIXES lib lib64)
elseif(VOXAUG_BLOSC_INCLUDE_DIR)
  find_library(VOXAUG_BLOSC_LIBRARY blosc2)
endif()
option(VOXAUG_BLOSC "Use c-blosc2 where it is installed, to compress caches and read .b2nd" ON)
if(VOXAUG_BLOSC AND VOXAUG_BLOSC_INCLUDE_DIR AND VOXAUG_BLOSC_LIBRARY)
  set(VOXAUG_HAS_BLOSC ON)
  set(VOXAUG_BLOSC_SUMMARY "compressed by c-blosc2")
else()
  set(VOXAUG_HAS_BLOSC OFF)
  set(VOXAUG_BLOSC_SUMMARY "not compressed, for want of c-blosc2 (pip install blosc2)")
endif()

find_path(VOXAUG_JSON_INCLUDE_DIR nlohmann/json.hpp PATH_SUFFIXES nlohmann_json/include)
if(NOT VOXAUG_JSON_INCLUDE_DIR)
  message(FATAL_ERROR "nlohmann-json was not found. On Debian or Ubuntu: apt-get install nlohmann-json3-dev")
endif()
