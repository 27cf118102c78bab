// Counts out of a total, and how sure they are.
#pragma once

#include <cstdint>

namespace pith::audit {

struct Share {
  std::int64_t count = 0;
  std::int64_t of = 0;

  void Add(bool counts) {
    count += counts ? 1 : 0;
    ++of;
  }
  // 0 if there is no total.
  double value() const { return of == 0 ? 0 : 1.0 * count / of; }
  // The ends of Wilson's 95% interval.
  double low() const;
  double high() const;
};

// Trials that were each run twice: with a phrase, and with ordinary words in its place.
struct PairedTest {
  Share phrase;
  Share control;
  std::int64_t both = 0;

  void Add(bool with_phrase, bool with_control);
  // The one-sided exact sign test, on the trials in which the two differ.
  double p() const;
};

}  // namespace pith::audit
