// Labelled examples, read whole from files.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "client/command/records/records.h"
#include "client/command/terminal/console.h"
#include "pith/v1/train.pb.h"

namespace pith::cli {

struct ExampleFile {
  // Empty if there is no file.
  std::string path;
  std::vector<v1::Example> examples;
  // Where each example starts.
  std::vector<std::int64_t> lines;
};

// Fails if any line is bad, after showing the first few on `console`.
absl::StatusOr<ExampleFile> ReadExamples(const std::string& path, ReadOptions options,
                                         Console& console);

// Without surrounding space, and with a whole number such as 1.0 written as 1.
std::string CleanLabel(const std::string& label);

// Gives labels that differ only in case or the like one spelling, in `files` and in `request`'s
// class weights: that of `request`'s labels, or else the commonest. Says so on `console`, and
// points out labels that look like typos.
void UnifyLabels(const std::vector<ExampleFile*>& files, v1::TrainRequest& request,
                 Console& console);

// "6910 examples in "a.csv": negative (3305), positive (3605)."
std::string Summarize(const ExampleFile& file);

// The file's name, as a data set's display_name.
std::string DisplayName(const ExampleFile& file);

// If `status` is about one of `file`'s examples, puts its line before the message.
absl::Status WithLine(const absl::Status& status, const ExampleFile& file);

}  // namespace pith::cli
