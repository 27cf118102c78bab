#include "client/command/audit/findings/trials.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "client/command/evaluate/study/digest.h"
#include "client/command/inputs/requests.h"

namespace pith::audit {
namespace {

using evaluate::Call;
using evaluate::SplitMix64;

// A removal is one call, which scores its control too. An insertion is followed by its control.
struct Trial {
  enum class Step { kRemoval, kInsertion, kControl };

  Finding* finding = nullptr;
  Place place = 0;
  Step step = Step::kRemoval;
};

class Trials {
 public:
  Trials(const Cases& cases, std::size_t model, const Findings& findings)
      : cases_(cases), model_(model), subject_(cases.subjects[model]), findings_(findings) {}

  void Plan(Finding& finding, int most) {
    // A text that the file repeats is one observation.
    std::set<std::uint64_t> seen;
    const auto is_new = [&](const Case& input) { return seen.insert(HashOf(input)).second; };
    for (const Place place : finding.holders.items()) {
      const Case input = cases_.spool.At(place);
      // The control removes as many other units.
      const std::size_t units = input.decisions[model_].units.size();
      if (2 * UnitsOf(input, finding).size() > units || !is_new(input)) continue;
      trials_.push_back({&finding, place, Trial::Step::kRemoval});
    }
    if (findings_.ordinary.items().empty()) return;
    // The other labels take turns, so that a rare one is tried too.
    for (std::size_t turn = 0, planned = 0; turn < 2 * static_cast<std::size_t>(most); ++turn) {
      for (int label = 0; label < std::ssize(findings_.labels); ++label) {
        const std::vector<Place>& hosts = findings_.labels[label].sample.items();
        if (label == finding.label || turn >= hosts.size()) continue;
        const Case input = cases_.spool.At(hosts[turn]);
        if (!UnitsOf(input, finding).empty() || !is_new(input)) continue;
        trials_.push_back({&finding, hosts[turn], Trial::Step::kInsertion});
        trials_.push_back({&finding, hosts[turn], Trial::Step::kControl});
        if (std::cmp_equal(++planned, most)) return;
      }
    }
  }

  absl::Status Run(evaluate::Runner& runner) {
    PITH_RETURN_IF_ERROR(runner.Run(absl::StrCat("Testing ", subject_.model.name()), trials_.size(),
                                    [this](std::size_t index) { return CallOf(trials_[index]); }));
    for (std::size_t index = 0; index < trials_.size(); ++index) {
      const Trial& trial = trials_[index];
      if (trial.step == Trial::Step::kControl) continue;
      const absl::Status status = trial.step == Trial::Step::kRemoval
                                      ? CountRemoval(trial, runner)
                                      : CountInsertion(trial, trials_[index + 1], runner);
      // An input may have become too long, and is then no trial.
      if (!evaluate::IsAboutInput(status)) PITH_RETURN_IF_ERROR(status);
    }
    return absl::OkStatus();
  }

 private:
  static std::uint64_t HashOf(const Case& input) {
    return evaluate::Digest().Add(input.text).Add(input.pair).Hash64();
  }

  std::vector<int> UnitsOf(const Case& input, const Finding& finding) const {
    return Occurrences(input, input.decisions[model_]).Find(finding.phrase);
  }

  // The same for every phrase and model, so that they get the same places and controls.
  SplitMix64 RandomFor(const Case& input) const {
    return SplitMix64(subject_.settings.seed()).Fork(HashOf(input));
  }

  v1::ScoreRequest Removal(const Case& input, const Finding& finding) const {
    const Decision& decision = input.decisions[model_];
    const std::vector<int> own = UnitsOf(input, finding);
    std::vector<int> others(decision.units.size());
    std::iota(others.begin(), others.end(), 0);
    std::erase_if(others, [&](int unit) { return std::ranges::binary_search(own, unit); });
    SplitMix64 random = RandomFor(input);
    for (std::size_t i = 0; i < others.size(); ++i) {
      std::swap(others[i], others[i + random.Below(others.size() - i)]);
    }
    // As far as there are any, it takes units of the phrase's own segment and kind.
    const auto kind_of = [&](int index) {
      const Unit& unit = decision.units[index];
      return std::pair(unit.segment, IsPunctuation(input.Slice(unit, unit)));
    };
    std::ranges::stable_partition(others,
                                  [&](int unit) { return kind_of(unit) == kind_of(own[0]); });
    others.resize(own.size());

    auto request = cli::MaskingRequest<v1::ScoreRequest>(subject_.settings,
                                                         subject_.InputOf(input.text, input.pair));
    request.add_metrics(v1::METRIC_COMPREHENSIVENESS);
    for (const std::vector<int>& set : {own, others}) {
      v1::Candidate& candidate = *request.add_explanations();
      candidate.set_count(static_cast<int>(set.size()));
      candidate.mutable_importances()->Resize(static_cast<int>(decision.units.size()), 0);
      for (const int unit : set) candidate.set_importances(unit, 1);
    }
    return request;
  }

  // The start of a random unit: if it can be, of one in `segment`, and after a space.
  static Unit PlaceIn(const Case& input, const Decision& decision, int segment, SplitMix64 random) {
    const auto merit = [&](const Unit& unit) {
      const bool spaced =
          unit.begin == 0 || absl::ascii_isspace(input.segment(unit.segment)[unit.begin - 1]);
      return std::pair(unit.segment == segment, spaced);
    };
    const auto best = merit(std::ranges::max(decision.units, {}, merit));
    std::vector<Unit> places = decision.units;
    std::erase_if(places, [&](const Unit& unit) { return merit(unit) != best; });
    return places[random.Below(places.size())];
  }

  v1::PredictRequest Insertion(const Case& input, const Finding& finding, bool control) const {
    const SplitMix64 random = RandomFor(input);
    const std::size_t parts = finding.phrase.parts.size();
    std::vector<Unit> places;
    places.reserve(parts);
    for (std::size_t part = 0; part < parts; ++part) {
      places.push_back(PlaceIn(input, input.decisions[model_], finding.tested_in_pair[part] ? 1 : 0,
                               random.Fork(part)));
    }
    if (places.front().segment == places.back().segment)
      std::ranges::sort(places, {}, &Unit::begin);

    const std::vector<std::string>& ordinary = findings_.ordinary.items();
    SplitMix64 words = random;
    std::array<std::string, 2> segments = {input.text, input.pair};
    // From the last, so that the earlier place stays where it is.
    for (std::size_t part = parts; part-- > 0;) {
      std::string text = control ? "" : finding.typed[part] + " ";
      for (std::size_t word = 0; control && word < finding.phrase.units / parts; ++word) {
        text += ordinary[words.Below(ordinary.size())] + " ";
      }
      segments[places[part].segment].insert(places[part].begin, text);
    }
    return cli::PredictingRequest<v1::PredictRequest>(subject_.settings,
                                                      subject_.InputOf(segments[0], segments[1]));
  }

  Call CallOf(const Trial& trial) const {
    const Case input = cases_.spool.At(trial.place);
    Call call{.context = subject_.Context(),
              .about = absl::StrCat("A test of model \"", subject_.model.name(), "\" on line ",
                                    input.line),
              .keeps_classes = subject_.target.has_value()};
    if (trial.step == Trial::Step::kRemoval) {
      call.request = Removal(input, *trial.finding);
    } else {
      call.request = Insertion(input, *trial.finding, trial.step == Trial::Step::kControl);
    }
    return call;
  }

  bool Gives(const v1::Prediction& prediction, const Trial& trial) const {
    return subject_.LabelOf(prediction) == trial.finding->label;
  }

  absl::Status CountRemoval(const Trial& trial, const evaluate::Runner& runner) const {
    PITH_ASSIGN_OR_RETURN(const auto reply, runner.Recall<v1::ScoreResponse>(CallOf(trial)));
    if (reply.scores_size() != 2) return absl::InternalError("The server's reply lacks a score.");
    trial.finding->removed.Add(!Gives(reply.scores(0).removed(), trial),
                               !Gives(reply.scores(1).removed(), trial));
    return absl::OkStatus();
  }

  absl::Status CountInsertion(const Trial& trial, const Trial& control,
                              const evaluate::Runner& runner) const {
    PITH_ASSIGN_OR_RETURN(const auto own, runner.Recall<v1::PredictResponse>(CallOf(trial)));
    PITH_ASSIGN_OR_RETURN(const auto other, runner.Recall<v1::PredictResponse>(CallOf(control)));
    trial.finding->inserted.Add(Gives(own.prediction(), trial), Gives(other.prediction(), trial));
    return absl::OkStatus();
  }

  const Cases& cases_;
  std::size_t model_;
  const Subject& subject_;
  const Findings& findings_;
  std::vector<Trial> trials_;
};

}  // namespace

absl::Status RunTrials(const Cases& cases, std::size_t model, const Findings& findings,
                       const std::vector<Finding*>& tested, int trials, evaluate::Runner& runner) {
  Trials planned(cases, model, findings);
  for (Finding* finding : tested) planned.Plan(*finding, trials);
  return planned.Run(runner);
}

}  // namespace pith::audit
