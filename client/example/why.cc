// Prints the words that are enough for a prediction, and those whose removal flips it.
//
//   why HOST:PORT[,HOST:PORT...] TEXT

#include <cstdio>

#include "pith/client.h"

namespace {

void PrintEvidence(const char* title, const pith::v1::Evidence& evidence) {
  std::printf("%s:", title);
  if (!evidence.found()) {
    std::puts(" none found");
    return;
  }
  if (evidence.spans().empty()) std::printf(" an empty input");
  for (const pith::v1::Span& span : evidence.spans()) std::printf(" %s", span.text().c_str());
  std::printf(" (%s)\n", evidence.prediction().label().c_str());
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::fputs("usage: why HOST:PORT[,HOST:PORT...] TEXT\n", stderr);
    return 2;
  }
  pith::v1::WhyRequest request;
  request.mutable_input()->set_text(argv[2]);

  const absl::StatusOr<pith::Client> client = pith::Client::Create({.address = argv[1]});
  const absl::StatusOr<pith::v1::WhyResponse> reply =
      client.ok() ? client->Why(request) : client.status();
  if (!reply.ok()) {
    std::fprintf(stderr, "%s\n", reply.status().ToString().c_str());
    return 1;
  }
  std::puts(reply->prediction().label().c_str());
  PrintEvidence("Enough", reply->enough());
  PrintEvidence("Flips when removed", reply->flip());
  for (const pith::v1::Warning& warning : reply->warnings()) {
    std::fprintf(stderr, "Warning: %s\n", warning.message().c_str());
  }
}
