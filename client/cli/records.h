// The inputs of a run, whatever format they come in.
#pragma once

#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>

#include <absl/status/statusor.h>

namespace pith::cli {

struct FieldName {
  std::string name;
  // Whether a record without the field is an error. A field that the user names always is.
  bool required = false;
};

struct FieldNames {
  FieldName text = {"text", true};
  FieldName pair = {"text_pair"};
  FieldName id = {"id"};
  FieldName explanations = {"explanations"};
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
  // The share of the input that ends with this record, if the input's size is known.
  std::optional<double> position;
};

// Not thread-safe.
class RecordReader {
 public:
  virtual ~RecordReader() = default;

  // The next record, or nothing at the end. An error means that no more can be read. Waits for
  // input only until `stop` fires.
  virtual absl::StatusOr<std::optional<Record>> Next(std::stop_token stop) = 0;
};

}  // namespace pith::cli
