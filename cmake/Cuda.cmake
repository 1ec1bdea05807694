# Decides whether the CUDA backend is built, and for which GPU. Sets VOXAUG_HAS_CUDA.

set(VOXAUG_HAS_CUDA OFF)
if(NOT VOXAUG_CUDA)
  set(VOXAUG_CUDA_SUMMARY "off")
  return()
endif()

if(NOT CMAKE_CUDA_COMPILER)
  find_program(VOXAUG_NVCC NAMES $ENV{CUDACXX} nvcc PATHS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES bin)
else()
  set(VOXAUG_NVCC ${CMAKE_CUDA_COMPILER})
endif()
set(nvcc_version 0)
if(VOXAUG_NVCC)
  execute_process(COMMAND ${VOXAUG_NVCC} --version OUTPUT_VARIABLE nvcc_banner)
  if(nvcc_banner MATCHES "release ([0-9.]+)")
    set(nvcc_version ${CMAKE_MATCH_1})
  endif()
endif()

# Jobs travel as kernel parameters, which may pass 4 KiB from CUDA 12.1 on.
if(nvcc_version VERSION_LESS 12.1)
  if(NOT VOXAUG_CUDA STREQUAL "AUTO")
    message(FATAL_ERROR "VOXAUG_CUDA is ON, but no nvcc of version 12.1 or later was found")
  endif()
  set(VOXAUG_CUDA_SUMMARY "off (no nvcc of version 12.1 or later)")
  return()
endif()

if(NOT CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                  OUTPUT_VARIABLE capabilities RESULT_VARIABLE no_gpu ERROR_QUIET)
  string(REGEX MATCHALL "[0-9]+\\.[0-9]" capabilities "${capabilities}")
  if(no_gpu OR NOT capabilities)
    set(capabilities ${VOXAUG_DEFAULT_GPU})
  endif()
  list(REMOVE_DUPLICATES capabilities)
  string(REPLACE "." "" CMAKE_CUDA_ARCHITECTURES "${capabilities}")
endif()

set(CMAKE_CUDA_COMPILER ${VOXAUG_NVCC})
set(CMAKE_CUDA_RUNTIME_LIBRARY None)  # The backend links the static runtime itself.
enable_language(CUDA)
find_package(CUDAToolkit REQUIRED)
if(CMAKE_VERSION VERSION_LESS 3.25.2)  # Before that, CMake does not know the flag.
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
endif()
set(VOXAUG_HAS_CUDA ON)
set(VOXAUG_CUDA_SUMMARY "${nvcc_version}, architectures ${CMAKE_CUDA_ARCHITECTURES}")
