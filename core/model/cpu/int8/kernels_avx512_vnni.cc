#include "core/model/cpu/int8/vector_kernels.h"

namespace pith::model::cpu::int8 {
namespace {

struct Avx512Vnni {
  using Floats = float __attribute__((vector_size(64)));
  using Ints = unsigned __attribute__((vector_size(64)));
  using SignedInts = int __attribute__((vector_size(64)));
  static constexpr const char* kName = "AVX-512 VNNI";
  // Few enough for the totals to stay in registers too, which is faster than taller tiles.
  static constexpr int kTileRows = 7;
  static constexpr bool kSumsInHalves = false;

  // In assembly, since GCC copies the sums around its intrinsic.
  static Ints MultiplyAdd(Ints sums, Ints in, Ints weights) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(in), "v"(weights));
    return sums;
  }
};

}  // namespace

constinit const Kernels kAvx512VnniKernels = VectorKernels<Avx512Vnni>::Table();

}  // namespace pith::model::cpu::int8
