// What the kernels compute, in a form that also compiles for the host, where tests run it.
//
// A job is split among CountWarps(job) independent warps, and each of their threads calls
// Compute(job, thread). A Thread has:
//
//   int warp, lane;
//   float Exchange(float value, int mask) const;  // The value of lane `lane ^ mask`.
//   static float Widen(std::uint16_t bits);
//   static std::uint16_t Narrow(float value);
//
// All lanes of a warp must reach each Exchange() together.
#pragma once

#include <cmath>
#include <cstdint>

#include "core/model/gpu/kernels.h"

#ifdef __CUDACC__
#define PITH_DEVICE __device__ __forceinline__
#define PITH_HOST_AND_DEVICE __host__ __device__ inline
#define PITH_UNROLL _Pragma("unroll")
#else
#define PITH_DEVICE inline
#define PITH_HOST_AND_DEVICE inline
#define PITH_UNROLL
#endif

namespace pith::cuda {

constexpr int kLanes = 32;
constexpr int kValues = Packet::kValues;

struct Floats {
  float at[kValues];
};

PITH_HOST_AND_DEVICE int DivideUp(int count, int step) { return (count + step - 1) / step; }

template <typename Thread>
PITH_DEVICE Floats Load(const Packet* from) {
  const Packet packet = *from;
  Floats floats;
  for (int i = 0; i < kValues; ++i) floats.at[i] = Thread::Widen(packet.bits[i]);
  return floats;
}

template <typename Thread>
PITH_DEVICE void Store(const Floats& floats, Packet* to) {
  Packet packet;
  for (int i = 0; i < kValues; ++i) packet.bits[i] = Thread::Narrow(floats.at[i]);
  *to = packet;
}

// The sum over each group of `lanes` neighbours, a power of two.
template <typename Thread>
PITH_DEVICE float SumAcross(const Thread& thread, int lanes, float value) {
  for (int mask = lanes / 2; mask > 0; mask /= 2) value += thread.Exchange(value, mask);
  return value;
}

// A warp takes one token, and holds it in registers.
inline std::int64_t CountWarps(const AddAndNormalize& job) { return job.tokens; }

template <typename Thread>
PITH_DEVICE void Compute(const AddAndNormalize& job, const Thread& thread) {
  constexpr int kParts = AddAndNormalize::kMaxWidth / kLanes;
  const std::int64_t token = std::int64_t{thread.warp} * job.width;
  const auto count = static_cast<float>(job.width * kValues);

  Floats x[kParts] = {};
  float sum = 0;
  PITH_UNROLL
  for (int part = 0; part < kParts; ++part) {
    const int column = part * kLanes + thread.lane;
    if (column >= job.width) continue;
    const Floats product = Load<Thread>(job.x + token + column);
    const Floats bias = Load<Thread>(job.bias + column);
    const Floats residual = Load<Thread>(job.residual + token + column);
    for (int i = 0; i < kValues; ++i) {
      x[part].at[i] = product.at[i] + bias.at[i] + residual.at[i];
      sum += x[part].at[i];
    }
  }
  const float mean = SumAcross(thread, kLanes, sum) / count;

  float squares = 0;
  PITH_UNROLL
  for (int part = 0; part < kParts; ++part) {
    if (part * kLanes + thread.lane >= job.width) continue;
    for (float& value : x[part].at) {
      value -= mean;
      squares += value * value;
    }
  }
  const float factor = 1 / sqrtf(SumAcross(thread, kLanes, squares) / count + job.epsilon);

  PITH_UNROLL
  for (int part = 0; part < kParts; ++part) {
    const int column = part * kLanes + thread.lane;
    if (column >= job.width) continue;
    const Floats scale = Load<Thread>(job.scale + column);
    const Floats shift = Load<Thread>(job.shift + column);
    for (int i = 0; i < kValues; ++i) {
      x[part].at[i] = x[part].at[i] * factor * scale.at[i] + shift.at[i];
    }
    Store<Thread>(x[part], job.x + token + column);
  }
}

// A thread takes one packet.
inline std::int64_t CountWarps(const AddAndGelu& job) {
  return std::int64_t{job.tokens} * DivideUp(job.width, kLanes);
}

template <typename Thread>
PITH_DEVICE void Compute(const AddAndGelu& job, const Thread& thread) {
  constexpr float kRootOfHalf = 0.70710678F;
  const int warps_per_token = DivideUp(job.width, kLanes);
  const int column = thread.warp % warps_per_token * kLanes + thread.lane;
  if (column >= job.width) return;
  Packet* packet = job.x + std::int64_t{thread.warp / warps_per_token} * job.width + column;
  Floats x = Load<Thread>(packet);
  const Floats bias = Load<Thread>(job.bias + column);
  for (int i = 0; i < kValues; ++i) {
    const float sum = x.at[i] + bias.at[i];
    x.at[i] = 0.5F * sum * (1 + erff(sum * kRootOfHalf));
  }
  Store<Thread>(x, packet);
}

// A query takes `width` neighbouring lanes, so a warp takes several queries of one row and head.
PITH_HOST_AND_DEVICE int WarpsPerHead(const ShortAttention& job) {
  return job.one_query ? 1 : DivideUp(job.longest, kLanes / job.width);
}

inline std::int64_t CountWarps(const ShortAttention& job) {
  return std::int64_t{job.rows} * job.heads * WarpsPerHead(job);
}

template <typename Thread>
PITH_DEVICE void Compute(const ShortAttention& job, const Thread& thread) {
  const int head = thread.warp % job.heads;
  const int group = thread.warp / job.heads % WarpsPerHead(job);
  const int row = thread.warp / job.heads / WarpsPerHead(job);
  const std::int64_t start = job.row_starts[row];
  const int length = job.row_starts[row + 1] - job.row_starts[row];
  const int queries = job.one_query ? 1 : length;
  const int first_query = group * (kLanes / job.width);
  if (first_query >= queries) return;

  // Lanes past the last query repeat the first, since they cannot sit out the exchanges.
  const int own_query = first_query + thread.lane / job.width;
  const bool spare = own_query >= queries;
  const std::int64_t token = job.one_query ? row : start + (spare ? first_query : own_query);
  const int column = head * job.width + thread.lane % job.width;
  const Floats query = Load<Thread>(job.query.data + token * job.query.stride + column);
  const float scale = 1 / sqrtf(static_cast<float>(job.width * kValues));

  // A running softmax: `total` and `mix` are relative to the highest score so far.
  float highest = -INFINITY;
  float total = 0;
  Floats mix = {};
  for (std::int64_t other = start; other < start + length; ++other) {
    const Floats key = Load<Thread>(job.key.data + other * job.key.stride + column);
    const Floats value = Load<Thread>(job.value.data + other * job.value.stride + column);
    float dot = 0;
    for (int i = 0; i < kValues; ++i) dot += query.at[i] * key.at[i];
    const float score = SumAcross(thread, job.width, dot) * scale;
    const float new_highest = fmaxf(highest, score);
    const float decay = expf(highest - new_highest);
    const float weight = expf(score - new_highest);
    highest = new_highest;
    total = total * decay + weight;
    for (int i = 0; i < kValues; ++i) mix.at[i] = mix.at[i] * decay + weight * value.at[i];
  }
  if (spare) return;
  const float share = 1 / total;
  for (float& value : mix.at) value *= share;
  Store<Thread>(mix, job.output + token * job.heads * job.width + column);
}

}  // namespace pith::cuda
