// Prints the two words that are most nearly enough for a prediction.
//
//   explain HOST:PORT[,HOST:PORT...] TEXT

#include <cstdio>

#include "pith/client.h"

int main(int argc, char** argv) {
  if (argc != 3) {
    std::fputs("usage: explain HOST:PORT[,HOST:PORT...] TEXT\n", stderr);
    return 2;
  }
  pith::v1::ExplainRequest request;
  request.mutable_input()->set_text(argv[2]);
  request.set_method(pith::v1::METHOD_GUIDED_SEARCH);
  request.add_counts(2);

  const absl::StatusOr<pith::Client> client = pith::Client::Create({.address = argv[1]});
  const absl::StatusOr<pith::v1::ExplainResponse> reply =
      client.ok() ? client->Explain(request) : client.status();
  if (!reply.ok()) {
    std::fprintf(stderr, "%s\n", reply.status().ToString().c_str());
    return 1;
  }
  std::printf("%s:", reply->prediction().label().c_str());
  for (const pith::v1::Span& span : reply->explanations(0).spans()) {
    std::printf(" %s", span.text().c_str());
  }
  std::puts("");
}
