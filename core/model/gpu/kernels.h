// Pith's own kernels: float16 in memory, float32 in arithmetic. nvcc reads this file, as C++17.
#pragma once

#include <cstdint>

namespace pith::cuda {

// Eight float16 values, which a thread moves in one instruction. All widths and strides below count
// packets, and all pointers are the device's.
struct alignas(16) Packet {
  static constexpr int kValues = 8;
  std::uint16_t bits[kValues];
};

// x = LayerNorm(x + bias + residual), where `x` and `residual` are [tokens, width].
struct AddAndNormalize {
  static constexpr int kMaxWidth = 128;

  Packet* x;
  const Packet* bias;
  const Packet* residual;
  const Packet* scale;
  const Packet* shift;
  int tokens;
  int width;
  float epsilon;
};

// x = GELU(x + bias) in the exact form, where `x` is [tokens, width].
struct AddAndGelu {
  Packet* x;
  const Packet* bias;
  int tokens;
  int width;
};

// Attention within each of the first `rows` rows of a packed batch, in any order of length.
struct ShortAttention {
  // Any length is computed correctly, but without tensor cores: longer rows fill enough of flash
  // attention's tiles to be better off there.
  static constexpr int kMaxLength = 32;
  static constexpr int kMaxWidth = 32;

  // [tokens, heads, width], with `stride` from one token to the next.
  struct Input {
    const Packet* data;
    int stride;
  };

  Input query;
  Input key;
  Input value;
  Packet* output;  // Contiguous, in the shape of `query`.
  const std::int32_t* row_starts;
  int rows;
  int longest;  // No row is longer.
  int heads;
  int width;       // A power of two.
  bool one_query;  // Whether `query` holds one token for each row.
};

// Each call queues one kernel on `stream`, a cudaStream_t of the current GPU, or throws
// std::runtime_error. Thread-safe.
class Kernels {
 public:
  virtual ~Kernels() = default;

  virtual void Launch(const AddAndNormalize& job, void* stream) const = 0;
  virtual void Launch(const AddAndGelu& job, void* stream) const = 0;
  virtual void Launch(const ShortAttention& job, void* stream) const = 0;
};

// Null in a build without nvcc.
const Kernels* CompiledKernels();

}  // namespace pith::cuda
