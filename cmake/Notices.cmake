# Gathers in build/notices the notices of what is compiled into the programs, as a header or a static
# library, and of LibTorch. Every package of the programs carries them.

set(notices ${PROJECT_BINARY_DIR}/notices)
file(REMOVE_RECURSE ${notices})
file(MAKE_DIRECTORY ${notices})

# LibTorch has a copy of libgomp, but not of its notice.
set(packages libabsl-dev libboost${Boost_VERSION_MAJOR}.${Boost_VERSION_MINOR}-dev libcli11-dev
             libeigen3-dev libgomp1 libgrpc++-dev libprotobuf-dev libre2-dev nlohmann-json3-dev
             prometheus-cpp-dev)
foreach(package IN LISTS packages)
  # Other distributions keep them elsewhere, and cannot build the packages.
  if(EXISTS /usr/share/doc/${package}/copyright)
    file(COPY_FILE /usr/share/doc/${package}/copyright ${notices}/${package}.txt)
  endif()
endforeach()

if(PITH_BUILD_SERVER)
  # A wheel has them beside the torch folder, and an unpacked LibTorch may have them inside.
  file(GLOB of_torch ${torch_dir}/../torch-*.dist-info/licenses/* ${torch_dir}/LICENSE*)
  foreach(notice IN LISTS of_torch)
    cmake_path(GET notice STEM name)
    file(COPY_FILE ${notice} ${notices}/pytorch-${name}.txt)
  endforeach()
  # CUDA's runtime is linked statically. All of NVIDIA's packages of it have the same licence.
  file(GLOB of_cuda ${torch_dir}/../nvidia_cuda_runtime*.dist-info/licenses/License.txt)
  if(PITH_HAS_NVCC AND of_cuda)
    list(GET of_cuda 0 notice)
    file(COPY_FILE ${notice} ${notices}/cuda-runtime.txt)
  endif()
endif()
