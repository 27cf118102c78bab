// What the command line asks for.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/command/examples/targets.h"
#include "client/command/records/records.h"
#include "client/command/terminal/style.h"
#include "pith/client.h"

namespace pith::cli {

enum class Command {
  kWhy,
  kExplain,
  kScore,
  kPredict,
  kTokenize,
  kTrain,
  kListJobs,
  kShowJob,
  kWatchJob,
  kCancelJob,
  kDeleteJob,
  kListModels,
  kShowModel,
  kLoadModel,
  kPreviewModel,
  kPromoteModel,
  kUnloadModel,
  kDownloadModel,
  kDeleteModel,
  kListDatasets,
  kUploadDataset,
  kDeleteDataset,
  kHealth,
  // Without one of the two below, a usage error.
  kEvaluate,
  kEvaluateMethods,
  kEvaluateRobustness,
  kAudit,
};

// The explanations that `pith score` takes from its flags.
struct CandidateFlags {
  // Each is the words of one explanation.
  std::vector<std::string> keep;
  std::vector<v1::Candidate> spans;
  // Each gives one explanation per fraction or count.
  std::vector<v1::Candidate> importances;

  bool empty() const { return keep.empty() && spans.empty() && importances.empty(); }
};

struct TrainFlags {
  // Without examples or labels.
  v1::TrainRequest request;
  std::optional<std::string> validation;
  bool detach = false;
};

// For `pith jobs`, `pith models` and `pith datasets`.
struct ManageFlags {
  // Of a job or a data set.
  std::string id;
  std::optional<std::string> display_name;
  std::optional<std::string> source;
  v1::Head head = v1::HEAD_UNSPECIFIED;
  bool markers = false;
  std::optional<std::string> version;
  bool all_versions = false;
  std::optional<std::string> folder;
};

// Models whose results are pooled, such as the seeds of one recipe.
struct ModelGroup {
  std::string name;
  std::vector<std::string> models;
};

// A method or a preset, and any budget of its own.
struct MethodChoice {
  v1::Method method = v1::METHOD_UNSPECIFIED;
  v1::Preset preset = v1::PRESET_UNSPECIFIED;
  std::optional<int> budget;

  friend bool operator==(const MethodChoice&, const MethodChoice&) = default;
};

// An empty list means the default.
struct EvaluateFlags {
  std::string folder;
  std::vector<ModelGroup> groups;
  std::optional<int> limit;
  bool paper = false;
  std::optional<int> replicates;

  std::vector<MethodChoice> methods;
  std::optional<int> exhaustive_budget;
  // The field that holds other tools' importances.
  FieldName importances;

  std::vector<v1::Replace> functions;
  bool own_replace = false;
  int masks = 10;
  std::optional<int> marginalize_limit;
};

// Its folder and its limit are in EvaluateFlags.
struct AuditFlags {
  std::vector<std::string> models;
  int top = 10;
  int trials = 100;
};

struct Options {
  Command command = Command::kExplain;
  ClientOptions client;
  // Whether --server gave the address.
  bool server_flag = false;
  // Whether the command starts a server of its own. Its models are then folders or Hub ids.
  bool local = false;

  // The model, and the settings of why, explain, score, predict and tokenize, whose fields are a
  // subset of this one's. Why's budget is in budget_per_metric. The texts are left empty.
  v1::ExplainRequest request;
  CandidateFlags candidates;
  TrainFlags train;
  ManageFlags manage;
  EvaluateFlags evaluate;
  AuditFlags audit;

  // With neither `text` nor `input`, the text is standard input.
  std::optional<std::string> text;
  std::string pair;
  std::optional<std::string> input;
  ReadOptions read;
  LabelOptions labels;
  int concurrency = 16;

  // The page that `pith why` and `pith explain` also write.
  std::optional<std::string> html;
  bool json = false;
  // Whether each line of --json also has the input's texts and label.
  bool with_input = false;
  ColorMode color = ColorMode::kAuto;
  bool full = false;
  bool no_progress = false;
};

}  // namespace pith::cli
