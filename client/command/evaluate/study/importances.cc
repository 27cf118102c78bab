#include "client/command/evaluate/study/importances.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

namespace pith::evaluate {
namespace {

constexpr std::size_t kLongestToolName = 40;

bool IsToolName(const std::string& name) {
  const auto plain = [](char c) {
    return absl::ascii_isalnum(c) || c == '_' || c == '-' || c == '.' || c == '@';
  };
  return !name.empty() && name.size() <= kLongestToolName && std::ranges::all_of(name, plain);
}

}  // namespace

absl::StatusOr<std::vector<ToolImportances>> ParseImportances(const std::string& json,
                                                              const std::string& field) {
  const auto refuse = [&](const std::string& cause) {
    return absl::InvalidArgumentError(
        absl::StrCat("The field \"", field, "\" ", cause,
                     R"(. Write an object such as {"my_tool": [0.1, 0.7]}, with a number for )",
                     "each unit that `pith tokenize` shows."));
  };
  const auto parsed = nlohmann::json::parse(json, nullptr, /*allow_exceptions=*/false);
  if (!parsed.is_object() || parsed.empty()) return refuse("names no tool");
  std::vector<ToolImportances> tools;
  for (const auto& [name, values] : parsed.items()) {
    if (!IsToolName(name)) {
      return refuse(absl::StrCat("has a name that is not 1 to ", kLongestToolName,
                                 " letters, digits and _-.@"));
    }
    const auto is_number = [](const nlohmann::json& value) { return value.is_number(); };
    if (!values.is_array() || !std::all_of(values.begin(), values.end(), is_number)) {
      return refuse(absl::StrCat("has no list of numbers for ", name));
    }
    tools.push_back({name, values.get<std::vector<double>>()});
  }
  return tools;
}

}  // namespace pith::evaluate
