#include "client/command/inputs/open_inputs.h"

#include <utility>

#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include "client/command/records/input_file.h"
#include "core/base/error.h"
#include "core/base/strings.h"

namespace pith::cli {
namespace {

class OneRecord : public RecordReader {
 public:
  OneRecord(std::string text, std::string pair)
      : record_(Record{.text = std::move(text), .pair = std::move(pair)}) {}

  absl::StatusOr<std::optional<Record>> Next(std::stop_token /*stop*/) override {
    return std::exchange(record_, std::nullopt);
  }

 private:
  std::optional<Record> record_;
};

// Without the byte-order mark and the final line ending that editors and `echo` add.
absl::StatusOr<std::string> ReadText(InputFile& file) {
  std::string text;
  while (text.size() <= kMaxRecordBytes) {
    PITH_ASSIGN_OR_RETURN(const std::string chunk, file.Read({}));
    if (chunk.empty()) {
      const absl::string_view body = AbslView(WithoutByteOrderMark(text));
      return std::string(absl::StripSuffix(absl::StripSuffix(body, "\n"), "\r"));
    }
    text += chunk;
  }
  return absl::InvalidArgumentError(absl::StrCat("The text on ", file.name(), " is longer than ",
                                                 kMaxRecordBytes >> 20,
                                                 " MiB. For many texts, pass --input -."));
}

}  // namespace

absl::StatusOr<std::unique_ptr<RecordReader>> OpenInputs(const Options& options) {
  if (options.text) return std::make_unique<OneRecord>(*options.text, options.pair);
  if (options.input) return OpenRecords(*options.input, options.read);
  PITH_ASSIGN_OR_RETURN(auto file, InputFile::Open("-"));
  PITH_ASSIGN_OR_RETURN(std::string text, ReadText(*file));
  return std::make_unique<OneRecord>(std::move(text), options.pair);
}

}  // namespace pith::cli
