#include "server/store/database.h"

#include <cerrno>

#include <absl/cleanup/cleanup.h>
#include <sqlite3.h>

#include "core/base/error.h"
#include "core/base/files.h"

namespace pith::server {

void Database::Close::operator()(sqlite3* handle) const { sqlite3_close(handle); }

absl::StatusOr<Database> Database::Open(const std::filesystem::path& path) {
  Database database;
  database.path_ = path;
  sqlite3* handle = nullptr;
  const int code = sqlite3_open(path.c_str(), &handle);
  database.handle_.reset(handle);
  if (code != SQLITE_OK) return database.LastFailure();
  sqlite3_busy_timeout(handle, 10'000);  // A backup may be reading it.
  // The rollback journal, unlike the write-ahead log, also works on network volumes. EXTRA syncs
  // the journal's removal, which is the commit.
  PITH_RETURN_IF_ERROR(database.Execute("PRAGMA synchronous = EXTRA"));
  // Otherwise deleting would journal every page that it frees. Shrink() removes their contents.
  PITH_RETURN_IF_ERROR(database.Execute("PRAGMA secure_delete = FAST"));
  return database;
}

absl::StatusOr<Database::Rows> Database::Query(const char* sql,
                                               std::initializer_list<Parameter> parameters) {
  sqlite3_stmt* prepared = nullptr;
  if (sqlite3_prepare_v2(handle_.get(), sql, -1, &prepared, nullptr) != SQLITE_OK)
    return LastFailure();
  const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> statement(prepared,
                                                                             sqlite3_finalize);

  int index = 0;
  for (const Parameter& parameter : parameters) {
    const auto* bytes = std::get_if<std::string_view>(&parameter);
    // A null pointer would bind NULL instead of an empty blob.
    const int code =
        bytes == nullptr
            ? sqlite3_bind_int64(prepared, ++index, std::get<std::int64_t>(parameter))
            : sqlite3_bind_blob64(prepared, ++index, bytes->empty() ? "" : bytes->data(),
                                  bytes->size(), SQLITE_STATIC);
    if (code != SQLITE_OK) return LastFailure();
  }

  Rows rows;
  int code = SQLITE_OK;
  while ((code = sqlite3_step(prepared)) == SQLITE_ROW) {
    std::vector<std::string>& row = rows.emplace_back(sqlite3_column_count(prepared));
    for (int column = 0; column < std::ssize(row); ++column) {
      const auto* bytes = static_cast<const char*>(sqlite3_column_blob(prepared, column));
      if (bytes != nullptr) row[column].assign(bytes, sqlite3_column_bytes(prepared, column));
    }
  }
  if (code != SQLITE_DONE) return LastFailure();
  return rows;
}

absl::Status Database::Execute(std::string_view sql) {
  const int code = sqlite3_exec(handle_.get(), std::string(sql).c_str(), nullptr, nullptr, nullptr);
  return code == SQLITE_OK ? absl::OkStatus() : LastFailure();
}

absl::Status Database::Transact(absl::FunctionRef<absl::Status()> changes) {
  PITH_RETURN_IF_ERROR(Execute("BEGIN IMMEDIATE"));
  // Also runs after an exception. After a commit there is nothing to roll back.
  const absl::Cleanup roll_back = [this] {
    sqlite3_exec(handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
  };
  PITH_RETURN_IF_ERROR(changes());
  return Execute("COMMIT");
}

absl::Status Database::Free(absl::FunctionRef<absl::Status()> changes) {
  return WithReserve([&] {
    // A store may have been made with FULL, which moves all the later pages within the transaction.
    PITH_ASSIGN_OR_RETURN(const Rows mode, Query("PRAGMA auto_vacuum"));
    if (mode.at(0).at(0) == "1") PITH_RETURN_IF_ERROR(Execute("PRAGMA auto_vacuum = INCREMENTAL"));
    return Transact(changes);
  });
}

absl::StatusOr<bool> Database::Shrink() {
  PITH_ASSIGN_OR_RETURN(const Rows before, Query("PRAGMA freelist_count"));
  if (before.at(0).at(0) == "0") return false;
  PITH_RETURN_IF_ERROR(WithReserve([&] { return Execute("PRAGMA incremental_vacuum(256)"); }));
  PITH_ASSIGN_OR_RETURN(const Rows after, Query("PRAGMA freelist_count"));
  return after != before;
}

void Database::KeepReserve() const {
  // Enough for the journal of deleting the largest data set, or of one Shrink().
  constexpr std::uint64_t kReserveBytes = 4 << 20;
  std::error_code missing;
  if (std::filesystem::file_size(ReservePath(), missing) == kReserveBytes) return;
  const absl::StatusOr<WritableFile> file = WritableFile::Open(ReservePath());
  if (file.ok()) file->Allocate(kReserveBytes).IgnoreError();
}

absl::Status Database::WithReserve(absl::FunctionRef<absl::Status()> work) {
  absl::Status status = work();
  if (ReasonOf(status) == "DISK_FULL") {
    Discard(ReservePath());
    status = work();
  }
  KeepReserve();
  return status;
}

absl::Status Database::LastFailure() const {
  const int code = sqlite3_errcode(handle_.get());
  if (code == SQLITE_FULL ||
      (code == SQLITE_CANTOPEN && sqlite3_system_errno(handle_.get()) == ENOSPC)) {
    return Unwritable(path_, std::make_error_code(std::errc::no_space_on_device));
  }
  if (code == SQLITE_NOMEM) return OutOfMemory();
  const bool damaged = code == SQLITE_CORRUPT || code == SQLITE_NOTADB;
  return Error(
      damaged ? absl::StatusCode::kDataLoss : absl::StatusCode::kInternal, "JOB_STORE_FAILED",
      Cat("Cannot use the job store ", Quote(path_.string()), ": ", sqlite3_errmsg(handle_.get()),
          damaged ? ". Restore it from a backup, or move it away to start without its jobs."
                  : ". Check its disk and its permissions."));
}

}  // namespace pith::server
