# find_package(acflow) gives the target acflow::acflow. CUDA and MPI stay inside the library.
include(CMakeFindDependencyMacro)
find_dependency(Eigen3 3.4 NO_MODULE)
include(${CMAKE_CURRENT_LIST_DIR}/acflowTargets.cmake)
