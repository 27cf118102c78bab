// Labelled examples, read whole from files.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "client/command/examples/targets.h"
#include "client/command/records/records.h"
#include "client/command/terminal/console.h"
#include "pith/v1/train.pb.h"

namespace pith::cli {

struct ExampleFile {
  std::string path;
  std::vector<v1::Example> examples;
  // Where each example starts.
  std::vector<std::int64_t> lines;
};

struct ExampleFiles {
  // In the order of their paths.
  std::vector<ExampleFile> files;
  // How their labels are spelled.
  Spellings spellings;
};

// Reads files whose labels belong together, and tells the user what they hold. Fails if any line is
// bad, after showing the first few on `console`.
absl::StatusOr<ExampleFiles> ReadExamples(const std::vector<std::string>& paths, ReadOptions read,
                                          const LabelOptions& labels, Console& console);

// The file's name, as a data set's display_name.
std::string DisplayName(const ExampleFile& file);

// If `status` is about one of `file`'s examples, puts its line before the message.
absl::Status WithLine(const absl::Status& status, const ExampleFile& file);

}  // namespace pith::cli
