// Models, for people. Every result is printable and ends with a line break.
#pragma once

#include <string>
#include <vector>

#include "client/command/terminal/style.h"
#include "pith/v1/model.pb.h"

namespace pith::cli {

std::string RenderModels(const std::vector<v1::Model>& models, const Style& style);
std::string RenderModel(const v1::Model& model, const Style& style);

}  // namespace pith::cli
