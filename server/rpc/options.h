#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/explain/metric.h"

namespace pith::server {

struct ModelSpec {
  std::string name;
  std::string source;  // A folder or a Hub id.
  std::optional<explain::Head> head;
};

// flags.cc describes each. A count of 0 means that the device decides.
struct ServerOptions {
  std::optional<std::string> check;
  std::vector<ModelSpec> models;
  std::vector<std::string> language_models;
  std::string listen = "127.0.0.1:50051";
  std::string metrics_listen = "127.0.0.1:9464";
  std::string health_listen;
  std::string tls_cert;
  std::string tls_key;
  std::string tls_client_ca;
  std::string keys_file;
  bool allow_insecure = false;
  int max_connection_seconds = 0;
  double shutdown_seconds = 10;
  std::string log_format = "text";
  std::optional<bool> log_calls;
  std::string state_dir;
  std::string follow;
  double follow_seconds = 2;
  std::vector<std::string> model_roots;
  double checkpoint_seconds = 60;
  std::string device = "auto";
  std::string precision = "auto";
  bool flash_attention = true;
  bool fused_kernels = false;
  bool cuda_graphs = false;
  bool cpu_kernels = true;
  int threads = 0;
  int streams = 2;
  int max_batch_tokens = 0;
  int max_calls = 512;
  std::int64_t max_admitted_tokens = 500'000'000;
  double caller_share = 0.75;
  int max_language_model_passes = 2'000'000;
};

}  // namespace pith::server
