// The table of methods and the API name the same things.
#include "server/explain/plan/method_choice.h"

#include <set>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "server/request/enums.h"
#include "tests/support/status.h"

namespace pith::server {
namespace {

using google::protobuf::FieldDescriptor;

// Of an enum's values, all but the unspecified one.
template <typename Enum>
std::vector<Enum> ValuesOfEnum() {
  const auto& type = *google::protobuf::GetEnumDescriptor<Enum>();
  std::vector<Enum> values;
  for (int i = 1; i < type.value_count(); ++i) {
    values.push_back(static_cast<Enum>(type.value(i)->number()));
  }
  return values;
}

absl::StatusOr<MethodChoice> Choose(v1::Method id) {
  v1::ExplainRequest request;
  request.set_method(id);
  return ReadMethod(request, v1::METHOD_PARALLEL_LOCAL_SEARCH);
}

TEST(MethodTableTest, EveryValueOfTheEnumHasARowAndEveryRowAValue) {
  std::vector<const explain::MethodInfo*> rows;
  for (const v1::Method id : ValuesOfEnum<v1::Method>()) {
    const absl::StatusOr<MethodChoice> method = Choose(id);
    ASSERT_THAT(method, testing::IsOk());
    rows.push_back(method->info);
  }
  EXPECT_THAT(rows, ::testing::UnorderedElementsAreArray(explain::kMethods));
}

TEST(MethodTableTest, RequestAndSettingsHaveExactlyTheOptionsOfTheRows) {
  std::set<std::string> in_table;
  for (const explain::MethodInfo* method : explain::kMethods) {
    for (const explain::MethodOption& option : method->options) {
      in_table.insert(std::string(method->name) + "." + std::string(option.name));
    }
  }
  for (const auto* message : {v1::ExplainRequest::descriptor(), v1::Settings::descriptor()}) {
    std::set<std::string> in_api;
    const auto& methods = *message->FindOneofByName("method_options");
    for (int i = 0; i < methods.field_count(); ++i) {
      const auto& options = *methods.field(i)->message_type();
      for (int j = 0; j < options.field_count(); ++j) {
        const FieldDescriptor& field = *options.field(j);
        in_api.insert(methods.field(i)->name() + "." + field.name());
        EXPECT_TRUE(field.has_presence()) << field.full_name();
        EXPECT_THAT(field.type(),
                    ::testing::AnyOf(FieldDescriptor::TYPE_INT32, FieldDescriptor::TYPE_DOUBLE));
      }
    }
    EXPECT_EQ(in_api, in_table) << message->name();
  }
}

TEST(MethodTableTest, OnlyTheSearchesWithABestSetFromTheStartTakeEarlyStopping) {
  std::vector<v1::Method> taking;
  for (const v1::Method id : ValuesOfEnum<v1::Method>()) {
    v1::ExplainRequest request;
    request.set_method(id);
    request.mutable_early_stopping();
    if (ReadMethod(request, v1::METHOD_PARALLEL_LOCAL_SEARCH).ok()) taking.push_back(id);
  }
  EXPECT_THAT(taking, ::testing::ElementsAre(v1::METHOD_PARALLEL_LOCAL_SEARCH,
                                             v1::METHOD_RANDOM_SEARCH, v1::METHOD_TAYLOR_SEARCH,
                                             v1::METHOD_ORDERED_SEARCH, v1::METHOD_GUIDED_SEARCH));
}

TEST(ReplaceTest, EveryValueOfTheEnumIsKnownAndNoOtherFallsBack) {
  for (const v1::Replace replace : ValuesOfEnum<v1::Replace>()) {
    EXPECT_THAT(FromProto(replace), testing::IsOk());
  }
  EXPECT_FALSE(FromProto(static_cast<v1::Replace>(v1::Replace_MAX + 1)).ok());
}

}  // namespace
}  // namespace pith::server
