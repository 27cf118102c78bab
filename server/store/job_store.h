#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "pith/v1/train.pb.h"
#include "server/rpc/paging.h"
#include "server/store/database.h"

namespace pith::server {

// Jobs and data sets, in SQLite; docs/storage.md has the format. A change has reached the disk when
// its method returns, and a failed one has changed nothing. Thread-safe.
class JobStore {
 public:
  template <typename Item>
  struct Listing {
    std::vector<Item> items;  // Newest first.
    std::string last_key;     // Where the next page starts; empty if there is none.
  };

  struct Submission {
    v1::Job job;
    std::string request_digest;
  };

  // Creates the store if need be. Refuses one that a newer release wrote, and leaves it untouched.
  static absl::StatusOr<std::unique_ptr<JobStore>> Open(const std::filesystem::path& path,
                                                        std::int64_t dataset_quota_bytes);
  JobStore(Database database, std::int64_t dataset_quota_bytes)
      : dataset_quota_bytes_(dataset_quota_bytes), database_(std::move(database)) {}

  // `request` has all its examples inline. It is kept until the job ends.
  absl::Status AddJob(const Submission& submission, const v1::TrainRequest& request);
  absl::Status UpdateJob(const v1::Job& job);
  // Changes the job and its request together.
  absl::Status UpdateJob(const v1::Job& job, const v1::TrainRequest& request);
  absl::Status DeleteJob(std::string_view id);

  absl::StatusOr<v1::Job> GetJob(std::string_view id);
  absl::StatusOr<v1::TrainRequest> GetRequest(std::string_view id);
  absl::StatusOr<std::optional<Submission>> FindByRequestId(std::string_view request_id);
  absl::StatusOr<Listing<v1::Job>> ListJobs(const Page& page);
  // Oldest first.
  absl::StatusOr<std::vector<v1::Job>> UnfinishedJobs();
  absl::StatusOr<std::map<v1::JobState, int>> CountJobs();

  // `examples` are the bytes of an UploadDatasetRequest, and their digest becomes the id. Returns
  // the stored data set, which is an earlier one if that has the same.
  absl::StatusOr<v1::Dataset> AddDataset(v1::Dataset dataset, std::string_view examples);
  absl::StatusOr<v1::Dataset> GetDataset(std::string_view id);
  absl::StatusOr<v1::UploadDatasetRequest> GetExamples(std::string_view id);
  absl::StatusOr<Listing<v1::Dataset>> ListDatasets(const Page& page);
  absl::Status DeleteDataset(std::string_view id);

 private:
  absl::StatusOr<Database::Rows> Query(const char* sql,
                                       std::initializer_list<Database::Parameter> parameters = {});
  template <typename Message>
  absl::StatusOr<Message> Parse(const std::string& bytes) const;
  template <typename Message>
  absl::StatusOr<Message> GetOne(const char* sql, std::string_view id, const absl::Status& missing);
  template <typename Message>
  absl::StatusOr<Listing<Message>> List(std::string_view table, std::string_view column,
                                        const Page& page);
  absl::Status Damaged() const;
  absl::Status Free(absl::FunctionRef<absl::Status()> changes);

  const std::int64_t dataset_quota_bytes_;
  std::mutex mutex_;
  Database database_;
};

inline bool HasEnded(const v1::Job& job) {
  return job.state() != v1::JOB_STATE_QUEUED && job.state() != v1::JOB_STATE_RUNNING;
}

}  // namespace pith::server
