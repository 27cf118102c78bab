#include "core/checkpoint/zip_archive.h"

#include <zip.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "core/base/error.h"

namespace pith::checkpoint {
namespace {

// Enough for some 25,000 tensors. It bounds what libzip spends on the list of entries.
constexpr std::uint64_t kMaxDirectoryBytes = 2'000'000;
constexpr std::uint64_t kCheckedPieceBytes = 1 << 18;

using OpenEntry = std::unique_ptr<zip_file_t, decltype(&zip_fclose)>;

}  // namespace

// A libzip source that reads from a RawFile.
class ZipArchive::Source {
 public:
  explicit Source(const RawFile& file) : file_(file) { zip_error_init(&error_); }
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  ~Source() { zip_error_fini(&error_); }

  static zip_int64_t Callback(void* self, void* data, zip_uint64_t bytes,
                              zip_source_cmd_t command) {
    return static_cast<Source*>(self)->Answer(command, data, bytes);
  }

  void FinishOpening() { allowance_.reset(); }

  // The error of a read that failed since the last call, or else `fault`.
  absl::Status FailureOr(const absl::Status& fault) {
    return failure_.ok() ? fault : std::exchange(failure_, absl::OkStatus());
  }

 private:
  zip_int64_t Answer(zip_source_cmd_t command, void* data, zip_uint64_t bytes) {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_SEEKABLE;
      case ZIP_SOURCE_READ:
        return Read({static_cast<std::byte*>(data), std::min(bytes, file_.size() - position_)});
      case ZIP_SOURCE_SEEK: {
        const zip_int64_t position =
            zip_source_seek_compute_offset(position_, file_.size(), data, bytes, &error_);
        if (position < 0) return -1;
        position_ = position;
        return 0;
      }
      case ZIP_SOURCE_TELL:
        return static_cast<zip_int64_t>(position_);
      case ZIP_SOURCE_STAT: {
        auto* stat = static_cast<zip_stat_t*>(data);
        zip_stat_init(stat);
        stat->valid = ZIP_STAT_SIZE;
        stat->size = file_.size();
        return sizeof(zip_stat_t);
      }
      case ZIP_SOURCE_ERROR:
        return zip_error_to_data(&error_, data, bytes);
      default:
        return 0;
    }
  }

  zip_int64_t Read(std::span<std::byte> out) {
    failure_ = allowance_ && out.size() > *allowance_
                   ? Unsupported("its zip archive's list of entries is larger than ",
                                 FormatBytes(kMaxDirectoryBytes))
                   : file_.ReadAt(position_, out);
    if (!failure_.ok()) {
      zip_error_set(&error_, ZIP_ER_READ, 0);
      return -1;
    }
    if (allowance_) *allowance_ -= out.size();
    position_ += out.size();
    return std::ssize(out);
  }

  const RawFile& file_;
  std::uint64_t position_ = 0;
  std::optional<std::uint64_t> allowance_ = kMaxDirectoryBytes;
  absl::Status failure_;
  zip_error_t error_;
};

ZipArchive::ZipArchive(const RawFile& file)
    : source_(std::make_unique<Source>(file)), unchecked_bytes_(file.size()) {}

ZipArchive::~ZipArchive() {
  if (archive_ != nullptr) zip_discard(archive_);
}

absl::StatusOr<std::unique_ptr<ZipArchive>> ZipArchive::Open(const RawFile& file) {
  std::unique_ptr<ZipArchive> result(new ZipArchive(file));
  zip_error_t error;
  zip_error_init(&error);
  zip_source_t* source =
      zip_source_function_create(Source::Callback, result->source_.get(), &error);
  if (source != nullptr) result->archive_ = zip_open_from_source(source, ZIP_RDONLY, &error);
  const absl::Status fault =
      zip_error_code_zip(&error) == ZIP_ER_NOZIP
          ? Fault("it is cut short, or the end of its zip archive is damaged")
          : Fault("its zip archive is damaged (", zip_error_strerror(&error), ")");
  zip_error_fini(&error);
  if (result->archive_ == nullptr) {
    zip_source_free(source);  // An archive would have owned it.
    return result->source_->FailureOr(fault);
  }
  result->source_->FinishOpening();
  return result;
}

std::string ZipArchive::FirstName() const {
  const std::lock_guard lock(mutex_);
  const char* name = zip_get_name(archive_, 0, 0);
  return name == nullptr ? "" : name;
}

bool ZipArchive::Has(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  return zip_name_locate(archive_, name.c_str(), 0) >= 0;
}

absl::StatusOr<ZipArchive::Entry> ZipArchive::Check(const std::string& name) {
  const std::lock_guard lock(mutex_);
  zip_stat_t stat;
  if (zip_stat(archive_, name.c_str(), 0, &stat) != 0) {
    return Fault("its zip archive lacks ", Quote(name));
  }
  if (stat.comp_method != ZIP_CM_STORE || stat.encryption_method != ZIP_EM_NONE) {
    return Unsupported("its zip archive is compressed or encrypted, which torch.save() never does");
  }
  if (stat.size != stat.comp_size || stat.size > unchecked_bytes_) {
    return Fault("its zip archive gives ", Quote(name), " a size that it cannot have");
  }
  unchecked_bytes_ -= stat.size;

  const OpenEntry entry(zip_fopen_index(archive_, stat.index, 0), zip_fclose);
  std::vector<std::byte> piece(std::min(stat.size + 1, kCheckedPieceBytes));
  std::uint64_t left = stat.size;
  while (entry != nullptr && left > 0) {
    const zip_int64_t count = zip_fread(entry.get(), piece.data(), std::min(left, piece.size()));
    if (count <= 0) break;
    left -= count;
  }
  if (entry == nullptr || left > 0) {
    return source_->FailureOr(Fault("part of ", Quote(name), " is missing from its zip archive"));
  }
  // libzip compares checksums on a read past the end. PyTorch can be told to write 0 for each.
  if (stat.crc != 0 && zip_fread(entry.get(), piece.data(), 1) != 0) {
    return Fault(Quote(name), " in its zip archive does not match its checksum");
  }
  return Entry{stat.index, stat.size};
}

absl::Status ZipArchive::Read(std::uint64_t index, std::uint64_t offset,
                              std::span<std::byte> out) const {
  const std::lock_guard lock(mutex_);
  const OpenEntry entry(zip_fopen_index(archive_, index, 0), zip_fclose);
  if (entry != nullptr && zip_fseek(entry.get(), static_cast<zip_int64_t>(offset), SEEK_SET) == 0 &&
      zip_fread(entry.get(), out.data(), out.size()) == std::ssize(out)) {
    return absl::OkStatus();
  }
  return source_->FailureOr(Fault("it changed while it was being read"));
}

}  // namespace pith::checkpoint
