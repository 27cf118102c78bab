# Defines pith_libtorch from a PyTorch wheel's torch/ folder or an unpacked LibTorch, named by
# PITH_TORCH_DIR or found on CMAKE_PREFIX_PATH.
#
# PyTorch's own CMake package is not used. It demands a CUDA toolkit whenever the wheel has CUDA
# support, and it links the CUDA libraries, which Pith opens at run time (core/model/device/cuda.h).

set(PITH_TORCH_DIR "" CACHE PATH "Folder that holds LibTorch's include/ and lib/")

if(PITH_TORCH_DIR)
  set(torch_search PATHS ${PITH_TORCH_DIR}/lib NO_DEFAULT_PATH)
endif()
find_library(torch_cpu_library torch_cpu ${torch_search} NO_CACHE)
if(NOT torch_cpu_library)
  message(FATAL_ERROR "LibTorch was not found. Run scripts/build, which installs it, or pass "
                      "-DPITH_TORCH_DIR=<folder with include/ and lib/>.")
endif()
cmake_path(GET torch_cpu_library PARENT_PATH torch_lib_dir)
cmake_path(GET torch_lib_dir PARENT_PATH torch_dir)

include(${torch_dir}/share/cmake/Torch/TorchConfigVersion.cmake OPTIONAL)
if(NOT PACKAGE_VERSION OR PACKAGE_VERSION VERSION_LESS 2.11)
  message(FATAL_ERROR "Pith needs LibTorch 2.11, but ${torch_dir} holds '${PACKAGE_VERSION}'. "
                      "Run scripts/build, which installs it, or change PITH_TORCH_DIR.")
endif()
message(STATUS "LibTorch ${PACKAGE_VERSION}: ${torch_dir}")
# For server/wheel.
file(WRITE ${PROJECT_BINARY_DIR}/libtorch.txt "${PACKAGE_VERSION}\n${torch_dir}\n")

# Link this PRIVATE: the wheel ships protobuf headers that must not meet Pith's generated code.
add_library(pith_libtorch INTERFACE IMPORTED)
target_include_directories(pith_libtorch INTERFACE ${torch_dir}/include)
target_link_libraries(pith_libtorch INTERFACE ${torch_cpu_library} ${torch_lib_dir}/libc10.so)
