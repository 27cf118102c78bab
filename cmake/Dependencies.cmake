# The distribution's packages, which scripts/setup installs, and LibTorch.

find_package(Threads REQUIRED)
find_package(absl CONFIG REQUIRED)
find_package(Protobuf REQUIRED)
find_package(gRPC CONFIG REQUIRED)

if(PITH_BUILD_COMMAND OR PITH_BUILD_SERVER)
  find_package(nlohmann_json 3.11 CONFIG REQUIRED)
  find_package(CLI11 2.1 CONFIG REQUIRED)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)
endif()

if(PITH_BUILD_COMMAND)
  find_library(PITH_LIBCSV csv REQUIRED)
endif()

if(PITH_BUILD_SERVER)
  find_package(Boost 1.74 CONFIG REQUIRED)
  find_package(CURL REQUIRED)
  find_package(Eigen3 3.4 CONFIG REQUIRED)
  find_package(OpenMP REQUIRED COMPONENTS CXX)
  find_package(OpenSSL REQUIRED)
  find_package(prometheus-cpp CONFIG REQUIRED)
  find_package(SQLite3 3.35 REQUIRED)
  find_package(ZLIB REQUIRED)
  pkg_check_modules(libzip REQUIRED IMPORTED_TARGET libzip>=1.7)
  # Not "re2": with re2_FOUND in the cache, gRPC would skip making its target on a second run.
  pkg_check_modules(libre2 REQUIRED IMPORTED_TARGET re2)
  include(${CMAKE_CURRENT_LIST_DIR}/LibTorch.cmake)
  include(${CMAKE_CURRENT_LIST_DIR}/Cuda.cmake)
endif()
