#pragma once

#include <string>

#include <google/protobuf/message.h>

namespace pith::server {

// Appends protobuf's JSON form, with zero values shown. For that, protobuf's own writer builds a
// tree of 200 bytes a value, which for a reply of many indexes is gigabytes.
void WriteJson(const google::protobuf::Message& message, std::string& json);

}  // namespace pith::server
