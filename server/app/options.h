#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "server/models/model_loader.h"
#include "server/models/model_manager.h"
#include "server/rpc/credentials.h"

namespace pith::server {

// flags.cc describes each.
struct ServerOptions {
  std::optional<std::string> check;
  std::vector<ModelSpec> models;
  std::vector<std::string> language_models;
  AccessOptions access;
  std::optional<std::string> private_key;  // Made up for --private.
  std::string metrics_listen = "127.0.0.1:9464";
  std::string health_listen;
  int max_connection_seconds = 0;
  double idle_seconds = 30;
  double shutdown_seconds = 10;
  std::string log_format = "text";
  std::optional<bool> log_calls;
  std::string state_dir;
  std::string follow;
  double follow_seconds = 2;
  std::vector<std::string> model_roots;
  double checkpoint_seconds = 60;
  std::int64_t dataset_quota_bytes = std::int64_t{16} << 30;
  DeviceOptions device;
  int max_calls = 512;
  std::int64_t max_admitted_tokens = 500'000'000;
  std::int64_t max_admitted_bytes = 0;
  double caller_share = 0.75;
  int max_language_model_passes = 2'000'000;
};

}  // namespace pith::server
