#include "client/command/evaluate/statistics/bootstrap.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "client/command/evaluate/statistics/split_mix.h"

namespace pith::evaluate {
namespace {

// How often each of `size` indexes comes up in `size` draws.
class Resample {
 public:
  Resample(std::size_t size, SplitMix64 random) : counts_(size), random_(random) {}

  void Draw() {
    std::ranges::fill(counts_, 0);
    for (std::size_t i = 0; i < counts_.size(); ++i) ++counts_[random_.Below(counts_.size())];
  }

  const std::vector<int>& counts() const { return counts_; }

 private:
  std::vector<int> counts_;
  SplitMix64 random_;
};

// The rows of all the matrices side by side, so that one pass over memory serves them all.
std::vector<std::vector<double>> JoinRows(const std::vector<const Matrix*>& matrices) {
  std::vector<std::vector<double>> rows(matrices.front()->front().size());
  for (const Matrix* matrix : matrices) {
    for (const std::vector<double>& column : *matrix) {
      for (std::size_t i = 0; i < rows.size(); ++i) rows[i].push_back(column[i]);
    }
  }
  return rows;
}

std::vector<double> SumRows(const std::vector<std::vector<double>>& rows,
                            const std::vector<int>& counts) {
  std::vector<double> sums(rows.front().size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (counts[i] == 0) continue;
    const double count = counts[i];
    for (std::size_t j = 0; j < sums.size(); ++j) sums[j] += count * rows[i][j];
  }
  return sums;
}

Estimate WithInterval(double mean, const std::vector<double>& replicates) {
  return {mean, Quantile(replicates, 0.025), Quantile(replicates, 0.975)};
}

}  // namespace

double Mean(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / values.size();
}

double Quantile(std::vector<double> values, double share) {
  const double place = share * (values.size() - 1);
  const auto below = values.begin() + static_cast<std::ptrdiff_t>(place);
  std::nth_element(values.begin(), below, values.end());
  if (below + 1 == values.end()) return *below;
  return std::lerp(*below, *std::min_element(below + 1, values.end()), place - std::floor(place));
}

Bootstrap::Bootstrap(const std::vector<const Matrix*>& matrices, const BootstrapOptions& options)
    : replicates_(matrices.size(), std::vector<double>(options.replicates)) {
  const std::vector<std::vector<double>> rows = JoinRows(matrices);
  const SplitMix64 random(options.seed);
  Resample inputs(rows.size(), random.Fork(0));
  std::map<std::size_t, Resample> models_by_width;
  for (const Matrix* matrix : matrices) {
    models_by_width.try_emplace(matrix->size(), matrix->size(), random.Fork(matrix->size()));
    double sum = 0;
    for (const std::vector<double>& column : *matrix) sum += Mean(column);
    means_.push_back(sum / matrix->size());
  }

  for (int replicate = 0; replicate < options.replicates; ++replicate) {
    inputs.Draw();
    for (auto& [width, models] : models_by_width) models.Draw();
    const std::vector<double> sums = SumRows(rows, inputs.counts());
    auto column_sum = sums.begin();
    for (std::size_t m = 0; m < matrices.size(); ++m) {
      const std::size_t width = matrices[m]->size();
      double sum = 0;
      for (const int count : models_by_width.at(width).counts()) sum += count * *column_sum++;
      replicates_[m][replicate] = sum / (rows.size() * width);
    }
  }
}

Estimate Bootstrap::EstimateOf(std::size_t matrix) const {
  return WithInterval(means_[matrix], replicates_[matrix]);
}

Contrast Bootstrap::ContrastOf(std::size_t first, std::size_t second) const {
  std::vector<double> differences = replicates_[first];
  for (std::size_t i = 0; i < differences.size(); ++i) differences[i] -= replicates_[second][i];
  Contrast contrast{.difference = WithInterval(means_[first] - means_[second], differences)};
  // Methods that find the same sets still differ by rounding errors, which can all have one sign.
  const auto is_rounding = [](double value) { return std::abs(value) < 1e-5; };
  if (std::ranges::all_of(differences, is_rounding)) return contrast;
  const double centre = Mean(differences);
  const double beyond = std::ranges::count_if(
      differences, [&](double value) { return std::abs(value - centre) > std::abs(centre); });
  contrast.p = beyond / differences.size();
  return contrast;
}

}  // namespace pith::evaluate
