file(GLOB_RECURSE sources CONFIGURE_DEPENDS voxaug/*.cpp)
list(FILTER sources EXCLUDE REGEX "/voxaug/formats/itk/")  # Those are in voxaug_itk.
if(NOT VOXAUG_HAS_PICTURES)
  list(FILTER sources EXCLUDE REGEX "/voxaug/formats/pictures/(png|jpeg|tiff)")
endif()
voxaug_add_library(voxaug ${sources})
voxaug_add_cuda_backend(voxaug)
add_library(voxaug::voxaug ALIAS voxaug)
target_compile_features(voxaug PUBLIC cxx_std_20)
target_include_directories(voxaug PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
target_include_directories(voxaug INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cuda>)
voxaug_forward_old_headers(${CMAKE_CURRENT_BINARY_DIR}/old_headers)
target_include_directories(voxaug INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}/old_headers>)
target_include_directories(voxaug SYSTEM PRIVATE ${VOXAUG_EIGEN_INCLUDE_DIR} ${VOXAUG_JSON_INCLUDE_DIR})
target_link_libraries(voxaug PRIVATE Threads::Threads ZLIB::ZLIB)

if(VOXAUG_GZIP_SUMMARY STREQUAL "libdeflate")
  set_source_files_properties(voxaug/formats/gzip.cpp PROPERTIES COMPILE_DEFINITIONS VOXAUG_LIBDEFLATE)
  target_include_directories(voxaug SYSTEM PRIVATE ${VOXAUG_LIBDEFLATE_INCLUDE_DIR})
  target_link_libraries(voxaug PRIVATE $<BUILD_INTERFACE:${VOXAUG_LIBDEFLATE_LIBRARY}>)
endif()

if(VOXAUG_HAS_PICTURES)
  set_source_files_properties(voxaug/formats/pictures/pictures.cpp PROPERTIES COMPILE_DEFINITIONS VOXAUG_PICTURES)
  target_link_libraries(voxaug PRIVATE PNG::PNG JPEG::JPEG TIFF::TIFF)
endif()

if(VOXAUG_HAS_BLOSC)
  set_source_files_properties(voxaug/formats/blosc.cpp PROPERTIES COMPILE_DEFINITIONS VOXAUG_BLOSC
                              COMPILE_OPTIONS "-isystem;${VOXAUG_BLOSC_INCLUDE_DIR}")
  target_link_libraries(voxaug PRIVATE $<BUILD_INTERFACE:${VOXAUG_BLOSC_LIBRARY}> ${CMAKE_DL_LIBS})
endif()

# Only the kernels and the loops that fill tables repay -O3. The rest plans, and builds faster with less.
# CMake keeps a file with options of its own out of its folder's unit.
set(kernels ${sources})
list(FILTER kernels INCLUDE REGEX
  "/backend/cpu/|/core/(bit_mask|ranked_bits|random)|/plan/maps|/primitives/tables|/grid_distortion")
target_compile_options(voxaug PRIVATE "$<$<CONFIG:Release>:-O2>")
set_source_files_properties(${kernels} PROPERTIES COMPILE_OPTIONS "$<$<CONFIG:Release>:-O3>")
if(VOXAUG_SANITIZE)
  set_source_files_properties(${kernels} PROPERTIES COMPILE_OPTIONS -O1)
endif()
voxaug_unite_by_folder(voxaug ${sources})

# Eigen fuses multiply-adds by hand wherever AVX flags allow it. Under a name of its own, the linker
# cannot swap its functions for those that a program compiled with other flags, or for ITK's.
set_property(SOURCE voxaug/core/geometry.cpp APPEND PROPERTY COMPILE_DEFINITIONS Eigen=VoxaugEigen)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_property(SOURCE voxaug/core/geometry.cpp APPEND PROPERTY COMPILE_OPTIONS -mno-avx)
endif()
