// usage: lime_tool UNITS SAMPLES SEED
//
// Runs LIME on a fixed non-linear model. Prints a line for each sample, with its mask and then its
// probability, and a last line with the importances.
#include <cmath>
#include <cstdio>
#include <string>
#include <vector>

#include "core/explain/methods/lime.h"

namespace pith::explain {
namespace {

double NonLinearLogOdds(const Mask& mask) {
  double sum = 0;
  for (const int unit : mask.Ones()) sum += std::sin(1 + unit * unit);
  return sum + std::cos(3 * sum);
}

void PrintLime(const Problem& problem, int samples) {
  const auto lime = MakeLimeEstimator(problem, samples);
  while (!lime->finished()) {
    std::vector<Score> scores;
    for (const Mask& mask : lime->Propose().masks) {
      scores.push_back({NonLinearLogOdds(mask)});
      for (int unit = 0; unit < mask.size(); ++unit) std::printf("%d ", mask[unit] ? 1 : 0);
      std::printf("%.17g\n", Probability(problem.head, scores.back().log_odds));
    }
    lime->Observe(scores);
  }
  for (const double importance : lime->Estimate().importances) std::printf("%.17g ", importance);
  std::printf("\n");
}

}  // namespace
}  // namespace pith::explain

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  pith::explain::PrintLime({.units = std::stoi(argv[1]), .seed = std::stoull(argv[3])},
                           std::stoi(argv[2]));
}
