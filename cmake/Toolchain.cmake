# Compiler settings for every target of the project.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(NOT BUILD_SHARED_LIBS)  # A shared library exports all, since our inline code calls into `detail`.
  set(CMAKE_CXX_VISIBILITY_PRESET hidden)
  set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
endif()
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()

# Most of a file's time goes on headers that its neighbours include too, so the sources of a folder
# compile as one unit. Names in their anonymous namespaces must therefore differ.
function(voxaug_unite_by_folder target)
  # Each unit costs two seconds of headers and common templates, so these folders share theirs.
  set(shared sample_pipeline_files_primitives crop_mr spatial_detection label_post_io_utility
             loader_store)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${VOXAUG_UNITY} UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS ARGN)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME folder)
    set(units ${shared} ${folder})
    list(FILTER units INCLUDE REGEX "(^|_)${folder}(_|$)")
    list(GET units 0 unit)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${unit})
  endforeach()
endfunction()
# GCC spends a tenth of such a unit's time collecting its garbage, to save about 150 MB.
if(VOXAUG_UNITY)
  add_compile_options("$<$<COMPILE_LANG_AND_ID:CXX,GNU>:--param=ggc-min-heapsize=524288>")
endif()

# A library that is shared under BUILD_SHARED_LIBS.
function(voxaug_add_library target)
  add_library(${target} ${ARGN})
  if(BUILD_SHARED_LIBS)
    # Sources stay compatible from release to release, but binaries only within a minor version.
    set_target_properties(${target} PROPERTIES VERSION ${PROJECT_VERSION}
                          SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
                          INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON)
    # Our calls go to our own copies of inline functions, whatever flags a program's copies have.
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fno-semantic-interposition>)
    target_link_options(${target} PRIVATE LINKER:-Bsymbolic-functions,--exclude-libs,ALL)
  endif()
endfunction()

find_program(VOXAUG_CCACHE ccache)
if(VOXAUG_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${VOXAUG_CCACHE})
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${VOXAUG_CCACHE})
endif()

# The flags of a user or of a parent project reach our sources too, and must not change results.
string(TOUPPER "${CMAKE_BUILD_TYPE}" configuration)
if(NOT PROJECT_IS_TOP_LEVEL OR CMAKE_CXX_FLAGS OR CMAKE_CXX_FLAGS_${configuration} MATCHES "fast|-[fm]")
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:CXX>:-fno-fast-math;-fno-unsafe-math-optimizations;-fno-finite-math-only>")
endif()

# A fused multiply-add rounds differently, which would change draws, ties and thresholds from one
# machine or backend to the next. Code that wants one calls fma(). Nothing reads the floating-point
# exception flags, and saying so lets loops with comparisons be vectorised.
# Kernels move elements as unsigned integers of the same size, which strict aliasing forbids.
add_compile_options(
  "$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off;-fno-strict-aliasing;-fno-trapping-math;-fno-math-errno>"
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-Wno-missing-field-initializers>"
  "$<$<COMPILE_LANGUAGE:CUDA>:--fmad=false;--expt-relaxed-constexpr;-Xcompiler=-ffp-contract=off>")
if(VOXAUG_SANITIZE)
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:CXX>:-fsanitize=${VOXAUG_SANITIZE};-fno-sanitize-recover=all>"
    "$<$<COMPILE_LANGUAGE:CXX>:-g1;-D_GLIBCXX_ASSERTIONS;-DVOXAUG_SANITIZED>")
  add_link_options(-fsanitize=${VOXAUG_SANITIZE})
endif()
if(VOXAUG_WERROR)
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Werror>"
                      "$<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings>")
endif()
