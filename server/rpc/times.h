#pragma once

#include <chrono>

#include <google/protobuf/duration.pb.h>
#include <google/protobuf/timestamp.pb.h>
#include <google/protobuf/util/time_util.h>

namespace pith::server {

inline google::protobuf::Duration ToProto(std::chrono::duration<double> duration) {
  return google::protobuf::util::TimeUtil::MicrosecondsToDuration(
      std::chrono::ceil<std::chrono::microseconds>(duration).count());
}

inline google::protobuf::Timestamp Now() {
  return google::protobuf::util::TimeUtil::GetCurrentTime();
}

}  // namespace pith::server
