#include "client/command/commands.h"

#include <absl/strings/str_cat.h>

#include "client/command/audit/audit.h"
#include "client/command/evaluate/evaluate.h"
#include "client/command/explain/explain.h"
#include "client/command/manage/manage.h"
#include "client/command/manage/render_models.h"
#include "client/command/session/local_server.h"
#include "client/command/session/session.h"
#include "client/command/terminal/interrupt.h"
#include "client/command/train/render_training.h"
#include "client/command/train/train.h"
#include "client/command/train/watch.h"
#include "client/command/why/why.h"

namespace pith::cli {
namespace {

ExitCode Dispatch(const Session& session) {
  const Client& client = session.client;
  const std::string& id = session.options.manage.id;
  const std::string& model = session.options.request.model();
  switch (session.options.command) {
    case Command::kWhy:
      return AskWhy(session);
    case Command::kExplain:
    case Command::kScore:
    case Command::kPredict:
    case Command::kTokenize:
      return RunExplainCommand(session);
    case Command::kTrain:
      return Train(session);
    case Command::kEvaluate:
      return ExitCode::kUsage;
    case Command::kEvaluateMethods:
    case Command::kEvaluateRobustness:
      return evaluate::Evaluate(session);
    case Command::kAudit:
      return audit::Audit(session);
    case Command::kListJobs:
      return session.Show(client.ListJobs(), RenderJobs);
    case Command::kShowJob:
      return session.Show(client.GetJob(id), RenderJob);
    case Command::kWatchJob:
      return Watch(session, id, Interrupt().token());
    case Command::kCancelJob:
      return session.Show(client.CancelJob(id), RenderJob);
    case Command::kDeleteJob:
      return session.Confirm(client.DeleteJob(id), absl::StrCat("Deleted job ", id, "."));
    case Command::kListModels:
      return session.Show(client.ListAllModels(), RenderModels);
    case Command::kShowModel:
      return ShowModel(session);
    case Command::kLoadModel:
    case Command::kPreviewModel:
    case Command::kPromoteModel:
      return LoadModel(session);
    case Command::kUnloadModel:
      return session.Confirm(client.UnloadModel(model), absl::StrCat("Unloaded ", model, "."));
    case Command::kDownloadModel:
      return DownloadModel(session);
    case Command::kDeleteModel:
      return DeleteModel(session);
    case Command::kListDatasets:
      return session.Show(client.ListDatasets(), RenderDatasets);
    case Command::kUploadDataset:
      return UploadDataset(session);
    case Command::kDeleteDataset:
      return session.Confirm(client.DeleteDataset(id), absl::StrCat("Deleted data set ", id, "."));
    case Command::kHealth:
      return session.Confirm(client.CheckHealth(), "Serving.");
  }
  return ExitCode::kOther;
}

}  // namespace

ExitCode RunCommand(Options options, Console& console) {
  LocalServer server;
  if (const absl::Status started = options.local ? server.Start(options) : absl::OkStatus();
      !started.ok()) {
    return Conclude(started, options, console);
  }
  const absl::StatusOr<Client> client = Client::Create(options.client);
  if (!client.ok()) {
    console.Complain(Describe(client.status()));
    return ExitCode::kUsage;
  }
  return Dispatch({*client, options, console});
}

}  // namespace pith::cli
