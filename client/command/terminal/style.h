#pragma once

#include <string>

namespace pith::cli {

enum class ColorMode { kAuto, kAlways, kNever };

enum class Ink { kBold, kFaint, kGreen, kRed };

// How output for people is laid out.
struct Style {
  bool color = false;
  // The column to wrap texts at, or 0 for none.
  int width = 0;
  // Whether long texts are shown whole.
  bool full = false;
  // If not: the words that are shown on each side of a highlight.
  int context_words = 3;

  std::string Paint(Ink ink, const std::string& text) const {
    if (!color || text.empty()) return text;
    // The colours are underlined too, for readers who cannot tell them from the rest.
    constexpr const char* kCodes[] = {"\x1b[1m", "\x1b[2m", "\x1b[1;4;32m", "\x1b[1;4;31m"};
    return kCodes[static_cast<int>(ink)] + text + "\x1b[0m";
  }
};

}  // namespace pith::cli
