// pytorch_model.bin: the zip archive or the older stream, and the pickle in it.

#include "tests/fuzz/weights.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  pith::fuzz::WriteInput("pytorch_model.bin", pith::fuzz::AsText(data, size));
  pith::fuzz::CheckWeights(8 * size + 1'000'000);
  return 0;
}
