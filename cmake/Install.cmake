# `cmake --install` and the Debian packages. Each component is a package:
#
#   programs  pith          pith-server with the LibTorch that it needs on a CPU, and pith
#   dev       pith-dev      the client library, its headers and CMake package, and the .proto files
#   cuda      pith-cuda     the rest of LibTorch and its CUDA libraries, about 4 GB. Only on request

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/Pith)
install(TARGETS pith_client pith_proto EXPORT PithTargets ARCHIVE COMPONENT dev
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT PithTargets NAMESPACE Pith:: DESTINATION ${package_dir} COMPONENT dev)
write_basic_package_version_file(PithConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/PithConfig.cmake ${PROJECT_BINARY_DIR}/PithConfigVersion.cmake
        DESTINATION ${package_dir} COMPONENT dev)
install(DIRECTORY client/include/pith TYPE INCLUDE COMPONENT dev)
install(DIRECTORY proto/pith/v1 ${PROJECT_BINARY_DIR}/proto/pith/v1
        DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/pith COMPONENT dev
        FILES_MATCHING PATTERN *.proto PATTERN *.h)
set(CPACK_COMPONENTS_ALL dev)

# pith_install_program(NAME [INSTALLED_RUN_PATH BUILT_RUN_PATH])
# When CMake rewrites a run path at installation, it ends the built one with ":", which means the
# current directory. So the program is linked with both paths, and loses the build's when installed.
function(pith_install_program name)
  set(installed "")
  if(ARGN)
    list(GET ARGN 0 installed)
  endif()
  set_target_properties(${name} PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "${ARGN}"
                                           INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS ${name} COMPONENT programs)
  install(CODE "cmake_path(APPEND CMAKE_INSTALL_PREFIX [[${CMAKE_INSTALL_BINDIR}]] ${name}
                           OUTPUT_VARIABLE program)
                file(RPATH_SET FILE \"\$ENV{DESTDIR}\${program}\" NEW_RPATH [[${installed}]])"
          COMPONENT programs)
endfunction()

if(PITH_BUILD_COMMAND)
  pith_install_program(pith)
  list(APPEND CPACK_COMPONENTS_ALL programs)
  include(${CMAKE_CURRENT_LIST_DIR}/Notices.cmake)
  # Not in share/doc, which slim images leave out.
  install(DIRECTORY ${notices} DESTINATION share/pith COMPONENT programs)
endif()

if(PITH_BUILD_SERVER)
  cmake_path(GET torch_dir FILENAME torch_name)
  pith_install_program(pith-server $ORIGIN/../lib/pith/${torch_name}/lib ${torch_lib_dir})
  set(script "set(torch_dir [[${torch_dir}]])\ninclude([[${CMAKE_CURRENT_LIST_DIR}/InstallTorch.cmake]])")
  install(CODE "set(with_cuda OFF)\n${script}" COMPONENT programs)
  install(CODE "set(with_cuda ON)\n${script}" COMPONENT cuda EXCLUDE_FROM_ALL)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Pith project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Explains transformer text classifiers over gRPC")
set(CPACK_PACKAGE_DESCRIPTION "Finds the few words that decide a prediction.")
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE zstd)
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_NAME pith)
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PROGRAMS_PACKAGE_DEPENDS ca-certificates)
set(CPACK_DEBIAN_DEV_PACKAGE_DEPENDS
    "libabsl-dev, libgrpc++-dev, libprotobuf-dev, protobuf-compiler, protobuf-compiler-grpc")
set(CPACK_DEBIAN_CUDA_PACKAGE_DEPENDS "pith (= ${PROJECT_VERSION})")
include(CPack)
