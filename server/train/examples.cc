#include "server/train/examples.h"

#include <algorithm>
#include <set>
#include <utility>

#include <absl/container/flat_hash_map.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include "core/base/error.h"
#include "core/hub/digest.h"
#include "core/model/serve/classifier.h"
#include "server/request/enums.h"
#include "server/request/tokenized_input.h"
#include "server/train/head.h"
#include "server/train/labels.h"

namespace pith::server {
namespace {

class Encoder {
 public:
  Encoder(bool truncate, const train::BaseModel& base, const v1::TrainSettings& settings)
      : truncate_(truncate), base_(base), settings_(settings) {
    for (const std::string& label : settings.labels()) indexes_.emplace(label, indexes_.size());
  }

  absl::Status Add(const v1::Example& example, EncodedExamples& out) const {
    PITH_ASSIGN_OR_RETURN(train::Example encoded, WithTarget(example));
    if (example.input().text().empty() && example.input().text_pair().empty()) {
      return InvalidArgument("EXAMPLE_EMPTY",
                             "It has no text. Set input.text, or leave the example out.");
    }
    PITH_ASSIGN_OR_RETURN(const TokenizedInput input,
                          TokenizeInput({base_.config, *base_.tokenizer, settings_.base_model(),
                                         settings_.max_tokens()},
                                        WithJobRules(example.input()), settings_.unit()));
    PITH_ASSIGN_OR_RETURN(const schedule::Replace replace, FromProto(settings_.replace()));
    PITH_ASSIGN_OR_RETURN(
        encoded.sequence,
        model::MakeSequence(base_.config, *base_.tokenizer, input.encoding, input.units, replace));
    if (!out.split_marker) out.split_marker = input.encoding.split_marker;
    out.truncated += input.truncated() ? 1 : 0;
    encoded.units = input.unit_count();
    out.examples.push_back(std::move(encoded));
    return absl::OkStatus();
  }

 private:
  // An example that has only its labels or its score.
  absl::StatusOr<train::Example> WithTarget(const v1::Example& example) const {
    PITH_RETURN_IF_ERROR(CheckTarget(example));
    if (example.has_labels() && settings_.head() != v1::HEAD_SIGMOID) {
      return InvalidArgument("INVALID_LABELS",
                             "It has a list of labels, which only a sigmoid head can learn. Give "
                             "it one label, or leave head unset.");
    }
    if (settings_.head() == v1::HEAD_REGRESSION) {
      PITH_ASSIGN_OR_RETURN(const double score, ParseScore(example.label()));
      return train::Example{.score = score};
    }
    std::set<int> indexes;
    for (const std::string& label : LabelsOf(example)) {
      const auto index = indexes_.find(indexes_.contains(label) ? label : OtherSpelling(label));
      if (index == indexes_.end()) {
        return InvalidArgument("UNKNOWN_LABEL",
                               Cat("Its label ", Quote(label),
                                   " is not among the model's: ", QuoteList(settings_.labels()),
                                   ". Correct it, or list it in labels."),
                               {{"label", label}});
      }
      indexes.insert(index->second);
    }
    return train::Example{.labels = std::vector(indexes.begin(), indexes.end())};
  }

  v1::Input WithJobRules(v1::Input input) const {
    if (truncate_) input.set_overflow(v1::OVERFLOW_TRUNCATE);
    for (const int segment : settings_.protected_segments()) {
      const bool exists = segment == 0 || !input.text_pair().empty();
      if (exists && std::ranges::count(input.protected_segments(), segment) == 0)
        input.add_protected_segments(segment);
    }
    return input;
  }

  bool truncate_;
  const train::BaseModel& base_;
  const v1::TrainSettings& settings_;
  absl::flat_hash_map<std::string, int> indexes_;
};

}  // namespace

absl::StatusOr<EncodedExamples> EncodeExamples(const ExampleList& examples, std::string_view set,
                                               bool truncate, const train::BaseModel& base,
                                               const v1::TrainSettings& settings,
                                               const Interruption& interruption) {
  const Encoder encoder(truncate, base, settings);
  EncodedExamples encoded;
  encoded.examples.reserve(examples.size());
  for (int index = 0; index < examples.size(); ++index) {
    PITH_RETURN_IF_ERROR(interruption());
    PITH_RETURN_IF_ERROR(AboutExample(encoder.Add(examples[index], encoded), set, index));
  }
  return encoded;
}

absl::StatusOr<std::string> Digest(const google::protobuf::MessageLite& message) {
  std::string bytes;
  {
    google::protobuf::io::StringOutputStream stream(&bytes);
    google::protobuf::io::CodedOutputStream coded(&stream);
    coded.SetSerializationDeterministic(true);
    message.SerializeToCodedStream(&coded);
  }
  return hub::Sha256(bytes);
}

}  // namespace pith::server
