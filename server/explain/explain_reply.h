#pragma once

#include <memory>
#include <vector>

#include "core/explain/level.h"
#include "core/explain/search.h"
#include "core/schedule/session.h"
#include "pith/v1/explain.pb.h"
#include "server/explain/prepared_input.h"

namespace pith::server {

// What it takes to turn a search's state into a reply.
struct Explaining {
  PreparedInput input;
  std::vector<explain::Level> levels;  // None for GOAL_SMALLEST.
  v1::Settings settings;
  std::shared_ptr<schedule::Session> session;
  std::string request_id;

  // Of all metrics together.
  std::int64_t budget() const {
    return std::int64_t{settings.budget_per_metric()} * settings.metrics_size();
  }

  v1::ExplainResponse Respond(const explain::SearchResult& result) const;
};

}  // namespace pith::server
