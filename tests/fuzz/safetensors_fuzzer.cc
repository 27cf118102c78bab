// An input is one safetensors file, or an index and two shards with "\n--\n" between them.

#include <array>
#include <string>
#include <vector>

#include <absl/strings/str_split.h>

#include "tests/fuzz/weights.h"

namespace pith::fuzz {
namespace {

// A part that starts with a brace is a header on one line, then data. It is given the header's
// length, which a mutation would seldom keep right.
std::string AsFile(const std::string& part) {
  const std::size_t length = part.find('\n');
  if (!part.starts_with('{') || length == std::string::npos) return part;
  std::string file;
  for (int byte = 0; byte < 8; ++byte) file += static_cast<char>((length + 1) >> (8 * byte));
  return file + part;
}

void WriteParts(std::string_view input) {
  constexpr std::array kFiles = {"model.safetensors", "a.safetensors", "b.safetensors"};
  for (const char* file : kFiles) std::filesystem::remove(Folder().path() / file);
  const std::vector<std::string> parts =
      absl::StrSplit(AbslView(input), absl::MaxSplits("\n--\n", 2));
  if (parts.size() <= 1) {
    WriteInput(kFiles[0], AsFile(std::string(input)));
    return;
  }
  WriteInput("model.safetensors.index.json", parts[0]);
  for (std::size_t i = 1; i < parts.size(); ++i) WriteInput(kFiles.at(i), AsFile(parts[i]));
}

}  // namespace
}  // namespace pith::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  pith::fuzz::WriteParts(pith::fuzz::AsText(data, size));
  pith::fuzz::CheckWeights(size);
  return 0;
}
