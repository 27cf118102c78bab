#include "server/train/upload.h"

#include "core/base/error.h"
#include "server/request/request_fields.h"
#include "server/rpc/limits.h"
#include "server/rpc/times.h"
#include "server/train/labels.h"

namespace pith::server {

absl::StatusOr<Upload> ReadUpload(BlockingCall& call) {
  constexpr int kHeldPerByte = 3;  // While the string grows, and while SQLite copies it.
  Upload upload;
  v1::Dataset& dataset = upload.dataset;
  v1::UploadDatasetRequest part;
  for (bool first = true; !part.last(); first = false) {
    PITH_ASSIGN_OR_RETURN(const bool read, call.Read(part));
    if (!read) {
      return InvalidArgument(
          "UPLOAD_INCOMPLETE",
          "The upload ended early, or held text that is not UTF-8, and nothing was stored. "
          "Send it again, with last set on its final message.");
    }
    if (first) {
      PITH_RETURN_IF_ERROR(CheckLength("display_name", part.display_name()));
      dataset.set_display_name(part.display_name());
    }
    for (const v1::Example& example : part.examples()) {
      PITH_RETURN_IF_ERROR(
          AboutExample(CheckTarget(example), "upload", static_cast<int>(dataset.examples())));
      dataset.set_examples(dataset.examples() + 1);
      dataset.set_bytes(dataset.bytes() + static_cast<std::int64_t>(example.ByteSizeLong()));
    }
    if (dataset.bytes() > kMaxDatasetBytes || dataset.examples() > kMaxDatasetExamples) {
      return InvalidArgument(
          "DATASET_TOO_LARGE",
          Cat("A data set may hold at most ", kMaxDatasetBytes >> 20, " MiB and ",
              kMaxDatasetExamples, " examples. Upload a sample of it."),
          {{"max_bytes", kMaxDatasetBytes}, {"max_examples", kMaxDatasetExamples}});
    }
    PITH_RETURN_IF_ERROR(call.Reserve(kHeldPerByte * dataset.bytes()));
    // Messages that are joined as bytes parse as one, with their lists joined.
    v1::UploadDatasetRequest examples;
    examples.mutable_examples()->Swap(part.mutable_examples());
    examples.AppendToString(&upload.examples);
  }
  PITH_ASSIGN_OR_RETURN(const bool more, call.Read(part));
  if (more) {
    return InvalidArgument("UPLOAD_INCOMPLETE",
                           "A message followed the one marked last, and nothing was stored. Set "
                           "last on the final message alone.");
  }
  if (dataset.examples() == 0)
    return InvalidArgument("EXAMPLES_REQUIRED", "The upload has no examples. Send at least one.");
  *dataset.mutable_create_time() = Now();
  return upload;
}

}  // namespace pith::server
