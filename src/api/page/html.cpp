#include "api/page/html.h"

#include "modelkeep/error.h"

namespace modelkeep::page {
namespace {

constexpr Html::Literal style_sheet = R"css(
:root { color-scheme: light dark; --page: #f4f5f8; --card: #fff; --ink: #1c2230; --faint: #5d6678; --rule: #e0e3ea; --wire: #98a1b3;
  --blue: #2f6bd8; --blue-wash: #eaf1fd; --orange: #c2570c; --green: #177a4c; --green-wash: #e5f5ec; --red: #c62f3b; --wash: #f1f3f7; }
@media (prefers-color-scheme: dark) {
  :root { --page: #11141b; --card: #1a1f29; --ink: #e5e9f1; --faint: #9aa4b7; --rule: #2c3341; --wire: #657088;
    --blue: #6ea2ff; --blue-wash: #1c2b47; --orange: #f2a15f; --green: #5fd39a; --green-wash: #16332a; --red: #ff7f88; --wash: #232a37; }
}
* { box-sizing: border-box; }
body { margin: 0 auto; padding: 28px 20px 48px; max-width: 1080px; background: var(--page); color: var(--ink);
  font: 14px/1.5 system-ui, sans-serif; overflow-wrap: break-word; }
h1 { margin: 2px 0 20px; font-size: 22px; line-height: 1.3; font-weight: 600; }
h1::first-letter { text-transform: uppercase; }
h2 { margin: 0 0 12px; font-size: 15px; font-weight: 600; }
h3 { margin: 0 0 6px; font-size: 13px; font-weight: 400; color: var(--faint); }
p { margin: 0 0 8px; }
section { margin: 0 0 14px; padding: 16px 20px; background: var(--card); border: 1px solid var(--rule); border-radius: 10px; overflow-x: auto; }
.beside { display: flex; flex-wrap: wrap; gap: 0 14px; }
.beside > section { flex: 1 1 320px; min-width: 0; }
.beside > section:first-child { flex: 3 1 460px; }
.faint { color: var(--faint); }
.bad { color: var(--red); }
.good { color: var(--green); }
table { border-collapse: collapse; width: 100%; }
th, td { padding: 5px 14px 5px 0; text-align: left; vertical-align: top; font-variant-numeric: tabular-nums; }
th { color: var(--faint); font-weight: 400; }
thead th { font-size: 12px; white-space: nowrap; }
thead + tbody td { border-top: 1px solid var(--rule); }
.facts th { width: 1%; min-width: 92px; }
.facts th, .facts td { padding-block: 3px; }
.long { overflow-wrap: anywhere; min-width: 90px; }
.short { white-space: nowrap; }
.number { text-align: right; white-space: nowrap; }
.pill { padding: 1px 8px; border-radius: 9px; background: var(--wash); color: var(--faint); font-size: 12px; white-space: nowrap; }
.pill.good { background: var(--green-wash); color: var(--green); }
pre { margin: 8px 0; font: 12px/1.45 ui-monospace, monospace; overflow-x: auto; }
summary { padding: 3px 0; cursor: pointer; }
svg { display: block; }
.diagram { margin: 0 auto; }
.diagram path { fill: none; stroke: var(--wire); stroke-width: 1.3; }
.diagram .tip { fill: var(--wire); stroke: none; }
.diagram text { fill: var(--faint); font-size: 11px; paint-order: stroke; stroke: var(--card); stroke-width: 5; }
.box { height: 100%; padding: 0 9px; display: flex; flex-direction: column; justify-content: center; text-align: center;
  font-size: 12.5px; line-height: 1.25; border: 1px solid var(--blue); border-radius: 8px; background: var(--blue-wash); }
.box > * { overflow: hidden; text-overflow: ellipsis; flex: none; }
.box b { display: -webkit-box; -webkit-box-orient: vertical; -webkit-line-clamp: 2; font-weight: 500; overflow-wrap: anywhere; }
.box small { color: var(--faint); font-size: 11px; white-space: nowrap; }
.box.input { border-color: var(--wire); background: var(--wash); }
.box.answer { border-color: var(--green); background: var(--green-wash); }
.box.omission { border: 1px dashed var(--wire); background: var(--card); }
.charts { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 400px), 1fr)); gap: 16px 28px; }
.bars { table-layout: fixed; }
.bars td { padding: 2px 10px 2px 0; vertical-align: middle; font-size: 13px; }
.bars td:first-child { width: 34%; text-align: right; overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.charts > :only-child td:first-child { width: 24%; }
.bars td:last-child { width: 84px; padding-right: 0; color: var(--faint); }
.bars svg { width: 100%; height: 14px; }
.up, .histogram { fill: var(--blue); }
.down { fill: var(--orange); }
.histogram { width: 128px; height: 22px; border-bottom: 1px solid var(--rule); }
.tensors td:has(svg) { width: 142px; }
.tensors td { font-size: 13px; vertical-align: middle; }
.plot { width: 100%; min-width: 640px; }
.plot text { fill: var(--faint); font-size: 12px; }
.plot .grid { stroke: var(--rule); }
.plot .apart { stroke: var(--wire); stroke-dasharray: 2 4; }
.plot .curve { fill: none; stroke: var(--blue); stroke-width: 2; stroke-linejoin: round; }
.plot .dot { fill: var(--blue); }
.plot .mark { fill: none; stroke: currentcolor; stroke-width: 2.2; }
.plot g text { fill: currentcolor; font-weight: 600; paint-order: stroke; stroke: var(--card); stroke-width: 4; }
.best { color: var(--green); }
.latest { color: var(--orange); }
.damaged { color: var(--red); }
)css";

}  // namespace

std::string Html::piece(std::string_view text) {
  std::string escaped;
  for (const char character : printable(text)) {
    switch (character) {
      case '&': escaped += "&amp;"; break;
      case '<': escaped += "&lt;"; break;
      case '>': escaped += "&gt;"; break;
      case '"': escaped += "&quot;"; break;
      case '\'': escaped += "&#39;"; break;
      default: escaped += character;
    }
  }
  return escaped;
}

std::string document(std::string_view title, const Html& body) {
  return Html::of(R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{}</title>
<style>{}</style>
<body>
{}</body>
</html>
)",
                  title, Html(style_sheet), body)
      .take();
}

Html section(std::string_view heading, const Html& content) {
  return content.empty() ? Html() : Html::of("<section><h2>{}</h2>\n{}</section>\n", heading, content);
}

}  // namespace modelkeep::page
