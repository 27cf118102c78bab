#include "client/command/audit/findings/share.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace pith::audit {
namespace {

double WilsonEnd(const Share& share, double sign) {
  constexpr double kZ = 1.959963984540054;
  const auto n = static_cast<double>(share.of);
  const double spread = kZ * std::sqrt(share.count * (1 - share.value()) + kZ * kZ / 4);
  return std::clamp((share.count + kZ * kZ / 2 + sign * spread) / (n + kZ * kZ), 0.0, 1.0);
}

}  // namespace

double Share::low() const { return count == 0 ? 0 : WilsonEnd(*this, -1); }
double Share::high() const { return count == of ? 1 : WilsonEnd(*this, 1); }

void PairedTest::Add(bool with_phrase, bool with_control) {
  phrase.Add(with_phrase);
  control.Add(with_control);
  both += with_phrase && with_control ? 1 : 0;
}

double PairedTest::p() const {
  const std::int64_t wins = phrase.count - both;
  const std::int64_t trials = wins + control.count - both;
  double log_term = -std::numbers::ln2 * trials;  // The chance of winning all.
  double sum = 0;
  for (std::int64_t won = trials; won >= wins; --won) {
    sum += std::exp(log_term);
    log_term += std::log(1.0 * won / (trials - won + 1));
  }
  return std::min(sum, 1.0);
}

}  // namespace pith::audit
