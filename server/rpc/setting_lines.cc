#include "server/rpc/setting_lines.h"

#include <string>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "core/base/error.h"
#include "core/base/files.h"

namespace pith::server {

absl::Status ForEachSettingLine(const std::filesystem::path& path,
                                absl::FunctionRef<absl::Status(std::string_view)> take) {
  constexpr std::size_t kMaxBytes = 1 << 20;
  PITH_ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path, kMaxBytes));
  if (bytes.find('\0') != std::string::npos) {
    return absl::InvalidArgumentError(
        Cat(Quote(path.string()), " is not UTF-8 text. Save it as that, not as UTF-16."));
  }
  const std::string text =
      absl::StrReplaceAll(AbslView(WithoutByteOrderMark(bytes)), {{"\r\n", "\n"}, {"\r", "\n"}});
  int number = 0;
  for (absl::string_view line : absl::StrSplit(text, '\n')) {
    ++number;
    line = absl::StripAsciiWhitespace(line);
    if (line.empty() || line.front() == '#') continue;
    if (const absl::Status status = take({line.data(), line.size()}); !status.ok()) {
      return WithContext(status, Cat(Quote(path.string()), ", line ", number));
    }
  }
  return absl::OkStatus();
}

}  // namespace pith::server
