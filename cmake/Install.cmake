# The program, the library, its headers and CMake package, the examples and the docs; and the same as a .deb.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# The installed tree may be moved: the program finds the library by a relative path.
file(RELATIVE_PATH to_library ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(acflow_program PROPERTIES INSTALL_RPATH $ORIGIN/${to_library})

install(TARGETS acflow EXPORT acflow INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS acflow_program)
if(TARGET acflow_mpi)
  install(TARGETS acflow_mpi LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
install(DIRECTORY include/acflow TYPE INCLUDE)
install(DIRECTORY examples DESTINATION ${CMAKE_INSTALL_DATADIR}/acflow PATTERN run.sh EXCLUDE)
install(DIRECTORY docs TYPE DOC)
install(FILES README.md CHANGELOG.md TYPE DOC OPTIONAL)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/acflow)
install(EXPORT acflow NAMESPACE acflow:: FILE acflowTargets.cmake DESTINATION ${package})
write_basic_package_version_file(${PROJECT_BINARY_DIR}/package/acflowConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/acflowConfig.cmake ${PROJECT_BINARY_DIR}/package/acflowConfigVersion.cmake DESTINATION ${package})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_PACKAGE_CONTACT "The acflow project" CACHE STRING "The maintainer that the .deb names")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Advances large ensembles of trajectories, and says where they end, from what\nshare of starts, and which parameter tips them.")
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  # The compiler builds the fast kernels at run time, and the headers use Eigen.
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "g++ | clang, libeigen3-dev")
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "gnuplot-nox | gnuplot, fonts-dejavu-core")
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "openmpi-bin")
  include(CPack)
endif()
