// What the command line asks for.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/cli/records.h"
#include "pith/client.h"

namespace pith::cli {

enum class Command { kExplain, kScore, kPredict, kTokenize, kModels };

enum class ColorMode { kAuto, kAlways, kNever };

// The explanations that `pith score` takes from its flags.
struct CandidateFlags {
  // Each is the words of one explanation.
  std::vector<std::string> keep;
  std::vector<v1::Candidate> spans;
  // Each gives one explanation per fraction or count.
  std::vector<v1::Candidate> importances;

  bool empty() const { return keep.empty() && spans.empty() && importances.empty(); }
};

struct Options {
  Command command = Command::kExplain;
  ClientOptions client;

  // The settings of every command, since other requests' fields are a subset of this one's. Its
  // texts are left empty.
  v1::ExplainRequest request;
  CandidateFlags candidates;

  // With neither `text` nor `input`, the text is standard input.
  std::optional<std::string> text;
  std::string pair;
  std::optional<std::string> input;
  FieldNames fields;
  int concurrency = 16;

  bool json = false;
  ColorMode color = ColorMode::kAuto;
  bool full = false;
  bool no_progress = false;
};

}  // namespace pith::cli
