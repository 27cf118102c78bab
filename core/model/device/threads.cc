#include "core/model/device/threads.h"

#include <sched.h>

#include <algorithm>
#include <cmath>
#include <fstream>

#include <ATen/Parallel.h>

namespace pith::model {
namespace {

// More threads than this would spin at barriers while the kernel throttles the others.
int UsableCores() {
  int cores = at::get_num_threads();
  if (cpu_set_t allowed; sched_getaffinity(0, sizeof(allowed), &allowed) == 0) {
    cores = std::min(cores, CPU_COUNT(&allowed));
  }
  // The file reads "max 100000" when there is no quota.
  if (double quota = 0, period = 0; std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period) {
    cores = std::min(cores, static_cast<int>(std::ceil(quota / period)));
  }
  return cores;
}

}  // namespace

int SetCpuThreads(int threads) {
  if (threads == 0) threads = UsableCores();
  at::set_num_threads(threads);
  return threads;
}

void AdoptCpuThreads() { at::internal::lazy_init_num_threads(); }

}  // namespace pith::model
