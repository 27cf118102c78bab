#include "core/model/spec/config_file.h"

#include <map>

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "core/base/json.h"

namespace pith::model {

const nlohmann::json& ConfigFile::Find(std::string_view key) const {
  static const nlohmann::json kAbsent;
  if (key.empty()) return kAbsent;
  const nlohmann::json* value = &root_;
  for (const absl::string_view part : absl::StrSplit(AbslView(key), '.')) {
    const auto entry = value->find(std::string(part));
    if (entry == value->end()) return kAbsent;
    value = &*entry;
  }
  return *value;
}

bool ConfigFile::IsExplicitNull(std::string_view key) const {
  return root_.contains(key) && Find(key).is_null();
}

int ConfigFile::Integer(std::string_view key, int low, int high, int fallback) {
  const auto value = Get<nlohmann::json>(key, fallback);
  // As a double, since a cast to an integer type would wrap the largest values round.
  if (value.is_number_integer() && value.get<double>() >= low && value.get<double>() <= high) {
    return value.get<int>();
  }
  Malformed(key, Cat("must be a whole number from ", low, " to ", high, "."));
  return low;
}

double ConfigFile::Positive(std::string_view key, double fallback) {
  const double value = Get(key, fallback);
  if (value > 0) return value;
  Malformed(key, "must be a number above 0.");
  return fallback;
}

Activation ConfigFile::ActivationOf(std::string_view key, const std::string& fallback) {
  const std::map<std::string, Activation> kActivations = {
      {"gelu", Activation::kGelu},          {"gelu_new", Activation::kGeluTanh},
      {"gelu_fast", Activation::kGeluTanh}, {"gelu_pytorch_tanh", Activation::kGeluTanh},
      {"gelu_python", Activation::kGelu},   {"relu", Activation::kRelu},
      {"silu", Activation::kSilu},          {"swish", Activation::kSilu},
      {"tanh", Activation::kTanh}};
  if (const auto found = kActivations.find(Get(key, fallback)); found != kActivations.end()) {
    return found->second;
  }
  const auto append_name = [](std::string* out, const auto& entry) { *out += entry.first; };
  Refuse(key, Cat("Use a checkpoint with one of: ", absl::StrJoin(kActivations, ", ", append_name),
                  "."));
  return Activation::kGelu;
}

void ConfigFile::Require(std::string_view key, const nlohmann::json& only) {
  if (const nlohmann::json& value = Find(key); !value.is_null() && value != only) Refuse(key);
}

void ConfigFile::Refuse(std::string_view key, std::string_view remedy) {
  status_.Update(Error(absl::StatusCode::kFailedPrecondition, "MODEL_UNSUPPORTED",
                       Cat("config.json sets ", key, " to ", Printable(Find(key).dump(), 100),
                           ", which Pith cannot run. ", remedy)));
}

void ConfigFile::Malformed(std::string_view key, std::string_view problem) {
  status_.Update(MalformedFile(path_, Cat(key, " ", problem)));
}

}  // namespace pith::model
