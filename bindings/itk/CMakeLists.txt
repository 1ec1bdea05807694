file(GLOB_RECURSE sources CONFIGURE_DEPENDS voxaug/*.cpp)
file(GLOB formats CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/transforms/voxaug/formats/itk/*.cpp)
voxaug_add_library(voxaug_itk ${formats} ${sources})
voxaug_unite_by_folder(voxaug_itk ${sources})
set_source_files_properties(${formats} PROPERTIES UNITY_GROUP formats)
add_library(voxaug::itk ALIAS voxaug_itk)
target_include_directories(voxaug_itk PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
# The installed package looks for ITK again, wherever its user has it.
target_include_directories(voxaug_itk SYSTEM PUBLIC "$<BUILD_INTERFACE:${ITK_INCLUDE_DIRS}>")
target_link_libraries(voxaug_itk PUBLIC voxaug::voxaug "$<BUILD_INTERFACE:${ITK_LIBRARIES}>")
if(BZIP2_FOUND)
  target_compile_definitions(voxaug_itk PRIVATE VOXAUG_BZIP2)
  target_link_libraries(voxaug_itk PRIVATE BZip2::BZip2)
endif()
# Debian's ITK 5.2 knows no compiler but GCC. These stand in for the header that says so.
if(ITK_VERSION VERSION_LESS 5.3)
  target_compile_definitions(voxaug_itk PUBLIC
    "$<$<CXX_COMPILER_ID:Clang>:ITK_COMPILER_DETECTION_H;ITK_NOEXCEPT=noexcept>")
endif()
target_compile_options(voxaug_itk PRIVATE "$<$<CONFIG:Release>:-O2>")
# Nothing else refers to the code that registers the formats, so the linker would leave it out.
if(BUILD_SHARED_LIBS)
  target_link_options(voxaug_itk INTERFACE
    LINKER:--push-state,--no-as-needed $<TARGET_FILE:voxaug::itk> LINKER:--pop-state)
else()
  target_link_options(voxaug_itk INTERFACE "LINKER:-u,$<$<PLATFORM_ID:Darwin>:_>voxaug_register_itk_formats")
endif()
