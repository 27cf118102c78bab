#include "core/schedule/batch_policy.h"

#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace pith::schedule {
namespace {

using ::testing::ElementsAre;

std::vector<int> Choose(const std::vector<Waiting>& waiting, int max_tokens) {
  return ChooseBatch(waiting, max_tokens);
}

TEST(ChooseBatchTest, SharesTokensAndNotRows) {
  const std::vector<int> wide(100, 20);
  const std::vector<int> narrow(100, 5);
  EXPECT_THAT(Choose({{.lengths = wide}, {.lengths = narrow}}, 120), ElementsAre(3, 12));
}

TEST(ChooseBatchTest, AModelsOwnLimitCanOnlyLowerTheSchedulers) {
  const std::vector<int> rows(100, 10);
  EXPECT_THAT(Choose({{.lengths = rows, .max_tokens = 30}}, 50), ElementsAre(3));
  EXPECT_THAT(Choose({{.lengths = rows, .max_tokens = 70}}, 50), ElementsAre(5));
}

TEST(ChooseBatchTest, RoomThatOneRequestLeavesGoesToTheOthers) {
  const std::vector<int> many(100, 10);
  const std::vector<int> one = {10};
  EXPECT_THAT(Choose({{.lengths = many}, {.lengths = one}}, 100), ElementsAre(9, 1));
}

TEST(ChooseBatchTest, TheLeastServedRequestDecidesTheModel) {
  const std::vector<int> rows(2, 10);
  const int a = 0;
  const int b = 0;
  EXPECT_THAT(Choose({{&a, false, 50, rows}, {&b, false, 40, rows}, {&b, false, 90, rows}}, 100),
              ElementsAre(0, 2, 2));
}

TEST(ChooseBatchTest, AnExclusiveRequestNeitherJoinsNorIsJoined) {
  const std::vector<int> rows(2, 10);
  EXPECT_THAT(Choose({{nullptr, true, 1, rows}, {nullptr, false, 2, rows}}, 100),
              ElementsAre(2, 0));
  EXPECT_THAT(Choose({{nullptr, true, 3, rows}, {nullptr, false, 2, rows}}, 100),
              ElementsAre(0, 2));
}

TEST(ChooseBatchTest, ARowAboveTheLimitRunsAloneInItsTurn) {
  const std::vector<int> huge(2, 300);
  const std::vector<int> small(2, 10);
  EXPECT_THAT(Choose({{.served = 1, .lengths = huge}, {.served = 2, .lengths = small}}, 128),
              ElementsAre(1, 0));
  EXPECT_THAT(Choose({{.served = 3, .lengths = huge}, {.served = 2, .lengths = small}}, 128),
              ElementsAre(0, 2));
}

}  // namespace
}  // namespace pith::schedule
