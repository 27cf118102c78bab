// What to tell the user about the labels that were read.
#pragma once

#include <string>
#include <vector>

#include "client/command/examples/examples.h"

namespace pith::cli {

// Points out labels of `files` that are probably not meant as classes: marks of a missing label,
// several labels in one cell, and typos. Labels that the user lists are meant.
std::vector<std::string> DoubtsAboutLabels(const std::vector<ExampleFile>& files,
                                           const std::vector<std::string>& listed);

// "6910 examples in "a.csv", with 2 labels: negative (3305), positive (3605)."
std::string Summarize(const ExampleFile& file);

}  // namespace pith::cli
