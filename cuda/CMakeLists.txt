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
# A separate device link would register the kernels with the program's runtime, and not with ours.
set_target_properties(voxaug_cuda PROPERTIES CUDA_SEPARABLE_COMPILATION OFF)
target_include_directories(voxaug_cuda PRIVATE . ${PROJECT_SOURCE_DIR}/transforms)

# Gives `target` the backend, as one object that holds a private copy of the CUDA runtime. A
# program's own runtime, of whatever version, then neither replaces ours nor is replaced by it.
function(voxaug_add_cuda_backend target)
  set(backend $<TARGET_OBJECTS:voxaug_cuda>)
  if(NOT VOXAUG_HAS_CUDA)
    target_sources(${target} PRIVATE ${backend})
    return()
  endif()
  get_target_property(cudart CUDA::cudart_static IMPORTED_LOCATION)
  execute_process(COMMAND ${CMAKE_NM} --portability --extern-only --defined-only ${cudart}
                  OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX REPLACE "[^\n]*:\n| [^\n]*" "" symbols "${symbols}")  # Leaves the names.
  file(CONFIGURE OUTPUT cudart_symbols.txt CONTENT "${symbols}")
  find_program(VOXAUG_GNU_LD NAMES ld.bfd ld REQUIRED)  # CMake may choose lld, which lacks a flag.
  add_custom_command(
    OUTPUT cuda_backend.o BYPRODUCTS cudart.o DEPENDS voxaug_cuda ${backend} ${cudart} VERBATIM
    # The final link would otherwise merge the runtime's section groups with the program's.
    COMMAND ${VOXAUG_GNU_LD} -r --force-group-allocation --whole-archive ${cudart} -o cudart.o
    COMMAND ${VOXAUG_GNU_LD} -r ${backend} cudart.o -o cuda_backend.o
    COMMAND ${CMAKE_OBJCOPY} --localize-symbols=cudart_symbols.txt cuda_backend.o)
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/cuda_backend.o)
  target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS} rt)
endfunction()
