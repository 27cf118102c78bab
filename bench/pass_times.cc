// Runs batches through a model's float32 pass and its int8 draft, on one thread, for
// bench/drafts.py.
//
// Its first line of output describes the draft. Then it answers each line of input, the fields of a
// schedule::Batch as JSON, with each pass's logits and processor time.

#include <cstdio>
#include <ctime>
#include <exception>
#include <iostream>
#include <string>

#include <absl/flags/flag.h>
#include <absl/flags/parse.h>
#include <nlohmann/json.hpp>

#include "core/model/device/threads.h"
#include "core/model/serve/classifier.h"

ABSL_FLAG(std::string, model, "", "A model's folder");

namespace pith::bench {
namespace {

using nlohmann::json;

json TimePass(const schedule::Backend& backend, const schedule::Batch& batch) {
  const std::clock_t start = std::clock();
  const explain::Logits logits = backend.Forward(batch).value();
  return {{"seconds", static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC},
          {"logits", logits.values}};
}

void AnswerBatches() {
  model::SetCpuThreads(1);
  const model::LoadedBackend loaded =
      model::LoadClassifier({absl::GetFlag(FLAGS_model)}, {}).value().packed;
  std::cout << json{{"kernels", loaded.draft_kernels}, {"trial", loaded.draft_rank_correlation}}
            << '\n';
  // Reading std::cin flushes std::cout.
  for (std::string line; loaded.draft != nullptr && std::getline(std::cin, line);) {
    const json fields = json::parse(line);
    const schedule::Batch batch{.ids = fields.at("ids"),
                                .type_ids = fields.at("type_ids"),
                                .positions = fields.at("positions"),
                                .tokens = fields.at("tokens"),
                                .row_starts = fields.at("row_starts")};
    std::cout << json{{"float32", TimePass(*loaded.backend, batch)},
                      {"draft", TimePass(*loaded.draft, batch)}}
              << '\n';
  }
}

}  // namespace
}  // namespace pith::bench

int main(int argc, char** argv) {
  absl::ParseCommandLine(argc, argv);
  try {
    pith::bench::AnswerBatches();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
