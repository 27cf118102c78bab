// The text of results.json, which docs/evaluation.md describes.
#pragma once

#include <string>

#include "client/command/evaluate/experiments/methods.h"
#include "client/command/evaluate/experiments/robustness.h"

namespace pith::evaluate {

struct ResultsJson {
  std::string file;
  // The same without the scores of single inputs, on one printable line.
  std::string summary;
};

ResultsJson ToJson(const Study& study, const MethodResults& results);
ResultsJson ToJson(const Study& study, const RobustnessResults& results);

}  // namespace pith::evaluate
