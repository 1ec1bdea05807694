find_package(GTest REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(voxaug_tests ${sources})
voxaug_unite_by_folder(voxaug_tests ${sources})
target_link_libraries(voxaug_tests PRIVATE voxaug::voxaug GTest::gmock GTest::gtest_main)
# The work happens in the library; optimising the tests would only slow the build.
target_compile_options(voxaug_tests PRIVATE -O0)
add_test(NAME voxaug_tests COMMAND voxaug_tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
