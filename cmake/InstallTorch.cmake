# Runs at installation. Copies libraries from `torch_dir` and its neighbours into lib/pith, in the
# wheel's own layout, which their run paths rely on. Without `with_cuda` they are those that the CPU
# needs, and with it the others. The notices of NVIDIA's wheels go with their libraries.

file(REAL_PATH ${torch_dir} torch_dir)
cmake_path(GET torch_dir PARENT_PATH wheels)

set(for_cpu ${torch_dir}/lib/libtorch_cpu.so)
file(GET_RUNTIME_DEPENDENCIES LIBRARIES ${for_cpu} RESOLVED_DEPENDENCIES_VAR needed
     CONFLICTING_DEPENDENCIES_PREFIX ignored)
foreach(library IN LISTS needed)
  cmake_path(NORMAL_PATH library)
  string(FIND ${library} ${torch_dir}/ in_torch)
  string(FIND ${library} ${wheels}/nvidia/ in_nvidia)
  if(in_torch EQUAL 0 OR in_nvidia EQUAL 0)
    list(APPEND for_cpu ${library})
  endif()
endforeach()

set(libraries ${for_cpu})
if(with_cuda)
  if(NOT EXISTS ${torch_dir}/lib/libtorch_cuda.so)
    message(FATAL_ERROR "This LibTorch has no CUDA. Build with PITH_TORCH=cuda scripts/build.")
  endif()
  file(GLOB libraries ${torch_dir}/lib/*.so* ${wheels}/nvidia/*/lib/*.so*)
  list(REMOVE_ITEM libraries ${for_cpu} ${torch_dir}/lib/libtorch_python.so)
endif()

foreach(library IN LISTS libraries)
  cmake_path(RELATIVE_PATH library BASE_DIRECTORY ${wheels} OUTPUT_VARIABLE place)
  cmake_path(GET place PARENT_PATH folder)
  file(INSTALL ${library} DESTINATION ${CMAKE_INSTALL_PREFIX}/lib/pith/${folder}
       FOLLOW_SYMLINK_CHAIN)
endforeach()

if(with_cuda)
  set(notices ${CMAKE_INSTALL_PREFIX}/share/pith-cuda/notices)
else()
  set(notices ${CMAKE_INSTALL_PREFIX}/share/pith/notices)
endif()
file(GLOB records ${wheels}/nvidia*.dist-info/RECORD)
foreach(record IN LISTS records)
  # Each line starts with one of the wheel's files.
  file(STRINGS ${record} held)
  list(TRANSFORM held REPLACE "^([^,]*),.*$" "${wheels}/\\1")
  set(left_out ${held})
  list(REMOVE_ITEM left_out ${libraries})
  if(NOT "${left_out}" STREQUAL "${held}")
    list(FILTER held INCLUDE REGEX "/(License|LICENSE)[^/]*$")
    string(REGEX MATCH "([^/]*)\\.dist-info/RECORD$" ignored ${record})
    file(INSTALL ${held} DESTINATION ${notices}/${CMAKE_MATCH_1})
  endif()
endforeach()
