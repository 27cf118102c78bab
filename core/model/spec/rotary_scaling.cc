// Rotary scaling slows some of the frequencies, so that a model reaches positions beyond those that
// it was first trained on. Each kind says how much of its own speed a frequency keeps.
#include "core/model/spec/rotary_scaling.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <string>
#include <utility>

#include "core/base/strings.h"

namespace pith::model {
namespace {

class RotaryScalingReader {
 public:
  RotaryScalingReader(ConfigFile& file, Config& config)
      : file_(file),
        config_(config),
        rotary_(config.rotary),
        group_(file.Find("rope_scaling").empty() ? "rope_parameters" : "rope_scaling") {}

  void Read() {
    const nlohmann::json& settings = file_.Find(group_);
    const auto is_nested = [](const nlohmann::json& value) { return value.is_object(); };
    if (!settings.is_null() &&
        (!settings.is_object() || std::any_of(settings.begin(), settings.end(), is_nested))) {
      file_.Refuse(group_);
    }
    file_.Require("partial_rotary_factor", 1);
    file_.Require(Key("partial_rotary_factor"), 1);
    rotary_.global_base = rotary_.local_base =
        file_.Positive(Key("rope_theta"), file_.Positive("rope_theta", 10000));

    const std::string kind =
        file_.Get(Key("rope_type"), file_.Get<std::string>(Key("type"), "default"));
    if (kind == "linear") {
      Slow(Required("factor"), [](int /*pair*/) { return 0.0; });
    } else if (kind == "llama3") {
      ReadLlama3();
    } else if (kind == "yarn") {
      ReadYarn();
    } else if (kind != "default" && kind != "dynamic") {  // That acts only beyond the positions.
      file_.Refuse(group_);
    }
  }

 private:
  std::string Key(std::string_view name) const { return Cat(group_, ".", name); }

  double Required(std::string_view name) {
    const double value = file_.Positive(Key(name), 0);
    return value > 0 ? value : 1;
  }

  // Unset and 0 both mean the fallback.
  double NonZero(std::string_view name, double fallback) {
    return file_.Find(Key(name)) == 0 ? fallback : file_.Positive(Key(name), fallback);
  }

  double OriginalPositions() {
    constexpr std::string_view kName = "original_max_position_embeddings";
    return file_.Positive(kName, file_.Positive(Key(kName), config_.positions));
  }

  // The whole turns that the first pair of values makes over the original positions.
  double MostTurns() { return OriginalPositions() / (2 * std::numbers::pi); }

  // Each frequency becomes a mean of itself, with the weight `kept`, and of itself over `factor`.
  void Slow(double factor, const std::function<double(int pair)>& kept) {
    for (int pair = 0; pair < config_.head_width() / 2; ++pair) {
      const double own = std::clamp(kept(pair), 0.0, 1.0);
      rotary_.divisors.push_back(static_cast<float>(1 / (own + (1 - own) / factor)));
    }
  }

  // Llama 3.1's: by the turns that a frequency makes.
  void ReadLlama3() {
    const double few = Required("low_freq_factor");
    const double many = Required("high_freq_factor");
    if (many <= few) return file_.Malformed(Key("high_freq_factor"), "must be above the low one.");
    const double most = MostTurns();
    Slow(Required("factor"), [&](int pair) {
      const double turns = most * std::pow(rotary_.global_base, -2.0 * pair / config_.head_width());
      return (turns - few) / (many - few);
    });
  }

  // YaRN (Peng et al., 2023): by a frequency's place, and with sharper attention.
  void ReadYarn() {
    if (rotary_.global_base <= 1) return file_.Malformed("rope_theta", "must be above 1.");
    const double factor = file_.Positive(Key("factor"), config_.positions / OriginalPositions());
    const int width = config_.head_width();
    const auto pair_with = [&](double turns) {
      return width * std::log(MostTurns() / turns) / (2 * std::log(rotary_.global_base));
    };
    double first = pair_with(NonZero("beta_fast", 32));
    double last = pair_with(NonZero("beta_slow", 1));
    if (file_.Get(Key("truncate"), true)) {
      first = std::floor(first);
      last = std::ceil(last);
    }
    first = std::max(first, 0.0);
    last = std::min(last, width - 1.0);
    const double span = last == first ? 0.001 : last - first;
    Slow(factor, [&](int pair) { return 1 - (pair - first) / span; });

    const auto gain = [&](double weight) {
      return 1 + 0.1 * weight * std::log(std::max(factor, 1.0));
    };
    const double above = file_.Get(Key("mscale"), 0.0);
    const double below = file_.Get(Key("mscale_all_dim"), 0.0);
    const double usual = above != 0 && below != 0 ? gain(above) / gain(below) : gain(1);
    // It scales the queries and the keys alike.
    rotary_.score_gain = std::pow(file_.Positive(Key("attention_factor"), usual), 2);
  }

  ConfigFile& file_;
  const Config& config_;
  Rotary& rotary_;
  const std::string group_;
};

}  // namespace

void ReadDecoderRotary(ConfigFile& file, Config& config) {
  RotaryScalingReader(file, config).Read();
}

}  // namespace pith::model
