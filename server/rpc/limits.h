// Limits, set well above real use. docs/api.md lists them.
#pragma once

#include <cstddef>
#include <cstdint>

namespace pith::server {

inline constexpr int kMaxMessageBytes = 16 << 20;
// How much a message of many empty fields grows when it is parsed.
inline constexpr std::int64_t kMostParsedPerByte = 48;
inline constexpr std::int64_t kSmallRequestBytes = 16 << 10;
inline constexpr std::size_t kMaxExplainRequestBytes = 5 << 20;  // For ExplainService.
inline constexpr std::int64_t kMaxReplyBytes = 32 << 20;
inline constexpr std::size_t kMaxHttpHeaderBytes = 16 << 10;
// HTTP connections beyond --max_calls, so that a busy server can still say so.
inline constexpr int kSpareHttpConnections = 256;
// A larger message has --idle_seconds for each such part.
inline constexpr std::size_t kBytesPerPatience = 4 << 20;
inline constexpr std::size_t kMaxTextBytes = 1 << 20;
inline constexpr int kFewestTokens = 6;  // A pair's special tokens and one of each segment.
inline constexpr int kMaxWindows = 1000;
inline constexpr double kMaxDifference = 1e9;  // Of scores, which a regression head does not bound.
inline constexpr int kMaxLevels = 100;
inline constexpr int kMaxCompletions = 100;
inline constexpr int kMaxCandidates = 1000;
inline constexpr std::size_t kMaxTaskBytes = 256 << 10;
inline constexpr int kMaxTaskLabels = 256;
inline constexpr int kMaxLabelTokens = 8192;  // Of all of a task's labels or hypotheses together.
inline constexpr int kMaxSpans = 10'000;      // In one list.

inline constexpr std::size_t kMaxShortStringBytes = 200;
inline constexpr int kMaxLabels = 10'000;
inline constexpr std::int64_t kMaxDatasetBytes = 256 << 20;
inline constexpr int kMaxDatasetExamples = 2'000'000;
inline constexpr int kMaxWaitingJobs = 64;

// A page of a list ends before it passes this, unless that would leave it empty.
inline constexpr std::int64_t kMaxPageBytes = 2 << 20;

// Calls in progress that have a thread each, for one caller. All callers get twice as many.
inline constexpr int kMaxSlowCalls = 8;    // Of each of four kinds.
inline constexpr int kMaxWatchers = 64;    // Of each of two kinds.
inline constexpr int kMaxQuickCalls = 64;  // Of those that any key may make, and of managers' own.
inline constexpr int kMaxBlockingThreads = 768;  // More than the calls above can hold.

}  // namespace pith::server
