# cmake -DOUTPUT=FILE -DFILES=A|B -P Embed.cmake writes the definitions for server/http/embedded.h.

set(source "#include \"server/http/embedded.h\"\n")
string(REPLACE "|" ";" files "${FILES}")
foreach(file IN LISTS files)
  cmake_path(GET file FILENAME name)
  string(MAKE_C_IDENTIFIER ${name} name)
  file(SIZE ${file} size)
  file(READ ${file} bytes HEX)
  string(REGEX REPLACE ".." "\\\\x\\0" bytes "${bytes}")
  string(APPEND source "constexpr std::string_view pith::server::embedded::${name}"
                       "(\"${bytes}\", ${size});  // NOLINT\n")
endforeach()
file(WRITE ${OUTPUT} "${source}")
