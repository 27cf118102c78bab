#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

struct sqlite3;

namespace pith::server {

// A SQLite file. A statement's changes are on disk when it returns. Not thread-safe.
class Database {
 public:
  // Bound as an integer or a blob. Nothing from a caller ever becomes SQL.
  using Parameter = std::variant<std::int64_t, std::string_view>;
  // Every column's bytes; a number comes as its digits.
  using Rows = std::vector<std::vector<std::string>>;

  // Writes nothing, so it works on a full disk.
  static absl::StatusOr<Database> Open(const std::filesystem::path& path);

  absl::StatusOr<Rows> Query(const char* sql, std::initializer_list<Parameter> parameters = {});
  // Runs several statements, which take no parameters.
  absl::Status Execute(std::string_view sql);
  // Keeps all of what `changes` does or, if anything fails, none of it.
  absl::Status Transact(absl::FunctionRef<absl::Status()> changes);

  // The same for changes that free space. On a full disk, their journal gets the room of a file
  // that is kept in reserve.
  absl::Status Free(absl::FunctionRef<absl::Status()> changes);
  // Gives a few free pages back to the file system. Returns whether there may be more.
  absl::StatusOr<bool> Shrink();
  // Makes that file if it is missing and there is room.
  void KeepReserve() const;

  const std::filesystem::path& path() const { return path_; }

 private:
  struct Close {
    void operator()(sqlite3* handle) const;
  };

  absl::Status LastFailure() const;
  std::filesystem::path ReservePath() const { return path_.string() + "-reserve"; }
  absl::Status WithReserve(absl::FunctionRef<absl::Status()> work);

  std::filesystem::path path_;
  std::unique_ptr<sqlite3, Close> handle_;
};

}  // namespace pith::server
