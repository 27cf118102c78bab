#pragma once

#include <cstddef>
#include <memory>
#include <new>

#include "core/model/cpu/kernels.h"

namespace pith::model::cpu {

inline int RoundUp(int value, int multiple) { return (value + multiple - 1) / multiple * multiple; }
inline int DivideUp(int value, int divisor) { return (value + divisor - 1) / divisor; }

// Numbers that start on a cache line. It only grows, so a reused one soon stops allocating.
template <typename T>
class BasicBuffer {
 public:
  // Room for `size` numbers. What it held may be lost.
  T* Reserve(std::size_t size) {
    if (size > size_) {
      data_.reset();
      size_ = 0;
      data_.reset(static_cast<T*>(::operator new(size * sizeof(T), kAlignment)));
      size_ = size;
    }
    return data_.get();
  }

  // Rows are an odd number of cache lines apart, so that they do not compete for one cache set.
  Rows<T> ReserveRows(int rows, int columns) {
    constexpr int kLine = 64 / sizeof(T);
    const int stride = RoundUp(columns, 2 * kLine) + kLine;
    return {Reserve(static_cast<std::size_t>(rows) * stride), stride};
  }

  T* data() { return data_.get(); }
  const T* data() const { return data_.get(); }

 private:
  static constexpr std::align_val_t kAlignment{64};
  struct Free {
    void operator()(T* data) const { ::operator delete(data, kAlignment); }
  };

  std::unique_ptr<T, Free> data_;
  std::size_t size_ = 0;
};

using Buffer = BasicBuffer<float>;

// The part of `rows` from `row` and `column` on.
template <typename Float>
Rows<Float> From(Rows<Float> rows, int row, int column = 0) {
  return {rows.data + row * rows.stride + column, rows.stride};
}

inline Rows<const float> Const(Rows<float> rows) { return {rows.data, rows.stride}; }

}  // namespace pith::model::cpu
