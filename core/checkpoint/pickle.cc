#include "core/checkpoint/pickle.h"

#include <map>
#include <utility>

#include "core/base/error.h"
#include "core/checkpoint/raw_file.h"

namespace pith::checkpoint {
namespace {

using Kind = PickleValue::Kind;

// A tensor takes about forty steps. A step makes at most one value, so this bounds memory too.
constexpr std::size_t kMaxPickleSteps = 1'000'000;

// The opcodes that build data. Those that are left out make instances or are for protocols 0 and 1.
enum class Opcode : std::uint8_t {
  kMark = '(',
  kEmptyTuple = ')',
  kStop = '.',
  kBinBytes = 'B',
  kShortBinBytes = 'C',
  kBinFloat = 'G',
  kBinInt = 'J',
  kBinInt1 = 'K',
  kBinInt2 = 'M',
  kNone = 'N',
  kBinPersId = 'Q',
  kReduce = 'R',
  kBinString = 'T',
  kShortBinString = 'U',
  kBinUnicode = 'X',
  kEmptyList = ']',
  kAppend = 'a',
  kBuild = 'b',
  kGlobal = 'c',
  kAppends = 'e',
  kBinGet = 'h',
  kLongBinGet = 'j',
  kBinPut = 'q',
  kLongBinPut = 'r',
  kSetItem = 's',
  kTuple = 't',
  kSetItems = 'u',
  kEmptyDict = '}',
  kProto = 0x80,
  kTuple1 = 0x85,
  kTuple2 = 0x86,
  kTuple3 = 0x87,
  kNewTrue = 0x88,
  kNewFalse = 0x89,
  kLong1 = 0x8a,
  kShortBinUnicode = 0x8c,
  kStackGlobal = 0x93,
  kMemoize = 0x94,
  kFrame = 0x95,
};

bool IsOtherOpcode(char byte) {
  constexpr std::string_view kOthers =
      "012FILPSVdgilop\x81\x82\x83\x84\x8b\x8d\x8e\x8f\x90\x91\x92\x96\x97\x98";
  return kOthers.find(byte) != std::string_view::npos;
}

bool IsOrderedDict(const PickleValue& global) {
  return global.module == "collections" && global.text == "OrderedDict";
}

// Pickle's stack machine. After the first error, operations do nothing and give empty values.
class PickleMachine {
 public:
  PickleMachine(std::string_view& bytes, Pickle::NameTest allows, std::deque<PickleValue>& values)
      : bytes_(bytes), size_(bytes.size()), allows_(allows), values_(values) {}

  absl::StatusOr<const PickleValue*> Run() {
    while (Charge(1)) {
      opcode_position_ = size_ - bytes_.size();
      const auto opcode = static_cast<Opcode>(TakeNumber(1));
      if (!status_.ok()) break;
      if (opcode != Opcode::kStop) {
        Step(opcode);
      } else if (Require(stack_.size() == 1 && marks_.empty(), "ends without one result")) {
        return stack_.front();
      }
    }
    return status_;
  }

 private:
  using Items = std::vector<const PickleValue*>;

  void Step(Opcode opcode) {
    // clang-format off
    switch (opcode) {
      case Opcode::kProto:           Take(1); return;
      case Opcode::kFrame:           Take(8); return;
      case Opcode::kMark:            return marks_.push_back(stack_.size());
      case Opcode::kNone:            return Push({});
      case Opcode::kNewFalse:        return PushInteger(0);
      case Opcode::kNewTrue:         return PushInteger(1);
      case Opcode::kBinInt1:         return PushInteger(TakeNumber(1));
      case Opcode::kBinInt2:         return PushInteger(TakeNumber(2));
      case Opcode::kBinInt:          return PushSigned(Take(4));
      case Opcode::kLong1:           return PushSigned(Take(TakeNumber(1)));
      case Opcode::kBinFloat:        return PushText(Kind::kOther, 8);
      case Opcode::kShortBinBytes:   return PushText(Kind::kOther, TakeNumber(1));
      case Opcode::kBinBytes:        return PushText(Kind::kOther, TakeNumber(4));
      case Opcode::kShortBinString:
      case Opcode::kShortBinUnicode: return PushText(Kind::kString, TakeNumber(1));
      case Opcode::kBinString:
      case Opcode::kBinUnicode:      return PushText(Kind::kString, TakeNumber(4));
      case Opcode::kEmptyTuple:      return PushItems(Kind::kTuple, {});
      case Opcode::kTuple1:          return PushItems(Kind::kTuple, Pop(1));
      case Opcode::kTuple2:          return PushItems(Kind::kTuple, Pop(2));
      case Opcode::kTuple3:          return PushItems(Kind::kTuple, Pop(3));
      case Opcode::kTuple:           return PushItems(Kind::kTuple, PopToMark());
      case Opcode::kEmptyList:       return PushItems(Kind::kList, {});
      case Opcode::kAppend:          return Extend(Kind::kList, Pop(1));
      case Opcode::kAppends:         return Extend(Kind::kList, PopToMark());
      case Opcode::kEmptyDict:       return PushItems(Kind::kDict, {});
      case Opcode::kSetItem:         return Extend(Kind::kDict, Pop(2));
      case Opcode::kSetItems:        return Extend(Kind::kDict, PopToMark());
      case Opcode::kBinPut:          return Remember(TakeNumber(1));
      case Opcode::kLongBinPut:      return Remember(TakeNumber(4));
      case Opcode::kMemoize:         return Remember(memo_.size());
      case Opcode::kBinGet:          return Recall(TakeNumber(1));
      case Opcode::kLongBinGet:      return Recall(TakeNumber(4));
      case Opcode::kBinPersId:       return PushItems(Kind::kPersistentId, Pop(1));
      case Opcode::kGlobal:          return GlobalFromLines();
      case Opcode::kStackGlobal:     return GlobalFromStack();
      case Opcode::kReduce:          return Reduce();
      case Opcode::kBuild:           return Build();
      default:                       break;
    }
    // clang-format on
    const auto byte = static_cast<std::uint8_t>(opcode);
    if (Require(IsOtherOpcode(static_cast<char>(byte)), "has no opcode")) {
      status_ = Unsupported("its pickle has the opcode 0x", absl::Hex(byte),
                            ", which plain tensors do not need");
    }
  }

  // Both return false once there has been an error.
  bool Require(bool holds, std::string_view otherwise) {
    if (!holds) status_.Update(Fault("its pickle ", otherwise, " at byte ", opcode_position_));
    return status_.ok();
  }
  bool Charge(std::size_t steps) {
    steps_ += steps;
    if (steps_ > kMaxPickleSteps) {
      status_.Update(Unsupported("its pickle takes more than ", kMaxPickleSteps, " steps"));
    }
    return status_.ok();
  }

  std::string_view Take(std::size_t count) {
    if (count > bytes_.size()) status_.Update(absl::OutOfRangeError("its pickle is cut short"));
    if (!status_.ok()) return {};
    const std::string_view taken = bytes_.substr(0, count);
    bytes_.remove_prefix(count);
    return taken;
  }
  std::uint32_t TakeNumber(std::size_t bytes) { return LittleEndian(Take(bytes)); }
  std::string_view TakeLine() {
    const std::string_view line = Take(bytes_.find('\n'));
    Take(1);
    return line;
  }

  void Push(PickleValue value) {
    if (status_.ok()) stack_.push_back(&values_.emplace_back(std::move(value)));
  }
  void PushInteger(std::int64_t number) { Push({.kind = Kind::kInteger, .number = number}); }
  void PushText(Kind kind, std::size_t bytes) { Push({.kind = kind, .text = Take(bytes)}); }
  void PushItems(Kind kind, Items items) { Push({.kind = kind, .items = std::move(items)}); }
  void PushSigned(std::string_view bytes) {
    if (bytes.size() > 8) return Push({.kind = Kind::kLongInteger, .text = bytes});
    const std::size_t spare_bits = (64 - 8 * bytes.size()) % 64;
    PushInteger(static_cast<std::int64_t>(LittleEndian(bytes) << spare_bits) >> spare_bits);
  }

  bool Has(std::size_t count) {
    return Require(stack_.size() - (marks_.empty() ? 0 : marks_.back()) >= count, "lacks a value");
  }
  Items Pop(std::size_t count) {
    if (!Has(count)) return {};
    Items items(stack_.end() - count, stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }
  Items PopToMark() {
    if (!Require(!marks_.empty(), "lacks a mark")) return {};
    Items items = Pop(stack_.size() - marks_.back());
    marks_.pop_back();
    return items;
  }

  void Extend(Kind kind, const Items& items) {
    if (Has(1) && Require(stack_.back()->kind == kind, "adds to what is no list or dict") &&
        Require(kind != Kind::kDict || items.size() % 2 == 0, "has a key without a value")) {
      stack_.back()->items.insert(stack_.back()->items.end(), items.begin(), items.end());
    }
  }

  void Remember(std::size_t key) {
    if (Has(1)) memo_[key] = stack_.back();
  }
  void Recall(std::size_t key) {
    if (Require(memo_.contains(key), "recalls an unknown value")) stack_.push_back(memo_[key]);
  }

  void GlobalFromLines() {
    const std::string_view module = TakeLine();
    PushGlobal(module, TakeLine());
  }
  void GlobalFromStack() {
    const Items names = Pop(2);
    if (status_.ok() && Require(names[0]->kind == Kind::kString && names[1]->kind == Kind::kString,
                                "has a name that is no string")) {
      PushGlobal(names[0]->text, names[1]->text);
    }
  }
  void PushGlobal(std::string_view module, std::string_view name) {
    PickleValue global = {.kind = Kind::kGlobal, .module = module, .text = name};
    if (!IsOrderedDict(global) && !allows_(module, name)) {
      status_.Update(Unsupported("its pickle asks for ", Quote(Cat(module, ".", name)),
                                 ", which plain tensors do not need"));
    }
    Push(std::move(global));
  }

  void Reduce() {
    const Items call = Pop(2);
    if (!status_.ok() || !Require(call[0]->kind == Kind::kGlobal && call[1]->kind == Kind::kTuple,
                                  "has a malformed call")) {
      return;
    }
    if (IsOrderedDict(*call[0])) return PushOrderedDict(call[1]->items);
    Push({.kind = Kind::kCall,
          .module = call[0]->module,
          .text = call[0]->text,
          .items = {call[1]}});
  }

  // Python 2 passed a list of pairs. Python 3 passes nothing, and sets the items afterwards.
  void PushOrderedDict(const Items& arguments) {
    if (arguments.empty()) return PushItems(Kind::kDict, {});
    constexpr std::string_view kMalformed = "has a malformed OrderedDict";
    const Items& pairs = arguments.front()->items;
    if (!Require(arguments.front()->kind == Kind::kList, kMalformed)) return;
    if (!Charge(pairs.size())) return;
    Items items;
    for (const PickleValue* pair : pairs) {
      if (!Require(pair->kind != Kind::kDict && pair->items.size() == 2, kMalformed)) return;
      items.insert(items.end(), pair->items.begin(), pair->items.end());
    }
    PushItems(Kind::kDict, std::move(items));
  }

  // A state dict has attributes, which do not matter. A tensor's state would replace its data.
  void Build() {
    Pop(1);
    if (Has(1) && stack_.back()->kind != Kind::kDict) {
      status_ = Unsupported("its pickle sets the state of an object");
    }
  }

  std::string_view& bytes_;
  const std::size_t size_;
  Pickle::NameTest allows_;
  std::deque<PickleValue>& values_;
  absl::Status status_;
  std::size_t steps_ = 0;
  std::size_t opcode_position_ = 0;
  std::vector<PickleValue*> stack_;
  std::vector<std::size_t> marks_;  // Heights of the stack, below which nothing can be popped.
  std::map<std::size_t, PickleValue*> memo_;
};

}  // namespace

absl::StatusOr<Pickle> Pickle::Take(std::string_view& bytes, NameTest allows) {
  Pickle pickle;
  PITH_ASSIGN_OR_RETURN(pickle.root_, PickleMachine(bytes, allows, pickle.values_).Run());
  return pickle;
}

}  // namespace pith::checkpoint
