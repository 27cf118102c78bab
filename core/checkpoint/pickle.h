// Python's pickle format, read as data. Where Python would import a name or call it, this only
// records that the pickle asks for it.
#pragma once

#include <cstdint>
#include <deque>
#include <string_view>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

namespace pith::checkpoint {

struct PickleValue {
  enum class Kind {
    kNone,
    kInteger,       // `number`. A bool is 0 or 1.
    kLongInteger,   // `text` holds its bytes, little-endian: more than eight.
    kString,        // `text`, which need not be UTF-8.
    kTuple,         // `items`
    kList,          // `items`
    kDict,          // `items` are keys and values in turn. An OrderedDict is one too.
    kGlobal,        // `text` in `module`.
    kCall,          // A call of `text` in `module`. `items` is its one tuple of arguments.
    kPersistentId,  // `items` is one value, which names something outside the pickle.
    kOther,         // A float or bytes.
  };

  Kind kind = Kind::kNone;
  std::int64_t number = 0;
  std::string_view module;
  std::string_view text;
  // A value may be shared, and may contain itself.
  std::vector<const PickleValue*> items;
};

// Refers to the bytes that it was read from.
class Pickle {
 public:
  using NameTest = absl::FunctionRef<bool(std::string_view module, std::string_view name)>;

  // Reads one pickle of protocol 2 to 5 from the front of `bytes`, and moves `bytes` past it. Any
  // name but OrderedDict must pass `allows`. Takes a fixed amount of stack and at most a million
  // steps. An error is a Fault() or Unsupported(), or OUT_OF_RANGE if `bytes` end too soon.
  static absl::StatusOr<Pickle> Take(std::string_view& bytes, NameTest allows);

  Pickle(Pickle&&) = default;

  const PickleValue& root() const { return *root_; }
  // Every value that the pickle built, reachable from the root or not.
  const std::deque<PickleValue>& values() const { return values_; }

 private:
  Pickle() = default;

  std::deque<PickleValue> values_;
  const PickleValue* root_ = nullptr;
};

}  // namespace pith::checkpoint
