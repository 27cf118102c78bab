# A project of its own, which scripts/fuzz builds with clang. It compiles the parsers alone, without
# LibTorch or gRPC, under libFuzzer, ASan and UBSan.
cmake_minimum_required(VERSION 3.25)
project(PithFuzz LANGUAGES CXX)

set(CMAKE_BUILD_TYPE Fuzz)  # No NDEBUG, so the libraries' assertions hold.
cmake_path(SET PROJECT_SOURCE_DIR NORMALIZE ${CMAKE_CURRENT_SOURCE_DIR}/../..)
set(PITH_UNITY ON)
include(${PROJECT_SOURCE_DIR}/cmake/Options.cmake)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(absl CONFIG REQUIRED)
find_package(nlohmann_json 3.11 CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(libzip REQUIRED IMPORTED_TARGET libzip)
pkg_check_modules(libre2 REQUIRED IMPORTED_TARGET re2)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)

add_compile_options(-O1 -gline-tables-only -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS
                    -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
add_link_options(-fsanitize=fuzzer,address,undefined)

add_subdirectory(${PROJECT_SOURCE_DIR}/core/base base)

# pith_fuzzer(NAME [SOURCES files from the repository's root...] [PRIVATE libraries...])
# builds NAME_fuzzer.cc. NAME_seeds.py FOLDER writes its seeds, and NAME.dict may list its keywords.
function(pith_fuzzer name)
  cmake_parse_arguments(ARG "" "" "SOURCES;PRIVATE" ${ARGN})
  list(TRANSFORM ARG_SOURCES PREPEND ${PROJECT_SOURCE_DIR}/)
  pith_executable(${name}_fuzzer SOURCES ${name}_fuzzer.cc ${ARG_SOURCES}
                  PRIVATE pith_base ${ARG_PRIVATE})
  set_source_files_properties(${name}_fuzzer.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

add_subdirectory(${PROJECT_SOURCE_DIR}/core/checkpoint checkpoint)
pith_fuzzer(adapter PRIVATE pith_checkpoint)
pith_fuzzer(pickle PRIVATE pith_checkpoint)
pith_fuzzer(safetensors PRIVATE pith_checkpoint)
set(readers cell_decoder.cc decoder.cc fields.cc input_file.cc json_document.cc json_lines.cc
            json_record.cc line_reader.cc records.cc table.cc table_header.cc table_rows.cc)
list(TRANSFORM readers PREPEND records/)
list(APPEND readers examples/label_list.cc examples/spellings.cc examples/targets.cc
                    terminal/layout.cc terminal/printable.cc)
list(TRANSFORM readers PREPEND client/command/)
pith_fuzzer(records SOURCES ${readers} PRIVATE csv PkgConfig::utf8proc)

add_subdirectory(${PROJECT_SOURCE_DIR}/core/text text)
pith_fuzzer(tokenizer_files PRIVATE pith_text)
pith_fuzzer(tokenizer_text PRIVATE pith_text)
