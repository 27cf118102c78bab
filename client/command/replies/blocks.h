// The parts of a reply that the pages show alike.
#pragma once

#include <string>
#include <vector>

#include "client/command/pages/markup.h"
#include "client/command/replies/sentence.h"
#include "pith/v1/common.pb.h"

namespace pith::html {

Markup Inline(const cli::Sentence& sentence);
Markup WarningBlocks(const std::vector<std::string>& messages);

// What to show on a text.
struct Annotations {
  // Shaded by their importances. Of many, only the strongest are.
  std::vector<v1::Span> units;
  google::protobuf::RepeatedField<double> importances;
  // Underlined.
  std::vector<v1::Span> kept;
  // Boxed.
  std::vector<v1::Span> removed;
};

// The part of `input` that the model read.
Markup AnnotatedText(const v1::Input& input, const v1::Truncation& truncation,
                     const Annotations& annotations);

// For a key: `text` with the look of "for", "against", "kept" or "removed".
Markup Sample(const char* look, const std::string& text);

}  // namespace pith::html
