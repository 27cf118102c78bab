#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "core/base/error.h"
#include "core/train/base_model.h"
#include "core/train/options.h"
#include "pith/v1/train.pb.h"

namespace pith::server {

using ExampleList = google::protobuf::RepeatedPtrField<v1::Example>;

struct EncodedExamples {
  std::vector<train::Example> examples;
  int truncated = 0;
  std::optional<std::int32_t> split_marker;  // As in text::Encoding.
};

// Tokenizes the `set` ("train" or "validation") of a job, as `settings` says. With `truncate`, no
// input is refused for its length. Errors name the example.
absl::StatusOr<EncodedExamples> EncodeExamples(const ExampleList& examples, std::string_view set,
                                               bool truncate, const train::BaseModel& base,
                                               const v1::TrainSettings& settings,
                                               const Interruption& interruption);

// The SHA-256 of the message, as protobuf writes it deterministically.
absl::StatusOr<std::string> Digest(const google::protobuf::MessageLite& message);

}  // namespace pith::server
