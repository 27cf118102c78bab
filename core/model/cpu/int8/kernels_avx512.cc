#include "core/model/cpu/int8/vector_kernels.h"

namespace pith::model::cpu::int8 {
namespace {

struct Avx512 {
  using Floats = float __attribute__((vector_size(64)));
  using Ints = unsigned __attribute__((vector_size(64)));
  using SignedInts = int __attribute__((vector_size(64)));
  static constexpr const char* kName = "AVX-512";
  static constexpr int kTileRows = 12;  // 24 sums, 2 weights, an input and a product: 28 registers.
  static constexpr bool kSumsInHalves = true;

  // In assembly, or the compiler would reorder a run's additions and spill their terms.
  static Ints MultiplyAdd(Ints sums, Ints in, Ints weights) {
    Ints products;
    asm("vpmaddubsw %3, %2, %1\n\tvpaddw %1, %0, %0"
        : "+v"(sums), "=&v"(products)
        : "v"(in), "v"(weights));
    return sums;
  }

  static Ints AddHalves(Ints sums) {
    static constexpr Ints kOnes = 0x00010001U - Ints{};
    asm("vpmaddwd %1, %0, %0" : "+v"(sums) : "m"(kOnes));
    return sums;
  }
};

}  // namespace

constinit const Kernels kAvx512Kernels = VectorKernels<Avx512>::Table();

}  // namespace pith::model::cpu::int8
