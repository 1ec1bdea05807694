find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 3 CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
pybind11_add_module(_core NO_EXTRAS ${sources})
voxaug_unite_by_folder(_core ${sources})
target_link_libraries(_core PRIVATE voxaug::voxaug)
target_compile_options(_core PRIVATE "$<$<CONFIG:Release>:-O2>")
# Keeps the static libraries, such as c-blosc2, from meeting the copies that other modules load.
target_link_options(_core PRIVATE "$<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,ALL>")
install(TARGETS _core LIBRARY DESTINATION voxaug)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/data/ DESTINATION voxaug/pipelines FILES_MATCHING PATTERN *.json)

if(VOXAUG_HAS_ITK)
  # Files are read on the host, so this module does without a second copy of the kernels.
  pybind11_add_module(_itk_formats NO_EXTRAS itk/module.cpp ${PROJECT_SOURCE_DIR}/cuda/absent.cpp)
  target_link_libraries(_itk_formats PRIVATE voxaug::itk)
  target_compile_options(_itk_formats PRIVATE "$<$<CONFIG:Release>:-O1>")
  target_link_options(_itk_formats PRIVATE "$<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,ALL,--as-needed>")
  # ITK may lie outside the loader's search path, as in a conda environment.
  set_target_properties(_itk_formats PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS _itk_formats LIBRARY DESTINATION voxaug)
endif()
