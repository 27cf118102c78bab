# Compiler settings, and the helpers that every target is declared with.

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

if(PITH_SANITIZER)
  add_compile_options(-fsanitize=${PITH_SANITIZER} -fno-sanitize-recover=all -g1
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${PITH_SANITIZER})
endif()

find_program(PITH_CCACHE ccache)
if(PITH_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # The base directory lets checkouts in different folders share their results.
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}
                                  ${PITH_CCACHE})
endif()

function(pith_configure_target name)
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  set_target_properties(${name} PROPERTIES UNITY_BUILD ${PITH_UNITY} UNITY_BUILD_BATCH_SIZE 10)
  # Options structs are filled with designated initialisers that leave the defaults out.
  target_compile_options(${name} PRIVATE -Wall -Wextra -Wshadow -Wno-missing-field-initializers)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    # GCC 12 reports overlapping copies inside std::string that cannot happen (GCC bug 105329).
    target_compile_options(${name} PRIVATE -Wno-restrict)
  endif()
  if(PITH_WERROR)
    target_compile_options(${name} PRIVATE -Werror)
  endif()
endfunction()

# For a library that counts the bits of masks. Every x86-64 that LibTorch runs on has the instruction.
function(pith_use_popcount name)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    target_compile_options(${name} PRIVATE -mpopcnt)
  endif()
endfunction()

# pith_library(NAME SOURCES files... [PUBLIC libraries...] [PRIVATE libraries...])
function(pith_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  add_library(${name} STATIC ${ARG_SOURCES})
  target_link_libraries(${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
  pith_configure_target(${name})
endfunction()

# pith_executable(NAME SOURCES files... [PRIVATE libraries...])
function(pith_executable name)
  cmake_parse_arguments(ARG "" "" "SOURCES;PRIVATE" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE ${ARG_PRIVATE})
  pith_configure_target(${name})
endfunction()
