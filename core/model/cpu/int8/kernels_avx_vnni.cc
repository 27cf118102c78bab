#include "core/model/cpu/int8/vector_kernels.h"

namespace pith::model::cpu::int8 {
namespace {

struct AvxVnni {
  using Floats = float __attribute__((vector_size(32)));
  using Ints = unsigned __attribute__((vector_size(32)));
  using SignedInts = int __attribute__((vector_size(32)));
  static constexpr const char* kName = "AVX-VNNI";
  static constexpr int kTileRows = 6;  // 12 sums, 2 weights and an input: 15 of the 16 registers.
  static constexpr bool kSumsInHalves = false;

  // In assembly, since GCC copies the sums around its intrinsic. %{vex%} picks the encoding that
  // needs no AVX-512.
  static Ints MultiplyAdd(Ints sums, Ints in, Ints weights) {
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums) : "x"(in), "x"(weights));
    return sums;
  }
};

}  // namespace

constinit const Kernels kAvxVnniKernels = VectorKernels<AvxVnni>::Table();

}  // namespace pith::model::cpu::int8
