#pragma once

#include <memory>

#include "core/text/tokenizer/steps/pipeline_spec.h"
#include "core/text/tokenizer/tokenizer.h"

namespace pith::text {

// An error's message is a cause for MalformedFile().
absl::StatusOr<std::unique_ptr<const Tokenizer>> MakePipeline(PipelineSpec spec);

}  // namespace pith::text
