#include "server/store/job_store.h"

#include <limits>
#include <thread>
#include <utility>

#include <absl/strings/numbers.h>

#include "core/base/error.h"
#include "core/hub/digest.h"

namespace pith::server {
namespace {

// Also raise it when a job can hold what an older release would misread, such as a new recipe or
// checkpoint format. That release then refuses to start, instead of spoiling the job.
constexpr int kFormatVersion = 2;
// A store has this format until it takes a job that needs more, so that it can go back to an older
// release for as long as that is safe.
constexpr int kFirstFormatVersion = 1;

bool FitsFirstFormat(const v1::Job& job) {
  const v1::TrainSettings& settings = job.settings();
  return settings.head() != v1::HEAD_REGRESSION && !settings.store_only() &&
         !settings.has_min_score();
}

constexpr char kUpdateJob[] = "UPDATE jobs SET state = ?, job = ? WHERE id = ?";

// Every blob but the ids is a message of the public API, so what is added there needs no migration.
// A job's request has a table of its own so that updating the job does not rewrite its examples.
constexpr std::string_view kSchema = R"(
  CREATE TABLE jobs (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id BLOB NOT NULL UNIQUE,
    request_id BLOB UNIQUE,
    request_digest BLOB NOT NULL,
    state INTEGER NOT NULL,
    job BLOB NOT NULL);
  CREATE INDEX jobs_by_state ON jobs (state);
  CREATE TABLE requests (id BLOB PRIMARY KEY, request BLOB NOT NULL);
  CREATE TABLE datasets (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id BLOB NOT NULL UNIQUE,
    dataset BLOB NOT NULL,
    examples BLOB NOT NULL);
)";

absl::Status NoJob(std::string_view id) {
  return Error(absl::StatusCode::kNotFound, "JOB_NOT_FOUND",
               Cat("There is no job ", Quote(id), ". List the jobs to find its id."), {{"id", id}});
}

absl::Status NoDataset(std::string_view id) {
  return Error(
      absl::StatusCode::kNotFound, "DATASET_NOT_FOUND",
      Cat("There is no data set ", Quote(id), ". Upload it, or list the data sets to find its id."),
      {{"id", id}});
}

absl::StatusOr<std::string> DatasetId(std::string_view examples) {
  PITH_ASSIGN_OR_RETURN(const std::string digest, hub::Sha256(examples));
  return "data-" + digest.substr(0, 32);
}

std::int64_t ToInt(const std::string& digits) {
  std::int64_t value = 0;
  return absl::SimpleAtoi(digits, &value) ? value : 0;
}

}  // namespace

absl::StatusOr<std::unique_ptr<JobStore>> JobStore::Open(const std::filesystem::path& path,
                                                         std::int64_t dataset_quota_bytes) {
  PITH_ASSIGN_OR_RETURN(Database database, Database::Open(path));
  PITH_ASSIGN_OR_RETURN(const Database::Rows rows, database.Query("PRAGMA user_version"));
  const std::int64_t version = ToInt(rows.at(0).at(0));
  if (version > kFormatVersion) {
    return Error(
        absl::StatusCode::kFailedPrecondition, "STATE_TOO_NEW",
        Cat(Quote(path.string()), " has format ", version, " but this release reads up to ",
            kFormatVersion, ". Upgrade Pith, or use another --state_dir."));
  }
  if (version == 0) {
    // For Database::Shrink(). It cannot be set within a transaction.
    PITH_RETURN_IF_ERROR(database.Execute("PRAGMA auto_vacuum = INCREMENTAL"));
    const std::string script = Cat(kSchema, "PRAGMA user_version = ", kFirstFormatVersion);
    PITH_RETURN_IF_ERROR(database.Transact([&] { return database.Execute(script); }));
  }
  database.KeepReserve();
  return std::make_unique<JobStore>(std::move(database), dataset_quota_bytes);
}

absl::StatusOr<Database::Rows> JobStore::Query(
    const char* sql, std::initializer_list<Database::Parameter> parameters) {
  const std::lock_guard lock(mutex_);
  return database_.Query(sql, parameters);
}

// The file shrinks in steps, between which other calls get their turn. Pages that are left after a
// failure there are used again, or given back the next time.
absl::Status JobStore::Free(absl::FunctionRef<absl::Status()> changes) {
  {
    const std::lock_guard lock(mutex_);
    PITH_RETURN_IF_ERROR(database_.Free(changes));
  }
  for (bool more = true; more; std::this_thread::yield()) {
    const std::lock_guard lock(mutex_);
    more = database_.Shrink().value_or(false);
  }
  return absl::OkStatus();
}

template <typename Message>
absl::StatusOr<Message> JobStore::Parse(const std::string& bytes) const {
  if (Message message; message.ParseFromString(bytes)) return message;
  return Damaged();
}

absl::Status JobStore::Damaged() const {
  return Error(
      absl::StatusCode::kDataLoss, "JOB_STORE_FAILED",
      Cat(Quote(database_.path().string()), " holds a damaged record. Restore it from a backup."));
}

template <typename Message>
absl::StatusOr<Message> JobStore::GetOne(const char* sql, std::string_view id,
                                         const absl::Status& missing) {
  PITH_ASSIGN_OR_RETURN(const Database::Rows rows, Query(sql, {id}));
  if (rows.empty()) return missing;
  return Parse<Message>(rows[0][0]);
}

template <typename Message>
absl::StatusOr<JobStore::Listing<Message>> JobStore::List(std::string_view table,
                                                          std::string_view column,
                                                          const Page& page) {
  std::int64_t before = std::numeric_limits<std::int64_t>::max();
  if (!page.after.empty() && !absl::SimpleAtoi(page.after, &before)) return InvalidPageToken();
  const auto newest = [&](std::string_view columns, int count) {
    const std::string sql =
        Cat("SELECT ", columns, " FROM ", table, " WHERE number < ? ORDER BY number DESC LIMIT ?");
    return database_.Query(sql.c_str(), {before, count});
  };
  const std::lock_guard lock(mutex_);
  // SQLite knows a blob's length without reading it.
  PITH_ASSIGN_OR_RETURN(const Database::Rows sizes,
                        newest(Cat("number, length(", column, ")"), page.size + 1));
  int count = 0;
  for (PageRoom room(page); count < std::ssize(sizes) && room.Take(ToInt(sizes[count][1]));)
    ++count;
  Listing<Message> listing;
  if (count < std::ssize(sizes)) listing.last_key = sizes[count - 1][0];
  PITH_ASSIGN_OR_RETURN(const Database::Rows rows, newest(column, count));
  for (const auto& row : rows) {
    PITH_ASSIGN_OR_RETURN(listing.items.emplace_back(), Parse<Message>(row[0]));
  }
  return listing;
}

absl::Status JobStore::AddJob(const Submission& submission, const v1::TrainRequest& request) {
  const v1::Job& job = submission.job;
  const std::string request_bytes = request.SerializeAsString();
  const std::lock_guard lock(mutex_);
  return database_.Transact([&] {
    if (!FitsFirstFormat(job))
      PITH_RETURN_IF_ERROR(database_.Execute(Cat("PRAGMA user_version = ", kFormatVersion)));
    PITH_RETURN_IF_ERROR(
        database_.Query("INSERT INTO requests VALUES (?, ?)", {job.id(), request_bytes}).status());
    return database_
        .Query("INSERT INTO jobs VALUES (NULL, ?, nullif(?, x''), ?, ?, ?)",
               {job.id(), job.request_id(), submission.request_digest, job.state(),
                job.SerializeAsString()})
        .status();
  });
}

absl::Status JobStore::UpdateJob(const v1::Job& job) {
  const std::string bytes = job.SerializeAsString();
  if (!HasEnded(job)) return Query(kUpdateJob, {job.state(), bytes, job.id()}).status();
  return Free([&] {
    PITH_RETURN_IF_ERROR(database_.Query("DELETE FROM requests WHERE id = ?", {job.id()}).status());
    return database_.Query(kUpdateJob, {job.state(), bytes, job.id()}).status();
  });
}

absl::Status JobStore::UpdateJob(const v1::Job& job, const v1::TrainRequest& request) {
  const std::string request_bytes = request.SerializeAsString();
  const std::lock_guard lock(mutex_);
  return database_.Transact([&] {
    PITH_RETURN_IF_ERROR(
        database_.Query("UPDATE requests SET request = ? WHERE id = ?", {request_bytes, job.id()})
            .status());
    return database_.Query(kUpdateJob, {job.state(), job.SerializeAsString(), job.id()}).status();
  });
}

absl::Status JobStore::DeleteJob(std::string_view id) {
  return Free([&] {
    PITH_RETURN_IF_ERROR(database_.Query("DELETE FROM requests WHERE id = ?", {id}).status());
    return database_.Query("DELETE FROM jobs WHERE id = ?", {id}).status();
  });
}

absl::StatusOr<v1::Job> JobStore::GetJob(std::string_view id) {
  return GetOne<v1::Job>("SELECT job FROM jobs WHERE id = ?", id, NoJob(id));
}

absl::StatusOr<v1::TrainRequest> JobStore::GetRequest(std::string_view id) {
  return GetOne<v1::TrainRequest>("SELECT request FROM requests WHERE id = ?", id, NoJob(id));
}

absl::StatusOr<std::optional<JobStore::Submission>> JobStore::FindByRequestId(
    std::string_view request_id) {
  PITH_ASSIGN_OR_RETURN(
      const Database::Rows rows,
      Query("SELECT job, request_digest FROM jobs WHERE request_id = ?", {request_id}));
  if (rows.empty()) return std::nullopt;
  PITH_ASSIGN_OR_RETURN(v1::Job job, Parse<v1::Job>(rows[0][0]));
  return Submission{std::move(job), rows[0][1]};
}

absl::StatusOr<JobStore::Listing<v1::Job>> JobStore::ListJobs(const Page& page) {
  return List<v1::Job>("jobs", "job", page);
}

absl::StatusOr<std::vector<v1::Job>> JobStore::UnfinishedJobs() {
  PITH_ASSIGN_OR_RETURN(const Database::Rows rows,
                        Query("SELECT job FROM jobs WHERE state IN (?, ?) ORDER BY number",
                              {v1::JOB_STATE_QUEUED, v1::JOB_STATE_RUNNING}));
  std::vector<v1::Job> jobs;
  for (const auto& row : rows) {
    PITH_ASSIGN_OR_RETURN(jobs.emplace_back(), Parse<v1::Job>(row[0]));
  }
  return jobs;
}

absl::StatusOr<std::map<v1::JobState, int>> JobStore::CountJobs() {
  PITH_ASSIGN_OR_RETURN(const Database::Rows rows,
                        Query("SELECT state, count(*) FROM jobs GROUP BY state"));
  std::map<v1::JobState, int> counts;
  for (const auto& row : rows)
    counts[static_cast<v1::JobState>(ToInt(row[0]))] = static_cast<int>(ToInt(row[1]));
  return counts;
}

absl::StatusOr<v1::Dataset> JobStore::AddDataset(v1::Dataset dataset, std::string_view examples) {
  PITH_ASSIGN_OR_RETURN(*dataset.mutable_id(), DatasetId(examples));
  const std::lock_guard lock(mutex_);
  PITH_ASSIGN_OR_RETURN(
      const Database::Rows earlier,
      database_.Query("SELECT dataset FROM datasets WHERE id = ?", {dataset.id()}));
  if (!earlier.empty()) {
    // Mends a copy that has been damaged.
    PITH_RETURN_IF_ERROR(
        database_
            .Query("UPDATE datasets SET examples = ?2 WHERE id = ?1 AND examples IS NOT ?2",
                   {dataset.id(), examples})
            .status());
    return Parse<v1::Dataset>(earlier[0][0]);
  }

  PITH_ASSIGN_OR_RETURN(const Database::Rows sum,
                        database_.Query("SELECT sum(length(examples)) FROM datasets"));
  if (const std::int64_t used = ToInt(sum.at(0).at(0));
      std::ssize(examples) > dataset_quota_bytes_ - used) {
    return Error(
        absl::StatusCode::kResourceExhausted, "DATASET_QUOTA_EXCEEDED",
        Cat("The data set has ", FormatBytes(examples.size()), " but the stored ones take ",
            FormatBytes(used), " of the ", FormatBytes(dataset_quota_bytes_),
            " allowed. Delete some, or raise --dataset_quota_bytes."),
        {{"used_bytes", used}, {"max_bytes", dataset_quota_bytes_}});
  }
  PITH_RETURN_IF_ERROR(database_
                           .Query("INSERT INTO datasets VALUES (NULL, ?, ?, ?)",
                                  {dataset.id(), dataset.SerializeAsString(), examples})
                           .status());
  return dataset;
}

absl::StatusOr<v1::Dataset> JobStore::GetDataset(std::string_view id) {
  return GetOne<v1::Dataset>("SELECT dataset FROM datasets WHERE id = ?", id, NoDataset(id));
}

absl::StatusOr<v1::UploadDatasetRequest> JobStore::GetExamples(std::string_view id) {
  PITH_ASSIGN_OR_RETURN(const Database::Rows rows,
                        Query("SELECT examples FROM datasets WHERE id = ?", {id}));
  if (rows.empty()) return NoDataset(id);
  PITH_ASSIGN_OR_RETURN(const std::string found, DatasetId(rows[0][0]));
  if (found != id) return Damaged();
  return Parse<v1::UploadDatasetRequest>(rows[0][0]);
}

absl::StatusOr<JobStore::Listing<v1::Dataset>> JobStore::ListDatasets(const Page& page) {
  return List<v1::Dataset>("datasets", "dataset", page);
}

absl::Status JobStore::DeleteDataset(std::string_view id) {
  return Free([&] {
    PITH_ASSIGN_OR_RETURN(
        const Database::Rows rows,
        database_.Query("DELETE FROM datasets WHERE id = ? RETURNING number", {id}));
    return rows.empty() ? NoDataset(id) : absl::OkStatus();
  });
}

}  // namespace pith::server
