#include "client/command/audit/cases/case.h"

#include <algorithm>
#include <array>
#include <iterator>

#include <nlohmann/json.hpp>

namespace pith::audit {

std::vector<int> Decision::Evidence() const {
  std::vector<int> both;
  std::ranges::set_union(enough, flip, std::back_inserter(both));
  return both.empty() ? strongest : both;
}

bool Case::Fits(const Decision& decision, int labels) const {
  Unit before;
  for (const Unit& unit : decision.units) {
    const bool follows = unit.segment == before.segment ? unit.begin >= before.end
                                                        : unit.segment == 1 && unit.begin >= 0;
    if (!follows || unit.end < unit.begin || unit.end > std::ssize(segment(unit.segment))) {
      return false;
    }
    before = unit;
  }
  const auto is_set = [&](const std::vector<int>& set) {
    return set.empty() || (std::ranges::is_sorted(set) && set.front() >= 0 &&
                           set.back() < std::ssize(decision.units));
  };
  return decision.label >= 0 && decision.label < labels && !decision.units.empty() &&
         is_set(decision.enough) && is_set(decision.flip) && is_set(decision.strongest);
}

void to_json(nlohmann::json& json, const Decision& decision) {
  nlohmann::json units = nlohmann::json::array();
  for (const Unit& unit : decision.units) units.push_back({unit.segment, unit.begin, unit.end});
  json = {{"label", decision.label},      {"probability", decision.probability},
          {"units", std::move(units)},    {"enough", decision.enough},
          {"flip", decision.flip},        {"strongest", decision.strongest},
          {"warnings", decision.warnings}};
}

void from_json(const nlohmann::json& json, Decision& decision) {
  json.at("label").get_to(decision.label);
  json.at("probability").get_to(decision.probability);
  for (const auto& [segment, begin, end] :
       json.at("units").get<std::vector<std::array<int, 3>>>()) {
    decision.units.push_back({segment, begin, end});
  }
  json.at("enough").get_to(decision.enough);
  json.at("flip").get_to(decision.flip);
  json.at("strongest").get_to(decision.strongest);
  json.at("warnings").get_to(decision.warnings);
}

void to_json(nlohmann::json& json, const Case& input) {
  json = nlohmann::json::array(
      {input.line, input.id, input.text, input.pair, input.label_field, input.decisions});
}

void from_json(const nlohmann::json& json, Case& input) {
  json.at(0).get_to(input.line);
  json.at(1).get_to(input.id);
  json.at(2).get_to(input.text);
  json.at(3).get_to(input.pair);
  json.at(4).get_to(input.label_field);
  json.at(5).get_to(input.decisions);
}

}  // namespace pith::audit
