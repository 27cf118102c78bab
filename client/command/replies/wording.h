// Wording that the commands share, on a terminal and on a page. Nothing here holds a user's text,
// except RecordName(), which is printable.
#pragma once

#include <string>

#include "client/command/records/records.h"
#include "pith/v1/explain.pb.h"

namespace pith::cli {

// Below this, a double soon loses its digits.
inline constexpr double kLeastLikelihood = 1e-300;

// Its id, or else its line.
std::string RecordName(const Record& record);

std::string UnitNoun(const v1::Settings& settings);

// "75.0%" or ">99.9%", and never 0% or 100%. A regression head's output is a plain number.
std::string Probability(double value, v1::Head head);
// The same for a sentence: "over 99.9%".
std::string ProbabilityInWords(double value, v1::Head head);
// "+0.2500". What rounds to zero has no minus sign.
std::string Difference(double value);

// "2 words · 3 evaluations in 2 passes · 25 ms".
std::string UsageText(const v1::Settings& settings, const v1::Usage& usage);

}  // namespace pith::cli
