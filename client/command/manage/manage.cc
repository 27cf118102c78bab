#include "client/command/manage/manage.h"

#include <algorithm>

#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

#include "client/command/examples/examples.h"
#include "client/command/manage/render_models.h"
#include "client/command/terminal/interrupt.h"
#include "client/command/terminal/layout.h"
#include "client/command/terminal/printable.h"

namespace pith::cli {

using absl::StrCat;

ExitCode ShowModel(const Session& session) {
  const std::string& name = session.options.request.model();
  absl::StatusOr<v1::Model> model = session.client.GetModel(name);
  if (absl::IsNotFound(model.status())) {
    for (const v1::Model& stored :
         session.client.ListAllModels().value_or(std::vector<v1::Model>())) {
      if (stored.name() == name) model = stored;
    }
  }
  return session.Show(model, RenderModel);
}

ExitCode LoadModel(const Session& session) {
  const Options& options = session.options;
  v1::LoadModelRequest request;
  request.set_name(options.request.model());
  if (options.manage.source) request.set_source(*options.manage.source);
  if (options.manage.version) request.set_version(*options.manage.version);
  request.set_head(options.manage.head);
  request.set_read_markers(options.manage.markers);
  if (options.request.has_task()) *request.mutable_task() = options.request.task();
  return session.Show(session.client.LoadModel(request), RenderModel);
}

ExitCode DownloadModel(const Session& session) {
  const Options& options = session.options;
  v1::DownloadModelRequest request;
  request.set_name(options.request.model());
  request.set_version(options.manage.version.value_or(""));
  const std::string folder = options.manage.folder.value_or(request.name());

  const Interrupt interrupt;
  const auto show = [&](const DownloadProgress& progress) {
    if (!session.ShowsProgress()) return;
    session.console.ShowProgress(
        static_cast<double>(progress.bytes) / std::max<std::int64_t>(progress.total_bytes, 1),
        StrCat(Size(progress.bytes), " of ", Size(progress.total_bytes)));
  };
  const auto saved =
      session.client.DownloadModel(request, folder, show, {.stop = interrupt.token()});
  if (!saved.ok() && interrupt.token().stop_requested()) {
    session.console.Say("Stopped. Nothing was saved.");
    return ExitCode::kInterrupted;
  }
  if (!saved.ok()) return session.Conclude(saved.status());
  if (options.json) {
    return session.Conclude(JsonObjectLine(
        {{"folder", folder}, {"version", saved->version}, {"totalBytes", StrCat(saved->bytes)}}));
  }
  return session.Confirm(absl::OkStatus(),
                         StrCat("Saved version ", saved->version, " of ", request.name(), " (",
                                Size(saved->bytes), ") in ", folder, "."));
}

ExitCode DeleteModel(const Session& session) {
  const std::optional<std::string>& version = session.options.manage.version;
  v1::DeleteModelRequest request;
  request.set_name(session.options.request.model());
  if (version) {
    request.set_version(*version);
  } else {
    request.set_all_versions(session.options.manage.all_versions);
  }
  std::string what = request.all_versions() ? "every version of " : "";
  if (version) what = StrCat("version ", *version, " of ");
  return session.Confirm(session.client.DeleteModel(request),
                         StrCat("Deleted ", what, request.name(), "."));
}

ExitCode UploadDataset(const Session& session) {
  const Options& options = session.options;
  const auto read = ReadExamples({*options.input}, options.read, options.labels, session.console);
  if (!read.ok()) return session.Conclude(read.status());
  const ExampleFile& file = read->files.front();
  const auto dataset = session.client.UploadDataset(
      file.examples, options.manage.display_name.value_or(DisplayName(file)));
  if (!dataset.ok()) return session.Conclude(WithLine(dataset.status(), file));
  return session.Show(dataset, [](const v1::Dataset& stored, const Style&) {
    return Printable(stored.id()) + "\n";
  });
}

}  // namespace pith::cli
