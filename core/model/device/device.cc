#include "core/model/device/device.h"

#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <limits>

#include <absl/strings/numbers.h>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/model/device/cuda.h"
#include "core/model/device/threads.h"
#include "core/model/device/torch_support.h"

namespace pith::model {
namespace {

absl::StatusOr<Device> OpenGpu(int index) {
  PITH_RETURN_IF_ERROR(cuda::LoadLibraries());
  PITH_RETURN_IF_ERROR(cuda::Initialize(index));
  return Device{index};
}

}  // namespace

std::string Device::name() const { return gpu ? Cat("cuda:", *gpu) : "cpu"; }

absl::StatusOr<Device> OpenDevice(std::string_view spec) {
  if (spec == "cpu") return Device{};
  if (spec == "cuda") return OpenGpu(0);
  if (spec == "auto") {
    if (!cuda::HostHasGpu()) return Device{};
    absl::StatusOr<Device> device = OpenGpu(0);
    if (device.ok()) return device;
    Log(Severity::kWarning, Cat("THIS MACHINE HAS A GPU, BUT PITH IS RUNNING ON THE CPU. ",
                                device.status().message(), " Pass --device cpu if that is meant."));
    return Device{};
  }
  constexpr std::string_view kPrefix = "cuda:";
  if (int index = 0; spec.starts_with(kPrefix) &&
                     absl::SimpleAtoi(AbslView(spec.substr(kPrefix.size())), &index) &&
                     index >= 0) {
    return OpenGpu(index);
  }
  return InvalidArgument("INVALID_DEVICE",
                         Cat(Quote(spec), " is not a device. Use auto, cpu, cuda or cuda:N."));
}

void BindThread(const Device& device) {
  AdoptCpuThreads();
  if (device.gpu) cuda::UseOwnStream(*device.gpu);
}

void Synchronize(const Device& device) {
  if (device.gpu) cuda::SynchronizeStream(*device.gpu);
}

void ReleaseUnusedMemory(const Device& device) {
  malloc_trim(0);
  if (!device.gpu) return;
  CatchTorchErrors([&] {
    cuda::ReleaseCachedMemory(*device.gpu);
    return absl::OkStatus();
  }).IgnoreError();  // A lost device has been reported.
}

std::int64_t MemoryBytes(const Device& device) {
  if (device.gpu) return cuda::ReservedBytes(*device.gpu);
  std::int64_t total_pages = 0;
  std::int64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> total_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

std::int64_t AvailableHostBytes() {
  std::int64_t available = std::numeric_limits<std::int64_t>::max();
  std::ifstream memory("/proc/meminfo");
  for (std::string word; memory >> word;) {
    if (std::int64_t kilobytes = 0; word == "MemAvailable:" && memory >> kilobytes)
      available = kilobytes * 1024;
  }
  // The file reads "max" when there is no limit.
  if (std::int64_t limit = 0; std::ifstream("/sys/fs/cgroup/memory.max") >> limit) {
    available = std::min(available, limit - MemoryBytes({}));
  }
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
    std::int64_t mapped_pages = 0;
    std::ifstream("/proc/self/statm") >> mapped_pages;
    available = std::min(available, static_cast<std::int64_t>(limit.rlim_cur) -
                                        mapped_pages * sysconf(_SC_PAGESIZE));
  }
  return available;
}

}  // namespace pith::model
