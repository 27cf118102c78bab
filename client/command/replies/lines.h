// The parts of a reply that the commands print alike. Every result is printable.
#pragma once

#include <string>
#include <vector>

#include "client/command/replies/sentence.h"
#include "client/command/terminal/style.h"
#include "pith/v1/explain.pb.h"

namespace pith::cli {

// Without a line break.
std::string Painted(const Sentence& sentence, const Style& style);

std::string WarningLines(const std::vector<std::string>& messages, const Style& style);
std::string UsageLine(const v1::Settings& settings, const v1::Usage& usage, const Style& style);

}  // namespace pith::cli
