#include "client/command/audit/cases/spool.h"

#include <cstdio>
#include <utility>

#include <nlohmann/json.hpp>

#include "client/command/evaluate/study/folder.h"

namespace pith::audit {

Spool::Spool(std::string path)
    : path_(std::move(path)),
      file_(path_, std::ios::in | std::ios::out | std::ios::trunc | std::ios::binary) {
  std::remove(path_.c_str());
}

absl::Status Spool::Check() const { return file_ ? absl::OkStatus() : evaluate::Unwritable(path_); }

absl::Status Spool::Add(const Case& input) {
  // Unlike JSON, MessagePack takes an id or a label that is not UTF-8.
  nlohmann::json::to_msgpack(nlohmann::json(input), file_);
  ++size_;
  return Check();
}

absl::Status Spool::Finish() {
  file_.flush();
  return Check();
}

Case Spool::At(Place place) const {
  file_.seekg(place);
  return nlohmann::json::from_msgpack(file_, /*strict=*/false).get<Case>();
}

void Spool::ForEach(const std::function<void(Place, const Case&)>& visit) const {
  Place place = 0;
  for (std::int64_t index = 0; index < size_; ++index) {
    const Case input = At(place);
    visit(std::exchange(place, file_.tellg()), input);
  }
}

}  // namespace pith::audit
