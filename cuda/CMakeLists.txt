# Always one unit. Operations refer to their CUDA versions by weak symbols, for which a linker takes
# no object from an archive, so they must lie in the object that holds the backend itself.
set(source absent.cpp)
if(VOXAUG_HAS_CUDA)
  file(GLOB includes CONFIGURE_DEPENDS *.cu)
  list(TRANSFORM includes REPLACE ".+" "#include \"\\0\"\n")
  string(JOIN "" includes ${includes})
  set(source ${CMAKE_CURRENT_BINARY_DIR}/unity.cu)
  file(CONFIGURE OUTPUT ${source} CONTENT "${includes}")
endif()
add_library(voxaug_cuda OBJECT ${source})
target_include_directories(voxaug_cuda PRIVATE . ${PROJECT_SOURCE_DIR}/transforms)
