# Decides whether the ITK library is built. Sets VOXAUG_HAS_ITK.

set(VOXAUG_HAS_ITK OFF)
set(VOXAUG_ITK_SUMMARY "off")
if(NOT VOXAUG_ITK)
  return()
endif()

set(VOXAUG_ITK_COMPONENTS ITKCommon ITKIOImageBase ITKIONRRD ITKIOMeta ITKIOGDCM ITKGDCM ITKNrrdIO
                          ITKIOGIPL ITKIOMINC ITKIOMRC ITKIOVTK)
find_package(ITK QUIET COMPONENTS ${VOXAUG_ITK_COMPONENTS})
if(ITK_FOUND AND ITK_VERSION VERSION_GREATER_EQUAL 5.2)
  set(VOXAUG_HAS_ITK ON)
  set(VOXAUG_ITK_SUMMARY ${ITK_VERSION})
  find_package(BZip2 QUIET)  # For NRRD.
elseif(VOXAUG_ITK STREQUAL "AUTO")
  set(VOXAUG_ITK_SUMMARY "off (no ITK of version 5.2 or later)")
else()
  message(FATAL_ERROR "VOXAUG_ITK is ON, but no ITK of version 5.2 or later was found. On Debian or Ubuntu: apt-get install libinsighttoolkit5-dev")
endif()
