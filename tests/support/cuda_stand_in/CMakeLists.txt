# Named as the driver is, so that LibTorch's dlopen() of that finds it already loaded.
add_library(cuda_stand_in SHARED blas.cc devices.cc kernels.cc memory.cc state.cc streams.cc)
pith_configure_target(cuda_stand_in)
target_include_directories(cuda_stand_in SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
set_target_properties(cuda_stand_in PROPERTIES OUTPUT_NAME cuda SOVERSION 1)

# Preloading the stand-in is enough for LibTorch. Pith's kernels and graphs link CUDA's runtime
# statically, so to reach them a program lists this library first instead.
target_link_options(cuda_stand_in INTERFACE LINKER:--no-as-needed)

add_executable(pith-server-stand-in)
target_link_libraries(pith-server-stand-in PRIVATE cuda_stand_in pith_server_main)
