// Limits, set well above real use. docs/api.md lists them.
#pragma once

#include <cstddef>
#include <cstdint>

namespace pith::server {

inline constexpr int kMaxMessageBytes = 16 << 20;
// For ExplainService. Lower, because a message of many empty fields grows fortyfold when parsed.
inline constexpr std::size_t kMaxExplainRequestBytes = 5 << 20;
inline constexpr std::int64_t kMaxReplyBytes = 32 << 20;
inline constexpr std::size_t kMaxTextBytes = 1 << 20;
inline constexpr int kFewestTokens = 6;  // A pair's special tokens and one of each segment.
inline constexpr int kMaxWindows = 1000;
inline constexpr double kMaxDifference = 1e9;  // Of scores, which a regression head does not bound.
inline constexpr int kMaxLevels = 100;
inline constexpr int kMaxCompletions = 100;
inline constexpr int kMaxCandidates = 1000;
inline constexpr int kMaxSpans = 10'000;  // In one list.

inline constexpr std::size_t kMaxShortStringBytes = 200;
inline constexpr int kMaxLabels = 10'000;
inline constexpr std::int64_t kMaxDatasetBytes = 256 << 20;
inline constexpr int kMaxDatasetExamples = 2'000'000;
inline constexpr int kMaxWaitingJobs = 64;

// Calls in progress that have a thread each.
inline constexpr int kMaxSlowCalls = 8;  // Of each kind.
inline constexpr int kMaxWatchers = 64;
inline constexpr int kMaxBlockingThreads = 256;  // More than the calls above can hold.

}  // namespace pith::server
