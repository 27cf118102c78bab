// The job store and its queue under many threads. scripts/sanitize runs these too.

#include <algorithm>
#include <atomic>
#include <functional>
#include <latch>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/base/error.h"
#include "core/model/device/device_failure.h"
#include "server/store/state_dir.h"
#include "server/train/job_queue.h"
#include "tests/support/status.h"
#include "tests/support/temp_dir.h"

namespace pith::server {
namespace {

using testing::IsOk;

constexpr int kThreads = 4;
constexpr int kQuota = 1 << 20;
constexpr std::chrono::minutes kPatience(1);

void OnThreads(const std::function<void(int)>& work) {
  std::vector<std::jthread> threads;
  threads.reserve(kThreads);
  for (int thread = 0; thread < kThreads; ++thread) threads.emplace_back(work, thread);
}

JobStore::Submission Submission(const std::string& name, const std::string& request_id = "") {
  JobStore::Submission submission{.request_digest = "digest"};
  submission.job.set_id("job-" + name);
  submission.job.set_request_id(request_id);
  return submission;
}

class StoreTest : public ::testing::Test {
 protected:
  void Reopen() {
    state_.reset();
    state_ = StateDir::Open(folder_.path(), kQuota).value();
  }

  testing::TempDir folder_;
  std::unique_ptr<StateDir> state_ = StateDir::Open(folder_.path(), kQuota).value();
};

TEST_F(StoreTest, WhatManyThreadsStoreAndDeleteIsThereAfterReopening) {
  OnThreads([&](int thread) {
    for (int i = 0; i < 10; ++i) {
      v1::Dataset dataset;
      dataset.set_display_name(Cat(thread, "-", i));
      v1::UploadDatasetRequest examples;
      examples.add_examples()->set_label(dataset.display_name());
      dataset = state_->jobs->AddDataset(dataset, examples.SerializeAsString()).value();
      EXPECT_THAT(state_->jobs->ListDatasets({.size = 5}), IsOk());
      if (i % 2 == 1) {
        EXPECT_THAT(state_->jobs->DeleteDataset(dataset.id()), IsOk());
      }
    }
  });
  Reopen();
  const auto listing = state_->jobs->ListDatasets({.size = 100}).value();
  EXPECT_EQ(listing.items.size(), 5 * kThreads);
  for (const v1::Dataset& dataset : listing.items) {
    EXPECT_EQ(state_->jobs->GetExamples(dataset.id())->examples(0).label(), dataset.display_name());
  }
}

TEST_F(StoreTest, JobsThatAreAddedWatchedAndCancelledAtOnceEachEndOnce) {
  std::atomic<int> running = 0;
  JobQueue queue(*state_, [&](v1::Job& job, const JobQueue::Run& run) {
    EXPECT_EQ(++running, 1);
    run.report(job);
    --running;
    return run.cancel.stop_requested() ? absl::CancelledError() : absl::OkStatus();
  });
  ASSERT_THAT(queue.Start(), IsOk());
  OnThreads([&](int thread) {
    for (int i = 0; i < 10; ++i) {
      const std::string id = queue.Add(Submission(Cat(thread, "-", i)), {})->id();
      if (i % 2 == 1) {
        EXPECT_THAT(queue.Cancel(id), IsOk());
      }
      EXPECT_TRUE(HasEnded(queue.AwaitEnd(id, kPatience).value()));
      EXPECT_LE(queue.Counts().at(v1::JOB_STATE_RUNNING), 1);
    }
  });
  std::map<v1::JobState, int> stored = state_->jobs->CountJobs().value();
  EXPECT_GE(stored[v1::JOB_STATE_SUCCEEDED], 5 * kThreads);
  EXPECT_EQ(stored[v1::JOB_STATE_SUCCEEDED] + stored[v1::JOB_STATE_CANCELLED], 10 * kThreads);
  EXPECT_THAT(queue.Counts(), ::testing::IsSupersetOf(stored));
}

TEST_F(StoreTest, AJobWhoseFolderWasEmptiedIsCancelledAfterARestart) {
  JobStore::Submission submission = Submission("a");
  submission.job.set_state(v1::JOB_STATE_QUEUED);
  ASSERT_THAT(state_->jobs->AddJob(submission, {}), IsOk());
  std::filesystem::create_directory(state_->work / "job-a");
  JobQueue queue(*state_, [](v1::Job&, const JobQueue::Run&) { return absl::OkStatus(); });
  ASSERT_THAT(queue.Start(), IsOk());
  EXPECT_EQ(state_->jobs->GetJob("job-a")->state(), v1::JOB_STATE_CANCELLED);
  EXPECT_FALSE(std::filesystem::exists(state_->work / "job-a"));
}

TEST_F(StoreTest, OneRequestIdFromManyThreadsMakesOneJob) {
  JobQueue queue(*state_, [](v1::Job&, const JobQueue::Run&) { return absl::OkStatus(); });
  ASSERT_THAT(queue.Start(), IsOk());
  std::vector<std::string> ids(kThreads);
  OnThreads(
      [&](int thread) { ids[thread] = queue.Add(Submission(Cat(thread), "same"), {})->id(); });
  EXPECT_THAT(ids, ::testing::Each(ids.front()));
  EXPECT_EQ(state_->jobs->ListJobs({.size = 10})->items.size(), 1);
}

TEST_F(StoreTest, AJobThatWasPausedOrLostItsDeviceRunsAgainAfterARestart) {
  const absl::Status lost = Error(absl::StatusCode::kUnavailable, model::kDeviceFailed, "Lost.");
  for (const absl::Status& end : {absl::CancelledError(), lost}) {
    const std::string name = absl::StatusCodeToString(end.code());
    {
      std::latch started(1);
      JobQueue queue(*state_, [&](v1::Job&, const JobQueue::Run&) {
        started.count_down();
        return end;
      });
      ASSERT_THAT(queue.Start(), IsOk());
      ASSERT_THAT(queue.Add(Submission(name), {}), IsOk());
      started.wait();
    }
    Reopen();
    JobQueue queue(*state_, [](v1::Job&, const JobQueue::Run&) { return absl::OkStatus(); });
    ASSERT_THAT(queue.Start(), IsOk());
    EXPECT_EQ(queue.AwaitEnd("job-" + name, kPatience)->state(), v1::JOB_STATE_SUCCEEDED);
  }
}

}  // namespace
}  // namespace pith::server
