#include "core/schedule/zero_shot.h"

#include <algorithm>
#include <cmath>
#include <span>

namespace pith::schedule {
namespace {

// The derivative of `target`'s log-odds in the logit of `label`.
double SlopeIn(int label, explain::Head head, std::span<const float> logits, int target) {
  if (label == target) return 1;
  if (head != explain::Head::kSoftmax) return 0;
  const double others = logits[target] - explain::LogOdds(head, logits, target);
  return -std::exp(logits[label] - others);
}

}  // namespace

int ZeroShot::Longest() const {
  return static_cast<int>(std::ranges::max_element(hypotheses, {}, &Hypothesis::size) -
                          hypotheses.begin());
}

std::vector<Sequence> ZeroShot::Expand(const Sequence& sequence) const {
  const Hypothesis& longest = hypotheses[Longest()];
  const auto text =
      std::span(sequence.tokens).subspan(longest.before.size(), sequence.size() - longest.size());
  std::vector<Sequence> sequences(hypotheses.size(), sequence);
  for (int label = 0; label < labels(); ++label) {
    std::vector<Sequence::Token>& tokens = sequences[label].tokens = hypotheses[label].before;
    tokens.insert(tokens.end(), text.begin(), text.end());
    tokens.insert(tokens.end(), hypotheses[label].after.begin(), hypotheses[label].after.end());
  }
  return sequences;
}

explain::Logits ZeroShot::Combine(const explain::Logits& rows) const {
  explain::Logits combined{.labels = labels()};
  for (int row = 0; row < rows.rows() / labels() * labels(); ++row) {
    const std::span<const float> logits = rows.row(row);
    combined.values.push_back(logits[entailment] - (contradiction ? logits[*contradiction] : 0));
  }
  return combined;
}

explain::Gradients ZeroShot::Combine(const explain::Gradients& rows,
                                     const explain::GradientRound& round) const {
  explain::Gradients combined{.logits = Combine(rows.logits)};
  auto by_unit = rows.by_unit.begin();
  for (int probe = 0; probe < combined.logits.rows(); ++probe) {
    const int target = round.probes[probe].target.value_or(round.target);
    std::vector<float>& sums = combined.by_unit.emplace_back(by_unit->size());
    for (int label = 0; label < labels(); ++label, ++by_unit) {
      const auto slope =
          static_cast<float>(SlopeIn(label, round.head, combined.logits.row(probe), target));
      for (std::size_t unit = 0; unit < sums.size(); ++unit) sums[unit] += slope * (*by_unit)[unit];
    }
  }
  return combined;
}

}  // namespace pith::schedule
