cmake_minimum_required(VERSION 3.22)
project(voxaug_examples LANGUAGES CXX)

find_package(voxaug 0.1 REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)
find_package(Threads REQUIRED)

add_executable(preprocess preprocess/dataset.cpp preprocess/main.cpp preprocess/preprocessor.cpp)
target_link_libraries(preprocess PRIVATE voxaug::voxaug nlohmann_json::nlohmann_json Threads::Threads)
# With ITK, it reads NRRD, MetaImage and DICOM too.
target_link_libraries(preprocess PRIVATE $<TARGET_NAME_IF_EXISTS:voxaug::itk>)

add_executable(restore_mask restore_mask.cpp)
target_link_libraries(restore_mask PRIVATE voxaug::voxaug)

add_executable(batches batches.cpp)
target_link_libraries(batches PRIVATE voxaug::voxaug)

add_executable(own_transform own_transform.cpp)
target_link_libraries(own_transform PRIVATE voxaug::voxaug)

add_executable(registered_transform registered_transform.cpp)
target_link_libraries(registered_transform PRIVATE voxaug::voxaug)

# find_package(Torch) would ask for the CUDA toolkit that LibTorch was built with.
set(LIBTORCH "" CACHE PATH "LibTorch, or the folder of Python's torch package")
if(LIBTORCH)
  add_executable(segment_scan segment_scan.cpp)
  target_include_directories(segment_scan SYSTEM PRIVATE ${LIBTORCH}/include
                                                         ${LIBTORCH}/include/torch/csrc/api/include)
  target_link_directories(segment_scan PRIVATE ${LIBTORCH}/lib)
  # No symbol of libtorch is named, but loading it gives LibTorch its CUDA backend.
  target_link_libraries(segment_scan PRIVATE voxaug::voxaug $<TARGET_NAME_IF_EXISTS:voxaug::itk>
                                             -Wl,--no-as-needed torch torch_cpu c10)
endif()

# This one calls the CUDA runtime itself, and so needs its headers. It too compiles without nvcc.
find_package(CUDAToolkit QUIET)
if(voxaug_HAS_CUDA AND CUDAToolkit_FOUND)
  add_executable(own_stream own_stream.cpp)
  target_link_libraries(own_stream PRIVATE voxaug::voxaug CUDA::cudart_static)
endif()

# An operation of the program's own. Without its CUDA version it still runs on the CPU.
add_executable(own_kernel own_kernel/main.cpp own_kernel/projection.cpp)
target_link_libraries(own_kernel PRIVATE voxaug::voxaug)
if(voxaug_HAS_CUDA AND CUDAToolkit_NVCC_EXECUTABLE)
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
  enable_language(CUDA)
  target_sources(own_kernel PRIVATE own_kernel/projection.cu)
  set_target_properties(own_kernel PROPERTIES CUDA_ARCHITECTURES "${voxaug_CUDA_ARCHITECTURES}")
  target_compile_options(own_kernel PRIVATE
                         "$<$<COMPILE_LANGUAGE:CUDA>:-std=c++20;--expt-relaxed-constexpr;--fmad=false>")
endif()
