#include "core/schedule/marginalize/marginalize.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "core/base/random.h"
#include "core/schedule/marginalize/mixture.h"

namespace pith::schedule {
namespace {

using explain::Logits;
using explain::Mask;

// The same in every process, which absl::Hash is not.
std::uint64_t Fingerprint(const Mask& mask) {
  std::uint64_t hash = 0xcbf29ce484222325;  // FNV-1a, over units instead of bytes.
  for (const int unit : mask.Ones()) hash = (hash ^ (unit + 1)) * 0x100000001b3;
  return hash;
}

// One round. Kept alive by the callback of its open task.
class Marginalizer : public std::enable_shared_from_this<Marginalizer> {
 public:
  Marginalizer(std::shared_ptr<Session> session, Marginalize options, explain::Round round,
               explain::Evaluator::Done done)
      : session_(std::move(session)),
        options_(std::move(options)),
        round_(std::move(round)),
        done_(std::move(done)) {}

  // Begins on as many masks as fill a batch with their completions.
  void StartGroup() {
    const int tokens = options_.completions * session_->sequence().size();
    const int end = std::min(scored_ + std::max(1, session_->max_batch_tokens() / tokens), masks());
    for (int mask = scored_; mask < end; ++mask) AddCompletions(mask);
    Step();
  }

 private:
  struct Completion {
    int mask = 0;
    Sequence sequence;
    std::vector<int> blanks;  // Positions yet to fill, from the back.
    std::vector<std::uint64_t> seeds;
    double log_likelihood = 0;
  };

  int masks() const { return static_cast<int>(round_.masks.size()); }

  void AddCompletions(int mask) {
    Completion blank{.mask = mask, .sequence = session_->sequence()};
    for (int position = 0; position < blank.sequence.size(); ++position) {
      Sequence::Token& token = blank.sequence.tokens[position];
      const bool kept = token.KeptBy(round_.masks[mask]);
      token.unit = Sequence::kAlwaysKept;  // A completion runs whole.
      if (kept) continue;
      token.id = blank.sequence.mask_id;
      blank.blanks.push_back(position);
    }
    if (blank.blanks.empty()) return completions_.push_back(std::move(blank));

    const std::uint64_t key = Fingerprint(round_.masks[mask]);
    Random random(options_.seed,
                  {static_cast<std::uint32_t>(key), static_cast<std::uint32_t>(key >> 32)});
    const int count = static_cast<int>(blank.blanks.size());
    for (int i = 0; i < options_.completions; ++i) {
      Completion& completion = completions_.emplace_back(blank);
      random.ShuffleFront<int>(completion.blanks, count);
      for (int j = 0; j < count; ++j) completion.seeds.push_back(random.Bits());
    }
  }

  // Draws one token of every unfinished completion or, if there is none, classifies them.
  void Step() {
    std::vector<Blank> blanks;
    int required = 0;
    for (Completion& completion : completions_) {
      if (completion.blanks.empty()) continue;
      blanks.push_back({&completion.sequence, completion.blanks.back(), completion.seeds.back(),
                        &completion.log_likelihood});
      completion.blanks.pop_back();
      completion.seeds.pop_back();
      if (completion.mask < round_.required) ++required;
    }
    if (blanks.empty()) return Classify();
    const int count = static_cast<int>(blanks.size());
    session_->Submit(
        MakeSamplingTask(options_.language_model, std::move(blanks), round_.deadline, required,
                         [self = shared_from_this(), count](const absl::StatusOr<int>& filled) {
                           if (!filled.ok()) return std::move(self->done_)(filled.status());
                           if (*filled < count && !self->KeepRequired()) return self->Finish();
                           self->Step();
                         }));
  }

  // Drops what is not worth running after the deadline. Returns whether anything is left.
  bool KeepRequired() {
    round_.masks.resize(std::max(scored_, round_.required));
    std::erase_if(completions_, [&](const Completion& each) { return each.mask >= masks(); });
    return !completions_.empty();
  }

  void Classify() {
    std::vector<Sequence> sequences;
    sequences.reserve(completions_.size());
    for (Completion& completion : completions_) sequences.push_back(std::move(completion.sequence));
    const auto required = std::ranges::count_if(
        completions_, [&](const Completion& each) { return each.mask < round_.required; });
    session_->Classify(std::move(sequences), round_.deadline, static_cast<int>(required),
                       [self = shared_from_this()](const absl::StatusOr<Logits>& logits) {
                         logits.ok() ? self->EndGroup(*logits)
                                     : std::move(self->done_)(logits.status());
                       });
  }

  void EndGroup(const Logits& logits) {
    if (logits.rows() > 0) result_.labels = logits.labels;
    const int cut_short =
        logits.rows() < std::ssize(completions_) ? completions_[logits.rows()].mask : -1;
    for (int row = 0; row < logits.rows() && scored_ != cut_short; ++scored_) {
      std::vector<Component> components;
      for (; row < logits.rows() && completions_[row].mask == scored_; ++row) {
        components.push_back(
            {logits.row(row), options_.uniform ? 0 : completions_[row].log_likelihood});
      }
      std::ranges::copy(Mix(options_.head, components), std::back_inserter(result_.values));
    }
    completions_.clear();
    if (Clock::now() >= round_.deadline) KeepRequired();
    scored_ < masks() ? StartGroup() : Finish();
  }

  void Finish() { std::move(done_)(std::move(result_)); }

  std::shared_ptr<Session> session_;
  Marginalize options_;
  explain::Round round_;
  explain::Evaluator::Done done_;
  int scored_ = 0;
  std::vector<Completion> completions_;  // Of the group in progress, mask after mask.
  Logits result_;
};

class MarginalizingEvaluator final : public explain::Evaluator {
 public:
  MarginalizingEvaluator(std::shared_ptr<Session> session, Marginalize options)
      : session_(std::move(session)), options_(std::move(options)) {}

  void Evaluate(explain::Round round, Done done) override {
    if (round.masks.empty()) return session_->Evaluate(std::move(round), std::move(done));
    std::make_shared<Marginalizer>(session_, options_, std::move(round), std::move(done))
        ->StartGroup();
  }

  void Differentiate(explain::GradientRound round, GradientsDone done) override {
    session_->Differentiate(std::move(round), std::move(done));
  }

 private:
  std::shared_ptr<Session> session_;
  Marginalize options_;
};

}  // namespace

std::shared_ptr<explain::Evaluator> Marginalized(std::shared_ptr<Session> session,
                                                 Marginalize options) {
  return std::make_shared<MarginalizingEvaluator>(std::move(session), std::move(options));
}

}  // namespace pith::schedule
