// The pieces that output for people is made of. Cells and texts must be printable already.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "client/command/terminal/style.h"

namespace pith::cli {

using Row = std::vector<std::string>;

// Pads cells into columns, one per letter of `alignment`: 'l' for left, 'r' for right.
std::vector<std::string> Align(const std::vector<Row>& rows, const std::string& alignment);

std::string Line(const std::string& text, const std::string& indent = "");

// The first row is the header.
std::string Table(const std::vector<Row>& rows, const std::string& alignment, const Style& style);

// Indented rows of a name and a value, without those whose value is empty.
std::string Details(std::vector<Row> rows);

// "1 word", "2 words".
std::string Count(std::int64_t count, const std::string& noun);

// "91.0 MB".
std::string Size(std::int64_t bytes);

// `text` as one argument of a command that the user may paste.
std::string ShellWord(const std::string& text);

}  // namespace pith::cli
