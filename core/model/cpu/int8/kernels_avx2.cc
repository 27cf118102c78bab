#include "core/model/cpu/int8/vector_kernels.h"

namespace pith::model::cpu::int8 {
namespace {

struct Avx2 {
  using Floats = float __attribute__((vector_size(32)));
  using Ints = unsigned __attribute__((vector_size(32)));
  using SignedInts = int __attribute__((vector_size(32)));
  static constexpr const char* kName = "AVX2";
  static constexpr int kTileRows = 6;  // 12 sums, 2 weights, an input and a product: 16 registers.
  static constexpr bool kSumsInHalves = true;

  // In assembly, or the compiler would reorder a run's additions and spill their terms.
  static Ints MultiplyAdd(Ints sums, Ints in, Ints weights) {
    Ints products;
    asm("vpmaddubsw %3, %2, %1\n\tvpaddw %1, %0, %0"
        : "+x"(sums), "=&x"(products)
        : "x"(in), "x"(weights));
    return sums;
  }

  static Ints AddHalves(Ints sums) {
    static constexpr Ints kOnes = 0x00010001U - Ints{};
    asm("vpmaddwd %1, %0, %0" : "+x"(sums) : "m"(kOnes));
    return sums;
  }
};

}  // namespace

constinit const Kernels kAvx2Kernels = VectorKernels<Avx2>::Table();

}  // namespace pith::model::cpu::int8
