# A project of its own, which run.sh builds against a finished build of acflow.
cmake_minimum_required(VERSION 3.22)
project(acflow_benchmark LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(ACFLOW_BUILD "" CACHE PATH "The folder that holds the built acflow library")
find_library(ACFLOW_LIBRARY acflow PATHS ${ACFLOW_BUILD} NO_DEFAULT_PATH REQUIRED)
find_package(Boost 1.74 REQUIRED CONFIG)
find_package(fmt REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)

add_executable(benchmark main.cpp harness.cpp models.cpp own_jobs.cpp peer_jobs.cpp wide_job.cpp)
target_include_directories(benchmark PRIVATE ../../include)
target_link_libraries(benchmark PRIVATE ${ACFLOW_LIBRARY} fmt::fmt nlohmann_json::nlohmann_json)

add_executable(odeint_peer peers/odeint.cpp)
target_compile_options(odeint_peer PRIVATE -O3 -march=native -ffast-math -DNDEBUG)
target_link_libraries(odeint_peer PRIVATE Boost::headers)
