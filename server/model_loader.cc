#include "server/model_loader.h"

#include <chrono>
#include <utility>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/checkpoint/source.h"

namespace pith::server {
namespace {

// Announces each file with its size, then reports on it every few seconds.
class DownloadLog {
 public:
  explicit DownloadLog(std::string source) : source_(std::move(source)) {}

  void operator()(const checkpoint::DownloadProgress& progress) {
    constexpr std::chrono::seconds kInterval(2);
    const auto now = std::chrono::steady_clock::now();
    if (progress.file != file_) {
      file_ = progress.file;
      Log(Severity::kInfo, Cat("Downloading ", file_, " (", FormatBytes(progress.total_bytes),
                               ") of ", source_, "."));
    } else if (now - reported_ >= kInterval) {
      Log(Severity::kInfo, Cat(file_, ": ", FormatBytes(progress.done_bytes), " of ",
                               FormatBytes(progress.total_bytes), "."));
    } else {
      return;
    }
    reported_ = now;
  }

 private:
  std::string source_;
  std::string file_;
  std::chrono::steady_clock::time_point reported_;
};

absl::StatusOr<ServedModel> FetchAndLoad(const ModelSpec& spec,
                                         const model::BackendOptions& backend) {
  PITH_ASSIGN_OR_RETURN(const checkpoint::Snapshot snapshot,
                        checkpoint::Fetch(spec.source, DownloadLog(spec.source)));
  ServedModel served{.name = spec.name, .version = snapshot.version, .source = spec.source};
  PITH_ASSIGN_OR_RETURN(served.classifier,
                        model::LoadClassifier(snapshot.folder, {backend, spec.head}));
  return served;
}

}  // namespace

absl::StatusOr<ModelHandle> ModelLoader::Load(const ModelSpec& spec) const {
  absl::StatusOr<ServedModel> served = FetchAndLoad(spec, backend_);
  if (!served.ok())
    return WithContext(served.status(), Cat("Cannot load model ", Quote(spec.name)));
  const model::Classifier& classifier = served->classifier;
  Log(Severity::kInfo, Cat("Loaded ", Quote(spec.name), ", version ", served->version, ": ",
                           classifier.config.family->model_type, ", ", classifier.packed.precision,
                           classifier.packed.flash_attention ? " with flash attention" : "",
                           ", labels ", QuoteList(classifier.labels), "."));
  return std::make_shared<const ServedModel>(*std::move(served));
}

}  // namespace pith::server
