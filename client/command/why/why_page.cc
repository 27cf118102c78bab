#include "client/command/why/why_page.h"

#include "client/command/replies/blocks.h"
#include "client/command/replies/wording.h"
#include "client/command/why/answer.h"

namespace pith::html {

Markup WhyKey() {
  return Tag("p", {{"class", "key"}},
             Markup("Words with a ") + Sample("kept", "solid underline") +
                 Markup(" are enough for the decision. ") + Markup("Removing the ") +
                 Sample("removed", "boxed") + Markup(" ones flips it. ") +
                 Markup("Shading estimates how much a word speaks ") + Sample("for", "for") +
                 Markup(" or ") + Sample("against", "against") + Markup(" it."));
}

Markup WhySection(const v1::Input& input, const v1::WhyResponse& response) {
  const cli::Answer answer = cli::AnswerOf(input, response, /*full=*/false);
  Annotations annotations{
      .units = {response.units().begin(), response.units().end()},
      .importances = response.importances(),
      .removed = {response.flip().spans().begin(), response.flip().spans().end()}};
  if (cli::IsPartEnough(response)) {
    annotations.kept.assign(response.enough().spans().begin(), response.enough().spans().end());
  }
  Markup section = Tag("p", {{"class", "verdict"}}, Inline(answer.verdict)) +
                   AnnotatedText(input, response.truncation(), annotations);
  for (const cli::Sentence& finding : answer.findings) section += Tag("p", Inline(finding));
  return section + WarningBlocks(answer.warnings) +
         Tag("p", {{"class", "faint"}},
             Name(response.settings().model()) +
                 Markup(" · " + cli::UsageText(response.settings(), response.usage())));
}

}  // namespace pith::html
