// An input is adapter_config.json, then names of tensors, with the byte 0x1E before each.

#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include <absl/strings/str_split.h>

#include "core/base/error.h"
#include "core/checkpoint/adapter.h"
#include "tests/fuzz/fuzz.h"

namespace pith::fuzz {
namespace {

void CheckRefusal(const absl::Status& status) {
  const std::string message(status.message());
  PITH_FUZZ_CHECK(!ReasonOf(status).empty());
  PITH_FUZZ_CHECK(message.find("adapter_config.json") != std::string::npos);
  PITH_FUZZ_CHECK(Printable(message, 2000) == message);
}

void ReadAdapter(std::string_view input) {
  const std::vector<std::string> parts = absl::StrSplit(AbslView(input), '\x1E');
  const auto path = WriteInput("adapter_config.json", parts.empty() ? "" : parts.front());
  auto config = checkpoint::ReadAdapterConfig(path);
  if (!config.ok()) return CheckRefusal(config.status());

  checkpoint::TensorMap tensors;
  for (std::size_t i = 1; i < parts.size(); ++i) tensors[parts[i]] = {};
  const auto adapter = checkpoint::MakeAdapter(*std::move(config), path, tensors);
  if (!adapter.ok()) return CheckRefusal(adapter.status());
  PITH_FUZZ_CHECK(adapter->updates.size() + adapter->replacements.size() <= tensors.size());
  for (const auto& [name, update] : adapter->updates) {
    PITH_FUZZ_CHECK(name.starts_with(update.module) && (update.up || update.down));
    if (adapter->config.Targets(update.module) && adapter->config.rank.Of(update.module) >= 1) {
      PITH_FUZZ_CHECK(std::isfinite(adapter->config.ScaleOf(update.module)));
    }
  }
}

}  // namespace
}  // namespace pith::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  pith::fuzz::ReadAdapter(pith::fuzz::AsText(data, size));
  return 0;
}
