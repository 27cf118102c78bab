#pragma once

namespace pith::model {

// The number format of an encoder's weights.
enum class Precision { kFloat32, kFloat16 };

inline const char* NameOf(Precision precision) {
  return precision == Precision::kFloat16 ? "float16" : "float32";
}

}  // namespace pith::model
