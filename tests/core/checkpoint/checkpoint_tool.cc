// Lets the Python tests call core/checkpoint and core/hub. Prints one tab-separated record a line.
//
//   checkpoint_tool fetch SOURCE    progress FILE DONE TOTAL ..., then snapshot FOLDER VERSION
//   checkpoint_tool tensors FOLDER  tensor NAME DTYPE SHAPE HEX ...
//
// A failure prints error CODE REASON MESSAGE and exits with 1.

#include <iostream>
#include <span>
#include <string>
#include <string_view>

#include <absl/strings/escaping.h>
#include <absl/strings/str_join.h>

#include "core/base/error.h"
#include "core/checkpoint/stored_weights.h"
#include "core/hub/source.h"

namespace pith::checkpoint {
namespace {

template <typename... Fields>
void Print(std::string_view kind, const Fields&... fields) {
  ((std::cout << kind) << ... << Cat("\t", fields)) << '\n' << std::flush;
}

absl::Status PrintSnapshot(std::string_view source) {
  const auto report = [](const hub::DownloadProgress& progress) {
    Print("progress", progress.file, progress.done_bytes, progress.total_bytes);
  };
  PITH_ASSIGN_OR_RETURN(const hub::Snapshot snapshot, hub::Fetch(source, report));
  Print("snapshot", snapshot.folder.string(), snapshot.version);
  return absl::OkStatus();
}

absl::Status PrintTensors(std::string_view folder) {
  PITH_ASSIGN_OR_RETURN(const auto file, OpenWeights(folder));
  for (const auto& [name, tensor] : file->tensors()) {
    std::string data(tensor.bytes, '\0');
    PITH_RETURN_IF_ERROR(file->Read(tensor, std::as_writable_bytes(std::span(data))));
    Print("tensor", name, tensor.dtype, absl::StrJoin(tensor.shape, ","),
          absl::BytesToHexString(data));
  }
  return absl::OkStatus();
}

int Run(std::string_view command, std::string_view argument) {
  const absl::Status status = command == "fetch" ? PrintSnapshot(argument) : PrintTensors(argument);
  if (status.ok()) return 0;
  Print("error", absl::StatusCodeToString(status.code()), ReasonOf(status), status.message());
  return 1;
}

}  // namespace
}  // namespace pith::checkpoint

int main(int argc, char** argv) { return argc == 3 ? pith::checkpoint::Run(argv[1], argv[2]) : 2; }
