#pragma once

#include <string>

namespace pith {

// Digits that nobody can guess, for ids and keys. Thread-safe.
std::string RandomHex(int digits);

}  // namespace pith
