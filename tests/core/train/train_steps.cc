// Takes the optimiser steps that steps_test.py describes on standard input, and leaves the state
// after each in the output folder.
#include <cstdio>
#include <iostream>

#include "core/base/json.h"
#include "core/train/learner.h"

namespace pith::train {
namespace {

absl::Status TakeSteps(const nlohmann::json& plan) {
  const Options options{.class_weights = plan.at("class_weights"),
                        .head = plan.at("head"),
                        .reuse_head = true,
                        .weight_decay = plan.at("weight_decay"),
                        .max_gradient_norm = plan.at("max_gradient_norm")};
  const std::filesystem::path output = plan.at("output").get<std::string>();
  PITH_ASSIGN_OR_RETURN(const auto learner,
                        Learner::Create(plan.at("base").get<std::string>(), options, {}, false));
  int number = 0;
  for (const nlohmann::json& step : plan.at("steps")) {
    std::vector<Example> examples(step.at("rows").size());
    std::vector<Row> rows;
    for (const nlohmann::json& row : step.at("rows")) {
      Example& example = examples[rows.size()];
      example.sequence.replace = plan.at("replace");
      example.sequence.mask_id = plan.at("mask_id");
      example.sequence.causal = plan.at("causal");
      row.at("labels").get_to(example.labels);
      row.at("score").get_to(example.score);
      explain::Mask mask = explain::Mask::None(static_cast<int>(row.at("ids").size()));
      for (int i = 0; i < mask.size(); ++i) {
        example.sequence.tokens.push_back({row.at("ids")[i], row.at("type_ids")[i], i});
        if (row.at("keep")[i] == 1) mask.Set(i);
      }
      rows.push_back({&example, mask});
    }
    for (const Chunk& chunk : MakeChunks(rows, /*max_tokens=*/60)) {
      PITH_RETURN_IF_ERROR(learner->Accumulate(chunk, step.at("divisor"), 0).status());
    }
    PITH_RETURN_IF_ERROR(learner->Update(++number, step.at("learning_rate")));
    PITH_RETURN_IF_ERROR(learner->SaveCheckpoint(output / Cat("state-", number), ""));
  }
  return learner->SaveModel(output / "model.safetensors");
}

}  // namespace
}  // namespace pith::train

int main() try {
  const absl::Status status = pith::train::TakeSteps(nlohmann::json::parse(std::cin));
  std::cerr << status << "\n";
  return status.ok() ? 0 : 1;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
