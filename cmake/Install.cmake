# The C++ package, as the component "cpp". A wheel leaves it out.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(component COMPONENT cpp)
if(SKBUILD)
  list(APPEND component EXCLUDE_FROM_ALL)
endif()
set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/voxaug)

function(voxaug_install target)
  install(TARGETS ${target} EXPORT ${target}
          ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR} ${component}
          LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} ${component}
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT ${target} NAMESPACE voxaug:: FILE ${target}Targets.cmake
          DESTINATION ${config_dir} ${component})
endfunction()

voxaug_install(voxaug)
if(VOXAUG_HAS_ITK)
  set_target_properties(voxaug_itk PROPERTIES EXPORT_NAME itk)
  voxaug_install(voxaug_itk)
endif()

# Chosen at install time, because a new #include does not make CMake configure again.
set(headers ${PROJECT_BINARY_DIR}/package/include)
install(CODE "include(\"${CMAKE_CURRENT_LIST_DIR}/Headers.cmake\")
              voxaug_collect_headers(\"${headers}\" ${VOXAUG_HAS_ITK})" ${component})
install(DIRECTORY ${headers}/voxaug DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} ${component})

# A static c-blosc2 travels with a static voxaug: it may have come from a temporary environment.
set(VOXAUG_BUNDLED_DIR ${CMAKE_INSTALL_LIBDIR}/voxaug)
if(NOT BUILD_SHARED_LIBS AND VOXAUG_HAS_BLOSC AND VOXAUG_BLOSC_LIBRARY MATCHES "[.]a$")
  install(FILES ${VOXAUG_BLOSC_LIBRARY} DESTINATION ${VOXAUG_BUNDLED_DIR} ${component})
endif()

set(config ${PROJECT_BINARY_DIR}/package/voxaugConfig)
configure_package_config_file(cmake/voxaugConfig.cmake.in ${config}.cmake
                              INSTALL_DESTINATION ${config_dir} PATH_VARS VOXAUG_BUNDLED_DIR
                              NO_SET_AND_CHECK_MACRO)
write_basic_package_version_file(${config}Version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${config}.cmake ${config}Version.cmake DESTINATION ${config_dir} ${component})
