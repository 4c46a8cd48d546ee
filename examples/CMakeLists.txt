# The example programs. A copy of this folder builds against an installed acflow: cmake -S . -B build
cmake_minimum_required(VERSION 3.22)
project(acflow_examples LANGUAGES CXX)

if(NOT TARGET acflow::acflow)
  find_package(acflow REQUIRED)
endif()

foreach(name basins sweep own_starts model_in_code)
  add_executable(example_${name} ${name}.cpp)
  target_link_libraries(example_${name} PRIVATE acflow::acflow)
endforeach()
