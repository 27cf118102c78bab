// Zero-shot classification (Yin, Hay and Roth, 2019): an NLI model reads the text once for each
// label, with a hypothesis about that label.
#pragma once

#include <optional>
#include <vector>

#include "core/explain/evaluator.h"
#include "core/schedule/gradient_backend.h"
#include "core/schedule/sequence.h"

namespace pith::schedule {

struct ZeroShot {
  // The model's input for one label is `before`, the text, and `after`.
  struct Hypothesis {
    std::vector<Sequence::Token> before;
    std::vector<Sequence::Token> after;

    int size() const { return static_cast<int>(before.size() + after.size()); }
  };

  int labels() const { return static_cast<int>(hypotheses.size()); }
  // The first of the longest.
  int Longest() const;

  // From the sequence with the longest hypothesis to one for each label.
  std::vector<Sequence> Expand(const Sequence& sequence) const;

  // A label's logit, in terms of the model's.
  GradientBatch::Objective objective() const {
    return {.head = explain::Head::kRegression, .target = entailment, .rival = contradiction};
  }
  // From a row for each label of each mask, to a row for each mask. An incomplete one is left out.
  explain::Logits Combine(const explain::Logits& rows) const;
  // The same for gradients of objective(), which become those that `round` asked for.
  explain::Gradients Combine(const explain::Gradients& rows,
                             const explain::GradientRound& round) const;

  std::vector<Hypothesis> hypotheses;
  // A label's logit is that of the model's label `entailment`, less that of any `contradiction`.
  int entailment = 0;
  std::optional<int> contradiction;
};

}  // namespace pith::schedule
