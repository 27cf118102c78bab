#include "server/model_service.h"

#include "core/base/error.h"
#include "pith/v1/model.grpc.pb.h"
#include "server/grpc_status.h"
#include "server/paging.h"

namespace pith::server {
namespace {

v1::Head ToProto(explain::Head head) {
  if (head == explain::Head::kSoftmax) return v1::HEAD_SOFTMAX;
  return head == explain::Head::kSigmoid ? v1::HEAD_SIGMOID : v1::HEAD_REGRESSION;
}

class ModelService final : public v1::ModelService::Service {
 public:
  ModelService(const Registry& registry, const model::Device& device)
      : registry_(registry), device_(device) {}

  grpc::Status ListModels(grpc::ServerContext* /*context*/, const v1::ListModelsRequest* request,
                          v1::ListModelsResponse* response) override {
    constexpr std::string_view kList = "models";
    const absl::StatusOr<Page> page = ReadPage(kList, request->page_size(), request->page_token());
    if (!page.ok()) return ToGrpc(page.status());
    for (const ModelHandle& model : registry_.List()) {
      if (model->name <= page->after) continue;
      if (response->models_size() == page->size) {
        response->set_next_page_token(MakePageToken(kList, response->models().rbegin()->name()));
        break;
      }
      *response->add_models() = Describe(*model);
    }
    return grpc::Status::OK;
  }

  grpc::Status GetModel(grpc::ServerContext* /*context*/, const v1::GetModelRequest* request,
                        v1::GetModelResponse* response) override {
    const absl::StatusOr<ModelHandle> model = registry_.Find(request->name());
    if (model.ok()) *response->mutable_model() = Describe(**model);
    return ToGrpc(model.status());
  }

 private:
  v1::Model Describe(const ServedModel& served) const {
    constexpr std::size_t kMaxSourceBytes = 4096;
    const model::Classifier& classifier = served.classifier;
    v1::Model model;
    model.set_name(served.name);
    model.set_version(served.version);
    model.set_source(Printable(served.source, kMaxSourceBytes));  // A path need not be UTF-8.
    model.set_family(std::string(classifier.config.family->model_type));
    model.set_head(ToProto(classifier.head));
    model.mutable_labels()->Assign(classifier.labels.begin(), classifier.labels.end());
    model.set_max_tokens(classifier.config.max_tokens());
    model.set_parameters(classifier.packed.parameters);
    model.set_device(device_.name());
    model.set_precision(classifier.packed.precision);
    model.set_default_replace(v1::REPLACE_ATTENTION_MASK);
    return model;
  }

  const Registry& registry_;
  model::Device device_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeModelService(const Registry& registry,
                                                const model::Device& device) {
  return std::make_unique<ModelService>(registry, device);
}

}  // namespace pith::server
