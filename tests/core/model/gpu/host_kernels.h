#pragma once

#include <array>
#include <barrier>
#include <cstdint>
#include <thread>
#include <vector>

#include <c10/util/Half.h>

#include "core/model/gpu/kernel_bodies.h"

namespace pith::testing {

// The kernels' own source on the CPU: one warp after another, with a thread for each lane.
class HostKernels final : public cuda::Kernels {
 public:
  void Launch(const cuda::AddAndNormalize& job, void* /*stream*/) const override { Run(job); }
  void Launch(const cuda::AddAndGelu& job, void* /*stream*/) const override { Run(job); }
  void Launch(const cuda::ShortAttention& job, void* /*stream*/) const override { Run(job); }

 private:
  struct Shared {
    std::barrier<> barrier{cuda::kLanes};
    // Exchanges alternate between the two, so that each needs only one wait.
    std::array<std::array<float, cuda::kLanes>, 2> values = {};
  };

  struct Thread {
    int warp = 0;
    int lane = 0;
    Shared* shared = nullptr;
    mutable int exchanges = 0;

    float Exchange(float value, int mask) const {
      auto& values = shared->values.at(exchanges++ % 2);
      values.at(lane) = value;
      shared->barrier.arrive_and_wait();
      return values.at(lane ^ mask);
    }
    static float Widen(std::uint16_t bits) { return c10::Half(bits, c10::Half::from_bits()); }
    static std::uint16_t Narrow(float value) { return c10::Half(value).x; }
  };

  template <typename Job>
  static void Run(const Job& job) {
    Shared shared;
    std::vector<std::jthread> lanes(cuda::kLanes);
    for (int lane = 0; lane < cuda::kLanes; ++lane) {
      lanes[lane] = std::jthread([&, lane] {
        Thread thread{.lane = lane, .shared = &shared};
        for (; thread.warp < cuda::CountWarps(job); ++thread.warp) cuda::Compute(job, thread);
      });
    }
  }
};

}  // namespace pith::testing
