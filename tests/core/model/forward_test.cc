#include <vector>

#include <ATen/ops/arange.h>
#include <ATen/ops/tensor.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/model/masked_forward.h"
#include "core/model/packed_backend.h"
#include "tests/support/random_model.h"
#include "tests/support/rounds.h"
#include "tests/support/status.h"

namespace pith::model {
namespace {

using explain::Mask;
using schedule::Sequence;
using testing::FailsWith;
using testing::RandomModel;

MaskedRows AsRow(const Sequence& sequence, const Mask& mask) {
  std::vector<int> ids;
  std::vector<int> type_ids;
  std::vector<double> keep;
  for (const Sequence::Token& token : sequence.tokens) {
    ids.push_back(token.id);
    type_ids.push_back(token.type_id);
    keep.push_back(token.KeptBy(mask) ? 1 : 0);
  }
  return {at::tensor(ids).unsqueeze(0), at::tensor(type_ids).unsqueeze(0),
          at::arange(sequence.size()).unsqueeze(0), at::tensor(keep, at::kDouble).unsqueeze(0)};
}

Weights InFloat64(const RandomModel& model) {
  Weights weights = LoadWeights(model.config(), model.file(), c10::kCPU, at::kFloat).value();
  for (const Parameter& parameter : ListParameters(model.config(), 3, weights)) {
    *parameter.tensor = parameter.tensor->to(at::kDouble);
  }
  return weights;
}

TEST(ForwardTest, PackedEqualsMaskedForEveryFamilyAndDepth) {
  Random random(0);
  for (const Family& family : Families()) {
    for (const int layers : {1, 2, 4}) {
      const RandomModel model(family, {.layers = layers});
      const Weights weights = InFloat64(model);
      schedule::Scheduler scheduler({.max_batch_tokens = 4096});
      const auto backend = LoadPackedBackend(model.config(), model.file(), {}).value().backend;
      for (const int units : {1, 12, 90}) {
        Sequence sequence = testing::RandomSequence(random, units);
        sequence.tokens.back().type_id = 1;
        sequence.tokens.push_back({.id = 2, .type_id = 1});
        const std::vector<Mask> masks = testing::RandomMasks(random, units, 12);
        const explain::Logits packed =
            testing::StartRound(*scheduler.Open({backend, sequence}), {masks}).get().value();
        for (int row = 0; row < packed.rows(); ++row) {
          const at::Tensor masked =
              MaskedForward(model.config(), weights, AsRow(sequence, masks[row]));
          for (int label = 0; label < 3; ++label) {
            EXPECT_NEAR(packed.row(row)[label], masked[0][label].item<double>(), 1e-5)
                << family.model_type << ", " << layers << " layers, " << units << " units";
          }
        }
      }
    }
  }
}

TEST(ForwardTest, TheMaskedPassHasATrueGradientAtRemovedTokens) {
  const RandomModel model(Families().front(), {});
  const Weights weights = InFloat64(model);
  Random random(1);
  MaskedRows rows = AsRow(testing::RandomSequence(random, 4), Mask::None(4));
  rows.keep.requires_grad_();
  MaskedForward(model.config(), weights, rows)[0][0].backward();
  const double gradient = rows.keep.grad()[0][2].item<double>();

  constexpr double kStep = 1e-7;
  const auto logit_at = [&](double keep) {
    rows.keep = rows.keep.detach().clone();
    rows.keep[0][2] = keep;
    return MaskedForward(model.config(), weights, rows)[0][0].item<double>();
  };
  EXPECT_GT(std::abs(gradient), 1e-3);
  EXPECT_NEAR(gradient, (logit_at(kStep) - logit_at(-kStep)) / (2 * kStep), 1e-5);
}

TEST(ForwardTest, AnIndexOutsideATableNeverReachesTheDevice) {
  const RandomModel model(Families().front(), {});
  const auto backend = LoadPackedBackend(model.config(), model.file(), {}).value().backend;
  for (const auto& [id, type_id, position] : {std::tuple(100, 0, 0), {0, 2, 0}, {0, 0, 512}}) {
    EXPECT_THAT(backend->Forward({{id}, {type_id}, {position}, {0}, {0, 1}}),
                FailsWith(absl::StatusCode::kInternal, "outside the model's tables"));
  }
}

}  // namespace
}  // namespace pith::model
