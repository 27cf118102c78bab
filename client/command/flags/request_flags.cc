#include <absl/strings/str_cat.h>

#include "client/command/flags/shared_flags.h"

namespace pith::cli {
namespace {

constexpr int kMaxConcurrency = 1024;
constexpr int kLeastTokens = 8;

void Protect(const std::string& part, v1::Input& input) {
  if (part == "text" || part == "pair") {
    input.add_protected_segments(part == "text" ? 0 : 1);
  } else {
    *input.add_protected_spans() = Must(ParseSpan(part));
  }
}

void SetTimeLimit(absl::Duration limit, v1::ExplainRequest& request) {
  request.clear_time_limit();
  if (limit == absl::InfiniteDuration()) return;
  const timespec time = absl::ToTimespec(limit);
  request.mutable_time_limit()->set_seconds(time.tv_sec);
  request.mutable_time_limit()->set_nanos(time.tv_nsec);
}

}  // namespace

void AddModelFlag(CLI::App& app, Options& options) {
  Section(app, "Server")
      .Value("--model", "NAME", "Needed only when the server holds several, or with --local",
             [&](const auto& value) { options.request.set_model(value); });
}

void AddConcurrencyFlag(Section section, Options& options) {
  section.Value("--concurrency", "N",
                absl::StrCat("The most calls in flight. Default: ", options.concurrency),
                [&](const auto& value) {
                  options.concurrency = Must(ParseInteger(value, 1, kMaxConcurrency));
                });
}

Flag AddTruncationFlags(Section section, v1::ExplainRequest& request) {
  const Flag truncate = section.Switch(
      "--truncate", "Cut an input that is too long for the model, instead of failing",
      [&] { request.mutable_input()->set_overflow(v1::OVERFLOW_TRUNCATE); });
  section.Value("--max_tokens", "N", "Cut inputs to N tokens, special ones included",
                [&](const auto& value) {
                  v1::Input& input = *request.mutable_input();
                  input.set_max_tokens(Must(ParseInteger(value, kLeastTokens, kMaxInt)));
                  if (input.overflow() != v1::OVERFLOW_WINDOWS)
                    input.set_overflow(v1::OVERFLOW_TRUNCATE);
                });
  return truncate;
}

void AddWindowFlags(Section section, Flag truncate, v1::ExplainRequest& request) {
  const auto use_windows = [&request]() -> v1::WindowOptions& {
    request.mutable_input()->set_overflow(v1::OVERFLOW_WINDOWS);
    return *request.mutable_input()->mutable_windows();
  };
  section
      .Switch("--windows", "Read a long input in overlapping windows, and take the most decisive",
              [=] { use_windows(); })
      .Excludes(truncate);
  section
      .Value("--overlap", "F", "The share of a window that the next repeats. Default: 0.5",
             [=](const auto& value) { use_windows().set_overlap(Must(ParseNumber(value))); })
      .Excludes(truncate);
  section
      .Value("--window", "N", "Take this window, counted from 0",
             [=](const auto& value) {
               use_windows().set_index(Must(ParseInteger(value, 0, kMaxInt)));
             })
      .Excludes(truncate);
}

void AddEarlyStoppingFlags(Section section, v1::ExplainRequest& request) {
  section.Switch("--early_stopping", "End a search that has stopped improving",
                 [&] { request.mutable_early_stopping(); });
  section.Value(
      "--patience", "N", "Stop a level after N evaluations without a gain. Default: 50",
      [&](const auto& value) {
        request.mutable_early_stopping()->set_patience(Must(ParseInteger(value, 1, kMaxInt)));
      });
  section.Value("--min_gain", "X", "Stop early, counting only gains above X. Default: 0.001",
                [&](const auto& value) {
                  request.mutable_early_stopping()->set_min_gain(Must(ParseNumber(value)));
                });
}

void AddUnitFlags(Section section, v1::ExplainRequest& request) {
  section.Value("--unit", "NAME", Choices<v1::Unit>() + ". Default: word",
                [&](const auto& value) { request.set_unit(Choose<v1::Unit>(value)); });
  section.List("--protect", "PART", "Never mask: text, pair, START:END or pair:START:END",
               [&](const auto& item) { Protect(item, *request.mutable_input()); });
}

void AddReproducibleFlag(Section section, v1::ExplainRequest& request) {
  section.Switch("--reproducible", "The same answer every time, at a cost in throughput",
                 [&] { request.set_reproducible(true); });
}

void AddPredictionFlags(Section section, v1::ExplainRequest& request) {
  section.Value("--threshold", "P", "Select the labels whose probability is at least this",
                [&](const auto& value) { request.set_threshold(Must(ParseNumber(value))); });
  AddReproducibleFlag(section, request);
}

void AddReplaceFlag(Section section, v1::ExplainRequest& request) {
  section.Value("--replace", "NAME",
                "How units are hidden: " + Choices<v1::Replace>() + ". Default: the model's",
                [&](const auto& value) { request.set_replace(Choose<v1::Replace>(value)); });
}

void AddMarginalizeFlags(Section section, v1::ExplainRequest& request) {
  section.Value(
      "--completions", "N", "Completions per mask of marginalize. Default: 10",
      [&](const auto& value) {
        request.mutable_marginalize()->set_completions(Must(ParseInteger(value, 1, kMaxInt)));
      });
  section.Value("--completion_weights", "NAME",
                Choices<v1::CompletionWeights>() + ". Default: likelihood", [&](const auto& value) {
                  request.mutable_marginalize()->set_weights(Choose<v1::CompletionWeights>(value));
                });
}

void AddSizeFlags(Section section, const std::string& about_fractions,
                  v1::ExplainRequest& request) {
  const Flag fractions =
      section.List("--fractions", "F", about_fractions, [&](const std::string& item) {
        const double fraction = Must(ParseNumber(item));
        if (fraction <= 0 || fraction > 1) {
          throw BadValue{item + " is not above 0 and at most 1. Write 20% as 0.2."};
        }
        request.add_fractions(fraction);
      });
  section
      .List("--counts", "N", "Sizes as numbers of units",
            [&](const auto& item) { request.add_counts(Must(ParseInteger(item, 1, kMaxInt))); })
      .Excludes(fractions);
}

void AddBudgetFlag(Section section, v1::ExplainRequest& request) {
  section.Value("--budget", "N", "The most evaluations per metric. Default: 1000",
                [&](const auto& value) {
                  request.set_budget_per_metric(Must(ParseInteger(value, 1, kMaxInt)));
                });
}

void AddTimeLimitFlag(Section section, v1::ExplainRequest& request) {
  section.Value("--time_limit", "TIME", "Take the best found after this long, such as 500ms",
                [&](const auto& value) { SetTimeLimit(Must(ParseDuration(value)), request); });
}

void AddDraftFlags(Section section, const std::string& usual, v1::ExplainRequest& request) {
  const Flag draft = section.Toggle(
      "--draft", "Explore on the model's int8 draft; results are scored exactly. Default: " + usual,
      [&](bool on) { request.set_draft(on); });
  section.Switch("--no_draft", "Explore on the exact model", [&] { request.set_draft(false); })
      .Excludes(draft);
}

void AddSeedFlag(Section section, v1::ExplainRequest& request) {
  section.Value("--seed", "N", "Fixes the random choices. Default: 0",
                [&](const auto& value) { request.set_seed(Must(ParseSeed(value))); });
}

}  // namespace pith::cli
