// The table of methods. Each method's file ends with its row.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "core/explain/memory.h"
#include "core/explain/method.h"
#include "core/explain/problem.h"

namespace pith::explain {

// What a method asks of the model and the request, beyond scoring masks.
struct MethodNeeds {
  bool gradients = false;
  bool mask_token = false;
  bool attention_mask = false;  // As the Replace function.
  bool decision = false;        // A regression head makes one only with a threshold.
};

// A number that tunes a method.
struct MethodOption {
  std::string_view name;
  double minimum = 0;
  double maximum = 0;
  double (*default_value)(const Problem&) = nullptr;
};

// One value in range for each of a method's options, in order.
using OptionValues = std::vector<double>;

struct MethodInfo {
  // In the API, "random_search" is METHOD_RANDOM_SEARCH, and its options are the fields of the
  // message `random_search`.
  std::string_view name;
  MethodNeeds needs;
  // Whether it takes Problem::early_stopping, and Problem::smallest.
  bool stops_early = false;
  bool finds_smallest = false;
  // Whether it needs only the order of its masks' scores, so that it can run inside Drafted().
  bool drafts = false;
  // Whether it usually runs its whole budget. If not, it runs about its `cost`.
  bool spends_budget = false;
  std::span<const MethodOption> options;
  // The least budget that it works with. Cheap to compute.
  Cost (*cost)(const Problem&, const OptionValues&) = nullptr;
  // These two are only for a problem whose budget pays for `cost`.
  // The most memory that it and its rounds take, besides SearchBytes(). Cheap to compute.
  std::int64_t (*host_bytes)(const Problem&, const OptionValues&) = nullptr;
  std::unique_ptr<Method> (*construct)(const Problem&, const OptionValues&) = nullptr;

  // Checks the budget and constructs. Options past the end of `values` get their defaults.
  absl::StatusOr<std::unique_ptr<Method>> Make(const Problem& problem,
                                               OptionValues values = {}) const;
};

extern const MethodInfo kAnchors, kExhaustiveSearch, kFadedGradient, kGradientSearch, kGuidedSearch,
    kIntegratedGradients, kLime, kOrderedSearch, kParallelLocalSearch, kRandomSearch, kTaylorSearch,
    kVanillaGradient;

inline constexpr std::array kMethods = {&kAnchors,        &kExhaustiveSearch, &kFadedGradient,
                                        &kGradientSearch, &kGuidedSearch,     &kIntegratedGradients,
                                        &kLime,           &kOrderedSearch,    &kParallelLocalSearch,
                                        &kRandomSearch,   &kTaylorSearch,     &kVanillaGradient};

}  // namespace pith::explain
