#include "core/checkpoint/state_dict.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/base/error.h"
#include "core/checkpoint/pickle.h"
#include "core/checkpoint/raw_file.h"

namespace pith::checkpoint {
namespace {

// Limits far above any real checkpoint, since a pickle can reuse one long name or shape many times.
constexpr std::size_t kMaxViews = 100'000;
constexpr std::size_t kMaxViewRank = 16;
constexpr std::size_t kMaxNameBytes = 1000;

using Sizes = std::vector<std::int64_t>;

struct StorageType {
  std::string_view name;
  std::string_view dtype;
  int element_bytes;
};

const StorageType* FindStorageType(std::string_view module, std::string_view name) {
  static constexpr StorageType kTypes[] = {
      {"DoubleStorage", "F64", 8}, {"FloatStorage", "F32", 4},     {"HalfStorage", "F16", 2},
      {"LongStorage", "I64", 8},   {"BFloat16Storage", "BF16", 2}, {"IntStorage", "I32", 4},
      {"ShortStorage", "I16", 2},  {"CharStorage", "I8", 1},       {"ByteStorage", "U8", 1},
      {"BoolStorage", "BOOL", 1}};
  const auto* type = std::ranges::find(kTypes, name, &StorageType::name);
  return module == "torch" && type != std::end(kTypes) ? type : nullptr;
}

bool MakesTensor(std::string_view name) {
  return name == "_rebuild_tensor" || name == "_rebuild_tensor_v2";
}

bool MakesParameter(std::string_view name) {
  return name == "_rebuild_parameter" || name == "_rebuild_parameter_with_state";
}

bool IsPartOfTensors(std::string_view module, std::string_view name) {
  return FindStorageType(module, name) != nullptr ||
         (module == "torch._utils" && (MakesTensor(name) || MakesParameter(name)));
}

bool IsName(const PickleValue& value) {
  return value.kind == PickleValue::Kind::kString && value.text.size() <= kMaxNameBytes;
}

bool IsCount(const PickleValue& value) {
  return value.kind == PickleValue::Kind::kInteger && value.number >= 0;
}

std::optional<Sizes> SizesIn(const PickleValue& tuple) {
  if (tuple.kind != PickleValue::Kind::kTuple || tuple.items.size() > kMaxViewRank) return {};
  Sizes sizes;
  for (const PickleValue* item : tuple.items) {
    if (!IsCount(*item)) return {};
    sizes.push_back(item->number);
  }
  return sizes;
}

// A storage's id is ("storage", type, key, device, elements), and in the older form one more.
absl::Status AddStorage(const PickleValue& id, StateDict& dict) {
  const auto& fields = id.items;
  if (id.kind != PickleValue::Kind::kTuple || fields.size() < 5 || fields[0]->text != "storage") {
    return Fault("its pickle refers to something that is no storage");
  }
  if (fields.size() > 5 && fields[5]->kind != PickleValue::Kind::kNone) {
    return Unsupported("it has views of storages, which PyTorch 1.0 gave up");
  }
  const StorageType* type = FindStorageType(fields[1]->module, fields[1]->text);
  std::int64_t bytes = 0;
  if (type == nullptr || !IsName(*fields[2]) || !IsCount(*fields[4]) ||
      __builtin_mul_overflow(fields[4]->number, type->element_bytes, &bytes)) {
    return Fault("its pickle describes a storage without a valid type, key and size");
  }
  const StateDict::Storage storage = {type->dtype, type->element_bytes, bytes};
  const StateDict::Storage& first = dict.storages.emplace(fields[2]->text, storage).first->second;
  if (first.dtype != storage.dtype || first.bytes != storage.bytes) {
    return Fault("its pickle describes storage ", Quote(fields[2]->text), " in two ways");
  }
  return absl::OkStatus();
}

absl::StatusOr<TensorInfo> ViewOf(std::string_view name, const StateDict::Storage& storage,
                                  std::int64_t first, const Sizes& shape, const Sizes& strides) {
  TensorInfo tensor = {.dtype = std::string(storage.dtype), .shape = shape};
  // Zeros are left out of the product, so that an empty tensor's strides cannot overflow either.
  std::int64_t bytes = storage.element_bytes;
  std::int64_t last = first;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] <= 1) continue;
    if (strides[axis] != bytes / storage.element_bytes) tensor.strides = strides;
    std::int64_t reach = 0;
    if (__builtin_mul_overflow(bytes, shape[axis], &bytes) ||
        __builtin_mul_overflow(strides[axis], shape[axis] - 1, &reach) ||
        __builtin_add_overflow(last, reach, &last)) {
      return Fault("the size of tensor ", Quote(name), " overflows");
    }
  }
  if (std::ranges::count(shape, 0) > 0) return tensor;
  if (last >= storage.bytes / storage.element_bytes) {
    return Fault("tensor ", Quote(name), " reaches past the end of its storage");
  }
  tensor.offset = first * storage.element_bytes;
  tensor.bytes = bytes;
  return tensor;
}

// The arguments are a storage, an offset, a shape and strides; then perhaps two for autograd, and
// flags. Those of a parameter begin with its tensor.
absl::StatusOr<StateDict::View> ReadView(std::string_view name, const PickleValue& value,
                                         const StateDict& dict) {
  const auto malformed = [&] { return Fault("its pickle garbles tensor ", Quote(name)); };
  const PickleValue* call = &value;
  if (MakesParameter(call->text) && !call->items[0]->items.empty()) call = call->items[0]->items[0];
  if (call->kind != PickleValue::Kind::kCall || !MakesTensor(call->text)) return malformed();
  const auto& arguments = call->items[0]->items;
  if (arguments.size() < 4 || arguments[0]->kind != PickleValue::Kind::kPersistentId ||
      !IsCount(*arguments[1])) {
    return malformed();
  }
  if (arguments.size() > 6 && !arguments[6]->items.empty()) {
    return Unsupported("tensor ", Quote(name), " has flags that change its values");
  }
  const std::optional<Sizes> shape = SizesIn(*arguments[2]);
  const std::optional<Sizes> strides = SizesIn(*arguments[3]);
  if (!shape || !strides || shape->size() != strides->size()) return malformed();

  const std::string_view key = arguments[0]->items[0]->items[2]->text;
  PITH_ASSIGN_OR_RETURN(TensorInfo tensor, ViewOf(name, dict.storages.at(key), arguments[1]->number,
                                                  *shape, *strides));
  return StateDict::View{key, std::move(tensor)};
}

}  // namespace

absl::StatusOr<StateDict> TakeStateDict(std::string_view& bytes) {
  PITH_ASSIGN_OR_RETURN(const Pickle pickle, Pickle::Take(bytes, IsPartOfTensors));
  if (pickle.root().kind != PickleValue::Kind::kDict) return Fault("it holds no dict of tensors");
  StateDict dict;
  for (const PickleValue& value : pickle.values()) {
    if (value.kind == PickleValue::Kind::kPersistentId) {
      PITH_RETURN_IF_ERROR(AddStorage(*value.items[0], dict));
    }
  }

  const auto& items = pickle.root().items;
  if (items.size() / 2 > kMaxViews) return Fault("it has more than ", kMaxViews, " entries");
  std::vector<std::string_view> others;
  for (std::size_t i = 0; i < items.size(); i += 2) {
    if (!IsName(*items[i])) return Fault("its dict has a key that is no name");
    const std::string_view name = items[i]->text;
    if (items[i + 1]->kind != PickleValue::Kind::kCall) {
      others.push_back(name);
      continue;
    }
    if (dict.views.contains(name)) return Fault("it holds tensor ", Quote(name), " twice");
    PITH_ASSIGN_OR_RETURN(dict.views[name], ReadView(name, *items[i + 1], dict));
  }
  if (!dict.views.empty()) return dict;
  return Fault("it is not a model's state dict, since none of its entries is a tensor",
               others.empty() ? "" : Cat(" (they are ", QuoteList(others), ")"));
}

std::uint64_t ElementBytes(const TensorInfo& view) {
  std::uint64_t bytes = view.bytes;
  for (const std::int64_t size : view.shape) bytes /= std::max<std::int64_t>(size, 1);
  return bytes;
}

std::uint64_t SpannedBytes(const TensorInfo& view) {
  if (view.strides.empty() || view.bytes == 0) return view.bytes;
  std::uint64_t elements = 1;
  for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
    elements += view.strides[axis] * (view.shape[axis] - 1);
  }
  return elements * ElementBytes(view);
}

}  // namespace pith::checkpoint
