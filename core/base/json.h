#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>
#include <nlohmann/json.hpp>

#include "core/base/error.h"

namespace pith {

// Reads a file that holds one JSON object, with or without a byte-order mark. Nesting is limited,
// so the result is safe to copy and print. Errors name the file and the place.
absl::StatusOr<nlohmann::json> ReadJsonObject(const std::filesystem::path& path,
                                              std::size_t max_bytes = 100'000'000);

// The JSON of a message that a user wrote in a file, by itself or as the only field, `name`, of
// another object.
absl::StatusOr<std::string> ReadMessageFile(const std::filesystem::path& path,
                                            const std::string& name);

// The error for a file that is JSON but not what it should be. `cause` is a sentence.
absl::Status MalformedFile(const std::filesystem::path& path, std::string_view cause);

// Returns `interpret(object)` for the object in `path`. `interpret` returns a StatusOr and may use
// nlohmann's throwing accessors: a missing field or a wrong type becomes MalformedFile().
template <typename Interpret>
auto InterpretJsonFile(const std::filesystem::path& path, Interpret interpret)
    -> std::invoke_result_t<Interpret, const nlohmann::json&> {
  PITH_ASSIGN_OR_RETURN(const nlohmann::json object, ReadJsonObject(path));
  try {
    return interpret(object);
  } catch (const nlohmann::json::exception& exception) {
    return MalformedFile(path, Cat(Printable(exception.what(), 300), "."));
  }
}

}  // namespace pith
