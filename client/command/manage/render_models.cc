#include "client/command/manage/render_models.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "client/command/flags/values.h"
#include "client/command/terminal/layout.h"
#include "client/command/terminal/printable.h"
#include "client/command/train/render_training.h"

namespace pith::cli {
namespace {

using absl::StrCat;
using absl::StrFormat;

constexpr std::size_t kLabelsListed = 4;
// Enough of a commit or a digest to tell it from others.
constexpr std::size_t kVersionBytes = 12;

std::string Labels(const v1::Model& model, std::size_t most) {
  if (model.needs_task() && !model.has_task()) return "those of each request's task";
  std::vector<std::string> labels;
  for (const std::string& label : model.labels()) {
    if (labels.size() == most) {
      labels.push_back(StrCat("… (", model.labels_size(), " in all)"));
      break;
    }
    labels.push_back(Printable(label));
  }
  return absl::StrJoin(labels, ", ");
}

std::string StoredVersions(const v1::Model& model) {
  return Printable(absl::StrJoin(model.stored_versions(), ", "));
}

std::string MaxTokens(const v1::Model& model) {
  const int stated = model.stated_max_tokens();
  if (stated == 0 || stated == model.max_tokens()) return StrCat(model.max_tokens());
  return StrCat(model.max_tokens(), ", but meant for ", stated, " and truncated there");
}

std::string Markers(const v1::Model& model) {
  if (model.markers().empty()) return "";
  return StrCat(Printable(absl::StrJoin(model.markers(), " ")),
                model.reads_markers() ? "" : " (plain text without --markers)");
}

}  // namespace

std::string RenderModels(const std::vector<v1::Model>& models, const Style& style) {
  if (models.empty()) return "The server holds no models.\n";
  std::vector<Row> rows = {
      {"Name", "Version", "Stored", "Family", "Max tokens", "Device", "Labels"}};
  for (const v1::Model& model : models) {
    const bool loaded = model.loaded();
    rows.push_back({Printable(model.name()),
                    loaded ? Printable(model.version().substr(0, kVersionBytes)) : "not loaded",
                    model.stored_versions().empty() ? "-" : StrCat(model.stored_versions_size()),
                    Printable(model.family()), loaded ? StrCat(model.max_tokens()) : "",
                    Printable(model.device()), Labels(model, kLabelsListed)});
  }
  return Table(rows, "llrlrll", style);
}

std::string RenderModel(const v1::Model& model, const Style& style) {
  const std::string name = Line(style.Paint(Ink::kBold, Printable(model.name())));
  if (!model.loaded())
    return name + Details({{"Version", "not loaded"}, {"Stored versions", StoredVersions(model)}});
  std::vector<Row> rows = {
      {"Version", Printable(model.version()) + (model.preview() ? ", as a preview" : "")},
      {"Stored versions", StoredVersions(model)},
      {"Source", Printable(model.source())},
      {"Family", Printable(model.family())},
      {"Adapter", Printable(model.adapter())},
      {"Head", model.needs_task() && !model.has_task()
                   ? ""
                   : EnumName(v1::Head_descriptor(), model.head())},
      {"Template", Printable(model.task().template_())},
      {"Labels", Labels(model, model.labels_size())},
      {"Max tokens", MaxTokens(model)},
      {"Markers", Markers(model)},
      {"Parameters", StrFormat("%.1f million", model.parameters() / 1e6)},
      {"Device", Printable(model.device())},
      {"Precision", Printable(model.precision())},
      {"Draft",
       model.draft_kernels().empty() ? "none" : "int8, " + Printable(model.draft_kernels())},
      {"Default replace", EnumName(v1::Replace_descriptor(), model.default_replace())}};
  for (const std::string& note : model.notes()) rows.push_back({"Note", Printable(note)});
  return StrCat(name, Details(rows),
                model.has_training() ? "\n" + RenderTraining(model.training(), style) : "");
}

}  // namespace pith::cli
