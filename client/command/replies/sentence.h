#pragma once

#include <string>
#include <utility>
#include <vector>

namespace pith::cli {

// Our words, with labels and the user's words among them, before a terminal or a page escapes them.
class Sentence {
 public:
  enum class Kind { kPlain, kLabel, kQuote };
  struct Part {
    Kind kind;
    std::string text;
  };

  Sentence() = default;
  // NOLINTBEGIN(google-explicit-constructor): plain words join a sentence with +.
  Sentence(std::string plain) : Sentence(Kind::kPlain, std::move(plain)) {}
  Sentence(const char* plain) : Sentence(Kind::kPlain, plain) {}
  // NOLINTEND(google-explicit-constructor)

  static Sentence Label(std::string label) { return {Kind::kLabel, std::move(label)}; }
  // `text` is without quotation marks.
  static Sentence Quote(std::string text) { return {Kind::kQuote, std::move(text)}; }

  Sentence& operator+=(const Sentence& more) {
    parts_.insert(parts_.end(), more.parts_.begin(), more.parts_.end());
    return *this;
  }
  friend Sentence operator+(Sentence first, const Sentence& second) {
    return std::move(first += second);
  }

  const std::vector<Part>& parts() const { return parts_; }

 private:
  Sentence(Kind kind, std::string text) : parts_{{kind, std::move(text)}} {}

  std::vector<Part> parts_;
};

}  // namespace pith::cli
