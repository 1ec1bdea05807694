# Copies the headers that an installation has into FOLDER, for Doxygen.
include(${CMAKE_CURRENT_LIST_DIR}/../../cmake/Headers.cmake)
voxaug_collect_headers(${FOLDER} TRUE)
