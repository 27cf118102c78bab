#include "core/text/tokenizer/steps/parts.h"

#include <algorithm>

namespace pith::text {

FilledParts::FilledParts(std::span<const Part> parts, const std::array<Segment, 2>& segments) {
  for (const Part& part : parts) {
    const auto begin = static_cast<int>(text_.size());
    text_ += part.segment ? segments.at(*part.segment).text : part.text;
    if (const auto end = static_cast<int>(text_.size()); part.segment && end > begin) {
      places_.push_back({*part.segment, begin, end});
    }
  }
}

const Range* FilledParts::PlaceOf(int begin, int end) const {
  const auto place = std::ranges::find_if(places_, [&](const Range& each) {
    return begin < each.end && each.begin < std::max(end, begin + 1);
  });
  return place == places_.end() ? nullptr : &*place;
}

bool FilledParts::IsOwn(int begin, int end) const { return PlaceOf(begin, end) == nullptr; }

void FilledParts::Distribute(std::span<const Token> tokens, std::int32_t type_id,
                             std::array<Segment, 2>& segments, std::vector<Slot>& slots) const {
  const auto only_spaces = [&](int from, int to) {
    return from >= to || std::string_view(text_).substr(from, to - from).find_first_not_of(' ') ==
                             std::string_view::npos;
  };
  for (Token token : tokens) {
    const Range whole = token.range.value_or(Range());
    const Range* place = PlaceOf(whole.begin, whole.end);
    if (place == nullptr) {
      slots.push_back({.id = token.id, .type_id = type_id});
      continue;
    }
    token.range = {place->segment, std::max(whole.begin, place->begin) - place->begin,
                   std::min(whole.end, place->end) - place->begin};
    std::vector<Token>& own = segments.at(place->segment).tokens;
    const bool in_order = own.empty() || slots.back().segment == place->segment;
    if (!in_order || !only_spaces(whole.begin, place->begin) ||
        !only_spaces(place->end, whole.end)) {
      slots.push_back(
          {.id = token.id, .type_id = type_id, .range = token.range, .word = token.word});
      continue;
    }
    if (own.empty()) slots.push_back({.segment = place->segment, .type_id = type_id});
    own.push_back(token);
  }
}

}  // namespace pith::text
