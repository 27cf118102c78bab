#pragma once

#include <optional>
#include <string>

#include "client/command/replies/sentence.h"
#include "pith/v1/explain.pb.h"

namespace pith::cli {

// Puts a prediction in the terms of the decision that a reply explains: a label, a side of a
// threshold, or a plain score. `response` must outlive it.
class Decision {
 public:
  explicit Decision(const v1::WhyResponse& response);

  // A regression head without a threshold decides nothing.
  bool IsPlainScore() const;
  // Whether the target is a label that lost to another.
  bool IsWhyNot() const;

  // For the whole input: "POSITIVE, over 99.9%." or "Score 3.1%, below the threshold of 50%."
  Sentence Verdict() const;
  // To end a sentence: "NEGATIVE, 99.6%." or "score 98.0%, above the threshold."
  Sentence Outcome(const v1::Prediction& prediction) const;
  // Where a threshold lets several labels apply, those that do besides the target.
  std::optional<Sentence> OtherLabels() const;

 private:
  // A likelihood that is too small for a double is written from its `logit`.
  std::string Value(double probability, double logit = 0) const;
  // "toxic at 3.1%", or `unnamed` and the value for a single output that has no name.
  Sentence NamedScore(const v1::ClassScore& score, const std::string& unnamed) const;

  const v1::WhyResponse& response_;
  v1::Head head_;
  std::optional<double> threshold_;
};

}  // namespace pith::cli
