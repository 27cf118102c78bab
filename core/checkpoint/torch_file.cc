#include "core/checkpoint/torch_file.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "core/base/error.h"
#include "core/checkpoint/pickle.h"
#include "core/checkpoint/raw_file.h"
#include "core/checkpoint/state_dict.h"
#include "core/checkpoint/zip_archive.h"

namespace pith::checkpoint {
namespace {

constexpr std::uint64_t kMaxPickleBytes = 10'000'000;
// Tensors may share a storage or repeat its elements, as tied weights and position ids do. These
// bound how much a small file can ask its reader to hold.
constexpr std::uint64_t kMaxExpansion = 8;
constexpr std::uint64_t kFreeBytes = 1'000'000;

constexpr std::string_view kConversion =
    "python -c \"import glob, torch, safetensors.torch as s; s.save_file({k: "
    "v.contiguous().clone() for f in glob.glob('pytorch_model*.bin') for k, v in torch.load(f, "
    "'cpu', weights_only=True).items()}, 'model.safetensors', {'format': 'pt'})\"";

absl::Status PickleTooLong() {
  return Unsupported("its pickle is longer than ", FormatBytes(kMaxPickleBytes));
}

// Copies the elements of `view`, which starts at `from`, in row-major order.
void Gather(const TensorInfo& view, const std::byte* from, std::span<std::byte> out) {
  const std::uint64_t element_bytes = ElementBytes(view);
  std::vector<std::int64_t> index(view.shape.size());
  std::int64_t element = 0;
  for (; !out.empty(); out = out.subspan(element_bytes)) {
    std::memcpy(out.data(), from + element * element_bytes, element_bytes);
    for (std::size_t axis = index.size(); axis-- > 0;) {
      if (index[axis] + 1 < view.shape[axis]) {
        ++index[axis];
        element += view.strides[axis];
        break;
      }
      element -= std::exchange(index[axis], 0) * view.strides[axis];
    }
  }
}

class TorchFile final : public WeightsFile {
 public:
  explicit TorchFile(RawFile file) : file_(std::move(file)) {}

  absl::Status Load() {
    if (file_.start().starts_with("PK\x03\x04")) return Explained(LoadZip());
    if (file_.start().find("{\"") == 8) {
      return file_.Damaged("it looks like a safetensors file", "Name it model.safetensors.");
    }
    if (file_.start().starts_with('\x80')) return Explained(LoadStream());
    return file_.Damaged(file_.size() < 4 ? Cat("it holds only ", file_.size(), " bytes")
                                          : "it is neither a zip archive nor a pickle");
  }

  const std::filesystem::path& path() const override { return file_.path(); }
  const TensorMap& tensors() const override { return tensors_; }

 private:
  struct Place {
    std::uint64_t entry = 0;
    std::uint64_t offset = 0;
  };
  using Places = std::map<std::string_view, Place>;  // By the storage's key.

  // One folder, which holds the pickle data.pkl and each storage as data/KEY.
  absl::Status LoadZip() {
    PITH_ASSIGN_OR_RETURN(zip_, ZipArchive::Open(file_));
    const std::string first = zip_->FirstName();
    const std::string folder = first.substr(0, first.find('/') + 1);
    if (zip_->Has(folder + "constants.pkl")) {
      return file_.Damaged("it is a TorchScript program, which Pith does not run",
                           "Save the model that it was made from with save_pretrained().");
    }
    if (zip_->Has(folder + "byteorder")) {
      PITH_ASSIGN_OR_RETURN(const std::string order, ReadEntry(folder + "byteorder"));
      if (order != "little") return Unsupported("its byte order is ", Quote(order));
    }
    PITH_ASSIGN_OR_RETURN(const std::string pickle, ReadEntry(folder + "data.pkl"));
    std::string_view rest = pickle;
    PITH_ASSIGN_OR_RETURN(const StateDict dict, TakeStateDict(rest));

    Places places;
    for (const auto& [key, storage] : dict.storages) {
      PITH_ASSIGN_OR_RETURN(const ZipArchive::Entry entry, zip_->Check(Cat(folder, "data/", key)));
      if (std::cmp_not_equal(entry.bytes, storage.bytes)) {
        return Fault("storage ", Quote(key), " has ", entry.bytes,
                     " bytes but its pickle describes ", storage.bytes);
      }
      places[key] = {.entry = entry.index};
    }
    return Adopt(dict, places);
  }

  absl::StatusOr<std::string> ReadEntry(const std::string& name) {
    PITH_ASSIGN_OR_RETURN(const ZipArchive::Entry entry, zip_->Check(name));
    if (entry.bytes > kMaxPickleBytes) return PickleTooLong();
    std::string text(entry.bytes, '\0');
    PITH_RETURN_IF_ERROR(zip_->Read(entry.index, 0, std::as_writable_bytes(std::span(text))));
    return text;
  }

  absl::Status LoadStream() {
    PITH_ASSIGN_OR_RETURN(const std::string start,
                          file_.ReadText(0, std::min(file_.size(), kMaxPickleBytes)));
    const absl::Status status = ParseStream(start);
    return absl::IsOutOfRange(status) && start.size() < file_.size() ? PickleTooLong() : status;
  }

  // Five pickles: a magic number, a version, notes on the machine, the dict, and a list of keys.
  // The storages follow in that list's order.
  absl::Status ParseStream(std::string_view start) {
    constexpr std::string_view kMagic = "\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
    constexpr std::int64_t kVersion = 1001;
    std::string_view rest = start;
    const auto take_plain = [&] {
      return Pickle::Take(rest, [](std::string_view, std::string_view) { return false; });
    };
    {
      PITH_ASSIGN_OR_RETURN(const Pickle magic, take_plain());
      if (magic.root().text != kMagic)
        return Fault("it is a pickle that torch.save() did not write");
    }
    {
      PITH_ASSIGN_OR_RETURN(const Pickle version, take_plain());
      if (version.root().number != kVersion) return Fault("its version is unknown");
    }
    PITH_RETURN_IF_ERROR(take_plain().status());
    PITH_ASSIGN_OR_RETURN(const StateDict dict, TakeStateDict(rest));
    PITH_ASSIGN_OR_RETURN(const Pickle keys, take_plain());
    PITH_ASSIGN_OR_RETURN(const Places places,
                          FindStorages(dict, keys.root(), start.size() - rest.size()));
    return Adopt(dict, places);
  }

  // Each storage is its number of elements, in eight bytes, and then those.
  absl::StatusOr<Places> FindStorages(const StateDict& dict, const PickleValue& keys,
                                      std::uint64_t position) const {
    constexpr std::uint64_t kCountBytes = 8;
    const auto disagree = [] { return Fault("its list of storages disagrees with its pickle"); };
    if (keys.items.size() != dict.storages.size()) return disagree();
    Places places;
    for (const PickleValue* item : keys.items) {
      const auto found = dict.storages.find(item->text);
      if (found == dict.storages.end() || places.contains(item->text)) return disagree();
      const auto& [key, storage] = *found;
      if (file_.size() - position < kCountBytes + storage.bytes) {
        return Fault("it is cut short, in storage ", Quote(key));
      }
      PITH_ASSIGN_OR_RETURN(const std::string count, file_.ReadText(position, kCountBytes));
      const std::int64_t elements = storage.bytes / storage.element_bytes;
      if (std::cmp_not_equal(LittleEndian(count), elements)) {
        return Fault("storage ", Quote(key), " has ", LittleEndian(count),
                     " elements but its pickle describes ", elements);
      }
      places[key] = {.offset = position + kCountBytes};
      position += kCountBytes + storage.bytes;
    }
    if (position < file_.size()) {
      return Fault("it has ", FormatBytes(file_.size() - position), " after its last storage");
    }
    return places;
  }

  absl::Status Adopt(const StateDict& dict, const Places& places) {
    std::uint64_t allowance = kMaxExpansion * file_.size() + kFreeBytes;
    for (const auto& [name, view] : dict.views) {
      const std::uint64_t cost = std::max(view.tensor.bytes, SpannedBytes(view.tensor));
      if (cost > allowance) {
        return Unsupported("its tensors add up to more than ", kMaxExpansion, " times its size");
      }
      allowance -= cost;
      TensorInfo& tensor = tensors_.emplace(name, view.tensor).first->second;
      tensor.entry = places.at(view.storage).entry;
      tensor.offset += places.at(view.storage).offset;
    }
    return absl::OkStatus();
  }

  absl::Status Fill(const TensorInfo& tensor, std::span<std::byte> out) const override {
    if (tensor.strides.empty()) return ReadStored(tensor, out);
    std::vector<std::byte> stored(SpannedBytes(tensor));
    PITH_RETURN_IF_ERROR(ReadStored(tensor, stored));
    Gather(tensor, stored.data(), out);
    return absl::OkStatus();
  }

  absl::Status ReadStored(const TensorInfo& tensor, std::span<std::byte> out) const {
    return zip_ ? Explained(zip_->Read(tensor.entry, tensor.offset, out))
                : file_.ReadAt(tensor.offset, out);
  }

  // Adds the file's name and a remedy to a parser's error.
  absl::Status Explained(const absl::Status& status) const {
    if (status.ok() || !ReasonOf(status).empty()) return status;
    if (!absl::IsUnimplemented(status)) return file_.Damaged(std::string(status.message()));
    return Error(absl::StatusCode::kFailedPrecondition, "WEIGHTS_FORMAT_UNSUPPORTED",
                 Cat(Quote(path().string()), " cannot be read safely: ", status.message(),
                     ". Convert it in its folder with a current PyTorch, which runs none of its "
                     "code either; if that fails, ask its author for safetensors: ",
                     kConversion));
  }

  RawFile file_;
  std::unique_ptr<ZipArchive> zip_;  // Null in the older form.
  TensorMap tensors_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<WeightsFile>> OpenTorchFile(const std::filesystem::path& path) {
  PITH_ASSIGN_OR_RETURN(RawFile raw, RawFile::Open(path, "PyTorch"));
  auto file = std::make_unique<TorchFile>(std::move(raw));
  PITH_RETURN_IF_ERROR(file->Load());
  return file;
}

}  // namespace pith::checkpoint
