#include "server/models/record.h"

#include <string>

#include <google/protobuf/util/json_util.h>

#include "core/base/files.h"
#include "core/base/json.h"
#include "core/checkpoint/safetensors.h"
#include "core/checkpoint/weights_form.h"

namespace pith::server {
namespace {

namespace json = google::protobuf::util;

constexpr char kFile[] = "pith_training.json";

}  // namespace

bool HasRecord(const std::filesystem::path& folder) { return IsFile(folder / kFile); }

absl::StatusOr<std::optional<v1::TrainingRecord>> ReadRecord(const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / kFile;
  PITH_ASSIGN_OR_RETURN(const bool exists, HasFile(path));
  if (!exists) return std::nullopt;
  PITH_ASSIGN_OR_RETURN(const nlohmann::json object, ReadJsonObject(path));
  json::JsonParseOptions options;
  options.ignore_unknown_fields = true;  // A later release may add some within the same format.
  v1::TrainingRecord record;
  if (const auto status = json::JsonStringToMessage(object.dump(), &record, options);
      !status.ok()) {
    return MalformedFile(path, Cat(Printable(status.ToString(), 300), "."));
  }
  if (record.format_version() > kRecordFormat) {
    return Error(absl::StatusCode::kFailedPrecondition, "STATE_TOO_NEW",
                 Cat(Quote(path.string()), " has format ", record.format_version(),
                     " but this release reads up to ", kRecordFormat, ". Upgrade Pith."));
  }
  return record;
}

absl::Status WriteRecord(const std::filesystem::path& folder, const v1::TrainingRecord& record) {
  json::JsonPrintOptions options;
  options.add_whitespace = true;
  options.always_print_primitive_fields = true;
  options.preserve_proto_field_names = true;
  std::string text;
  if (const auto status = json::MessageToJsonString(record, &text, options); !status.ok()) {
    return absl::InternalError(status.ToString());
  }
  return WriteFile(folder / kFile, text);
}

double ScoreOf(const v1::TrainingRecord& record) {
  if (record.accuracies().empty()) return 0;
  const v1::MaskedAccuracy& unmasked = record.accuracies(0);
  if (unmasked.has_regression()) return unmasked.regression().pearson();
  return record.settings().selection() == v1::SELECTION_MACRO_F1 ? unmasked.macro_f1()
                                                                 : unmasked.accuracy();
}

bool IsHeldBack(const v1::TrainingRecord& record) {
  const v1::TrainSettings& settings = record.settings();
  return settings.store_only() ||
         (settings.has_min_score() && ScoreOf(record) < settings.min_score());
}

absl::Status VerifyTrained(const std::filesystem::path& folder) {
  const std::filesystem::path weights = folder / checkpoint::kSafetensorsFile;
  if (!IsFile(weights)) return absl::OkStatus();  // Loading says what is missing.
  return checkpoint::VerifySafetensors(weights, "Restore it from a backup, or train again.");
}

}  // namespace pith::server
