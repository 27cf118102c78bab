// A reply of Why in plain words. The Python client's sentences.py says the same, and one table of
// tests holds both to it.
#pragma once

#include <string>
#include <vector>

#include "client/command/replies/sentence.h"
#include "pith/v1/explain.pb.h"

namespace pith::cli {

struct Answer {
  // "POSITIVE, over 99.9%."
  Sentence verdict;
  // What is enough, what flips it, and what the reader needs to judge those.
  std::vector<Sentence> findings;
  // The phrases that the findings quote, in reading order.
  std::vector<v1::Span> quoted;
  // The messages of the input's warnings that the findings do not cover.
  std::vector<std::string> warnings;
};

// Unless `full`, long quotes are shortened.
Answer AnswerOf(const v1::Input& input, const v1::WhyResponse& response, bool full);

// Whether `enough` singles out anything: it is neither empty nor all of several units.
bool IsPartEnough(const v1::WhyResponse& response);

}  // namespace pith::cli
