find_package(GTest REQUIRED)

add_library(acflow_testing INTERFACE)
target_include_directories(acflow_testing INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/support)
target_link_libraries(acflow_testing INTERFACE acflow acflow_internal GTest::gmock GTest::gtest_main)

# One program per folder: tests/NAME/*_test.cpp gives test_NAME.
file(GLOB all_tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
list(TRANSFORM all_tests REPLACE "/.*" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
foreach(folder IN LISTS folders)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  add_executable(test_${folder} ${sources})
  target_link_libraries(test_${folder} PRIVATE acflow_testing)
  add_test(NAME ${folder} COMMAND test_${folder} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${folder} PROPERTIES ENVIRONMENT ACFLOW_CACHE=${PROJECT_BINARY_DIR}/kernel-cache)
  include(${folder}/extra.cmake OPTIONAL)
endforeach()
