// What the fuzz targets share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <string_view>

#include "tests/support/temp_dir.h"

// A promise that must hold for every input.
#define PITH_FUZZ_CHECK(condition) ::pith::fuzz::Check((condition), #condition, __FILE__, __LINE__)

namespace pith::fuzz {

inline void Check(bool holds, const char* condition, const char* file, int line) {
  if (holds) return;
  std::fprintf(stderr, "%s:%d: %s does not hold.\n", file, line, condition);
  std::abort();
}

inline std::string_view AsText(const std::uint8_t* data, std::size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

// Lasts as long as the process.
inline const testing::TempDir& Folder() {
  static const testing::TempDir folder;
  return folder;
}

// Writes or replaces a file in Folder(), and returns its path.
inline std::filesystem::path WriteInput(std::string_view name, std::string_view contents) {
  std::filesystem::remove(Folder().path() / name);  // Truncating is far slower.
  return Folder().Write(name, contents);
}

}  // namespace pith::fuzz
