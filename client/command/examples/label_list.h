// Lists of labels as programs print them into one cell.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace pith::cli {

struct LabelList {
  enum class Form {
    // Such as ["a"], ('a',), [0 1], {a,b} or c("a", "b").
    kList,
    // Such as [a], {a} or (a, b), which could also be the name of one label.
    kListOrLabel,
    // Such as {'a': 1}, [[0, 1]] or [0 0 ... 0]. It has no items.
    kUnreadable,
  };

  Form form = Form::kList;
  // Trimmed, and without empty ones.
  std::vector<std::string> items;
  // Whether any of them was in quotes.
  bool quoted = false;
};

// Reads the lists of JSON, Python, NumPy, PyTorch, R, PostgreSQL and Spark. `cell` is trimmed
// UTF-8. Returns nothing if it is not in brackets.
std::optional<LabelList> ParseLabelList(const std::string& cell);

}  // namespace pith::cli
