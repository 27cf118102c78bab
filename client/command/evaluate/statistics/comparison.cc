#include "client/command/evaluate/statistics/comparison.h"

namespace pith::evaluate {

const Series* Comparison::Find(const std::string& group, const std::string& variant,
                               const Measure& measure) const {
  for (const Series& one : series) {
    if (one.group == group && one.variant == variant && one.measure == measure) return &one;
  }
  return nullptr;
}

const Contrast* Comparison::FindTest(const Series* first, const Series* second) const {
  for (const PairedTest& test : tests) {
    if (&series[test.first] == first && &series[test.second] == second) return &test.contrast;
  }
  return nullptr;
}

void Analyze(Comparison& comparison, Pairs pairs, const BootstrapOptions& options) {
  std::vector<Series>& series = comparison.series;
  std::vector<const Matrix*> matrices;
  matrices.reserve(series.size());
  for (const Series& one : series) matrices.push_back(&one.values);
  const Bootstrap bootstrap(matrices, options);

  for (std::size_t i = 0; i < series.size(); ++i) {
    series[i].estimate = bootstrap.EstimateOf(i);
    const bool leads = pairs == Pairs::kAll || (pairs == Pairs::kFirstAgainstRest &&
                                                series[i].variant == comparison.variants.front());
    for (std::size_t j = i + 1; j < series.size(); ++j) {
      if (series[i].measure != series[j].measure) continue;
      if (series[i].group == series[j].group ? leads : series[i].variant == series[j].variant) {
        comparison.tests.push_back({i, j, bootstrap.ContrastOf(i, j)});
      }
    }
  }
}

}  // namespace pith::evaluate
