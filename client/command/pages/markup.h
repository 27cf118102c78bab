// HTML in which text can only be text: a string gets in by being escaped, or by Trusted().
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace pith::html {

class Markup {
 public:
  Markup() = default;
  // Control and direction-changing characters become visible escapes, as on a terminal.
  explicit Markup(std::string_view text);

  // Never for what a user or a server wrote.
  static Markup Trusted(std::string html);

  Markup& operator+=(const Markup& more) {
    html_ += more.html_;
    return *this;
  }
  friend Markup operator+(Markup first, const Markup& second) { return std::move(first += second); }

  const std::string& html() const { return html_; }

 private:
  std::string html_;
};

using Attributes = std::vector<std::pair<const char*, std::string>>;

Markup Tag(const char* name, const Attributes& attributes, const Markup& content = {});
Markup Tag(const char* name, const Markup& content);
Markup Tag(const char* name, std::string_view text);

// A user's name for something, isolated so that right-to-left text cannot reorder its neighbours.
Markup Name(std::string_view text);

using Cells = std::vector<Markup>;

Cells TextCells(const std::vector<std::string>& texts);

// The first row is the header. `alignment` has 'l' or 'r' for each column. A row whose first cell
// repeats the one above leaves it out.
Markup Table(const std::vector<Cells>& rows, std::string_view alignment);

// `content` in a <details> element. Empty if that is.
Markup Collapsible(const std::string& title, const Markup& content);

// Small print.
Markup Remark(std::string_view text);

}  // namespace pith::html
