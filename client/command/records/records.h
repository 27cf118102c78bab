// The inputs of a run, whatever format they come in.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

namespace pith::cli {

struct FieldName {
  // Empty if the field is not read.
  std::string name;
  // Whether a record without the field is an error. A field that the user names always is.
  bool required = false;
};

struct FieldNames {
  FieldName text = {"text", true};
  FieldName pair = {"text_pair"};
  FieldName id = {"id"};
  FieldName explanations = {"explanations"};
  FieldName label;
  // For messages: the flag that names `explanations`.
  const char* explanations_flag = "--explanations_field";
};

enum class Format { kJsonLines, kCsv, kTsv };

// How to read a file of records. Unset options are detected from the file.
struct ReadOptions {
  FieldNames fields;
  std::optional<Format> format;
  std::string encoding;
  std::optional<char> delimiter;
  // Whether cells may be quoted.
  bool quotes = true;
};

struct Record {
  // Where it starts, counted from 1. 0 for a text that is not from a file of records.
  std::int64_t line = 0;
  // Why it cannot be used. The records after it are not affected.
  absl::Status status;
  std::string text;
  std::string pair;
  // As JSON, or empty if absent.
  std::string id;
  std::string explanations;
  // Trimmed, and as JSON if the field holds a list. Empty if it is absent or null.
  std::string label;
  // What the user should know about how the file was read up to here.
  std::vector<std::string> notes;
  // The share of the input that ends with this record, if the input's size is known.
  std::optional<double> position;
};

// What is known about a file only once it has been read.
struct ReadSummary {
  // Such as which rows were skipped.
  std::vector<std::string> notes;
  // Not OK if later records showed that earlier ones were misread.
  absl::Status status;
};

// Not thread-safe.
class RecordReader {
 public:
  virtual ~RecordReader() = default;

  // The next record, or nothing at the end. An error means that no more can be read. Waits for
  // input only until `stop` fires.
  virtual absl::StatusOr<std::optional<Record>> Next(std::stop_token stop) = 0;

  // About the records so far. Whoever reads must pass it on to the user.
  virtual ReadSummary Summary() const { return {}; }
};

// The records of a file in any format, or of standard input for "-". Waits for its first lines.
absl::StatusOr<std::unique_ptr<RecordReader>> OpenRecords(const std::string& path,
                                                          const ReadOptions& options);

}  // namespace pith::cli
