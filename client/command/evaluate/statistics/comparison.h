// Means and paired tests, all over one list of inputs.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "client/command/evaluate/statistics/bootstrap.h"

namespace pith::evaluate {

// What a series measures. Only series with equal measures are compared.
struct Measure {
  std::string name;
  // For robustness: the percentage of units removed.
  int removed = 0;

  bool operator==(const Measure&) const = default;
};

// One measure of one group of models under one variant: a method, or a Replace function.
struct Series {
  std::string group;
  std::string variant;
  Measure measure;
  // The model of each column of `values`, as an index into Study::models.
  std::vector<std::size_t> models;
  Matrix values;
  Estimate estimate;
};

struct PairedTest {
  // Indexes into Comparison::series. The two share their group or their variant.
  std::size_t first = 0;
  std::size_t second = 0;
  Contrast contrast;
};

struct Comparison {
  std::string name;
  // The input of each row of every series, as an index into Study::inputs.
  std::vector<std::size_t> inputs;
  std::vector<std::string> variants;
  std::vector<Series> series;
  std::vector<PairedTest> tests;

  // Null if there is none.
  const Series* Find(const std::string& group, const std::string& variant,
                     const Measure& measure) const;
  const Contrast* FindTest(const Series* first, const Series* second) const;
};

// Which variants of a group are tested against each other.
enum class Pairs { kNone, kFirstAgainstRest, kAll };

// Fills in the estimates and the tests. Under each variant, all groups are tested pairwise.
void Analyze(Comparison& comparison, Pairs pairs, const BootstrapOptions& options);

}  // namespace pith::evaluate
