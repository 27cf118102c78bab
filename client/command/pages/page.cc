#include "client/command/pages/page.h"

#include <absl/strings/str_cat.h>

namespace pith::html {
namespace {

constexpr char kPageHead[] = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
)";

// The series' colours are Okabe and Ito's, which colour-blind readers can tell apart.
constexpr char kStyleSheet[] = R"(
:root { color-scheme: light dark; --paper: #fff; --ink: #1b1f24; --faint: #59616b; --rule: #dde1e6;
  --panel: #f4f6f8; --blue: #0072b2; --for: 60 155 230; --against: 235 140 20; --box: #b3261e; }
@media (prefers-color-scheme: dark) {
  :root { --paper: #15181c; --ink: #e6e9ed; --faint: #a0a9b4; --rule: #343a42; --panel: #1f242a;
    --blue: #3d8fe0; --for: 20 110 200; --against: 175 90 0; --box: #ff8a80; }
}
body { background: var(--paper); color: var(--ink); font: 15px/1.5 system-ui, sans-serif;
  max-width: 68rem; margin: 0 auto; padding: 1rem 1.25rem 4rem; overflow-wrap: break-word; }
h1 { font-size: 1.7rem; margin-bottom: .3rem; }
h2 { font-size: 1.3rem; margin: 2.2rem 0 .5rem; padding-top: 1rem; border-top: 2px solid var(--rule); }
h3 { font-size: 1.05rem; margin: 1.6rem 0 .2rem; }
p { margin: .4rem 0; }
.faint { color: var(--faint); font-size: .9rem; }
.notes { background: var(--panel); border-radius: 6px; padding: .6rem 1rem .6rem 2rem; }
summary { cursor: pointer; font-weight: 600; margin: 1rem 0 .3rem; }
.table { overflow-x: auto; margin: .5rem 0; }
table { border-collapse: collapse; }
th, td { padding: .22rem .7rem; text-align: left; vertical-align: baseline; }
th { color: var(--faint); font-size: .85rem; font-weight: 600; vertical-align: bottom; }
tbody tr:not(.continues) td { border-top: 1px solid var(--rule); }
tbody tr:hover { background: var(--panel); }
.number { text-align: right; font-variant-numeric: tabular-nums; }
td.number { white-space: nowrap; }
.text { display: block; white-space: pre-wrap; overflow: hidden; overflow-wrap: anywhere;
  line-height: 1.7; min-width: 12rem; text-align: start; }
.text + .text { border-top: 1px dashed var(--rule); }
.input { font-size: 1.1rem; margin: .5rem 0; padding: .3rem 1rem; border-left: 4px solid var(--rule); }
.input .text { line-height: 2; padding: .1em .2em; }
.verdict { font-size: 1.2rem; }
section:first-of-type { margin-top: 1.4rem; }
.key { color: var(--faint); font-size: .9rem; line-height: 1.9; }
.warning { background: var(--panel); border-left: 4px solid rgb(var(--against)); padding: .4rem 1rem; }
mark, .key span { background: none; color: var(--ink); border-radius: 3px; padding: .1em 0;
  text-underline-offset: .3em; }
:is(mark, span).for { background: rgb(var(--for) / calc(var(--strength, .6) * .7)); }
:is(mark, span).against { background: rgb(var(--against) / calc(var(--strength, .6) * .7));
  text-decoration: underline dotted rgb(128 128 128 / calc(var(--strength, .6) * 3)); }
:is(mark, span).kept { font-weight: 600; text-decoration: underline solid var(--ink) 2px;
  text-decoration-skip-ink: none; }
:is(mark, span).removed { font-weight: 600; padding: .2em .15em .3em; border: 2px solid var(--box); }
.plots { display: grid; gap: .5rem 1.5rem; margin: .6rem 0;
  grid-template-columns: repeat(auto-fit, minmax(min(100%, 20rem), 1fr)); }
figure { margin: 0; max-width: 31rem; }
figcaption { font-weight: 600; font-size: .9rem; }
figure svg { width: 100%; height: auto; }
svg text { fill: var(--faint); font-size: 13px; }
svg .grid { stroke: var(--rule); }
svg .zero { stroke: var(--faint); }
svg .stripe { fill: var(--panel); }
svg .line { fill: none; stroke: currentColor; stroke-width: 2; stroke-linejoin: round; }
svg .band { fill: currentColor; opacity: .12; }
svg .marker { fill: currentColor; stroke: var(--paper); stroke-width: .8; }
svg .sample { stroke: currentColor; opacity: .7; }
.legend { display: flex; flex-wrap: wrap; gap: .1rem 1.1rem; font-size: .9rem; margin-top: .6rem; }
.legend svg { vertical-align: middle; margin-right: .3rem; }
.s0 { color: var(--blue); } .s1 { color: #e69f00; } .s2 { color: #009e73; } .s3 { color: #cc79a7; }
.s4 { color: #56b4e9; } .s5 { color: #d55e00; } .s6 { color: var(--ink); }
)";

}  // namespace

std::string Page(const std::string& title, const Markup& body) {
  return absl::StrCat(kPageHead, Tag("title", title).html(), "\n<style>", kStyleSheet,
                      "</style>\n</head>\n", Tag("body", Tag("h1", title) + body).html(),
                      "\n</html>\n");
}

}  // namespace pith::html
