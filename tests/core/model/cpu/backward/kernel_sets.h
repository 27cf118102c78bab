#pragma once

#include <ostream>

#include "core/model/cpu/backward/vector_kernels.h"
#include "core/model/cpu/vector_kernels.h"

namespace pith::testing {

// Kernels of one vector width, for both passes. Null if this processor has none.
struct KernelSet {
  const char* name = nullptr;
  const model::cpu::Kernels* forward = nullptr;
  const model::cpu::GradientKernels* backward = nullptr;
};

inline void PrintTo(const KernelSet& kernels, std::ostream* out) { *out << kernels.name; }

// The AVX-512 kernels' shape, in whatever instructions the tests are compiled for.
struct SixteenLanes {
  using Floats = float __attribute__((vector_size(64)));
  using Ints = unsigned __attribute__((vector_size(64)));
  static constexpr const char* kName = "SixteenLanes";
  static constexpr int kTileRows = 8;
};

inline KernelSet NativeKernels() {
  const model::cpu::Kernels* best = model::cpu::BestKernels();
  return {"Native", best, best != nullptr ? model::cpu::GradientKernelsFor(*best) : nullptr};
}

inline KernelSet WideKernels() {
  static constexpr auto kForward = model::cpu::VectorKernels<SixteenLanes>::Table();
  static constexpr auto kBackward = model::cpu::VectorGradientKernels<SixteenLanes>::Table();
  return {"Wide", &kForward, &kBackward};
}

}  // namespace pith::testing
